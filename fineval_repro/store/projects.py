"""What the store keeps for one project: its secret, and the order of its runs and scores."""

from functools import cached_property
from pathlib import Path

from fineval_repro.errors import InputError
from fineval_repro.format.base import Record
from fineval_repro.format.calls import ROSTER
from fineval_repro.messages import counted, some
from fineval_repro.store import WRONG_STORE, Store
from fineval_repro.store.log import Log
from fineval_repro.store.results import StageResult


class _Made(Record):
    project: str
    folder: str
    """A stage's result, from the top of the store."""


class StoredProject:
    def __init__(self, store: Store, project_id: str) -> None:
        self.store, self.id = store, project_id

    def place(self, name: str) -> Path:
        return self.store.place("projects", self.id, name)

    @cached_property
    def secret(self) -> bytes:
        """The key of its salts, and of every public hash that must not confirm a guess."""
        return self.store.secret("projects", self.id)

    def runs(self) -> list[Path]:
        """The folder of each run that it finished, oldest first."""
        return [self.store.root / made.folder for made in Log(self.place("runs")).read(_Made)]

    def add_run(self, run: StageResult) -> None:
        Log(self.place("runs")).append(self._made(run))

    def add_score(self, score: StageResult) -> None:
        Log(self.store.place("scores", score.manifest.inputs["run"])).append(self._made(score))

    def _made(self, result: StageResult) -> _Made:
        return _Made(project=self.id, folder=result.folder.relative_to(self.store.root).as_posix())


def newest_score(store: Store, run: str) -> tuple[StageResult, StoredProject | None]:
    """The last score of the run whose digest starts with `run`, and its project. Format 1 recorded none."""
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
    [(digest, folder)] = matching.items()
    if scores := Log(store.root / "scores" / digest).read(_Made):
        return StageResult.at(store, store.root / scores[-1].folder), StoredProject(store, scores[-1].project)
    if score := StageResult.at(store, folder).built_on_in_format_1("score"):
        return score, None
    raise InputError(f"The run {run} has not been scored.", hint="Run `dvc repro` in its project.")


def _describe(run: StageResult) -> str:
    [roster] = run.rows(ROSTER)
    cases = f"{counted(len(roster.cases), 'case')} ({some(roster.cases, 2)})"
    when = f"{run.manifest.finished_at:%Y-%m-%d %H:%M} UTC"
    return f"{run.digest[:16]}  {when}  {cases} on {some(roster.targets)}"
