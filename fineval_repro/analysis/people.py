"""Human grades: one verdict for each answer, and how well people and the scorer agree."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from itertools import combinations
from typing import Literal, TypeVar

from fineval_repro.analysis.statistics import agreement
from fineval_repro.records.captures import Slot
from fineval_repro.records.grades import Grade
from fineval_repro.records.results import Results
from fineval_repro.records.scores import Score
from fineval_repro.records.summary import People

HumanVerdict = Literal["correct", "incorrect", "refused"]
Vote = TypeVar("Vote")


def grades_by_slot(grades: Iterable[Grade]) -> dict[Slot, dict[int, HumanVerdict]]:
    """For each graded answer, each grader's verdict."""
    by_slot: dict[Slot, dict[int, HumanVerdict]] = defaultdict(dict)
    for grade in grades:
        by_slot[grade.slot][grade.grader] = grade.verdict
    return dict(by_slot)


def majority(votes: Iterable[Vote]) -> Vote | None:
    """None if the two commonest are level."""
    (winner, most), *others = Counter(votes).most_common(2)
    return None if others and others[0][1] == most else winner


def as_scorer_would_say(verdict: HumanVerdict, score: Score) -> HumanVerdict:
    """Where declining is right, a grader may call the same answer either correct or refused."""
    return "refused" if score.should_decline and verdict == "correct" else verdict


def summarize_people(results: Results) -> People | None:
    if not results.grades and not results.reviews:
        return None
    grades = grades_by_slot(results.grades)
    reviews = {(review.slot, review.grader) for review in results.reviews}
    scorer, certain, between = (Counter[tuple[Hashable, Hashable]]() for _ in range(3))
    disputed = 0
    for place, slot in enumerate(results.roster.slots()):
        if slot not in grades:
            continue
        score = results.scores[place]
        votes = [as_scorer_would_say(verdict, score) for _, verdict in sorted(grades[slot].items())]
        between.update(combinations(votes, 2))
        verdict = majority(votes)
        disputed += verdict is None
        if verdict and score.method and score.verdict != "error":
            scorer[score.verdict, verdict] += 1
            certain[score.verdict, verdict] += score.certain
    return People(
        graders=len({grader for votes in grades.values() for grader in votes} | {g for _, g in reviews}),
        graded=len(grades),
        reviewed=len({slot for slot, _ in reviews}),
        disputed=disputed,
        both_passes=len({slot for slot, grader in reviews if grader in grades.get(slot, ())}),
        with_scorer=agreement(scorer),
        with_certain_scorer=agreement(certain),
        between_graders=agreement(between),
    )
