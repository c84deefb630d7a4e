"""Paired differences, a comparison of two runs, and gates, as sections."""

from collections.abc import Iterator, Sequence

from fineval_repro.analysis.changes import Cause
from fineval_repro.analysis.comparison import Comparison, TargetComparison
from fineval_repro.analysis.gates import GateResult, Reading
from fineval_repro.analysis.measures import MEASURES, Measure, measures_with
from fineval_repro.format.scores import OwnMeasure
from fineval_repro.format.settings import Gate
from fineval_repro.format.summary import TOTAL, Difference, PairedTargets
from fineval_repro.messages import counted, some
from fineval_repro.report.document import (
    Cell,
    Grid,
    Row,
    Section,
    amount,
    difference_cell,
    figure_cell,
    p_clause,
    p_value,
)

EXPLANATION = (
    "Both sides answered the same cases, so only those on which they differ carry evidence. The change is in "
    "percentage points, with its 95% interval. p is from McNemar's exact test (with repeats or shares, the "
    "sign test over cases). For segments, and for further measures, Holm's method adjusts it for their "
    "number. A star marks p below 0.05."
)


def differences_section(pairs: Sequence[PairedTargets], own: Sequence[OwnMeasure]) -> Section:
    compared = [pair for pair in pairs if pair.by_segment]
    grids = [grid for pair in compared for grid in difference_grids(pair, own, is_minor=True)]
    findings = [finding for pair in compared for finding in conclusions(pair)]
    return Section("differences", "Paired differences", grids, findings, EXPLANATION)


def difference_grids(pair: PairedTargets, own: Sequence[OwnMeasure], *, is_minor: bool = False) -> list[Grid]:
    columns = ["Cases", "From", "To", "Change", "Up/down", "p"]
    measures = measures_with(own)
    by_segment = [
        _row(each.segment, each, measures[each.measure], is_total=each.segment == TOTAL)
        for each in pair.by_segment
    ]
    by_measure = [
        _row(measures[each.measure].title, each, measures[each.measure]) for each in pair.by_measure
    ]
    title = MEASURES[pair.by_segment[0].measure].title if pair.by_segment else ""
    sides = "" if pair.base == pair.other else f", from {pair.base} to {pair.other}"
    unmoved = "segments with no case up or down"
    return [
        Grid("Segment", columns, by_segment, f"{title}{sides}", is_minor, unmoved, layout="changes"),
        Grid("Measure", columns, by_measure, f"Other measures{sides}", is_minor, layout="changes"),
    ]


def _row(heading: str, found: Difference, measure: Measure, *, is_total: bool = False) -> Row:
    cells = [
        Cell(f"{found.cases:,}"),
        Cell(amount(found.base, measure)),
        Cell(amount(found.other, measure)),
        difference_cell(found, is_in_points=measure.is_proportion),
        Cell(f"{found.test.up:,}/{found.test.down:,}"),
        Cell(p_value(found.test.p_adjusted), "*" if found.test.is_significant else ""),
    ]
    return Row(heading, cells, is_total, is_minor=not (is_total or found.test.up or found.test.down))


def conclusions(pair: PairedTargets) -> list[str]:
    """The total, and each segment that differs by more than chance explains."""
    *segments, total = pair.by_segment
    sides = "" if pair.base == pair.other else f", {pair.other} against {pair.base}"
    reading = "more than chance explains" if total.test.is_significant else "within what chance explains"
    return [
        f"{MEASURES[total.measure].title}{sides}: {_change(total)}, {reading}.",
        *(f"In {found.segment}: {_change(found)}." for found in segments if found.test.is_significant),
    ]


def _change(found: Difference) -> str:
    cell = difference_cell(found)
    cases = f"{counted(found.test.up, 'case')} up and {found.test.down:,} down"
    return f"{cell.text} points {cell.detail}, {cases}, {p_clause(found.test.p_adjusted)}"


def gates_section(results: Sequence[GateResult]) -> Section:
    stale = sum(result.is_stale for result in results)
    failed = sum(not result.passed for result in results) - stale
    parts = [
        f"{n} of {len(results)} {what}" for n, what in ((failed, "failed"), (stale, "cannot be judged")) if n
    ]
    title = f"Gates: {', '.join(parts) or f'{len(results)} passed'}"
    return Section("gates", title, findings=[_gate(result) for result in results])


def _gate(result: GateResult) -> str:
    gate, measure = result.gate, result.measure
    rule = _regression(gate, measure, result.baseline) if result.is_regression else _limits(gate, measure)
    place = f" in {gate.segment}" if gate.segment else ""
    status = "ok" if result.passed else "STALE" if result.is_stale else "FAILED"
    head = f"{status:6} {result.target}: {measure.name}{place} {rule}"
    if result.problem:
        return f"{head}: {result.problem}."
    if not result.readings:
        return f"{head}: {result.remark}."
    skipped = f"; no data in {some(result.without_data)}" if result.without_data else ""
    skipped += f"; {result.remark}" if result.remark else ""
    if len(result.readings) + len(result.without_data) == 1:
        return f"{head}: {_reading(result.readings[0], measure)}{skipped}."
    if result.passed:
        return f"{head}: holds in {counted(len(result.readings), 'segment')}{skipped}."
    failing = [f"{r.segment} {_reading(r, measure)}" for r in result.readings if not r.passed]
    return f"{head}: {some(failing)}{skipped}."


def _limits(gate: Gate, measure: Measure) -> str:
    limits = {"at least": gate.at_least, "at most": gate.at_most}
    return " and ".join(
        f"{word} {_exact(limit, measure)}" for word, limit in limits.items() if limit is not None
    )


def _regression(gate: Gate, measure: Measure, baseline: str | None) -> str:
    margin = _exact(gate.margin or 0, measure).replace("%", " points")
    worse = f"at most {margin} worse" if gate.margin else "no worse"
    chance = ", unless within chance" if gate.only_significant else ""
    return f"{worse} than {baseline or gate.against}{' on common cases' if gate.common else ''}{chance}"


def _reading(reading: Reading, measure: Measure) -> str:
    now = _exact(reading.figure.value or 0, measure)
    if reading.baseline is None:
        return f"{now} (n={reading.figure.n:,})"
    test = f", {p_clause(reading.test.p_adjusted)}" if reading.test else ""
    return f"{_exact(reading.baseline.value or 0, measure)} to {now} (n={reading.figure.n:,}{test})"


def _exact(value: float, measure: Measure) -> str:
    """So that 79.6% is not shown as 80% when it fails a floor of 80%."""
    return f"{value * 100:.4g}%" if measure.is_proportion else amount(value, measure)


def explanations(causes: Sequence[Cause], changed_targets: Sequence[str]) -> Iterator[str]:
    if unexplained := [name for name in changed_targets if not any(c.explains(name) for c in causes)]:
        yield f"Cause: same inputs, different answers: {some(unexplained)}."
    for cause in (c for c in causes if c.is_certain or c.target in (None, *changed_targets)):
        explains = cause.is_certain and any(map(cause.explains, changed_targets))
        yield f"{'Cause' if explains else 'Noted'}: {cause}."


def identical_answers(identical: int | None, calls: int) -> list[str]:
    return [] if identical is None else [f"Identical answers, by their hashes: {identical:,} of {calls:,}."]


MOST_CASES_NAMED = 30


def comparison_sections(comparison: Comparison) -> Iterator[Section]:
    changed = [target.other for target in comparison.targets if target.changed_calls]
    findings = [*explanations(comparison.differences, changed)] or ["The inputs are the same."]
    if comparison.unpaired_targets:
        findings.append(f"In one run only, and not compared: {some(comparison.unpaired_targets)}.")
    if comparison.cases_left_out:
        findings.append(
            f"Left out {counted(comparison.cases_left_out, 'case')} that only one of the runs has."
        )
    if comparison.has_other_graders:
        findings.append("The runs were not graded alike, so they are compared on the rules' verdicts.")
    if not comparison.comparable:
        findings.append(
            f"Compared as asked, on {counted(comparison.common_cases, 'common case')}. "
            "A change below may come from these differences and not from the target."
        )
    yield Section("inputs", f"From {comparison.base} to {comparison.other}", findings=findings)
    for target in sorted(comparison.targets, key=lambda target: not target.changed_calls):
        yield _target(target, comparison.own_measures)


def _target(target: TargetComparison, own: Sequence[OwnMeasure]) -> Section:
    usage = [
        Row(MEASURES[name].title, [figure_cell(figure, MEASURES[name]) for figure in figures])
        for name, figures in target.usage.items()
    ]
    flips = {"Went up": target.up, "Went down": target.down}
    findings = [
        *conclusions(target),
        *(f"{way}: {some(cases, MOST_CASES_NAMED)}." for way, cases in flips.items() if cases),
        f"Calls with another verdict, score or citation: {target.changed_calls:,} of {target.calls:,}.",
        *identical_answers(target.identical_answers, target.calls),
    ]
    title = target.other if target.base == target.other else f"From {target.base} to {target.other}"
    grids = [*difference_grids(target, own), Grid("", ["From", "To"], usage)]
    return Section(f"target-{target.other}", title, grids, findings, EXPLANATION)
