"""Working in a project: pinning documents, running the pipeline, exporting, and asking the judge."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from fineval_repro.archives import LATEST, Archives, find_archive
from fineval_repro.errors import FinevalError, InputError
from fineval_repro.files import ASKED, ASKING_VARIABLE, OUTCOME, PARAMS, STAGES, project_root, write_file
from fineval_repro.format.names import MANIFEST
from fineval_repro.messages import printable, say

if TYPE_CHECKING:
    from fineval_repro.corpus.pinning import Pins
    from fineval_repro.corpus.sources import Source
    from fineval_repro.format.summary import JudgedTargets
    from fineval_repro.store.runs import StoredProject, StoredRun

# DVC turns every failure into 255, so a stage leaves its own code in the file that this names.
EXIT_CODE_FILE = "FINEVAL_EXIT_CODE_FILE"


def run_stage(name: str) -> None:
    from fineval_repro.pipeline import project

    if name not in STAGES:
        raise InputError(f"There is no stage {name!r}.", hint=f"The stages are {', '.join(STAGES)}.")
    project.run_stage(project.Project.here(), name)


class Repro(NamedTuple):
    exit_code: int
    """That of the stage which failed, or 0."""
    archive: Path | None
    """None if the last run has not been exported."""
    has_called: bool
    unprinted: str
    """The result, if DVC skipped the stage that prints it."""


def repro(
    *,
    force: bool = False,
    fresh: Sequence[str] = (),
    retry_failed: bool = False,
    message: str | None = None,
    yes: bool = False,
    dvc_arguments: Sequence[str] = (),
) -> Repro:
    """Run `dvc repro` in this tool's environment. `force` asks all targets afresh, and `fresh` some."""
    root = project_root()
    _settle_conflict(root / "dvc.lock")
    _refuse_bare_dates(root / PARAMS)
    outcome, before = root / OUTCOME, _stamp(root / OUTCOME)
    asking = {"force": force, "fresh": list(fresh), "retry_failed": retry_failed, "yes": yes}
    code = _run_dvc(
        root, [*(["--force"] if force else []), *dvc_arguments], asking, quietly=not dvc_arguments
    )
    archive, after = _last_archive(root), _stamp(outcome)
    if message is not None and archive and after and not (code and after == before):
        Archives.of(root).update(archive.name, note=printable(" ".join(message.split())))
    unprinted = outcome.read_text("utf-8") if after and after == before else ""
    return Repro(code, archive, (root / ASKED).exists(), unprinted)


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _refuse_bare_dates(params: Path) -> None:
    """DVC would fail on one before any stage could explain it. Other faults wait, as reading takes time."""
    if params.is_file() and re.search(rb"[\s\[,]\d{4}-\d\d?-\d", data := params.read_bytes()):
        from fineval_repro.format.settings import parse_settings

        parse_settings(data)


def _settle_conflict(lock: Path) -> None:
    if lock.is_file() and re.search(rb"(?m)^<<<<<<< ", lock.read_bytes()):
        lock.unlink()
        say("note: dvc.lock had a merge conflict, and is made anew. Stored calls are reused.")


def _run_dvc(root: Path, arguments: list[str], asking: dict[str, Any], *, quietly: bool) -> int:
    dvc = [sys.executable, "-m", "dvc"]
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        # A source tarball: DVC refuses to start until it is told that there is no git.
        subprocess.run([*dvc, "config", "--local", "core.no_scm", "true"], cwd=root, check=False)
    with TemporaryDirectory() as scratch:
        stage_code = Path(scratch, "exit-code")
        environment = os.environ | {
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]),
            EXIT_CODE_FILE: str(stage_code),
            ASKING_VARIABLE: json.dumps(asking),
        }
        with subprocess.Popen(
            [*dvc, "repro", *(["--quiet"] if quietly else []), *arguments], cwd=root, env=environment
        ) as process:
            while process.returncode is None:
                # Ctrl-C reaches the running stage too, which is left to finish writing.
                with suppress(KeyboardInterrupt):
                    process.wait()
        if not process.returncode:
            return 0
        if stage_code.exists() and stage_code.read_text():
            return int(stage_code.read_text())
        if quietly and not stage_code.exists():
            # No stage of ours had begun, so the fault is one that DVC keeps quiet about.
            subprocess.run([*dvc, "repro", "--dry"], cwd=root, stdout=subprocess.DEVNULL, check=False)
    say("error: DVC stopped before the end. `dvc repro` says all that it does.")
    return FinevalError.exit_code


def _last_archive(root: Path) -> Path | None:
    paths = [root / "work" / stage / MANIFEST for stage in ("run", "export")]
    if not all(path.is_file() for path in paths):
        return None
    run, export = (json.loads(path.read_bytes()) for path in paths)
    return root / "runs" / export["archive_id"] if export["inputs"]["run"] == run["digest"] else None


def init(folder: Path, sources: Sequence[Path], consent: Callable[[str, list[str]], bool]) -> list[str]:
    """Make a project from an archive or from other harnesses' logs, and return what the user must know.

    `consent` is asked about each part of an archive's settings that would run or reach something.
    """
    from fineval_repro.pipeline.importing import project_from_logs
    from fineval_repro.pipeline.rebuild import is_archive, project_from_archive
    from fineval_repro.pipeline.scaffold import write_project

    if not any(map(is_archive, sources)):
        project = project_from_logs(sources)
    elif len(sources) > 1:
        raise InputError("A project is rebuilt from one archive alone.", hint="Give only that after --from.")
    elif folder.resolve().is_relative_to(sources[0].resolve()):
        raise InputError(
            f"{folder} is in the archive, which is never changed.", hint="Choose another folder."
        )
    else:
        project = project_from_archive(sources[0], consent)
    write_project(folder, project)
    return project.notes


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
    settings = parse_settings(read_user_file(root / PARAMS))
    location, suite = settings.sources, root / (settings.suite.path or PARAMS)
    if location is None:
        raise InputError("params.yaml names no sources file.", hint="Add the line `sources: sources.yaml`.")
    if location.path is None or location.sha256:
        raise InputError(
            "params.yaml pins the sources file itself by its hash, so it cannot be changed.",
            hint="Save it in the project, and set `sources:` to its path.",
        )
    name, file, folder = location.path, root / location.path, documents_folder(location, root)
    data = read_user_file(file) if file.exists() else b"documents: []\n"
    sources = read_sources(data, name)
    with Fetcher(store, folder) as fetcher:
        pins = Pinning(sources, Places(root, folder, store, suite), fetcher, update).pin(list(places))
    if pins.changes or pins.additions:
        changed = edited(decode_text(data, name), pins.changes, pins.additions).encode()
        # Read back before it is written, so that no edit can leave a file that does not load.
        sources = read_sources(changed, f"{name}, as `pin` would write it,")
        write_file(file.resolve(), changed)
    keep_documents_from_git(root, [folder / source.path for source in sources if source.path])
    if added := [folder / entry["path"] for entry in pins.additions if "path" in entry]:
        say_if_tracked(root, added)
    return pins, sources, name


def stored_run(name: str | None = None) -> tuple["StoredRun", "StoredProject"]:
    """The run of this name, or this project's last, with the project whose grades it has.

    Besides an archive's names, the start of a stored run's own digest will do.
    """
    from fineval_repro.pipeline.project import Project
    from fineval_repro.pipeline.upgrade import take_over_grades
    from fineval_repro.publish.known import open_known
    from fineval_repro.store import Store
    from fineval_repro.store.runs import StoredRun, newest_score, owner_of

    store = Store.from_environment()
    if name is None and (
        (project := Project.here()).has_result("score") or not Archives.of(project.root).latest()
    ):
        run, owner = StoredRun.behind(project.current_score()), None
    elif name and _is_of_a_stored_run(name):
        score, owner = newest_score(store, name)
        run = StoredRun.behind(score)
    else:
        run = StoredRun.of(open_known(find_archive(name or LATEST), store), store).without("grades", "judge")
        owner = owner_of(store, run.manifests["run"].digest)
    owner = owner or Project.here().stored
    take_over_grades(owner, run)
    return run, owner


def graded_run(name: str | None = None) -> tuple["StoredRun", "StoredProject"]:
    """Like `stored_run`, with the grades that its answers have by now, the model's too. It calls nothing."""
    from fineval_repro.pipeline.export import with_grades
    from fineval_repro.pipeline.project import Project

    run, owner = stored_run(name)
    return with_grades(Project.here(), run, owner), owner


def _is_of_a_stored_run(name: str) -> bool:
    if Path(name).exists():
        return False
    with suppress(InputError):
        if (archives := Archives.of(project_root())).latest():
            return not archives.matching(name) and bool(re.fullmatch("[0-9a-f]+", name))
    return True


def export(run: str | None = None) -> Path:
    """Write a stored run's archive into runs/, under this project's name and policy."""
    from fineval_repro.pipeline.export import export_run
    from fineval_repro.pipeline.project import Project

    return export_run(Project.here(), *stored_run(run))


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
