"""How one target's results for one case vary over repeats."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from fineval_repro.analysis.statistics import mean
from fineval_repro.records.captures import Capture
from fineval_repro.records.scores import Score

PERSISTENCE = 0.9
# Each repeat is set beside this many later ones, so that time stays linear in the number of repeats.
NEIGHBOURS = 10

Behaviour = Literal["steady", "flexible", "unstable", "always_wrong"]


class Stability(NamedTuple):
    jaccard: float | None
    rbo: float | None
    quality_range: float | None
    behaviour: Behaviour | None


def stability(captures: Sequence[Capture], scores: Sequence[Score]) -> Stability:
    rankings = [list(dict.fromkeys(cited.passage for cited in capture.citations)) for capture in captures]
    # Two repeats that both returned nothing are not evidence of a stable retriever.
    pairs = [
        (one, other)
        for place, one in enumerate(rankings, 1)
        for other in rankings[place : place + NEIGHBOURS]
        if one or other
    ]
    overlap = mean([jaccard(*pair) for pair in pairs]) if pairs else None
    rbo = mean([rank_biased_overlap(*pair) for pair in pairs]) if pairs else None
    qualities = [quality for score in scores if (quality := _quality(score)) is not None]
    if not qualities:
        return Stability(overlap, rbo, None, None)
    return Stability(overlap, rbo, max(qualities) - min(qualities), _behaviour(qualities, overlap))


def _quality(score: Score) -> float | None:
    """The most direct sign of success that the case has."""
    if score.method:
        return score.passed
    if score.retrieval:
        return score.retrieval.recall
    return score.cite_valid if score.page_in_top_k is None else score.page_in_top_k


def _behaviour(qualities: Sequence[float], overlap: float | None) -> Behaviour:
    if max(qualities) > min(qualities):
        return "unstable"
    if not max(qualities):
        return "always_wrong"
    return "steady" if overlap in (None, 1) else "flexible"


def jaccard(one: Sequence[int], other: Sequence[int]) -> float:
    return len(set(one) & set(other)) / len({*one, *other})


def rank_biased_overlap(one: Sequence[int], other: Sequence[int]) -> float:
    """Webber, Moffat and Zobel's extrapolated form, for rankings without repeats and of any lengths."""
    short, long = sorted((one, other), key=len)
    if not short:
        return 0.0
    seen: set[int] = set()
    shared_by_short, total, weight, agreement = 0, 0.0, 1.0, 0.0
    for depth, passage in enumerate(long, 1):
        seen.update((passage, *short[depth - 1 : depth]))
        shared = depth + min(depth, len(short)) - len(seen)
        if depth <= len(short):
            shared_by_short = shared
        # Past its end, the short ranking is taken to go on agreeing as it did.
        agreement = (shared - shared_by_short) / depth + shared_by_short / min(depth, len(short))
        total += (1 - PERSISTENCE) * weight * agreement
        weight *= PERSISTENCE
    return min(total + weight * agreement, 1.0)
