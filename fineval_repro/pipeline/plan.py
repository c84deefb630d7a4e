"""Stage `plan`: check the settings, and tell DVC of the changes that it cannot see.

Most are told by a fingerprint in work/plan/, on which a stage depends. Where the cause shows only against a
stage's last result, that result is forgotten, so that DVC finds it missing.
"""

import json
from pathlib import Path
from typing import Any

from fineval_repro import __version__, versions
from fineval_repro.archives import LATEST, PREVIOUS, Archives, find_archive
from fineval_repro.corpus.sources import local_documents
from fineval_repro.errors import InputError, StoreError
from fineval_repro.files import ASKED, write_file
from fineval_repro.format.hashing import fingerprint, keyed_hash, sha256, sha256_file
from fineval_repro.format.names import INVENTORY, MANIFEST
from fineval_repro.format.settings import Location, Settings
from fineval_repro.format.target_settings import TargetSettings
from fineval_repro.messages import say
from fineval_repro.parsing import hash_user_file
from fineval_repro.pipeline import run
from fineval_repro.pipeline.project import PLAN, Project
from fineval_repro.store.grades import Grades, Samples
from fineval_repro.store.results import stage_folder
from fineval_repro.targets.systems import code_behind, describe_target, system_variables


def main(project: Project) -> None:
    plan = project.new_plan()
    if plan.settings.gates or plan.settings.score.functions:
        from fineval_repro.analysis.gates import check_measures_and_gates

        check_measures_and_gates(plan.settings)
    write_file(project.root / PLAN, plan.as_file())
    for stage, inputs in _unseen_inputs(project, plan.settings).items():
        # Keyed, since dvc.lock is published and would confirm a guess at the suite or a variable.
        write_file(
            project.work("plan") / stage,
            f"{keyed_hash(project.stored.secret, fingerprint(inputs).encode())}\n".encode(),
        )
    _check_results_are_there(project)
    _check_the_published_run(project, plan.settings)
    (project.root / ASKED).unlink(missing_ok=True)
    generations = run.generations_if_current(project)
    if generations is None:
        project.forget_result("run")
    if not _is_score_current(project):
        # Its rows may come out the same, and the grades beside them not.
        project.forget_result("score")
        project.forget_result("export")
    # Whether a gate on an unidentified target can be judged depends on this very command.
    if plan.settings.gates and (generations is None or any(each.unidentified for each in generations)):
        project.forget_result("check")
    if plan.checkout.state == "unavailable":
        say("note: this folder has no commit that git can read, so manifests will record none.")


def _check_the_published_run(project: Project, settings: Settings) -> None:
    """Damage to it must show before any call is paid for."""
    if settings.reproduces and (path := named_archives(project, "")[settings.reproduces.archive]):
        from fineval_repro.audit.verify import intact_digest

        intact_digest(path)


def _is_score_current(project: Project) -> bool:
    settings = project.settings.score
    if not (settings.model or settings.functions):
        return True
    from fineval_repro.pipeline import score

    return score.is_current(project)


def _unseen_inputs(project: Project, settings: Settings) -> dict[str, Any]:
    root = project.root
    chosen = settings.model_dump(mode="json")
    last = Archives.of(root).latest()
    baselines = named_archives(project, last.name if last else "")
    scoring = [versions.SCORER, chosen["score"]]
    return {
        **corpus_inputs(project),
        "suite": [
            __version__,
            project.stored.id,
            _content(root, settings.suite),
            chosen["suite"],
            chosen["labels"],
        ],
        "ingest": [_target(project, target) for target in settings.targets],
        "run": [__version__, settings.run.model_dump(include={"repeats", "timeout"})],
        "score": [__version__, scoring],
        "export": [
            __version__,
            chosen["name"],
            sorted(set(settings.export.publish)),
            scoring,
            _grades(project),
        ],
        "check": [
            __version__,
            chosen["gates"],
            chosen["reproduces"],
            [_digest_of(path) for path in baselines.values()],
        ],
    }


def corpus_inputs(project: Project) -> dict[str, Any]:
    location, root = project.settings.sources, project.root
    sources = location and _content(root, location)
    stamps = [_stamp(path) for path in local_documents(location, root)] if location else []
    return {
        "fetch": [__version__, sources, stamps],
        "normalize": [__version__, sources, versions.extraction()],
    }


def _content(root: Path, location: Location) -> str | None:
    return hash_user_file(root / location.path) if location.path else location.sha256


def _stamp(path: Path) -> str | None:
    # Only a cue for `fetch` to look again, which hashes the bytes. An unchanged result reruns nothing more.
    return f"{path.stat().st_size} {path.stat().st_mtime_ns}" if path.is_file() else None


def _target(project: Project, settings: TargetSettings) -> list[Any]:
    facts = describe_target(settings, code_behind(settings, project.context), project.stored.secret)
    return [facts.model_dump(mode="json"), system_variables(settings)]


def _grades(project: Project) -> list[Any]:
    """People's and the judge's. Logs only grow, so their sizes tell of any change."""
    sizes: list[Any] = [Grades(project.stored).log.size, Samples(project.stored).sizes()]
    if project.settings.judge:
        from fineval_repro.pipeline.export import stored_judge

        judge = stored_judge(project)
        sizes += [project.settings.judge.model_dump(mode="json"), judge and judge.model.calls.log.size]
    return sizes


def named_archives(project: Project, run: str) -> dict[str, Path | None]:
    """Those that params.yaml holds the archive `run` against. There may be no `previous` yet."""
    settings, found = project.settings, dict[str, Path | None]()
    for name in filter(
        None,
        [
            settings.reproduces.archive if settings.reproduces else None,
            *(gate.against for gate in settings.gates),
        ],
    ):
        if name == LATEST:
            raise InputError(
                f"params.yaml names `{LATEST}`, which is the run itself.", hint=f"Write `{PREVIOUS}`."
            )
        try:
            is_previous = name == PREVIOUS
            found[name] = (
                Archives.of(project.root).baseline_for(run)
                if is_previous
                else find_archive(name, project.root)
            )
        except InputError as error:
            raise InputError(
                f"params.yaml names the archive {name}, which is not there or is not one.",
                problems=error.problems,
                hint="Name a folder under runs/, or remove the setting.",
            ) from None
    return found


def _digest_of(archive: Path | None) -> str | None:
    return sha256_file(archive if archive.is_file() else archive / INVENTORY) if archive else None


def _check_results_are_there(project: Project) -> None:
    """DVC skips a stage whose manifest in work/ is intact, even if what that stands for is gone."""
    for path in sorted(project.work("").glob(f"*/{MANIFEST}")):
        data = path.read_bytes()
        manifest = json.loads(data)
        if manifest["stage"] == "export":
            if not (project.root / "runs" / manifest["archive_id"]).is_dir():
                project.forget_result("export")
        elif not stage_folder(project.store, manifest["stage"], manifest["digest"], sha256(data)).is_dir():
            raise StoreError(
                f"work/{manifest['stage']} stands for a result that the store {project.store.root} lacks.",
                hint="Set FINEVAL_STORE to the store it was made with, or delete work/ to start afresh.",
            )
