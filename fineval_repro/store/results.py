"""A stage's result in the store. It appears whole or not at all, and is read only through its hashes."""

import os
import platform
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from fineval_repro import __version__
from fineval_repro.errors import StoreError
from fineval_repro.files import scratch_path, write_file
from fineval_repro.format.base import Address, Opening, PrivateFile, PublicFile, R, StageFile, StageName
from fineval_repro.format.hashing import opening_line, sha256, sha256_file, stage_digest
from fineval_repro.format.manifest import FORMAT, Checkout, Manifest, Setting, dump_manifest, load_manifest
from fineval_repro.format.names import MANIFEST
from fineval_repro.store import WRONG_STORE, Store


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
    def described_by(cls, store: Store, manifest_bytes: bytes, where: str) -> "StageResult":
        """The folder that a copy of its manifest, in work/ or in an archive, stands for."""
        manifest = load_manifest(manifest_bytes, Manifest, where)
        return cls.at(store, stage_folder(store, manifest.stage, manifest.digest, sha256(manifest_bytes)))

    @property
    def digest(self) -> str:
        return self.manifest.digest

    def input(self, stage: StageName) -> "StageResult":
        """The result that this one was built on: of several with that digest, the last made before it."""
        digest = self.manifest.inputs[stage]
        folders = (self.store.root / "stages" / stage / digest).glob("*")
        made = sorted((StageResult.at(self.store, f) for f in folders), key=lambda r: r.manifest.finished_at)
        if not made:
            raise StoreError(
                f"The store {self.store.root} lacks the {stage} result {digest}.", hint=WRONG_STORE
            )
        earlier = [result for result in made if result.manifest.finished_at <= self.manifest.finished_at]
        return (earlier or made)[-1]

    def latest(self, stage: StageName) -> "StageResult | None":
        """Of a run: the newest score, grades or judge folder that was built on it."""
        folder = latest_folder(self.store, self.digest, stage)
        return StageResult.at(self.store, folder) if folder else None

    def checked_path(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file() or sha256_file(path) != self.manifest.files.get(name):
            raise StoreError(f"{path} is missing or was changed.", hint="Restore it from a backup.")
        return path

    def lines(self, name: str) -> Iterator[bytes]:
        with self.checked_path(name).open("rb") as file:
            for line in file:
                yield line.removesuffix(b"\n")

    def record(self, file: PublicFile[R]) -> R:
        return file.model.model_validate_json(self.checked_path(file.name).read_bytes())

    def rows(self, file: PublicFile[R]) -> Iterator[R]:
        return map(file.model.model_validate_json, self.lines(file.name))

    def openings(self, file: PrivateFile[R]) -> Iterator[Opening[R]]:
        return map(file.open, self.lines(file.name))

    def by_case(self, file: PrivateFile[R]) -> dict[str, R]:
        """The questions or the keys, by case ID, in suite order."""
        return {str(opening.address[1]): opening.value for opening in self.openings(file)}


def stage_folder(store: Store, stage: str, digest: str, manifest_sha256: str) -> Path:
    # Equal content may be made again at another commit, and each making keeps its own manifest.
    return store.root / "stages" / stage / digest / manifest_sha256[:16]


def latest_folder(store: Store, run_digest: str, stage: StageName) -> Path | None:
    entries = sorted((store.root / "later" / run_digest / stage).glob("[0-9]*"))
    return store.root / entries[-1].read_text() if entries else None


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
