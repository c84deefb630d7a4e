"""The calls that a run needs: which of them the store has, what the rest would cost, and making those."""

import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from itertools import islice
from statistics import fmean

from fineval_repro.analysis.changes import changed_parts
from fineval_repro.errors import InputError, StoreError, TargetError
from fineval_repro.format.base import Count, Label, Record
from fineval_repro.format.calls import SYSTEM_DETAILS, CallId, DocumentMap, Query, Roster, SystemDetails
from fineval_repro.format.target_settings import (
    HttpSettings,
    OpenAiSettings,
    OutsideSettings,
    TargetSettings,
    placeholders,
)
from fineval_repro.messages import counted, dollars, printable, say, some
from fineval_repro.pipeline import upgrade
from fineval_repro.pipeline.ingest import make_targets
from fineval_repro.pipeline.project import Project
from fineval_repro.store.calls import CallLog, Generation
from fineval_repro.store.results import StageResult
from fineval_repro.targets.base import Ask, Outcome, refuse_dropping
from fineval_repro.targets.kinds import find_systems
from fineval_repro.targets.loop import Call, Callee, Loop
from fineval_repro.targets.systems import System, ways_to_identify

MOST_DOLLARS_UNASKED = 5
_CALLS_PRICED, _GENERATIONS_PRICED = 200, 5


class Need(Record):
    """What a run would do for one target."""

    name: Label
    calls_stored: Count
    calls_needed: Count
    """Those that it would make."""
    cost_usd: float | None
    """Of those, at the mean cost of the target's earlier calls. Null if none has a cost."""
    because: str | None

    def __str__(self) -> str:
        calls = counted(self.calls_stored + self.calls_needed, "call")
        cost = f" for about {dollars(round(self.cost_usd, 2) or self.cost_usd)}" if self.cost_usd else ""
        counts = f"{self.calls_stored:,} of {calls} stored, {self.calls_needed:,} to make{cost}"
        return printable(f"{self.name}: {counts}{f', {self.because}' if self.because else ''}.")


class Selection:
    """Making one changes nothing. `begin` records the choice, and `make_missing_calls` pays."""

    def __init__(self, project: Project, queries: Mapping[str, Query]) -> None:
        self._project, self._settings, self._queries = project, project.settings, queries
        self._asking, self._fresh = project.asking, project.fresh_targets()
        self.targets = make_targets(project)
        # What a function takes shows only when it is loaded, which is also before any call.
        for each in self._settings.targets:
            if isinstance(each, HttpSettings):
                remedy = 'In params.yaml, put "{{{part}}}" in its `request`'
                refuse_dropping(each.name, queries, placeholders([each.url, each.request]), remedy)
        self.roster = Roster(
            cases=tuple(queries), targets=tuple(self.targets), repeats=self._settings.run.repeats
        )
        self.systems = find_systems(self._settings.targets, project.context, lambda: queries)
        self.system_of = {name: system for system in self.systems for name in system.names}
        self.callees: dict[str, Callee] = {}
        self.missing: dict[str, set[str]] = {}
        """By target, the addresses of the calls to make."""
        self._retried: dict[str, list[str]] = {}

    def needs(self) -> list[Need]:
        """Find the calls that are missing."""
        project = self._project
        upgrade.take_over_calls(
            self.systems, self._settings, partial(project.result, "queries"), project.context
        )
        serving = {system: self._serving(system) for system in self.systems}
        return [self._need(target, serving[self.system_of[target.name]]) for target in self._settings.targets]

    def _is_fresh(self, system: System) -> bool:
        return any(name in self._fresh for name in system.names)

    def _serving(self, system: System) -> Generation | None:
        generation = None if self._is_fresh(system) else system.current()
        if generation is None or (self._asking.is_trial and generation.unidentified):
            return None
        generation.calls.catch_up()
        return generation

    def _need(self, target: TargetSettings, generation: Generation | None) -> Need:
        name, system = target.name, self.system_of[target.name]
        owed = list(system.owed(name))
        missing = set(owed)
        if generation:
            callee = self._callee(target, generation.calls)
            # To ask an unidentified target again for what timed out would mix old answers with new.
            timeout = 0 if generation.unidentified else self._settings.run.timeout
            missing = {address for address in owed if not callee.is_done(address, timeout)}
            if self._asking.retry_failed and system.is_outside:
                self._retried[name] = _failed(callee, owed, generation, target)
                missing.update(self._retried[name])
        self.missing[name] = missing
        return Need(
            name=name,
            calls_stored=len(owed) - len(missing),
            calls_needed=len(missing),
            cost_usd=self._cost(target, len(missing)),
            because=self._because(name, generation),
        )

    def _callee(self, target: TargetSettings, calls: CallLog) -> Callee:
        keep_going = not isinstance(target, OutsideSettings) or target.keep_going
        return Callee(target.name, calls, self.targets[target.name].read, keep_going)

    def _because(self, name: str, generation: Generation | None) -> str | None:
        system, missing = self.system_of[name], self.missing[name]
        if not missing:
            facts = generation and generation.unidentified
            return f"but they may be out of date: {facts.because}" if facts else None
        if self._is_fresh(system) or self._retried.get(name):
            return "as asked"
        if self._asking.is_trial and system.is_unidentified():
            return "since it is unidentified"
        before = self._last_details.get(name)
        if before and (changed := changed_parts(before, system.details(generation))):
            return f"since {some(changed, 4)} changed"
        if generation is None:
            return system.why_none_serves() or "since it has not been asked yet"
        if missing <= set(generation.calls.addresses()):
            return "since those failed or timed out"
        return "since it has not been asked those yet"

    @cached_property
    def _last_details(self) -> dict[str, SystemDetails]:
        for folder in self._project.stored.runs()[-1:]:
            with suppress(StoreError):
                run = StageResult.at(self._project.store.proper, folder)
                if SYSTEM_DETAILS.name in run.manifest.files:
                    return run.by_case(SYSTEM_DETAILS)
        return {}

    def _cost(self, target: TargetSettings, calls: int) -> float | None:
        """Earlier replies are read with today's prices."""
        if not calls or not isinstance(target, OutsideSettings):
            return 0
        read = self.targets[target.name].read
        for folder in self._project.context.uses.folders(_purpose(target))[:_GENERATIONS_PRICED]:
            attempts = islice(CallLog(folder).every_attempt(), _CALLS_PRICED)
            if costs := [cost for each in attempts if (cost := read(each).usage.cost_usd) is not None]:
                return round(calls * fmean(costs), 6)
        return None

    def confirm(self, needs: list[Need]) -> None:
        """Raise unless the calls may be made."""
        for target in self._settings.targets:
            is_unpriced = isinstance(target, OpenAiSettings) and not target.prices
            if is_unpriced and self._settings.run.max_cost and self.missing[target.name]:
                raise InputError(
                    f"`run.max_cost` cannot be kept, because {target.name} has no `prices`.",
                    hint="Give its prices (0 for a free model), or use `run.max_calls`.",
                )
        cost = sum(need.cost_usd or 0 for need in needs)
        if cost > MOST_DOLLARS_UNASKED and not self._asking.yes and sys.stdin and sys.stdin.isatty():
            say(f"These calls would cost about {dollars(cost)}. Make them? [y/N]")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise TargetError("No target was called.", hint="Add --yes to go on without being asked.")

    def begin(self) -> None:
        for system in self.systems:
            if self._asking.is_trial and (self._is_fresh(system) or system.is_unidentified()):
                system.begin_aside()
            else:
                system.begin(fresh=self._is_fresh(system))
        for target in self._settings.targets:
            name, system = target.name, self.system_of[target.name]
            calls = system.generation.calls
            self.callees[name] = self._callee(target, calls)
            calls.reopen(self._retried.get(name, []))
            if not self._project.context.functions and (self.missing[name] or not self._asking.is_trial):
                self._project.context.uses.note(_purpose(target), calls.log.folder, system.owed(name))

    def make_missing_calls(self, loaded: Mapping[str, DocumentMap]) -> None:
        asked = [name for name, addresses in self.missing.items() if addresses]
        if not asked:
            return
        project, is_trial = self._project, self._asking.is_trial
        budget = os.urandom(8).hex() if is_trial else f"{project.stored.id} {len(project.stored.runs())}"
        with ExitStack() as serving:
            asks = {
                name: serving.enter_context(self.targets[name].serving(loaded[name], self.system_of[name]))
                for name in asked
            }
            loop = Loop(self.callees.values(), self._settings.run, budget, partial(self._stored_calls, asks))
            calls = (call for call in self._calls(asks) if call.address in self.missing[call.callee.name])
            total = sum(map(len, self.missing.values()))
            # A notebook's function may use what only its own thread can, such as an SQLite connection.
            is_here = bool(project.context.functions) and self._settings.run.concurrency == 1
            loop.make(calls, total, settles=not is_trial, in_this_thread=is_here)

    def disown_unidentified(self) -> None:
        """A function may turn out to be unidentified in a trial. No run may then take the trial's calls."""
        for system in self.systems:
            if self._asking.is_trial and system.generation.unidentified:
                system.generation.calls.withdraw_added()

    def address(self, call: CallId) -> str:
        return self.system_of[call.target].address(call)

    def outcomes(self, call: CallId) -> list[Outcome]:
        return self.callees[call.target].outcomes(self.address(call))

    def _calls(self, asks: Mapping[str, Ask]) -> Iterator[Call]:
        for call in self.roster.calls():
            if call.target in asks:
                ask = partial(asks[call.target], self._queries[call.case_id], call)
                yield Call(self.callees[call.target], self.address(call), ask)

    def _stored_calls(self, asks: Mapping[str, Ask], callee: Callee) -> Iterator[Call]:
        calls = self._calls({callee.name: asks[callee.name]})
        return (call for call in calls if call.address not in self.missing[callee.name])


def _purpose(target: TargetSettings) -> str:
    return f"calls to the {target.kind} target {target.name}"


def _failed(callee: Callee, owed: list[str], generation: Generation, target: TargetSettings) -> list[str]:
    failed = [each for each in owed if callee.is_done(each) and callee.outcomes(each)[-1].answer.error]
    if failed and (facts := generation.unidentified):
        ways = ways_to_identify(target)
        raise InputError(
            f"The failed calls to {callee.name} cannot be made alone, since {facts.because}: "
            "old and new answers could be of two systems.",
            hint=f"Ask all again with `--fresh {shlex.quote(callee.name)}`."
            + (f" With a {ways} in its settings, `--retry-failed` works from then on." if ways else ""),
        )
    return failed
