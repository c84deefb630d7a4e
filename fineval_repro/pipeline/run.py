"""Stage `run`: call each target for each case, keep every call as it comes back, then seal them all."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from datetime import datetime
from functools import partial

from fineval_repro import __version__
from fineval_repro.errors import InputError, TargetError
from fineval_repro.format.calls import DOCUMENT_MAPS, ROSTER, TARGETS, Roster
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.manifest import Setting
from fineval_repro.format.queries import QUERY_COMMITMENTS, QUESTIONS
from fineval_repro.format.settings import Settings
from fineval_repro.format.target_settings import OpenAiSettings, OutsideSettings
from fineval_repro.messages import counted, say
from fineval_repro.pipeline.ingest import workbench
from fineval_repro.pipeline.project import Project
from fineval_repro.store.results import StageResult
from fineval_repro.targets.base import Ask, NotLoadedError, make_target, sole_use
from fineval_repro.targets.calling.log import CallLog, open_call_log
from fineval_repro.targets.calling.sittings import Sittings, open_sittings
from fineval_repro.targets.capturing import Capturer
from fineval_repro.targets.loop import Call, make_calls
from fineval_repro.targets.systems import checkouts, code_behind, describe_target


def main(project: Project) -> None:
    with sole_use(project.root, project.store):
        run = _Run(project, project.result("ingest"), project.result("queries"))
        before = project.result("run") if project.has_result("run") else None
        with open_sittings(project.store, "run", run.identity()) as sittings:
            project.drop_receipt("run")
            try:
                run.check_targets_are_as_loaded()
                result = run.without_calling(sittings, before)
                if result is None:
                    run.check_is_not_due_to_upgrade(before)
                    result = run.capture(sittings)
            except NotLoadedError:
                project.drop_receipt("ingest")
                raise
        project.write_receipt(result)


class _Run:
    def __init__(self, project: Project, ingested: StageResult, queries: StageResult) -> None:
        self.project, self.settings = project, project.settings
        self.ingested, self.queries = ingested, queries
        self.normalized = ingested.input("normalize")
        self.bench = workbench(project, self.normalized)
        self.roster = Roster(
            cases=tuple(row.case_id for row in queries.rows(QUERY_COMMITMENTS)),
            targets=tuple(target.name for target in self.settings.targets),
            repeats=self.settings.run.repeats,
        )
        self.total = len(self.roster.cases) * len(self.roster.targets) * self.roster.repeats
        self.outside = [target for target in self.settings.targets if isinstance(target, OutsideSettings)]
        self.checkouts = checkouts(self.settings.targets, project.root)
        self.facts = [describe_target(target, project.root) for target in self.settings.targets]
        # All of the run's identity that the user decides, and none that this tool's version does.
        self.choices = fingerprint(
            [
                [facts.settings_sha256 for facts in self.facts],
                [code_behind(target, project.root) for target in self.settings.targets],
                [self.normalized.manifest.inputs["fetch"], queries.digest, self.settings.run.identity()],
            ]
        )

    def identity(self) -> str:
        """Without the IDs that a target invents, so that a run resumes on a server that was loaded again."""
        targets = self.ingested.manifest.files[TARGETS.name]
        return fingerprint(
            [targets, self.bench.corpus.identity, self.queries.digest, self.settings.run.identity()]
        )

    def without_calling(self, sittings: Sittings, before: StageResult | None) -> StageResult | None:
        """The last run of this identity, where DVC came here for another reason than to get a fresh one."""
        if (sealed := sittings.last_sealed()) is None:
            return None
        is_on_this_ingest = sealed.manifest.inputs["ingest"] == self.ingested.digest
        is_ours = before is not None and before.digest == sealed.digest
        if is_on_this_ingest and not sealed.latest("score"):
            # What a kill leaves, just before DVC notes the receipt.
            say("run: taking up the finished run of these settings, which was never scored.")
            return sealed
        if is_on_this_ingest and is_ours and self.project.lock_has_lost(sealed):
            say("run: keeping the last run, since only dvc.lock has changed.")
            return sealed
        if is_ours and sealed.input("ingest").manifest.inputs["normalize"] != self.normalized.digest:
            say("run: keeping the last run's calls, since the sources changed in nothing that a target sees.")
            with open_call_log(sittings.calls) as log:
                return self._seal(log, sittings, sealed.manifest.started_at, sealed.manifest.settings)
        return None

    def check_targets_are_as_loaded(self) -> None:
        if changed := set(self.facts) ^ set(self.ingested.rows(TARGETS)):
            name = min(facts.name for facts in changed)
            raise NotLoadedError(name, "its settings, code or commit have changed")

    def check_is_not_due_to_upgrade(self, before: StageResult | None) -> None:
        if not before or not self.outside or before.manifest.settings.get("choices_sha256") != self.choices:
            return
        version = before.manifest.versions["fineval-repro"]
        if version != __version__ and before.manifest.inputs["ingest"] != self.ingested.digest:
            raise TargetError(
                f"fineval-repro {__version__} extracts or retrieves otherwise than {version}, which made the "
                f"last run. A new run would call {', '.join(target.name for target in self.outside)} again.",
                hint="No target was called. If you want that new run, give the same command once more.",
            )

    def capture(self, sittings: Sittings) -> StageResult:
        _check_cost_can_be_counted(self.settings)
        with open_call_log(sittings.begin()) as log:
            if log.attempts:
                say(f"run: resuming; {len(log.settled):,} of {counted(self.total, 'call')} are done.")
            if len(log.settled) < self.total:
                self._call(log)
            history = {"sittings": len(sittings.began), "earlier_runs": len(sittings.sealed)}
            return self._seal(log, sittings, sittings.began[0], self.settings.run.model_dump() | history)

    def _call(self, log: CallLog) -> None:
        loaded = {opening.address[1]: opening.value for opening in self.ingested.openings(DOCUMENT_MAPS)}
        with ExitStack() as serving:
            asks = {
                target.name: serving.enter_context(
                    make_target(target, self.bench).serving(loaded[target.name], self.settings.run)
                )
                for target in self.settings.targets
            }
            keep_going = {target.name for target in self.outside if target.keep_going}
            make_calls(self._calls(asks), self.total, log, self.settings.run, keep_going)

    def _calls(self, asks: Mapping[str, Ask]) -> Iterator[Call]:
        queries = self.queries.by_case(QUESTIONS)
        for slot in self.roster.slots():
            yield Call(slot, slot.target, partial(asks[slot.target], queries[slot.case_id], slot))

    def _seal(
        self, log: CallLog, sittings: Sittings, started_at: datetime, settings: Mapping[str, Setting]
    ) -> StageResult:
        with self.project.writing("run") as out, log.reading() as attempts_at:
            out.started_at = started_at
            out.write(ROSTER, self.roster)
            capturer = Capturer(out, self.bench.corpus.documents)
            for slot in self.roster.slots():
                capturer.add(slot, attempts_at(slot))
            result = out.commit(
                [self.ingested, self.queries],
                settings={**settings, "choices_sha256": self.choices},
                checkouts=self.checkouts,
            )
        sittings.seal(result)
        say(f"run: {counted(self.total, 'call')}, of which {capturer.problems.total():,} failed.")
        for (target, problem), times in capturer.problems.most_common():
            say(f"  {target}, {counted(times, 'call')}: {problem}")
        for target, strays in (+capturer.strays).items():
            say(f"note: no document of the corpus matches {counted(strays, 'citation')} of {target}.")
        for name in (t.name for t in self.outside if t.kind != "openai" and t.name not in capturer.citing):
            say(f"note: {name} cited nothing. If its replies have citations, set `response.citations`.")
        return result


def _check_cost_can_be_counted(settings: Settings) -> None:
    for target in settings.targets:
        if settings.run.max_cost and isinstance(target, OpenAiSettings) and not target.prices:
            raise InputError(
                f"`run.max_cost` cannot be kept, because {target.name} has no `prices`.",
                hint="Give its prices (0 for a free model), or use `run.max_calls`.",
            )
