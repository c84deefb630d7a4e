"""Every measure's value for every call as bare numbers: by segment, and paired between two targets."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import fsum, inf
from typing import Any, NamedTuple

from fineval_repro.analysis.measures import BEST, HEADLINES, MEASURES, Calls, Measure, measures_with
from fineval_repro.analysis.statistics import (
    holm,
    mean,
    paired_interval,
    paired_test,
    percentile,
    rounded,
    wilson,
)
from fineval_repro.analysis.verdicts import Graded, Verdicts
from fineval_repro.format.calls import CAPTURES, Failure
from fineval_repro.format.grades import GRADES
from fineval_repro.format.keys import CASES
from fineval_repro.format.run import Run
from fineval_repro.format.scores import OWN_MEASURES, SCORES, Verdict
from fineval_repro.format.summary import TOTAL, Difference, Figure, PairedTargets

FIRST_LABELS = ("kind", "difficulty", "company")
# Beyond this many values of one label the rarest are pooled, which keeps summaries small.
MOST_VALUES = 50


class Segment(NamedTuple):
    name: str
    label: str | None
    value: str | None
    cases: Sequence[int]
    """Places in the list of cases."""


def whole(cases: int) -> Segment:
    return Segment(TOTAL, None, None, range(cases))


def every_segment(labels: Sequence[Mapping[str, str]]) -> dict[str, list[Segment]]:
    """By label, from each case's labels."""
    places: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, case in enumerate(labels):
        for label, value in case.items():
            places[label][value].append(place)
    order = [label for label in FIRST_LABELS if label in places] + sorted(set(places) - set(FIRST_LABELS))
    return {
        label: [
            Segment(f"{label}={value}", label, value, cases) for value, cases in sorted(places[label].items())
        ]
        for label in order
    }


def reported_segments(labels: Sequence[Mapping[str, str]]) -> list[Segment]:
    """Without the total."""
    reported = []
    for label, segments in every_segment(labels).items():
        segments.sort(key=lambda segment: -len(segment.cases))
        reported += segments[:MOST_VALUES]
        if rare := segments[MOST_VALUES:]:
            pool = [place for segment in rare for place in segment.cases]
            reported.append(Segment(f"{label}: {len(rare):,} rarer values", label, None, pool))
    return reported


def weakest_first(segments: Sequence[Segment], values: Callable[[Segment], Sequence[float]]) -> list[Segment]:
    """Label by label, by the mean of each segment's values. A pool, and a segment without any, go last."""
    labels = list(dict.fromkeys(segment.label for segment in segments))

    def order(segment: Segment) -> tuple[int, bool, float]:
        return labels.index(segment.label), segment.value is None, mean(values(segment) or [inf])

    return sorted(segments, key=order)


Values = list[float | None]


@dataclass(frozen=True)
class Column:
    """One measure of one target. Each list is of one repeat and has a place for every case."""

    measure: Measure
    repeats: Sequence[Values]
    failed: Sequence[Values]
    """Empty if no call failed."""

    def figure(self, cases: Sequence[int]) -> Figure | None:
        values = [v for repeat in self.repeats for v in map(repeat.__getitem__, cases) if v is not None]
        if not values:
            return None
        n, total = len(values), fsum(values)
        independent = n if len(self.repeats) == 1 else sum(self.by_case[case] is not None for case in cases)
        errors = sum(
            bool(failed[case]) and repeat[case] is not None
            for repeat, failed in zip(self.repeats, self.failed, strict=False)
            for case in cases
        )
        value = low = high = None
        if errors < n or not self.measure.is_fault:
            rank = self.measure.percentile
            value = rounded(percentile(values, rank) if rank else total / n)
            if self.measure.is_proportion:
                low, high = wilson(total / n, independent)
        return Figure(
            n=n, total=rounded(total), errors=errors, cases=independent, value=value, low=low, high=high
        )

    @cached_property
    def by_case(self) -> Values:
        """The mean of each case's repeats."""
        if len(self.repeats) == 1:
            return self.repeats[0]
        known = ([v for v in case if v is not None] for case in zip(*self.repeats, strict=True))
        return [mean(values) if values else None for values in known]

    def unflattered(self) -> "Column":
        """For decisions. A fault leaves out the failed calls, so that failing more never looks better."""
        if not (self.failed and self.measure.is_fault):
            return self
        answered = [
            [None if has_failed else value for value, has_failed in zip(repeat, failed, strict=True)]
            for repeat, failed in zip(self.repeats, self.failed, strict=True)
        ]
        return Column(self.measure, answered, ())


Cited = tuple[tuple[str | None, int | None], ...]


@dataclass
class Columns:
    """What is known of some cases and their calls, in roster order."""

    labels: list[Mapping[str, str]] = field(default_factory=list)
    newer_documents: list[int | None] = field(default_factory=list)
    """These two have a place for every case, and the other lists one for every call."""
    values: dict[str, Values] = field(default_factory=dict)
    """By measure. Only for measures that apply to some call."""
    verdicts: list[Verdict] = field(default_factory=list)
    graded: list[Graded] = field(default_factory=list)
    failures: list[Failure | None] = field(default_factory=list)
    cited: list[Cited] = field(default_factory=list)
    """Documents and pages, without the IDs that a target invents."""
    seen: dict[tuple[str, str], Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By target and kind: how often each verdict, error, model and system occurred."""
    citing: set[str] = field(default_factory=set)
    """The targets that cite a document."""


def _columns(run: Run, every_call: Calls, measures: Sequence[Measure], cases: range) -> Columns:
    calls, rows = every_call.of(cases), run.cases[cases.start : cases.stop]
    values = {measure.name: list(map(measure.value, calls)) for measure in measures}
    part = Columns(
        labels=[case.labels for case in rows],
        newer_documents=[case.newer_documents for case in rows],
        values={name: column for name, column in values.items() if column.count(None) < len(column)},
        verdicts=[call.score.verdict for call in calls],
        graded=[call.graded for call in calls],
        failures=[call.capture.error for call in calls],
        cited=[tuple([(each.document_id, each.page) for each in call.capture.citations]) for call in calls],
    )
    for call in calls:
        capture, target = call.capture, call.capture.target
        part.seen[target, "verdicts"][call.score.verdict] += 1
        if call.has_failed:
            part.seen[target, "errors"][capture.error.kind if capture.error else "empty"] += 1
        if target not in part.citing and any(cited.document_id for cited in capture.citations):
            part.citing.add(target)
        if capture.model:
            part.seen[target, "models"][capture.model] += 1
        if capture.system_sha256:
            part.seen[target, "systems"][capture.system_sha256] += 1
    return part


class Table(Columns):
    """Made in one pass over a run's rows. Figures, comparisons and pages are all drawn from it."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.roster = run.roster
        self.known = measures_with(run.rows(OWN_MEASURES))
        self._leads_with_grades = Verdicts.of(run).lead
        has_grades = self._leads_with_grades or bool(run.rows(GRADES))
        measures = [m for m in self.known.values() if has_grades or m.topic != "people"]
        shared: dict[Any, Any] = {}
        for part in run.over_cases(partial(_columns, run, Calls(run), measures), CASES, CAPTURES, SCORES):
            self._add(part, shared)

    def _add(self, part: Columns, shared: dict[Any, Any]) -> None:
        """Equal labels and citations are `shared`, since they would be most of a large run's memory."""
        for name in part.values.keys() | self.values.keys():
            if name not in self.values:
                self.values[name] = [None] * len(self.verdicts)
            self.values[name] += part.values.get(name) or [None] * len(part.verdicts)
        self.labels += [shared.setdefault(("labels", *each, *each.values()), each) for each in part.labels]
        self.cited += map(shared.setdefault, part.cited, part.cited)
        self.newer_documents += part.newer_documents
        self.verdicts += part.verdicts
        self.graded += part.graded
        self.failures += part.failures
        self.citing |= part.citing
        for key, counts in part.seen.items():
            self.seen[key].update(counts)

    @staticmethod
    def of(run: Run) -> "Table":
        return run.derived(Table)

    def only(self, measures: Collection[str]) -> "Table":
        narrowed = copy(self)
        narrowed.values = {
            name: values
            for name, values in self.values.items()
            if name in measures or self.known[name].topic == "own"
        }
        return narrowed

    @property
    def measures(self) -> list[Measure]:
        return [measure for name, measure in self.known.items() if name in self.values]

    @property
    def headline(self) -> Measure:
        if self._leads_with_grades and BEST.name in self.values:
            return BEST
        return MEASURES[next((name for name in HEADLINES if name in self.values), HEADLINES[0])]

    def column(self, target: str, measure: Measure) -> Column:
        if measure is BEST and BEST.name not in self.values:
            measure = MEASURES["passed"]
        if measure.needs_citations and target not in self.citing:
            return Column(measure, [[None] * len(self.labels)] * self.roster.repeats, ())
        failed = self._repeats(target, "errors") if self.seen[target, "errors"] else ()
        if failed and measure.topic == "stability":
            # It is a measure of all of a case's repeats, so it has failed only if they all have.
            failed = [[all(case) for case in zip(*failed, strict=True)]] * len(failed)
        return Column(measure, self._repeats(target, measure.name), failed)

    def _repeats(self, target: str, measure: str) -> list[Values]:
        if measure not in self.values:
            return [[None] * len(self.labels)] * self.roster.repeats
        start = self.roster.targets.index(target) * self.roster.repeats
        stride = len(self.roster.targets) * self.roster.repeats
        return [self.values[measure][start + repeat :: stride] for repeat in range(self.roster.repeats)]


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


def are_alike(base: Side, other: Side) -> bool:
    return base.table.roster.repeats == other.table.roster.repeats


def pair_targets(base: Side, other: Side, headline: Measure, segments: Iterable[Segment]) -> PairedTargets:
    """The headline's total is the main test. The segments are one family of tests, other measures another."""
    everything = whole(len(base.cases))
    values = base.values(headline), other.values(headline), are_alike(base, other)
    measures = [
        m
        for m in base.table.measures
        if (m.is_proportion or m.topic == "own")
        and m.better
        and m is not headline
        and m.topic not in _UNPAIRED_TOPICS
    ]
    return PairedTargets(
        base=base.target,
        other=other.target,
        by_segment=(
            *_family(difference(headline, segment, *values) for segment in segments),
            *_family([difference(headline, everything, *values)]),
        ),
        by_measure=_family(
            difference(m, everything, base.values(m), other.values(m), values[2]) for m in measures
        ),
    )


def difference(
    measure: Measure, segment: Segment, base: Values, other: Values, alike: bool
) -> Difference | None:
    pairs = [
        (a, b)
        for place in segment.cases
        if (a := base[place]) is not None and (b := other[place]) is not None
    ]
    if not pairs:
        return None
    changes = [b - a for a, b in pairs]
    low, high = paired_interval(changes, 1 if measure.is_proportion else max(map(abs, changes)))
    return Difference(
        measure=measure.name,
        segment=segment.name,
        cases=len(pairs),
        base=rounded(mean([a for a, _ in pairs])),
        other=rounded(mean([b for _, b in pairs])),
        value=rounded(mean(changes)),
        low=low,
        high=high,
        test=paired_test([change and rounded(change) for change in changes], are_alike=alike),
    )


def _family(candidates: Iterable[Difference | None]) -> tuple[Difference, ...]:
    found = [candidate for candidate in candidates if candidate]
    tests = holm([member.test for member in found])
    return tuple(member.model_copy(update={"test": test}) for member, test in zip(found, tests, strict=True))
