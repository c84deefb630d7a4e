"""From a project's grades to the `grades` stage of one run."""

from collections.abc import Iterator
from typing import get_args

from fineval_repro.format.grades import (
    GRADE_DETAILS,
    GRADES,
    PREFERENCES,
    REVIEWS,
    Choice,
    Grade,
    GradeDetails,
    Mode,
    Preference,
    Review,
)
from fineval_repro.format.manifest import Checkout
from fineval_repro.format.run import Run
from fineval_repro.messages import counted, say
from fineval_repro.store.grades import GradeEntry, Grades, Item, Subject, Subjects
from fineval_repro.store.projects import StoredProject
from fineval_repro.store.results import StageResult, StageWriter
from fineval_repro.store.runs import StoredRun


def write_grades(run: StoredRun, project: StoredProject, checkout: Checkout) -> StageResult | None:
    """The grades that count under the run's keys, or None if nobody has graded any of its answers."""
    grades = Grades.read(project)
    given = list(_given(run, grades))
    if not given:
        return None
    set_aside = 0
    with StageWriter(run.store, "grades", checkout, project.secret) as out:
        out.declare(GRADES, REVIEWS, PREFERENCES, GRADE_DETAILS)
        for item, subject, name in given:
            if (entry := grades.standing(subject, name)) and entry.choice:
                _add(out, item, entry, subject.turned(entry.choice), grades.graders[name])
            else:
                set_aside += 1
        if set_aside:
            say(
                f"note: leaving out {counted(set_aside, 'human grade')} given under a key that has since "
                "changed. `fineval-repro review` offers those answers again."
            )
        return out.commit([run.results["run"]], settings={"set_aside": set_aside})


def _given(run: Run, grades: Grades) -> Iterator[tuple[Item, Subject, str]]:
    subjects = Subjects(run)
    for mode in (mode for mode in get_args(Mode) if mode in grades.modes):
        for item in subjects.items(mode):
            if people := grades.people(subjects.address(mode, item)[0]):
                yield from ((item, subjects.of(mode, item), name) for name in people)


def _add(out: StageWriter, item: Item, entry: GradeEntry, choice: Choice, grader: int) -> None:
    row = {"case_id": item.case_id, "repeat": item.repeat, "grader": grader}
    first, last = item.targets[0], item.targets[-1]
    if entry.mode == "grade":
        out.add(GRADES, Grade.model_validate(row | {"target": first, "verdict": choice}))
    elif entry.mode == "review":
        out.add(REVIEWS, Review.model_validate(row | {"target": first, "accepted": choice == "accept"}))
    else:
        out.add(
            PREFERENCES,
            Preference.model_validate(row | {"first": first, "second": last, "preferred": choice}),
        )
    details = GradeDetails(name=entry.name, at=entry.at, note=entry.note, imported=entry.imported)
    out.add_private(GRADE_DETAILS, (entry.mode, item.case_id, *item.targets, item.repeat, grader), details)
