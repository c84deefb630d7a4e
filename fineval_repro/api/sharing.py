"""Sharing a project's part of the store with a team, and freeing disk."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fineval_repro.archives import Archives
from fineval_repro.audit.verify import reopen_archive
from fineval_repro.corpus.fetching import read_location
from fineval_repro.corpus.sources import read_sources
from fineval_repro.errors import FinevalError, InputError
from fineval_repro.files import project_root
from fineval_repro.format.hashing import sha256_file
from fineval_repro.format.names import INVENTORY
from fineval_repro.messages import say
from fineval_repro.pipeline.project import PROJECT_ID, Project, read_id
from fineval_repro.store import Store
from fineval_repro.store.garbage import free
from fineval_repro.store.parts import parts_of
from fineval_repro.store.remote import Moved, Remote
from fineval_repro.store.runs import StoredProject, StoredRun
from fineval_repro.targets.checkouts import git

REMOTE_VARIABLE = "FINEVAL_REMOTE"


def push(url: str | Path | None = None) -> Moved:
    """Copy this project's documents, calls, grades and salts to a remote. Only what it lacks is sent."""
    project = Project.here()
    remote = _remote(url, project.root, project.stored)
    say(f"note: {remote.shown} gets private documents, keys and answers. Let only your team read it.")
    parts = parts_of(project.stored, _archived(project), _pins(project))
    return remote.push({part.path: part for part in parts}.values())


def pull(url: str | Path | None = None) -> Moved:
    """Merge what others have pushed of this project into the store. Nothing in the store is lost."""
    project = Project.here()
    if read_id(project.root) is None:
        raise InputError(
            f"This project has no {PROJECT_ID}.", hint="Whoever pushed it must commit that file."
        )
    return _remote(url, project.root, project.stored).pull()


def gc() -> dict[str, int]:
    """Free the store's caches, old indexes, and what killed commands left behind. Gives bytes by kind."""
    folders = []
    with suppress(InputError):
        folders = [project_root() / name for name in ("runs", "work")]
    return dict(free(Store.from_environment(), folders))


def _remote(url: str | Path | None, root: Path, project: StoredProject) -> Remote:
    if not (chosen := str(url or os.environ.get(REMOTE_VARIABLE, "")).strip()):
        raise InputError(
            "No remote is named.",
            hint=f"Give a folder, s3://BUCKET/FOLDER or ssh://HOST/FOLDER, here or in {REMOTE_VARIABLE}.",
        )
    remote = Remote(chosen, project)
    top = Path(git(root, "rev-parse", "--show-toplevel") or root).resolve()
    for place, what in (
        (top, "the work tree, where git could publish it"),
        (project.store.root, "the store"),
    ):
        if remote.folder and remote.folder.is_relative_to(place):
            raise InputError(
                f"The remote {remote.shown} is inside {what}.",
                hint="A remote holds private answers. Choose a place outside.",
            )
    return remote


def _archived(project: Project) -> Iterator[StoredRun]:
    runs = Archives.of(project.root)
    for path in {runs.folder / entry.name for entry in runs.entries()}:
        with suppress(FinevalError, OSError):  # It may have come from another store.
            yield StoredRun.of(reopen_archive(path, sha256_file(path / INVENTORY)), project.store)


def _pins(project: Project) -> list[str]:
    """Also of documents that no run has used yet."""
    settings = project.settings
    pins = [settings.suite.sha256]
    if location := settings.sources:
        name, data = read_location(location, project.root, project.store)
        pins += [location.sha256, *(source.sha256 for source in read_sources(data, name))]
    return [pin for pin in pins if pin]
