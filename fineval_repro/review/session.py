"""One grader's way through one pass. All that it knows of their work comes from the store."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import combinations

from fineval_repro.errors import InputError
from fineval_repro.format.grades import Choice, LogEntry, Mode
from fineval_repro.format.scores import SCORES
from fineval_repro.review.captured import CapturedRun, Item
from fineval_repro.store.grades import GradeLog, Subject, person

# Each with the words on its button.
CHOICES: dict[Mode, dict[Choice, str]] = {
    "grade": {"correct": "Correct", "incorrect": "Incorrect", "refused": "Declined"},
    "review": {"accept": "Accept", "reject": "Reject"},
    "preference": {"first": "A is better", "second": "B is better", "tie": "Tie"},
}


def both_passes_warning(grader: str) -> str:
    return (
        f"{grader} has a part in both passes. Pass two measures a review only if the reviewer has not seen "
        "the keys, so it is best done by someone else."
    )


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


class Session:
    """A position is an index into `items`, and is all that the browser learns of an item's identity."""

    def __init__(self, run: CapturedRun, selection: Selection, grader: str) -> None:
        self.run, self.mode, self.grader = run, selection.mode, grader
        self.items = shuffled_items(run, selection)
        self.done: set[int] = set()
        self.set_aside: set[int] = set()
        """Graded, but under a key that has since changed."""
        self.undoable: list[LogEntry] = []
        self.has_done_other_pass = False
        self._positions = {item: position for position, item in enumerate(self.items)}
        self._log = GradeLog(run.store, run.digest)
        self.catch_up()

    def catch_up(self) -> None:
        """Follow the log, to which this grader may be adding from another window too."""
        me = person(self.grader)
        for entry in self._log.read_new():
            if person(entry.name) != me:
                continue
            if entry.mode != self.mode:
                self.has_done_other_pass |= "preference" not in (entry.mode, self.mode)
            elif (position := self._position(entry)) is not None:
                self._follow(position, entry)

    def standing(self, position: int) -> LogEntry | None:
        item = self.items[position]
        return self._log.standing(Subject(self.mode, *item, person(self.grader)), self._key_sha256(item))

    def next_open(self, after: int = -1) -> int | None:
        """The first position without a grade, going round the end."""
        total = len(self.items)
        later = ((after + step) % total for step in range(1, total + 1))
        return next((position for position in later if position not in self.done), None)

    def twins(self, position: int) -> list[Item]:
        """This item, and in pass one those that would put the very same words on the screen."""
        item = self.items[position]
        if self.mode != "grade":
            return [item]
        text = self.run.answers(item)[0].text
        offered = (
            other for other in self.run.items_of(item.case_id) if other != item and other in self._positions
        )
        return [item, *(other for other in offered if self.run.answers(other)[0].text == text)]

    def is_swapped(self, position: int) -> bool:
        """Whether a pair is shown with its second answer on the left: a coin toss that repeats."""
        toss = self.run.store.repeatable_salt(repr((self.run.digest, *self.items[position])).encode())
        return self.mode == "preference" and int(toss, 16) % 2 == 1

    def as_shown(self, position: int, choice: Choice) -> Choice:
        """From roster order to screen order, or back."""
        opposite: dict[Choice, Choice] = {"first": "second", "second": "first"}
        return opposite.get(choice, choice) if self.is_swapped(position) else choice

    def choose(self, position: int, shown: Choice, note: str) -> None:
        if shown not in CHOICES[self.mode]:
            raise InputError(f"{shown!r} is not one of this pass's choices.")
        self._append(self.twins(position), self.as_shown(position, shown), note)

    def undo(self) -> int:
        """Take back the last choice that still stands, and return its position."""
        if not self.undoable:
            raise InputError("There is nothing to undo.")
        # Twins were written together, with one time.
        last = [Item(e.case_id, e.targets, e.repeat) for e in self.undoable if e.at == self.undoable[-1].at]
        self._append(last, None, "")
        return self._positions[last[0]]

    def _append(self, items: list[Item], choice: Choice | None, note: str) -> None:
        shared = {"name": self.grader, "at": datetime.now(UTC), "note": note, "imported": False}
        shared |= {"mode": self.mode, "choice": choice, "key_sha256": self._key_sha256(items[0])}
        self._log.append([LogEntry.model_validate(shared | item._asdict()).as_line() for item in items])
        self.catch_up()

    def _follow(self, position: int, entry: LogEntry) -> None:
        if entry.key_sha256 != self._key_sha256(self.items[position]):
            if position not in self.done:
                self.set_aside.add(position)
            return
        if entry.choice is not None:
            self.done.add(position)
            self.set_aside.discard(position)
            if not entry.imported:
                self.undoable.append(entry)
            return
        for index in reversed(range(len(self.undoable))):
            if self._position(self.undoable[index]) == position:
                del self.undoable[index]
                break
        if self.standing(position) is None:
            self.done.discard(position)

    def _position(self, entry: LogEntry) -> int | None:
        return self._positions.get(Item(entry.case_id, entry.targets, entry.repeat))

    def _key_sha256(self, item: Item) -> str | None:
        return self.run.key_sha256(item.case_id) if self.mode == "grade" else None
