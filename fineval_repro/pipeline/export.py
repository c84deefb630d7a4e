"""Stage `export`: write the public archive into runs/, with the grades and verdicts that its answers have."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from fineval_repro.archives import PASSED, UNCHECKED, Archives
from fineval_repro.errors import InputError
from fineval_repro.files import scratch_path
from fineval_repro.format.base import PublishOption
from fineval_repro.format.calls import TARGET_SETTINGS
from fineval_repro.format.hashing import sha256_file
from fineval_repro.format.names import INVENTORY, PUBLIC_EXPORT
from fineval_repro.format.scores import SCORE_SETTINGS
from fineval_repro.format.settings import JudgeSettings
from fineval_repro.format.target_settings import named_variables
from fineval_repro.messages import say
from fineval_repro.pipeline.project import Project
from fineval_repro.store.results import StageWriter
from fineval_repro.store.runs import StoredProject, StoredRun
from fineval_repro.targets.checkouts import git

if TYPE_CHECKING:
    from fineval_repro.graders.judge import Judge


def main(project: Project) -> None:
    archive = export_run(project, StoredRun.behind(project.current_score()), project.stored)
    project.set_manifest("export", (archive / PUBLIC_EXPORT).read_bytes(), sha256_file(archive / INVENTORY))
    say(f"export: {archive.relative_to(project.root)} is scanned for leaks and verified.")


def export_run(project: Project, run: StoredRun, owner: StoredProject) -> Path:
    """The run's archive under this project's name and policy, with the grades of the project that owns it."""
    from fineval_repro.publish.export import Policy, write_archive

    run = with_verdicts(project, run, owner)
    policy = Policy(project.settings.name, _options_for(project, run), _secrets(project), project.plan.tool)
    archive = write_archive(run, policy, project.root / "runs", project.plan.checkout)
    record_archive(project, archive.name)
    _keep_from_experiment(project, archive)
    return archive


def with_verdicts(project: Project, run: StoredRun, owner: StoredProject) -> StoredRun:
    """The run, with what people, the grader and the judge have said of its answers."""
    judged = None
    if judge := stored_judge(project):
        with StageWriter(project.store, "judge", project.plan.checkout, owner.secret) as out:
            judged = judge.write(run, out)
    judged = judged or run.results["run"].built_on_in_format_1("judge")
    return with_grades(project, run, owner).with_results(judged)


def with_grades(project: Project, run: StoredRun, owner: StoredProject) -> StoredRun:
    from fineval_repro.publish.grades import write_grades

    return run.with_results(write_grades(run, owner, project.plan.checkout, project.grader))


def open_judge(project: Project, settings: JudgeSettings) -> "Judge":
    from fineval_repro.graders.judge import Judge
    from fineval_repro.pipeline.upgrade import take_over_judge

    judge = Judge(settings, project.stored)
    take_over_judge(project.stored, settings, judge.model.calls)
    return judge


def stored_judge(project: Project) -> "Judge | None":
    """The judge that params.yaml names. One who cannot say which model that is can still run the pipeline."""
    try:
        return open_judge(project, project.settings.judge) if project.settings.judge else None
    except InputError as error:
        say(f"note: the judge's verdicts are left out. {error.message}")
        return None


def record_archive(project: Project, name: str, gates: str | None = None) -> None:
    """List it as the latest, or say how its gates went."""
    archives = Archives.of(project.root)
    if gates:
        archives.update(name, gates=gates)
    else:
        archives.arrive_at(name, UNCHECKED if project.settings.gates else PASSED)


def _keep_from_experiment(project: Project, archive: Path) -> None:
    """`dvc exp run` may work in a copy of the project that it then deletes."""
    experiment, top = os.environ.get("DVC_EXP_NAME"), os.environ.get("DVC_ROOT")
    if not (experiment and top) or not project.root.is_relative_to(Path(top, ".dvc", "tmp").resolve()):
        return
    archives = Archives.of(Path(top, git(project.root, "rev-parse", "--show-prefix") or "").resolve())
    with project.store.locked(str(archives.folder), "keeping an experiment's archive", wait=True):
        if not (archives.folder / archive.name).exists():
            with scratch_path(archives.folder) as partial:
                shutil.copytree(archive, partial).rename(archives.folder / archive.name)
        archives.arrive_at(archive.name, UNCHECKED)
        archives.update(archive.name, note=f"experiment {experiment}")


def _options_for(project: Project, run: StoredRun) -> tuple[PublishOption, ...]:
    """Projects share a store, and one's leave to publish its suite is no leave to publish another's."""
    options = tuple(sorted(set(project.settings.export.publish)))
    if options and project.digest("keys") != run.manifests["keys"].digest:
        say("note: this run is not of the project's suite and corpus, so `export.publish` is left out.")
        return ()
    if "settings" in options and not (run.has(TARGET_SETTINGS) and run.has(SCORE_SETTINGS)):
        say("note: this run did not record its settings, so they are left out.")
        return tuple(option for option in options if option != "settings")
    return options


def _secrets(project: Project) -> dict[str, str]:
    settings = project.settings
    callees = [*settings.targets, *filter(None, [settings.judge, settings.score.model])]
    named = (variable for callee in callees for variable in named_variables(callee).items())
    variables = ["FINEVAL_CONTACT", *(name for name, is_secret in named if is_secret)]
    secrets = {f"the value of {name}": os.environ.get(name, "").strip() for name in variables}
    return secrets | {
        "the project's path": f"{project.root}{os.sep}",
        "the store's path": str(project.store.root),
    }
