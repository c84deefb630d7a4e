"""Everything public about each call, joined into the row that measures read."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from fineval_repro.analysis.judging import preferences_by_slot
from fineval_repro.analysis.people import HumanVerdict, as_scorer_would_say, grades_by_slot, majority
from fineval_repro.analysis.stability import Stability, stability
from fineval_repro.analysis.statistics import mean
from fineval_repro.records.captures import Capture, Slot
from fineval_repro.records.results import Results
from fineval_repro.records.scores import Score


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


def calls(results: Results) -> Iterator[Call]:
    """In roster order."""
    rows: Iterator[Call] = (Call(*pair) for pair in zip(results.captures, results.scores, strict=True))
    if results.roster.repeats > 1:
        rows = _with_stability(rows, results.roster.repeats)
    if results.grades or results.reviews or results.judgements:
        rows = _with_later_work(rows, results)
    return rows


def _with_stability(rows: Iterator[Call], repeats: int) -> Iterator[Call]:
    while case := list(islice(rows, repeats)):
        case[0].stability = stability([call.capture for call in case], [call.score for call in case])
        yield from case


def _with_later_work(rows: Iterator[Call], results: Results) -> Iterator[Call]:
    grades, preferences = grades_by_slot(results.grades), preferences_by_slot(results.judgements)
    reviews: dict[Slot, list[float]] = defaultdict(list)
    for review in results.reviews:
        reviews[review.slot].append(review.accepted)
    for call in rows:
        slot = call.score.slot
        if slot in grades:
            call.human = majority(as_scorer_would_say(v, call.score) for v in grades[slot].values())
        if slot in reviews:
            call.accepted = mean(reviews[slot])
        if slot in preferences:
            call.preferred = mean(preferences[slot])
        yield call
