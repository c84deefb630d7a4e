"""Targets and segments in order. It is worked out when a report is drawn, and is no part of a summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import inf

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.analysis.statistics import holm, rounded, sign_test
from fineval_repro.analysis.table import Table, Values
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Figure, SegmentSummary, SignTest, Summary


@dataclass(frozen=True)
class Standing:
    target: str
    figure: Figure
    leads: dict[str, SignTest]
    """Over each target below it. Up is a case on which this one did better."""

    def beats(self, other: str) -> bool:
        return (test := self.leads[other]).is_significant and test.up > test.down


def ranking(run: Run, summary: Summary) -> list[Standing]:
    """Best first, of the targets that have the headline. The tests of all pairs are one family."""
    measure, sign = MEASURES[summary.headline], _sign(summary)
    figures = {
        name: figure for name in run.roster.targets if (figure := _headline(summary, summary.total, name))
    }
    order = sorted(figures, key=lambda name: -sign * (figures[name].value or 0))
    values = {name: Table.of(run).column(name, measure).unflattered().by_case for name in order}
    pairs = list(combinations(order, 2))
    tests = dict(zip(pairs, holm([_lead(values[a], values[b], sign) for a, b in pairs]), strict=True))
    return [
        Standing(name, figures[name], {other: tests[name, other] for other in order[place:]})
        for place, name in enumerate(order, 1)
    ]


def _lead(upper: Values, lower: Values, sign: int) -> SignTest:
    pairs = zip(upper, lower, strict=True)
    return sign_test(
        [rounded(sign * (a - b)) for a, b in pairs if a != b and a is not None and b is not None]
    )


def best_for_the_price(summary: Summary, prices: dict[str, float]) -> list[str]:
    """Cheapest first, the targets that no other matches on both headline and price while leading on one."""
    sign = _sign(summary)
    points = {
        name: (price, -sign * (summary.total.figures[name][summary.headline].value or 0))
        for name, price in prices.items()
    }
    return [
        name
        for name, point in sorted(points.items(), key=lambda each: each[1])
        if not any(
            other != point and other[0] <= point[0] and other[1] <= point[1] for other in points.values()
        )
    ]


@dataclass(frozen=True)
class Fall:
    """How far a target does worse in a segment than over all cases."""

    target: str
    segment: SegmentSummary
    figure: Figure
    total: Figure
    size: float
    least: float
    """By the hopeful end of the segment's interval, so that one missed case counts for little."""


def falls(summary: Summary, segment: SegmentSummary) -> Iterator[Fall]:
    sign = _sign(summary)
    for target in segment.figures:
        figure, total = _headline(summary, segment, target), _headline(summary, summary.total, target)
        if figure and total:
            hope = figure.high if sign > 0 else figure.low
            size, least = (sign * ((total.value or 0) - (value or 0)) for value in (figure.value, hope))
            yield Fall(target, segment, figure, total, size, least)


def by_largest_fall(summary: Summary) -> Sequence[SegmentSummary]:
    """Label by label, and clear falls first. A mean over targets would hide that one has stopped working."""
    labels = list(dict.fromkeys(segment.label for segment in summary.segments))

    def order(segment: SegmentSummary) -> tuple[int, bool, float, float]:
        found = list(falls(summary, segment))
        clearest = max([0, *(fall.least for fall in found)])
        largest = max((fall.size for fall in found), default=-inf)
        return labels.index(segment.label), segment.value is None, -clearest, -largest

    return sorted(summary.segments, key=order)


def _headline(summary: Summary, segment: SegmentSummary, target: str) -> Figure | None:
    figure = segment.figures[target].get(summary.headline)
    return figure if figure and figure.value is not None else None


def _sign(summary: Summary) -> int:
    return -1 if MEASURES[summary.headline].better == "lower" else 1
