"""The rows of a JSON Lines file, held as bytes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from fineval_repro.format.base import PublicFile, R, StageName
from fineval_repro.format.calls import CAPTURES, ROSTER, TARGETS, Capture, Roster, TargetFacts
from fineval_repro.format.documents import DOCUMENTS, Document
from fineval_repro.format.grades import (
    GRADES,
    JUDGEMENTS,
    PREFERENCES,
    REVIEWS,
    Grade,
    Judgement,
    Preference,
    Review,
)
from fineval_repro.format.keys import CASES, KEYS_FINGERPRINT, Case
from fineval_repro.format.manifest import Manifest
from fineval_repro.format.queries import QUERIES_FINGERPRINT, SuiteFingerprint
from fineval_repro.format.scores import SCORES, Score


class Rows(Sequence[R]):
    """Each access parses anew. A parsed row is five times the size of its line, too much for a large run."""

    def __init__(self, model: type[R], lines: Sequence[bytes]) -> None:
        self._model = model
        self._lines = lines

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[R]:
        return map(self._model.model_validate_json, self._lines)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Rows(self._model, self._lines[index])
        return self._model.model_validate_json(self._lines[index])


@dataclass(frozen=True)
class Results:
    """Every published figure is a function of this."""

    manifests: Mapping[StageName, Manifest]
    documents: Sequence[Document]
    queries_fingerprint: SuiteFingerprint
    keys_fingerprint: SuiteFingerprint
    cases: Sequence[Case]
    targets: Sequence[TargetFacts]
    roster: Roster
    captures: Sequence[Capture]
    scores: Sequence[Score]
    grades: Sequence[Grade] = ()
    reviews: Sequence[Review] = ()
    preferences: Sequence[Preference] = ()
    judgements: Sequence[Judgement] = ()


class ReadRecords(Protocol):
    def __call__(self, file: PublicFile[R], /) -> Sequence[R]:
        """The rows of a .jsonl file, or the one record of a .json file."""


def gather_results(manifests: Mapping[StageName, Manifest], read: ReadRecords) -> Results:
    graded = "grades" in manifests
    return Results(
        manifests=manifests,
        documents=read(DOCUMENTS),
        queries_fingerprint=read(QUERIES_FINGERPRINT)[0],
        keys_fingerprint=read(KEYS_FINGERPRINT)[0],
        cases=read(CASES),
        targets=read(TARGETS),
        roster=read(ROSTER)[0],
        captures=read(CAPTURES),
        scores=read(SCORES),
        grades=read(GRADES) if graded else (),
        reviews=read(REVIEWS) if graded else (),
        preferences=read(PREFERENCES) if graded else (),
        judgements=read(JUDGEMENTS) if "judge" in manifests else (),
    )
