"""The journal of a list of calls: a line for each attempt, and for each call a mark once it is settled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import AwareDatetime, ConfigDict, ValidationError

from fineval_repro.errors import StoreError
from fineval_repro.format.base import Address, Record
from fineval_repro.store.log import Journal, open_journal, read_journal
from fineval_repro.targets.base import Outcome

E = TypeVar("E", bound="_Entry")


class _Entry(Record):
    """All that a line has which only settles an earlier attempt."""

    model_config = ConfigDict(extra="ignore")

    address: Address
    settled: bool
    party: str | None = None


class Attempt(_Entry):
    party: str
    at: AwareDatetime
    outcome: Outcome


class CallLog:
    def __init__(self, path: Path, journal: Journal) -> None:
        self.path = path
        self._journal = journal
        # These four describe the journal as it was found.
        self.settled: set[Address] = set()
        self.answered: set[str] = set()
        self.attempts = 0
        self.cost = 0.0
        for line in read_journal(path):
            entry = self._parse(_Entry, line)
            if entry.settled:
                self.settled.add(entry.address)
            if entry.party is not None:
                outcome = self._parse(Attempt, line).outcome
                self.attempts += 1
                self.cost += outcome.usage.cost_usd or 0
                if not outcome.answer.error:
                    self.answered.add(entry.party)

    def add(self, address: Address, party: str, outcome: Outcome, *, settled: bool) -> None:
        attempt = Attempt(
            address=address, settled=settled, party=party, at=datetime.now(UTC), outcome=outcome
        )
        self._append(attempt.as_line())

    def settle(self, addresses: list[Address]) -> None:
        """Let the last attempt at each of these stand."""
        if addresses:
            self._append(*(_Entry(address=address, settled=True).as_line() for address in addresses))

    @contextmanager
    def reading(self) -> Iterator[Callable[[Address], list[Attempt]]]:
        """A way to get any call's attempts, oldest first, without holding them all in memory."""
        offsets: dict[Address, list[int]] = {}
        offset = 0
        for line in read_journal(self.path):
            entry = self._parse(_Entry, line)
            if entry.party is not None:
                offsets.setdefault(entry.address, []).append(offset)
            offset += len(line) + 1
        with self.path.open("rb") as file:

            def attempt_at(start: int) -> Attempt:
                file.seek(start)
                return self._parse(Attempt, file.readline())

            yield lambda address: [attempt_at(start) for start in offsets[address]]

    def _append(self, *lines: bytes) -> None:
        try:
            self._journal.append(*lines)
        except OSError as error:
            raise StoreError(
                f"Cannot write to {self.path}: {error.strerror}.",
                hint="The calls before this one are kept. Make room, and run the same command to go on.",
            ) from error

    def _parse(self, model: type[E], line: bytes) -> E:
        try:
            return model.model_validate_json(line)
        except ValidationError:
            raise StoreError(
                f"{self.path} has a damaged line.",
                hint="Restore it from a backup, or move it away to start anew.",
            ) from None


@contextmanager
def open_call_log(path: Path) -> Iterator[CallLog]:
    with open_journal(path, "Another process is making these very calls.") as journal:
        yield CallLog(path, journal)
