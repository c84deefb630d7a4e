"""A git checkout: its commit and state for a manifest, and its content for telling systems apart."""

import os
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

from fineval_repro.files import PIPELINE_OUTPUTS, bundled
from fineval_repro.format.hashing import sha256
from fineval_repro.format.manifest import Checkout
from fineval_repro.format.target_settings import HttpSettings, PythonSettings, TargetSettings

_FILES_PER_COMMAND = 500
_SUBMODULE = "160000"
NO_PART_OF_A_TARGET = (*PIPELINE_OUTPUTS, "*.pyc")


def git(folder: Path, *arguments: str) -> str | None:
    """What git prints, or None if it fails or is not installed."""
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout).removesuffix("\n")


def describe_checkout(folder: Path, ignoring: Iterable[str] = PIPELINE_OUTPUTS) -> Checkout:
    # `HEAD:./` fails for a folder that merely lies inside someone else's repository.
    found = git(folder, "rev-parse", "HEAD", "HEAD:./")
    changed = changed_files(folder, ignoring) if found else None
    if found is None or changed is None:
        return Checkout(state="unavailable")
    commit, tree = found.splitlines()
    return Checkout(state="dirty" if changed else "clean", commit=commit, tree=tree)


def own_checkout() -> Checkout:
    """Of fineval-repro itself. A wheel has a note of it."""
    if (note := bundled("commit")).is_file():
        return Checkout.model_validate(dict(zip(("commit", "state"), note.read_text().split(), strict=False)))
    package = Path(__file__).parents[1]
    return describe_checkout(package) if bundled("pyproject.toml").exists() else Checkout(state="unavailable")


def changed_files(folder: Path, ignoring: Iterable[str]) -> list[str] | None:
    """What is not committed, by its path from the top of the repository."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    status = git(folder, "status", *options, "--", ".", *(f":!{name}" for name in ignoring))
    return None if status is None else [entry[3:] for entry in status.split("\0") if entry]


def target_checkouts(targets: Iterable[TargetSettings], root: Path) -> dict[str, Checkout]:
    """By name, for the targets that have a `checkout`."""
    return {
        target.name: describe_checkout(root / target.checkout, NO_PART_OF_A_TARGET)
        for target in targets
        if isinstance(target, HttpSettings | PythonSettings) and target.checkout
    }


def checkout_content(folder: Path, leave_out: Callable[[Path], bool]) -> str | None:
    """A hash of the files that git does not ignore, whether committed or not. None if there is no commit."""
    folder = folder.resolve()
    if not git(folder, "rev-parse", "HEAD:./"):
        return None

    def listed(*options: str) -> list[str]:
        return (git(folder, "ls-files", "-z", *options) or "").split("\0")[:-1]

    # Git has hashed what is unchanged, so only the rest is read.
    staged = {name: facts.split() for facts, name in (line.split("\t", 1) for line in listed("--stage"))}
    hashes: dict[str, str | None] = {name: facts[1] for name, facts in staged.items()}
    submodules = [name for name, facts in staged.items() if facts[0] == _SUBMODULE]
    changed = {*listed("--modified", "--others", "--exclude-standard"), *submodules}
    hashes = {name: hashes.get(name) for name in sorted({*hashes, *changed}) if not leave_out(folder / name)}
    files = []
    for name in changed & hashes.keys():
        path = folder / name
        hashes[name] = checkout_content(path, leave_out) if (path / ".git").exists() else None
        files += [name] if path.is_file() else []
    for first in range(0, len(files), _FILES_PER_COMMAND):
        batch = files[first : first + _FILES_PER_COMMAND]
        hashed = git(folder, "hash-object", "--", *(str(folder / name) for name in batch)) or ""
        hashes |= zip(batch, hashed.split(), strict=False)
    return sha256(ascii([entry for entry in hashes.items() if entry[1]]).encode())
