"""One grader's way through one pass. All that it knows of their work comes from the log."""

from datetime import UTC, datetime

from fineval_repro.errors import InputError
from fineval_repro.records.grades import Choice, LogEntry
from fineval_repro.review.captured import CapturedRun, Item
from fineval_repro.review.log import GradeLog, Subject, person
from fineval_repro.review.passes import CHOICES
from fineval_repro.review.queue import Selection, shuffled_items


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
