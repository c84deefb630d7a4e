"""A reproduction's verdicts, as a section."""

from collections.abc import Iterator

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.analysis.outcomes import ChangedCall
from fineval_repro.analysis.reproduction import Remedy, Reproduction, TargetVerdict
from fineval_repro.messages import counted, some
from fineval_repro.report.comparison import explanations, identical_answers
from fineval_repro.report.document import Section, difference_cell, p_clause, percent

_MOST_CALLS_NAMED = 8
_ORIGINS = {
    "the same calls": " These are the published calls, scored again: nothing was asked anew.",
    "recorded": " Its answers were read from a file and scored again: nothing was asked anew.",
    "asked again": "",
}


def reproduction_section(found: Reproduction) -> Section:
    varying = [each.target for each in found.targets if each.verdict == "differs"]
    findings = [*(_target(each, found.margin) for each in found.targets), *_ranking(found), *found.gaps]
    if found.lacks_grades:
        findings.append(
            "The published headline rests on grades that were not given alike here, and is untested."
        )
    if found.not_tried:
        findings.append(f"Not tried, as params.yaml lacks them: {some(found.not_tried)}.")
    if found.new_targets:
        findings.append(f"Not in the published run: {some(found.new_targets)}.")
    findings += explanations(found.causes, varying)
    findings += identical_answers(found.outcomes.identical_answers, found.outcomes.calls)
    # A changed verdict says more than a changed citation.
    changed = sorted(
        (c for c in found.outcomes.changed if c.target in varying), key=lambda c: c.before == c.after
    )
    findings += map(_changed_call, changed[:_MOST_CALLS_NAMED])
    if len(found.outcomes.changed) > min(len(changed), _MOST_CALLS_NAMED):
        findings.append("work/check/differences.jsonl lists every call that differs.")
    return Section("reproduction", _title(found), findings=findings)


def _title(found: Reproduction) -> str:
    run = f"published run {found.published}"
    if found.verdict == "differs":
        return f"The result differs from the {run}"
    if found.verdict == "inconclusive":
        return f"It is inconclusive whether the {run} holds"
    asked = [each for each in found.targets if each.origin == "asked again"]
    if not asked:
        return f"The {run} was only scored again, with the same result"
    if not found.is_same_experiment:
        return f"The {run} has the same result, from other inputs"
    published = len(found.targets) + len(found.not_tried)
    part = f" for {len(asked)} of its {published} targets" if len(asked) < published else ""
    return f"The {run} is reproduced{part}" + ", in the rules' verdicts alone" * found.lacks_grades


def _target(found: TargetVerdict, margin: float) -> str:
    head, difference = f"{found.target}: {found.verdict}.", found.difference
    if found.verdict == "identical":
        return f"{head} Every call has the same verdict, scores and citations.{_ORIGINS[found.origin]}"
    cell = difference_cell(difference)
    change = (
        f"{MEASURES[difference.measure].title} went from {percent(difference.base)} to "
        f"{percent(difference.other)}: {cell.text} points {cell.detail}, "
        f"{p_clause(difference.test.p_adjusted)}, with {counted(found.changed_calls, 'call')} changed."
    )
    within = (
        f" That is within the margin of {margin * 100:g} points." if found.verdict == "consistent" else ""
    )
    return f"{head} {change}{within}{_remedy(found.remedy) if found.remedy else ''}{_ORIGINS[found.origin]}"


def _remedy(remedy: Remedy) -> str:
    if remedy.cases:
        return f" Repeats cannot settle it: that takes about {remedy.cases:,} cases, or a wider margin."
    where = "in the published run and here" if remedy.on_both_sides else "here (`run.repeats`)"
    return f" About {remedy.repeats} repeats {where} would settle it."


def _ranking(found: Reproduction) -> Iterator[str]:
    if pairs := [f"{better} is no longer ahead of {worse}" for better, worse in found.reversed_pairs()]:
        yield f"The published ranking does not hold: {some(pairs, 4)}."
    elif len(found.targets) > 1:
        yield "The published ranking holds."


def _changed_call(call: ChangedCall) -> str:
    if call.before != call.after:
        change = f"{call.before} to {call.after}"
    else:
        change = some([*(["other citations"] if call.other_citations else []), *call.measures], 4)
    return f"- {call.case_id}, {call.target}{f', repeat {call.repeat}' if call.repeat > 1 else ''}: {change}"
