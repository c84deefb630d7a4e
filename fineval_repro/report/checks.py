"""Gates and a reproduction's verdict as sections."""

from collections.abc import Iterator, Sequence

from fineval_repro.analysis.causes import Cause
from fineval_repro.analysis.gates import GateResult, Reading
from fineval_repro.analysis.measures import MEASURES, Measure
from fineval_repro.analysis.outcomes import ChangedCall
from fineval_repro.analysis.reproduction import Reproduction
from fineval_repro.records.gates import Gate
from fineval_repro.report.cells import amount, p_clause
from fineval_repro.report.document import Section
from fineval_repro.wording import counted, some

MOST_CALLS_NAMED = 12


def gates_section(results: Sequence[GateResult]) -> Section:
    failed = sum(not result.passed for result in results)
    title = f"Gates: {failed} of {len(results)} failed" if failed else f"Gates: {len(results)} passed"
    return Section("gates", title, findings=[_gate(result) for result in results])


def _gate(result: GateResult) -> str:
    gate, measure = result.gate, MEASURES[result.gate.measure]
    rule = _regression(gate, measure) if result.is_regression else _limits(gate, measure)
    place = f" in {gate.segment}" if gate.segment else ""
    head = f"{'ok' if result.passed else 'FAILED':6} {result.target}: {measure.name}{place} {rule}"
    if result.problem:
        return f"{head}: {result.problem}."
    skipped = f"; no data in {some(result.without_data)}" if result.without_data else ""
    if len(result.readings) + len(result.without_data) == 1:
        return f"{head}: {_reading(result.readings[0], measure)}."
    if result.passed:
        return f"{head}: holds in {counted(len(result.readings), 'segment')}{skipped}."
    failing = [f"{r.segment} {_reading(r, measure)}" for r in result.readings if not r.passed]
    return f"{head}: {some(failing)}{skipped}."


def _limits(gate: Gate, measure: Measure) -> str:
    limits = {"at least": gate.at_least, "at most": gate.at_most}
    return " and ".join(
        f"{word} {_exact(limit, measure)}" for word, limit in limits.items() if limit is not None
    )


def _regression(gate: Gate, measure: Measure) -> str:
    margin = _exact(gate.margin or 0, measure).replace("%", " points")
    worse = f"at most {margin} worse" if gate.margin else "no worse"
    chance = ", unless within chance" if gate.only_significant else ""
    return f"{worse} than {gate.against}{' on common cases' if gate.common else ''}{chance}"


def _reading(reading: Reading, measure: Measure) -> str:
    now = _exact(reading.figure.value or 0, measure)
    if reading.baseline is None:
        return f"{now} (n={reading.figure.n:,})"
    test = f", {p_clause(reading.test.p_adjusted)}" if reading.test else ""
    return f"{_exact(reading.baseline.value or 0, measure)} to {now} (n={reading.figure.n:,}{test})"


def _exact(value: float, measure: Measure) -> str:
    """So that 79.6% is not shown as 80% when it fails a floor of 80%."""
    return f"{value * 100:.4g}%" if measure.is_proportion else amount(value, measure)


def reproduction_section(found: Reproduction) -> Section:
    calls = counted(found.outcomes.calls, "call")
    notes = [f"Not in the published run: {some(found.new_targets)}."] if found.new_targets else []
    notes += identical_answers(found.outcomes.identical_answers, found.outcomes.calls)
    if found.has_same_result:
        notes += explanations(found.causes, ())
        verdict = "is reproduced" if found.is_same_experiment else "has the same result, from other inputs"
        findings = [f"The same verdicts, scores and citations in all {calls}.", *notes]
        return Section("reproduction", f"The published run {found.published} {verdict}", findings=findings)
    changed = found.outcomes.changed
    targets = list(dict.fromkeys(call.target for call in changed))
    findings = [*explanations(found.causes, targets), *found.gaps, *notes]
    if changed:
        findings.append(f"Different: {len(changed):,} of {calls}.")
        # A changed verdict says more than a changed citation.
        named = sorted(changed, key=lambda call: call.before == call.after)[:MOST_CALLS_NAMED]
        findings += [_changed_call(call) for call in named]
    if len(changed) > MOST_CALLS_NAMED:
        findings.append(f"{len(changed) - MOST_CALLS_NAMED:,} more are in work/check/differences.jsonl.")
    return Section(
        "reproduction", f"The result differs from the published run {found.published}", findings=findings
    )


def explanations(causes: Sequence[Cause], changed_targets: Sequence[str]) -> Iterator[str]:
    if unexplained := [name for name in changed_targets if not any(c.explains(name) for c in causes)]:
        yield f"Cause: same inputs, different answers: {some(unexplained)}."
    for cause in causes:
        yield f"{'Cause' if any(map(cause.explains, changed_targets)) else 'Noted'}: {cause}."


def identical_answers(identical: int | None, calls: int) -> list[str]:
    return [] if identical is None else [f"Identical answers, by their hashes: {identical:,} of {calls:,}."]


def _changed_call(call: ChangedCall) -> str:
    if call.before != call.after:
        change = f"{call.before} to {call.after}"
    else:
        change = some([*(["other citations"] if call.other_citations else []), *call.measures], 4)
    return f"- {call.case_id}, {call.target}{f', repeat {call.repeat}' if call.repeat > 1 else ''}: {change}"
