"""People's and imported grades. Each follows its question, key and answer through its project's runs."""

import unicodedata
from collections.abc import Iterator
from functools import cache, cached_property
from heapq import nsmallest
from itertools import combinations, product
from typing import NamedTuple

from fineval_repro.format.base import Added, Label, Ordinal, Record, Sha256
from fineval_repro.format.calls import Answer, CallId
from fineval_repro.format.grades import By, Choice, GradeDetails, Mode
from fineval_repro.format.hashing import fingerprint, keyed_hash, sha256
from fineval_repro.format.keys import Key
from fineval_repro.format.run import Run
from fineval_repro.store.log import Log
from fineval_repro.store.runs import StoredProject

# What pass one shows of a key. Correcting anything else, such as a gold page, leaves its grades standing.
_GRADED_AGAINST = {
    "expected", "also_right", "points", "refusal_expected", "tolerance", "must_not_include",
    "required_patterns",
}  # fmt: skip
_NAME_CHARACTERS = 200
_OPPOSITE: dict[Choice, Choice] = {"first": "second", "second": "first"}


class Item(NamedTuple):
    """What one choice is about in one run: an answer, or a pair of answers in roster order."""

    case_id: str
    targets: tuple[Label, ...]
    repeat: int

    def answers(self, run: Run) -> list[Answer]:
        return [run.answer(CallId(self.case_id, target, self.repeat)) for target in self.targets]


class Subject(NamedTuple):
    """What a choice is about in any run."""

    address: Sha256
    """Of the pass, the question, and what the grader was shown of the answers."""
    key: Sha256 | None
    """In pass one, of the key."""
    is_swapped: bool
    """A pair is stored in the order of its content, which need not be the roster's."""

    def turned(self, choice: Choice) -> Choice:
        """From roster order to stored order, or back."""
        return opposite(choice) if self.is_swapped else choice


def opposite(choice: Choice) -> Choice:
    return _OPPOSITE.get(choice, choice)


class Subjects:
    """The subject of each item of one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._question = cache(lambda case_id: run.query(case_id).model_dump_json(exclude_defaults=True))
        self._key = cache(self._hash_key)

    def of(self, mode: Mode, item: Item) -> Subject:
        address, is_swapped = self.address(mode, item)
        return Subject(address, self._key(item.case_id) if mode == "grade" else None, is_swapped)

    def address(self, mode: Mode, item: Item) -> tuple[str, bool]:
        """The parts of a subject that need no key."""
        shown = [_as_shown(mode, answer) for answer in item.answers(self._run)]
        address = sha256("\n".join([mode, self._question(item.case_id), *sorted(shown)]).encode())
        return address, shown != sorted(shown)

    def items(self, mode: Mode) -> Iterator[Item]:
        """Those with no failed call, in roster order."""
        roster = self._run.roster
        groups = list(combinations(roster.targets, 2 if mode == "preference" else 1))
        for case_id, targets, repeat in product(roster.cases, groups, range(1, roster.repeats + 1)):
            if not any((case_id, target, repeat) in self._failed for target in targets):
                yield Item(case_id, targets, repeat)

    @cached_property
    def _failed(self) -> set[CallId]:
        return {capture.call_id for capture in self._run.captures if capture.error}

    def _hash_key(self, case_id: str) -> str:
        return graded_key(self._run.key(case_id))


def graded_key(key: Key) -> str:
    """The fingerprint of the part of a key that a grade is given under."""
    return fingerprint(key.model_dump(mode="json", include=_GRADED_AGAINST, exclude_defaults=True))


def _as_shown(mode: Mode, answer: Answer) -> str:
    """Without the IDs that a target invents. Pass one hides citations."""
    cited = {"citations": {"__all__": {"document_id", "page", "last_page", "excerpt"}}}
    return answer.model_dump_json(include={"text": True, **({} if mode == "grade" else cited)})


class GradeEntry(GradeDetails):
    """One line of a project's log of grades."""

    mode: Mode
    address: Sha256
    key: Sha256 | None
    choice: Choice | None
    """Null undoes this grader's last entry on the same subject, of those made on the page."""
    by: By = "person"
    settles: Added[bool] = False
    only_note: Added[bool] = False
    """It has no choice and undoes none."""

    @property
    def who(self) -> str:
        return role(self.name, settles=self.settles)


def grader_name(typed: str) -> str:
    """The name as it is stored. Raises a ValueError for one that the log cannot hold."""
    name = " ".join(typed.split())
    if not (0 < len(name) <= _NAME_CHARACTERS) or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ValueError(f"a grader's name is 1 to {_NAME_CHARACTERS} characters of plain text")
    return name


def person(name: str) -> str:
    """What all spellings of one grader's name have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def role(name: str, *, settles: bool) -> str:
    """One who settles counts as a further grader, so that their own earlier grade is kept too."""
    return person(name) + ("\nsettles" if settles else "")


class Grades:
    """A project's grades. Pages and imports append to them, from any number of processes."""

    def __init__(self, project: StoredProject) -> None:
        self.log = Log(project.place("grades"))
        self.graders: dict[str, int] = {}
        """Each person's public number, by their first entry."""
        self.modes: set[Mode] = set()
        # By address, then by person. Lines, since a parsed entry is five times the size.
        self._given: dict[str, dict[str, list[bytes]]] = {}
        # Apart from the choices, so that a note needs none and outlasts an undo.
        self._notes: dict[tuple[str, str], str] = {}

    def catch_up(self) -> Iterator[GradeEntry]:
        """Take in the entries that anyone has added since the last call, and give each."""
        for _, line in sorted(self.log.scan()):
            entry = GradeEntry.model_validate_json(line)
            name = entry.who
            self.graders.setdefault(name, len(self.graders) + 1)
            self.modes.add(entry.mode)
            lines = self._given.setdefault(entry.address, {}).setdefault(name, [])
            if entry.note:
                self._notes[entry.address, name] = entry.note
            elif entry.only_note or (entry.choice and not entry.imported):
                self._notes.pop((entry.address, name), None)
            if entry.choice is not None:
                lines.append(line)
            elif not entry.only_note:
                given = enumerate(self.given(entry.address, name))
                if undone := [place for place, old in given if old.key == entry.key and not old.imported]:
                    del lines[undone[-1]]
            yield entry

    @classmethod
    def read(cls, project: StoredProject) -> "Grades":
        grades = cls(project)
        for _ in grades.catch_up():
            pass
        return grades

    def people(self, address: str) -> list[str]:
        """Those with an entry that was not undone, by their numbers."""
        names = (name for name, lines in self._given.get(address, {}).items() if lines)
        return sorted(names, key=self.graders.__getitem__)

    def given(self, address: str, name: str) -> list[GradeEntry]:
        """One person's entries that were not undone, under any key, oldest first."""
        return [GradeEntry.model_validate_json(line) for line in self._given.get(address, {}).get(name, ())]

    def standing(self, subject: Subject, name: str) -> GradeEntry | None:
        """The entry that counts: the person's last, of those given under this key, with their last note."""
        last = next((e for e in reversed(self.given(subject.address, name)) if e.key == subject.key), None)
        return last and last.model_copy(update={"note": self.note(subject.address, name)})

    def note(self, address: str, name: str) -> str:
        return self._notes.get((address, name), "")


class _Drawn(Record):
    size: Ordinal


class Samples:
    """The random samples that a project has drawn. Nobody can choose their cases, or draw others."""

    def __init__(self, project: StoredProject) -> None:
        self.log, self._secret = Log(project.place("samples")), project.secret

    def sizes(self) -> list[int]:
        return sorted({drawn.size for drawn in Log(self.log.folder).read(_Drawn)})

    def add(self, size: int) -> None:
        if size not in self.sizes():
            self.log.append(_Drawn(size=size))

    def draw(self, run: Run, size: int) -> list[str]:
        """A smaller sample is the start of a larger one."""
        cases = (case.case_id for case in run.cases if case.grades_answers)
        return nsmallest(
            size, cases, key=lambda case_id: keyed_hash(self._secret, f"sample {case_id}".encode())
        )
