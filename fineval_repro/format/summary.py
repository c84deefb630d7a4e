"""summary.json: every published figure. `analysis.summary` computes it from the public rows."""

import re
from typing import Literal

from fineval_repro.format.base import Count, Label, Record, Share
from fineval_repro.format.grades import ModelFacts
from fineval_repro.format.scores import OwnMeasure

TOTAL = "all"
SIGNIFICANCE = 0.05


class Figure(Record):
    """One measure over some calls."""

    n: Count
    """The calls that the measure applies to."""
    total: float
    """The sum of their values: for a rate, the number of hits."""
    errors: Count
    """How many of the `n` are failed calls."""
    cases: Count
    """The cases behind the `n`. The interval rests on these, since repeats are not independent."""
    value: float | None
    """Null for a fault when every call failed: no answers are not clean answers."""
    low: Share | None
    high: Share | None
    """The 95% Wilson interval of a rate or share."""


class SignTest(Record):
    """Cases that went one way against cases that went the other: exact and two-sided."""

    up: Count
    down: Count
    p: Share
    p_adjusted: Share
    """By Holm's method, for the other tests of its family. Equal to `p` for a test that stands alone."""

    @property
    def is_significant(self) -> bool:
        return self.p_adjusted < SIGNIFICANCE


class SegmentSummary(Record):
    name: str
    """`kind=arithmetic`, or `all`."""
    label: Label | None
    """Null for the total."""
    value: Label | None
    """Null for the total, and for the pool of a label's rarest values."""
    cases: Count
    figures: dict[Label, dict[str, Figure]]
    """By target, then by measure. A measure that applies to no call is absent."""
    directions: dict[Label, SignTest]
    """By target, where it has wrong figures: up is too high, down is too low."""


class TargetSummary(Record):
    name: Label
    kind: str
    timing: str
    calls: Count
    verdicts: dict[str, Count]
    errors: dict[str, Count]
    """By kind."""
    models: tuple[Label, ...]
    """The commonest model names that it returned, in alphabetical order."""
    systems: tuple[Label, ...]
    """Likewise the hashes of its system fingerprints."""


class Difference(Record):
    """One measure on the cases that two sides share. Each case counts once, as the mean of its repeats."""

    measure: str
    segment: str
    cases: Count
    base: float
    other: float
    value: float
    """`other` less `base`."""
    low: float
    high: float
    test: SignTest
    """Up is higher in `other`. With one repeat of a rate, this is McNemar's exact test."""


class PairedTargets(Record):
    base: Label
    other: Label
    by_segment: tuple[Difference, ...]
    """Of the headline measure, with the total last."""
    by_measure: tuple[Difference, ...]
    """Of the other rates and shares, over all cases."""


class Agreement(Record):
    n: Count
    agreed: Count
    kappa: float | None
    """Cohen's. Null where both sides only ever gave one and the same verdict."""


class People(Record):
    """Human grading as a whole. Its figures by target and segment are measures like any other."""

    graders: Count
    graded: Count
    reviewed: Count
    disputed: Count
    """Graded answers on which no verdict has the most votes. They count as not graded."""
    both_passes: Count
    """Answers that one person both graded and reviewed, and so may have reviewed knowing the key."""
    with_scorer: Agreement
    with_certain_scorer: Agreement
    between_graders: Agreement


class LengthLean(Record):
    longer: Figure | None
    """The share of the judge's preference that went to the longer answer."""
    control: Literal["people", "both_ways", "none"]
    """What tells length from quality: people's preferences, or each target being the longer in turn."""
    p: Share
    is_biased: bool
    """Never true without a control; `p` then tests only the lean."""


class JudgedTargets(Record):
    first: Label
    second: Label
    pairs: Count
    errors: Count
    """Pairs with an unreadable verdict. They are in none of the figures below."""
    preference: Figure | None
    """For `second`: a win in both orders is 1, a tie or a flip is a half."""
    wins: SignTest
    """Up is `second`."""
    flips: Figure | None
    position: SignTest
    """Up is toward the answer that was shown first."""
    length: LengthLean
    people_preference: Figure | None
    with_people: Agreement
    calibrated: bool


class Estimate(Record):
    """The rate that people would give over all cases, from a random sample of their verdicts."""

    cases: Count
    """Of the largest sample that is graded to its end. With none, the figures are null."""
    ungraded: Count
    value: Share | None
    low: Share | None
    high: Share | None


class Grading(Record):
    """Where the best verdicts come from."""

    sources: dict[Label, dict[str, Count]]
    """By target: how many are by a `person`, a `model`, an `imported` harness, and the `rules`."""
    overturned: dict[Label, Count]
    """By target: passes that the rules call misses, and the reverse."""
    model: ModelFacts | None
    agreement: dict[str, Agreement]
    """On whether an answer passed, as in `model_with_people`."""
    estimates: dict[Label, Estimate]


class Summary(Record):
    headline: str
    """The measure that leads every report: `best_passed` where there are grades, or else mostly `passed`."""
    verdicts: Literal["scorer", "scorer_beside_people"]
    """`passed` is always the scorer's; people's verdicts have measures of their own."""
    cases: Count
    repeats: Count
    k: Count | None
    frozen_cases: Count
    cases_with_newer_documents: Count
    targets: tuple[TargetSummary, ...]
    segments: tuple[SegmentSummary, ...]
    """Label by label, weakest first; the total is last."""
    pairs: tuple[PairedTargets, ...]
    people: People | None
    judge: tuple[JudgedTargets, ...]
    grading: Grading | None = None
    own_measures: tuple[OwnMeasure, ...] = ()

    @property
    def total(self) -> SegmentSummary:
        return self.segments[-1]

    def as_file(self) -> bytes:
        """With each figure on one line, which halves the file and keeps its diffs readable."""
        return re.sub(rb'\{\n +"(?:n|up)": [^{}"]*(?:"\w+": [^{}"]*)*\}', _one_line, super().as_file())


def _one_line(figure: re.Match[bytes]) -> bytes:
    return b" ".join(figure[0].split())
