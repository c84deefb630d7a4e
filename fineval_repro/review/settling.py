"""The answers whose grades someone should decide on, with the grades that they have so far."""

from typing import Literal, NamedTuple

from fineval_repro.analysis.verdicts import Verdict, Verdicts
from fineval_repro.format.calls import CallId
from fineval_repro.format.grades import GRADE_DETAILS, By
from fineval_repro.format.run import Run
from fineval_repro.store.grades import person

# Answers on which people differ, or those that a model or another harness graded.
Doubt = Literal["disputes", "model"]


class EarlierGrade(NamedTuple):
    name: str
    by: By
    verdict: Verdict
    note: str
    settles: bool


def to_settle(run: Run, doubt: Doubt, grader: str) -> dict[CallId, list[EarlierGrade]]:
    """Of a run with its `grades` stage. What others have settled is left out, and the grader's own stays."""
    verdicts, found = Verdicts.of(run), {}
    if not verdicts.grades:
        return {}
    details = {tuple(opening.address): opening.value for opening in run.openings(GRADE_DETAILS)}
    for call, grades in verdicts.grades.items():
        score = run.scores[run.row(call)]
        earlier = [
            EarlierGrade(private.name, grade.by, grade.verdict, private.note, grade.settles)
            for grade in grades
            for private in [details["grade", *call, grade.grader]]
        ]
        others = [grade for grade in earlier if not (grade.settles and person(grade.name) == person(grader))]
        if doubt == "disputes":
            is_doubted = len(set(verdicts.votes(score, "person"))) > 1
        else:
            is_doubted = any(grade.by != "person" for grade in grades)
        if others != earlier or (is_doubted and verdicts.settled(score) is None):
            found[call] = others
    return found
