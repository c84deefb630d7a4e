"""A scored run, read one answer at a time."""

from array import array
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import accumulate
from typing import Generic, NamedTuple

from fineval_repro.corpus.library import Corpus
from fineval_repro.format.base import PrivateFile, R
from fineval_repro.format.calls import ANSWERS, ROSTER, Answer
from fineval_repro.format.keys import KEYS, Key
from fineval_repro.format.queries import QUESTIONS, Query
from fineval_repro.store.grades import key_sha256
from fineval_repro.store.results import StageResult


class Item(NamedTuple):
    """What one choice is about: an answer, or a pair of answers in roster order."""

    case_id: str
    targets: tuple[str, ...]
    repeat: int


class _Indexed(Generic[R]):
    """A private file, checked once. Only where its lines start is kept in memory."""

    def __init__(self, stage: StageResult, file: PrivateFile[R]) -> None:
        self._path = stage.checked_path(file.name)
        self._file = file
        with self._path.open("rb") as lines:
            self._starts = array("q", accumulate(map(len, lines), initial=0))

    def __getitem__(self, index: int) -> R:
        with self._path.open("rb") as lines:
            lines.seek(self._starts[index])
            return self._file.open(lines.readline()).value


class CapturedRun:
    def __init__(self, score: StageResult) -> None:
        self.score, self.store = score, score.store
        self._run, self._keys = score.input("run"), score.input("keys")
        self.digest = self._run.digest
        self.roster = self._run.record(ROSTER)
        self.case_numbers = {case_id: number for number, case_id in enumerate(self.roster.cases)}
        self._answers = _Indexed(self._run, ANSWERS)
        self.key_sha256 = cache(lambda case_id: key_sha256(self.key(case_id)))

    def query(self, case_id: str) -> Query:
        return self._questions[self.case_numbers[case_id]]

    def key(self, case_id: str) -> Key:
        return self._answer_keys[self.case_numbers[case_id]]

    def answers(self, item: Item) -> list[Answer]:
        return [self._answers[self.call_number(item.case_id, target, item.repeat)] for target in item.targets]

    def call_number(self, case_id: str, target: str, repeat: int) -> int:
        """The call's row in every per-call file."""
        targets = self.roster.targets
        return (
            (self.case_numbers[case_id] * len(targets) + targets.index(target)) * self.roster.repeats
            + repeat
            - 1
        )

    def items_of(self, case_id: str) -> Iterator[Item]:
        """Each single answer to a case."""
        for target in self.roster.targets:
            for repeat in range(1, self.roster.repeats + 1):
                yield Item(case_id, (target,), repeat)

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus.of(self._keys.input("normalize"))

    @cached_property
    def _questions(self) -> _Indexed[Query]:
        return _Indexed(self._run.input("queries"), QUESTIONS)

    @cached_property
    def _answer_keys(self) -> _Indexed[Key]:
        return _Indexed(self._keys, KEYS)
