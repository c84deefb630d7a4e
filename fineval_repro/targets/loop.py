"""The calling loop: concurrency, rate, retries, budgets, and telling a failed call from an outage.

A failure that an outage could explain is held in doubt. It stands as an error once a call that began after
it gets through. If too many come in a row, the run stops, and those in doubt are asked again on resuming.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fineval_repro.errors import TargetError
from fineval_repro.format.calls import Failure
from fineval_repro.format.settings import RunSettings
from fineval_repro.messages import counted, say, track
from fineval_repro.store.calls import Attempt, CallLog
from fineval_repro.targets.base import Outcome

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30
_LONGEST_RETRY_AFTER = 300
_GRACE_AFTER_INTERRUPT = 10
_FAILURES_IN_A_ROW = 5
# These come from a target that is up and understood.
_NEVER_IN_DOUBT = ("missing", "empty", "truncated", "too_large")


@dataclass(frozen=True, eq=False)
class Callee:
    """A target or a judge: where its calls are kept, and how they are read."""

    name: str
    calls: CallLog
    read: Callable[[Attempt], Outcome]
    keep_going: bool = False
    """It is never taken to be down."""

    def outcomes(self, address: str) -> list[Outcome]:
        """A call's attempts up to the first that gave an answer. The last one is the call's result."""
        outcomes = []
        for attempt in self.calls.attempts(address):
            outcomes.append(self.read(attempt))
            if not outcomes[-1].answer.error:
                break
        return outcomes

    def is_done(self, address: str, timeout: float = 0) -> bool:
        """Whether the call needs no further attempt. One that timed out under less than `timeout` does."""
        if self.calls.is_settled(address) and timeout <= self.calls.timed_out_after(address):
            return True
        return any(not outcome.answer.error for outcome in self.outcomes(address))

    def has_answered(self) -> bool:
        return any(
            shows_it_is_up(each) for address in self.calls.addresses() for each in self.outcomes(address)
        )

    def outage(self, problem: str | None) -> TargetError:
        return TargetError(
            f"Stopped early, because calls to {self.name} keep failing: {problem}.",
            hint=f"Every finished call is kept, and what came back is in {self.calls.log.folder}\n"
            "Put it right (docs/targets.md) and run the same command: the failed calls are made again.\n"
            f"If the failures are real and should count as errors, give {self.name} `keep_going: true`.",
        )


class Call(NamedTuple):
    callee: Callee
    address: str
    attempt: Callable[[], Attempt]


def shows_it_is_up(outcome: Outcome) -> bool:
    return outcome.answer.error is None or outcome.answer.error.kind in _NEVER_IN_DOUBT


def _may_pass(failure: Failure) -> bool:
    """Whether the same call could well succeed in a moment."""
    if failure.kind == "http":
        return failure.status in (408, 429) or (failure.status or 0) >= 500
    return failure.kind in ("connection", "timeout", "exception")


class _Watch:
    """Over one callee's failures. The caller keeps threads apart."""

    def __init__(self, *, has_answered: bool, concurrency: int) -> None:
        self.has_answered = has_answered
        self.last_problem: str | None = None
        # Failures come back faster than answers, so all the calls in flight may fail first by chance.
        self._patience = _FAILURES_IN_A_ROW + concurrency - 1
        self._in_a_row = 0
        self._in_doubt: dict[str, float] = {}

    def doubts(self, outcome: Outcome) -> bool:
        failure = outcome.answer.error
        if failure is None or shows_it_is_up(outcome):
            return False
        # Before the first answer, a wrong URL or mapping is the likelier cause of anything.
        return outcome.down or _may_pass(failure) or failure.status == 403 or not self.has_answered

    def hold(self, address: str, outcome: Outcome) -> bool:
        """Keep a failure in doubt, and say whether the callee is now plainly down."""
        self._in_doubt[address] = time.monotonic()
        self._in_a_row += 1
        self.last_problem = outcome.problem
        return outcome.down or self._in_a_row >= self._patience

    def got_through(self, began: float) -> list[str]:
        """The failures that stand, now that a call which began at this time has shown the callee to be up."""
        self.has_answered, self._in_a_row = True, 0
        standing = [address for address, failed in self._in_doubt.items() if failed <= began]
        for address in standing:
            del self._in_doubt[address]
        return standing


class Loop:
    """Makes calls in order, each on disk before it counts.

    `budget` names the work that `max_calls` and `max_cost` limit, so that they hold across stops and resumes.
    """

    def __init__(self, callees: Iterable[Callee], settings: RunSettings, budget: str) -> None:
        self._settings, self._budget = settings, budget
        self._stopping = threading.Event()
        self._all_returned = threading.Event()
        self._abandoned = False
        self._turn = threading.RLock()  # Guards all that follows.
        self._working = settings.concurrency
        self._reason: BaseException | None = None
        self._attempts, self._cost, self._finished = 0, 0.0, 0
        self._not_before: dict[Callee, float] = defaultdict(float)
        self._watches: dict[Callee, _Watch] = {}
        self._unpriced: set[Callee] = set()
        if settings.max_calls is not None or settings.max_cost:
            for calls, callee in {callee.calls: callee for callee in callees}.items():
                for attempt in calls.spent(budget):
                    self._attempts += 1
                    self._cost += callee.read(attempt).usage.cost_usd or 0

    def make(self, calls: Iterable[Call], total: int) -> None:
        """Settle each of the `total` calls, or raise with the logs fit to resume. A loop is used once."""
        try:
            owed = iter(calls)
            for _ in range(self._settings.concurrency):
                threading.Thread(target=self._work, args=[owed], daemon=True).start()
            for _ in track(self._progress(), "Calling", total):
                pass
        except KeyboardInterrupt:
            self._stopping.set()
            say("Waiting briefly for the calls in flight. Press Ctrl-C again to leave them.")
            try:
                self._all_returned.wait(_GRACE_AFTER_INTERRUPT)
            finally:
                self._abandoned = True
            raise
        if self._reason:
            raise self._reason
        for callee, watch in self._watches.items():
            if not watch.has_answered:
                raise callee.outage(watch.last_problem)
            callee.calls.settle(watch.got_through(time.monotonic()))

    def _progress(self) -> Iterator[None]:
        shown = 0
        while not self._all_returned.wait(0.1):
            finished = self._finished
            yield from [None] * (finished - shown)
            shown = finished

    def _work(self, owed: Iterator[Call]) -> None:
        try:
            while not self._stopping.is_set():
                with self._turn:
                    call = next(owed, None)
                if call is None:
                    break
                self._make(call)
        except BaseException as error:  # The main thread raises it.
            self._stop(error)
        with self._turn:
            self._working -= 1
            if not self._working:
                self._all_returned.set()

    def _make(self, call: Call) -> None:
        callee = call.callee
        for retries in range(self._settings.retries + 1):
            if not self._wait_for_turn(callee):
                return
            began = time.monotonic()
            outcome = callee.read(call.attempt())
            if self._abandoned:  # The target may have been stopped under it.
                return
            self._account_for(callee, outcome)
            failure = outcome.answer.error
            if retries == self._settings.retries or not failure or not _may_pass(failure):
                self._finish(call, outcome, began)
                return
            callee.calls.add(call.address, outcome.attempt, self._budget, settled=False)
            if outcome.attempt.retry_after is None:
                self._stopping.wait(min(_FIRST_BACKOFF * 2 ** min(retries, 10), _LONGEST_BACKOFF))

    def _wait_for_turn(self, callee: Callee) -> bool:
        """Take one attempt from the budgets, as soon as the pace allows. False if the loop is stopping."""
        settings = self._settings
        while not self._stopping.is_set():
            with self._turn:
                if settings.max_calls is not None and self._attempts >= settings.max_calls:
                    raise _spent("max_calls", counted(self._attempts, "call"))
                if settings.max_cost is not None and self._cost >= settings.max_cost:
                    raise _spent("max_cost", f"${self._cost:,.4f}")
                now = time.monotonic()
                wait = self._not_before[callee] - now
                if wait <= 0:
                    self._not_before[callee] = now + (1 / settings.rate if settings.rate else 0)
                    self._attempts += 1
                    return True
            self._stopping.wait(min(wait, _LONGEST_RETRY_AFTER))
        return False

    def _account_for(self, callee: Callee, outcome: Outcome) -> None:
        with self._turn:
            self._cost += outcome.usage.cost_usd or 0
            unpriced = outcome.usage.cost_usd is None and not outcome.answer.error
            if unpriced and self._settings.max_cost and callee not in self._unpriced:
                self._unpriced.add(callee)
                say(
                    f"note: {callee.name} reports no cost, so `max_cost` does not limit it. `max_calls` does."
                )
            if pause := outcome.attempt.retry_after:
                if pause > _LONGEST_RETRY_AFTER and not callee.keep_going:
                    self._stop(callee.outage(f"it asks for a pause of {pause:,.0f} s"))
                until = time.monotonic() + min(pause, _LONGEST_RETRY_AFTER)
                self._not_before[callee] = max(self._not_before[callee], until)

    def _finish(self, call: Call, outcome: Outcome, began: float) -> None:
        callee = call.callee
        with self._turn:
            if callee not in self._watches:
                concurrency = self._settings.concurrency
                self._watches[callee] = _Watch(has_answered=callee.has_answered(), concurrency=concurrency)
            watch = self._watches[callee]
            in_doubt = not callee.keep_going and watch.doubts(outcome)
        callee.calls.add(call.address, outcome.attempt, self._budget, settled=not in_doubt)
        with self._turn:
            self._finished += 1
            if not in_doubt:
                callee.calls.settle(watch.got_through(began))
            elif watch.hold(call.address, outcome):
                self._stop(callee.outage(outcome.problem))

    def _stop(self, reason: BaseException) -> None:
        with self._turn:
            self._reason = self._reason or reason
        self._stopping.set()


def _spent(budget: str, spent: str) -> TargetError:
    return TargetError(
        f"Stopped at the budget `{budget}`, after {spent}.",
        hint="Every finished call is kept. Raise the budget, and run the same command to go on.",
    )
