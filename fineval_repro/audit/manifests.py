"""Checks 3 and 5: the two inventories, the policy and the manifests against each other. No I/O."""

from collections.abc import Mapping
from typing import Any

from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.records import Records
from fineval_repro.format.base import StageName
from fineval_repro.format.layout import INPUTS, PRIVATE_FILES, PUBLIC_FILES
from fineval_repro.format.manifest import Manifest, PublicExport
from fineval_repro.format.names import (
    INVENTORY,
    MANIFEST,
    ORIGINAL_INVENTORY,
    PUBLIC_EXPORT,
    REPORT,
    SUMMARY,
    SUMMARY_PAGE,
)
from fineval_repro.messages import counted

PAGES = (REPORT, SUMMARY_PAGE)
_MADE_BY_EXPORT = {ORIGINAL_INVENTORY, PUBLIC_EXPORT, SUMMARY, *PAGES}


def check_inventories(listed: Mapping[str, str], records: Records, audit: Audit) -> None:
    original, export = records.original, records.export
    if original is None or export is None:
        return
    known = {f"{stage}/{MANIFEST}" for stage in INPUTS} | PUBLIC_FILES.keys() | PRIVATE_FILES.keys()
    for path in sorted(listed.keys() - _MADE_BY_EXPORT):
        if path not in known:
            audit.fail(Check.INVENTORIES, path, "is no part of an archive; other pages belong in notes/")
        elif path not in original:
            audit.fail(Check.INVENTORIES, path, f"is not in {ORIGINAL_INVENTORY}")
        elif listed[path] != original[path]:
            audit.fail(Check.INVENTORIES, path, f"has another hash in {ORIGINAL_INVENTORY}")

    absent = original.keys() - listed.keys()
    _check_policy(listed, absent, export, audit)
    audit.ran[Check.INVENTORIES] = f"{len(original) - len(absent)} files copied, {len(absent)} withheld"


def _check_policy(listed: Mapping[str, str], absent: set[str], export: PublicExport, audit: Audit) -> None:
    for path in sorted(absent | set(export.withheld)):
        if path not in absent:
            audit.fail(Check.INVENTORIES, path, f"is not withheld, though {PUBLIC_EXPORT} says so")
        elif path.split("/")[1:2] != ["private"]:
            audit.fail(Check.INVENTORIES, path, "is left out, and only private files may be")
        elif path not in export.withheld:
            audit.fail(Check.INVENTORIES, path, f"is left out, and {PUBLIC_EXPORT} does not say so")
    for path, file in PRIVATE_FILES.items():
        if (file.published_by in export.published) != (path in listed):
            state = "here, but withheld" if path in listed else "not here, but published"
            audit.fail(Check.INVENTORIES, path, f"is {state} by the policy in {PUBLIC_EXPORT}")


def check_chain(listed: Mapping[str, str], records: Records, audit: Audit) -> None:
    """That each digest follows from its manifest's files and inputs was checked as it was loaded."""
    original, export, manifests = records.original, records.export, records.manifests
    if original is None or export is None or len(manifests) < len(records.stages):
        return
    digests = {stage: manifest.digest for stage, manifest in manifests.items()}
    for stage, manifest in manifests.items():
        prefix = f"{stage}/"
        files = {path.removeprefix(prefix): original[path] for path in original if path.startswith(prefix)}
        files.pop(MANIFEST, None)
        inputs = {name: digests[name] for name in INPUTS[stage]}
        _check_link(prefix + MANIFEST, manifest, stage, files, inputs, audit)
    own = {path: listed[path] for path in (SUMMARY, ORIGINAL_INVENTORY) if path in listed}
    _check_link(PUBLIC_EXPORT, export, "export", own, digests, audit)
    for path in original:
        if path.partition("/")[0] not in manifests:
            audit.fail(Check.CHAIN, ORIGINAL_INVENTORY, f"lists {path}, which is of no stage here")
    audit.ran[Check.CHAIN] = counted(len(manifests), "stage")


def _check_link(
    where: str,
    manifest: Manifest,
    stage: str,
    files: Mapping[str, str],
    inputs: Mapping[StageName, str],
    audit: Audit,
) -> None:
    if manifest.stage != stage:
        audit.fail(Check.CHAIN, where, f"is the manifest of {manifest.stage}")
    inventory = INVENTORY if isinstance(manifest, PublicExport) else ORIGINAL_INVENTORY
    for name in _differing(manifest.files, files):
        audit.fail(Check.CHAIN, where, f"disagrees with {inventory} about {name}")
    for name in _differing(manifest.inputs, inputs):
        audit.fail(Check.CHAIN, where, f"has an input {name} that is not the {name} stage of this archive")


def _differing(one: Mapping[Any, str], other: Mapping[Any, str]) -> list[str]:
    return sorted({name for name, _ in one.items() ^ other.items()})
