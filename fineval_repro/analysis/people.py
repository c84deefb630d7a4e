"""People's grades and a judge's preferences: how far to believe them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from fineval_repro.analysis.statistics import agreement, fisher_test, mean, rounded, sign_test, wilson
from fineval_repro.analysis.verdicts import Verdicts, majority
from fineval_repro.format.calls import CallId
from fineval_repro.format.grades import JUDGEMENTS, PREFERENCES, REVIEWS, Judgement, Pair, Side
from fineval_repro.format.run import Run
from fineval_repro.format.summary import SIGNIFICANCE, Figure, JudgedTargets, LengthLean, People, SignTest


def summarize_people(run: Run) -> People | None:
    verdicts = Verdicts.of(run)
    grades = {
        call: by
        for call, given in verdicts.grades.items()
        if (by := {g.grader for g in given if g.by == "person"})
    }
    reviews = {(review.call_id, review.grader) for review in run.rows(REVIEWS)}
    if not grades and not reviews:
        return None
    scorer, certain, between = (Counter[tuple[Hashable, Hashable]]() for _ in range(3))
    disputed = 0
    for score in (run.scores[run.row(call)] for call in grades):
        between.update(combinations(verdicts.votes(score, "person"), 2))
        verdict = verdicts.graded(score).person
        disputed += verdict is None
        if verdict and score.method and score.verdict != "error":
            scorer[score.verdict, verdict] += 1
            certain[score.verdict, verdict] += score.certain

    def shown(call: CallId) -> Hashable:
        # A key that was seen with one target's answer is known for all. Format 1 counted by the answer.
        return call.case_id if verdicts.facts else call

    saw_key = {(shown(call), grader) for call, graders in grades.items() for grader in graders}
    return People(
        graders=len({grader for graders in grades.values() for grader in graders} | {g for _, g in reviews}),
        graded=len(grades),
        reviewed=len({call_id for call_id, _ in reviews}),
        disputed=disputed,
        both_passes=len({call_id for call_id, grader in reviews if (shown(call_id), grader) in saw_key}),
        with_scorer=agreement(scorer),
        with_certain_scorer=agreement(certain),
        between_graders=agreement(between),
    )


# With fewer cases than this that people judged too, agreement with them counts as not measured.
CALIBRATION_CASES = 10
# Each target must be the longer one in this many cases for length to be told from the target's quality.
CASES_EACH_WAY = 5

_LEAN: dict[Side, int] = {"first": -1, "tie": 0, "second": 1}


class _Verdict(NamedTuple):
    """A readable judgement. Every number runs from -1 for the first target to 1 for the second."""

    case_id: str
    in_order: int
    swapped: int
    longer: int
    people: int | None

    @property
    def lean(self) -> float:
        return (self.in_order + self.swapped) / 2


def preferences_by_call(judgements: Iterable[Judgement]) -> dict[CallId, list[float]]:
    """For each judged answer, its share of the preference in each pair that it was in."""
    shares: dict[CallId, list[float]] = defaultdict(list)
    for judged in judgements:
        if verdict := _read(judged, None):
            shares[CallId(judged.case_id, judged.first, judged.repeat)].append((1 - verdict.lean) / 2)
            shares[CallId(judged.case_id, judged.second, judged.repeat)].append((1 + verdict.lean) / 2)
    return dict(shares)


class PreferredTargets(NamedTuple):
    first: str
    second: str
    preference: Figure | None
    wins: SignTest
    """Both are for `second`."""


def preferred_targets(run: Run) -> list[PreferredTargets]:
    """By people, on every pair that they saw. An even split is a tie."""
    leans: dict[tuple[str, str], list[tuple[str, float]]] = defaultdict(list)
    for (case_id, _, first, second), votes in _votes(run).items():
        leans[first, second].append((case_id, _LEAN[majority(votes) or "tie"]))
    return [
        PreferredTargets(
            *pair, _share([(c, (1 + lean) / 2) for c, lean in found]), sign_test(_by_case(found))
        )
        for pair, found in leans.items()
    ]


def _votes(run: Run) -> dict[tuple[str, int, str, str], list[Side]]:
    votes = defaultdict(list)
    for preference in run.rows(PREFERENCES):
        votes[_key(preference)].append(preference.preferred)
    return votes


def summarize_judge(run: Run) -> tuple[JudgedTargets, ...]:
    votes = _votes(run)
    by_targets: dict[tuple[str, str], list[_Verdict | None]] = defaultdict(list)
    for judged in run.rows(JUDGEMENTS):
        people = majority(votes[_key(judged)]) if _key(judged) in votes else None
        by_targets[judged.first, judged.second].append(_read(judged, people))
    return tuple(_judged_targets(*targets, verdicts) for targets, verdicts in by_targets.items())


def _key(pair: Pair) -> tuple[str, int, str, str]:
    return pair.case_id, pair.repeat, pair.first, pair.second


def _read(judged: Judgement, people: Side | None) -> _Verdict | None:
    if judged.in_order is None or judged.swapped is None:
        return None
    sides = _LEAN[judged.in_order], _LEAN[judged.swapped], _LEAN[judged.longer]
    return _Verdict(judged.case_id, *sides, _LEAN[people] if people else None)


def _judged_targets(first: str, second: str, attempts: Sequence[_Verdict | None]) -> JudgedTargets:
    verdicts = [verdict for verdict in attempts if verdict]
    by_people = [(v.case_id, v.people) for v in verdicts if v.people is not None]
    with_people = agreement(Counter((_sign(v.lean), v.people) for v in verdicts if v.people is not None))
    return JudgedTargets(
        first=first,
        second=second,
        pairs=len(attempts),
        errors=len(attempts) - len(verdicts),
        preference=_share([(v.case_id, (1 + v.lean) / 2) for v in verdicts]),
        wins=sign_test(_by_case((v.case_id, v.lean) for v in verdicts)),
        flips=_share([(v.case_id, v.in_order != v.swapped) for v in verdicts]),
        # A fair judge's flips go both ways; a biased one's follow the position.
        position=sign_test(_by_case((v.case_id, v.swapped - v.in_order) for v in verdicts)),
        length=_length_lean([v for v in verdicts if v.longer]),
        people_preference=_share([(case_id, (1 + side) / 2) for case_id, side in by_people]),
        with_people=with_people,
        calibrated=len(_by_case(by_people)) >= CALIBRATION_CASES and with_people.kappa is not None,
    )


def _length_lean(verdicts: Sequence[_Verdict]) -> LengthLean:
    """The better target may also be the wordier one, so a lean alone does not show a bias."""
    longer = _share([(v.case_id, (1 + v.lean * v.longer) / 2) for v in verdicts])
    beyond_people = _by_case(
        (v.case_id, (_sign(v.lean) - v.people) * v.longer) for v in verdicts if v.people is not None
    )
    # People's preferences are the better control, but a small sample of them would hide a plain bias.
    if len(beyond_people) >= max(CALIBRATION_CASES, len({v.case_id for v in verdicts}) / 2):
        test = sign_test(beyond_people)
        biased = test.is_significant and test.up > test.down
        return LengthLean(longer=longer, control="people", p=test.p, is_biased=biased)
    lengths = _by_case((v.case_id, v.longer) for v in verdicts)
    leans = _by_case((v.case_id, v.lean) for v in verdicts)
    table = Counter(zip(map(_sign, lengths), map(_sign, leans), strict=True))
    a, b, c, d = table[1, 1], table[1, -1], table[-1, 1], table[-1, -1]
    if min(a + b, c + d) >= CASES_EACH_WAY:
        p = fisher_test(a, b, c, d)
        return LengthLean(
            longer=longer, control="both_ways", p=p, is_biased=p < SIGNIFICANCE and a * d > b * c
        )
    lean = sign_test(_by_case((v.case_id, v.lean * v.longer) for v in verdicts))
    return LengthLean(longer=longer, control="none", p=lean.p, is_biased=False)


def _by_case(values: Iterable[tuple[str, float]]) -> list[float]:
    """One mean for each case, since its repeats are not independent."""
    by_case: dict[str, list[float]] = defaultdict(list)
    for case_id, value in values:
        by_case[case_id].append(value)
    return [mean(repeats) for repeats in by_case.values()]


def _share(values: Sequence[tuple[str, float]]) -> Figure | None:
    if not values:
        return None
    total, cases = sum(value for _, value in values), len({case_id for case_id, _ in values})
    share = total / len(values)
    low, high = wilson(share, cases)
    return Figure(n=len(values), total=total, errors=0, cases=cases, value=rounded(share), low=low, high=high)


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)
