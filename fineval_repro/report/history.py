"""A timeline of runs, as sections and as a page with a small chart for each segment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from fineval_repro.analysis.history import History, HistoryRun, Mark, Series, Timeline
from fineval_repro.analysis.measures import MEASURES, Measure, measures_with
from fineval_repro.format.summary import TOTAL, Figure
from fineval_repro.messages import counted
from fineval_repro.report.document import NO_DATA, Cell, Grid, Row, Section, amount, figure_cell
from fineval_repro.report.html import render_page


def timeline_sections(timeline: Timeline, last: int) -> Iterator[Section]:
    """Of its last so many runs."""
    measure = _measure(timeline)
    runs = list(enumerate(timeline.runs, 1))[-last:]
    rows = [Row(f"#{number}", [Cell(f"{run.ran_at:%Y-%m-%d %H:%M}"), *_facts(run)]) for number, run in runs]
    findings = [
        f"#{number}: {said}"
        for number, run in runs
        for said in (
            *([f'"{run.note}"'] if run.note else []),
            *(f"{describe_mark(mark)}." for mark in run.marks),
        )
    ]
    if len(runs) < len(timeline.runs):
        findings.append(f"These are the last {len(runs)}; --last shows more.")
    if not timeline.series:
        findings.append(f"No run has figures for {timeline.measure}.")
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


def _measure(timeline: Timeline) -> Measure:
    return measures_with(timeline.own_measures).get(timeline.measure) or MEASURES["passed"]


def describe_mark(mark: Mark) -> str:
    if mark.kind == "model":
        return f"the model behind {mark.target} changed"
    return f"{mark.kind}: {mark.detail}"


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


# The plotting area, in the units of the template's viewBox.
WIDTH, HEIGHT = 240, 100


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float
    high: float
    title: str


@dataclass(frozen=True)
class Chart:
    segment: str
    top: str
    """The value at the top of the axis."""
    lines: dict[int, Sequence[Point]]
    """By the target's place."""


def history_page(history: History, last: int) -> str:
    timelines = [
        {
            "timeline": timeline,
            "measure": _measure(timeline),
            "targets": _targets(timeline),
            "charts": list(_charts(timeline)),
            "marks": [
                (_x(place, timeline), place + 1, "; ".join(map(describe_mark, run.marks)))
                for place, run in enumerate(timeline.runs)
                if run.marks
            ],
            "sections": [
                replace(section, anchor=f"table-{number}-{place}")
                for place, section in enumerate(timeline_sections(timeline, last))
            ],
        }
        for number, timeline in enumerate(history.timelines)
    ]
    return render_page("history", timelines=timelines, unreadable=history.unreadable)


def _targets(timeline: Timeline) -> list[str]:
    return list(dict.fromkeys(series.target for series in timeline.series))


def _charts(timeline: Timeline) -> Iterator[Chart]:
    measure, targets = _measure(timeline), _targets(timeline)
    values = [point.value or 0 for series in timeline.series for point in series.points if point]
    # One scale for all, so that segments can be compared by eye.
    top = 1.0 if measure.is_proportion else max(values, default=0) or 1.0
    lines: dict[str, dict[int, Sequence[Point]]] = {}
    for series in timeline.series:
        points = list(_points(series, timeline, top))
        lines.setdefault(series.segment, {})[targets.index(series.target)] = points
    for segment in sorted(lines, key=lambda segment: segment == TOTAL):
        yield Chart(segment, amount(top, measure), lines[segment])


def _points(series: Series, timeline: Timeline, top: float) -> Iterator[Point]:
    for place, (run, figure) in enumerate(zip(timeline.runs, series.points, strict=True)):
        if figure and figure.value is not None:
            heights = (figure.value if v is None else v for v in (figure.value, figure.low, figure.high))
            y, low, high = (round(HEIGHT * (1 - height / top), 1) for height in heights)
            cell = figure_cell(figure, _measure(timeline))
            title = f"{series.target}, #{place + 1}, {run.ran_at:%Y-%m-%d}: {cell.text} {cell.detail}"
            yield Point(_x(place, timeline), y, low, high, title)


def _x(place: int, timeline: Timeline) -> float:
    return round(WIDTH * (place + 0.5) / len(timeline.runs), 1)
