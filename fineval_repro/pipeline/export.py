"""Stage `export`: write the public archive into runs/, with the grades and verdicts that its answers have."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from fineval_repro.errors import InputError
from fineval_repro.files import ARCHIVE_ORDER, archive_order, write_file
from fineval_repro.format.base import PublishOption
from fineval_repro.format.hashing import sha256_file
from fineval_repro.format.names import INVENTORY, PUBLIC_EXPORT
from fineval_repro.format.settings import JudgeSettings
from fineval_repro.format.target_settings import named_variables
from fineval_repro.messages import say
from fineval_repro.pipeline.project import Project
from fineval_repro.store.results import StageWriter
from fineval_repro.store.runs import StoredProject, StoredRun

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
    policy = Policy(project.settings.name, _options_for(project, run), _secrets(project))
    archive = write_archive(run, policy, project.root / "runs", project.plan.checkout)
    _record_order(project, archive)
    return archive


def with_verdicts(project: Project, run: StoredRun, owner: StoredProject) -> StoredRun:
    """The run, with what people and the judge have said of its answers."""
    from fineval_repro.publish.export import write_grades

    judged = None
    if judge := stored_judge(project):
        with StageWriter(project.store, "judge", project.plan.checkout, owner.secret) as out:
            judged = judge.write(run, out)
    judged = judged or run.results["run"].built_on_in_format_1("judge")
    return run.with_results(write_grades(run, owner, project.plan.checkout), judged)


def open_judge(project: Project, settings: JudgeSettings) -> "Judge":
    from fineval_repro.graders.judge import Judge
    from fineval_repro.pipeline.upgrade import take_over_judge

    judge = Judge(settings, project.store)
    take_over_judge(project.stored, settings, judge.calls)
    return judge


def stored_judge(project: Project) -> "Judge | None":
    """The judge that params.yaml names. One who cannot say which model that is can still run the pipeline."""
    try:
        return open_judge(project, project.settings.judge) if project.settings.judge else None
    except InputError as error:
        say(f"note: the judge's verdicts are left out. {error.message}")
        return None


def _record_order(project: Project, archive: Path) -> None:
    """Going back to an earlier result writes no archive, so only this list can say which is the latest."""
    order = archive_order(project.root)
    if order[-1:] != [archive.name]:
        unlisted = {
            path.parent for path in archive.parent.glob(f"[!.]*/{PUBLIC_EXPORT}") if path.parent != archive
        }
        order += [path.name for path in sorted(unlisted, key=_made_at) if path.name not in order]
        write_file(
            project.root / ARCHIVE_ORDER, "".join(f"{name}\n" for name in [*order, archive.name]).encode()
        )


def _made_at(archive: Path) -> list[bytes]:
    """For archives that came from elsewhere, their own word is all there is."""
    return re.findall(rb'"finished_at": "([^"]*)"', (archive / PUBLIC_EXPORT).read_bytes())


def _options_for(project: Project, run: StoredRun) -> tuple[PublishOption, ...]:
    """Projects share a store, and one's leave to publish its suite is no leave to publish another's."""
    options = tuple(sorted(set(project.settings.export.publish)))
    if options and project.digest("keys") != run.manifests["keys"].digest:
        say("note: this run is not of the project's suite and corpus, so `export.publish` is left out.")
        return ()
    return options


def _secrets(project: Project) -> dict[str, str]:
    settings = project.settings
    callees = [*settings.targets, *([settings.judge] if settings.judge else [])]
    named = (variable for callee in callees for variable in named_variables(callee).items())
    variables = ["FINEVAL_CONTACT", *(name for name, is_secret in named if is_secret)]
    secrets = {f"the value of {name}": os.environ.get(name, "").strip() for name in variables}
    return secrets | {
        "the project's path": f"{project.root}{os.sep}",
        "the store's path": str(project.store.root),
    }
