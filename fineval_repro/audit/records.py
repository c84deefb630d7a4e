"""Checks 3 to 5: each record against its schema, and the inventories and manifests against each other."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

from pydantic import ValidationError

from fineval_repro import limits
from fineval_repro.audit.files import OUR_FORMAT, Files, load_json, parse_inventory
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.cores import spread
from fineval_repro.errors import InputError
from fineval_repro.format.base import Address, Opening, PrivateFile, PublicFile, R, StageFile, StageName
from fineval_repro.format.hashing import sha256
from fineval_repro.format.layout import INPUTS, OPTIONAL_STAGES, PRIVATE_FILES, PUBLIC_FILES
from fineval_repro.format.lines import Lines
from fineval_repro.format.manifest import Manifest, PublicExport, load_manifest, require_known_format
from fineval_repro.format.names import (
    INVENTORY,
    MANIFEST,
    ORIGINAL_INVENTORY,
    PUBLIC_EXPORT,
    REPORT,
    SUMMARY,
    SUMMARY_PAGE,
)
from fineval_repro.format.summary import Summary
from fineval_repro.messages import counted
from fineval_repro.parsing import explain

M = TypeVar("M", bound=Manifest)

MOST_BAD_ROWS = 20
_ROWS_PER_BATCH = 1000


@dataclass
class Records:
    """What could be read. Whatever could not is absent, and has a finding."""

    stages: list[StageName]
    export: PublicExport | None = None
    original: dict[str, str] | None = None
    summary: Summary | None = None
    manifests: dict[StageName, Manifest] = field(default_factory=dict)
    lines: dict[str, Sequence[bytes]] = field(default_factory=dict)
    """The stages' files, by path."""

    def read(self, file: StageFile[Any]) -> Sequence[bytes] | None:
        return self.lines.get(file.path)

    def is_owed(self, file: PublicFile[Any]) -> bool:
        manifest = self.manifests.get(file.stage)
        is_due = file.since <= (manifest.format_number if manifest else 1)
        return file.stage in self.stages and is_due and not file.is_optional

    @property
    def is_whole_run(self) -> bool:
        owed = {path for path, file in PUBLIC_FILES.items() if self.is_owed(file)}
        return owed <= self.lines.keys() and len(self.manifests) == len(self.stages)


def stages_in(listed: Iterable[str]) -> list[StageName]:
    folders = {path.partition("/")[0] for path in listed}
    return [stage for stage in INPUTS if stage in folders or stage not in OPTIONAL_STAGES]


def read_records(files: Files, audit: Audit) -> Records:
    records, reader = Records(stages_in(files.listed)), _Reader(files, audit)
    if audit.ok:
        _refuse_later_formats(files)
    records.export = reader.manifest(PUBLIC_EXPORT, PublicExport)
    for stage in records.stages:
        if manifest := reader.manifest(f"{stage}/{MANIFEST}", Manifest):
            records.manifests[stage] = manifest
    if reader.has(ORIGINAL_INVENTORY):
        with audit.reading(Check.SCHEMAS, ORIGINAL_INVENTORY):
            data = files.read(ORIGINAL_INVENTORY, limits.MANIFEST_BYTES)
            records.original = parse_inventory(ORIGINAL_INVENTORY, data)
    if summary := reader.lines(SUMMARY, Summary):
        records.summary = Summary.model_validate_json(summary[0])
    models = {
        path: file.model
        for path, file in PUBLIC_FILES.items()
        if records.is_owed(file) or path in files.listed
    }
    models |= {path: Opening.of(file.model) for path, file in PRIVATE_FILES.items() if path in files.listed}
    for path, model in models.items():
        if (lines := reader.lines(path, model)) is not None:
            records.lines[path] = lines
    audit.ran[Check.SCHEMAS] = counted(reader.count, "record")
    return records


def _refuse_later_formats(files: Files) -> None:
    """An intact archive from a later version is not at fault: it just cannot be checked here."""
    if PUBLIC_EXPORT in files.listed:
        with files.container.open(PUBLIC_EXPORT) as file:
            if named := OUR_FORMAT.search(file.read(limits.MANIFEST_BYTES)):
                require_known_format(named[1].decode(), "The archive")


def parse_record(parse: Callable[..., R], data: bytes) -> R:
    try:
        record = parse(data, strict=True)
    except ValidationError as error:
        raise InputError("does not match its schema", problems=explain(error)[:MOST_BAD_ROWS]) from error
    # A line that is written back byte for byte holds no key twice, and that is the quicker test.
    if record.as_line() != data:
        load_json(data)
    return record


def open_commitment(file: PrivateFile[R], line: bytes, address: Address, commitment: str) -> R:
    if sha256(line) != commitment:
        raise InputError("is not what the archive committed to: its line was changed or reformatted")
    opening = parse_record(file.parse, line)
    if opening.address != address:
        raise InputError(f"was committed to under another address: {opening.address!r:.200}")
    return opening.value


class _Reader:
    def __init__(self, files: Files, audit: Audit) -> None:
        self._files, self._audit = files, audit
        self.count = 0

    def has(self, path: str) -> bool:
        """A listed file that is not here already has its finding."""
        if path not in self._files.listed:
            self._audit.fail(Check.SCHEMAS, path, "belongs in every such archive, and is not listed")
        return isinstance(self._files.hashed.get(path), str)

    def manifest(self, path: str, model: type[M]) -> M | None:
        if self.has(path):
            with self._audit.reading(Check.SCHEMAS, path):
                data = self._files.read(path, limits.MANIFEST_BYTES)
                load_json(data)
                self.count += 1
                return load_manifest(data, model, path)
        return None

    def lines(self, path: str, model: type[R]) -> Sequence[bytes] | None:
        """None if the file has a finding."""
        before = self._audit.failures[Check.SCHEMAS]
        lines: Sequence[bytes] | None = None
        if self.has(path):
            with self._audit.reading(Check.SCHEMAS, path):
                if path.endswith(".jsonl"):
                    lines = Lines.copy_of(self._within_limit(path))
                    self._check_rows(path, model, lines)
                else:
                    lines = [self._files.read(path)]
                    parse_record(model.parser(), lines[0])
                self.count += len(lines)
        return lines if self._audit.failures[Check.SCHEMAS] == before else None

    def _within_limit(self, path: str) -> Iterator[bytes]:
        rows = 0
        for block in self._files.blocks(path):
            if (rows := rows + block.count(b"\n")) > limits.ARCHIVE_CALLS:
                raise InputError(f"has more than the limit of {limits.ARCHIVE_CALLS:,} rows")
            yield block

    def _check_rows(self, path: str, model: type[R], lines: Sequence[bytes]) -> None:
        audit, before, parse = self._audit, self._audit.failures[Check.SCHEMAS], model.parser()

        def faults(rows: range) -> list[tuple[int, InputError]]:
            found = []
            for number, line in enumerate(lines[rows.start : rows.stop], rows.start + 1):
                try:
                    parse_record(parse, line)
                except InputError as error:
                    found.append((number, error))
            return found[:MOST_BAD_ROWS]

        for number, error in chain.from_iterable(spread(faults, range(len(lines)), _ROWS_PER_BATCH)):
            audit.fail_by(Check.SCHEMAS, f"{path} line {number}", error)
            if audit.failures[Check.SCHEMAS] - before >= MOST_BAD_ROWS:
                raise InputError(f"was not read past line {number}")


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
