"""Grading answers from Python, with no project. docs/scoring.md has examples."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from traceback import format_exception_only
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import ValidationError

from fineval_repro.errors import InputError
from fineval_repro.format.calls import Answer, Citation
from fineval_repro.format.keys import Key, Tolerance
from fineval_repro.format.settings import GraderSettings, RunSettings
from fineval_repro.graders.citations import Passage, cites_document, cites_page, gold_of, meets_rules
from fineval_repro.graders.functions import Value, apply, arguments_of, failed
from fineval_repro.graders.rules import Grading, grade_answer
from fineval_repro.messages import counted, say, some
from fineval_repro.parsing import explain, read_user_file
from fineval_repro.suite.reading import Suite, SuiteCase, draft_suite
from fineval_repro.tables import ANSWER_ALIASES, Row, read_table

if TYPE_CHECKING:
    from fineval_repro.graders.model import Grader, ModelGrade

__all__ = ["GradedAnswer", "Grading", "InputError", "Key", "Tolerance", "grade", "grade_files"]

_CITATION_COLUMNS = {"citations", "document_id"}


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
    later = _LaterWork(model, functions or {}) if model or functions else None
    # First, so that a large file's bytes are gone before the suite takes its memory.
    rows = read_table(
        read_user_file(Path(answers)), str(answers), required=("answer",), aliases=ANSWER_ALIASES
    )
    cases = _Cases(draft_suite(read_user_file(Path(suite)), str(suite), columns=columns or {}))
    graded, problems, has_citations, has_pages = [], [], False, False
    for place, row in enumerate(rows):
        cites = not _CITATION_COLUMNS.isdisjoint(row.cells)
        has_citations |= cites
        try:
            case = cases.answered_by(row, place)
            citations = _citations(row, case.key) if cites else ()
            has_pages |= any(citation.page for citation in citations)
        except ValueError as error:
            problems.append(f"{row.where}: {error}")
        else:
            answer = Answer(text=row.cells.get("answer", ""), citations=citations)
            graded += [] if problems else [_graded(case, answer)]
            if later:
                later.answers.append((case, answer))
    if problems or not graded:
        raise InputError(
            f"{answers} cannot be graded." if problems else f"{answers} has no answers.",
            problems=problems,
            hint=f"Each row needs the id or the question of a case in {suite}, and the answer as text.",
        )
    cases.require_all_if_by_place(len(graded), str(answers))
    answered = {each.id for each in graded}
    if unanswered := [case_id for case_id in cases.by_id if case_id not in answered]:
        of_all = f"{len(unanswered):,} of {counted(len(cases.by_id), 'case')}"
        say(f"note: no answer to {of_all}: {some(unanswered)}.")
    if not has_citations:
        graded = [GradedAnswer(each.id, each.grading, each.should_decline) for each in graded]
    elif not has_pages:
        graded = [each._replace(page_valid=None) for each in graded]
    return later.added_to(graded) if later else graded


class _LaterWork:
    """What a model and the user's functions add, once every row is known to be sound."""

    def __init__(
        self, model: Mapping[str, Any] | None, functions: Mapping[str, Callable[..., Any] | str]
    ) -> None:
        self._functions, self._grader = functions, _grader(model) if model else None
        self.answers: list[tuple[SuiteCase, Answer]] = []

    def added_to(self, graded: list[GradedAnswer]) -> list[GradedAnswer]:
        if self._functions:
            columns = [self._values(name, function) for name, function in self._functions.items()]
            rows = (dict(zip(self._functions, row, strict=True)) for row in zip(*columns, strict=True))
            graded = [each._replace(values=row) for each, row in zip(graded, rows, strict=True)]
        if (grader := self._grader) is None:
            return graded
        from fineval_repro.graders.model import grading_prompt

        prompts = {
            place: grading_prompt(case.query, case.key, answer.text or "")
            for place, (case, answer) in enumerate(self.answers)
            if grader.takes(graded[place].grading.verdict, certain=graded[place].grading.certain)
        }
        grader.ask(prompts.values(), RunSettings(), os.urandom(8).hex())
        for place, grade in ((place, grader.grade(prompt)) for place, prompt in prompts.items()):
            graded[place] = graded[place]._replace(model_grade=grade, model_failed=grade is None)
        return graded

    def _values(self, name: str, function: Callable[..., Any] | str) -> list[Value]:
        try:
            return apply(
                function, (arguments_of(c.case_id, c.query, c.key, answer) for c, answer in self.answers)
            )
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

    def __init__(self, suite: Suite) -> None:
        self._suite, self._is_by_place = suite, False
        self.by_id = {case.case_id: case for case in suite.valid_cases()}

    def answered_by(self, row: Row, place: int) -> SuiteCase:
        case_id, question, cases = row.cells.get("id"), row.cells.get("question"), self._suite.cases
        if not all(isinstance(row.cells.get(name, ""), str) for name in ("id", "question", "answer")):
            raise ValueError("the answer, question or id is a list or a mapping")
        if case_id in self.by_id:
            return self.by_id[case_id]
        if case_id and self._suite.has_ids:
            raise ValueError(f"the suite has no case {case_id!r:.80}")
        if question:
            if len(found := self._by_question.get(question, [])) != 1:
                raise ValueError(f"the suite has {counted(len(found), 'case')} with this question")
            return found[0]
        if self._suite.has_ids:
            raise ValueError("it has no id")
        self._is_by_place |= not case_id
        number = place + 1 if not case_id else int(case_id) if case_id.isdecimal() else 0
        if not 0 < number <= len(cases):
            raise ValueError(f"the suite has no IDs, and no row number {case_id or number}, counting from 1")
        return cases[number - 1]

    def require_all_if_by_place(self, answers: int, name: str) -> None:
        if self._is_by_place and answers != len(self.by_id):
            raise InputError(
                f"{name} has {counted(answers, 'answer')} to {counted(len(self.by_id), 'case')}, and nothing "
                "says which is which.",
                hint="Add a column `question`, or `id` with the number of the suite's row.",
            )

    @cached_property
    def _by_question(self) -> dict[str, list[SuiteCase]]:
        found: dict[str, list[SuiteCase]] = {}
        for case in self._suite.cases:
            found.setdefault(case.query.question, []).append(case)
        return found


def _citations(row: Row, key: Key) -> tuple[Citation, ...]:
    """As a `recorded` target reads them. With no corpus, the documents are those that the key names."""
    from fineval_repro.targets.recorded import citations_in

    named = {each.document_id for each in key.evidence} | {each.document_id for each in key.citation_rules}
    return citations_in(row.cells, filter(None, named))


def _graded(case: SuiteCase, answer: Answer) -> GradedAnswer:
    key, citations = case.key, answer.citations
    grading = grade_answer(case.query.question, key, answer)
    passages = [Passage(citation, None, counts=grading.verdict != "error") for citation in citations]
    return GradedAnswer(
        case.case_id,
        grading,
        key.refusal_expected,
        cites_document(passages, gold_of(key)),
        cites_page(passages, gold_of(key)),
        meets_rules(passages, key.citation_rules),
    )
