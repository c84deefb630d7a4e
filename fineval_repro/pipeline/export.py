"""Stage `export`: write the public archive into runs/."""

import os
from pathlib import Path

from fineval_repro.format.base import PublishOption
from fineval_repro.format.hashing import sha256_file
from fineval_repro.format.names import INVENTORY, PUBLIC_EXPORT
from fineval_repro.format.target_settings import secret_variables
from fineval_repro.messages import say
from fineval_repro.pipeline.project import Project
from fineval_repro.publish.export import Policy, export_run
from fineval_repro.store.results import StageResult
from fineval_repro.store.runs import StoredRun


def main(project: Project) -> None:
    archive = export_score(project, project.current_score())
    project.write_manifest("export", (archive / PUBLIC_EXPORT).read_bytes(), sha256_file(archive / INVENTORY))
    say(f"export: {archive.relative_to(project.root)} is scanned for leaks and verified.")


def export_score(project: Project, score: StageResult) -> Path:
    checkout = project.plan.checkout
    policy = Policy(project.settings.name, _options_for(project, score), _secrets(project))
    return export_run(StoredRun.scored_by(score, checkout), policy, project.root / "runs", checkout)


def _options_for(project: Project, score: StageResult) -> tuple[PublishOption, ...]:
    """Projects share a store, and one's leave to publish its suite is no leave to publish another's."""
    options = tuple(sorted(set(project.settings.export.publish)))
    if options and project.digest("keys") != score.manifest.inputs["keys"]:
        say("note: this run is not of the project's suite and corpus, so `export.publish` is left out.")
        return ()
    return options


def _secrets(project: Project) -> dict[str, str]:
    settings = project.settings
    callees = [*settings.targets, *([settings.judge] if settings.judge else [])]
    variables = ["FINEVAL_CONTACT", *(name for callee in callees for name in secret_variables(callee))]
    secrets = {f"the value of {name}": os.environ.get(name, "").strip() for name in variables}
    return secrets | {
        "the project's path": f"{project.root}{os.sep}",
        "the store's path": str(project.store.root),
    }
