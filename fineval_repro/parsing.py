"""Users' files, from bytes to plain values."""

import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BufferedReader, TextIOWrapper
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fineval_repro import limits
from fineval_repro.errors import InputError

if TYPE_CHECKING:
    from pydantic import ValidationError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_YAML_NULLS = frozenset(["", "~", "null", "Null", "NULL"])
_MOST_YAML_DEPTH = 50
_MOST_YAML_GROWTH = 20
_LEAST_YAML_ROOM = 4 * limits.MIB


@contextmanager
def open_user_file(path: Path, limit: int = limits.USER_FILE_BYTES) -> Iterator[BufferedReader]:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit // limits.MIB} MiB.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", hint="Check the path.") from error


def read_user_file(path: Path, limit: int = limits.USER_FILE_BYTES) -> bytes:
    with open_user_file(path, limit) as file:
        return file.read()


def hash_user_file(path: Path) -> str:
    with open_user_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Utf8Blocks:
    """A large file's text, in blocks of whole lines. It can be gone through more than once."""

    path: Path

    def __iter__(self) -> Iterator[str]:
        with open_user_file(self.path) as file, TextIOWrapper(file, "utf-8-sig", newline="") as text:
            while block := text.read(limits.MIB):
                yield block + text.readline()

    def is_valid(self) -> bool:
        with suppress(UnicodeDecodeError):
            return sum(map(len, self)) > 0
        return False


def decode_text(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # The first that fits, not the likeliest: by likelihood, a UTF-8 minus sign passes for Windows text.
    fitting = from_bytes(data, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    match = min(fitting, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None:
        raise InputError(f"{name} is not text in a known encoding.", hint="Save it as UTF-8.")
    return str(match)


class YamlMapping(dict[str, Any]):
    """A mapping that knows where it stands, for messages."""

    __slots__ = ("line",)
    line: int


def load_yaml(text: str, name: str) -> Any:
    """YAML with every scalar left as text, so that a field's declared type decides what `ON` or `007` is.

    Only null is not text. A key that is given twice is an error.
    """
    import yaml

    try:
        documents = _YamlBuilder(name, text).documents(yaml.parse(text, Loader=yaml.CBaseLoader))
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{name}{line} is not valid YAML: {error.problem}.",
            hint="Indent with spaces, and put quotes around text that holds ': ' or starts with a symbol.",
        ) from error
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not valid YAML: {error}") from error
    return documents if len(documents) > 1 else next(iter(documents), None)


class _YamlBuilder:
    """Values from the parser's events. PyYAML's own loader hides repeated keys, and holds a large tree."""

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._most = _LEAST_YAML_ROOM + _MOST_YAML_GROWTH * len(text)
        self._repeats: list[str] = []
        self._number_signs = {found.start() for found in re.finditer(r" #\d", text)}

    def documents(self, events: Iterable[Any]) -> list[Any]:
        self._events = iter(events)
        found = [
            self._value(next(self._events), 0)
            for event in self._events
            if type(event).__name__ == "DocumentStartEvent"
        ]
        if self._repeats:
            raise InputError(
                f"{self._name} gives a key twice, so one value would be lost.",
                problems=self._repeats,
                hint="Remove one, or start a new entry with '- '.",
            )
        return [document for document in found if document is not None]

    def _value(self, event: Any, depth: int) -> Any:
        kind, size_before = type(event).__name__, self._size
        self._size += 1
        value: Any
        if kind == "ScalarEvent":
            self._size += len(event.value)
            value = None if event.value in _YAML_NULLS and not event.style else event.value
            if self._number_signs and not event.style and event.end_mark.index in self._number_signs:
                raise self._refusal(event, "has text that # cuts short, as a comment; put quotes around it")
        elif kind == "AliasEvent":
            return self._alias(event)
        elif depth > _MOST_YAML_DEPTH:
            raise self._refusal(event, f"nests more than {_MOST_YAML_DEPTH} levels deep")
        elif kind == "MappingStartEvent":
            value = self._mapping(event, depth + 1)
        else:
            value = []
            while type(item := next(self._events)).__name__ != "SequenceEndEvent":
                value.append(self._value(item, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._refusal(event, f"uses *{event.anchor}, which is not defined before it")
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > self._most:
            raise self._refusal(event, f"has aliases that make it over {_MOST_YAML_GROWTH} times as large")
        return value

    def _mapping(self, start: Any, depth: int) -> YamlMapping:
        mapping = YamlMapping()
        mapping.line = start.start_mark.line + 1
        while type(event := next(self._events)).__name__ != "MappingEndEvent":
            key = self._value(event, depth)
            if not isinstance(key, str):
                raise self._refusal(event, "has a key that is not text; put quotes around it")
            if key in mapping:
                self._repeats.append(f"{self._name} line {event.start_mark.line + 1}: {key:.60}")
            mapping[sys.intern(key)] = self._value(next(self._events), depth)
        if "<<" in mapping:
            merged = mapping.pop("<<")
            for defaults in merged if isinstance(merged, list) else [merged]:
                if not isinstance(defaults, dict):
                    raise self._refusal(start, "merges with << something that is not a mapping")
                mapping.update(defaults | mapping)
        return mapping

    def _refusal(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self._name} line {event.start_mark.line + 1} {cause}.")


def explain(error: "ValidationError") -> list[str]:
    """One line per bad field. Values are left out, since a misplaced one may be a secret."""
    lines: list[str] = []
    for detail in error.errors(include_url=False, include_input=False):
        if detail["type"] == "too_short" and lines:  # It is short of the items that were just refused.
            continue
        field = ".".join(str(part) for part in detail["loc"])
        reason = "not a known field" if detail["type"] == "extra_forbidden" else detail["msg"]
        if detail["type"] == "string_type":
            reason += "; put it in quotes"
        lines.append(f"{field}: {reason.removeprefix('Value error, ')}".removeprefix(": "))
    return lines
