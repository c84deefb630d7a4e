"""Keeping files with private text out of git, until the user says otherwise with `git add -f`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from fineval_repro.errors import InputError
from fineval_repro.files import COPIES, write_file
from fineval_repro.messages import counted, printable, say, some
from fineval_repro.targets.checkouts import git


def write_private(path: Path, data: bytes, *, replace: bool = True) -> None:
    folder = path.resolve().parent
    folder.mkdir(parents=True, exist_ok=True)
    _keep_from_git(folder, [folder / path.name])
    if git(folder, "rev-parse", "--show-toplevel") and not git(
        folder, "check-ignore", "--", f"./{path.name}"
    ):
        raise InputError(
            f"git tracks {path}, or is told not to ignore it, and it would hold private text.",
            hint="Nothing was written. Choose another place for it.",
        )
    write_file(path, data, mode=0o600, replace=replace)


def keep_documents_from_git(root: Path, documents: Sequence[Path]) -> None:
    paths = (Path(os.path.normpath(path)) for path in documents)
    if kept := _keep_from_git(root, [path for path in paths if not path.is_relative_to(root / COPIES)]):
        say(
            f"note: git now ignores {counted(len(kept), 'pinned document')} in this clone, so that "
            "`git add .` publishes none. If a reproducer may have them, add them with `git add -f`."
        )


def say_if_tracked(root: Path, documents: Sequence[Path]) -> None:
    tracked = {root / name for name in (git(root, "ls-files", "-z") or "").split("\0")}
    if names := [printable(path.name) for path in documents if Path(os.path.normpath(path)) in tracked]:
        say(f"note: git already tracks {some(names)}. To keep a document out, use `git rm --cached`.")


def _keep_from_git(folder: Path, paths: Sequence[Path]) -> list[Path]:
    """Have this clone ignore the paths in the repository of `folder`. Returns those that it did not yet."""
    found = git(folder, "rev-parse", "--show-toplevel", "--git-path", "info/exclude") if paths else None
    if not found:
        return []
    top, listing = (folder / line for line in found.splitlines())
    tracked = set((git(top, "ls-files", "-z") or "").split("\0"))
    lines = listing.read_bytes().splitlines() if listing.exists() else []
    inside = {path: path.relative_to(top).as_posix() for path in paths if path.is_relative_to(top)}
    patterns = {path: _pattern(name) for path, name in inside.items() if name not in tracked}
    known = set(lines)
    added = {path: pattern for path, pattern in patterns.items() if pattern not in known}
    if added:
        write_file(listing, b"".join(line + b"\n" for line in [*lines, *added.values()]))
    return list(added)


def _pattern(name: str) -> bytes:
    return b"/" + os.fsencode(re.sub(r"[\r\n]", "?", re.sub(r"[\\*?\[ ]", r"\\\g<0>", name)))
