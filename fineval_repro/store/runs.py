"""A run in the store: the results of its stages, read as a `Run`."""

from collections.abc import Mapping, Sequence
from typing import Any

from fineval_repro.format.base import StageFile, StageName
from fineval_repro.format.layout import INPUTS
from fineval_repro.format.names import MANIFEST
from fineval_repro.format.run import Archive, Lines, Run
from fineval_repro.store import Store
from fineval_repro.store.results import StageResult, stage_folder


class StoredRun(Run):
    """It has the private files too."""

    def __init__(self, results: Mapping[StageName, StageResult]) -> None:
        self.results = {stage: results[stage] for stage in INPUTS if stage in results}
        self.store = results["run"].store
        super().__init__({stage: result.manifest for stage, result in self.results.items()}, self._checked)

    @classmethod
    def behind(cls, last: StageResult) -> "StoredRun":
        """A score or a run, with all that it was built on."""
        found = {last.manifest.stage: last}
        for stage in reversed(INPUTS):
            if result := found.get(stage):
                found |= {name: result.input(name) for name in INPUTS[stage] if name not in found}
        return cls(found)

    @classmethod
    def of(cls, archive: Archive, store: Store) -> "StoredRun":
        """The originals of an archive. Raises a StoreError if this store lacks them."""
        folders = {
            stage: stage_folder(store, stage, manifest.digest, archive.hashes[f"{stage}/{MANIFEST}"])
            for stage, manifest in archive.manifests.items()
        }
        return cls({stage: StageResult.at(store, folder) for stage, folder in folders.items()})

    def with_results(self, *more: StageResult | None) -> "StoredRun":
        return StoredRun(self.results | {result.manifest.stage: result for result in more if result})

    def _checked(self, file: StageFile[Any]) -> Sequence[bytes] | None:
        result = self.results.get(file.stage)
        if result is None or file.name not in result.manifest.files:
            return None
        path = result.checked_path(file.name)
        return Lines(path.open("rb")) if file.has_rows else [path.read_bytes()]
