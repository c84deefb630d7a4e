"""Which harness wrote a file, by what is in it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import ModuleType

import ijson

from fineval_repro.errors import InputError
from fineval_repro.importers import deepeval, inspect_ai, lm_eval, openai_batch, promptfoo, ragas
from fineval_repro.importers.base import opened
from fineval_repro.messages import some

_READERS = (inspect_ai, promptfoo, lm_eval, ragas, deepeval, openai_batch)
HARNESSES = ", ".join(reader.HARNESS for reader in _READERS)
_MOST_EVENTS = 200_000
# What reading a log of another shape raises.
DAMAGE = (
    ijson.JSONError,
    *inspect_ai.DAMAGE,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    EOFError,
)


def sort_files(paths: Sequence[Path]) -> tuple[dict[ModuleType, list[Path]], list[Path]]:
    """The logs by their reader, and the other files that were named. A folder stands for the logs in it."""
    logs: dict[ModuleType, list[Path]] = {}
    others = []
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            if reader := _reader_of(file):
                logs.setdefault(reader, []).append(file)
            elif file == path:
                others.append(file)
    if not logs:
        raise InputError(
            f"{some(list(map(str, paths)))} is neither an archive nor a log that we can read.",
            hint=f"The logs that we read are those of {HARNESSES}. docs/importing.md says how to save each.",
        )
    return logs, others


def _reader_of(path: Path) -> ModuleType | None:
    if path.suffix == ".eval":
        return inspect_ai
    with suppress(ijson.JSONError), opened(path) as file:
        for place, _, _ in islice(ijson.parse(file), _MOST_EVENTS):
            if reader := next((each for each in _READERS if place in each.SIGNS), None):
                return reader
    with path.open("rb") as table:
        return ragas if re.search(rb"(?i)user.input", table.read(1 << 12).replace(b"\0", b"")) else None
