"""The log of every grade that people have given to a run. Pages and imports append; nothing is rewritten."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pydantic import ValidationError

from fineval_repro.errors import StoreError
from fineval_repro.format.grades import LogEntry, Mode
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.keys import Key
from fineval_repro.store import Store
from fineval_repro.store.log import Journal

# What pass one shows of a key. Correcting anything else, such as a gold page, leaves its grades standing.
_GRADED_AGAINST = {
    "expected", "points", "refusal_expected", "tolerance", "must_not_include", "required_patterns",
}  # fmt: skip
_NAME_CHARACTERS = 200
_SECONDS_TO_WAIT = 30


def grades_log(store: Store, run_digest: str) -> Path:
    return store.root / "journals" / "grades" / run_digest / "grades.jsonl"


def key_sha256(key: Key) -> str:
    return fingerprint(key.model_dump(mode="json", include=_GRADED_AGAINST, exclude_defaults=True))


def grader_name(typed: str) -> str:
    """Raises a ValueError for a name that the log cannot hold."""
    name = " ".join(typed.split())
    if not (0 < len(name) <= _NAME_CHARACTERS) or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ValueError(f"a grader's name is 1 to {_NAME_CHARACTERS} characters of plain text")
    return name


def person(name: str) -> str:
    """What spellings of one grader's name have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Subject(NamedTuple):
    """What one person has one opinion about."""

    mode: Mode
    case_id: str
    targets: tuple[str, ...]
    repeat: int
    person: str

    @classmethod
    def of(cls, entry: LogEntry) -> "Subject":
        return cls(entry.mode, entry.case_id, entry.targets, entry.repeat, person(entry.name))


class GradeLog:
    """Any number of processes may have one: each takes the lock only to read what is new, or to append."""

    def __init__(self, store: Store, run_digest: str) -> None:
        self.path = grades_log(store, run_digest)
        self.graders: dict[str, int] = {}
        """Each person's public number. It follows their first entry, so it never changes."""
        # Lines, since a parsed entry is five times the size.
        self._given: dict[Subject, list[bytes]] = {}
        self._bytes_read = 0
        self._lines_read = 0

    @classmethod
    def read(cls, store: Store, run_digest: str) -> "GradeLog":
        log = cls(store, run_digest)
        for _ in log.read_new():
            pass
        return log

    def read_new(self) -> Iterator[LogEntry]:
        """Take in the entries that anyone has appended since the last call."""
        if not self.path.exists():
            return
        with self._locked() as file:
            lines = [line for line in file if line.endswith(b"\n")]
        for line in lines:
            yield self._take_in(line)

    def append(self, lines: Iterable[bytes]) -> None:
        """On disk when this returns, and seen by the next `read_new`."""
        with self._locked() as file:
            # A writer that was killed may have left part of a line.
            whole = self._bytes_read + file.read().rfind(b"\n") + 1
            file.truncate(whole)
            Journal(file.fileno(), whole).append(*lines)

    def subjects(self) -> list[Subject]:
        return [subject for subject, lines in self._given.items() if lines]

    def given(self, subject: Subject) -> list[LogEntry]:
        """The entries that were not undone, oldest first."""
        return [LogEntry.model_validate_json(line) for line in self._given.get(subject, ())]

    def standing(self, subject: Subject, key: str | None) -> LogEntry | None:
        """The entry that counts: the last, of those given under this key."""
        return next((entry for entry in reversed(self.given(subject)) if entry.key_sha256 == key), None)

    def _take_in(self, line: bytes) -> LogEntry:
        try:
            entry = LogEntry.model_validate_json(line)
        except ValidationError as error:
            raise StoreError(
                f"Line {self._lines_read + 1:,} of {self.path} is damaged.",
                hint="Restore the file from a backup, or remove that line.",
            ) from error
        self._bytes_read += len(line)
        self._lines_read += 1
        subject = Subject.of(entry)
        self.graders.setdefault(subject.person, len(self.graders) + 1)
        lines = self._given.setdefault(subject, [])
        if entry.choice is not None:
            lines.append(line)
            return entry
        for index, old in reversed(list(enumerate(self.given(subject)))):
            if old.key_sha256 == entry.key_sha256 and not old.imported:
                del lines[index]
                break
        return entry

    @contextmanager
    def _locked(self) -> Iterator[BinaryIO]:
        """The file, at the first byte that has not been taken in."""
        from filelock import FileLock, Timeout

        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(f"{self.path}.lock", timeout=_SECONDS_TO_WAIT), self.path.open("a+b") as file:
                if file.tell() < self._bytes_read:
                    raise StoreError(f"{self.path} was cut short while in use.", hint="Start again.")
                file.seek(self._bytes_read)
                yield file
        except Timeout:
            raise StoreError(
                f"Another process has held {self.path} for {_SECONDS_TO_WAIT} seconds.",
                hint="Wait for that process, or stop it and try again.",
            ) from None
