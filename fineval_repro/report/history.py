"""A timeline of runs as sections."""

from collections.abc import Iterator
from itertools import groupby

from fineval_repro.analysis.history import HistoryRun, Mark, Timeline
from fineval_repro.analysis.measures import MEASURES, Measure
from fineval_repro.records.summary import TOTAL, Figure
from fineval_repro.report.cells import NO_DATA, figure_cell
from fineval_repro.report.document import Cell, Grid, Row, Section
from fineval_repro.wording import counted


def timeline_sections(timeline: Timeline, last: int) -> Iterator[Section]:
    """Of its last so many runs."""
    measure = MEASURES[timeline.measure]
    runs = list(enumerate(timeline.runs, 1))[-last:]
    rows = [Row(f"#{number}", [Cell(f"{run.ran_at:%Y-%m-%d %H:%M}"), *_facts(run)]) for number, run in runs]
    findings = [f"#{number}: {describe_mark(mark)}." for number, run in runs for mark in run.marks]
    if len(runs) < len(timeline.runs):
        findings.append(f"These are the last {len(runs)}; --last shows more.")
    if not timeline.series:
        findings.append(f"No run has figures for {measure.name}.")
    title = f"{timeline.name}: {counted(len(timeline.runs), 'run')}"
    yield Section("runs", title, [Grid("Run", ["When (UTC)", "Cases", "Archive"], rows)], findings)

    for target, series in groupby(timeline.series, key=lambda each: each.target):
        columns = [f"#{number}{'*' if _is_marked(run, target) else ''}" for number, run in runs]
        rows = [
            Row(each.segment, [_point(p, measure) for p in each.points[-last:]], each.segment == TOTAL)
            for each in series
            if any(each.points[-last:])
        ]
        starred = ["* Something changed before this run: see above."] if "*" in "".join(columns) else []
        if rows:
            yield Section(target, f"{measure.title}: {target}", [Grid("Segment", columns, rows)], starred)


def describe_mark(mark: Mark) -> str:
    if mark.kind == "model":
        return f"the model behind {mark.target} changed"
    return f"{mark.kind} changed" + (f" ({mark.target})" if mark.target else "")


def _facts(run: HistoryRun) -> list[Cell]:
    return [Cell(f"{run.cases:,}"), Cell(run.archive_id)]


def _is_marked(run: HistoryRun, target: str) -> bool:
    return any(mark.target in (None, target) for mark in run.marks)


def _point(figure: Figure | None, measure: Measure) -> Cell:
    if figure is None:
        return NO_DATA
    return Cell(
        figure_cell(figure, measure).text, f"({figure.errors:,} failed)" if figure.errors else "", figure
    )
