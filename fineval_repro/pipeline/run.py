"""Stage `run`: select each call from the store, make those that are missing, and write them out as a run."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from fineval_repro import __version__, versions
from fineval_repro.errors import FinevalError, TargetError
from fineval_repro.files import ASKED, ASKING_VARIABLE, write_file
from fineval_repro.format.calls import (
    DOCUMENT_MAPS,
    QUESTIONS,
    ROSTER,
    SYSTEM_DETAILS,
    SYSTEMS,
    TARGETS,
    Query,
    SystemDetails,
    SystemFacts,
)
from fineval_repro.format.hashing import keyed_hash
from fineval_repro.format.target_settings import HttpSettings, OutsideSettings, PythonSettings
from fineval_repro.messages import counted, say
from fineval_repro.pipeline.ingest import target_facts
from fineval_repro.pipeline.project import Project
from fineval_repro.store.calls import Generation, query_of
from fineval_repro.store.results import StageResult
from fineval_repro.store.runs import StoredRun
from fineval_repro.targets.base import NotLoadedError
from fineval_repro.targets.captures import Capturer, Tally
from fineval_repro.targets.checkouts import target_checkouts
from fineval_repro.targets.kinds import find_systems
from fineval_repro.targets.mapping_check import MappingCheck
from fineval_repro.targets.systems import System, is_given_corpus

if TYPE_CHECKING:
    from fineval_repro.pipeline.selection import Selection

_GENERATIONS = "run/generations.json"


def main(project: Project) -> None:
    run = _Run(project)
    with project.sole_use(), ExitStack() as locks:
        project.forget_result("run")
        try:
            run.check_it_is_loaded()
            # Two projects that ask one system at once would both pay.
            for system in sorted(run.selection.systems, key=lambda system: system.key):
                if system.is_outside and not project.context.functions:
                    locks.enter_context(
                        project.store.locked(system.key, f"asking {system.names[0]}", wait=True)
                    )
            run.begin()
            locks.callback(run.selection.disown_unidentified)
            run.selection.make_missing_calls(run.loaded)
        except NotLoadedError:
            project.forget_result("ingest")
            raise
        result = run.write()
        if not project.is_draft:
            project.stored.add_run(result)
            write_file(
                project.work(_GENERATIONS), _listed({each: each.generation for each in run.selection.systems})
            )
        project.set_result(result)


def generations_if_current(project: Project) -> list[Generation] | None:
    """Those of the last run, if a run would take the same ones now."""
    if project.fresh_targets() or project.asking.retry_failed or not project.work(_GENERATIONS).is_file():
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


def _details(name: str, system: System) -> SystemDetails:
    generation = system.generation
    calls = None if generation.is_aside else f"{system.key}/{generation.name}/{system.names.index(name)}"
    return system.details(generation).model_copy(update={"calls": calls})


class _Run:
    def __init__(self, project: Project) -> None:
        self.project, self.settings = project, project.settings
        self.started_at = datetime.now(UTC)
        self.queries, self.ingested = _queries(project), project.result("ingest")
        self.facts, self.loaded = target_facts(project), self.ingested.by_case(DOCUMENT_MAPS)
        self.checkouts = target_checkouts(self.settings.targets, project.root)

    @cached_property
    def selection(self) -> "Selection":
        from fineval_repro.pipeline.selection import Selection

        return Selection(self.project, self.queries)

    def check_it_is_loaded(self) -> None:
        loaded = list(self.ingested.rows(TARGETS))
        if changed := [
            each.name for each in (*self.facts, *loaded) if each not in loaded or each not in self.facts
        ]:
            raise NotLoadedError(min(changed), "its settings, code or commit have changed")
        if self.ingested.manifest.inputs["normalize"] != self.project.digest("normalize"):
            raise NotLoadedError(self.facts[0].name, "the corpus has changed")

    def begin(self) -> None:
        needs = self.selection.needs()
        for need in needs:
            if not self.project.context.functions:
                say(str(need) if self.project.is_draft else f"run: {need}")
        self._refuse_surprises([need.name for need in needs if need.calls_needed])
        self.selection.confirm(needs)
        self.selection.begin()

    def _refuse_surprises(self, asked: list[str]) -> None:
        paid = [t for t in self.settings.targets if t.name in asked and isinstance(t, OutsideSettings)]
        earlier, now = self.project.stored.runs(), _made_by(__version__, versions.EXTRACTOR)
        if not paid or not earlier or self.project.fresh_targets() or self.project.is_draft:
            return
        warned = self.project.stored.place(f"warned-by-{__version__}-{versions.EXTRACTOR}")
        last = StoredRun.behind(StageResult.at(self.project.store, earlier[-1]))
        was = _made_by(
            last.manifests["run"].versions["fineval-repro"], last.manifests["normalize"].versions["extractor"]
        )
        if was == now or warned.exists():
            return
        if names := [target.name for target in paid if self._is_changed_by_upgrade(target, last)]:
            write_file(warned, b"")
            raise TargetError(
                f"fineval-repro {now} extracts, retrieves or prompts otherwise than {was}, which "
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
        settings = self.selection.system_of[target.name].targets[0]
        return (has_other_text and (is_given_corpus(settings) or now.kind == "python")) or (
            now.kind == "openai" and now.code_sha256 not in (None, before[now.settings_sha256].code_sha256)
        )

    def write(self) -> StageResult:
        selection, project = self.selection, self.project
        if not project.is_draft and any(selection.missing.values()):
            made = {name: len(addresses) for name, addresses in selection.missing.items() if addresses}
            write_file(project.root / ASKED, json.dumps(made).encode())
        for system in selection.systems:
            system.generation.calls.catch_up()
        with project.writing("run") as out:
            out.started_at = self.started_at
            out.write(ROSTER, selection.roster)
            documents = project.context.corpus.documents
            mapped = (t for t in self.settings.targets if isinstance(t, HttpSettings | PythonSettings))
            checks = {each.name: MappingCheck(each.name, each.response, documents) for each in mapped}
            tallies = Capturer(selection.outcomes, documents, checks).write(selection.roster, out)
            try:
                self._refuse_misreading(checks, tallies)
            except FinevalError as error:
                if not project.is_draft:
                    raise
                say(f"note: {error}")
            for name, system in ((name, selection.system_of[name]) for name in selection.roster.targets):
                out.add(SYSTEMS, self._system_facts(name, system, tallies[name]))
                out.add_private(SYSTEM_DETAILS, ("system", name), _details(name, system))
            inputs = [self.ingested, project.result("queries")]
            result = out.commit(inputs, settings=self.settings.run.model_dump(), checkouts=self.checkouts)
        self._say_how_it_went(tallies)
        return result

    def _refuse_misreading(self, checks: Mapping[str, MappingCheck], tallies: Mapping[str, Tally]) -> None:
        for name, check in checks.items():
            check.refuse_unmatched(tallies[name].matches)
        for name, tally in tallies.items():
            if not tally.is_answering and not self.selection.callees[name].keep_going:
                [(problem, _)] = tally.problems.most_common(1)
                mapping = "Correcting `response` or `expect` costs no call. " * (
                    "function raised" not in problem
                )
                raise TargetError(
                    f"No stored call to {name} gives an answer: {tally.examples[problem]}.",
                    hint=f"{mapping}`fineval-repro repro --fresh {name}` asks again, and `keep_going: true` "
                    "counts them all as errors.",
                )

    def _system_facts(self, name: str, system: System, tally: Tally) -> SystemFacts:
        generation, used = system.generation, set(system.owed())
        queries = set(map(query_of, used))
        others = Counter(
            each
            for each in (() if self.project.is_draft else {generation, *system.unchanged()})
            for address in each.calls.catch_up().addresses()
            if query_of(address) in queries and not (each is generation and address in used)
        )
        return SystemFacts(
            target=name,
            identified=not (generation.unidentified or generation.is_aside),
            generation=generation.number or 1,
            first_call_at=min(tally.times),
            last_call_at=max(tally.times),
            other_calls=others.total(),
            other_runs=sum(each is not generation and not each.is_aside for each in others),
            retried_calls=len(generation.calls.reopened.intersection(system.owed(name))),
            gives_pages=bool(tally.citations["page"]),
            gives_excerpts=bool(tally.citations["excerpt"]),
            commit=generation.unidentified and generation.unidentified.commit,
            system_hmac=system.public_hash(repr(sorted(system.dependencies.read_by(generation).items()))),
            secret_id=keyed_hash(self.project.context.secret, b"which secret"),
            documents_not_loaded=self.loaded[name].not_loaded,
        )

    def _say_how_it_went(self, tallies: Mapping[str, Tally]) -> None:
        tell = self.project.tell
        for name, tally in tallies.items():
            for problem, times in tally.problems.most_common():
                tell(f"run: {name}, {counted(times, 'call')} failed: {tally.examples[problem]}")
        for target in self.facts if self.project.context.corpus.documents else ():
            name, cited = target.name, tallies[target.name].citations
            if strays := cited["stray"]:
                say(f"note: no document of the corpus matches {counted(strays, 'citation')} of {name}.")
            if target.kind in ("http", "python") and not cited["all"]:
                tell(f"note: {name} cited nothing. If its replies have citations, set `response.citations`.")
            elif target.kind in ("http", "python") and not cited["page"]:
                tell(f"note: {name} has no page figures. If its citations have pages, set `response.page`.")
        if not any(self.selection.missing.values()) and ASKING_VARIABLE not in os.environ:
            tell("note: `dvc repro` reuses stored calls, even with -f. `fineval-repro repro -f` asks afresh.")


def _made_by(tool: str, extractor: str) -> str:
    return f"{tool} (extractor {extractor})"
