"""Grading answers from Python, with no project. docs/scoring.md has examples."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fineval_repro.errors import InputError
from fineval_repro.parsing import read_user_file
from fineval_repro.records.answers import Answer
from fineval_repro.records.keys import Key, Tolerance
from fineval_repro.scoring.answers import Grading, grade_answer
from fineval_repro.suite import columns
from fineval_repro.suite.reading import SuiteCase, read_suite
from fineval_repro.tables import Row, read_table

__all__ = ["GradedAnswer", "Grading", "InputError", "Key", "Tolerance", "grade", "grade_files"]

_ALIASES = {alias: "id" for alias, name in columns.ALIASES.items() if name == "id"} | {
    "model_answer": "answer"
}


class GradedAnswer(NamedTuple):
    id: str
    grading: Grading
    should_decline: bool


def grade(question: str, expected: str | float | Key, answer: str | float | None) -> Grading:
    """One answer. Pass a `Key` for a tolerance, points, patterns or an expected refusal."""
    key = expected if isinstance(expected, Key) else Key(expected=str(expected))
    return grade_answer(question, key, Answer(text="" if answer is None else str(answer)))


def grade_files(suite: str | os.PathLike[str], answers: str | os.PathLike[str]) -> Iterator[GradedAnswer]:
    """Each row of a table with the columns `id` and `answer`, in order.

    Both files are checked before anything is graded: an `InputError` names every bad row.
    """
    cases = {case.case_id: case for case in read_suite(read_user_file(Path(suite)), str(suite))}
    rows = read_table(
        read_user_file(Path(answers)), str(answers), required=("id", "answer"), aliases=_ALIASES
    )
    if not rows:
        raise InputError(f"{answers} has no answers.", hint="Add a row with an id and an answer.")
    if problems := [f"{row.where}: {problem}" for row in rows if (problem := _problem(row, cases))]:
        raise InputError(
            f"{answers} cannot be graded.",
            problems=problems,
            hint=f"Each row needs the id of a case in {suite}, and the answer as text.",
        )
    return (_graded(cases[row.cells["id"]], row.cells.get("answer")) for row in rows)


def _problem(row: Row, cases: Mapping[str, SuiteCase]) -> str | None:
    case_id = row.cells.get("id")
    if not isinstance(case_id, str):
        return "it has no id"
    if case_id not in cases:
        return f"the suite has no case {case_id!r:.80}"
    return None if isinstance(row.cells.get("answer", ""), str) else "the answer is a list or a mapping"


def _graded(case: SuiteCase, answer: str | None) -> GradedAnswer:
    return GradedAnswer(case.case_id, grade(case.query.question, case.key, answer), case.key.refusal_expected)
