"""One run, as comparisons, gates and reproductions read it."""

from collections.abc import Iterable
from dataclasses import replace

from fineval_repro.analysis.table import Table
from fineval_repro.format.base import Address, Opening
from fineval_repro.format.calls import AnswerHashes
from fineval_repro.format.run import Results


class Run:
    def __init__(self, name: str, results: Results) -> None:
        self.name = name
        self.table = Table(results)
        self.results = replace(results, captures=(), scores=())
        """Without the rows of the calls: the table has what is needed of them, in a fifth of the memory."""
        self.places = {case_id: place for place, case_id in enumerate(results.roster.cases)}
        self.answers: dict[Address, str] = {}
        """Each answer's plain hash by case, target and repeat. Empty where they are withheld."""

    def add_answers(self, openings: Iterable[Opening[AnswerHashes]]) -> None:
        # Not the response's hash, which covers the IDs that a target invents.
        self.answers = {opening.address[1:]: opening.value.answer_sha256 for opening in openings}

    def row(self, case_id: str, target: str, repeat: int) -> int:
        """The call's place in roster order."""
        roster = self.results.roster
        trial = self.places[case_id] * len(roster.targets) + roster.targets.index(target)
        return trial * roster.repeats + repeat - 1
