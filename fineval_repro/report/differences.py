"""Paired differences as a section, for two targets of a run or for two runs."""

from collections.abc import Sequence

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.records.summary import TOTAL, Difference, PairedTargets
from fineval_repro.report.cells import difference_cell, p_clause, p_value, percent
from fineval_repro.report.document import Cell, Grid, Row, Section
from fineval_repro.wording import counted

EXPLANATION = (
    "Both sides answered the same cases, so only those on which they differ carry evidence. The change is in "
    "percentage points, with its 95% interval. p is from McNemar's exact test (with repeats or shares, the "
    "sign test over cases). For segments, and for further measures, Holm's method adjusts it for their "
    "number. A star marks p below 0.05."
)


def differences_section(pairs: Sequence[PairedTargets]) -> Section:
    compared = [pair for pair in pairs if pair.by_segment]
    grids = [grid for pair in compared for grid in difference_grids(pair, is_minor=True)]
    findings = [finding for pair in compared for finding in conclusions(pair)]
    return Section("differences", "Paired differences", grids, findings, EXPLANATION)


def difference_grids(pair: PairedTargets, *, is_minor: bool = False) -> list[Grid]:
    columns = ["Cases", "From", "To", "Change", "Up/down", "p"]
    by_segment = [_row(found.segment, found, is_total=found.segment == TOTAL) for found in pair.by_segment]
    by_measure = [_row(MEASURES[found.measure].title, found) for found in pair.by_measure]
    title = MEASURES[pair.by_segment[0].measure].title if pair.by_segment else ""
    sides = "" if pair.base == pair.other else f", from {pair.base} to {pair.other}"
    return [
        Grid("Segment", columns, by_segment, f"{title}{sides}", is_minor, "segments with no case up or down"),
        Grid("Measure", columns, by_measure, f"Other measures{sides}", is_minor),
    ]


def _row(heading: str, found: Difference, *, is_total: bool = False) -> Row:
    cells = [
        Cell(f"{found.cases:,}"),
        Cell(percent(found.base)),
        Cell(percent(found.other)),
        difference_cell(found),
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
