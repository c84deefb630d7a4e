"""From a run's log of grades to its `grades` stage folder."""

from fineval_repro.format.calls import ROSTER
from fineval_repro.format.grades import (
    GRADE_DETAILS,
    GRADES,
    PREFERENCES,
    REVIEWS,
    Grade,
    GradeDetails,
    LogEntry,
    Preference,
    Review,
)
from fineval_repro.format.hashing import sha256_file
from fineval_repro.format.keys import KEYS
from fineval_repro.format.manifest import Checkout
from fineval_repro.messages import counted, say
from fineval_repro.store.grades import GradeLog, Subject, key_sha256
from fineval_repro.store.results import StageResult, StageWriter, writing

_FILES = (GRADES, REVIEWS, PREFERENCES, GRADE_DETAILS)


def seal_grades(run: StageResult, keys: StageResult, project: Checkout) -> StageResult | None:
    """The folder of the grades that count under these keys, or None if nobody has graded the run."""
    log = GradeLog.read(run.store, run.digest)
    subjects = _in_roster_order(log, run)
    if not subjects:
        return None
    graded = {subject.case_id for subject in subjects if subject.mode == "grade"}
    current = {
        key.address[1]: key_sha256(key.value) for key in keys.openings(KEYS) if key.address[1] in graded
    }
    set_aside = 0
    with writing(run.store, "grades", project) as out:
        out.declare(*_FILES)
        for subject in subjects:
            if entry := log.standing(subject, current[subject.case_id] if subject.mode == "grade" else None):
                _add(out, entry, log.graders[subject.person])
            else:
                set_aside += 1
        if set_aside:
            say(
                f"note: leaving out {counted(set_aside, 'human grade')} given under a key that has since "
                "changed. `fineval-repro review` offers those answers again."
            )
        settings = {"set_aside": set_aside}
        last = run.latest("grades")
        if last and last.manifest.settings == settings and last.manifest.files == _hashes(out):
            return last
        return out.commit([run], settings=settings)


def _in_roster_order(log: GradeLog, run: StageResult) -> list[Subject]:
    roster = run.record(ROSTER)
    places = {case_id: place for place, case_id in enumerate(roster.cases)}
    return sorted(
        log.subjects(),
        key=lambda s: (
            places[s.case_id],
            *map(roster.targets.index, s.targets),
            s.repeat,
            log.graders[s.person],
        ),
    )


def _add(out: StageWriter, entry: LogEntry, grader: int) -> None:
    row = {"case_id": entry.case_id, "repeat": entry.repeat, "grader": grader}
    first, last = entry.targets[0], entry.targets[-1]
    if entry.mode == "grade":
        out.add(GRADES, Grade.model_validate(row | {"target": first, "verdict": entry.choice}))
    elif entry.mode == "review":
        out.add(REVIEWS, Review.model_validate(row | {"target": first, "accepted": entry.choice == "accept"}))
    else:
        pair = {"first": first, "second": last, "preferred": entry.choice}
        out.add(PREFERENCES, Preference.model_validate(row | pair))
    details = GradeDetails(name=entry.name, at=entry.at, note=entry.note, imported=entry.imported)
    out.add_private(GRADE_DETAILS, (entry.mode, entry.case_id, *entry.targets, entry.repeat, grader), details)


def _hashes(out: StageWriter) -> dict[str, str]:
    for file in _FILES:
        out.stream(file.name).flush()
    return {file.name: sha256_file(out.folder / file.name) for file in _FILES}
