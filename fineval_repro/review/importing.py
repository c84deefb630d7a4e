"""Grades that were given elsewhere, from a file to the run's log: all of them, or none."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fineval_repro.errors import InputError
from fineval_repro.parsing import read_user_file
from fineval_repro.records.grades import LogEntry, Mode
from fineval_repro.review.captured import CapturedRun, Item
from fineval_repro.review.import_rows import ALIASES, CHOICE_COLUMNS, RowReader
from fineval_repro.review.log import GradeLog, Subject
from fineval_repro.tables import Row, read_table
from fineval_repro.wording import counted, some

Outcome = Literal["new", "changed", "known", "set_aside", "blank", "unknown_case", "no_answer"]


@dataclass
class Imported:
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    in_both_passes: list[str] = field(default_factory=list)


def import_grades(run: CapturedRun, path: Path, defaults: Mapping[str, str], skip_unknown: bool) -> Imported:
    """`defaults` gives the grader, target and time of the rows that have none."""
    imported = Imported()
    lines = _read(run, path, defaults, skip_unknown, imported.outcomes)
    log, fresh, names = GradeLog.read(run.store, run.digest), [], {}
    for subject, line in lines.items():
        entry = LogEntry.model_validate_json(line)
        outcome = _compare(log, subject, entry)
        imported.outcomes[outcome] += 1
        names[subject.person] = entry.name
        if outcome in ("new", "changed"):
            fresh.append(line)
    if fresh:
        log.append(fresh)
    both = _in_both_passes([*log.subjects(), *lines])
    imported.in_both_passes = [name for person, name in names.items() if person in both]
    return imported


def _in_both_passes(subjects: list[Subject]) -> set[str]:
    graders = {subject.person for subject in subjects if subject.mode == "grade"}
    return graders & {subject.person for subject in subjects if subject.mode == "review"}


def _read(
    run: CapturedRun, path: Path, defaults: Mapping[str, str], skip_unknown: bool, outcomes: Counter[Outcome]
) -> dict[Subject, bytes]:
    rows = list(read_table(read_user_file(path), path.name, required=["id"], aliases=ALIASES))
    reader = RowReader(run, _choice_columns(rows, path.name), defaults)
    lines: dict[Subject, bytes] = {}
    places: defaultdict[str, list[str]] = defaultdict(list)
    for row in rows:
        if not any(column in row.cells for column in reader.columns.values()):
            outcomes["blank"] += 1
        elif skip_unknown and "id" in row.cells and str(row.cells["id"]) not in run.case_numbers:
            outcomes["unknown_case"] += 1
        else:
            try:
                for entry in reader.entries(row.cells):
                    if any(a.error for a in run.answers(Item(entry.case_id, entry.targets, entry.repeat))):
                        outcomes["no_answer"] += 1
                    elif lines.setdefault(Subject.of(entry), line := entry.as_line()) != line:
                        raise ValueError("an earlier row has another grade, note or time by the same grader")
            except ValueError as error:
                places[str(error)].append(row.where)
    if places:
        raise InputError(
            f"{path.name} has {counted(sum(map(len, places.values())), 'bad row')}, so nothing was stored.",
            problems=[f"{_listed(where)}: {problem}" for problem, where in places.items()],
        )
    if not lines:
        raise InputError(f"No row of {path.name} is about an answer of this run, so nothing was stored.")
    return lines


def _listed(places: list[str]) -> str:
    """A fault of every row, such as a missing column, must not crowd out the others."""
    return some([places[0], *(place.rpartition(" ")[2] for place in places[1:])], 10)


def _choice_columns(rows: list[Row], name: str) -> dict[Mode, str]:
    filled = {column for row in rows for column in row.cells}
    found = {mode: [n for n in names if n in filled] for mode, names in CHOICE_COLUMNS.items()}
    for names in found.values():
        if len(names) > 1:
            raise InputError(
                f"{name} has the columns {' and '.join(names)}, and only one can hold the people's choice.",
                hint="Rename or remove the other.",
            )
    if not any(found.values()):
        raise InputError(
            f"{name} holds no grades.",
            hint="Fill in the column verdict (pass one), decision (pass two) or preferred (side by side).",
        )
    return {mode: names[0] for mode, names in found.items() if names}


def _compare(log: GradeLog, subject: Subject, entry: LogEntry) -> Outcome:
    def is_same(old: LogEntry) -> bool:
        return (old.choice, old.note, old.at) == (entry.choice, entry.note, entry.at)

    if standing := log.standing(subject, entry.key_sha256):
        return "known" if is_same(standing) else "changed"
    # Importing an old file again is no sign that anyone has looked at the corrected key.
    return "set_aside" if any(map(is_same, log.given(subject))) else "new"
