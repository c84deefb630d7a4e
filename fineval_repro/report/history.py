"""A timeline of runs, as sections and as a page with a small chart for each segment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from fineval_repro.analysis.history import History, HistoryRun, Series, Timeline
from fineval_repro.analysis.measures import MEASURES, Measure, measures_with
from fineval_repro.format.summary import TOTAL, Figure
from fineval_repro.messages import counted
from fineval_repro.report.document import NO_DATA, Cell, Grid, Row, Section, amount, figure_cell
from fineval_repro.report.html import render_page

_LONGEST_NOTE = 20


def timeline_sections(timeline: Timeline, last: int) -> Iterator[Section]:
    """Of its last so many runs."""
    measure = _measure(timeline)
    runs = list(zip(_labels(timeline), timeline.runs, strict=True))[-last:]
    rows = [Row(label, [Cell(f"{run.cases:,}"), Cell(run.archive_id)]) for label, run in runs]
    findings = [
        f"{label}: {said}"
        for place, (label, run) in enumerate(runs, len(timeline.runs) - len(runs))
        for said in (
            *([f'"{run.note}"'] if len(run.note) > _LONGEST_NOTE else []),
            *(f"{cause}." for cause in (*_causes(run), *_unexplained(timeline, place))),
        )
    ]
    if len(runs) < len(timeline.runs):
        findings.append(f"These are the last {len(runs)}; --last shows more.")
    if not timeline.series:
        findings.append(f"No run has figures for {timeline.measure}.")
    title = f"{timeline.name}: {counted(len(timeline.runs), 'run')}"
    yield Section("runs", title, [Grid("Run (UTC)", ["Cases", "Archive"], rows)], findings)

    for target, series in groupby(timeline.series, key=lambda each: each.target):
        columns = [f"{label}{'*' if _is_marked(run, target) else ''}" for label, run in runs]
        rows = [
            Row(each.segment, [_point(p, measure) for p in each.points[-last:]], each.segment == TOTAL)
            for each in series
            if any(each.points[-last:])
        ]
        starred = (
            ["* Something changed before this run: see above."]
            if any(_is_marked(run, target) for _, run in runs)
            else []
        )
        if rows:
            yield Section(target, f"{measure.title}: {target}", [Grid("Segment", columns, rows)], starred)


def _measure(timeline: Timeline) -> Measure:
    return measures_with(timeline.own_measures).get(timeline.measure) or MEASURES["passed"]


def _labels(timeline: Timeline) -> list[str]:
    """Each run's date and note, with as much of the time as it takes to tell the runs apart."""
    for form in ("%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"):
        labels = [f"{run.ran_at:{form}} {_in_brief(run.note)}".rstrip() for run in timeline.runs]
        if len(set(labels)) == len(labels):
            return labels
    return [
        f"{label} ({labels[:place].count(label) + 1})" if labels.count(label) > 1 else label
        for place, label in enumerate(labels)
    ]


def _in_brief(note: str) -> str:
    return note if len(note) <= _LONGEST_NOTE else f"{note[: _LONGEST_NOTE - 3]}..."


def _causes(run: HistoryRun) -> Iterator[str]:
    """A new model is the provider's doing only if the target itself is as it was."""
    edited = {mark.target for mark in run.marks if mark.kind in ("target settings", "target commit")}
    for mark in run.marks:
        if mark.kind == "model":
            yield f"the model behind {mark.target} changed" + ", as did the target" * (mark.target in edited)
        else:
            yield f"{mark.kind}: {mark.detail}"


def _unexplained(timeline: Timeline, place: int) -> Iterator[str]:
    """The totals that moved in this run, though it has no mark that concerns them."""
    measure = _measure(timeline)
    for series in (each for each in timeline.series if place and each.segment == TOTAL):
        was, now = (_point(figure, measure).text for figure in series.points[place - 1 : place + 1])
        if (
            was != now
            and NO_DATA.text not in (was, now)
            and not _is_marked(timeline.runs[place], series.target)
        ):
            cause = (
                "after its outage"
                if _has_outage(timeline.runs[place - 1], series.target)
                else "with no change in its inputs that the archives show"
            )
            yield f"{series.target} went from {was} to {now}, {cause}"


def _has_outage(run: HistoryRun, target: str) -> bool:
    return any(mark.kind == "outage" and mark.target == target for mark in run.marks)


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
    is_outage: bool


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
                (_x(place, timeline), label, "; ".join(_causes(run)))
                for place, (label, run) in enumerate(zip(_labels(timeline), timeline.runs, strict=True))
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
    labels = _labels(timeline)
    for series in timeline.series:
        points = list(_points(series, timeline, labels, top))
        lines.setdefault(series.segment, {})[targets.index(series.target)] = points
    for segment in sorted(lines, key=lambda segment: segment == TOTAL):
        yield Chart(segment, amount(top, measure), lines[segment])


def _points(series: Series, timeline: Timeline, labels: Sequence[str], top: float) -> Iterator[Point]:
    for place, (run, figure) in enumerate(zip(timeline.runs, series.points, strict=True)):
        if figure and figure.value is not None:
            heights = (figure.value if v is None else v for v in (figure.value, figure.low, figure.high))
            y, low, high = (round(HEIGHT * (1 - height / top), 1) for height in heights)
            cell = figure_cell(figure, _measure(timeline))
            title = f"{series.target}, {labels[place]}: {cell.text} {cell.detail}"
            yield Point(_x(place, timeline), y, low, high, title, _has_outage(run, series.target))


def _x(place: int, timeline: Timeline) -> float:
    return round(WIDTH * (place + 0.5) / len(timeline.runs), 1)
