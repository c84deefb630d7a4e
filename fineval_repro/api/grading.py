"""Grading answers from Python, with no project. docs/scoring.md has examples."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from fineval_repro.errors import InputError
from fineval_repro.format.calls import Answer, Citation
from fineval_repro.format.keys import Key, Tolerance
from fineval_repro.graders.citations import Passage, cites_document, cites_page, gold_of, meets_rules
from fineval_repro.graders.rules import Grading, grade_answer
from fineval_repro.messages import counted, say, some
from fineval_repro.parsing import read_user_file
from fineval_repro.suite.reading import SuiteCase, read_suite
from fineval_repro.tables import ANSWER_ALIASES, Row, read_table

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

    @property
    def sourced_but_wrong(self) -> bool | None:
        return self.cite_valid and self.grading.verdict == "incorrect"


def grade(question: str, expected: str | float | Key, answer: str | float | None) -> Grading:
    """One answer. Pass a `Key` for a tolerance, points, patterns or an expected refusal."""
    key = expected if isinstance(expected, Key) else Key(expected=str(expected))
    return grade_answer(question, key, Answer(text="" if answer is None else str(answer)))


def grade_files(suite: str | os.PathLike[str], answers: str | os.PathLike[str]) -> list[GradedAnswer]:
    """Each row of a table with the columns `id` and `answer`, in order.

    An `InputError` names every bad row. A note on standard error names the cases that have no answer.
    """
    # First, so that a large file's bytes are gone before the suite takes its memory.
    rows = read_table(
        read_user_file(Path(answers)), str(answers), required=("id", "answer"), aliases=ANSWER_ALIASES
    )
    cases = {case.case_id: case for case in read_suite(read_user_file(Path(suite)), str(suite))}
    graded, problems, has_citations, has_pages = [], [], False, False
    for row in rows:
        cites = not _CITATION_COLUMNS.isdisjoint(row.cells)
        has_citations |= cites
        try:
            case = _case_of(row, cases)
            citations = _citations(row, case.key) if cites else ()
            has_pages |= any(citation.page for citation in citations)
        except ValueError as error:
            problems.append(f"{row.where}: {error}")
        else:
            graded += [] if problems else [_graded(case, row.cells.get("answer", ""), citations)]
    if problems or not graded:
        raise InputError(
            f"{answers} cannot be graded." if problems else f"{answers} has no answers.",
            problems=problems,
            hint=f"Each row needs the id of a case in {suite}, and the answer as text.",
        )
    answered = {each.id for each in graded}
    if unanswered := [case_id for case_id in cases if case_id not in answered]:
        say(f"note: no answer to {len(unanswered):,} of {counted(len(cases), 'case')}: {some(unanswered)}.")
    if has_citations and not has_pages:
        return [each._replace(page_valid=None) for each in graded]
    return graded if has_citations else [GradedAnswer(a.id, a.grading, a.should_decline) for a in graded]


def _case_of(row: Row, cases: Mapping[str, SuiteCase]) -> SuiteCase:
    case_id = row.cells.get("id")
    if not isinstance(case_id, str):
        raise ValueError("it has no id")
    if case_id not in cases:
        raise ValueError(f"the suite has no case {case_id!r:.80}")
    if not isinstance(row.cells.get("answer", ""), str):
        raise ValueError("the answer is a list or a mapping")
    return cases[case_id]


def _citations(row: Row, key: Key) -> tuple[Citation, ...]:
    """As a `recorded` target reads them. With no corpus, the documents are those that the key names."""
    from fineval_repro.targets.recorded import citations_in

    named = {each.document_id for each in key.evidence} | {each.document_id for each in key.citation_rules}
    return citations_in(row.cells, filter(None, named))


def _graded(case: SuiteCase, text: str, citations: tuple[Citation, ...]) -> GradedAnswer:
    key = case.key
    grading = grade_answer(case.query.question, key, Answer(text=text, citations=citations))
    passages = [Passage(citation, None, counts=grading.verdict != "error") for citation in citations]
    return GradedAnswer(
        case.case_id,
        grading,
        key.refusal_expected,
        cites_document(passages, gold_of(key)),
        cites_page(passages, gold_of(key)),
        meets_rules(passages, key.citation_rules),
    )
