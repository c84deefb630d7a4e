"""The groups of cases that share a label's value."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import NamedTuple

from fineval_repro.analysis.statistics import mean
from fineval_repro.records.summary import TOTAL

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
