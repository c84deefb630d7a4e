"""A run case by case: as rows for a table, and one case in full. Both hold whatever text the run has."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

from fineval_repro.analysis.table import Table
from fineval_repro.errors import InputError
from fineval_repro.format.base import Label, Ordinal, Record
from fineval_repro.format.calls import (
    ANSWERS,
    EXCHANGES,
    QUESTIONS,
    CallId,
    Citation,
    Exchange,
    ToolCall,
    Turn,
)
from fineval_repro.format.grades import GRADE_DETAILS, GRADES, REVIEWS, By, Choice
from fineval_repro.format.keys import KEYS, Key
from fineval_repro.format.run import Run
from fineval_repro.format.scores import REASONS, Verdict
from fineval_repro.messages import did_you_mean


class GivenGrade(Record):
    name: Label
    choice: Choice
    note: str
    by: By


Given = Mapping[CallId, Sequence[GivenGrade]]


class CallDetails(Record):
    target: Label
    repeat: Ordinal
    answer: str | None
    verdict: Verdict
    passed: bool | None
    """Null if the answer is not graded."""
    certain: bool
    reason: str
    error: str | None
    citations: tuple[Citation, ...]
    trace: tuple[ToolCall, ...] | None
    grades: tuple[GivenGrade, ...]
    values: dict[str, float]


class CaseDetails(Record):
    case_id: Label
    labels: dict[Label, Label]
    question: str
    context: str | None
    history: tuple[Turn, ...]
    as_of: date | None
    key: Key
    calls: tuple[CallDetails, ...]


def calls_of(run: Run, case_id: str, targets: Sequence[str] = ()) -> list[CallId]:
    if case_id not in run.places:
        raise InputError(f"{run.name} has no case {case_id!r}{did_you_mean(case_id, run.places)}.")
    repeats = range(1, run.roster.repeats + 1)
    return [CallId(case_id, target, repeat) for target in targets or run.roster.targets for repeat in repeats]


def case_details(
    run: Run, case_id: str, targets: Sequence[str] = (), given: Given | None = None
) -> CaseDetails:
    """Needs the private files. The grades are those that the run was exported with, unless `given`."""
    calls = tuple(call_details(run, call, given) for call in calls_of(run, case_id, targets))
    query, labels = run.query(case_id), run.cases[run.places[case_id]].labels
    return CaseDetails(
        case_id=case_id,
        labels=labels,
        question=query.question,
        context=query.context,
        history=query.history,
        as_of=query.as_of,
        key=run.key(case_id),
        calls=calls,
    )


def call_details(run: Run, call: CallId, given: Given | None = None) -> CallDetails:
    score, answer = run.scores[run.row(call)], run.answer(call)
    last = exchange_of(run, call).responses[-1] if answer.error and run.has(EXCHANGES) else None
    return CallDetails(
        target=call.target,
        repeat=call.repeat,
        answer=answer.text,
        verdict=score.verdict,
        passed=score.passed if score.method else None,
        certain=score.certain,
        reason=run.openings(REASONS)[run.row(call)].value.text if run.has(REASONS) else "",
        error=str(last.get("error")) if isinstance(last, dict) else answer.error and answer.error.kind,
        citations=answer.citations,
        trace=answer.trace,
        values=score.values or {},
        grades=tuple((run.derived(_exported_grades) if given is None else given).get(call, ())),
    )


def exchange_of(run: Run, call: CallId) -> Exchange:
    return run.openings(EXCHANGES)[run.row(call)].value


def _exported_grades(run: Run) -> Given:
    choices: dict[Any, tuple[Choice, By]] = {
        ("grade", *row.call_id, row.grader): (row.verdict, row.by) for row in run.rows(GRADES)
    }
    for row in run.rows(REVIEWS):
        choices["review", *row.call_id, row.grader] = "accept" if row.accepted else "reject", "person"
    given = defaultdict(list)
    for line in (line for line in run.openings(GRADE_DETAILS) if line.address in choices):
        choice, by = choices[line.address]
        grade = GivenGrade(name=line.value.name, choice=choice, note=line.value.note, by=by)
        given[CallId._make(line.address[1:4])].append(grade)
    return given


_CALL = ("case_id", "target", "repeat")
_OF_THE_CASE = ("question", "expected", "points", "evidence")
_OF_THE_ANSWER = ("answer", "reason", "error", "citations", "trace", "grades")


COLUMNS = (*_CALL, "verdict", *_OF_THE_CASE, *_OF_THE_ANSWER)


def call_rows(run: Run) -> Iterator[dict[str, Any]]:
    """One for each call, all with the same columns. A measure that does not apply or is unknown is None."""
    table = Table.of(run)
    # One call has one latency, whichever percentile of many is reported.
    measures = [measure.name for measure in table.measures if measure.percentile in (None, 50)]
    taken = {*COLUMNS, *table.known}
    labels = sorted({label for case in table.labels for label in case})
    columns = {f"label:{label}" if label in taken else label: label for label in labels}
    per_case, text = len(run.roster.targets) * run.roster.repeats, {}
    for place, call in enumerate(run.roster.calls()):
        if not place % per_case:
            text = _case_text(run, call.case_id)
        row = call._asdict() | {
            name: table.labels[place // per_case].get(label) for name, label in columns.items()
        }
        row["verdict"] = table.verdicts[place]
        row |= {name: table.values[name][place] for name in measures} | text
        if run.has(ANSWERS):
            row |= call_details(run, call).model_dump(mode="json", include={*_OF_THE_ANSWER})
        yield row


def _case_text(run: Run, case_id: str) -> dict[str, Any]:
    text = {"question": run.query(case_id).question} if run.has(QUESTIONS) else {}
    return text | (run.key(case_id).model_dump(mode="json", include={*_OF_THE_CASE}) if run.has(KEYS) else {})
