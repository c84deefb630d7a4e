"""Which files of the store are one project's. Other projects' documents, questions and answers are not."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from fineval_repro.format.documents import DOCUMENTS
from fineval_repro.format.hashing import sha256
from fineval_repro.format.names import MANIFEST
from fineval_repro.store import Store
from fineval_repro.store.calls import query_of
from fineval_repro.store.log import whole_lines
from fineval_repro.store.remote import Part
from fineval_repro.store.results import StageResult
from fineval_repro.store.runs import StoredProject, StoredRun, scores_of
from fineval_repro.store.uses import Uses, get_addresses

_ADDRESS = re.compile(rb'\S+ \d+ \{"address":"([^"]*)"')
_NAMES_A_BLOB = re.compile(rb'"(?:context|owed)":"([0-9a-f]{64})"')


def parts_of(project: StoredProject, archived: Iterable[StoredRun], pins: Iterable[str]) -> Iterator[Part]:
    """With the runs behind its archives, and the bytes that it pins. Some may come twice."""
    store, blobs = project.store, set(pins)
    for result in _results(project, archived):
        files = {**result.manifest.files, MANIFEST: sha256(result.manifest_bytes)}
        yield from (_file(store, result.folder / name, digest) for name, digest in files.items())
        if result.manifest.stage == "normalize":
            blobs.update(blob for row in result.rows(DOCUMENTS) for blob in (row.sha256, row.text_sha256))
    for path, queries in _logs(project):
        if data := _lines(path, queries):
            blobs.update(map(bytes.decode, _NAMES_A_BLOB.findall(data)))
            # Read again when it is sent, and no further than now, since the log may grow meanwhile.
            read = partial(_lines, path, queries, len(data))
            yield Part(path.relative_to(store.root).as_posix(), sha256(data), len(data), read)
    for blob in sorted(filter(store.has, blobs)):
        yield _file(store, store.blob_path(blob), blob)
        if (note := store.root / "received" / blob).exists():
            yield _file(store, note, sha256(note.read_bytes()))
    yield _file(store, project.place("secret"), sha256(project.secret))


def _file(store: Store, path: Path, digest: str) -> Part:
    return Part(path.relative_to(store.root).as_posix(), digest, path.stat().st_size, path.read_bytes)


def _results(project: StoredProject, archived: Iterable[StoredRun]) -> Iterable[StageResult]:
    store = project.store
    runs = [StageResult.at(store, folder) for folder in dict.fromkeys(project.runs())]
    scores = {score for run in runs for score, _ in scores_of(store, run.digest)}
    last = [*runs, *(StageResult.at(store, folder) for folder in sorted(scores))]
    every = (result for run in (*map(StoredRun.behind, last), *archived) for result in run.results.values())
    return {result.folder: result for result in every}.values()


def _logs(project: StoredProject) -> Iterator[tuple[Path, set[str] | None]]:
    """Each with the queries whose lines to take, if other projects may have lines in it too."""
    store, asked = project.store, defaultdict[Path, set[str]](set)
    folders = {*project.place("secret").parent.glob("*/")}
    folders |= {store.root / "scores" / run.parent.name for run in project.runs()}
    for folder, owed in {(store.root / use.folder, use.owed) for use in Uses(store, project.id).all}:
        if owed:
            asked[folder.parent].update(map(query_of, get_addresses(store, owed)))
        elif not folder.is_relative_to(store.root / "cache"):
            folders.add(folder)
    yield from ((path, None) for folder in sorted(folders) for path in folder.glob("*.log"))
    for system, queries in asked.items():
        yield from (
            (path, None if path.parent.name == "generations" else queries) for path in system.glob("*/*.log")
        )


def _lines(path: Path, queries: set[str] | None, most: int | None = None) -> bytes:
    def is_ours(line: bytes) -> bool:
        return queries is None or (
            (found := _ADDRESS.match(line)) is not None and query_of(found[1].decode()) in queries
        )

    return b"".join(line for line in whole_lines(path) if is_ours(line))[:most]
