"""Gathering an archive's public records, wherever they are read from."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from fineval_repro.records.base import PublicFile, R, StageName
from fineval_repro.records.captures import CAPTURES, ROSTER, TARGETS
from fineval_repro.records.documents import DOCUMENTS
from fineval_repro.records.grades import GRADES, PREFERENCES, REVIEWS
from fineval_repro.records.judgements import JUDGEMENTS
from fineval_repro.records.keys import CASES, KEYS_FINGERPRINT
from fineval_repro.records.manifest import Manifest
from fineval_repro.records.queries import QUERIES_FINGERPRINT
from fineval_repro.records.results import Results
from fineval_repro.records.scores import SCORES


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
