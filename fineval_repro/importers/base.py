"""What every harness's log is read into, and JSON read a piece at a time."""

import codecs
import math
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import ijson

from fineval_repro.tables import fold

Scores = dict[str, float]

_CHUNK = 1 << 16
# Python writes these though JSON has none. No text holds a bare line end, so this finds none within a text.
_NOT_A_NUMBER = re.compile(rb": (?:NaN|-?Infinity)(?=,?\r?\n)")


@dataclass(slots=True)
class Sample:
    """One call. Nothing of a log is kept but these fields."""

    target: str
    case: dict[str, Any]
    """Cells of a suite."""
    answer: str | None
    """None if the call failed."""
    scores: Scores = field(default_factory=dict)
    usage: dict[str, Any] = field(default_factory=dict)
    """Columns of a recorded file, such as `model` and `latency_ms`."""
    place: int = 0
    """Of the case in its dataset."""
    repeat: int = 0


@dataclass
class Log:
    harness: str
    task: str
    samples: Iterable[Sample]
    printed: dict[str, Scores] = field(default_factory=dict)
    """By target, the harness's own totals. They are whole once the samples have been read."""
    verdict: str | None = None
    """The score that says whether an answer passed."""


def measure(harness: str, name: str) -> str:
    """Where part of a name is lost, a check keeps it apart from others."""
    whole = fold(f"{harness} {name}")
    kept = re.sub(r"[^a-z0-9_]", "", whole)[:50]
    return whole if kept == whole else f"{kept}_{zlib.crc32(whole.encode()):08x}"


def as_id(name: Any) -> str | None:
    """IDs are public, and a description that is more than a short handle may be the question itself."""
    return name if isinstance(name, str) and re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII) else None


def numbers(harness: str, given: dict[str, Any]) -> Scores:
    """Those of the values that are numbers, under names that cannot be taken for ours."""
    found = ((name, value) for name, value in given.items() if isinstance(value, int | float))
    return {measure(harness, name): float(value) for name, value in found if math.isfinite(value)}


class _StrictJson:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        chunk = self._file.read(_CHUNK) + self._file.readline(_CHUNK) if size else b""
        return _NOT_A_NUMBER.sub(b": null", chunk)


@contextmanager
def opened(path: Path) -> Iterator[_StrictJson]:
    with path.open("rb") as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        yield _StrictJson(file)


def values(path: Path, place: str = "") -> Iterator[Any]:
    """Those at a place such as `samples.item`, in a JSON file or in each line of one."""
    with opened(path) as file:
        yield from ijson.items(file, place, use_float=True, multiple_values=True)


def value(path: Path, place: str) -> Any:
    return next(values(path, place), None)
