"""One run, as comparisons, gates and reproductions read it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from fineval_repro.analysis.table import Table
from fineval_repro.records.answers import AnswerHashes
from fineval_repro.records.base import Address, Opening
from fineval_repro.records.results import Results


@dataclass(frozen=True)
class Run:
    name: str
    results: Results
    answers: Mapping[Address, str] = field(default_factory=dict)
    """Each answer's plain hash by case, target and repeat. Empty where they are withheld."""

    @cached_property
    def table(self) -> Table:
        return Table(self.results)

    @cached_property
    def places(self) -> dict[str, int]:
        return {case_id: place for place, case_id in enumerate(self.results.roster.cases)}

    def row(self, case_id: str, target: str, repeat: int) -> int:
        """The call's place in roster order."""
        roster = self.results.roster
        return (
            self.places[case_id] * len(roster.targets) + roster.targets.index(target)
        ) * roster.repeats + (repeat - 1)


def answer_hashes(openings: Iterable[Opening[AnswerHashes]]) -> dict[Address, str]:
    """Not the response's hash, which covers the IDs that a target invents."""
    return {opening.address[1:]: opening.value.answer_sha256 for opening in openings}
