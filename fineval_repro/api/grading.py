"""Grading answers from Python, with no project. docs/scoring.md has examples."""

import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from itertools import chain, islice, starmap
from pathlib import Path
from tempfile import SpooledTemporaryFile
from traceback import format_exception_only
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import ValidationError

from fineval_repro import limits
from fineval_repro.cores import spread
from fineval_repro.errors import InputError
from fineval_repro.format.calls import Answer, Citation, Query
from fineval_repro.format.keys import Key, Tolerance
from fineval_repro.format.lines import Lines
from fineval_repro.format.settings import GraderSettings, RunSettings
from fineval_repro.graders.citations import Passage, cites_document, cites_page, gold_of, meets_rules
from fineval_repro.graders.functions import Value, apply, arguments_of, failed
from fineval_repro.graders.rules import Grading, grade_answer
from fineval_repro.messages import counted, say, some
from fineval_repro.parsing import explain
from fineval_repro.suite.reading import Suite, SuiteCase, open_suite
from fineval_repro.tables import ANSWER_ALIASES, Row, read_table

if TYPE_CHECKING:
    from fineval_repro.graders.model import Grader, ModelGrade

__all__ = ["GradedAnswer", "Grading", "InputError", "Key", "Tolerance", "grade", "grade_files"]

_CITATION_COLUMNS = {"citations", "document_id"}
_CITATION_MEASURES = ("cite_valid", "page_valid", "rules_met")
_ROWS_AT_ONCE, _ROWS_PER_BATCH = 1000, 50

# A case's ID, query and key, with an answer to it.
_Asked = tuple[str, Query, Key, Answer]


class GradedAnswer(NamedTuple):
    """A citation measure is None where the file has no citations, or the key has nothing to hold them to."""

    id: str
    grading: Grading
    should_decline: bool
    cite_valid: bool | None = None
    page_valid: bool | None = None
    rules_met: bool | None = None
    model_grade: "ModelGrade | None" = None
    """None if the model was not asked, or gave no verdict."""
    model_failed: bool = False
    values: Mapping[str, Value] | None = None

    @property
    def best_passed(self) -> bool:
        if self.model_grade is None:
            return self.grading.passed
        return self.model_grade.verdict == "correct" or (
            self.model_grade.verdict == "refused" and self.should_decline
        )

    @property
    def sourced_but_wrong(self) -> bool | None:
        return self.cite_valid and self.grading.verdict == "incorrect"


def grade(question: str, expected: str | float | Key, answer: str | float | None) -> Grading:
    """One answer. Pass a `Key` for a tolerance, points, patterns or an expected refusal."""
    key = expected if isinstance(expected, Key) else Key(expected=str(expected))
    return grade_answer(question, key, Answer(text="" if answer is None else str(answer)))


def grade_files(
    suite: str | os.PathLike[str],
    answers: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    model: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any] | str] | None = None,
) -> list[GradedAnswer]:
    """Each row of a table with the columns `id` and `answer`, in order.

    `columns` is that of `suite:` in params.yaml, and `model` and `functions` are those of `score:`.
    An `InputError` names every bad row. A note on standard error names the cases that have no answer.
    """
    return list(graded_answers(Path(suite), Path(answers), columns or {}, model, functions or {}))


def graded_answers(
    suite: Path,
    answers: Path,
    columns: Mapping[str, str],
    model: Mapping[str, Any] | None,
    functions: Mapping[str, Callable[..., Any] | str],
) -> Iterator[GradedAnswer]:
    """Like `grade_files`, in little memory. None is given until all are graded, so a fault gives none."""
    later = _LaterWork(model, functions) if model or functions else None
    rows = read_table(answers, str(answers), required=("answer",), aliases=ANSWER_ALIASES)
    cases = _Cases(*open_suite(suite, str(suite), columns=columns))
    parts, problems, has_citations, has_pages = 0, [], False, False
    with SpooledTemporaryFile(limits.MIB) as aside:
        while some_rows := list(islice(rows, _ROWS_AT_ONCE)):
            has_citations |= any(not _CITATION_COLUMNS.isdisjoint(row.cells) for row in some_rows)
            matched = [(row, cases.answered_by(row)) for row in some_rows]
            for part in spread(partial(_grade_rows, cases, keeps=bool(later)), matched, _ROWS_PER_BATCH):
                parts, has_pages = parts + 1, has_pages or part.has_pages
                problems += part.problems
                aside.write(part.pickled)
            del some_rows, matched
        if problems or not parts:
            raise InputError(
                f"{answers} cannot be graded." if problems else f"{answers} has no answers.",
                problems=problems,
                hint=f"Each row needs the id or the question of a case in {suite}, and the answer as text.",
            )
        cases.check_coverage(str(answers))
        lacking = () if has_pages else ("page_valid",) if has_citations else _CITATION_MEASURES
        absent: dict[str, Any] = dict.fromkeys(lacking)

        def kept() -> Iterator[tuple[GradedAnswer, _Asked]]:
            aside.seek(0)
            return chain.from_iterable(pickle.load(aside) for _ in range(parts))

        if later:
            later.do(kept)
        for place, (each, _) in enumerate(kept()):
            graded = each._replace(**absent) if absent else each
            yield later.added_to(graded, place) if later else graded


class _Part(NamedTuple):
    pickled: bytes
    """A list of graded answers, each with what a model or a function needs of it, if there is one."""
    problems: list[str]
    has_pages: bool


def _grade_rows(cases: "_Cases", matched: list[tuple[Row, int | str]], *, keeps: bool) -> _Part:
    graded, problems, has_pages = [], [], False
    for row, place in matched:
        if isinstance(place, str):
            problems.append(f"{row.where}: {place}")
            continue
        case_id, query, key = cases[place]
        try:
            citations = () if _CITATION_COLUMNS.isdisjoint(row.cells) else _citations(row, key)
        except ValueError as error:
            problems.append(f"{row.where}: {error}")
            continue
        has_pages |= any(citation.page for citation in citations)
        asked = case_id, query, key, Answer(text=row.cells.get("answer", ""), citations=citations)
        graded.append((_graded(*asked), asked if keeps else None))
    return _Part(pickle.dumps(graded), problems, has_pages)


class _LaterWork:
    """What a model and the user's functions add, once every row is known to be sound."""

    def __init__(
        self, model: Mapping[str, Any] | None, functions: Mapping[str, Callable[..., Any] | str]
    ) -> None:
        self._functions, self._grader = functions, _grader(model) if model else None
        self._values: dict[str, list[Value]] = {}
        self._prompts: dict[int, tuple[str, str]] = {}

    def do(self, answers: Callable[[], Iterator[tuple[GradedAnswer, _Asked]]]) -> None:
        for name, function in self._functions.items():
            self._values[name] = _values(name, function, (asked for _, asked in answers()))
        if grader := self._grader:
            from fineval_repro.graders.model import grading_prompt

            self._prompts = {
                place: grading_prompt(query, key, answer.text or "")
                for place, (each, (_, query, key, answer)) in enumerate(answers())
                if grader.takes(each.grading.verdict, certain=each.grading.certain)
            }
            grader.ask(self._prompts.values(), RunSettings(), os.urandom(8).hex())

    def added_to(self, graded: GradedAnswer, place: int) -> GradedAnswer:
        values = {name: column[place] for name, column in self._values.items()} or None
        grade = self._grader.grade(self._prompts[place]) if self._grader and place in self._prompts else None
        return graded._replace(
            values=values, model_grade=grade, model_failed=place in self._prompts and not grade
        )


def _values(name: str, function: Callable[..., Any] | str, asked: Iterator[_Asked]) -> list[Value]:
    try:
        return apply(function, starmap(arguments_of, asked))
    except Exception as error:
        raise failed(name, " ".join("".join(format_exception_only(error)).split()).rstrip(".")) from error


def _grader(model: Mapping[str, Any]) -> "Grader":
    from fineval_repro.graders.model import Grader
    from fineval_repro.store import Store
    from fineval_repro.store.runs import NO_PROJECT, StoredProject

    try:
        return Grader(
            GraderSettings.model_validate(model), StoredProject(Store.from_environment(), NO_PROJECT)
        )
    except ValidationError as error:
        raise InputError("The model's settings cannot be used.", problems=explain(error)) from None


class _Cases:
    """A row of answers names its case by ID or by question, or in a suite with no IDs by its number."""

    def __init__(self, suite: Suite, cases: Iterator[SuiteCase]) -> None:
        self._has_ids, self._is_by_place, self._rows = suite.has_ids, False, 0
        self._ids: list[str] = []
        self._lines = Lines.copy_of(map(self._set_aside, cases))
        suite.require_valid(self[place][2] for place in range(len(self._ids)))
        self._places = {case_id: place for place, case_id in enumerate(self._ids)}
        self._is_answered = bytearray(len(self._ids))

    def _set_aside(self, case: SuiteCase) -> bytes:
        self._ids.append(case.case_id)
        return b"%b\n%b\n" % (case.query.as_line(), case.key.as_line())

    def __getitem__(self, place: int) -> tuple[str, Query, Key]:
        query, key = self._lines[2 * place : 2 * place + 2]
        return self._ids[place], Query.parser()(query), Key.parser()(key)

    def answered_by(self, row: Row) -> int | str:
        """The place of the next row's case, or else what is wrong with the row."""
        self._rows += 1
        if isinstance(place := self._place(row.cells), int):
            self._is_answered[place] = True
        return place

    def _place(self, cells: dict[str, Any]) -> int | str:
        case_id, question = cells.get("id", ""), cells.get("question", "")
        if not all(isinstance(cell, str) for cell in (case_id, question, cells.get("answer", ""))):
            return "the answer, question or id is a list or a mapping"
        if case_id in self._places:
            return self._places[case_id]
        if case_id and self._has_ids:
            return f"the suite has no case {case_id!r:.80}"
        if question:
            found = self._by_question.get(question, [])
            return (
                found[0]
                if len(found) == 1
                else f"the suite has {counted(len(found), 'case')} with this question"
            )
        if self._has_ids:
            return "it has no id"
        self._is_by_place |= not case_id
        number = (
            self._rows if not case_id else int(case_id) if case_id.isdecimal() and len(case_id) < 10 else 0
        )
        if not 0 < number <= len(self._ids):
            return f"the suite has no IDs, and no row number {case_id or number}, counting from 1"
        return number - 1

    def check_coverage(self, name: str) -> None:
        cases = counted(len(self._ids), "case")
        if self._is_by_place and self._rows != len(self._ids):
            raise InputError(
                f"{name} has {counted(self._rows, 'answer')} to {cases}, and nothing says which is which.",
                hint="Add a column `question`, or `id` with the number of the suite's row.",
            )
        if left := [
            each for each, answered in zip(self._ids, self._is_answered, strict=True) if not answered
        ]:
            say(f"note: no answer to {len(left):,} of {cases}: {some(left)}.")

    @cached_property
    def _by_question(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for place in range(len(self._ids)):
            found.setdefault(self[place][1].question, []).append(place)
        return found


def _citations(row: Row, key: Key) -> tuple[Citation, ...]:
    """As a `recorded` target reads them. With no corpus, the documents are those that the key names."""
    from fineval_repro.targets.recorded import citations_in

    named = {each.document_id for each in key.evidence} | {each.document_id for each in key.citation_rules}
    return citations_in(row.cells, frozenset(filter(None, named)))


def _graded(case_id: str, query: Query, key: Key, answer: Answer) -> GradedAnswer:
    grading, gold = grade_answer(query.question, key, answer), gold_of(key)
    passages = [Passage(citation, None, counts=grading.verdict != "error") for citation in answer.citations]
    return GradedAnswer(
        case_id,
        grading,
        key.refusal_expected,
        cites_document(passages, gold),
        cites_page(passages, gold),
        meets_rules(passages, key.citation_rules),
    )
