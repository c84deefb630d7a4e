"""Telling a call that failed from a target that is down.

A failure that an outage could explain is held in doubt. It stands as an error once a call that began after
it gets through. If too many come in a row, the run stops, and those in doubt are asked again on resuming.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from fineval_repro.errors import TargetError
from fineval_repro.format.base import Address
from fineval_repro.format.calls import Failure
from fineval_repro.format.settings import RunSettings
from fineval_repro.messages import counted, say, track
from fineval_repro.targets.base import Outcome
from fineval_repro.targets.calling.log import CallLog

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


_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30
_LONGEST_RETRY_AFTER = 300
_GRACE_AFTER_INTERRUPT = 10


class Call(NamedTuple):
    address: Address
    """Names the call in the journal."""
    party: str
    """Who is called. Rate and outages are reckoned for each party."""
    attempt: Callable[[], Outcome]


def make_calls(
    calls: Iterable[Call], total: int, log: CallLog, settings: RunSettings, keep_going: Collection[str] = ()
) -> None:
    """Settle, in order, each of the `total` calls that the log has not, or raise with the log fit to resume.

    The parties in `keep_going` are never taken to be down.
    """
    owed = (call for call in calls if call.address not in log.settled)
    _Loop(owed, total, log, settings, keep_going).run()


class _Loop:
    def __init__(
        self,
        owed: Iterator[Call],
        total: int,
        log: CallLog,
        settings: RunSettings,
        keep_going: Collection[str],
    ) -> None:
        self._owed, self._total, self._log = owed, total, log
        self._settings, self._keep_going = settings, keep_going
        self._stopping = threading.Event()
        self._all_returned = threading.Event()
        self._abandoned = False
        self._turn = threading.RLock()  # Guards all that follows.
        self._working = settings.concurrency
        self._reason: BaseException | None = None
        self._attempts, self._cost, self._finished = log.attempts, log.cost, 0
        self._not_before: dict[str, float] = defaultdict(float)
        self._watches: dict[str, Watch] = {}
        self._unpriced: set[str] = set()

    def run(self) -> None:
        try:
            for _ in range(self._settings.concurrency):
                threading.Thread(target=self._work, daemon=True).start()
            for _ in track(self._progress(), "Calling", self._total - len(self._log.settled)):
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
        for party, watch in self._watches.items():
            if not watch.has_answered:
                raise self._outage(party, watch.last_problem)
            self._log.settle(watch.got_through(time.monotonic()))

    def _progress(self) -> Iterator[None]:
        shown = 0
        while not self._all_returned.wait(0.1):
            finished = self._finished
            yield from [None] * (finished - shown)
            shown = finished

    def _work(self) -> None:
        try:
            while not self._stopping.is_set():
                with self._turn:
                    call = next(self._owed, None)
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
        for retries in range(self._settings.retries + 1):
            if not self._wait_for_turn(call.party):
                return
            began = time.monotonic()
            outcome = call.attempt()
            if self._abandoned:  # The log is being closed, and the target may have been stopped.
                return
            self._account_for(call.party, outcome)
            failure = outcome.answer.error
            if retries == self._settings.retries or not failure or not may_pass(failure):
                self._finish(call, outcome, began)
                return
            self._log.add(call.address, call.party, outcome, settled=False)
            if outcome.retry_after is None:
                self._stopping.wait(min(_FIRST_BACKOFF * 2 ** min(retries, 10), _LONGEST_BACKOFF))

    def _wait_for_turn(self, party: str) -> bool:
        """Take one attempt from the budgets, as soon as the pace allows. False if the loop is stopping."""
        settings = self._settings
        while not self._stopping.is_set():
            with self._turn:
                if settings.max_calls is not None and self._attempts >= settings.max_calls:
                    raise self._spent("max_calls", counted(self._attempts, "call"))
                if settings.max_cost is not None and self._cost >= settings.max_cost:
                    raise self._spent("max_cost", f"${self._cost:,.4f}")
                now = time.monotonic()
                wait = self._not_before[party] - now
                if wait <= 0:
                    self._not_before[party] = now + (1 / settings.rate if settings.rate else 0)
                    self._attempts += 1
                    return True
            self._stopping.wait(min(wait, _LONGEST_RETRY_AFTER))
        return False

    def _account_for(self, party: str, outcome: Outcome) -> None:
        with self._turn:
            self._cost += outcome.usage.cost_usd or 0
            unpriced = outcome.usage.cost_usd is None and not outcome.answer.error
            if unpriced and self._settings.max_cost and party not in self._unpriced:
                self._unpriced.add(party)
                say(f"note: {party} reports no cost, so `max_cost` does not limit it. `max_calls` does.")
            if pause := outcome.retry_after:
                if pause > _LONGEST_RETRY_AFTER and party not in self._keep_going:
                    self._stop(self._outage(party, f"it asks for a pause of {pause:,.0f} s"))
                until = time.monotonic() + min(pause, _LONGEST_RETRY_AFTER)
                self._not_before[party] = max(self._not_before[party], until)

    def _finish(self, call: Call, outcome: Outcome, began: float) -> None:
        with self._turn:
            watch = self._watch(call.party)
            in_doubt = call.party not in self._keep_going and watch.doubts(outcome)
        self._log.add(call.address, call.party, outcome, settled=not in_doubt)
        with self._turn:
            self._finished += 1
            if not in_doubt:
                self._log.settle(watch.got_through(began))
            elif watch.hold(call.address, outcome):
                self._stop(self._outage(call.party, outcome.problem))

    def _watch(self, party: str) -> Watch:
        if party not in self._watches:
            answered = party in self._log.answered
            self._watches[party] = Watch(has_answered=answered, concurrency=self._settings.concurrency)
        return self._watches[party]

    def _stop(self, reason: BaseException) -> None:
        with self._turn:
            self._reason = self._reason or reason
        self._stopping.set()

    def _spent(self, budget: str, spent: str) -> TargetError:
        return TargetError(
            f"Stopped at the budget `{budget}`, after {spent}.",
            hint="Every finished call is kept. Raise the budget, and run the same command to go on.",
        )

    def _outage(self, party: str, problem: str | None) -> TargetError:
        return TargetError(
            f"Stopped early, because calls to {party} keep failing: {problem}.",
            hint=f"Every finished call is kept, and what came back is in {self._log.path}\n"
            "Put it right (docs/targets.md) and run the same command: the failed calls are made again.\n"
            f"If the failures are real and should count as errors, give {party} `keep_going: true`.",
        )
