"""Telling a question that fails from an outage, by when the other calls failed and got through. No I/O."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from math import inf
from typing import NamedTuple

FAILURES_IN_A_ROW = 5


class Span(NamedTuple):
    began: float
    ended: float


class Timeline:
    """Of the calls to one target. The caller keeps threads apart."""

    def __init__(self, concurrency: int) -> None:
        # Failures come back faster than answers, so all the calls in flight may fail first by chance.
        self._patience = FAILURES_IN_A_ROW + concurrency - 1
        self._in_a_row = 0
        self._answers: list[Span] = []
        self._failures: dict[str, Span] = {}
        """By address, from the first attempt that failed to the last."""

    def answered(self, span: Span) -> None:
        self._answers.append(span)
        self._in_a_row = 0

    def failed(self, address: str, span: Span) -> None:
        self._failures[address] = Span(self._failures.get(address, span).began, span.ended)

    def is_one_too_many(self) -> bool:
        """Count a call that has failed for good, and say whether it is time to see if the target is up."""
        self._in_a_row = (self._in_a_row + 1) % self._patience
        return not self._in_a_row

    def has_answered_since(self, addresses: Collection[str]) -> bool:
        last = max((self._failures[address].ended for address in addresses), default=-inf)
        return not addresses or any(span.began >= last for span in reversed(self._answers))

    def alone(self) -> dict[str, bool]:
        """The failures that an answer followed, with no other failure between the answers around them.

        Each comes with whether an answer went before it too.
        """
        ends, starts = sorted(s.ended for s in self._answers), sorted(s.began for s in self._answers)
        failures = sorted(self._failures.items(), key=lambda failure: failure[1])
        found, last_end = {}, -inf
        for place, (address, span) in enumerate(failures, 1):
            before, after = bisect_right(ends, span.began), bisect_left(starts, span.ended)
            next_start = failures[place][1].began if place < len(failures) else inf
            is_first = last_end == -inf or (before and last_end < ends[before - 1])
            if is_first and after < len(starts) and starts[after] < next_start:
                found[address] = bool(before)
            last_end = max(last_end, span.ended)
        return found
