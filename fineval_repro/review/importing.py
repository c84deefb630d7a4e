"""Grades that were given elsewhere, from a file to the store: all of them, or none."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from fineval_repro.corpus.library import skeleton
from fineval_repro.dates import parse_date
from fineval_repro.errors import InputError
from fineval_repro.format.grades import NOTE_CHARACTERS, By, Choice, Mode
from fineval_repro.format.run import Run
from fineval_repro.messages import counted, some
from fineval_repro.parsing import read_user_file
from fineval_repro.store.grades import GradeEntry, Grades, Item, Subjects, grader_name, person
from fineval_repro.store.runs import StoredProject
from fineval_repro.tables import OTHER_NAMES_OF_ID, Row, read_table

_OTHER_NAMES = {
    "id": f"{OTHER_NAMES_OF_ID} case",
    "answer": "model_answer",
    "grader": "reviewer annotator rater graded_by",
    "by": "grader_type grader_kind annotator_type annotator_kind",
    "grader_model": "judge_model grading_model",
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
    run: Run
    subjects: Subjects
    columns: Mapping[Mode, str]
    """Where this file has its choices."""
    defaults: Mapping[str, str]
    """From the options, for the cells that a row leaves empty."""

    def entries(self, cells: Mapping[str, Any]) -> Iterator[tuple[Item, GradeEntry]]:
        """A ValueError says what is wrong with the row."""
        if "grader_model" in cells:
            cells = {"grader": cells["grader_model"], "by": "model", **cells}
        cells = {**self.defaults, **cells}
        note = _text(cells, "note", "")
        if len(note) > NOTE_CHARACTERS:
            raise ValueError(f"the note is longer than {NOTE_CHARACTERS:,} characters")
        for mode, column in self.columns.items():
            if column in cells:
                item, choice = self._choice(mode, _text(cells, column), cells)
                subject, by = self.subjects.of(mode, item), _by(cells)
                if by != "person" and mode != "grade":
                    raise ValueError(
                        "only people review or choose between pairs; a model does that with `judge`"
                    )
                yield (
                    item,
                    GradeEntry(
                        name=grader_name(_text(cells, "grader", None if by == "person" else by)),
                        at=parse_time(_text(cells, "time")) if "time" in cells else None,
                        note=note,
                        imported=True,
                        by=by,
                        mode=mode,
                        address=subject.address,
                        key=subject.key,
                        choice=subject.turned(choice),
                    ),
                )

    def _choice(self, mode: Mode, word: str, cells: Mapping[str, Any]) -> tuple[Item, Choice]:
        case_id, repeat = _text(cells, "id"), self._repeat(cells)
        if case_id not in self.run.places:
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
        if skeleton(str(answer)) != skeleton(item.answers(self.run)[0].text or ""):
            raise ValueError(
                f"its answer is not the one that {item.targets[0]} gave in this run; check the target, "
                "or remove the answer column to skip this check"
            )


_BY: dict[str, By] = {
    **dict.fromkeys(("person", "people", "human"), "person"),
    **dict.fromkeys(("model", "llm", "ai"), "model"),
    "imported": "imported",
}
# With a version or a size, since some people are called Claude.
_NAMES_A_MODEL = re.compile(
    r"\b(chatgpt|llm|gemini|deepseek|qwen|o[134]\b|(gpt|claude|gemma|grok|llama|mistral|phi)"
    r"[-_ ]?(\d|opus|sonnet|haiku|large))",
    re.IGNORECASE,
)


def _by(cells: Mapping[str, Any]) -> By:
    said = _text(cells, "by", "model" if _NAMES_A_MODEL.search(_text(cells, "grader", "")) else "person")
    if said.lower() not in _BY:
        raise ValueError(f"by is {said!r:.40}, which is neither person nor model; a name goes under grader")
    return _BY[said.lower()]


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


Outcome = Literal["new", "changed", "known", "outdated", "set_aside", "blank", "unknown_case", "no_answer"]


@dataclass
class Imported:
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    by: Counter[By] = field(default_factory=Counter)
    in_both_passes: list[str] = field(default_factory=list)


def import_grades(
    run: Run,
    project: StoredProject,
    path: Path,
    defaults: Mapping[str, str],
    skip_unknown: bool,
    *,
    replace: bool = False,
) -> Imported:
    """`defaults` gives the grader, target, time and `by` of the rows that have none.

    With `replace`, a row takes the place even of a grade that came after it or was given on the page.
    """
    imported = Imported()
    lines = _read(run, path, defaults, skip_unknown, imported.outcomes)
    grades, fresh, names = Grades(project), [], {}
    passes: set[tuple[str, Mode]] = {(person(entry.name), entry.mode) for entry in grades.catch_up()}
    for entry in map(GradeEntry.model_validate_json, lines):
        outcome = _compare(grades, entry)
        if replace and outcome == "outdated":
            outcome = "changed"
        imported.outcomes[outcome] += 1
        imported.by[entry.by] += 1
        names[person(entry.name)] = entry.name
        passes.add((person(entry.name), entry.mode))
        if outcome in ("new", "changed"):
            fresh.append(entry)
    if fresh:
        grades.log.append(*fresh)
    imported.in_both_passes = [
        name for who, name in names.items() if {(who, "grade"), (who, "review")} <= passes
    ]
    return imported


class _Kept(dict[tuple[str, str | None, str], tuple[Item, bytes]]):
    """One entry for each subject and person, with the item that it came from."""

    def add(self, item: Item, entry: GradeEntry) -> None:
        """Raises a ValueError for one that contradicts an earlier one."""
        line = entry.as_line()
        first, kept = self.setdefault((entry.address, entry.key, person(entry.name)), (item, line))
        if first == item and kept != line:
            raise ValueError("an earlier row has another grade, note or time by the same grader")
        if first != item and GradeEntry.model_validate_json(kept).choice != entry.choice:
            raise ValueError(
                f"the same grader graded the very same answer otherwise for {' and '.join(first.targets)}, "
                f"case {first.case_id}; a grade follows the answer, so give both rows the same one"
            )


def _read(
    run: Run, path: Path, defaults: Mapping[str, str], skip_unknown: bool, outcomes: Counter[Outcome]
) -> Iterable[bytes]:
    rows = list(read_table(read_user_file(path), path.name, required=["id"], aliases=ALIASES))
    reader = RowReader(run, Subjects(run), _choice_columns(rows, path.name), defaults)
    kept = _Kept()
    places: defaultdict[str, list[str]] = defaultdict(list)
    for row in rows:
        if not any(column in row.cells for column in reader.columns.values()):
            outcomes["blank"] += 1
        elif skip_unknown and "id" in row.cells and str(row.cells["id"]) not in run.places:
            outcomes["unknown_case"] += 1
        else:
            try:
                for item, entry in reader.entries(row.cells):
                    if any(answer.error for answer in item.answers(run)):
                        outcomes["no_answer"] += 1
                    else:
                        kept.add(item, entry)
            except ValueError as error:
                places[str(error)].append(row.where)
    if places:
        raise InputError(
            f"{path.name} has {counted(sum(map(len, places.values())), 'bad row')}, so nothing was stored.",
            problems=[f"{_listed(where)}: {problem}" for problem, where in places.items()],
        )
    if not kept:
        raise InputError(f"No row of {path.name} is about an answer of this run, so nothing was stored.")
    return (line for _, line in kept.values())


def _listed(places: list[str]) -> str:
    """A fault of every row, such as a missing column, must not crowd out the others."""
    return some([places[0], *(place.rpartition(" ")[2] for place in places[1:])], 10)


def _choice_columns(rows: list[Row], name: str) -> dict[Mode, str]:
    filled = {column for row in rows for column in row.cells}
    if {"target", "verdict", "passed"} <= filled:
        # One of our own tables, whose other columns are the rules' verdicts, measures and labels.
        filled &= {"human_verdict", "decision", "preferred"}
        if not filled:
            raise InputError(
                f"{name} holds the rules' verdicts, as cases.csv does, and not people's grades.",
                hint="Add a column human_verdict, and put the grades there.",
            )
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


def _compare(grades: Grades, entry: GradeEntry) -> Outcome:
    def is_same(old: GradeEntry) -> bool:
        return (old.choice, old.note, old.at, old.by) == (entry.choice, entry.note, entry.at, entry.by)

    given = grades.given(entry.address, person(entry.name))
    if standing := [old for old in given if old.key == entry.key]:
        if is_same(standing[-1]):
            return "known"
        # A file's times cannot be held against the log's order. What the log has replaced is older, though.
        return "outdated" if not standing[-1].imported or any(map(is_same, standing)) else "changed"
    # Importing an old file again is no sign that anyone has looked at the corrected key.
    return "set_aside" if any(map(is_same, given)) else "new"
