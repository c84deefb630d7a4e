"""Which items the page offers, and in what order."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations

from fineval_repro.errors import InputError
from fineval_repro.records.grades import Mode
from fineval_repro.records.scores import SCORES
from fineval_repro.review.captured import CapturedRun, Item


@dataclass(frozen=True)
class Selection:
    mode: Mode
    targets: Collection[str] = ()
    """None means all."""
    only_uncertain: bool = False


def shuffled_items(run: CapturedRun, selection: Selection) -> list[Item]:
    """The order is the same for every grader and every start, so whatever part is done is a shared sample."""
    groups = list(combinations(_targets(run, selection), 2 if selection.mode == "preference" else 1))
    if not groups:
        raise InputError("Side by side needs two targets.", hint="Choose a second, or another --pass.")
    repeats = range(1, run.roster.repeats + 1)
    items = [Item(case_id, group, n) for case_id in run.roster.cases for group in groups for n in repeats]
    # Seeded from the store's secret, so that the public digest does not tell whose answer comes when.
    random.Random(run.store.repeatable_salt(run.digest.encode())).shuffle(items)
    unfit, uncertain = _unfit_and_uncertain_calls(run, selection.mode)

    def is_offered(item: Item) -> bool:
        calls = [run.call_number(item.case_id, target, item.repeat) for target in item.targets]
        return unfit.isdisjoint(calls) and not (selection.only_uncertain and uncertain.isdisjoint(calls))

    if offered := list(filter(is_offered, items)):
        return offered
    if selection.only_uncertain:
        raise InputError("The scorer is certain of every answer here.", hint="Leave out --uncertain.")
    raise InputError("There is nothing to grade: the calls failed, or their cases have no expected answer.")


def _targets(run: CapturedRun, selection: Selection) -> list[str]:
    known = run.roster.targets
    for name in selection.targets:
        if name not in known:
            raise InputError(f"This run has no target {name!r}.", hint=f"It has {', '.join(known)}.")
    return [name for name in known if name in selection.targets or not selection.targets]


def _unfit_and_uncertain_calls(run: CapturedRun, mode: Mode) -> tuple[set[int], set[int]]:
    # Only pass one needs a key. A failed call has nothing to show in any pass.
    unfit_verdicts = ("error", "ungraded") if mode == "grade" else ("error",)
    unfit, uncertain = set(), set()
    for call, score in enumerate(run.score.rows(SCORES)):
        if score.verdict in unfit_verdicts:
            unfit.add(call)
        elif not score.certain:
            uncertain.add(call)
    return unfit, uncertain
