"""Which pairs of a run's answers are judged, and what two verdicts on a pair come to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from fineval_repro.archive.stage_result import StageResult
from fineval_repro.errors import InputError
from fineval_repro.judge.prompts import Position
from fineval_repro.records.answers import ANSWERS, Answer
from fineval_repro.records.captures import ROSTER, Roster, Slot
from fineval_repro.records.grades import Pair, Side
from fineval_repro.records.judgements import Judgement
from fineval_repro.records.queries import QUESTIONS, Query

_IN_ORDER: dict[Position | None, Side] = {"a": "first", "b": "second", "tie": "tie"}
_SWAPPED: dict[Position | None, Side] = {"a": "second", "b": "first", "tie": "tie"}


@dataclass(frozen=True)
class Contest:
    pair: Pair
    query: Query
    answers: dict[Slot, Answer]
    """The first target's, then the second's."""

    @property
    def is_forfeit(self) -> bool:
        return any(answer.error for answer in self.answers.values())

    def forfeit(self) -> Judgement:
        """A failed call loses, or a target could look better by failing on the hard cases."""
        first, second = (answer.error is None for answer in self.answers.values())
        winner = _greater(first, second)
        return Judgement(**dict(self.pair), in_order=winner, swapped=winner, longer="tie")

    def judged(self, texts: Sequence[str], in_order: Position | None, swapped: Position | None) -> Judgement:
        return Judgement(
            **dict(self.pair),
            in_order=_IN_ORDER.get(in_order),
            swapped=_SWAPPED.get(swapped),
            longer=_greater(*map(len, texts)) if texts else "tie",
        )


def target_pairs(roster: Roster, chosen: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each in roster order, and once."""
    targets = roster.targets
    if len(targets) < 2:
        raise InputError("A judge compares two targets, and this run has one.")
    if bad := [list(pair) for pair in chosen if len(set(pair) & set(targets)) != 2]:
        raise InputError(
            f"`judge.pairs` has {bad[0]}, which is not two different targets of this run.",
            hint=f"Its targets are {', '.join(targets)}.",
        )
    pairs = chosen or [(targets[0], other) for other in targets[1:]]
    return list(dict.fromkeys((min(pair, key=targets.index), max(pair, key=targets.index)) for pair in pairs))


def contests(run: StageResult, pairs: Sequence[tuple[str, str]]) -> Iterator[Contest]:
    roster, queries = run.record(ROSTER), run.input("queries").by_case(QUESTIONS)
    calls = zip(roster.slots(), (opening.value for opening in run.openings(ANSWERS)), strict=True)
    for case_id in roster.cases:
        answers = dict(islice(calls, len(roster.targets) * roster.repeats))
        for first, second in pairs:
            for repeat in range(1, roster.repeats + 1):
                slots = Slot(case_id, first, repeat), Slot(case_id, second, repeat)
                pair = Pair(case_id=case_id, repeat=repeat, first=first, second=second)
                yield Contest(pair, queries[case_id], {slot: answers[slot] for slot in slots})


def _greater(first: int, second: int) -> Side:
    return "tie" if first == second else "first" if first > second else "second"
