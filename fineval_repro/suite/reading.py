"""A user's suite file, as cases."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from fineval_repro.dates import parse_date, shows_day_first
from fineval_repro.errors import InputError
from fineval_repro.format.calls import Query
from fineval_repro.format.hashing import keyed_hash
from fineval_repro.format.keys import Key
from fineval_repro.format.lines import Lines
from fineval_repro.messages import did_you_mean
from fineval_repro.suite import cells as parse
from fineval_repro.suite.assertions import PLAINLY_ASSERTS, read_assertions
from fineval_repro.suite.cells import (
    ALIASES,
    ASSERTIONS,
    KNOWN,
    LABELS,
    LINES,
    NAMES,
    WHOLE_KEY,
    Cells,
    has_decimal_comma,
    numbered,
    plain_figure,
    survey,
)
from fineval_repro.suite.layouts import SuiteLayout
from fineval_repro.suite.rules import read_citation_rules, read_evidence, read_scope, read_trace_rules
from fineval_repro.tables import Row, fold, read_table

_INSTEAD = "remove it, or write it as a function under `score.functions`"
NO_ANSWER = ("n/a", "N/A", "nan", "NaN", "null", "NULL", "-", "–", "—", "?", "TBD", "TODO")


@dataclass(frozen=True, slots=True)
class SuiteCase:
    case_id: str
    query: Query
    key: Key
    labels: dict[str, str]
    where: str


@dataclass
class Suite:
    """The cases as far as they could be read, so that later checks can add to the problems."""

    name: str
    cases: list[SuiteCase] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)
    has_ids: bool = True
    """False if they were made from the questions."""

    def _place(self, problem: str) -> int:
        found = re.match(r" (?:row|line|entry) (\d+)", problem.removeprefix(self.name))
        return int(found[1]) if found else 0

    def valid_cases(self) -> list[SuiteCase]:
        self.require_valid(case.key for case in self.cases)
        return self.cases

    def require_valid(self, keys: Iterable[Key]) -> None:
        if self.problems:
            raise InputError(
                f"The suite {self.name} cannot be used.",
                problems=sorted(self.problems, key=self._place),
                hint="docs/suites.md describes every column.",
            )
        if self.unused_columns and all(key == Key() for key in keys):
            raise InputError(
                f"Nothing in {self.name} can be measured: no case has an expected answer or a source.",
                problems=[f"the column {column!r} is not used" for column in self.unused_columns],
                hint="Call the column of right answers `expected`, or name it under `suite.columns`. If only "
                "people or a judge are to grade, remove these columns, or name them under `labels`.",
            )


def draft_suite(
    data: bytes, name: str, labels: Sequence[str] = (), columns: Mapping[str, str] = {}, project: str = ""
) -> Suite:
    suite, cases = open_suite(data, name, labels, columns, project)
    suite.cases = list(cases)
    return suite


def open_suite(
    source: bytes | Path,
    name: str,
    labels: Sequence[str] = (),
    columns: Mapping[str, str] = {},
    project: str = "",
) -> tuple[Suite, Iterator[SuiteCase]]:
    """The cases come one by one, and add their problems to the suite's as they do.

    `project` keys the IDs that are made for a suite which has none.
    """
    if unknown := [column for column in columns if column not in (*KNOWN, *labels) and not numbered(column)]:
        raise InputError(
            f"`suite.columns` names {unknown[0]!r}, which is not ours{did_you_mean(unknown[0], KNOWN)}.",
            hint="Write our name first, and then the file's, as in `question: prompt_text`.",
        )
    required, layout = dict.fromkeys(["question", *map(fold, columns)]), SuiteLayout(columns, labels)
    rows = _SurveyedRows(read_table(source, name, required=required, aliases=ALIASES, layout=layout), name)
    if not rows.shapes:
        raise InputError(
            f"The suite {name} has no cases.",
            hint="Add a row with a question, or name another file under `suite:` in params.yaml.",
        )
    present = {column for shape in rows.shapes for column in shape}
    chosen = {label: c if (c := fold(label)) in present else ALIASES.get(c, c) for label in labels}
    suite = Suite(name, has_ids="id" in present)
    suite.problems, suite.unused_columns = survey(rows.shapes, list(chosen.values()))
    suite.problems += [
        f"`suite.columns` takes {ours} from {theirs!r}, which no case fills in"
        for ours, theirs in columns.items()
        if fold(ours) not in present
    ]
    reader = _CaseReader(
        made_ids=None if suite.has_ids else MadeIds(project),
        labels={label: label for label in LABELS} | chosen,
        needs_keys=any(name in ("expected", "points") or name.startswith(ASSERTIONS) for name in present),
        read_date=partial(parse_date, day_first=shows_day_first(rows.dates)),
        read_expected=partial(plain_figure, decimal_commas=rows.has_decimal_commas),
    )

    def cases() -> Iterator[SuiteCase]:
        for where, cells in rows:
            yield reader.case(cells, where)
            suite.problems += [f"{where}: {problem}" for problem in cells.problems]

    return suite, cases()


class _SurveyedRows:
    """How a cell is read depends on the rest of its column, so rows are set aside until all are seen."""

    def __init__(self, rows: Iterable[Row], name: str) -> None:
        self.shapes: dict[tuple[str, ...], str] = {}
        """Each set of filled columns, with the first row that has it."""
        self.dates: dict[str, None] = {}
        self.has_decimal_commas = False
        self._name = name
        self._lines = Lines.copy_of(map(self._noted, rows))

    def _noted(self, row: Row) -> bytes:
        self.shapes.setdefault(tuple(row.cells), row.where)
        for name in ("as_of", "published_from"):
            if isinstance(cell := row.cells.get(name), str):
                self.dates[cell] = None
        if isinstance(cell := row.cells.get("expected"), str):
            self.has_decimal_commas |= has_decimal_comma(cell)
        return orjson.dumps([row.where.removeprefix(self._name), row.cells], option=orjson.OPT_APPEND_NEWLINE)

    def __iter__(self) -> Iterator[tuple[str, Cells]]:
        return ((self._name + place, Cells(cells)) for place, cells in map(orjson.loads, self._lines))


def _is_list(row: Cells, column: str) -> bool:
    return isinstance(row.cells.get(column), list)


def _context(row: Cells) -> str | None:
    parts = row.within("context", str, None) if _is_list(row, "context") else [row.one("context", str) or ""]
    return "\n\n".join(parts) or None


class MadeIds:
    """IDs from the questions. They are public, so without the key a guess could be tested against them."""

    def __init__(self, key: str) -> None:
        self._key, self._seen = key.encode(), Counter[str]()

    def of(self, question: str) -> str:
        return f"q-{keyed_hash(self._key, question.encode())[:12]}"

    def next(self, question: str) -> str:
        self._seen[made := self.of(question)] += 1
        return made if self._seen[made] == 1 else f"{made}-{self._seen[made]}"


@dataclass
class _CaseReader:
    made_ids: MadeIds | None
    labels: Mapping[str, str]
    """Each label's column."""
    needs_keys: bool
    """Where other cases have an expected answer, an empty one is more likely forgotten than meant."""
    read_date: Callable[[str], date]
    read_expected: Callable[[str], str]
    first_use: dict[str, str] = field(default_factory=dict)
    spellings: dict[tuple[str, str], str] = field(default_factory=dict)

    def case(self, row: Cells, where: str) -> SuiteCase:
        needed = ("question",) if self.made_ids else ("id", "question")
        row.problems.extend(f"{name} is empty" for name in needed if name not in row.cells)
        case_id = row.one("id", parse.label) or ""
        if case_id and self.first_use.setdefault(case_id, where) is not where:
            row.problems.append(f"the id {case_id!r} is already used in {self.first_use[case_id]}")
        query = Query(
            question=row.one("question", str) or "",
            companies=tuple(dict.fromkeys(map(sys.intern, row.each("company", parse.label, NAMES)))),
            as_of=row.one("as_of", self.read_date),
            context=_context(row),
            history=row.attempt("history", lambda: parse.turns(row.all_of("history"))) or (),
        )
        if self.made_ids:
            case_id = self.made_ids.next(query.model_dump_json(exclude_defaults=True))
        key = self._key(row, query)
        graded = row.one("graded", parse.flag)
        if key.expected in NO_ANSWER and not key.refusal_expected:
            row.problems.append(f"expected: {key.expected} is no answer; give one, or set refusal_expected")
        if graded is False and key.grades_answers:
            row.problems.append("graded is false, but the case has an expected answer")
        elif not key.grades_answers and not row.problems and (graded or self._lacks_key(key, graded)):
            row.problems.append(
                "expected is empty; fill it in, set refusal_expected if the documents do not answer "
                "the question, or set graded to false"
            )
        return SuiteCase(case_id, query, key, self._labels(row, query), where)

    def _key(self, row: Cells, query: Query) -> Key:
        if WHOLE_KEY in row.cells:
            return row.one(WHOLE_KEY, Key.model_validate_json) or Key()
        if isinstance(cell := row.cells.get("expected"), str) and PLAINLY_ASSERTS.match(cell):
            row.cells[ASSERTIONS] = row.cells.pop("expected")
        asserted = read_assertions(row.all_of(ASSERTIONS))
        row.problems.extend(
            f"the assertion {kind!r:.60} cannot be honoured; {_INSTEAD}" for kind in asserted.refused
        )
        answers = [*self._answers(row), *asserted.expected]
        fields: dict[str, Any] = {
            "expected": answers[0] if answers else None,
            "also_right": tuple(answers[1:]),
            "points": (
                *row.each("points", str if _is_list(row, "points") else parse.point, LINES),
                *asserted.points,
            ),
            "refusal_expected": row.one("refusal_expected", parse.flag),
            "tolerance": row.one("tolerance", parse.tolerance),
            "must_not_include": row.each("must_not_include", str, NAMES),
            "required_patterns": (
                *row.each("required_patterns", parse.pattern, LINES),
                *asserted.required_patterns,
            ),
            "evidence": read_evidence(row),
            "citation_rules": read_citation_rules(row),
            "scope": read_scope(row, self.read_date),
            "trace": read_trace_rules(row, query.companies, query.as_of),
        }
        return Key(**{name: value for name, value in fields.items() if value})

    def _answers(self, row: Cells) -> list[str]:
        """Any one of them is right. A cell of text is one answer, even if it looks like a list."""
        read = self.read_expected
        first = (
            row.within("expected", read, None) if _is_list(row, "expected") else [row.one("expected", read)]
        )
        return [answer for answer in (*first, *row.each("also_right", read, LINES)) if answer]

    def _lacks_key(self, key: Key, graded: bool | None) -> bool:
        is_for_retrieval = key.scope or key.trace or any(entry.snippet for entry in key.evidence)
        return self.needs_keys and graded is None and not is_for_retrieval

    def _labels(self, row: Cells, query: Query) -> dict[str, str]:
        labels = {}
        for label, column in self.labels.items():
            if values := row.within(column, str, None):
                labels[label] = row.attempt(column, partial(parse.label, ", ".join(values))) or ""
        if query.companies:
            named = ", ".join(sorted(query.companies))
            labels["company"] = named if len(named) <= 200 else f"{len(query.companies)} companies"
        # `Routine` and `routine` are one segment, under the spelling that comes first.
        return {
            label: self.spellings.setdefault((label, value.casefold()), value)
            for label, value in labels.items()
        }
