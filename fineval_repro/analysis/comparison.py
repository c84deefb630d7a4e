"""Two runs, target by target on the cases that they share."""

from collections.abc import Iterator, Sequence
from typing import Literal

from fineval_repro.analysis.cases import CaseDetails, case_details
from fineval_repro.analysis.changes import Cause, causes
from fineval_repro.analysis.measures import BEST, HEADLINES, MEASURES, Measure
from fineval_repro.analysis.outcomes import common_calls, compare_calls
from fineval_repro.analysis.statistics import rounded
from fineval_repro.analysis.table import (
    Side,
    Table,
    are_alike,
    difference,
    pair_targets,
    reported_segments,
    weakest_first,
    whole,
)
from fineval_repro.analysis.verdicts import Verdicts, have_same_graders
from fineval_repro.errors import InputError
from fineval_repro.format.base import Count, Label, Record
from fineval_repro.format.run import Run
from fineval_repro.format.scores import OWN_MEASURES, OwnMeasure
from fineval_repro.format.summary import Difference, Figure, PairedTargets
from fineval_repro.messages import some


class TargetComparison(PairedTargets):
    up: tuple[Label, ...]
    down: tuple[Label, ...]
    """The cases that flipped on the headline measure."""
    calls: Count
    changed_calls: Count
    identical_answers: Count | None
    usage: dict[str, tuple[Figure | None, Figure | None]]
    """Latency, tokens and cost on each side. They are shown, never tested."""


class Flip(Record):
    way: Literal["up", "down"]
    before: CaseDetails
    after: CaseDetails


class Comparison(Record):
    base: str
    other: str
    differences: tuple[Cause, ...]
    comparable: bool
    """False if the cases, keys, scorer or corpus differ."""
    common_cases: Count
    cases_left_out: Count
    """Those that only one of the runs has."""
    unpaired_targets: tuple[Label, ...]
    targets: tuple[TargetComparison, ...]
    """Empty if the runs are not comparable and the common cases were not asked for."""
    own_measures: tuple[OwnMeasure, ...]
    has_other_graders: bool
    """So that it is on the rules' verdicts, though a run has grades."""
    answers: tuple[Flip, ...] | None = None
    """Private, so null unless asked for."""


def compare_runs(
    base: Run, other: Run, *, common: bool = False, targets: tuple[str, str] | None = None
) -> Comparison:
    pairs = _target_pairs(base, other, targets)
    differences = causes(base, other, pairs)
    comparable = not any(cause.changes_the_measurement for cause in differences)
    cases = common_cases(base, other)
    if common and not cases:
        raise InputError(f"{base.name} and {other.name} have no case ID in common.")
    names = dict.fromkeys([*base.roster.targets, *other.roster.targets])
    return Comparison(
        base=base.name,
        other=other.name,
        differences=tuple(differences),
        comparable=comparable,
        own_measures=tuple(base.rows(OWN_MEASURES)),
        has_other_graders=any(Verdicts.of(run).lead for run in (base, other))
        and any(shared_verdicts(base, other, pair) is not BEST for pair in pairs),
        common_cases=len(cases),
        cases_left_out=len(base.places) + len(other.places) - 2 * len(cases),
        unpaired_targets=() if targets else tuple(n for n in names if all(n not in pair for pair in pairs)),
        targets=tuple(_compare(base, other, pair, cases) for pair in pairs) if comparable or common else (),
    )


def flips(base: Run, other: Run, comparison: Comparison) -> Iterator[Flip]:
    """Needs the runs' private files."""
    for target in comparison.targets:
        for case_id, is_up in (dict.fromkeys(target.down, False) | dict.fromkeys(target.up, True)).items():
            yield Flip(
                way="up" if is_up else "down",
                before=case_details(base, case_id, [target.base]),
                after=case_details(other, case_id, [target.other]),
            )


def headline_change(base: Run, other: Run, target: str) -> Difference | None:
    """On the cases that both have. None if there are none, or the target is new."""
    cases = common_cases(base, other)
    if target not in base.roster.targets or not cases:
        return None
    before, after = side(base, target, cases), side(other, target, cases)
    headline, _ = headline_changes(base, other, (target, target), cases)
    values = before.values(headline), after.values(headline)
    return difference(headline, whole(len(cases)), *values, are_alike(before, after))


def shared_verdicts(base: Run, other: Run, targets: tuple[str, str]) -> Measure:
    """Two runs are held against each other on the rules' verdicts, unless both had the same graders."""
    return (
        BEST if have_same_graders(base, other, common_calls(base, other, [targets])) else MEASURES["passed"]
    )


def common_cases(base: Run, other: Run) -> list[str]:
    return [case_id for case_id in other.places if case_id in base.places]


def side(run: Run, target: str, cases: Sequence[str]) -> Side:
    return Side(Table.of(run), target, [run.places[case_id] for case_id in cases])


def _target_pairs(base: Run, other: Run, chosen: tuple[str, str] | None) -> list[tuple[str, str]]:
    before, after = base.roster.targets, other.roster.targets
    have = [f"{run.name} has {some(run.roster.targets)}" for run in (base, other)]
    if chosen:
        if chosen[0] not in before or chosen[1] not in after:
            raise InputError(
                "--targets takes a target of the first run, then one of the second.", problems=have
            )
        return [chosen]
    if shared := [(name, name) for name in after if name in before]:
        return shared
    if len(before) == len(after) == 1:
        return [(before[0], after[0])]
    raise InputError(
        "The runs have no target name in common.", problems=have, hint="Name a pair with --targets OLD NEW."
    )


def _compare(base: Run, other: Run, names: tuple[str, str], cases: Sequence[str]) -> TargetComparison:
    sides = side(base, names[0], cases), side(other, names[1], cases)
    headline, changes = headline_changes(base, other, names, cases)
    segments = weakest_first(
        reported_segments([Table.of(other).labels[place] for place in sides[1].cases]),
        lambda segment: [changes[place] for place in segment.cases if place in changes],
    )
    outcomes = compare_calls(base, other, [names])
    usage = {
        name: tuple(each.table.column(each.target, measure).figure(each.cases) for each in sides)
        for name, measure in MEASURES.items()
        if measure.topic == "usage"
    }
    return TargetComparison(
        **dict(pair_targets(*sides, headline, segments)),
        up=tuple(cases[place] for place, change in changes.items() if change > 0),
        down=tuple(cases[place] for place, change in changes.items() if change < 0),
        calls=outcomes.calls,
        changed_calls=len(outcomes.changed),
        identical_answers=outcomes.identical_answers,
        usage={name: (before, after) for name, (before, after) in usage.items() if before or after},
    )


def headline_changes(
    base: Run, other: Run, names: tuple[str, str], cases: Sequence[str]
) -> tuple[Measure, dict[int, float]]:
    """The first headline that both have, and its change by case. The last, failed calls, applies to all."""
    sides = side(base, names[0], cases), side(other, names[1], cases)
    for measure in (shared_verdicts(base, other, names), *(MEASURES[name] for name in HEADLINES[1:])):
        pairs = zip(*(each.values(measure) for each in sides), strict=True)
        changes = {
            place: rounded(b - a) for place, (a, b) in enumerate(pairs) if a is not None and b is not None
        }
        if changes:
            break
    return measure, changes
