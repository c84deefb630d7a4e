"""`Run`, the one reader of a run's records, whether they lie in an archive, a zip or the store."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar, cast

from fineval_repro.format.base import Opening, PrivateFile, PublicFile, R, StageFile, StageName, by_case
from fineval_repro.format.calls import (
    ANSWERS,
    CAPTURES,
    QUESTIONS,
    ROSTER,
    SYSTEMS,
    TARGETS,
    Answer,
    CallId,
    Capture,
    Query,
    Roster,
    SystemFacts,
    TargetFacts,
)
from fineval_repro.format.documents import DOCUMENTS, Document
from fineval_repro.format.keys import CASES, KEYS, Case, Key
from fineval_repro.format.manifest import Manifest, PublicExport
from fineval_repro.format.scores import SCORES, Score
from fineval_repro.format.summary import Summary

T = TypeVar("T")
# A file's lines, or None if the run lacks or withholds it. A .json file is one line.
ReadFile = Callable[[StageFile[Any]], Sequence[bytes] | None]

# A parsed row is five times the size of its line, so a longer file is parsed again on each pass.
_MOST_ROWS_KEPT_PARSED = 2000


class Run:
    """Each file is read when it is first asked for. One that the run lacks or withholds has no rows."""

    def __init__(self, manifests: Mapping[StageName, Manifest], read: ReadFile) -> None:
        self.manifests = manifests
        self._read = read
        self._lines: dict[str, Sequence[bytes] | None] = {}
        self._rows: dict[str, Sequence[Any]] = {}
        self._derived: dict[Callable[..., Any], Any] = {}

    def derived(self, derive: Callable[["Run"], T]) -> T:
        """What a function makes of this run. It is worked out once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(T, self._derived[derive])

    def as_archive(
        self, export: PublicExport, summary: Summary, digest: str, hashes: Mapping[str, str]
    ) -> "Archive":
        """It keeps what has been read so far."""
        archive = Archive(self.manifests, self._read)
        vars(archive).update(vars(self), export=export, summary=summary, digest=digest, hashes=hashes)
        return archive

    def has(self, file: StageFile[Any]) -> bool:
        if file.path not in self._lines:
            self._lines[file.path] = self._read(file)
        return self._lines[file.path] is not None

    def lines(self, file: StageFile[Any]) -> Sequence[bytes]:
        """The bytes as stored, which are what commitments are to."""
        return (self.has(file) and self._lines[file.path]) or ()

    def rows(self, file: PublicFile[R]) -> Sequence[R]:
        if file.path not in self._rows:
            rows = _Rows(file.model, self.lines(file))
            self._rows[file.path] = list(rows) if len(rows) <= _MOST_ROWS_KEPT_PARSED else rows
        return self._rows[file.path]

    def openings(self, file: PrivateFile[R]) -> Sequence[Opening[R]]:
        return _Rows(Opening.of(file.model), self.lines(file))

    def by_case(self, file: PrivateFile[R]) -> dict[str, R]:
        return by_case(self.openings(file))

    @property
    def name(self) -> str:
        return self.manifests["run"].digest[:16]

    @cached_property
    def roster(self) -> Roster:
        return self.rows(ROSTER)[0]

    @property
    def documents(self) -> Sequence[Document]:
        return self.rows(DOCUMENTS)

    @property
    def cases(self) -> Sequence[Case]:
        return self.rows(CASES)

    @property
    def targets(self) -> Sequence[TargetFacts]:
        return self.rows(TARGETS)

    @property
    def captures(self) -> Sequence[Capture]:
        return self.rows(CAPTURES)

    @property
    def scores(self) -> Sequence[Score]:
        return self.rows(SCORES)

    @cached_property
    def systems(self) -> dict[str, SystemFacts]:
        """By target. A run of format 1 has none."""
        return {system.target: system for system in self.rows(SYSTEMS)}

    def shares_secret_with(self, other: "Run") -> bool:
        """Only then can their keyed hashes be compared."""
        ours, theirs = ({system.secret_id for system in run.systems.values()} for run in (self, other))
        return bool(ours & theirs)

    @property
    def called_at(self) -> datetime:
        """When its last call was made."""
        times = (system.last_call_at for system in self.systems.values())
        return max(times, default=self.manifests["run"].finished_at)

    @cached_property
    def places(self) -> dict[str, int]:
        """Each case's row in every per-case file."""
        return {case_id: place for place, case_id in enumerate(self.roster.cases)}

    def owes(self, call: CallId) -> bool:
        return (
            call.case_id in self.places
            and call.target in self.roster.targets
            and call.repeat <= self.roster.repeats
        )

    def row(self, call: CallId) -> int:
        """The call's row in every per-call file."""
        targets, repeats = self.roster.targets, self.roster.repeats
        trial = self.places[call.case_id] * len(targets) + targets.index(call.target)
        return trial * repeats + call.repeat - 1

    def over_cases(
        self, function: Callable[[range], T], *files: StageFile[Any], doing: str | None = None
    ) -> Iterator[T]:
        """As the roster's. The `files` that the function reads are opened first, to be hashed only once."""
        for file in files:
            self.has(file)
        return self.roster.over_cases(function, doing)

    def query(self, case_id: str) -> Query:
        return QUESTIONS.open(self.lines(QUESTIONS)[self.places[case_id]]).value

    def key(self, case_id: str) -> Key:
        return KEYS.open(self.lines(KEYS)[self.places[case_id]]).value

    def answer(self, call: CallId) -> Answer:
        return ANSWERS.open(self.lines(ANSWERS)[self.row(call)]).value


class Archive(Run):
    """A run as it was exported. `Run.as_archive` makes one."""

    export: PublicExport
    summary: Summary
    digest: str
    hashes: Mapping[str, str]
    """The inventory, whose own hash is the digest."""

    @property
    def name(self) -> str:
        return self.export.archive_id


class _Rows(Sequence[R]):
    def __init__(self, model: type[R], lines: Sequence[bytes]) -> None:
        self._model, self._lines = model, lines

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[R]:
        return map(self._model.parser(), self._lines) if self._lines else iter(())

    def __getitem__(self, index: Any) -> Any:
        parse, found = self._model.parser(), self._lines[index]
        return list(map(parse, found)) if isinstance(index, slice) else parse(found)
