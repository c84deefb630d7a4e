"""history.html: a small chart for each segment, with a line for each target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fineval_repro.analysis.history import History, Series, Timeline
from fineval_repro.analysis.measures import MEASURES
from fineval_repro.records.summary import TOTAL
from fineval_repro.report.cells import amount, figure_cell
from fineval_repro.report.history import describe_mark, timeline_sections
from fineval_repro.report.pages import render_page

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
            "measure": MEASURES[timeline.measure],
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
    measure, targets = MEASURES[timeline.measure], _targets(timeline)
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
            cell = figure_cell(figure, MEASURES[timeline.measure])
            title = f"{series.target}, #{place + 1}, {run.ran_at:%Y-%m-%d}: {cell.text} {cell.detail}"
            yield Point(_x(place, timeline), y, low, high, title)


def _x(place: int, timeline: Timeline) -> float:
    return round(WIDTH * (place + 0.5) / len(timeline.runs), 1)
