"""Calls as they were made, by system, generation and address. Nothing here reads a reply."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from math import inf
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, ConfigDict, Field

from fineval_repro.format.base import Record
from fineval_repro.format.calls import ErrorKind
from fineval_repro.format.hashing import sha256
from fineval_repro.store import Store
from fineval_repro.store.log import Log, Position

ASIDE = "aside-"
_QUERY_DIGITS = 32


class Attempt(Record):
    """One try at a call, as it went. It holds no secret, and nothing that JSON cannot carry."""

    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    request: Any
    response: Any = None
    latency_us: int | None
    first_event_us: int | None = None
    """Of a streamed reply, whose `response` is its list of events."""
    status: int | None = None
    """The HTTP status, if it was not 2xx."""
    retry_after: float | None = None
    failure: ErrorKind | None = None
    """Why there is no response to read."""
    problem: str | None = None
    """The failure in our own words, so that it is safe to show."""
    reached: bool = True
    """False if the target cannot have seen the request."""
    timed_out_after: float | None = None
    context: Any = None
    """What the target needs to read its response later, such as the passages that a model was shown."""

    def failed(self, failure: ErrorKind, problem: str, **facts: Any) -> "Attempt":
        return self.model_copy(update={"failure": failure, "problem": problem, **facts})


def query_addresses(queries: Mapping[str, bytes]) -> dict[str, str]:
    """By case ID. Equal queries are numbered in order of ID, so that each has calls of its own."""
    seen, addresses = Counter[str](), {}
    for case_id in sorted(queries):
        digest = sha256(queries[case_id])[:_QUERY_DIGITS]
        seen[digest] += 1
        addresses[case_id] = f"{digest}.{seen[digest]}"
    return addresses


def call_address(query: str, twin: int = 1, repeat: int = 1) -> str:
    """`twin` numbers the targets of one run that are the same system."""
    return f"{query}.{twin}.{repeat}"


def query_of(address: str) -> str:
    return address[:_QUERY_DIGITS]


class _Timing(Record):
    model_config = ConfigDict(extra="ignore")

    timed_out_after: float | None = None


class _Heading(Record):
    """As much of a `CallEntry` as the index needs."""

    model_config = ConfigDict(extra="ignore")

    address: str
    settled: bool
    budget: str | None
    attempt: _Timing | None
    withdrawn: bool = False
    reopened: bool = False


class CallEntry(Record):
    address: str
    settled: bool
    """The call is over: it was answered, or its failure stands."""
    budget: str | None = None
    """Names the work whose budget the attempt was taken from."""
    attempt: Attempt | None = None
    """Absent from a line that only speaks of earlier attempts."""
    withdrawn: bool = False
    """The attempts so far may be another system's."""
    reopened: bool = False
    """Its failure stood, and the user asked for it to be made again."""


class CallLog:
    """One generation's calls. Only where each line stands is kept in memory."""

    def __init__(self, folder: Path) -> None:
        self.log = Log(folder)
        self._lines: dict[str, list[tuple[Position, bool]]] = {}
        self._spent: dict[str | None, list[Position]] = {}
        self._waited: dict[str, tuple[Position, float]] = {}
        self._withdrawn: dict[str, Position] = {}
        self._added: set[str] = set()
        self.reopened: set[str] = set()

    def catch_up(self) -> "CallLog":
        parse = _Heading.parser()
        for position, data in self.log.scan():
            line = parse(data)
            self._lines.setdefault(line.address, []).append((position, line.settled))
            self._spent.setdefault(line.budget, []).append(position)
            if line.reopened:
                self.reopened.add(line.address)
            if line.withdrawn:
                self._withdrawn[line.address] = max(position, self._withdrawn.get(line.address, position))
            if line.attempt:
                waited = position, line.attempt.timed_out_after or inf
                self._waited[line.address] = max(waited, self._waited.get(line.address, waited))
        return self

    def addresses(self) -> Iterable[str]:
        return self._lines.keys()

    def is_settled(self, address: str) -> bool:
        return address in self._lines and max(self._lines[address])[1]

    def timed_out_after(self, address: str) -> float:
        """The timeout that the call's last attempt overran. Infinite if it came back in time."""
        return self._waited[address][1]

    def attempts(self, address: str) -> list[Attempt]:
        """Oldest first."""
        since = self._withdrawn.get(address, ())
        return list(self._at([at for at, _ in sorted(self._lines.get(address, ())) if at > since]))

    def every_attempt(self) -> Iterator[Attempt]:
        entries = (CallEntry.model_validate_json(data) for _, data in Log(self.log.folder).scan())
        return (entry.attempt for entry in entries if entry.attempt)

    def spent(self, budget: str) -> Iterator[Attempt]:
        return self._at(self._spent.get(budget, ()))

    def add(self, address: str, attempt: Attempt, budget: str, *, settled: bool) -> None:
        """It is on disk after the log's next `sync`."""
        self.log.write(CallEntry(address=address, settled=settled, budget=budget, attempt=attempt))
        self._added.add(address)

    def withdraw_added(self) -> None:
        """The calls that this process has added are to be made again."""
        self.log.append(*(CallEntry(address=each, settled=False, withdrawn=True) for each in self._added))

    def settle(self, addresses: list[str]) -> None:
        """Let the last attempt at each of these stand."""
        if addresses:
            self.log.append(*(CallEntry(address=address, settled=True) for address in addresses))

    def reopen(self, addresses: list[str]) -> None:
        if addresses:
            self.log.append(*(CallEntry(address=each, settled=False, reopened=True) for each in addresses))
            self.catch_up()

    def _at(self, positions: Iterable[Position]) -> Iterator[Attempt]:
        entries = map(CallEntry.parser(), map(self.log.at, positions))
        return (entry.attempt for entry in entries if entry.attempt)


class Unidentified(Record):
    """A generation whose system we cannot tell from a changed one. It serves one project, and one run."""

    because: str
    project: str
    commit: str | None
    owed: str
    """The blob that lists the addresses of that run's calls."""


class _Note(Record):
    """Something that became known of a generation."""

    generation: str
    number: int
    project: str
    uses: dict[str, str] = Field(default_factory=dict)
    wrote: tuple[str, ...] = ()
    unidentified: Unidentified | None = None


class Generation:
    """One round of asking a system. A run takes all of a system's calls from one generation."""

    def __init__(self, notes: Log, name: str, number: int) -> None:
        self.name, self.number = name, number
        self.calls = CallLog(notes.folder.parent / name)
        self.projects: set[str] = set()
        """Those that have used it."""
        self.uses: dict[str, str] = {}
        """What a function depended on, each with its state at the time."""
        self.wrote: set[str] = set()
        self.unidentified: Unidentified | None = None
        self._notes = notes

    @property
    def is_aside(self) -> bool:
        """Its calls were only looked at, and no run takes them."""
        return self.name.startswith(ASIDE)

    def note(self, project: str, **facts: Any) -> None:
        """Record that the project uses it, and any of `uses`, `wrote` and `unidentified`."""
        note = _Note(generation=self.name, number=self.number, project=project, **facts)
        if facts or project not in self.projects:
            self._notes.append(note)
            self._apply(note)

    def _apply(self, note: _Note) -> None:
        self.projects.add(note.project)
        self.uses |= note.uses
        self.wrote.update(note.wrote)
        self.unidentified = self.unidentified or note.unidentified


class Generations(dict[str, Generation]):
    """One system's generations by name, oldest first."""

    def __init__(self, store: Store, system: str) -> None:
        self._notes = Log(store.place("calls", system, "generations"))
        for note in self._notes.read(_Note):
            self.get_or_add(note.generation, note.number)._apply(note)

    def get_or_add(self, name: str, number: int) -> Generation:
        """A new one is not recorded until its first note."""
        if name not in self:
            self[name] = Generation(self._notes, name, number)
        return self[name]
