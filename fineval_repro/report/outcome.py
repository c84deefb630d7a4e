"""A run on one screen: each target's headline with its change, and where it is weakest."""

from collections.abc import Iterator

from fineval_repro.analysis.changes import causes
from fineval_repro.analysis.comparison import headline_change
from fineval_repro.analysis.measures import MEASURES
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Difference, Summary
from fineval_repro.messages import counted, some
from fineval_repro.report.document import NO_DATA, Cell, Grid, Row, Section, figure_cell
from fineval_repro.report.grades import whose_verdicts

_WEAKEST_SHOWN, _TARGETS_WITH_WEAKEST, _CAUSES_SHOWN, _GRADE_LINES_SHOWN = 3, 4, 4, 6


def outcome_sections(summary: Summary, runs: tuple[Run, Run] | None = None) -> Iterator[Section]:
    """`runs` are the last one and this one."""
    measure, rows = MEASURES[summary.headline], []
    for target, figures in summary.total.figures.items():
        cells = {measure.title: figure_cell(figures.get(measure.name), measure)}
        if runs:
            cells["Since the last run"] = _change(headline_change(*runs, target), measure.name)
        for title, name in (("Failed", "errors"), ("Uncertain", "uncertain")):
            cells[title] = Cell(f"{figures[name].total:,.0f}") if name in figures else NO_DATA
        rows.append(Row(target, list(cells.values())))
    findings = [*list(whose_verdicts(summary))[-_GRADE_LINES_SHOWN:], *(_since(*runs) if runs else ())]
    yield Section(
        "result", f"Result on {counted(summary.cases, 'case')}", [Grid("", list(cells), rows)], findings
    )
    # The system under test is usually listed after its baselines.
    targets = list(summary.total.figures)[-_TARGETS_WITH_WEAKEST:]
    if weakest := [
        (target, some(found)) for target in targets if (found := weakest_segments(summary, target))
    ]:
        yield Section("weakest", "Weakest segments", fields=weakest)


def _change(found: Difference | None, headline: str) -> Cell:
    if found is None:
        return Cell("new")
    test, basis = found.test, "" if found.measure == headline else " by the rules"
    if not test.up + test.down:
        return Cell(f"no change{basis}")
    chance = "beyond chance" if test.is_significant else "within chance"
    return Cell(f"{found.value * 100:+.1f}", f"({test.up:,} up, {test.down:,} down; {chance}){basis}")


def _since(last: Run, run: Run) -> Iterator[str]:
    if last.places.keys().isdisjoint(run.places):
        return
    pairs = [(name, name) for name in run.roster.targets if name in last.roster.targets]
    found = [
        each.detail if each.target and each.detail != each.target else str(each)
        for each in causes(last, run, pairs)
        if each.is_certain and each.kind != "other versions"
    ]
    yield f"The last run is {last.name}." + (" Changed since:" if found else "")
    yield from (f"- {cause}" for cause in found[:_CAUSES_SHOWN])
    if len(found) > _CAUSES_SHOWN:
        yield f"- and {len(found) - _CAUSES_SHOWN} more, which `compare` lists"


def weakest_segments(summary: Summary, target: str) -> list[str]:
    """By the hopeful end of the interval, so that one missed case does not lead the list."""
    measure = MEASURES[summary.headline]
    sign, found = -1 if measure.better == "lower" else 1, []
    total = summary.total.figures[target].get(measure.name)
    for segment in summary.segments[:-1]:
        figure = segment.figures[target].get(measure.name)
        if total and figure and sign * (figure.value or 0) < sign * (total.value or 0):
            cell, hope = figure_cell(figure, measure), figure.high if sign > 0 else figure.low
            found.append((sign * (hope or 0), f"{segment.name} {cell.text} ({cell.detail.split()[0]})"))
    return [text for _, text in sorted(found)[:_WEAKEST_SHOWN]]
