"""A project as its stages see it: the plan, its part of the store, and each stage's last result in work/."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.files import ASKING_VARIABLE, PARAMS, PIPELINE_OUTPUTS, project_root, write_file
from fineval_repro.format.base import Record, Sha256, StageName
from fineval_repro.format.hashing import sha256
from fineval_repro.format.manifest import Checkout
from fineval_repro.format.names import MANIFEST
from fineval_repro.format.settings import Settings, parse_settings
from fineval_repro.format.target_settings import RecordedSettings
from fineval_repro.messages import say
from fineval_repro.parsing import read_user_file
from fineval_repro.store import Store
from fineval_repro.store.results import StageResult, StageWriter
from fineval_repro.store.runs import StoredProject
from fineval_repro.targets.base import Context
from fineval_repro.targets.checkouts import describe_checkout, git, own_checkout

if TYPE_CHECKING:
    from fineval_repro.graders.model import Grader
    from fineval_repro.suite.reading import SuiteCase

PLAN = "work/plan/plan.json"
PROJECT_ID = ".fineval/project"
RUN_AGAIN = "Run `dvc repro` (or `fineval-repro repro`)."
_BOOKKEEPING = (PARAMS, "dvc.yaml", "dvc_plots", ".dvc", ".dvcignore", ".gitattributes", ".gitignore")
_FOR_PEOPLE = re.compile(r"(readme|changelog|contributing|licen[cs]e)(\.(md|rst|txt))?", re.IGNORECASE)


class Plan(Record):
    """What `plan` found. Later stages work from it, so all of one `dvc repro` sees the same settings."""

    params_sha256: Sha256
    settings: Settings
    checkout: Checkout
    tool: Checkout | None = None


class Asking(Record):
    """The options of the command that is at work."""

    force: bool = False
    fresh: tuple[str, ...] = ()
    retry_failed: bool = False
    yes: bool = False
    is_trial: bool = False
    """No archive is made, so failures never stand and no stored answer is replaced."""


@dataclass(frozen=True)
class Project:
    root: Path
    store: Store

    is_draft: ClassVar[bool] = False

    @classmethod
    def here(cls) -> "Project":
        return cls(project_root(), Store.from_environment())

    @cached_property
    def plan(self) -> Plan:
        """The plan on file if it is current, or else a new one."""
        params = read_user_file(self.root / PARAMS)
        if (self.root / PLAN).is_file():
            plan = Plan.model_validate_json((self.root / PLAN).read_bytes())
            if plan.params_sha256 == sha256(params):
                return plan
        return self.new_plan()

    def new_plan(self) -> Plan:
        params = read_user_file(self.root / PARAMS)
        settings = parse_settings(params)
        return Plan(
            params_sha256=sha256(params),
            settings=settings,
            checkout=describe_checkout(self.root),
            tool=own_checkout(),
        )

    @property
    def settings(self) -> Settings:
        return self.plan.settings

    @cached_property
    def asking(self) -> Asking:
        return Asking.model_validate_json(os.environ.get(ASKING_VARIABLE, "{}"))

    def fresh_targets(self) -> Sequence[str]:
        self.settings.require_targets(self.asking.fresh)
        return [target.name for target in self.settings.targets] if self.asking.force else self.asking.fresh

    def chosen(self, cases: "list[SuiteCase]") -> "list[SuiteCase]":
        """The cases to ask."""
        return cases

    def tell(self, line: str) -> None:
        """Say how a stage went."""
        say(line)

    @cached_property
    def stored(self) -> StoredProject:
        """Its part of the store. The first use gives it an ID in a tracked file."""
        stored = stored_project(self.root, self.store)
        if not read_id(self.root):
            write_id(self.root, stored.id)
            # Staged, so that `git clean` spares it and `dvc exp run` sees it.
            git(self.root, "add", "--", ".fineval")
            say(f"note: {PROJECT_ID} now names this project in the store. Commit it with the rest.")
        return stored

    @cached_property
    def context(self) -> Context:
        settings = self.plan.settings
        recorded = [target.path for target in settings.targets if isinstance(target, RecordedSettings)]
        own = [*_BOOKKEEPING, *PIPELINE_OUTPUTS, settings.suite.path, *recorded]
        own += [settings.sources.path] if settings.sources else []
        root = self.root.resolve()
        tops = {root / (getattr(target, "checkout", None) or "") for target in settings.targets} | {root}
        own += [str(path) for top in tops for path in top.glob("*") if _FOR_PEOPLE.fullmatch(path.name)]
        own_files = frozenset((root / name).resolve() for name in own if name)
        corpus = cache(lambda: Corpus.of(self.result("normalize")))
        return Context(root, self.stored.id, self.stored.secret, self.store, settings.run, own_files, corpus)

    @cached_property
    def grader(self) -> "Grader | None":
        if (settings := self.settings.score.model) is None:
            return None
        from fineval_repro.graders.model import Grader

        return Grader(settings, self.stored)

    def sole_use(self) -> AbstractContextManager[None]:
        return self.store.locked(str(self.root.resolve()), "loading or calling this project's targets")

    def writing(self, stage: StageName) -> StageWriter:
        return StageWriter(self.store, stage, self.plan.checkout, self.stored.secret)

    def work(self, name: str) -> Path:
        return self.root / "work" / name

    def has_result(self, stage: StageName) -> bool:
        return (self.work(stage) / "digest").is_file()

    def digest(self, stage: StageName) -> str | None:
        return (self.work(stage) / "digest").read_text().strip() if self.has_result(stage) else None

    def result(self, stage: StageName) -> StageResult:
        """What the stage last made for this project."""
        if not self.has_result(stage):
            raise InputError(f"This project has no {stage} result yet.", hint=RUN_AGAIN)
        return StageResult.described_by(self.store, self.work(stage) / MANIFEST)

    def current_score(self) -> StageResult:
        score = self.result("score")
        if any(self.digest(stage) not in (None, digest) for stage, digest in score.manifest.inputs.items()):
            raise InputError("The project's last run or keys have not been scored yet.", hint=RUN_AGAIN)
        return score

    def set_result(self, result: StageResult) -> None:
        self.set_manifest(result.manifest.stage, result.manifest_bytes, result.digest)

    def set_manifest(self, stage: StageName, manifest: bytes, digest: str) -> None:
        write_file(self.work(stage) / MANIFEST, manifest)
        write_file(self.work(stage) / "digest", f"{digest}\n".encode())

    def forget_result(self, stage: str) -> None:
        """Make DVC run the stage again, however this process ends."""
        shutil.rmtree(self.work(stage), ignore_errors=True)


def stored_project(root: Path, store: Store) -> StoredProject:
    """When the store first meets the project, what 0.1.0 stored for it is taken over."""
    if store.root.is_relative_to(root.resolve()):
        raise InputError(
            f"The store {store.root} is inside the project, where git could publish or delete it.",
            hint="Set FINEVAL_STORE to a folder outside the project.",
        )
    known = read_id(root)
    stored = StoredProject(store, known or _id_to_give(root))
    if not stored.place("secret").exists():
        from fineval_repro.pipeline.upgrade import take_over

        take_over(root, stored, has_id=known is not None)
    return stored


def run_stage(project: Project, name: str) -> None:
    import_module(f"fineval_repro.pipeline.{name}").main(project)


def new_id() -> str:
    return os.urandom(16).hex()


def write_id(root: Path, project_id: str) -> None:
    # Two branches' archives are all in runs/ after a merge, so both lists are kept.
    write_file(root / ".fineval/.gitattributes", b"archives merge=union\n")
    write_file(root / PROJECT_ID, f"{project_id}\n".encode())


def read_id(root: Path) -> str | None:
    if not (root / PROJECT_ID).exists():
        return None
    found = (root / PROJECT_ID).read_text(errors="replace").strip()
    if not re.fullmatch(r"[0-9a-f]{32}", found):
        raise InputError(
            f"{PROJECT_ID} should hold one ID of 32 hexadecimal digits.",
            hint="Restore it from git. After a merge conflict, keep the ID that has the grades.",
        )
    return found


def _id_to_give(root: Path) -> str:
    """A repository remembers the ID that it gave, for a branch or a stash that lacks the file."""
    setting = f"fineval-repro.{git(root, 'rev-parse', '--show-prefix') or '.'}.project"
    if not (given := git(root, "config", "--local", setting)):
        git(root, "config", "--local", setting, given := new_id())
    return given
