"""Writing an archive. Stage files are copied, never rewritten, and nothing appears until all checks pass."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from fineval_repro import __version__
from fineval_repro.analysis.measures import MEASURES
from fineval_repro.analysis.summary import summarize
from fineval_repro.files import scratch_path
from fineval_repro.format.base import PublishOption
from fineval_repro.format.hashing import fingerprint, sha256, sha256_file
from fineval_repro.format.layout import PRIVATE_FILES, PUBLIC_FILES
from fineval_repro.format.manifest import Checkout, PublicExport, dump_manifest
from fineval_repro.format.names import (
    INVENTORY,
    MANIFEST,
    NOTES,
    ORIGINAL_INVENTORY,
    PUBLIC_EXPORT,
    SEAL,
    SUMMARY,
)
from fineval_repro.format.run import Run
from fineval_repro.publish.known import open_known
from fineval_repro.publish.leaks import refuse_leaks
from fineval_repro.report.archive import draw_pages, report_code
from fineval_repro.store.results import new_manifest
from fineval_repro.store.runs import StoredRun


@dataclass(frozen=True)
class Policy:
    name: str
    publish: tuple[PublishOption, ...]
    secrets: Mapping[str, str]
    """What must be in no file, by a name that is safe to print."""
    tool: Checkout | None = None

    def allows(self, path: str) -> bool:
        """An allow-list: a file that no record declares is withheld."""
        optional = PRIVATE_FILES.get(path)
        return path in PUBLIC_FILES or (optional is not None and optional.published_by in self.publish)


def write_archive(run: StoredRun, policy: Policy, runs: Path, project: Checkout) -> Path:
    """The run's archive in the folder `runs`. One that is already there is checked and left as it is."""
    home = runs / _archive_id(run, policy)
    if home.exists():
        open_known(home, run.store)
        return home
    with scratch_path(runs) as folder:
        export = _write_records(run, policy, folder, home.name, project)
        files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
        _write_inventory(folder / INVENTORY, {name: sha256_file(folder / name) for name in files})
        refuse_leaks(folder, run, export.withheld, policy.secrets)
        open_known(folder, run.store)
        folder.rename(home)
    return home


def _archive_id(run: StoredRun, policy: Policy) -> str:
    digests = {stage: result.digest for stage, result in run.results.items()}
    score = run.manifests["score"]
    identity = fingerprint([digests, score.settings, score.versions["scorer"], policy.publish, __version__])
    return f"{run.called_at:%Y-%m-%d}-{policy.name}-{identity[:12]}"


def _write_records(
    run: StoredRun, policy: Policy, folder: Path, archive_id: str, project: Checkout
) -> PublicExport:
    withheld = _copy_stages(run, policy, folder)
    # The pages are drawn from this, so that they cannot show what the archive withholds.
    public = Run(
        run.manifests, lambda file: run.lines(file) if policy.allows(file.path) and run.has(file) else None
    )
    summary = summarize(public)
    (folder / SUMMARY).write_bytes(summary.as_file())
    files = {name: sha256_file(folder / name) for name in (ORIGINAL_INVENTORY, SUMMARY)}
    manifest = new_manifest("export", files, run.results.values(), project, run.called_at)
    # Its times are those of its stages, so that exporting the same run again gives the same bytes.
    made = max(each.finished_at for each in run.manifests.values())
    export = PublicExport(
        **dict(manifest) | {"started_at": made, "finished_at": made},
        archive_id=archive_id,
        name=policy.name,
        published=policy.publish,
        withheld=withheld,
        measures=tuple(MEASURES),
        tool=policy.tool,
        report_code=report_code(),
    )
    (folder / PUBLIC_EXPORT).write_bytes(dump_manifest(export))
    for name, page in draw_pages(public, summary, export).items():
        (folder / name).write_bytes(page)
    return export


def _copy_stages(run: StoredRun, policy: Policy, folder: Path) -> tuple[str, ...]:
    """Copy what the policy allows, list everything in the original inventory, and name what was withheld."""
    originals, withheld = {}, []
    for stage, result in run.results.items():
        (folder / stage).mkdir(parents=True)
        (folder / stage / MANIFEST).write_bytes(result.manifest_bytes)
        originals[f"{stage}/{MANIFEST}"] = sha256(result.manifest_bytes)
        for name, digest in result.manifest.files.items():
            path = f"{stage}/{name}"
            originals[path] = digest
            if policy.allows(path):
                (folder / path).parent.mkdir(exist_ok=True)
                shutil.copyfile(result.checked_path(name), folder / path)
            else:
                withheld.append(path)
    _write_inventory(folder / ORIGINAL_INVENTORY, originals)
    return tuple(sorted(withheld))


def _write_inventory(path: Path, hashes: Mapping[str, str]) -> None:
    path.write_bytes(json.dumps(hashes, indent=2, sort_keys=True).encode() + b"\n")


_UNIX = 3
_PLAIN_FILE = 0o100644 << 16


def zip_archive(archive: Path) -> Path:
    """Write `<archive>.zip` beside it, with the seal and notes/ if it has them."""
    listed = {*json.loads((archive / INVENTORY).read_bytes()), INVENTORY, SEAL}
    names = sorted(path.relative_to(archive).as_posix() for path in archive.rglob("*") if path.is_file())
    destination = archive.with_name(f"{archive.name}.zip")
    with scratch_path(archive.parent) as partial:
        with ZipFile(partial, "w") as zipped:
            for name in (name for name in names if name in listed or name.startswith(NOTES)):
                entry = ZipInfo(f"{archive.name}/{name}")
                entry.compress_type, entry.create_system, entry.external_attr = (
                    ZIP_DEFLATED,
                    _UNIX,
                    _PLAIN_FILE,
                )
                entry.file_size = (archive / name).stat().st_size
                with (archive / name).open("rb") as source, zipped.open(entry, "w") as copy:
                    shutil.copyfileobj(source, copy)
        partial.replace(destination)
    return destination
