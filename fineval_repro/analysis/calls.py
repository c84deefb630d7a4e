"""Everything public about each call, joined into the row that measures read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from fineval_repro.analysis.people import (
    HumanVerdict,
    as_scorer_would_say,
    grades_by_call,
    majority,
    preferences_by_call,
)
from fineval_repro.analysis.statistics import mean
from fineval_repro.format.calls import CallId, Capture
from fineval_repro.format.grades import GRADES, JUDGEMENTS, REVIEWS
from fineval_repro.format.run import Run
from fineval_repro.format.scores import Score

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


@dataclass(slots=True)
class Call:
    capture: Capture
    score: Score
    stability: Stability | None = None
    """Of all the repeats of this case and target. Only the first carries it, so a case counts once."""
    human: HumanVerdict | None = None
    """The verdict that most graders gave."""
    accepted: float | None = None
    """The share of reviewers who accepted the answer."""
    preferred: float | None = None
    """The judge's preference for this answer over those it was paired with."""

    @property
    def has_failed(self) -> bool:
        return self.capture.error is not None or self.score.verdict == "error"

    @property
    def human_passed(self) -> bool | None:
        if self.human is None:
            return None
        return self.human == ("refused" if self.score.should_decline else "correct")

    @property
    def best_passed(self) -> bool | None:
        """By people where they graded it, or else by the scorer."""
        if self.human is None and self.score.method:
            return self.score.passed
        return self.human_passed

    @property
    def is_wrong(self) -> bool:
        return (self.human or self.score.verdict) == "incorrect"


def calls(run: Run) -> Iterator[Call]:
    """In roster order."""
    rows: Iterator[Call] = (Call(*pair) for pair in zip(run.captures, run.scores, strict=True))
    if run.roster.repeats > 1:
        rows = _with_stability(rows, run.roster.repeats)
    if any(run.lines(file) for file in (GRADES, REVIEWS, JUDGEMENTS)):
        rows = _with_later_work(rows, run)
    return rows


def _with_stability(rows: Iterator[Call], repeats: int) -> Iterator[Call]:
    while case := list(islice(rows, repeats)):
        case[0].stability = stability([call.capture for call in case], [call.score for call in case])
        yield from case


def _with_later_work(rows: Iterator[Call], run: Run) -> Iterator[Call]:
    grades, preferences = grades_by_call(run.rows(GRADES)), preferences_by_call(run.rows(JUDGEMENTS))
    reviews: dict[CallId, list[float]] = defaultdict(list)
    for review in run.rows(REVIEWS):
        reviews[review.call_id].append(review.accepted)
    for call in rows:
        call_id = call.score.call_id
        if call_id in grades:
            call.human = majority(as_scorer_would_say(v, call.score) for v in grades[call_id].values())
        if call_id in reviews:
            call.accepted = mean(reviews[call_id])
        if call_id in preferences:
            call.preferred = mean(preferences[call_id])
        yield call
