"""The commit and state of a git checkout."""

from collections.abc import Iterable
from pathlib import Path

from fineval_repro.format.hashing import fingerprint, sha256_file
from fineval_repro.format.manifest import Checkout

# The pipeline itself writes these, so they never make a project dirty.
PIPELINE_OUTPUTS = ("dvc.lock", "metrics.json", "runs", "work")


def describe_checkout(folder: Path, ignoring: Iterable[str] = PIPELINE_OUTPUTS) -> Checkout:
    unavailable = Checkout(state="unavailable")
    try:
        from git import Git, GitError
    except ImportError:  # GitPython's way of saying that git is not installed.
        return unavailable
    git = Git(folder)
    try:
        # `HEAD:./` fails for a folder that merely lies inside someone else's repository.
        top, commit, tree = git.rev_parse("--show-toplevel", "HEAD", "HEAD:./").splitlines()
        excluded = [f":!{name}" for name in ignoring]
        status = git.status(
            "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".", *excluded
        )
    except GitError:
        return unavailable
    changed = [entry[3:] for entry in status.split("\0") if entry]
    if not changed:
        return Checkout(state="clean", commit=commit, tree=tree)
    contents = [
        [ascii(name), sha256_file(Path(top, name)) if Path(top, name).is_file() else None] for name in changed
    ]
    return Checkout(state="dirty", commit=commit, tree=tree, changes_sha256=fingerprint(contents))
