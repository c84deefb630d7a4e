"""Whose verdicts a headline rests on, in words."""

from collections.abc import Iterator

from fineval_repro.format.summary import Agreement, Estimate, Summary
from fineval_repro.messages import counted
from fineval_repro.report.document import agreement_cell, percent

SOURCES = {"person": "people", "model": "a model", "imported": "another harness", "rules": "the rules"}
_AGREEMENTS = {
    "model_with_people": "Model with people",
    "model_with_rules": "Model with the scorer",
    "imported_with_people": "Other harness with people",
    "imported_with_rules": "Other harness with the scorer",
}


def whose_verdicts(summary: Summary) -> Iterator[str]:
    if (grading := summary.grading) is None:
        return
    for target, sources in grading.sources.items():
        if set(sources) - {"rules"}:
            counts = ", ".join(f"{sources[by]:,} by {whom}" for by, whom in SOURCES.items() if by in sources)
            rules = summary.total.figures[target].get("passed")
            alone = f" The rules alone give {percent(rules.value or 0)}." if rules else ""
            overturned = f"the rules are overturned on {grading.overturned[target]:,}"
            yield f"{target}: of the verdicts, {counts}; {overturned}.{alone}"
        if estimate := grading.estimates.get(target):
            yield f"{target}: {_estimate(estimate)}"
    if model := grading.model:
        failed = f", and failed on {model.failed:,}, which keep the rules' verdict" if model.failed else ""
        yield f"The model {model.name} was asked about {counted(model.asked, 'answer')}{failed}."
    if (
        any("model" in sources for sources in grading.sources.values())
        or "model_with_people" in grading.agreement
    ):
        found = grading.agreement.get("model_with_people")
        cell = found and agreement_cell(found)
        yield (
            f"The model agrees with people on {cell.text} ({cell.detail})."
            if cell
            else "No person has checked the model's grades."
        )


def _estimate(found: Estimate) -> str:
    if found.value is None or found.low is None or found.high is None:
        return f"no estimate yet, as the sample lacks {counted(found.ungraded, 'verdict')} by people."
    reach = f"{percent(found.value)} ({found.low * 100:.0f}-{found.high * 100:.0f})"
    return f"people would pass an estimated {reach} of all cases, by a random sample of {found.cases:,}."


def agreements(summary: Summary) -> dict[str, Agreement]:
    found = {}
    if people := summary.people:
        found["Scorer with people"] = people.with_scorer
        found["Scorer, where certain"] = people.with_certain_scorer
        found["Graders with each other"] = people.between_graders
    others = summary.grading.agreement if summary.grading else {}
    return found | {title: others[name] for name, title in _AGREEMENTS.items() if name in others}
