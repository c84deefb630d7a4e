"""Writing a stage's folder. It appears in the store whole, with its manifest, or not at all."""

import os
import platform
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from fineval_repro import __version__
from fineval_repro.archive.hashing import sha256, sha256_file, stage_digest
from fineval_repro.archive.manifests import dump_manifest
from fineval_repro.archive.openings import opening_line
from fineval_repro.archive.stage_result import StageResult, stage_folder
from fineval_repro.archive.store import Store
from fineval_repro.files import scratch_path, write_file
from fineval_repro.records.base import Address, PrivateFile, PublicFile, R, StageFile, StageName
from fineval_repro.records.manifest import FORMAT, Checkout, Manifest, Setting
from fineval_repro.records.names import MANIFEST


class StageWriter:
    def __init__(
        self, store: Store, stage: StageName, project: Checkout, folder: Path, closing: ExitStack
    ) -> None:
        self.store, self.stage, self.project, self.folder = store, stage, project, folder
        self.started_at = datetime.now(UTC)
        self._closing = closing
        self._streams: dict[str, BinaryIO] = {}

    def stream(self, name: str) -> BinaryIO:
        """One of the folder's files, open for appending."""
        if name not in self._streams:
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            self._streams[name] = self._closing.enter_context(path.open("wb"))
        return self._streams[name]

    def declare(self, *files: StageFile[Any]) -> None:
        """Make these files exist even if no row is ever added."""
        for file in files:
            self.stream(file.name)

    def write(self, file: PublicFile[R], record: R) -> None:
        self.stream(file.name).write(record.as_file())

    def add(self, file: PublicFile[R], row: R) -> None:
        self.stream(file.name).write(row.as_line() + b"\n")

    def add_private(self, file: PrivateFile[R], address: Address, value: R) -> str:
        """Add an opening and return its commitment. Its salt repeats, so equal content keeps its digest."""
        return self.add_opening(file, opening_line(address, value, self.store.repeatable_salt))

    def add_opening(self, file: PrivateFile[Any], line: bytes) -> str:
        self.stream(file.name).write(line + b"\n")
        return sha256(line)

    def commit(
        self,
        inputs: Iterable[StageResult] = (),
        *,
        settings: Mapping[str, Setting] | None = None,
        versions: Mapping[str, str] | None = None,
        checkouts: Mapping[str, Checkout] | None = None,
    ) -> StageResult:
        for stream in self._streams.values():
            stream.flush()
            os.fsync(stream.fileno())
            stream.close()
        files = {name: sha256_file(self.folder / name) for name in sorted(self._streams)}
        manifest = new_manifest(
            self.stage, files, inputs, self.project, self.started_at, versions
        ).model_copy(update={"settings": dict(settings or {}), "checkouts": dict(checkouts or {})})
        data = dump_manifest(manifest)
        write_file(self.folder / MANIFEST, data)
        home = stage_folder(self.store, self.stage, manifest.digest, sha256(data))
        home.parent.mkdir(parents=True, exist_ok=True)
        self.folder.rename(home)
        if run := manifest.inputs.get("run"):
            entry = self.store.place("later", run, self.stage, str(time.time_ns()))
            write_file(entry, home.relative_to(self.store.root).as_posix().encode())
        return StageResult(self.store, home, manifest, data)


@contextmanager
def writing(store: Store, stage: StageName, project: Checkout) -> Iterator[StageWriter]:
    with scratch_path(store.place("stages")) as folder, ExitStack() as closing:
        yield StageWriter(store, stage, project, folder, closing)


def new_manifest(
    stage: StageName,
    files: dict[str, str],
    inputs: Iterable[StageResult],
    project: Checkout,
    started_at: datetime,
    versions: Mapping[str, str] | None = None,
) -> Manifest:
    digests = {result.manifest.stage: result.digest for result in inputs}
    return Manifest(
        format=FORMAT,
        stage=stage,
        digest=stage_digest(stage, files, digests),
        files=files,
        inputs=digests,
        settings={},
        versions={"fineval-repro": __version__, "python": platform.python_version(), **(versions or {})},
        started_at=started_at,
        finished_at=datetime.now(UTC),
        project=project,
        checkouts={},
    )
