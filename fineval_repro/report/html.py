"""Self-contained HTML pages. Templates escape every value, and a page may run only its own script."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fineval_repro.analysis.cases import call_details
from fineval_repro.analysis.measures import MEASURES, Call, Measure, calls, measures_with
from fineval_repro.format.calls import ANSWERS, QUESTIONS, Query
from fineval_repro.format.keys import KEYS, Key
from fineval_repro.format.manifest import PublicExport
from fineval_repro.format.run import Run
from fineval_repro.format.scores import REASONS
from fineval_repro.format.summary import Summary
from fineval_repro.report.document import Row, Section, figure_cell
from fineval_repro.report.imported import imported_sections
from fineval_repro.report.provenance import overview, provenance_sections, revisions
from fineval_repro.report.sections import headline_segments, summary_sections

_HERE = Path(__file__).parent


def render_page(name: str, **values: Any) -> str:
    """Fill templates/NAME.html, with the styles and assets/NAME.js, if there is one, inside it."""
    style = "".join(_asset(sheet) for sheet in ("base.css", "report.css"))
    script = _asset(f"{name}.js") if (_HERE / "assets" / f"{name}.js").exists() else ""
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _environment().get_template(f"{name}.html")
    return template.render(style=Markup(style), script=Markup(script), script_hash=script_hash, **values)


def fragment(sections: Iterable[Section]) -> str:
    """For a notebook, which brings its own styles."""
    return _environment().get_template("fragment.html").render(sections=sections)


def _asset(name: str) -> str:
    return (_HERE / "assets" / name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


# The verdict says these already, or they describe many calls and not one.
_NOT_PER_CALL = ("incorrect", "errors", "declined_rightly", "declined_wrongly", "latency_p95_ms")


def case_data(run: Run, summary: Summary) -> dict[str, Any]:
    """For the table of cases, with whatever text the run has. Rows are lists, which keeps a page small."""
    questions, keys = run.by_case(QUESTIONS), run.by_case(KEYS)
    present = {name for figures in summary.total.figures.values() for name in figures}
    measures = [
        m
        for name, m in measures_with(summary.own_measures).items()
        if name in present and name not in _NOT_PER_CALL
    ]
    documents = {document.document_id: place for place, document in enumerate(run.documents)}
    segments: dict[tuple[str, str], int] = {}
    case_segments = {
        case.case_id: [segments.setdefault(segment, len(segments)) for segment in case.labels.items()]
        for case in run.cases
    }
    return {
        "targets": run.roster.targets,
        "headline": summary.headline if summary.grading else "passed",
        "repeats": run.roster.repeats,
        "documents": list(documents),
        "segments": list(segments),
        "measures": [[m.name, m.title.removesuffix(", median"), m.unit] for m in measures],
        "cases": [
            [case, case_segments[case], *_case_text(questions.get(case), keys.get(case))]
            for case in run.roster.cases
        ],
        "calls": [_call(call, measures, documents, bool(summary.grading)) for call in calls(run)],
        "answers": list(_answers(run)),
    }


def _case_text(query: Query | None, key: Key | None) -> list[Any]:
    evidence = [[each.document_id, each.page, each.snippet] for each in key.evidence] if key else []
    return [
        query and query.question,
        query and query.as_of and str(query.as_of),
        key.in_words() if key else [],
        evidence,
    ]


def _call(
    call: Call, measures: Sequence[Measure], documents: Mapping[str, int], is_graded: bool
) -> list[Any]:
    values = [None if (value := measure.value(call)) is None else _short(value) for measure in measures]
    cited = [[documents.get(passage.document_id or ""), passage.page] for passage in call.capture.citations]
    error = call.capture.error
    row = [call.score.verdict, values, cited, error and f"{error.kind} {error.status or ''}".strip()]
    return [call.graded.best, *row[1:], call.graded.source] if is_graded and call.graded.best else row


def _short(value: float) -> float:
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


def report_page(run: Run, summary: Summary, export: PublicExport) -> str:
    return render_page(
        "report",
        export=export,
        overview=overview(run, summary),
        is_private=run.has(REASONS),
        targets=[target.name for target in summary.targets],
        chart=_chart(summary),
        sections=[*summary_sections(summary), *imported_sections(run)],
        revisions=list(revisions(run)),
        data=case_data(run, summary),
        provenance=provenance_sections(run, summary, export),
    )


def _chart(summary: Summary) -> list[tuple[str | None, list[Row]]]:
    """The headline measure's rows, label by label. The total's label is None."""
    measure = MEASURES[summary.headline]
    return [
        (
            label,
            [
                Row(
                    segment.value or segment.name,
                    [figure_cell(figures.get(measure.name), measure) for figures in segment.figures.values()],
                    is_minor=is_minor,
                )
                for segment, is_minor in segments
            ],
        )
        for label, segments in groupby(headline_segments(summary, measure), lambda each: each[0].label)
    ]
