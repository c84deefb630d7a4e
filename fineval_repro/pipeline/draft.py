"""A draft of a project: the same stages in this process, unseen by DVC and git.

`try`, `status` and `evaluate` work on one. Its calls go to the store like any others, and its stages' results
go to the store's cache.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fineval_repro.analysis.gates import check_measures_and_gates
from fineval_repro.errors import StoreError
from fineval_repro.files import STAGES, write_file
from fineval_repro.format.base import StageName
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.manifest import Checkout
from fineval_repro.format.settings import Settings
from fineval_repro.pipeline.project import Asking, Plan, Project, run_stage
from fineval_repro.store.results import StageResult
from fineval_repro.store.runs import StoredProject, StoredRun
from fineval_repro.suite.reading import SuiteCase
from fineval_repro.targets.base import Context


@dataclass(frozen=True)
class Draft(Project):
    whole: Settings
    """With all the targets, since the other targets' files are no part of a system."""
    owner: StoredProject
    options: Asking = field(default_factory=Asking)
    targets: Sequence[str] = ()
    """Those to ask. None means all."""
    choose: Callable[[list[SuiteCase]], list[SuiteCase]] = list
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    measures: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    _results: dict[str, StageResult] = field(default_factory=dict)

    is_draft = True

    def scored(self) -> StoredRun:
        """Ask, score and grade."""
        from fineval_repro.pipeline.export import with_grades

        if self.settings.score.functions:
            check_measures_and_gates(self.whole)
        return with_grades(self, StoredRun.behind(self.result("score")), self.owner)

    @cached_property
    def plan(self) -> Plan:
        return Plan(params_sha256="0" * 64, settings=self.whole, checkout=Checkout(state="unavailable"))

    @cached_property
    def settings(self) -> Settings:
        chosen = [target for target in self.whole.targets if target.name in self.targets]
        return self.whole.model_copy(update={"targets": tuple(chosen) or self.whole.targets})

    @cached_property
    def stored(self) -> StoredProject:
        return self.owner

    @cached_property
    def asking(self) -> Asking:
        return self.options

    @cached_property
    def context(self) -> Context:
        return replace(super().context, functions=self.functions, measures=self.measures)

    def sole_use(self) -> AbstractContextManager[None]:
        """It writes nothing in the project, and each system has a lock of its own."""
        return nullcontext()

    def chosen(self, cases: list[SuiteCase]) -> list[SuiteCase]:
        return self.choose(cases)

    def tell(self, line: str) -> None:
        """A draft is about the answers, and leaves the stages' progress to `repro`."""

    def digest(self, stage: StageName) -> str:
        return self.result(stage).digest

    def result(self, stage: StageName) -> StageResult:
        """It is made when it is first asked for."""
        if stage not in self._results:
            if stage == "normalize":
                self._remember_or_normalize()
            else:
                run_stage(self, stage if stage in STAGES else "suite")
        return self._results[stage]

    def set_result(self, result: StageResult) -> None:
        self._results[result.manifest.stage] = result

    def forget_result(self, stage: str) -> None:
        self._results.pop(stage, None)

    def _remember_or_normalize(self) -> None:
        """Hashing every document again would take longer than all the rest."""
        from fineval_repro.pipeline.plan import corpus_inputs

        note = self.store.results / "corpora" / fingerprint([self.owner.id, corpus_inputs(self)])
        with suppress(OSError, StoreError):
            self.set_result(StageResult.described_by(self.store, note))
            return
        run_stage(self, "normalize")
        write_file(note, self._results["normalize"].manifest_bytes)
