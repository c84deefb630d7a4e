"""The calling loop: concurrency, rate, retries, budgets, and keeping an outage out of the result.

A failure stands as an error only if the target answered around it. One that came alone stands as it is.
Several that came together may have been a short outage, so each is asked once more. Where no answer shows
that the target is up, a question that it has answered is put to it again. If that fails too, the run stops.
"""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, islice
from typing import NamedTuple

from fineval_repro.errors import OutageError, StoreError, TargetError
from fineval_repro.format.calls import Failure
from fineval_repro.format.settings import RunSettings
from fineval_repro.messages import counted, say, track
from fineval_repro.store.calls import Attempt, CallLog
from fineval_repro.targets.base import Outcome
from fineval_repro.targets.outages import FAILURES_IN_A_ROW, Span, Timeline
from fineval_repro.targets.responses import told_of

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30
_LONGEST_RETRY_AFTER = 300
_GRACE_AFTER_INTERRUPT = 10
_BETWEEN_SYNCS = 0.005
# These come from a target that is up and understood.
_NEVER_IN_DOUBT = ("missing", "truncated", "too_large")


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

    def accepts(self, outcome: Outcome) -> bool:
        """Whether the outcome stands whatever becomes of the other calls."""
        return self.keep_going or shows_it_is_up(outcome)

    def outage(self, problem: str) -> OutageError:
        return OutageError(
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


def _is_busy(failure: Failure) -> bool:
    """Whether the failure speaks of the server, and not of the question."""
    return failure.kind == "http" and failure.status in (402, 429, 502, 503, 529)


def _may_pass(failure: Failure) -> bool:
    """Whether the same call could well succeed in a moment."""
    if failure.kind == "http":
        return _is_busy(failure) or failure.status in (408, 409) or (failure.status or 0) >= 500
    return failure.kind in ("connection", "timeout", "exception", "reported")


class _Doubt(NamedTuple):
    call: Call
    failure: Failure
    told: str


class Loop:
    """Makes calls in order, each on disk before it counts.

    `budget` names the work that `max_calls` and `max_cost` limit, so that they hold across stops and resumes.
    `stored` gives a callee's calls that needed no making, of which one may serve as a probe.
    """

    def __init__(
        self,
        callees: Collection[Callee],
        settings: RunSettings,
        budget: str,
        stored: Callable[[Callee], Iterable[Call]],
    ) -> None:
        self._settings, self._budget, self._stored = settings, budget, stored
        self._stopping = threading.Event()
        self._abandoned = False
        self._turn = threading.RLock()  # Guards all that follows.
        self._reason: BaseException | None = None
        self._attempts, self._cost, self._finished = 0, 0.0, 0
        self._not_before: dict[Callee, float] = defaultdict(float)
        self._timelines = {callee: Timeline(settings.concurrency) for callee in callees}
        self._doubts: dict[Callee, dict[str, _Doubt]] = {callee: {} for callee in callees}
        self._busy_in_a_row = Counter[Callee]()
        self._last_answered: dict[Callee, Call] = {}
        self._unpriced: set[Callee] = set()
        if settings.max_calls is not None or settings.max_cost:
            for calls, callee in {callee.calls: callee for callee in callees}.items():
                for attempt in calls.spent(budget):
                    self._attempts += 1
                    self._cost += callee.read(attempt).usage.cost_usd or 0

    def make(
        self, calls: Iterable[Call], total: int, *, settles: bool = True, in_this_thread: bool = False
    ) -> None:
        """Settle each of the `total` calls, or raise with the logs fit to resume. A loop is used once.

        Without `settles`, no failure that an outage could explain is made to stand.
        """
        self._in_this_thread = in_this_thread
        if not settles:
            self._in_parallel(self._make, calls, total)
            return
        try:
            self._in_parallel(self._make, self._in_order(calls), total)
            for callee, doubts in self._doubts.items():
                # A cache in front of a system that is down would answer the probe.
                if self._busy_in_a_row[callee] >= FAILURES_IN_A_ROW:
                    raise callee.outage(list(doubts.values())[-1].told)
                self._confirm_it_is_up(callee, doubts)
        finally:
            for callee in self._doubts:
                self._settle_lone_failures(callee)
        for callee, doubts in self._doubts.items():
            while doubts:
                self._ask_once_more(callee, list(islice(doubts, self._settings.concurrency)))

    def _in_order(self, calls: Iterable[Call]) -> Iterator[Call]:
        """If the first questions stopped the last run by failing, the others get their turn first."""
        later, has_answered = [], cache(lambda callee: self._answered(callee) is not None)
        for call in calls:
            if call.address in call.callee.calls.addresses() and not has_answered(call.callee):
                later.append(call)
            else:
                yield call
        yield from later

    def _answered(self, callee: Callee) -> Call | None:
        stored = (call for call in self._stored(callee) if shows_it_is_up(callee.outcomes(call.address)[-1]))
        return self._last_answered.get(callee) or next(stored, None)

    def _in_parallel(self, make: Callable[[Call], object], calls: Iterable[Call], total: int = 0) -> None:
        if self._in_this_thread:
            for call in track(calls, "Calling", total):
                make(call)
                self._sync()
            return
        owed = iter(calls)
        threads = [
            threading.Thread(target=self._work, args=[make, owed], daemon=True)
            for _ in range(self._settings.concurrency)
        ]
        # Not `join`, which takes a thread for dead once Ctrl-C has interrupted it.
        self._working, self._all_returned = len(threads), threading.Event()
        try:
            for thread in threads:
                thread.start()
            for _ in track(self._progress(), "Calling", total) if total else self._progress():
                pass
            for thread in threads:  # Work is spread over the cores only once they have gone.
                thread.join()
        except KeyboardInterrupt:
            self._stopping.set()
            say("Waiting briefly for the calls in flight. Press Ctrl-C again to leave them.")
            try:
                self._all_returned.wait(_GRACE_AFTER_INTERRUPT)
            finally:
                self._abandoned = True
            raise
        except StoreError as error:
            self._stop(error)
            self._all_returned.wait()
        finally:
            self._sync()
        if self._reason:
            raise self._reason

    def _progress(self) -> Iterator[None]:
        """Calls that end within a few milliseconds of each other share a sync, and none waits for it."""
        shown = self._finished
        while not self._all_returned.wait(_BETWEEN_SYNCS):
            finished = self._finished
            self._sync()
            yield from [None] * (finished - shown)
            shown = finished

    def _sync(self) -> None:
        for callee in self._timelines:
            callee.calls.log.sync()

    def _work(self, make: Callable[[Call], object], owed: Iterator[Call]) -> None:
        try:
            while not self._stopping.is_set():
                with self._turn:
                    call = next(owed, None)
                if call is None:
                    break
                make(call)
        except BaseException as error:  # The main thread raises it.
            self._stop(error)
        with self._turn:
            self._working -= 1
            if not self._working:
                self._all_returned.set()

    def _make(self, call: Call) -> None:
        callee = call.callee
        self._ask(call, _may_pass)
        with self._turn:
            self._finished += 1
            doubt = self._doubts[callee].get(call.address)
            is_suspect = doubt and self._timelines[callee].is_one_too_many()
        if doubt and is_suspect:
            self._probe(callee, doubt.told)

    def _ask(self, call: Call, is_retried: Callable[[Failure], bool]) -> None:
        """A failure that an outage could explain is kept among the doubts."""
        callee, outcome = call.callee, self._attempt(call, is_retried)
        with self._turn:
            if outcome.answer.error and not callee.accepts(outcome):
                self._doubts[callee][call.address] = _Doubt(call, outcome.answer.error, told_of(outcome))
                self._busy_in_a_row[callee] += _is_busy(outcome.answer.error)
            else:
                self._busy_in_a_row[callee] = 0
                self._doubts[callee].pop(call.address, None)
                self._last_answered[callee] = call

    def _attempt(self, call: Call, is_retried: Callable[[Failure], bool]) -> Outcome:
        """The last of the call's attempts."""
        callee, timeline = call.callee, self._timelines[call.callee]
        for retries in count():
            self._wait_for_turn(callee)
            began = time.monotonic()
            outcome = callee.read(call.attempt())
            span, failure = Span(began, time.monotonic()), outcome.answer.error
            if self._abandoned:  # The target may have been stopped under it.
                raise _StoppedError
            is_last = retries == self._settings.retries or not failure or not is_retried(failure)
            is_settled = is_last and callee.accepts(outcome)
            callee.calls.add(call.address, outcome.attempt, self._budget, settled=is_settled)
            with self._turn:
                self._account_for(callee, outcome)
                timeline.answered(span) if shows_it_is_up(outcome) else timeline.failed(call.address, span)
            if is_last:
                break
            if outcome.attempt.retry_after is None:
                self._stopping.wait(min(_FIRST_BACKOFF * 2 ** min(retries, 10), _LONGEST_BACKOFF))
        if outcome.down and not is_settled:
            raise callee.outage(told_of(outcome))
        return outcome

    def _confirm_it_is_up(self, callee: Callee, doubts: Mapping[str, _Doubt]) -> None:
        if not self._timelines[callee].has_answered_since(doubts):
            self._probe(callee, list(doubts.values())[-1].told)

    def _probe(self, callee: Callee, told: str) -> None:
        """Put an answered question again, and raise unless it is answered. That answer is never scored."""
        with self._turn:
            call = self._answered(callee)
        probe = call and self._attempt(call._replace(address=f"{call.address}.probe"), _may_pass)
        if not (probe and shows_it_is_up(probe)):
            raise callee.outage(told)

    def _settle_lone_failures(self, callee: Callee) -> None:
        with self._turn:
            doubts, alone = self._doubts[callee], self._timelines[callee].alone()
            standing = [
                address
                for address, doubt in doubts.items()
                # With no answer before it, one that failed last time too may be the end of that outage.
                if address in alone and (alone[address] or not callee.calls.attempts(address))
                if not _is_busy(doubt.failure)
            ]
            self._settle(callee, standing)

    def _ask_once_more(self, callee: Callee, addresses: list[str]) -> None:
        doubts = self._doubts[callee]
        self._in_parallel(partial(self._ask, is_retried=_is_busy), [doubts[each].call for each in addresses])
        failing = {address: doubts[address] for address in addresses if address in doubts}
        self._confirm_it_is_up(callee, failing)
        if limited := [
            doubt for doubt in failing.values() if doubt.failure == Failure(kind="http", status=429)
        ]:
            raise callee.outage(limited[0].told)
        self._settle(callee, list(failing))

    def _settle(self, callee: Callee, addresses: list[str]) -> None:
        callee.calls.settle(addresses)
        for address in addresses:
            del self._doubts[callee][address]

    def _wait_for_turn(self, callee: Callee) -> None:
        """Take one attempt from the budgets, as soon as the pace allows."""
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
                    return
            self._stopping.wait(min(wait, _LONGEST_RETRY_AFTER))
        raise self._reason or _StoppedError()

    def _account_for(self, callee: Callee, outcome: Outcome) -> None:
        self._cost += outcome.usage.cost_usd or 0
        unpriced = outcome.usage.cost_usd is None and not outcome.answer.error
        if unpriced and self._settings.max_cost and callee not in self._unpriced:
            self._unpriced.add(callee)
            say(f"note: {callee.name} reports no cost, so `max_cost` does not limit it. `max_calls` does.")
        if pause := outcome.attempt.retry_after:
            if pause > _LONGEST_RETRY_AFTER and not callee.keep_going:
                self._stop(callee.outage(f"it asks for a pause of {pause:,.0f} s"))
            until = time.monotonic() + min(pause, _LONGEST_RETRY_AFTER)
            self._not_before[callee] = max(self._not_before[callee], until)

    def _stop(self, reason: BaseException) -> None:
        with self._turn:
            self._reason = self._reason or reason
        self._stopping.set()


class _StoppedError(Exception):
    """Ends a thread's work after Ctrl-C."""


def _spent(budget: str, spent: str) -> TargetError:
    return TargetError(
        f"Stopped at the budget `{budget}`, after {spent}.",
        hint="Every finished call is kept. Raise the budget, and run the same command to go on.",
    )
