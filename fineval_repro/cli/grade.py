import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from fineval_repro.messages import counted

if TYPE_CHECKING:
    from fineval_repro.api import GradedAnswer

_CITATION_MEASURES = {
    "cite_valid": "Cites a gold document",
    "page_valid": "Cites a gold page",
    "rules_met": "Meets citation rules",
    "sourced_but_wrong": "Sourced but wrong",
}


def grade(
    suite: Annotated[Path, typer.Argument(help="The questions and expected answers.")],
    answers: Annotated[
        Path, typer.Argument(help="A table with the columns id and answer. An id may repeat.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line for each answer.")] = False,
) -> None:
    """Score a file of answers against a suite, with no project."""
    from fineval_repro.api import grade_files

    graded = grade_files(suite, answers)
    if as_json:
        for answer in graded:
            print(_json_line(answer))
    else:
        _print_table(graded)


def _json_line(answer: "GradedAnswer") -> str:
    grading = answer.grading
    fields = ("verdict", "passed", "certain", "method", "direction", "scale_slip", "reason")
    error_size = grading.error_size and grading.error_size.model_dump()
    graded = {name: getattr(grading, name) for name in fields} | {"error_size": error_size}
    cited = {name: getattr(answer, name) for name in _CITATION_MEASURES}
    return json.dumps({"id": answer.id, **graded, **cited})


def _print_table(graded: list["GradedAnswer"]) -> None:
    from fineval_repro.report.document import Cell, Grid, Row, Section
    from fineval_repro.report.terminal import print_sections

    rows = [
        Row(answer.id, [Cell(text) for text in (each.verdict, _yes_no(each.passed), _yes_no(each.certain))])
        for answer in graded
        for each in [answer.grading]
    ]
    doubts = [f"{each.id}: {each.grading.reason}" for each in graded if not each.grading.certain]
    sections = [
        Section("answers", "Answers", [Grid("id", ("verdict", "passed", "certain"), rows)]),
        Section("uncertain", "Uncertain verdicts, for a person to look at", findings=doubts),
        Section("totals", "Totals", findings=list(_totals(graded))),
    ]
    print_sections(section for section in sections if not section.is_empty)


def _yes_no(value: bool) -> str:
    return "yes" if value else "no"


def _totals(graded: list["GradedAnswer"]) -> Iterable[str]:
    from fineval_repro.format.scores import Verdict

    verdicts = Counter(each.grading.verdict for each in graded)
    counts = ", ".join(
        f"{verdicts[verdict]:,} {verdict}" for verdict in get_args(Verdict) if verdict in verdicts
    )
    yield f"{counted(len(graded), 'answer')}: {counts}"
    scored = [each for each in graded if each.grading.method]
    rates = {
        "Passed": [each.grading.passed for each in scored],
        "Declined when it should": [each.grading.passed for each in scored if each.should_decline],
        "Declined when it should not": [
            each.grading.verdict == "refused" for each in scored if not each.should_decline
        ],
        "Uncertain": [not each.grading.certain for each in scored],
    }
    for measure, title in _CITATION_MEASURES.items():
        rates[title] = [value for each in graded if (value := getattr(each, measure)) is not None]
    for name, values in rates.items():
        if values:
            yield f"{name}: {sum(values):,} of {len(values):,} ({sum(values) / len(values):.1%})"
