"""Stage `plan`: check the settings, and fingerprint for each later stage what DVC cannot see."""

import json
from pathlib import Path
from typing import Any

from fineval_repro import __version__, versions
from fineval_repro.corpus.sources import local_documents
from fineval_repro.errors import InputError, StoreError
from fineval_repro.files import write_file
from fineval_repro.format.hashing import fingerprint, sha256, sha256_file
from fineval_repro.format.names import INVENTORY, MANIFEST
from fineval_repro.format.settings import Location, Settings
from fineval_repro.messages import say
from fineval_repro.parsing import read_user_file
from fineval_repro.pipeline.project import PLAN, Project
from fineval_repro.store.grades import grades_log
from fineval_repro.store.results import latest_folder, stage_folder
from fineval_repro.targets.systems import describe_target


def main(project: Project) -> None:
    plan = project.new_plan()
    if plan.settings.gates:
        from fineval_repro.analysis.gates import check_gate_settings

        check_gate_settings(plan.settings)
    _check_store_is_outside(project)
    _check_receipts(project)
    for stage, inputs in _unseen_inputs(project, plan.settings).items():
        write_file(project.work("plan") / stage, f"{fingerprint(inputs)}\n".encode())
    write_file(project.root / PLAN, plan.as_file())
    if plan.checkout.state == "unavailable":
        say("note: this folder has no commit that git can read, so manifests will record none.")


def _unseen_inputs(project: Project, settings: Settings) -> dict[str, Any]:
    root = project.root
    sources = _content(root, settings.sources)
    chosen = settings.model_dump(mode="json")
    baselines = [settings.reproduces, *(gate.against for gate in settings.gates)]
    return {
        "fetch": [__version__, sources, [_stamp(path) for path in local_documents(settings.sources, root)]],
        "normalize": [__version__, sources, versions.extraction()],
        "suite": [__version__, _content(root, settings.suite), chosen["suite"], chosen["labels"]],
        # The tool's version is left out of these two, so that an upgrade alone calls no target.
        "ingest": [describe_target(target, root).model_dump(mode="json") for target in settings.targets],
        "run": settings.run.identity(),
        "score": [__version__, versions.SCORER, chosen["score"]],
        "export": [__version__, chosen["name"], sorted(set(settings.export.publish)), _later_work(project)],
        "check": [__version__, chosen["gates"], [_archive_digest(root, path) for path in baselines if path]],
    }


def _content(root: Path, location: Location) -> str | None:
    return sha256(read_user_file(root / location.path)) if location.path else location.sha256


def _stamp(path: Path) -> str | None:
    # Only a cue for `fetch` to look again, which hashes the bytes. An unchanged result reruns nothing more.
    return f"{path.stat().st_size} {path.stat().st_mtime_ns}" if path.is_file() else None


def _later_work(project: Project) -> list[str]:
    """The human grades and the judge's verdicts that the current run has gained."""
    if not (run := project.digest("run")):
        return []
    grades, judged = grades_log(project.store, run), latest_folder(project.store, run, "judge")
    return [*([sha256_file(grades)] if grades.is_file() else []), *([judged.parent.name] if judged else [])]


def _archive_digest(root: Path, archive: str) -> str:
    path = root / archive
    if not path.is_file() and not (path / INVENTORY).is_file():
        raise InputError(
            f"params.yaml names the archive {archive}, which is not there.",
            hint="Name a folder under runs/, or remove the setting.",
        )
    return sha256_file(path if path.is_file() else path / INVENTORY)


def _check_store_is_outside(project: Project) -> None:
    if project.store.root.is_relative_to(project.root.resolve()):
        raise InputError(
            f"The store {project.store.root} is inside the project, where git could publish or delete it.",
            hint="Set FINEVAL_STORE to a folder outside the project.",
        )


def _check_receipts(project: Project) -> None:
    """DVC skips a stage whose receipt is intact, even if what the receipt stands for is gone."""
    for receipt in sorted(project.work("").glob(f"*/{MANIFEST}")):
        data = receipt.read_bytes()
        manifest = json.loads(data)
        if manifest["stage"] == "export":
            if not (project.root / "runs" / manifest["archive_id"]).is_dir():
                project.drop_receipt("export")
        elif not stage_folder(project.store, manifest["stage"], manifest["digest"], sha256(data)).is_dir():
            raise StoreError(
                f"work/{manifest['stage']} stands for a result that the store {project.store.root} lacks.",
                hint="Set FINEVAL_STORE to the store it was made with, or delete work/ to start afresh.",
            )
