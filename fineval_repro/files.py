"""Finding the project and the files we ship, and writing so that a crash leaves old content or new."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fineval_repro.errors import InputError

COPIES = "documents/copies"
PARAMS = "params.yaml"
# The pipeline itself writes these, so they never make a project dirty.
PIPELINE_OUTPUTS = (".fineval", "dvc.lock", "metrics.json", "runs", "work")
STAGES = ("plan", "fetch", "normalize", "suite", "ingest", "run", "score", "export", "check")
# How many calls the present `dvc repro` has made to each target. `plan` removes it.
ASKED = "work/asked.json"
# What `check` printed, for a `repro` that finds nothing to do.
OUTCOME = "work/check/outcome.txt"
# DVC tells a stage nothing of its options, so `repro` passes its own in this variable.
ASKING_VARIABLE = "FINEVAL_ASKING"


def project_root() -> Path:
    """The project that the current folder lies in."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / PARAMS).is_file():
            return folder
    raise InputError(
        f"There is no {PARAMS} in {Path.cwd()} or above it.",
        hint="Change to a project's folder, or make one with `fineval-repro init DIR`.",
    )


def bundled(name: str) -> Path:
    """A file or folder from the top of the source tree, which a wheel carries inside the package."""
    package = Path(__file__).parent
    return (package / "bundled" if (package / "bundled").is_dir() else package.parent) / name


@contextmanager
def scratch_path(folder: Path) -> Iterator[Path]:
    """An unused name in `folder`. What has not been renamed away by the end of the block is removed.

    The name holds the process's ID, by which `gc` tells what a killed process left behind.
    """
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".partial-{os.getpid()}-{os.urandom(8).hex()}"
    try:
        yield path
    finally:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def is_abandoned(partial: Path) -> bool:
    """Whether the process that made this scratch path is gone."""
    if found := re.fullmatch(r"\.partial-([1-9]\d{0,8})-\w+", partial.name):
        try:
            os.kill(int(found[1]), 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return not found


def write_file(path: Path, data: bytes, *, mode: int = 0o666, replace: bool = True) -> None:
    """Write `path` whole or not at all. Without `replace`, an existing file raises FileExistsError."""
    with scratch_path(path.parent) as partial:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if replace:
            partial.replace(path)
        else:
            path.hardlink_to(partial)
