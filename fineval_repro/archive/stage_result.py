"""Reading a stage's folder from the store. The only way to its content is through the hash check."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fineval_repro.archive.hashing import sha256, sha256_file
from fineval_repro.archive.manifests import load_manifest
from fineval_repro.archive.store import WRONG_STORE, Store
from fineval_repro.errors import StoreError
from fineval_repro.records.base import Opening, PrivateFile, PublicFile, R, StageName
from fineval_repro.records.manifest import Manifest
from fineval_repro.records.names import MANIFEST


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
