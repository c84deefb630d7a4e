"""Stage `run`: select each call from the store, make those that are missing, and write them out as a run."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any

from fineval_repro import __version__
from fineval_repro.errors import InputError, TargetError
from fineval_repro.files import ASKED, FRESH_VARIABLE, write_file
from fineval_repro.format.calls import (
    DOCUMENT_MAPS,
    QUESTIONS,
    ROSTER,
    SYSTEMS,
    TARGETS,
    CallId,
    Query,
    Roster,
    SystemFacts,
)
from fineval_repro.format.hashing import keyed_hash
from fineval_repro.format.settings import Settings
from fineval_repro.format.target_settings import HttpSettings, OpenAiSettings, OutsideSettings, PythonSettings
from fineval_repro.messages import counted, say, some
from fineval_repro.pipeline import upgrade
from fineval_repro.pipeline.ingest import make_targets, target_facts
from fineval_repro.pipeline.project import Project
from fineval_repro.store.calls import Generation, query_of
from fineval_repro.store.results import StageResult
from fineval_repro.store.runs import StoredRun
from fineval_repro.targets.base import Ask, NotLoadedError
from fineval_repro.targets.captures import Capturer
from fineval_repro.targets.checkouts import target_checkouts
from fineval_repro.targets.kinds import find_systems
from fineval_repro.targets.loop import Call, Callee, Loop
from fineval_repro.targets.mapping_check import MappingCheck
from fineval_repro.targets.systems import System, is_given_corpus, ways_to_identify

_GENERATIONS = "run/generations.json"


def main(project: Project) -> None:
    with project.sole_use(), ExitStack() as locks:
        project.forget_result("run")
        try:
            run = _Run(project)
            # Two projects that ask one system at once would both pay.
            for system in sorted(run.systems, key=lambda system: system.key):
                if system.is_outside:
                    locks.enter_context(
                        project.store.locked(system.key, f"asking {system.names[0]}", wait=True)
                    )
            run.select()
            run.make_missing_calls()
        except NotLoadedError:
            project.forget_result("ingest")
            raise
        result = run.write()
        write_file(project.work(_GENERATIONS), _listed({system: system.generation for system in run.systems}))
        project.set_result(result)


def generations_if_current(project: Project) -> list[Generation] | None:
    """Those of the last run, if a run would take the same ones now."""
    if (
        _fresh_targets(project.settings)
        or _options().get("failed")
        or not project.work(_GENERATIONS).is_file()
    ):
        return None
    if not all(project.has_result(stage) for stage in ("normalize", "queries")):
        return None
    systems = find_systems(project.settings.targets, project.context, cache(partial(_queries, project)))
    current = {system: generation for system in systems if (generation := system.current())}
    is_same = len(current) == len(systems) and _listed(current) == project.work(_GENERATIONS).read_bytes()
    return list(current.values()) if is_same else None


def _listed(generations: Mapping[System, Generation]) -> bytes:
    return json.dumps([system.public_hash(each.name) for system, each in generations.items()]).encode()


def _queries(project: Project) -> dict[str, Query]:
    return project.result("queries").by_case(QUESTIONS)


def _options() -> Any:
    return json.loads(os.environ.get(FRESH_VARIABLE, "{}"))


def _reopen_failed(callee: Callee, needed: list[str], system: System) -> None:
    failed = [each for each in needed if callee.is_done(each) and callee.outcomes(each)[-1].answer.error]
    if failed and (facts := system.generation.unidentified):
        ways = ways_to_identify(system.targets[0])
        raise InputError(
            f"The failed calls to {callee.name} cannot be made alone, since {facts.because}: "
            "old and new answers could be of two systems.",
            hint=f"Ask all again with `--fresh {shlex.quote(callee.name)}`."
            + (f" With a {ways} in its settings, `--retry-failed` works from then on." if ways else ""),
        )
    callee.calls.reopen(failed)


def _fresh_targets(settings: Settings) -> list[str]:
    asked = _options()
    names = [target.name for target in settings.targets]
    fresh: list[str] = asked.get("targets", [])
    if unknown := [name for name in fresh if name not in names]:
        raise InputError(
            f"There is no target {unknown[0]!r} to ask afresh.", hint=f"There are {some(names)}."
        )
    return names if asked.get("all") else fresh


class _Run:
    def __init__(self, project: Project) -> None:
        self.project, self.settings = project, project.settings
        self.started_at = datetime.now(UTC)
        self.ingested, self.queries = project.result("ingest"), _queries(project)
        self.facts = target_facts(project)
        if changed := set(self.facts) ^ set(self.ingested.rows(TARGETS)):
            raise NotLoadedError(
                min(facts.name for facts in changed), "its settings, code or commit have changed"
            )
        if self.ingested.manifest.inputs["normalize"] != project.digest("normalize"):
            raise NotLoadedError(self.facts[0].name, "the corpus has changed")
        self.checkouts = target_checkouts(self.settings.targets, project.root)
        self.targets = make_targets(project)
        self.roster = Roster(
            cases=tuple(self.queries), targets=tuple(self.targets), repeats=self.settings.run.repeats
        )
        self.systems = find_systems(self.settings.targets, project.context, lambda: self.queries)
        self.system_of = {name: system for system in self.systems for name in system.names}
        self.callees: dict[str, Callee] = {}
        self.missing: dict[str, set[str]] = {}
        """By target, the addresses of the calls to make."""
        self.earlier_runs = project.stored.runs()

    def select(self) -> None:
        fresh = _fresh_targets(self.settings)
        upgrade.take_over_calls(
            self.systems, self.settings, self.project.result("queries"), self.project.context
        )
        reasons: dict[str, str | None] = {}
        for system in self.systems:
            because = system.begin(fresh=any(name in fresh for name in system.names))
            reasons |= dict.fromkeys(system.names, because)
            system.generation.calls.catch_up()
        for settings in self.settings.targets:
            name, system = settings.name, self.system_of[settings.name]
            keep_going = not isinstance(settings, OutsideSettings) or settings.keep_going
            callee = self.callees[name] = Callee(
                name, system.generation.calls, self.targets[name].read, keep_going
            )
            # To ask an unidentified target again for what timed out would mix old answers with new.
            timeout = 0 if system.generation.unidentified else self.settings.run.timeout
            needed = list(system.owed(name))
            if _options().get("failed") and system.is_outside:
                _reopen_failed(callee, needed, system)
            self.missing[name] = {address for address in needed if not callee.is_done(address, timeout)}
            _say_what_is_needed(name, len(needed), len(self.missing[name]), reasons[name], system)

    def make_missing_calls(self) -> None:
        asked = [name for name, addresses in self.missing.items() if addresses]
        if not asked:
            return
        self._refuse_surprises(asked)
        loaded = {opening.address[1]: opening.value for opening in self.ingested.openings(DOCUMENT_MAPS)}
        with ExitStack() as serving:
            asks = {
                name: serving.enter_context(self.targets[name].serving(loaded[name], self.system_of[name]))
                for name in asked
            }
            budget = f"{self.project.stored.id} {len(self.earlier_runs)}"
            total = sum(map(len, self.missing.values()))
            loop = Loop(self.callees.values(), self.settings.run, budget, partial(self._stored_calls, asks))
            loop.make(
                (call for call in self._calls(asks) if call.address in self.missing[call.callee.name]), total
            )
        write_file(self.project.root / ASKED, json.dumps(asked).encode())

    def _calls(self, asks: Mapping[str, Ask]) -> Iterator[Call]:
        for call in self.roster.calls():
            if call.target in asks:
                ask = partial(asks[call.target], self.queries[call.case_id], call)
                yield Call(self.callees[call.target], self._address(call), ask)

    def _stored_calls(self, asks: Mapping[str, Ask], callee: Callee) -> Iterator[Call]:
        calls = self._calls({callee.name: asks[callee.name]})
        return (call for call in calls if call.address not in self.missing[callee.name])

    def _address(self, call: CallId) -> str:
        return self.system_of[call.target].address(call)

    def _refuse_surprises(self, asked: list[str]) -> None:
        paid = [t for t in self.settings.targets if t.name in asked and isinstance(t, OutsideSettings)]
        for target in paid:
            if self.settings.run.max_cost and isinstance(target, OpenAiSettings) and not target.prices:
                raise InputError(
                    f"`run.max_cost` cannot be kept, because {target.name} has no `prices`.",
                    hint="Give its prices (0 for a free model), or use `run.max_calls`.",
                )
        warned = self.project.stored.place(f"warned-by-{__version__}")
        if not paid or not self.earlier_runs or warned.exists() or _fresh_targets(self.settings):
            return
        last = StageResult.at(self.project.store, self.earlier_runs[-1])
        if (version := last.manifest.versions["fineval-repro"]) == __version__:
            return
        if names := [
            target.name for target in paid if self._is_changed_by_upgrade(target, StoredRun.behind(last))
        ]:
            write_file(warned, b"")
            raise TargetError(
                f"fineval-repro {__version__} extracts, retrieves or prompts otherwise than {version}, which "
                f"made the last run. A new run would call {', '.join(names)} again.",
                hint="No target was called. If you want that new run, give the same command once more.",
            )

    def _is_changed_by_upgrade(self, target: OutsideSettings, last: StoredRun) -> bool:
        before = {facts.settings_sha256: facts for facts in last.targets}
        [now] = [facts for facts in self.facts if facts.name == target.name]
        if now.settings_sha256 not in before:
            return False
        texts = {document.sha256: document.text_sha256 for document in last.documents}
        documents = self.project.context.corpus.documents.values()
        has_other_text = any(
            texts.get(each.sha256, each.text_sha256) != each.text_sha256 for each in documents
        )
        settings = self.system_of[target.name].targets[0]
        return (has_other_text and (is_given_corpus(settings) or now.kind == "python")) or (
            now.kind == "openai" and now.code_sha256 not in (None, before[now.settings_sha256].code_sha256)
        )

    def write(self) -> StageResult:
        for system in self.systems:
            system.generation.calls.catch_up()
        with self.project.writing("run") as out:
            out.started_at = self.started_at
            out.write(ROSTER, self.roster)
            capturer = Capturer(out, self.project.context.corpus.documents, self.project.context.secret)
            mapped = (t for t in self.settings.targets if isinstance(t, HttpSettings | PythonSettings))
            checks = {
                target.name: MappingCheck(target.name, target.response, capturer.documents)
                for target in mapped
            }
            for call in self.roster.calls():
                capturer.add(call, outcomes := self.callees[call.target].outcomes(self._address(call)))
                if call.target in checks and not outcomes[-1].answer.error:
                    checks[call.target].see(outcomes[-1])
            for check in checks.values():
                check.refuse_unmatched()
            for (name, problem), _ in capturer.problems.most_common():
                if name not in capturer.answering and not self.callees[name].keep_going:
                    raise TargetError(
                        f"No stored call to {name} gives an answer: {capturer.examples[name, problem]}.",
                        hint="Correcting `response` or `expect` costs no call. `fineval-repro repro --fresh "
                        f"{name}` asks again, and `keep_going: true` counts them all as errors.",
                    )
            for name in self.roster.targets:
                out.add(SYSTEMS, self._system_facts(name, capturer))
            inputs = [self.ingested, self.project.result("queries")]
            result = out.commit(inputs, settings=self.settings.run.model_dump(), checkouts=self.checkouts)
        self.project.stored.add_run(result)
        self._say_how_it_went(capturer)
        return result

    def _system_facts(self, name: str, capturer: Capturer) -> SystemFacts:
        system = self.system_of[name]
        generation, used = system.generation, set(system.owed())
        queries = set(map(query_of, used))
        others = sum(
            query_of(address) in queries and not (each is generation and address in used)
            for each in {generation, *system.unchanged()}
            for address in each.calls.catch_up().addresses()
        )
        return SystemFacts(
            target=name,
            identified=generation.unidentified is None,
            generation=generation.number,
            first_call_at=capturer.times[name][0],
            last_call_at=capturer.times[name][1],
            other_calls=others,
            retried_calls=len(generation.calls.reopened.intersection(system.owed(name))),
            gives_pages=name in capturer.giving_pages,
            gives_excerpts=name in capturer.giving_excerpts,
            commit=generation.unidentified and generation.unidentified.commit,
            system_hmac=system.public_hash(system.dependencies.as_text(generation)),
            secret_id=keyed_hash(self.project.context.secret, b"which secret"),
        )

    def _say_how_it_went(self, capturer: Capturer) -> None:
        made = sum(map(len, self.missing.values()))
        say(
            f"run: {counted(self.roster.size, 'call')}, of which {made:,} made now and "
            f"{capturer.problems.total():,} failed."
        )
        for (target, problem), times in capturer.problems.most_common():
            say(f"  {target}, {counted(times, 'call')}: {capturer.examples[target, problem]}")
        for target, strays in (+capturer.strays).items():
            say(f"note: no document of the corpus matches {counted(strays, 'citation')} of {target}.")
        for name in (t.name for t in self.facts if t.kind in ("http", "python")):
            if name not in capturer.citing:
                say(f"note: {name} cited nothing. If its replies have citations, set `response.citations`.")
            elif name not in capturer.giving_pages:
                say(f"note: {name} has no page figures. If its citations have pages, set `response.page`.")
        if not made:
            say("note: `dvc repro` reuses stored calls, even with -f. `fineval-repro repro -f` asks afresh.")


def _say_what_is_needed(name: str, needed: int, missing: int, because: str | None, system: System) -> None:
    if because:
        say(f"run: {name}: asking all {counted(needed, 'call')} afresh, {because}.")
    elif missing or not (facts := system.generation.unidentified):
        say(f"run: {name}: {needed - missing:,} of {counted(needed, 'call')} stored, {missing:,} to make.")
    else:
        say(f"run: {name}: {counted(needed, 'call')} stored, which may be out of date: {facts.because}.")
