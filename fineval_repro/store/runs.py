"""A run in the store, with every stage that it was built on and that was built on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fineval_repro.errors import InputError
from fineval_repro.format.base import PublicFile, R, StageName
from fineval_repro.format.calls import ROSTER
from fineval_repro.format.layout import INPUTS
from fineval_repro.format.manifest import Checkout
from fineval_repro.format.run import Results, Rows, gather_results
from fineval_repro.messages import counted, some
from fineval_repro.review.sealing import seal_grades
from fineval_repro.store import WRONG_STORE, Store
from fineval_repro.store.results import StageResult


@dataclass(frozen=True)
class StoredRun:
    stages: Mapping[StageName, StageResult]
    """In the pipeline's order."""

    @classmethod
    def scored_by(cls, score: StageResult, project: Checkout) -> "StoredRun":
        """The run behind `score`, with its newest human grades and judge's verdicts."""
        found: dict[StageName, StageResult | None] = {"score": score}
        for stage in reversed(INPUTS):
            if result := found.get(stage):
                found |= {name: result.input(name) for name in INPUTS[stage] if name not in found}
        run, keys = score.input("run"), score.input("keys")
        found |= {"grades": seal_grades(run, keys, project), "judge": run.latest("judge")}
        return cls({stage: result for stage in INPUTS if (result := found[stage])})

    def results(self) -> Results:
        return gather_results({stage: result.manifest for stage, result in self.stages.items()}, self._read)

    def _read(self, file: PublicFile[R]) -> Sequence[R]:
        result = self.stages[file.stage]
        if file.name.endswith(".jsonl"):
            return Rows(file.model, list(result.lines(file.name)))
        return [result.record(file)]


def newest_score(store: Store, run: str) -> StageResult:
    """Of the stored run whose digest starts with `run`."""
    folders = sorted((store.root / "stages" / "run").glob("*/*"))
    matching = {folder.parent.name: folder for folder in folders if folder.parent.name.startswith(run)}
    if len(matching) != 1:
        runs = [StageResult.at(store, folder) for folder in matching.values() or folders]
        runs.sort(key=lambda result: result.manifest.finished_at, reverse=True)
        raise InputError(
            f"{len(matching) or 'No'} runs in the store {store.root} have a digest that starts with {run!r}.",
            problems=map(_describe, runs),
            hint="Name one of these." if runs else WRONG_STORE,
        )
    score = StageResult.at(store, matching.popitem()[1]).latest("score")
    if score is None:
        raise InputError(f"The run {run} has not been scored.", hint="Run `dvc repro` in its project.")
    return score


def _describe(run: StageResult) -> str:
    roster = run.record(ROSTER)
    cases = f"{counted(len(roster.cases), 'case')} ({some(roster.cases, 2)})"
    return (
        f"{run.digest[:16]}  {run.manifest.finished_at:%Y-%m-%d %H:%M} UTC  {cases} on {some(roster.targets)}"
    )
