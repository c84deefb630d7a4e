"""Runs in the store, and what it keeps for the project that made them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from fineval_repro.errors import InputError, StoreError
from fineval_repro.format.base import Record, StageFile, StageName
from fineval_repro.format.calls import ROSTER
from fineval_repro.format.layout import INPUTS, PRIVATE_FILES, PUBLIC_FILES
from fineval_repro.format.lines import Lines
from fineval_repro.format.names import MANIFEST
from fineval_repro.format.run import Archive, Run
from fineval_repro.messages import counted, some
from fineval_repro.store import WRONG_STORE, Store
from fineval_repro.store.log import Log
from fineval_repro.store.results import StageResult, stage_folder

# All work with no project shares this one's salts, so that any two results can be compared.
NO_PROJECT = "0" * 32


class StoredRun(Run):
    """It has the private files too."""

    def __init__(self, results: Mapping[StageName, StageResult]) -> None:
        self.results = {stage: results[stage] for stage in INPUTS if stage in results}
        self.store = results["run"].store
        super().__init__({stage: result.manifest for stage, result in self.results.items()}, self._checked)

    @classmethod
    def behind(cls, last: StageResult) -> "StoredRun":
        """A score or a run, with all that it was built on."""
        found = {last.manifest.stage: last}
        for stage in reversed(INPUTS):
            if result := found.get(stage):
                found |= {name: result.input(name) for name in INPUTS[stage] if name not in found}
        return cls(found)

    @classmethod
    def of(cls, archive: Archive, store: Store) -> "StoredRun":
        """The originals of an archive. Raises a StoreError if this store lacks them."""
        folders = {
            stage: stage_folder(store, stage, manifest.digest, archive.hashes[f"{stage}/{MANIFEST}"])
            for stage, manifest in archive.manifests.items()
        }
        if not all((folder / MANIFEST).exists() for folder in folders.values()):
            raise StoreError(
                f"The store {store.root} lacks the originals of {archive.name}.", hint=WRONG_STORE
            )
        return cls({stage: StageResult.at(store, folder) for stage, folder in folders.items()})

    def held_open(self) -> "StoredRun":
        """So that it can be read even after `gc` has removed its files."""
        for file in (*PUBLIC_FILES.values(), *PRIVATE_FILES.values()):
            if self.has(file) and file.has_rows:
                self._lines[file.path] = Lines.copy_of(line + b"\n" for line in self.lines(file))
        return self

    def without(self, *stages: StageName) -> "StoredRun":
        return StoredRun({stage: result for stage, result in self.results.items() if stage not in stages})

    def with_results(self, *more: StageResult | None) -> "StoredRun":
        return StoredRun(self.results | {result.manifest.stage: result for result in more if result})

    def _checked(self, file: StageFile[Any]) -> Sequence[bytes] | None:
        result = self.results.get(file.stage)
        if result is None or file.name not in result.manifest.files:
            return None
        path = result.checked_path(file.name)
        return Lines(path.open("rb", 1 << 16)) if file.has_rows else [path.read_bytes()]


def with_originals(archive: Archive, store: Store) -> Archive:
    """The archive with its withheld files too. Raises a StoreError if this store lacks them."""
    return StoredRun.of(archive, store).as_archive(
        archive.export, archive.summary, archive.digest, archive.hashes
    )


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


def scores_of(store: Store, run: str) -> list[tuple[Path, StoredProject]]:
    """Each scoring of the run with this digest, with the project that made it, oldest first."""
    scores = Log(store.root / "scores" / run).read(_Made)
    return [(store.root / made.folder, StoredProject(store, made.project)) for made in scores]


def owner_of(store: Store, run: str) -> StoredProject | None:
    """Format 1 recorded none."""
    return next((project for _, project in reversed(scores_of(store, run))), None)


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
    if scores := scores_of(store, digest):
        return StageResult.at(store, scores[-1][0]), scores[-1][1]
    if score := StageResult.at(store, folder).built_on_in_format_1("score"):
        return score, None
    raise InputError(f"The run {run} has not been scored.", hint="Run `dvc repro` in its project.")


def _describe(run: StageResult) -> str:
    [roster] = run.rows(ROSTER)
    cases = f"{counted(len(roster.cases), 'case')} ({some(roster.cases, 2)})"
    when = f"{run.manifest.finished_at:%Y-%m-%d %H:%M} UTC"
    return f"{run.digest[:16]}  {when}  {cases} on {some(roster.targets)}"
