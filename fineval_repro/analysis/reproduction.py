"""Whether a run reproduces a published one, target by target, allowing for a system that varies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import ceil, fsum, sqrt
from typing import Literal

from fineval_repro.analysis.changes import Cause, causes
from fineval_repro.analysis.comparison import common_cases, headline_change, headline_changes
from fineval_repro.analysis.measures import BEST
from fineval_repro.analysis.outcomes import Outcomes, common_calls, compare_calls
from fineval_repro.analysis.statistics import Z_95, holm
from fineval_repro.analysis.verdicts import Verdicts
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Difference
from fineval_repro.messages import some

Verdict = Literal["identical", "consistent", "differs", "inconclusive"]
Origin = Literal["asked again", "the same calls", "recorded"]

_NEVER_VARY = ("lexical", "bm25", "recorded")
_MOST_REPEATS = 50


@dataclass(frozen=True)
class Remedy:
    """About what would settle an inconclusive result."""

    repeats: int
    on_both_sides: bool
    cases: int | None
    """If repeats alone cannot."""


@dataclass(frozen=True)
class TargetVerdict:
    target: str
    verdict: Verdict
    origin: Origin
    difference: Difference
    changed_calls: int
    remedy: Remedy | None


@dataclass(frozen=True)
class Reproduction:
    published: str
    margin: float
    targets: list[TargetVerdict]
    outcomes: Outcomes
    gaps: list[str]
    """Why the two runs are not of the same cases."""
    not_tried: list[str]
    new_targets: list[str]
    causes: list[Cause]
    lacks_grades: bool
    """The published headline rests on grades that this run has not got alike."""

    @property
    def verdict(self) -> Verdict:
        """The worst. Nothing is shown by a run that tried no published target."""
        found = {each.verdict for each in self.targets} or {"inconclusive"}
        order: tuple[Verdict, ...] = ("differs", "inconclusive", "consistent", "identical")
        return "differs" if self.gaps else next(verdict for verdict in order if verdict in found)

    @property
    def is_same_experiment(self) -> bool:
        inputs = ("source bytes", "more cases", "questions", "answer keys")
        return not any(cause.is_certain and cause.kind in inputs for cause in self.causes)

    def reversed_pairs(self) -> Iterator[tuple[str, str]]:
        """A target that was published as the better of two, with the one that it no longer beats."""
        for pair in combinations(self.targets, 2):
            worse, better = sorted(pair, key=lambda each: each.difference.base)
            a, b = better.difference, worse.difference
            if a.measure == b.measure and a.base > b.base and a.other <= b.other:
                yield better.target, worse.target


def reproduction(published: Run, run: Run, margin: float) -> Reproduction:
    before, after = published.roster, run.roster
    tried = [name for name in before.targets if name in after.targets]
    absent = {
        "Cases that were not run": [name for name in before.cases if name not in run.places],
        "Cases that the published run lacks": [name for name in after.cases if name not in published.places],
    }
    outcomes = compare_calls(published, run, [(name, name) for name in tried])
    changes = {name: found for name in tried if (found := headline_change(published, run, name))}
    # One test for each target, so that an unchanged set of them is called different 5% of the time at most.
    tests = holm([found.test for found in changes.values()])
    return Reproduction(
        published=published.name,
        margin=margin,
        targets=[
            _verdict(published, run, name, found.model_copy(update={"test": test}), outcomes, margin)
            for (name, found), test in zip(changes.items(), tests, strict=True)
        ],
        outcomes=outcomes,
        gaps=[f"{what}: {some(names)}." for what, names in absent.items() if names],
        not_tried=[name for name in before.targets if name not in tried],
        new_targets=[name for name in after.targets if name not in tried],
        causes=causes(published, run, [(name, name) for name in tried]),
        lacks_grades=Verdicts.of(published).lead
        and any(each.measure != BEST.name for each in changes.values()),
    )


def _verdict(
    published: Run, run: Run, name: str, found: Difference, outcomes: Outcomes, margin: float
) -> TargetVerdict:
    changed = sum(call.target == name for call in outcomes.changed)
    kind, remedy = run.targets[run.roster.targets.index(name)].kind, None
    verdict: Verdict
    if not (changed or found.test.up or found.test.down):
        verdict = "identical"
    elif found.test.is_significant or (changed and kind in _NEVER_VARY) or not margin:
        verdict = "differs"
    elif -margin <= found.low and found.high <= margin:
        verdict = "consistent"
    else:
        verdict = "inconclusive"
        changes = headline_changes(published, run, (name, name), common_cases(published, run))[1]
        remedy = _remedy(list(changes.values()), margin, published.roster.repeats, run.roster.repeats)
    is_same = all(
        published.captures[published.row(was)].captured_at == run.captures[run.row(now)].captured_at
        for was, now in common_calls(published, run, [(name, name)])
    )
    origin: Origin = "the same calls" if is_same else "recorded" if kind == "recorded" else "asked again"
    return TargetVerdict(name, verdict, origin, found, changed, remedy)


def _remedy(changes: Sequence[float], margin: float, theirs: int, ours: int) -> Remedy:
    """All of the spread is taken to be noise, which repeats average out on the side that makes them."""
    cases, shift = len(changes), abs(fsum(changes) / len(changes))
    noise = (fsum(change * change for change in changes) / cases - shift * shift) / (1 / theirs + 1 / ours)
    # It is settled once the interval lies within the margin, or leaves out zero.
    wanted = max(margin - shift, shift)

    def reach(theirs: int, ours: int) -> float:
        return Z_95 * sqrt((noise * (1 / theirs + 1 / ours) + 2 / cases) / cases)

    for on_both_sides in (False, True):
        for repeats in range(ours + 1, _MOST_REPEATS + 1):
            if reach(max(repeats, theirs) if on_both_sides else theirs, repeats) < wanted:
                return Remedy(repeats, on_both_sides, None)
    return Remedy(ours, on_both_sides=True, cases=ceil(cases * max((reach(theirs, ours) / wanted) ** 2, 1.5)))
