"""Grades that were given elsewhere, from a file to the store: all of them, or none."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from fineval_repro.corpus.library import skeleton
from fineval_repro.dates import parse_date
from fineval_repro.errors import InputError
from fineval_repro.format.grades import NOTE_CHARACTERS, Choice, LogEntry, Mode
from fineval_repro.messages import counted, some
from fineval_repro.parsing import read_user_file
from fineval_repro.review.captured import CapturedRun, Item
from fineval_repro.store.grades import GradeLog, Subject, grader_name
from fineval_repro.tables import OTHER_NAMES_OF_ID, Row, read_table

_OTHER_NAMES = {
    "id": f"{OTHER_NAMES_OF_ID} case",
    "answer": "model_answer",
    "grader": "reviewer annotator rater graded_by",
    "time": "timestamp date graded_at",
    "note": "notes comment comments",
    "first": "target_a model_a",
    "second": "target_b model_b",
}
ALIASES = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
# The column that holds a choice says which pass it belongs to.
CHOICE_COLUMNS: dict[Mode, tuple[str, ...]] = {
    "grade": ("verdict", "human_verdict", "label", "grade", "correct"),
    "review": ("decision", "accepted"),
    "preference": ("preferred", "preference", "winner"),
}
_SPELLINGS: dict[Mode, dict[Choice, str]] = {
    "grade": {
        "correct": "correctanswer right pass true yes y 1",
        "incorrect": "incorrectanswer wrong fail false no n 0",
        "refused": "refusal declined",
    },
    "review": {"accept": "accepted true yes y 1", "reject": "rejected false no n 0"},
    "preference": {"first": "a modela targeta", "second": "b modelb targetb", "tie": "equal same"},
}
_MEANINGS = {
    mode: {word: choice for choice, words in choices.items() for word in (choice, *words.split())}
    for mode, choices in _SPELLINGS.items()
}


@dataclass(frozen=True)
class RowReader:
    run: CapturedRun
    columns: Mapping[Mode, str]
    """Where this file has its choices."""
    defaults: Mapping[str, str]
    """From the options, for the cells that a row leaves empty."""

    def entries(self, cells: Mapping[str, Any]) -> Iterator[LogEntry]:
        cells = {**self.defaults, **cells}
        note = _text(cells, "note", "")
        if len(note) > NOTE_CHARACTERS:
            raise ValueError(f"the note is longer than {NOTE_CHARACTERS:,} characters")
        for mode, column in self.columns.items():
            if column in cells:
                item, choice = self._choice(mode, _text(cells, column), cells)
                yield LogEntry(
                    **item._asdict(),
                    name=grader_name(_text(cells, "grader")),
                    at=parse_time(_text(cells, "time")) if "time" in cells else None,
                    note=note,
                    imported=True,
                    mode=mode,
                    choice=choice,
                    key_sha256=self.run.key_sha256(item.case_id) if mode == "grade" else None,
                )

    def _choice(self, mode: Mode, word: str, cells: Mapping[str, Any]) -> tuple[Item, Choice]:
        case_id, repeat = _text(cells, "id"), self._repeat(cells)
        if case_id not in self.run.case_numbers:
            raise ValueError(f"this run has no case {case_id!r:.80} (--skip-unknown leaves such rows out)")
        if mode == "preference":
            pair, choice = self._preference(word, cells)
            return Item(case_id, pair, repeat), choice
        item, choice = Item(case_id, (self._target(cells, "target"),), repeat), _meaning(mode, word)
        if "answer" in cells:
            self._check_answer(item, cells["answer"])
        return item, choice

    def _preference(self, word: str, cells: Mapping[str, Any]) -> tuple[tuple[str, ...], Choice]:
        targets = self.run.roster.targets
        is_named = len(targets) != 2 or "first" in cells or "second" in cells
        sides = (self._target(cells, "first"), self._target(cells, "second")) if is_named else targets
        if sides[0] == sides[1]:
            raise ValueError("first and second name the same target")
        if word not in sides:
            side = _meaning("preference", word)
            if side == "tie":
                return tuple(sorted(sides, key=targets.index)), side
            if not is_named:
                raise ValueError(f"{word!r} needs the columns first and second, to say which target it is")
            word = sides[side == "second"]
        pair = tuple(sorted(sides, key=targets.index))
        return pair, "first" if word == pair[0] else "second"

    def _target(self, cells: Mapping[str, Any], column: str) -> str:
        targets = self.run.roster.targets
        name = _text(cells, column, targets[0] if len(targets) == 1 else None)
        if name not in targets:
            raise ValueError(f"this run has no target {name!r:.80}; it has {', '.join(targets)}")
        return name

    def _repeat(self, cells: Mapping[str, Any]) -> int:
        repeats = self.run.roster.repeats
        text = _text(cells, "repeat", "1" if repeats == 1 else None)
        with suppress(ValueError):
            if (number := float(text)).is_integer() and 1 <= number <= repeats:
                return int(number)
        raise ValueError(f"the repeat {text!r:.20} is not a whole number from 1 to {repeats}")

    def _check_answer(self, item: Item, answer: Any) -> None:
        """Labels filed under the wrong target or run would look as good as any."""
        if skeleton(str(answer)) != skeleton(self.run.answers(item)[0].text or ""):
            raise ValueError(
                f"its answer is not the one that {item.targets[0]} gave in this run; check the target, "
                "or remove the answer column to skip this check"
            )


@lru_cache(maxsize=1024)
def parse_time(text: str) -> datetime:
    """UTC unless it names a zone. Of a time that is not in ISO 8601 form, only the day is kept."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.combine(parse_date(text), time())
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _meaning(mode: Mode, word: str) -> Choice:
    # Figures keep their signs and points, and a doubt its mark: neither "-1" nor "yes?" is a yes.
    plain = word.removesuffix(".0") if re.search(r"[\d?]", word) else skeleton(word)
    if plain not in _MEANINGS[mode]:
        names = ", the name of either target" if mode == "preference" else ""
        raise ValueError(f"{word!r:.40} is none of {', '.join(_SPELLINGS[mode])}{names}")
    return _MEANINGS[mode][plain]


def _text(cells: Mapping[str, Any], column: str, default: str | None = None) -> str:
    value = cells.get(column, default)
    if value is None:
        option = f", or give --{column}" if column in ("grader", "target") else ""
        raise ValueError(f"no {column}; fill in that column{option}")
    if not isinstance(value, str):
        raise ValueError(f"{column} holds a list or mapping, not one value")
    return value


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
