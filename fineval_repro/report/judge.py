"""A pairwise judge's result as a section."""

from collections.abc import Iterator, Sequence

from fineval_repro.analysis.judging import CALIBRATION_CASES
from fineval_repro.records.summary import SIGNIFICANCE, JudgedTargets
from fineval_repro.report.cells import agreement_cell, p_clause, share_cell
from fineval_repro.report.document import Cell, Grid, Row, Section

_EXPLANATION = (
    "A model saw each pair of answers in both orders. A win in both counts 1, and a tie or a flip a half. "
    "An unreadable verdict is an error, not a tie, and is in no other figure."
)


def judge_section(judged: Sequence[JudgedTargets]) -> Section:
    uncalibrated = "" if all(pair.calibrated for pair in judged) else " (uncalibrated)"
    findings = [f"{pair.second} against {pair.first}: {text}" for pair in judged for text in _warnings(pair)]
    return Section("judge", f"Model judge{uncalibrated}", [*map(_grid, judged)], findings, _EXPLANATION)


def _grid(pair: JudgedTargets) -> Grid:
    cells = {
        f"Prefers {pair.second}": share_cell(pair.preference),
        "Cases won and lost": Cell(f"{pair.wins.up:,}/{pair.wins.down:,}", p_clause(pair.wins.p)),
        "Errors": Cell(f"{pair.errors:,}", f"of {pair.pairs:,}"),
        "Verdicts that flip with order": share_cell(pair.flips),
        "Flips toward the first and second shown": Cell(
            f"{pair.position.up:,}/{pair.position.down:,}", p_clause(pair.position.p)
        ),
        "Prefers the longer answer": share_cell(pair.length.longer),
        f"People prefer {pair.second}": share_cell(pair.people_preference),
        "Agrees with people": agreement_cell(pair.with_people),
    }
    rows = [Row(heading, [cell]) for heading, cell in cells.items()]
    return Grid("", [f"{pair.second} against {pair.first}"], rows)


def _warnings(pair: JudgedTargets) -> Iterator[str]:
    if not pair.calibrated:
        yield (
            "uncalibrated, so it cannot drive a gate. That takes people's preferences on "
            f"{CALIBRATION_CASES} or more of the judged cases, and not all the same."
        )
    if pair.position.is_significant:
        place = "first" if pair.position.up > pair.position.down else "second"
        yield f"order bias. The judge favours the answer shown {place} ({p_clause(pair.position.p)})."
    length = pair.length
    if length.is_biased:
        control = "more than people do" if length.control == "people" else "whichever target wrote it"
        yield f"length bias. The judge favours the longer answer {control} ({p_clause(length.p)})."
    elif (
        length.control == "none"
        and length.p < SIGNIFICANCE
        and length.longer
        and (length.longer.value or 0) > 0.5
    ):
        yield (
            f"the judge leans toward the longer answer ({p_clause(length.p)}), but one target nearly always "
            "wrote it. Only people's preferences can tell whether that is bias or quality."
        )
