"""Making a new project from given files, such as those of an example that we ship."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from fineval_repro.errors import InputError
from fineval_repro.files import PARAMS, bundled, write_file
from fineval_repro.format.settings import parse_settings
from fineval_repro.messages import say
from fineval_repro.pipeline.project import new_id, write_id
from fineval_repro.targets.checkouts import git

EXAMPLES = ("demo", "financebench", "september-2026")
BLANK = "blank"

# A project's own copies of these keep their content, and gain the lines that they lack.
_LINE_FILES = {
    ".gitignore": [
        "/work/",
        "/dvc_plots/",
        "/runs/*.zip",
        ".partial-*",
        "openings*",
        "*.env",
        ".envrc",
        ".env.*",
        "!.env.example",
        ".venv/",
        "__pycache__/",
    ],
    # Pinned and archived files are hashed as stored, so git must not convert their line ends.
    ".gitattributes": ["* -text"],
    ".dvcignore": ["/runs/", "__pycache__/"],
    ".dvc/.gitignore": ["/config.local", "/tmp", "/cache"],
}
_DVC_CONFIG = b"[core]\n    analytics = false\n    check_update = false\n"


class NewProject(NamedTuple):
    files: dict[str, bytes]
    """By path. Those that every project has are added."""
    notes: list[str]
    """What the user must know."""
    private: Collection[str] = ()
    """Files that git is to ignore."""


def yaml_line(value: Any) -> str:
    """JSON is YAML, and this way no text can leave its line."""
    return json.dumps(value)


def make_project(folder: Path, example: str | None) -> None:
    if example is not None and example not in EXAMPLES:
        raise InputError(f"There is no example {example!r}.", hint=f"The examples are {', '.join(EXAMPLES)}.")
    files = {name: path.read_bytes() for name, path in _files_of(example or BLANK).items()}
    # The blank project's placeholders give way to a suite or sources file that is already there.
    kept = [] if example else [name for name in files if name != PARAMS and (folder / name).exists()]
    write_project(folder, NewProject({name: data for name, data in files.items() if name not in kept}, []))


def write_project(folder: Path, project: NewProject) -> None:
    files = {"dvc.yaml": bundled("dvc.yaml").read_bytes(), **project.files}
    if blocking := [name for name in files if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder} already has files that a new project needs, and nothing was changed.",
            problems=blocking,
            hint="Choose another folder.",
        )
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    for name, lines in _LINE_FILES.items():
        _add_lines(folder / name, lines)
    _add_lines(folder / ".gitignore", [f"/{name}" for name in project.private])
    if not (folder / ".dvc/config").exists():
        write_file(folder / ".dvc/config", _DVC_CONFIG)
    write_id(folder, new_id())
    tracked = [name for name in files if name not in project.private]
    _start_git(folder, [*tracked, *_LINE_FILES, ".dvc/config", ".fineval"])


def _files_of(example: str) -> dict[str, Path]:
    """What to copy, by its path in the project."""
    source = bundled(f"examples/{example}")
    files = _tree(source, source)
    if published := parse_settings((source / PARAMS).read_bytes()).reproduces:
        files |= _tree(bundled(published.archive), bundled(""))
    return files


def _tree(folder: Path, base: Path) -> dict[str, Path]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(base).as_posix(): path for path in paths}


def _add_lines(path: Path, lines: list[str]) -> None:
    present = path.read_bytes().splitlines() if path.exists() else []
    missing = [line.encode() for line in lines if line.encode() not in present]
    write_file(path, b"".join(line + b"\n" for line in present + missing))


def _start_git(folder: Path, ours: list[str]) -> None:
    """A repository and a first commit, which leaves out any files that the user had there."""
    if not git(folder, "--version"):
        say("note: git is not installed, so manifests will record no commit.")
    elif (folder / ".git").exists():
        return
    # Git would record a repository inside another as an empty link. DVC cannot work in an ignored folder.
    elif git(folder, "rev-parse", "--show-toplevel") and not git(folder, "check-ignore", "dvc.yaml"):
        say("note: the project is part of the git repository around it. Commit it there.")
    else:
        steps = (("init",), ("add", "--", *ours), ("commit", "--message", "Start a fineval-repro project"))
        if any(git(folder, *step) is None for step in steps):
            say("note: git made no first commit; is user.email set? Until then, manifests record none.")
