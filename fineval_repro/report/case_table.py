"""The data behind a report's table of cases, which assets/report.js draws."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import repeat
from typing import Any

from fineval_repro.analysis.cases import call_details
from fineval_repro.analysis.measures import Measure, measures_with
from fineval_repro.analysis.table import Table
from fineval_repro.format.calls import ANSWERS, QUESTIONS, Query
from fineval_repro.format.grades import GRADE_DETAILS, PREFERENCES
from fineval_repro.format.keys import KEYS, Key
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Summary
from fineval_repro.report.cases import expected_in_words

# The verdict says these already, or they describe many calls and not one.
_NOT_PER_CALL = ("incorrect", "errors", "declined_rightly", "declined_wrongly", "latency_p95_ms")


def case_data(run: Run, summary: Summary, *, is_private: bool) -> dict[str, Any]:
    """For the table of cases, with whatever text the run has. Rows are lists, which keeps a page small."""
    questions, keys = run.by_case(QUESTIONS), run.by_case(KEYS)
    present = {name for figures in summary.total.figures.values() for name in figures}
    measures = [
        m
        for name, m in measures_with(summary.own_measures).items()
        if name in present and name not in _NOT_PER_CALL
    ]
    documents = {document.document_id: place for place, document in enumerate(run.documents)}
    segments, case_segments = _segments(run, summary)
    return {
        "targets": run.roster.targets,
        "headline": summary.headline if summary.grading else "passed",
        "repeats": run.roster.repeats,
        "documents": list(documents),
        "segments": segments,
        "measures": [[m.name, m.title.removesuffix(", median"), m.unit] for m in measures],
        "cases": [
            (case, places, *_case_text(questions.get(case), keys.get(case)))
            for case, places in zip(run.roster.cases, case_segments, strict=True)
        ],
        "calls": list(_calls(Table.of(run), measures, documents, bool(summary.grading))),
        "answers": list(_answers(run)),
        "given": [_given(questions[case]) for case in run.roster.cases] if is_private else [],
        "preferences": _preferences(run),
    }


def _segments(run: Run, summary: Summary) -> tuple[list[tuple[str, str | None]], list[list[int]]]:
    """All segments, and each case's places among them. A label's pool of rare values has the value None."""
    reported = [(segment.label, segment.value) for segment in summary.segments if segment.label]
    places = {segment: place for place, segment in enumerate(reported)}

    @cache
    def places_of(*labels: tuple[str, str]) -> list[int]:
        own = [places.setdefault(segment, len(places)) for segment in labels]
        rare = (label for (label, _), place in zip(labels, own, strict=True) if place >= len(reported))
        return own + [places.setdefault((label, None), len(places)) for label in rare]

    by_case = [places_of(*labels.items()) for labels in Table.of(run).labels]
    return list(places), by_case


def _given(query: Query) -> list[tuple[str, str]]:
    """What a target was told besides the question."""
    turns = [(f"Earlier, {turn.role}", turn.content) for turn in query.history]
    return [("Context", query.context), *turns] if query.context else turns


def _case_text(query: Query | None, key: Key | None) -> list[Any]:
    evidence = [[each.document_id, each.page, each.snippet] for each in key.evidence] if key else ()
    return [
        query and query.question,
        query and query.as_of and str(query.as_of),
        key and expected_in_words(key),
        evidence,
    ]


def _calls(
    table: Table, measures: Sequence[Measure], documents: Mapping[str, int], is_graded: bool
) -> Iterator[tuple[Any, ...]]:
    short = lru_cache(maxsize=4096)(_short)
    placed = cache(lambda cited: [(documents.get(document or ""), page) for document, page in cited])
    columns = [table.values.get(measure.name) or repeat(None) for measure in measures]
    calls = zip(table.verdicts, table.graded, table.failures, table.cited, *columns, strict=False)
    for verdict, graded, error, cited, *values in calls:
        row = tuple(map(short, values)), placed(cited), error and f"{error.kind} {error.status or ''}".strip()
        yield (graded.best, *row, graded.source) if is_graded and graded.best else (verdict, *row)


def _short(value: float | None) -> float | None:
    if value is None:
        return None
    return float(f"{value:.4g}") if isinstance(value, float) and not value.is_integer() else int(value)


def _answers(run: Run) -> Iterator[list[Any]]:
    for call in (call_details(run, each) for each in (run.roster.calls() if run.has(ANSWERS) else ())):
        yield [
            call.answer,
            call.error or call.reason,
            [citation.excerpt for citation in call.citations],
            [[step.tool, step.arguments, step.result] for step in call.trace or ()],
            [[grade.name, grade.choice, grade.note] for grade in call.grades],
        ]


def _preferences(run: Run) -> list[list[Any]]:
    """By the case's place. Names and notes are there only if the run has its private files."""
    details = {line.address: line.value for line in run.openings(GRADE_DETAILS)}
    by_case = defaultdict(list)
    for row in run.rows(PREFERENCES):
        given = details.get(("preference", row.case_id, row.first, row.second, row.repeat, row.grader))
        choices = {
            "first": f"prefers {row.first} to {row.second}",
            "second": f"prefers {row.second} to {row.first}",
            "tie": f"finds {row.first} and {row.second} equal",
        }
        who, note = (given.name, given.note) if given else (f"Grader {row.grader}", "")
        by_case[run.places[row.case_id]].append([who, choices[row.preferred], note])
    return [[place, given] for place, given in by_case.items()]
