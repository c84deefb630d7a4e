"""Telling a call that failed from a target that is down.

A failure that an outage could explain is held in doubt. It stands as an error once a call that began after
it gets through. If too many come in a row, the run stops, and those in doubt are asked again on resuming.
"""

import time

from fineval_repro.records.answers import Failure
from fineval_repro.records.base import Address
from fineval_repro.targets.protocol import Outcome

_FAILURES_IN_A_ROW = 5
# These come from a target that is up and understood.
_NEVER_IN_DOUBT = ("missing", "empty", "truncated", "too_large")


def may_pass(failure: Failure) -> bool:
    """Whether the same call could well succeed in a moment."""
    if failure.kind == "http":
        return failure.status in (408, 429) or (failure.status or 0) >= 500
    return failure.kind in ("connection", "timeout", "exception")


class Watch:
    """Over one party's calls. The caller keeps threads apart."""

    def __init__(self, *, has_answered: bool, concurrency: int) -> None:
        self.has_answered = has_answered
        self.last_problem: str | None = None
        # Failures come back faster than answers, so all the calls in flight may fail first by chance.
        self._patience = _FAILURES_IN_A_ROW + concurrency - 1
        self._in_a_row = 0
        self._in_doubt: dict[Address, float] = {}

    def doubts(self, outcome: Outcome) -> bool:
        failure = outcome.answer.error
        if failure is None or failure.kind in _NEVER_IN_DOUBT:
            return False
        # Before the first answer, a wrong URL or mapping is the likelier cause of anything.
        return outcome.down or may_pass(failure) or failure.status == 403 or not self.has_answered

    def hold(self, address: Address, outcome: Outcome) -> bool:
        """Keep a failure in doubt, and say whether the party is now plainly down."""
        self._in_doubt[address] = time.monotonic()
        self._in_a_row += 1
        self.last_problem = outcome.problem
        return outcome.down or self._in_a_row >= self._patience

    def got_through(self, began: float) -> list[Address]:
        """The failures that stand, now that a call which began at this time has shown the party to be up."""
        self.has_answered, self._in_a_row = True, 0
        standing = [address for address, failed in self._in_doubt.items() if failed <= began]
        for address in standing:
            del self._in_doubt[address]
        return standing
