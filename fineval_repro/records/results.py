"""The public records of one archive, together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fineval_repro.records.base import StageName
from fineval_repro.records.captures import Capture, Roster, TargetFacts
from fineval_repro.records.documents import Document
from fineval_repro.records.grades import Grade, Preference, Review
from fineval_repro.records.judgements import Judgement
from fineval_repro.records.keys import Case
from fineval_repro.records.manifest import Manifest
from fineval_repro.records.queries import SuiteFingerprint
from fineval_repro.records.scores import Score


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
