"""A project as its stages see it: the plan, the store, and the receipts in work/."""

import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from hashlib import md5
from pathlib import Path

from fineval_repro.errors import InputError
from fineval_repro.files import PARAMS, project_root, write_file
from fineval_repro.format.base import Record, Sha256, StageName
from fineval_repro.format.hashing import sha256
from fineval_repro.format.manifest import Checkout
from fineval_repro.format.names import MANIFEST
from fineval_repro.format.settings import Settings
from fineval_repro.parsing import read_user_file
from fineval_repro.store import Store
from fineval_repro.store.results import StageResult, StageWriter, writing

PLAN = "work/plan/plan.json"
RUN_AGAIN = "Run `dvc repro` (or `fineval-repro repro`)."


class Plan(Record):
    """What `plan` found. Later stages work from it, so all of one `dvc repro` sees the same settings."""

    params_sha256: Sha256
    settings: Settings
    checkout: Checkout


@dataclass(frozen=True)
class Project:
    root: Path
    store: Store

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
        from fineval_repro.format.settings import parse_settings
        from fineval_repro.targets.checkouts import describe_checkout

        params = read_user_file(self.root / PARAMS)
        return Plan(
            params_sha256=sha256(params),
            settings=parse_settings(params),
            checkout=describe_checkout(self.root),
        )

    @property
    def settings(self) -> Settings:
        return self.plan.settings

    def writing(self, stage: StageName) -> AbstractContextManager[StageWriter]:
        return writing(self.store, stage, self.plan.checkout)

    def work(self, name: str) -> Path:
        return self.root / "work" / name

    def has_result(self, stage: StageName) -> bool:
        return (self.work(stage) / "digest").is_file()

    def digest(self, stage: StageName) -> str | None:
        return (self.work(stage) / "digest").read_text().strip() if self.has_result(stage) else None

    def current_score(self) -> StageResult:
        score = self.result("score")
        if self.digest("run") not in (None, score.manifest.inputs["run"]):
            raise InputError("The last run has not been scored yet.", hint=RUN_AGAIN)
        return score

    def result(self, stage: StageName) -> StageResult:
        """What the stage last made for this project."""
        if not self.has_result(stage):
            raise InputError(f"This project has no {stage} result yet.", hint=RUN_AGAIN)
        receipt = self.work(stage) / MANIFEST
        return StageResult.described_by(self.store, receipt.read_bytes(), str(receipt))

    def lock_has_lost(self, result: StageResult) -> bool:
        """Whether dvc.lock no longer knows this result, as after a checkout. DVC hashes with MD5."""
        lock = self.root / "dvc.lock"
        noted = md5(_digest_file(result.digest), usedforsecurity=False).hexdigest()
        return lock.is_file() and noted.encode() not in lock.read_bytes()

    def write_receipt(self, result: StageResult) -> None:
        self.write_manifest(result.manifest.stage, result.manifest_bytes, result.digest)

    def write_manifest(self, stage: StageName, manifest: bytes, digest: str) -> None:
        write_file(self.work(stage) / MANIFEST, manifest)
        write_file(self.work(stage) / "digest", _digest_file(digest))

    def drop_receipt(self, stage: StageName) -> None:
        """Make DVC run the stage again, however this process ends."""
        shutil.rmtree(self.work(stage), ignore_errors=True)


def _digest_file(digest: str) -> bytes:
    return f"{digest}\n".encode()
