"""One grader's way through one pass. All that it knows of their work comes from the store."""

import random
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import combinations

from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.format.calls import CallId
from fineval_repro.format.grades import Choice, GradeDetails, Mode
from fineval_repro.format.hashing import keyed_hash
from fineval_repro.format.run import Run
from fineval_repro.review.settling import Doubt, EarlierGrade, to_settle
from fineval_repro.store.grades import GradeEntry, Grades, Item, Samples, Subjects, opposite, person, role
from fineval_repro.store.runs import StoredProject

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
    sample: int | None = None
    """How many cases to draw."""
    settle: Doubt | None = None
    """Pass one in sight of the earlier grades. The run must come with its `grades` stage."""


def shuffled_items(run: Run, selection: Selection, secret: bytes, sample: Collection[str] = ()) -> list[Item]:
    """The order is the same for every grader and every start, so whatever part is done is a shared sample."""
    groups = list(combinations(_targets(run, selection), 2 if selection.mode == "preference" else 1))
    if not groups:
        raise InputError("Side by side needs two targets.", hint="Choose a second, or another --pass.")
    # A sample has one answer to each case, since repeats are not independent.
    repeats = range(1, 2 if sample else run.roster.repeats + 1)
    items = [
        Item(case_id, group, n) for case_id in sample or run.roster.cases for group in groups for n in repeats
    ]
    # Seeded from the project's secret, so that the public digest does not tell whose answer comes when.
    random.Random(keyed_hash(secret, run.name.encode())).shuffle(items)
    unfit, uncertain = _unfit_and_uncertain_calls(run, selection.mode)

    def is_offered(item: Item) -> bool:
        calls = [run.row(CallId(item.case_id, target, item.repeat)) for target in item.targets]
        return unfit.isdisjoint(calls) and not (selection.only_uncertain and uncertain.isdisjoint(calls))

    if offered := list(filter(is_offered, items)):
        return offered
    if selection.only_uncertain:
        raise InputError("The scorer is certain of every answer here.", hint="Leave out --uncertain.")
    raise InputError("There is nothing to grade: the calls failed, or their cases have no expected answer.")


def _targets(run: Run, selection: Selection) -> list[str]:
    known = run.roster.targets
    for name in selection.targets:
        if name not in known:
            raise InputError(f"This run has no target {name!r}.", hint=f"It has {', '.join(known)}.")
    return [name for name in known if name in selection.targets or not selection.targets]


def _unfit_and_uncertain_calls(run: Run, mode: Mode) -> tuple[set[int], set[int]]:
    # Only pass one needs a key. A failed call has nothing to show in any pass.
    unfit_verdicts = ("error", "ungraded") if mode == "grade" else ("error",)
    unfit, uncertain = set(), set()
    for call, score in enumerate(run.scores):
        if score.verdict in unfit_verdicts:
            unfit.add(call)
        elif not score.certain:
            uncertain.add(call)
    return unfit, uncertain


def _call(item: Item) -> CallId:
    return CallId(item.case_id, item.targets[0], item.repeat)


class Session:
    """A position is an index into `items`, and is all that the browser learns of an item's identity."""

    def __init__(self, run: Run, project: StoredProject, selection: Selection, grader: str) -> None:
        self.run, self.mode, self.grader = run, selection.mode, grader
        self.corpus = Corpus(run.documents, project.store.get)
        if selection.sample and (selection.only_uncertain or selection.settle or selection.mode != "grade"):
            raise InputError(
                "A sample is of all graded answers, so it goes with neither --uncertain nor --pass."
            )
        self.sample = Samples(project).draw(run, selection.sample) if selection.sample else []
        self.items = shuffled_items(run, selection, project.secret, self.sample)
        self.settle = selection.settle
        self._earlier = to_settle(run, self.settle, grader) if self.settle else {}
        if self.settle:
            self.items = [item for item in self.items if _call(item) in self._earlier]
        if selection.sample:
            Samples(project).add(selection.sample)
        self.done: set[int] = set()
        self.set_aside: set[int] = set()
        """Graded, but under a key that has since changed."""
        self.undoable: list[GradeEntry] = []
        self.has_done_other_pass = False
        self.steps = 0
        """How many choices and undos this grader has made. A tab that knows of fewer is behind."""
        self._versions = Counter[str]()
        self._who = role(grader, settles=bool(self.settle))
        subjects = Subjects(run)
        self._subjects = [subjects.of(self.mode, item) for item in self.items]
        self._positions: dict[str, list[int]] = {}
        for position, subject in enumerate(self._subjects):
            self._positions.setdefault(subject.address, []).append(position)
        self._secret, self._grades = project.secret, Grades(project)
        self.catch_up()

    def catch_up(self) -> None:
        """Follow the log, to which this grader may be adding from another window too."""
        me = person(self.grader)
        for entry in self._grades.catch_up():
            if person(entry.name) != me:
                continue
            if entry.mode != self.mode:
                self.has_done_other_pass |= "preference" not in (entry.mode, self.mode)
            elif entry.who == self._who:
                self._versions[entry.address] += 1
                if not entry.only_note:
                    self.steps += 1
                    self._follow(entry)

    def standing(self, position: int) -> GradeEntry | None:
        return self._grades.standing(self._subjects[position], self._who)

    def note(self, position: int) -> str:
        return self._grades.note(self._subjects[position].address, self._who)

    def version(self, position: int) -> int:
        """It rises whenever this grader's choice or note here changes."""
        return self._versions[self._subjects[position].address]

    def earlier(self, position: int) -> list[EarlierGrade]:
        return self._earlier.get(_call(self.items[position]), [])

    def next_open(self, after: int = -1) -> int | None:
        """The first position without a grade, going round the end."""
        total = len(self.items)
        later = ((after + step) % total for step in range(1, total + 1))
        return next((position for position in later if position not in self.done), None)

    def twins(self, position: int) -> list[int]:
        """The positions that show the very same, this one included. One choice counts for all."""
        return self._about(self._subjects[position].address, self._subjects[position].key)

    def is_swapped(self, position: int) -> bool:
        """Whether a pair is shown with its second answer on the left: a coin toss that repeats."""
        toss = keyed_hash(self._secret, repr((self.run.name, *self.items[position])).encode())
        return self.mode == "preference" and int(toss, 16) % 2 == 1

    def as_shown(self, position: int, choice: Choice) -> Choice:
        """From stored order to screen order, or back."""
        return self._subjects[position].turned(opposite(choice) if self.is_swapped(position) else choice)

    def choose(self, position: int, shown: Choice, note: str) -> None:
        if shown not in CHOICES[self.mode]:
            raise InputError(f"{shown!r} is not one of this pass's choices.")
        self._append(position, self.as_shown(position, shown), note)

    def write_note(self, position: int, note: str) -> None:
        if note != self.note(position):
            self._append(position, None, note, only_note=True)

    def undo(self) -> int:
        """Take back the last choice that still stands, and return its position."""
        if not self.undoable:
            raise InputError("There is nothing to undo.")
        position = self._about(self.undoable[-1].address, self.undoable[-1].key)[0]
        self._append(position, None, "")
        return position

    def _about(self, address: str, key: str | None) -> list[int]:
        return [
            position for position in self._positions.get(address, ()) if self._subjects[position].key == key
        ]

    def _append(self, position: int, choice: Choice | None, note: str, *, only_note: bool = False) -> None:
        address, key, _ = self._subjects[position]
        details = GradeDetails(name=self.grader, at=datetime.now(UTC), note=note, imported=False)
        self.catch_up()
        self._grades.log.append(
            GradeEntry(
                **dict(details),
                mode=self.mode,
                address=address,
                key=key,
                choice=choice,
                settles=bool(self.settle),
                only_note=only_note,
            )
        )
        self.catch_up()

    def _follow(self, entry: GradeEntry) -> None:
        positions = self._about(entry.address, entry.key)
        if not positions:
            self.set_aside.update(set(self._positions.get(entry.address, ())) - self.done)
        elif entry.choice is not None:
            self.done.update(positions)
            self.set_aside.difference_update(positions)
            self.undoable += [] if entry.imported else [entry]
        else:
            for index in reversed(range(len(self.undoable))):
                if (self.undoable[index].address, self.undoable[index].key) == (entry.address, entry.key):
                    del self.undoable[index]
                    break
            if self.standing(positions[0]) is None:
                self.done.difference_update(positions)
