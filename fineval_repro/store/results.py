"""A stage's result in the store. It appears whole or not at all, and is read only through its hashes."""

import os
import platform
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, Self

from fineval_repro import __version__
from fineval_repro.errors import StoreError
from fineval_repro.files import scratch_path, write_file
from fineval_repro.format.base import (
    Address,
    Opening,
    PrivateFile,
    PublicFile,
    R,
    StageFile,
    StageName,
    by_case,
)
from fineval_repro.format.hashing import opening_line, sha256, sha256_file, stage_digest
from fineval_repro.format.manifest import FORMAT, Checkout, Manifest, Setting, dump_manifest, load_manifest
from fineval_repro.format.names import MANIFEST
from fineval_repro.store import WRONG_STORE, Store

_BUFFER_BYTES = 1 << 16


@dataclass(frozen=True)
class StageResult:
    store: Store
    folder: Path
    manifest: Manifest
    manifest_bytes: bytes

    @classmethod
    def at(cls, store: Store, folder: Path) -> "StageResult":
        path = folder / MANIFEST
        if not path.is_file():
            raise StoreError(f"The store lacks {folder}.", hint=WRONG_STORE)
        data = path.read_bytes()
        manifest = load_manifest(data, Manifest, str(path))
        if folder != stage_folder(store, manifest.stage, manifest.digest, sha256(data)):
            raise StoreError(f"{path} was changed after it was stored.", hint="Restore it from a backup.")
        return cls(store, folder, manifest, data)

    @classmethod
    def described_by(cls, store: Store, copy: Path) -> "StageResult":
        """The result that a copy of its manifest stands for."""
        data = copy.read_bytes()
        manifest = load_manifest(data, Manifest, str(copy))
        return cls.at(store, stage_folder(store, manifest.stage, manifest.digest, sha256(data)))

    @property
    def digest(self) -> str:
        return self.manifest.digest

    def input(self, stage: StageName) -> "StageResult":
        """The result that this one was built on."""
        digest = self.manifest.inputs[stage]
        if named := self.manifest.input_manifests.get(stage):
            return StageResult.at(self.store, stage_folder(self.store, stage, digest, named))
        # Format 1 named only the digest. Take a making of the same commit, and the nearest in time.
        made = [StageResult.at(self.store, f) for f in (self.store.results / stage / digest).glob("*")]
        if not made:
            raise StoreError(
                f"The store {self.store.root} lacks the {stage} result {digest}.", hint=WRONG_STORE
            )
        ours = self.manifest
        return min(
            made,
            key=lambda r: (r.manifest.project != ours.project, abs(ours.started_at - r.manifest.finished_at)),
        )

    def built_on_in_format_1(self, stage: StageName) -> "StageResult | None":
        """The last score or judge result that 0.1.0 made of this run."""
        entries = sorted((self.store.root / "later" / self.digest / stage).glob("[0-9]*"))
        return StageResult.at(self.store, self.store.root / entries[-1].read_text()) if entries else None

    def checked_path(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file() or sha256_file(path) != self.manifest.files.get(name):
            raise StoreError(f"{path} is missing or was changed.", hint="Restore it from a backup.")
        return path

    def lines(self, name: str) -> Iterator[bytes]:
        with self.checked_path(name).open("rb") as file:
            for line in file:
                yield line.removesuffix(b"\n")

    def rows(self, file: PublicFile[R]) -> Iterator[R]:
        lines = self.lines(file.name) if file.has_rows else [self.checked_path(file.name).read_bytes()]
        return map(file.model.parser(), lines)

    def openings(self, file: PrivateFile[R]) -> Iterator[Opening[R]]:
        return map(file.open, self.lines(file.name))

    def by_case(self, file: PrivateFile[R]) -> dict[str, R]:
        return by_case(self.openings(file))


def stage_folder(store: Store, stage: str, digest: str, manifest_sha256: str) -> Path:
    # Equal content may be made again at another commit, and each making keeps its own manifest.
    return store.results / stage / digest / manifest_sha256[:16]


class Batch:
    """Lines for a stage's files, held in memory, so that another process can make them."""

    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self._streams: dict[str, BinaryIO] = {}

    def stream(self, name: str) -> BinaryIO:
        """One of the files, open for appending."""
        if name not in self._streams:
            self._streams[name] = self._open(name)
        return self._streams[name]

    def _open(self, name: str) -> BinaryIO:
        return BytesIO()

    def add(self, file: PublicFile[R], row: R) -> None:
        self.stream(file.name).write(row.as_line() + b"\n")

    def add_private(self, file: PrivateFile[R], address: Address, value: R) -> str:
        """Add an opening and return its commitment. Its salt repeats, so equal content keeps its digest."""
        line = opening_line(address, value, self.secret)
        self.stream(file.name).write(line + b"\n")
        return sha256(line)

    def add_batch(self, batch: "Batch") -> None:
        for name, lines in batch._streams.items():
            lines.seek(0)
            self.stream(name).write(lines.read())


class StageWriter(Batch):
    """What it has not committed by the end of its block is thrown away."""

    def __init__(self, store: Store, stage: StageName, project: Checkout, secret: bytes) -> None:
        super().__init__(secret)
        self.store, self.stage, self.project = store, stage, project
        self.started_at = datetime.now(UTC)

    def __enter__(self) -> Self:
        self._closing = ExitStack()
        self.folder = self._closing.enter_context(scratch_path(self.store.place(str(self.store.results))))
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def _open(self, name: str) -> BinaryIO:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return self._closing.enter_context(path.open("wb", _BUFFER_BYTES))

    def declare(self, *files: StageFile[Any]) -> None:
        """Make these files exist even if no row is ever added."""
        for file in files:
            self.stream(file.name)

    def write(self, file: PublicFile[R], record: R) -> None:
        self.stream(file.name).write(record.as_file())

    def commit(
        self,
        inputs: Collection[StageResult] = (),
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
        home = stage_folder(self.store, self.stage, manifest.digest, sha256(data))
        # What was made before in just the same way is not kept twice.
        for earlier in sorted(home.parent.glob(f"*/{MANIFEST}")):
            if _timeless(earlier.read_bytes()) == _timeless(data):
                return StageResult.at(self.store, earlier.parent)
        write_file(self.folder / MANIFEST, data)
        home.parent.mkdir(parents=True, exist_ok=True)
        self.folder.rename(home)
        return StageResult(self.store, home, manifest, data)


def _timeless(manifest: bytes) -> bytes:
    return re.sub(rb'"(started|finished)_at": "[^"]*"', b"", manifest)


def new_manifest(
    stage: StageName,
    files: dict[str, str],
    inputs: Collection[StageResult],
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
        input_manifests={result.manifest.stage: sha256(result.manifest_bytes) for result in inputs},
        settings={},
        versions={"fineval-repro": __version__, "python": platform.python_version(), **(versions or {})},
        started_at=started_at,
        finished_at=datetime.now(UTC),
        project=project,
        checkouts={},
    )
