"""Gates: finding mistakes in them before anything is spent, and applying them to a run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fineval_repro.analysis.cases import COLUMNS
from fineval_repro.analysis.changes import causes, edited_measures
from fineval_repro.analysis.comparison import common_cases, shared_verdicts, side
from fineval_repro.analysis.measures import BEST, MEASURES, Measure, unknown_measure
from fineval_repro.analysis.people import summarize_judge
from fineval_repro.analysis.statistics import holm, paired_test, rounded
from fineval_repro.analysis.table import Column, Segment, Side, Table, are_alike, every_segment, whole
from fineval_repro.analysis.verdicts import Verdicts
from fineval_repro.archives import PREVIOUS
from fineval_repro.errors import InputError
from fineval_repro.format.run import Run
from fineval_repro.format.settings import Gate, Settings
from fineval_repro.format.summary import TOTAL, Figure, SignTest
from fineval_repro.messages import counted, some

# Fine enough to see one call in millions, and coarse enough that 0.8 less 0.6 equals 0.2.
_PLACES = 9
_MOST_FAILED = 0.1


@dataclass(frozen=True)
class Reading:
    """A gate's measure in one segment."""

    segment: str
    figure: Figure
    passed: bool
    baseline: Figure | None = None
    test: SignTest | None = None


@dataclass(frozen=True)
class GateResult:
    """Of one target, and of either a gate's limits or its regression."""

    gate: Gate
    target: str
    is_regression: bool
    measure: Measure
    readings: Sequence[Reading] = ()
    without_data: Sequence[str] = ()
    """The segments of a `label=*` gate to which the measure does not apply."""
    problem: str | None = None
    remark: str | None = None
    """What was left out, or why there is nothing to hold it against."""
    baseline: str | None = None
    is_stale: bool = False
    """The target is unidentified, and was not asked just now."""

    @property
    def passed(self) -> bool:
        return self.problem is None and all(reading.passed for reading in self.readings)


class _NoVerdictError(Exception):
    """The gate cannot be judged."""


def apply_gates(
    gates: Sequence[Gate], run: Run, baselines: Mapping[str, Run | None], stale: Collection[str] = ()
) -> Iterator[GateResult]:
    """The gates have passed `check_gates`, and `baselines` has every run that one is against.

    A gate speaks of a system as it is now, which the answers of the `stale` targets may not show.
    """
    for gate in gates:
        for target in [gate.target] if gate.target else run.roster.targets:
            has_limits = gate.at_least is not None or gate.at_most is not None
            for is_regression in [False] * has_limits + [True] * bool(gate.against):
                baseline = baselines[gate.against or ""] if is_regression else None
                result = GateResult(gate, target, is_regression, _measure(gate, target, run, baseline))
                if target in stale:
                    yield replace(
                        result, problem="it is unidentified, and this command did not ask it", is_stale=True
                    )
                elif gate.against == PREVIOUS and is_regression and _is_first(result, run, baseline):
                    yield replace(result, remark="there is no earlier run of it to compare with")
                else:
                    yield _apply(result, run, baseline)


def _measure(gate: Gate, target: str, run: Run, baseline: Run | None) -> Measure:
    if gate.measure:
        return Table.of(run).known[gate.measure]
    if baseline and target in baseline.roster.targets:
        return shared_verdicts(baseline, run, (target, target))
    return BEST if Verdicts.of(run).lead else MEASURES["passed"]


def _is_first(result: GateResult, run: Run, previous: Run | None) -> bool:
    """A target that takes another's place may only have been renamed, and so is not taken for new."""
    if previous is None or result.measure.name not in Table.of(previous).known:
        return True
    return set(previous.roster.targets) <= set(run.roster.targets) - {result.target}


def _apply(result: GateResult, run: Run, baseline: Run | None) -> GateResult:
    gate, target, measure = result.gate, result.target, result.measure
    if baseline:
        left_out = len(run.places.keys() ^ baseline.places.keys())
        remark = f"left out {counted(left_out, 'case')} that only one of the runs has" if left_out else None
        result = replace(result, baseline=baseline.name, remark=remark)
    try:
        for each in filter(None, (run, baseline)):
            _require_target(measure, target, each)
        found = (
            _regressions(gate, measure, target, run, baseline)
            if baseline
            else _limits(gate, measure, target, run)
        )
    except _NoVerdictError as error:
        return replace(result, problem=str(error))
    readings = [reading for reading in found if isinstance(reading, Reading)]
    if not readings:
        return replace(result, problem="no data: the measure applies to none of these calls")
    return replace(result, readings=readings, without_data=[name for name in found if isinstance(name, str)])


def _require_target(measure: Measure, target: str, run: Run) -> None:
    if target not in run.roster.targets:
        raise _NoVerdictError(f"{run.name} has no such target; it has {some(run.roster.targets)}")
    if measure.name == BEST.name and Verdicts.of(run).lack_the_models:
        raise _NoVerdictError(f"the grader gave no verdict on over a tenth of its answers in {run.name}")
    if measure.topic != "judge":
        return
    for pair in summarize_judge(run):
        if target in (pair.first, pair.second) and not pair.calibrated:
            raise _NoVerdictError("the judge is uncalibrated: its agreement with people is not measured")
        if target in (pair.first, pair.second) and (pair.with_people.kappa or 0) <= 0:
            raise _NoVerdictError("the judge agrees with people no more than chance would")


def _segments(gate: Gate, labels: Sequence[Mapping[str, str]]) -> list[Segment]:
    if gate.segment is None or gate.segment == TOTAL:
        return [whole(len(labels))]
    label, _, value = (part.strip() for part in gate.segment.partition("="))
    by_label = every_segment(labels)
    if label not in by_label:
        raise _NoVerdictError(f"no case has the label {label!r}; they have {some(list(by_label)) or 'none'}")
    if chosen := [segment for segment in by_label[label] if value in ("*", segment.value)]:
        return chosen
    raise _NoVerdictError(f"there is no such segment; there are {some([s.name for s in by_label[label]])}")


def _limits(gate: Gate, measure: Measure, target: str, run: Run) -> list[Reading | str]:
    """A reading for each segment, or only its name if it has no data."""
    calls = Side(Table.of(run), target, range(len(run.places)))
    column = Table.of(run).column(target, measure).unflattered()
    found: list[Reading | str] = []
    for segment in _segments(gate, Table.of(run).labels):
        figure = column.figure(segment.cases)
        if figure and figure.value is not None:
            _require_enough(segment, calls, column)
            value = _unrounded(figure, column.measure)
            above = gate.at_least is None or round(value - gate.at_least, _PLACES) >= 0
            below = gate.at_most is None or round(value - gate.at_most, _PLACES) <= 0
            found.append(Reading(segment.name, figure, above and below))
        else:
            found.append(_without_data(segment, calls))
    return found


def _require_enough(segment: Segment, calls: Side, column: Column) -> None:
    """A measure that leaves out the failed calls says little of a run that has many."""
    failed = calls.table.column(calls.target, MEASURES["errors"]).repeats
    cases = [calls.cases[place] for place in segment.cases]
    pairs = list(zip(failed, column.repeats, strict=True))
    if any(errors[case] and values[case] is not None for errors, values in pairs for case in cases):
        return
    lost = sum(bool(errors[case]) and values[case] is None for errors, values in pairs for case in cases)
    if lost > _MOST_FAILED * (total := len(cases) * len(pairs)):
        raise _NoVerdictError(
            f"{lost:,} of {total:,} calls failed in {segment.name}, and the measure leaves them out"
        )


def _without_data(segment: Segment, calls: Side) -> str:
    failed = calls.table.column(calls.target, MEASURES["errors"]).by_case
    if all(failed[calls.cases[place]] == 1 for place in segment.cases):
        raise _NoVerdictError(f"no data: every call failed in {segment.name}")
    return segment.name


def _regressions(gate: Gate, measure: Measure, target: str, run: Run, baseline: Run) -> list[Reading | str]:
    changed = [cause for cause in causes(baseline, run, []) if cause.may_change_the_measurement]
    if changed and not gate.common and not any(cause.is_certain for cause in changed):
        raise _NoVerdictError(
            f"nothing here shows whether the runs have the same {' and '.join(c.kind for c in changed)}. "
            "Get the earlier run's store with `pull`, or set `common: true` to compare them all the same"
        )
    differing = list(map(str, changed))
    differing += [f"the code of {measure.name}"] * (measure.name in edited_measures(baseline, run))
    if differing and not gate.common:
        raise _NoVerdictError(
            f"the runs differ in {'; '.join(differing)}. Set `common: true` to compare their common cases"
        )
    cases = common_cases(baseline, run)
    if not cases:
        raise _NoVerdictError("the runs have no case in common")
    sides = side(baseline, target, cases), side(run, target, cases)
    columns = [each.table.column(target, measure).unflattered() for each in sides]
    changes = [
        None if a is None or b is None else rounded(b - a)
        for a, b in zip(*(each.values(measure) for each in sides), strict=True)
    ]
    segments = _segments(gate, [Table.of(run).labels[place] for place in sides[1].cases])
    tests = holm(
        [
            paired_test(
                [c for place in each.cases if (c := changes[place]) is not None], are_alike=are_alike(*sides)
            )
            for each in segments
        ]
    )
    found: list[Reading | str] = []
    for segment, test in zip(segments, tests, strict=True):
        paired = [place for place in segment.cases if changes[place] is not None]
        before, after = (
            column.figure([each.cases[place] for place in paired])
            for column, each in zip(columns, sides, strict=True)
        )
        if before and after:
            _require_enough(segment, sides[1], columns[1])
            has_regressed = _worsening(measure, before, after) > gate.margin
            fails = has_regressed and (test.is_significant or not gate.only_significant)
            found.append(
                Reading(
                    segment.name,
                    after,
                    not fails,
                    before,
                    test if measure.is_proportion or measure.topic == "own" else None,
                )
            )
        else:
            found.append(_without_data(segment, sides[1]))
    return found


def _worsening(measure: Measure, before: Figure, after: Figure) -> float:
    change = round(_unrounded(after, measure) - _unrounded(before, measure), _PLACES)
    return change if measure.better == "lower" else -change


def _unrounded(figure: Figure, measure: Measure) -> float:
    return (figure.value or 0) if measure.percentile else figure.total / figure.n


def check_measures_and_gates(settings: Settings) -> None:
    own = settings.score.functions
    if taken := [name for name in own if name in MEASURES or name in COLUMNS]:
        raise InputError(
            f"`score.functions` has {taken[0]}, and that name is one of ours.", hint="Choose another."
        )
    check_gates(settings.gates, [target.name for target in settings.targets], own)


def check_gates(gates: Sequence[Gate], targets: Sequence[str], own: Collection[str]) -> None:
    problems = [
        f"gates.{place}: {problem}"
        for place, gate in enumerate(gates)
        for problem in (*_name_problems(gate, targets, own), *_limit_problems(gate))
    ]
    if problems:
        raise InputError(
            "These gates cannot be used.",
            problems=problems,
            hint="docs/results.md lists the measures, and docs/gates.md describes gates.",
        )


def _name_problems(gate: Gate, targets: Sequence[str], own: Collection[str]) -> Iterator[str]:
    if gate.measure and (problem := unknown_measure(gate.measure, own)):
        yield problem
    if gate.target and gate.target not in targets:
        yield f"there is no target {gate.target!r}; there are {some(targets)}"
    if gate.segment not in (None, TOTAL) and "=" not in str(gate.segment):
        yield f"write the segment {gate.segment!r} as label=value, such as kind=arithmetic, or label=*"


def _limit_problems(gate: Gate) -> Iterator[str]:
    measure = MEASURES.get(gate.measure or "passed")
    if measure is None:
        return
    limits = [limit for limit in (gate.at_least, gate.at_most, gate.margin) if limit is not None]
    if measure.is_proportion and not all(0 <= limit <= 1 for limit in limits):
        yield f"{measure.name} runs from 0 to 1, so write 80% as 0.8"
    if gate.against and not measure.better:
        yield f"{measure.name} is neither better high nor better low, so it cannot regress"
    if gate.only_significant and not measure.is_proportion:
        yield f"only_significant is for rates and shares, and {measure.name} is neither"
