"""Paired differences between two targets on the same cases, in one run or across two."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fineval_repro.analysis.measures import Measure
from fineval_repro.analysis.statistics import holm, mean, paired_interval, rounded, sign_test
from fineval_repro.analysis.table import Segment, Table, Values, whole
from fineval_repro.format.summary import Difference, PairedTargets

# What people and judges did says little of the targets' difference, as they saw only some answers.
_UNPAIRED_TOPICS = ("people", "review", "judge")


@dataclass(frozen=True)
class Side:
    table: Table
    target: str
    cases: Sequence[int]
    """The places in `table` of the cases that both sides have, in an order that both share."""

    def values(self, measure: Measure) -> Values:
        by_case = self.table.column(self.target, measure).unflattered().by_case
        return [by_case[place] for place in self.cases]


def pair_targets(base: Side, other: Side, headline: Measure, segments: Iterable[Segment]) -> PairedTargets:
    """The headline's total is the main test. The segments are one family of tests, other measures another."""
    everything = whole(len(base.cases))
    values = base.values(headline), other.values(headline)
    measures = [
        m
        for m in base.table.measures
        if m.is_proportion and m.better and m is not headline and m.topic not in _UNPAIRED_TOPICS
    ]
    return PairedTargets(
        base=base.target,
        other=other.target,
        by_segment=(
            *_family(difference(headline, segment, *values) for segment in segments),
            *_family([difference(headline, everything, *values)]),
        ),
        by_measure=_family(difference(m, everything, base.values(m), other.values(m)) for m in measures),
    )


def difference(measure: Measure, segment: Segment, base: Values, other: Values) -> Difference | None:
    pairs = [
        (a, b)
        for place in segment.cases
        if (a := base[place]) is not None and (b := other[place]) is not None
    ]
    if not pairs:
        return None
    changes = [b - a for a, b in pairs]
    low, high = paired_interval(changes)
    return Difference(
        measure=measure.name,
        segment=segment.name,
        cases=len(pairs),
        base=rounded(mean([a for a, _ in pairs])),
        other=rounded(mean([b for _, b in pairs])),
        value=rounded(mean(changes)),
        low=low,
        high=high,
        test=sign_test([rounded(change) for change in changes if change]),
    )


def _family(candidates: Iterable[Difference | None]) -> tuple[Difference, ...]:
    found = [candidate for candidate in candidates if candidate]
    tests = holm([member.test for member in found])
    return tuple(member.model_copy(update={"test": test}) for member, test in zip(found, tests, strict=True))
