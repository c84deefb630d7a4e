"""The history of one run identity: when each sitting began, and when its calls were sealed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime

from fineval_repro.format.base import Record
from fineval_repro.store import Store
from fineval_repro.store.log import Journal, open_journal, read_journal
from fineval_repro.store.results import StageResult


class _Event(Record):
    at: AwareDatetime
    sealed: str | None = None
    """The folder in the store. Null when a sitting began."""


class Sittings:
    def __init__(self, store: Store, path: Path, journal: Journal) -> None:
        self._store, self._path, self._journal = store, path, journal
        self.sealed: list[str] = []
        self.began: list[datetime] = []
        """Since the last seal."""
        for line in read_journal(path):
            self._note(_Event.model_validate_json(line))

    def last_sealed(self) -> StageResult | None:
        """The last result, unless a newer run is under way."""
        if self.began or not self.sealed:
            return None
        return StageResult.at(self._store, self._store.root / self.sealed[-1])

    def begin(self) -> Path:
        """The journal of the calls that are not yet sealed."""
        self._add(None)
        return self.calls

    @property
    def calls(self) -> Path:
        """The journal of the run that is under way, or else of the last."""
        return self._path.with_name(f"calls-{len(self.sealed) + bool(self.began)}.jsonl")

    def seal(self, result: StageResult) -> None:
        self._add(result.folder.relative_to(self._store.root).as_posix())

    def _add(self, sealed: str | None) -> None:
        event = _Event(at=datetime.now(UTC), sealed=sealed)
        self._journal.append(event.as_line())
        self._note(event)

    def _note(self, event: _Event) -> None:
        if event.sealed:
            # With no sitting since the last seal, it is the same calls that were sealed anew.
            self.sealed = [*(self.sealed if self.began else self.sealed[:-1]), event.sealed]
        self.began = [] if event.sealed else [*self.began, event.at]


@contextmanager
def open_sittings(store: Store, kind: str, identity: str) -> Iterator[Sittings]:
    path = store.place("journals", kind, identity, "sittings.jsonl")
    with open_journal(path, f"Another process is working on this very {kind}.") as journal:
        yield Sittings(store, path, journal)
