"""Grading answers from Python, with no project. docs/scoring.md has examples."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fineval_repro.errors import InputError
from fineval_repro.parsing import read_user_file
from fineval_repro.progress import say
from fineval_repro.records.answers import Answer, Citation
from fineval_repro.records.keys import Key, Tolerance
from fineval_repro.scoring.answers import Grading, grade_answer
from fineval_repro.scoring.citations import Passage, cites_document, cites_page, gold_of, meets_rules
from fineval_repro.suite.reading import SuiteCase, read_suite
from fineval_repro.tables import ANSWER_ALIASES, Row, read_table
from fineval_repro.wording import counted, some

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


def grade_files(suite: str | os.PathLike[str], answers: str | os.PathLike[str]) -> Iterator[GradedAnswer]:
    """Each row of a table with the columns `id` and `answer`, in order.

    Both files are checked before anything is graded: an `InputError` names every bad row, and a note on
    standard error the cases that have no answer.
    """
    cases = {case.case_id: case for case in read_suite(read_user_file(Path(suite)), str(suite))}
    data = read_user_file(Path(answers))
    rows = read_table(data, str(answers), required=("id", "answer"), aliases=ANSWER_ALIASES)
    if not rows:
        raise InputError(f"{answers} has no answers.", hint="Add a row with an id and an answer.")
    has_citations = any(not _CITATION_COLUMNS.isdisjoint(row.cells) for row in rows)
    found, problems = [], []
    for row in rows:
        try:
            case = _case_of(row, cases)
            found.append(
                (case, row.cells.get("answer", ""), _citations(row, case.key) if has_citations else None)
            )
        except ValueError as error:
            problems.append(f"{row.where}: {error}")
    if problems:
        raise InputError(
            f"{answers} cannot be graded.",
            problems=problems,
            hint=f"Each row needs the id of a case in {suite}, and the answer as text.",
        )
    answered = {case.case_id for case, *_ in found}
    if unanswered := [case_id for case_id in cases if case_id not in answered]:
        say(f"note: no answer to {len(unanswered):,} of {counted(len(cases), 'case')}: {some(unanswered)}.")
    return (_graded(*each) for each in found)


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


def _graded(case: SuiteCase, text: str, citations: tuple[Citation, ...] | None) -> GradedAnswer:
    key = case.key
    grading = grade_answer(case.query.question, key, Answer(text=text, citations=citations or ()))
    graded = GradedAnswer(case.case_id, grading, key.refusal_expected)
    if citations is None:
        return graded
    passages = [Passage(citation, None, counts=grading.verdict != "error") for citation in citations]
    return graded._replace(
        cite_valid=cites_document(passages, gold_of(key)),
        page_valid=cites_page(passages, gold_of(key)),
        rules_met=meets_rules(passages, key.citation_rules),
    )
