"""A comparison of two runs as sections."""

from collections.abc import Iterator

from fineval_repro.analysis.comparison import Comparison, TargetComparison
from fineval_repro.analysis.measures import MEASURES
from fineval_repro.report.cells import figure_cell
from fineval_repro.report.checks import explanations, identical_answers
from fineval_repro.report.differences import EXPLANATION, conclusions, difference_grids
from fineval_repro.report.document import Grid, Row, Section
from fineval_repro.wording import counted, some

MOST_CASES_NAMED = 30


def comparison_sections(comparison: Comparison) -> Iterator[Section]:
    changed = [target.other for target in comparison.targets if target.changed_calls]
    findings = [*explanations(comparison.differences, changed)] or ["The inputs are the same."]
    if comparison.unpaired_targets:
        findings.append(f"In one run only, and not compared: {some(comparison.unpaired_targets)}.")
    if not comparison.comparable:
        findings.append(
            f"Compared as asked, on {counted(comparison.common_cases, 'common case')}. "
            "A change below may come from these differences and not from the target."
        )
    yield Section("inputs", f"From {comparison.base} to {comparison.other}", findings=findings)
    yield from map(_target, sorted(comparison.targets, key=lambda target: not target.changed_calls))


def _target(target: TargetComparison) -> Section:
    usage = [
        Row(MEASURES[name].title, [figure_cell(figure, MEASURES[name]) for figure in figures])
        for name, figures in target.usage.items()
    ]
    flips = {"Went up": target.up, "Went down": target.down}
    findings = [
        *conclusions(target),
        *(f"{way}: {some(cases, MOST_CASES_NAMED)}." for way, cases in flips.items() if cases),
        f"Calls with another verdict, score or citation: {target.changed_calls:,} of {target.calls:,}.",
        *identical_answers(target.identical_answers, target.calls),
    ]
    title = target.other if target.base == target.other else f"From {target.base} to {target.other}"
    grids = [*difference_grids(target), Grid("", ["From", "To"], usage)]
    return Section(f"target-{target.other}", title, grids, findings, EXPLANATION)
