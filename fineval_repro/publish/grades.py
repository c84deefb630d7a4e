"""The `grades` stage: what people, models and other harnesses have said of a run's answers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, get_args

from fineval_repro.format.grades import (
    GRADE_DETAILS,
    GRADES,
    GRADING,
    PREFERENCES,
    REVIEWS,
    Choice,
    Grade,
    GradeDetails,
    GradingFacts,
    Mode,
    ModelFacts,
    Preference,
    Review,
)
from fineval_repro.format.hashing import keyed_hash
from fineval_repro.format.manifest import Checkout
from fineval_repro.format.run import Run
from fineval_repro.format.scores import IMPORTED, Imported
from fineval_repro.messages import counted, say
from fineval_repro.store.grades import GradeEntry, Grades, Item, Samples, Subject, Subjects
from fineval_repro.store.results import StageResult, StageWriter
from fineval_repro.store.runs import StoredProject, StoredRun

if TYPE_CHECKING:
    from fineval_repro.graders.model import Grader


def write_grades(
    run: StoredRun, project: StoredProject, checkout: Checkout, grader: "Grader | None" = None
) -> StageResult | None:
    """The grades that count under the run's keys. None if it has none, and no model is named."""
    grades = Grades.read(project)
    given = list(_given(run, grades))
    sources = [source for source in run.rows(IMPORTED) if source.verdict]
    if not (given or grader or sources):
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
                f"note: leaving out {counted(set_aside, 'grade')} given under a key that has since "
                "changed. `fineval-repro review` offers those answers again."
            )
        model = _add_models(out, run, grader, len(grades.graders) + 1) if grader else None
        _add_imported(out, run, sources, len(grades.graders) + 2)
        samples = Samples(project)
        sizes = samples.sizes()
        sample = samples.draw(run, max(sizes)) if sizes else []
        out.write(GRADING, GradingFacts(model=model, sample=tuple(sample), sample_sizes=tuple(sizes)))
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
        said = {"verdict": choice, "by": entry.by, "settles": entry.settles}
        out.add(GRADES, Grade.model_validate(row | {"target": first} | said))
    elif entry.mode == "review":
        out.add(REVIEWS, Review.model_validate(row | {"target": first, "accepted": choice == "accept"}))
    else:
        out.add(
            PREFERENCES,
            Preference.model_validate(row | {"first": first, "second": last, "preferred": choice}),
        )
    details = GradeDetails(name=entry.name, at=entry.at, note=entry.note, imported=entry.imported)
    out.add_private(GRADE_DETAILS, (entry.mode, item.case_id, *item.targets, item.repeat, grader), details)


def _add_models(out: StageWriter, run: Run, grader: "Grader", number: int) -> ModelFacts:
    grader.model.calls.catch_up()
    name, asked, failed = grader.settings.model, 0, 0
    for call, prompt in grader.prompts(run):
        asked += 1
        if (grade := grader.grade(prompt)) is None:
            failed += 1
            continue
        out.add(GRADES, Grade(**call._asdict(), grader=number, verdict=grade.verdict, by="model"))
        details = GradeDetails(name=name, at=None, note=grade.reason, imported=False)
        out.add_private(GRADE_DETAILS, ("grade", *call, number), details)
    system = keyed_hash(out.secret, grader.model.system.encode())
    return ModelFacts(
        name=name,
        settings_sha256=grader.model.settings_sha256,
        system_hmac=system,
        cases=grader.settings.cases,
        grader=number,
        asked=asked,
        failed=failed,
    )


def _add_imported(out: StageWriter, run: Run, sources: list[Imported], number: int) -> None:
    by_target = {source.target: source for source in sources}
    for capture, score in zip(run.captures, run.scores, strict=True) if sources else ():
        source = by_target.get(score.target)
        value = source and source.verdict and (score.values or {}).get(source.verdict)
        if source and isinstance(value, float) and not capture.error:
            call, verdict = score.call_id, "correct" if value >= 1 else "incorrect"
            out.add(
                GRADES,
                Grade.model_validate(
                    call._asdict() | {"grader": number, "verdict": verdict, "by": "imported"}
                ),
            )
            details = GradeDetails(name=source.harness, at=None, note="", imported=True)
            out.add_private(GRADE_DETAILS, ("grade", *call, number), details)
