"""From an archive's public rows to its summary. `export` writes the result and `verify` computes it again."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, combinations, product

from fineval_repro.analysis.measures import MEASURES, Measure, measures_with
from fineval_repro.analysis.people import summarize_judge, summarize_people
from fineval_repro.analysis.statistics import holm, sign_test
from fineval_repro.analysis.table import (
    Segment,
    Side,
    Table,
    pair_targets,
    reported_segments,
    weakest_first,
    whole,
)
from fineval_repro.analysis.verdicts import summarize_grading
from fineval_repro.cores import spread
from fineval_repro.format.calls import TargetFacts
from fineval_repro.format.grades import GRADES
from fineval_repro.format.run import Archive, Run
from fineval_repro.format.scores import OWN_MEASURES
from fineval_repro.format.summary import (
    Figure,
    PairedTargets,
    SegmentSummary,
    SignTest,
    Summary,
    TargetSummary,
)

# With more targets than this, each is paired with the first only.
MOST_TARGETS_ALL_PAIRED = 5
MOST_MODELS = 10
_CASES_PER_BATCH = 30_000


def summarize(run: Run, measures: Collection[str] = MEASURES) -> Summary:
    table = Table.of(run).only(measures)
    segments = _segments(table)
    facts = {target.name: target for target in run.targets}
    k = run.manifests["score"].settings.get("k")
    return Summary(
        headline=table.headline.name,
        verdicts="scorer_beside_people" if any(g.by == "person" for g in run.rows(GRADES)) else "scorer",
        cases=len(table.labels),
        repeats=table.roster.repeats,
        k=k if type(k) is int and k > 0 else None,
        frozen_cases=sum(newer is not None for newer in table.newer_documents),
        cases_with_newer_documents=sum(map(bool, table.newer_documents)),
        targets=tuple(_target(facts[name], table) for name in table.roster.targets),
        segments=tuple(_segment_summaries([*segments, whole(len(table.labels))], table)),
        pairs=tuple(_pairs(segments, table)),
        people=summarize_people(run),
        judge=summarize_judge(run),
        grading=summarize_grading(run),
        own_measures=tuple(run.rows(OWN_MEASURES)),
    )


def _segments(table: Table) -> list[Segment]:
    columns = [table.column(target, table.headline) for target in table.roster.targets]
    sign = -1 if table.headline.better == "lower" else 1

    def strengths(segment: Segment) -> list[float]:
        figures = [column.figure(segment.cases) for column in columns]
        return [sign * figure.value for figure in figures if figure and figure.value is not None]

    return weakest_first(reported_segments(table.labels), strengths)


def _target(facts: TargetFacts, table: Table) -> TargetSummary:
    seen = {kind: table.seen[facts.name, kind] for kind in ("verdicts", "errors", "models", "systems")}
    return TargetSummary(
        name=facts.name,
        kind=facts.kind,
        timing=facts.timing,
        calls=seen["verdicts"].total(),
        verdicts=dict(sorted(seen["verdicts"].items())),
        errors=dict(sorted(seen["errors"].items())),
        models=_commonest(seen["models"]),
        systems=_commonest(seen["systems"]),
    )


def _commonest(names: Counter[str]) -> tuple[str, ...]:
    return tuple(sorted(name for name, _ in names.most_common(MOST_MODELS)))


def _segment_summaries(segments: Sequence[Segment], table: Table) -> Iterator[SegmentSummary]:
    targets = table.roster.targets
    figures: list[dict[str, dict[str, Figure]]] = [{target: {} for target in targets} for _ in segments]
    names = list(product(targets, table.measures))

    def by_segment(some: list[tuple[str, Measure]]) -> list[list[Figure | None]]:
        columns = (table.column(*each) for each in some)
        return [[column.figure(segment.cases) for segment in segments] for column in columns]

    columns = chain.from_iterable(spread(by_segment, names, -(-_CASES_PER_BATCH // len(table.labels))))
    for (target, measure), column in zip(names, columns, strict=True):
        for figure, found in zip(column, figures, strict=True):
            if figure:
                found[target][measure.name] = figure
    directions = {target: _directions(target, segments, table) for target in targets}
    for place, segment in enumerate(segments):
        tests = {target: directions[target][place] for target in targets}
        yield SegmentSummary(
            name=segment.name,
            label=segment.label,
            value=segment.value,
            cases=len(segment.cases),
            figures=figures[place],
            directions={target: test for target, test in tests.items() if test.up + test.down},
        )


def _directions(target: str, segments: Sequence[Segment], table: Table) -> list[SignTest]:
    """A case goes the way that most of its wrong figures went. The total, which is last, stands alone."""
    too_high = table.column(target, MEASURES["too_high"]).by_case
    *parts, total = (
        sign_test([share - 0.5 for case in segment.cases if (share := too_high[case]) is not None])
        for segment in segments
    )
    return [*holm(parts), total]


def _pairs(segments: Sequence[Segment], table: Table) -> Iterator[PairedTargets]:
    sides = [Side(table, target, range(len(table.labels))) for target in table.roster.targets]
    many = len(sides) > MOST_TARGETS_ALL_PAIRED
    for base, other in ((sides[0], side) for side in sides[1:]) if many else combinations(sides, 2):
        yield pair_targets(base, other, table.headline, segments)


def summary_of(run: Run) -> Summary:
    return run.summary if isinstance(run, Archive) else run.derived(summarize)


def metrics_file(summary: Summary) -> bytes:
    """Each target's totals, then its headline by segment. Equal runs give equal bytes, so no latency."""
    metrics: dict[str, dict[str, object]] = {}
    measures = measures_with(summary.own_measures)
    segmented = [
        summary.headline,
        *["passed"] * bool(summary.grading),
        *(own.name for own in summary.own_measures),
    ]
    for target, totals in summary.total.figures.items():
        metrics[target] = {
            name: figure.value
            for name, figure in totals.items()
            if measures[name].unit != "ms" and figure.value is not None
        }
        for name in segmented:
            if by_segment := {
                segment.name: figure.value
                for segment in sorted(summary.segments[:-1], key=lambda segment: segment.name)
                if (figure := segment.figures[target].get(name)) and figure.value is not None
            }:
                metrics[target][f"{name}_by_segment"] = by_segment
    return json.dumps(metrics, indent=2).encode() + b"\n"
