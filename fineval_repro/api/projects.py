"""Working in a project: pinning documents, running the pipeline, exporting, and asking the judge."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from fineval_repro.errors import FinevalError, InputError
from fineval_repro.files import ASKED, FRESH_VARIABLE, PARAMS, project_root, write_file
from fineval_repro.format.names import MANIFEST
from fineval_repro.messages import AT_A_TERMINAL

if TYPE_CHECKING:
    from fineval_repro.corpus.pinning import Pins
    from fineval_repro.corpus.sources import Source
    from fineval_repro.format.summary import JudgedTargets
    from fineval_repro.store.runs import StoredProject, StoredRun

STAGES = ("plan", "fetch", "normalize", "suite", "ingest", "run", "score", "export", "check")
# DVC turns every failure into 255, so a stage leaves its own code in the file that this names.
EXIT_CODE_FILE = "FINEVAL_EXIT_CODE_FILE"


def run_stage(name: str) -> None:
    from fineval_repro.pipeline.project import Project

    if name not in STAGES:
        raise InputError(f"There is no stage {name!r}.", hint=f"The stages are {', '.join(STAGES)}.")
    import_module(f"fineval_repro.pipeline.{name}").main(Project.here())


class Repro(NamedTuple):
    exit_code: int
    """That of the stage which failed, or 0."""
    archive: Path | None
    """None if the last run has not been exported."""
    has_called: bool


def repro(
    *,
    force: bool = False,
    fresh: Sequence[str] = (),
    retry_failed: bool = False,
    dvc_arguments: Sequence[str] = (),
) -> Repro:
    """Run `dvc repro` in this tool's environment. `force` asks all targets afresh, and `fresh` some."""
    root, dvc = project_root(), [sys.executable, "-m", "dvc"]
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        # A source tarball: DVC refuses to start until it is told that there is no git.
        subprocess.run([*dvc, "config", "--local", "core.no_scm", "true"], cwd=root, check=False)
    with TemporaryDirectory() as scratch:
        stage_code = Path(scratch, "exit-code")
        environment = os.environ | {
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]),
            EXIT_CODE_FILE: str(stage_code),
            FRESH_VARIABLE: json.dumps({"all": force, "targets": list(fresh), "failed": retry_failed}),
        }
        command = [*dvc, "repro", *(["--force"] if force else []), *dvc_arguments]
        if sys.stdout.isatty():
            environment |= {"COLUMNS": str(shutil.get_terminal_size().columns), AT_A_TERMINAL: "1"}
        code = _run_dvc(command, root, environment) and (
            int(stage_code.read_text()) if stage_code.exists() else FinevalError.exit_code
        )
    return Repro(code, _last_archive(root), (root / ASKED).exists())


def _run_dvc(command: list[str], root: Path, environment: dict[str, str]) -> int:
    """Its output is passed on but for the advice to `dvc push`, which here would save nothing."""
    with subprocess.Popen(
        command, cwd=root, env=environment, stdout=subprocess.PIPE, errors="replace"
    ) as dvc:
        while dvc.returncode is None:
            # Ctrl-C reaches the running stage too, which is left to finish writing.
            with suppress(KeyboardInterrupt):
                for line in dvc.stdout or ():
                    if not line.startswith("Use `dvc push`"):
                        print(line, end="", flush=True)
                dvc.wait()
    return dvc.returncode


def _last_archive(root: Path) -> Path | None:
    paths = [root / "work" / stage / MANIFEST for stage in ("run", "export")]
    if not all(path.is_file() for path in paths):
        return None
    run, export = (json.loads(path.read_bytes()) for path in paths)
    return root / "runs" / export["archive_id"] if export["inputs"]["run"] == run["digest"] else None


def pin(places: Sequence[str], *, update: bool = False) -> tuple["Pins", list["Source"], str]:
    """Add documents to the sources file. Returns what changed, all its sources now, and its name."""
    from fineval_repro.corpus.fetching import Fetcher
    from fineval_repro.corpus.pinning import Pinning, Places
    from fineval_repro.corpus.sources import documents_folder, edited, read_sources
    from fineval_repro.format.settings import parse_settings
    from fineval_repro.parsing import decode_text, read_user_file
    from fineval_repro.publish.private_files import keep_documents_from_git, say_if_tracked
    from fineval_repro.store import Store

    root, store = project_root(), Store.from_environment()
    location = parse_settings(read_user_file(root / PARAMS)).sources
    if location.path is None or location.sha256:
        raise InputError(
            "params.yaml pins the sources file itself by its hash, so it cannot be changed.",
            hint="Save it in the project, and set `sources:` to its path.",
        )
    name, file, folder = location.path, root / location.path, documents_folder(location, root)
    data = read_user_file(file) if file.exists() else b"documents: []\n"
    sources = read_sources(data, name)
    with Fetcher(store, folder) as fetcher:
        pins = Pinning(sources, Places(root, folder, store), fetcher, update).pin(list(places))
    if pins.changes or pins.additions:
        changed = edited(decode_text(data, name), pins.changes, pins.additions).encode()
        # Read back before it is written, so that no edit can leave a file that does not load.
        sources = read_sources(changed, f"{name}, as `pin` would write it,")
        write_file(file.resolve(), changed)
    keep_documents_from_git(root, [folder / source.path for source in sources if source.path])
    if added := [folder / entry["path"] for entry in pins.additions if "path" in entry]:
        say_if_tracked(root, added)
    return pins, sources, name


def stored_run(digest: str | None = None) -> tuple["StoredRun", "StoredProject"]:
    """The run whose digest starts so, or this project's last, with the project whose grades it has."""
    from fineval_repro.pipeline.project import Project
    from fineval_repro.pipeline.upgrade import take_over_grades
    from fineval_repro.store import Store
    from fineval_repro.store.runs import StoredRun, newest_score

    score, owner = (
        newest_score(Store.from_environment(), digest) if digest else (Project.here().current_score(), None)
    )
    run, owner = StoredRun.behind(score), owner or Project.here().stored
    take_over_grades(owner, run)
    return run, owner


def export(digest: str | None = None) -> Path:
    """Write a stored run's archive into runs/, under this project's name and policy."""
    from fineval_repro.pipeline.export import export_run
    from fineval_repro.pipeline.project import Project

    return export_run(Project.here(), *stored_run(digest))


def judge() -> tuple["JudgedTargets", ...]:
    """Have the model that params.yaml names compare the last run's targets."""
    from fineval_repro.analysis.people import summarize_judge
    from fineval_repro.pipeline.export import open_judge, with_verdicts
    from fineval_repro.pipeline.project import Project

    project = Project.here()
    if project.settings.judge is None:
        raise InputError(
            "params.yaml names no judge.",
            hint="Add one, such as: judge: {url: http://127.0.0.1:8080/v1, model: my-model}",
        )
    run, owner = stored_run()
    open_judge(project, project.settings.judge).ask(run)
    return summarize_judge(with_verdicts(project, run, owner))
