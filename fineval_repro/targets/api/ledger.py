"""What has been sent to one server. An item is noted before it goes, so a lost reply leaves a trace."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fineval_repro.archive.journal import Journal, open_journal, read_journal
from fineval_repro.records.base import Record
from fineval_repro.records.captures import DocumentMap

Kind = Literal["company", "document"]


class Item(NamedTuple):
    kind: Kind
    name: str
    """Our company or document ID."""
    company: str | None


class Entry(Record):
    item: Item
    content: str
    """A fingerprint of what was sent, and to which code."""
    state: Literal["in_doubt", "held", "absent"]
    id: str | int | None = None
    reply: Any = None


class Ledger:
    def __init__(self, path: Path, journal: Journal) -> None:
        self.path, self._journal = path, journal
        self.entries: dict[Item, Entry] = {}
        """Of what the server holds or may hold."""
        for line in read_journal(path):
            self._apply(Entry.model_validate_json(line))

    def note(self, *entries: Entry) -> None:
        self._journal.append(*(entry.as_line() for entry in entries))
        for entry in entries:
            self._apply(entry)

    def forget_all(self) -> None:
        self.note(*(Entry(item=item, content="", state="absent") for item in self.entries))

    def held(self, kind: Kind) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.item.kind == kind and entry.state == "held"]

    def document_map(self) -> DocumentMap:
        return DocumentMap(
            ids={str(entry.id): entry.item.name for entry in self.held("document")},
            companies={entry.item.name: entry.id for entry in self.held("company") if entry.id is not None},
        )

    def _apply(self, entry: Entry) -> None:
        if entry.state == "absent":
            self.entries.pop(entry.item, None)
        else:
            self.entries[entry.item] = entry


@contextmanager
def open_ledger(path: Path) -> Iterator[Ledger]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_journal(path, "Another process is loading the same server.") as journal:
        yield Ledger(path, journal)
