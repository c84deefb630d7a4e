"""The data behind the report's table of cases. Rows are lists, which keeps a large report small."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fineval_repro.analysis.calls import Call, calls
from fineval_repro.analysis.measures import MEASURES, Measure
from fineval_repro.records.answers import Answer
from fineval_repro.records.keys import Key
from fineval_repro.records.queries import Query
from fineval_repro.records.results import Results
from fineval_repro.records.summary import Summary

# The verdict says these already, or they describe many calls and not one.
_NOT_PER_CALL = ("incorrect", "errors", "declined_rightly", "declined_wrongly", "latency_p95_ms")


@dataclass(frozen=True)
class Prose:
    """The text that a report may show: what the archive publishes, or for a private one everything."""

    questions: Mapping[str, Query] = field(default_factory=dict)
    keys: Mapping[str, Key] = field(default_factory=dict)
    answers: Iterable[tuple[Answer, str]] | None = None
    """In roster order, each with the scorer's reason. Only a private report has them."""


def case_data(results: Results, summary: Summary, prose: Prose) -> dict[str, Any]:
    present = {name for figures in summary.total.figures.values() for name in figures}
    measures = [m for name, m in MEASURES.items() if name in present and name not in _NOT_PER_CALL]
    documents = {document.document_id: place for place, document in enumerate(results.documents)}
    segments: dict[tuple[str, str], int] = {}
    case_segments = {
        case.case_id: [segments.setdefault(segment, len(segments)) for segment in case.labels.items()]
        for case in results.cases
    }
    return {
        "targets": results.roster.targets,
        "repeats": results.roster.repeats,
        "documents": list(documents),
        "segments": list(segments),
        "measures": [[m.name, m.title.removesuffix(", median"), m.unit] for m in measures],
        "cases": [[case, case_segments[case], *_case_text(case, prose)] for case in results.roster.cases],
        "calls": [_call(call, measures, documents) for call in calls(results)],
        "answers": list(_answers(prose)),
    }


def _case_text(case_id: str, prose: Prose) -> list[Any]:
    query, key = prose.questions.get(case_id), prose.keys.get(case_id)
    expected = [*filter(None, [key.expected, *key.points])] if key else []
    if key and key.refusal_expected:
        expected.append("(a refusal)")
    return [query and query.question, query and query.as_of and str(query.as_of), expected]


def _call(call: Call, measures: Sequence[Measure], documents: Mapping[str, int]) -> list[Any]:
    values = [None if (value := measure.value(call)) is None else _short(value) for measure in measures]
    cited = [[documents.get(passage.document_id or ""), passage.page] for passage in call.capture.citations]
    error = call.capture.error
    return [call.score.verdict, values, cited, error and f"{error.kind} {error.status or ''}".strip()]


def _short(value: float) -> float:
    return float(f"{value:.4g}") if isinstance(value, float) and not value.is_integer() else int(value)


def _answers(prose: Prose) -> Iterator[list[Any]]:
    for answer, reason in prose.answers or ():
        yield [answer.text, reason, [citation.excerpt for citation in answer.citations]]
