"""Check 4: an archive's records, each parsed strictly against the model that its schema is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ValidationError

from fineval_repro import limits
from fineval_repro.audit.files import OUR_FORMAT, Files, load_json, parse_inventory
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.packed_lines import PackedLines
from fineval_repro.errors import InputError
from fineval_repro.format.base import Address, Opening, PrivateFile, R, StageFile, StageName
from fineval_repro.format.hashing import sha256
from fineval_repro.format.layout import INPUTS, OPTIONAL_STAGES, PRIVATE_FILES, PUBLIC_FILES
from fineval_repro.format.manifest import FORMAT, Manifest, PublicExport, load_manifest
from fineval_repro.format.names import MANIFEST, ORIGINAL_INVENTORY, PUBLIC_EXPORT, SUMMARY
from fineval_repro.format.queries import QueryCommitment
from fineval_repro.format.run import Results, Rows
from fineval_repro.format.summary import Summary
from fineval_repro.messages import counted
from fineval_repro.parsing import explain

M = TypeVar("M", bound=Manifest)

# A longer file is parsed again on each pass, which is slower but takes far less memory.
_MOST_ROWS_KEPT_PARSED = 5000
MOST_BAD_ROWS = 20


@dataclass
class Published:
    """The optional files that an archive holds."""

    published: dict[str, Sequence[bytes]]
    """Their lines by path. Commitments are to these bytes."""

    def publishes(self, file: PrivateFile[Any]) -> bool:
        return file.path in self.published

    def openings(self, file: PrivateFile[R]) -> Sequence[Opening[R]]:
        """The file's rows: none if it is withheld."""
        return Rows(Opening.of(file.model), self.published[file.path]) if self.publishes(file) else ()

    def by_case(self, file: PrivateFile[R]) -> dict[str, R]:
        """The questions or the keys by case ID: none if they are withheld."""
        return {str(opening.address[1]): opening.value for opening in self.openings(file)}


@dataclass
class Contents(Published):
    """What could be read. Whatever could not is absent, and has a finding."""

    stages: list[StageName]
    export: PublicExport | None = None
    original: dict[str, str] | None = None
    summary: Summary | None = None
    manifests: dict[StageName, Manifest] = field(default_factory=dict)
    manifest_bytes: dict[StageName, bytes] = field(default_factory=dict)
    records: dict[str, Sequence[Any]] = field(default_factory=dict)
    """The public files, by path."""

    def rows(self, file: StageFile[R]) -> Sequence[R]:
        return self.records[file.path]

    @property
    def has_all_rows(self) -> bool:
        paths = {path for path, file in PUBLIC_FILES.items() if file.stage in self.stages}
        return paths <= self.records.keys() and len(self.manifests) == len(self.stages)


@dataclass
class Archive(Published):
    digest: str
    export: PublicExport
    results: Results
    summary: Summary
    """As recomputed from the rows."""
    questions: Sequence[QueryCommitment]
    manifest_bytes: Mapping[StageName, bytes]


def read_contents(files: Files, audit: Audit) -> Contents:
    folders = {path.partition("/")[0] for path in files.listed}
    contents = Contents({}, [stage for stage in INPUTS if stage in folders or stage not in OPTIONAL_STAGES])
    reader = _Reader(files, audit)
    if audit.ok:
        _refuse_other_formats(files)
    contents.export, _ = reader.manifest(PUBLIC_EXPORT, PublicExport)
    for stage in contents.stages:
        manifest, data = reader.manifest(f"{stage}/{MANIFEST}", Manifest)
        if manifest:
            contents.manifests[stage], contents.manifest_bytes[stage] = manifest, data
    if reader.has(ORIGINAL_INVENTORY):
        with audit.reading(Check.SCHEMAS, ORIGINAL_INVENTORY):
            data = files.read(ORIGINAL_INVENTORY, limits.MANIFEST_BYTES)
            contents.original = parse_inventory(ORIGINAL_INVENTORY, data)
    if summary := reader.records(SUMMARY, Summary):
        contents.summary = summary[0]
    for path, public in PUBLIC_FILES.items():
        if public.stage in contents.stages and (records := reader.records(path, public.model)) is not None:
            contents.records[path] = records
    for path, private in PRIVATE_FILES.items():
        if path in files.listed and (read := reader.rows(path, Opening.of(private.model))):
            contents.published[path] = read[0]
    audit.ran[Check.SCHEMAS] = counted(reader.count, "record")
    return contents


def _refuse_other_formats(files: Files) -> None:
    """An intact archive from a later version is not at fault: it just cannot be checked here."""
    if PUBLIC_EXPORT in files.listed:
        with files.container.open(PUBLIC_EXPORT) as file:
            named = OUR_FORMAT.search(file.read(limits.MANIFEST_BYTES))
        if named and (found := named[1].decode()) != FORMAT:
            raise InputError(
                f"The archive has the format {found!r}, and this version reads {FORMAT!r}.",
                hint="Use the version of fineval-repro that wrote it, or a later one.",
            )


def parse_record(model: type[R], data: bytes) -> R:
    try:
        record = model.model_validate_json(data, strict=True)
    except ValidationError as error:
        raise InputError("does not match its schema", problems=explain(error)[:MOST_BAD_ROWS]) from error
    # A line that is written back byte for byte holds no key twice, and that is the quicker test.
    if record.as_line() != data:
        load_json(data)
    return record


def open_commitment(file: PrivateFile[R], line: bytes, address: Address, commitment: str) -> R:
    if sha256(line) != commitment:
        raise InputError("is not what the archive committed to: its line was changed or reformatted")
    opening = parse_record(Opening.of(file.model), line)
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

    def manifest(self, path: str, model: type[M]) -> tuple[M | None, bytes]:
        if self.has(path):
            with self._audit.reading(Check.SCHEMAS, path):
                data = self._files.read(path, limits.MANIFEST_BYTES)
                load_json(data)
                self.count += 1
                return load_manifest(data, model, path), data
        return None, b""

    def records(self, path: str, model: type[R]) -> Sequence[R] | None:
        if path.endswith(".jsonl"):
            read = self.rows(path, model)
            return read[1] if read else None
        if self.has(path):
            with self._audit.reading(Check.SCHEMAS, path):
                self.count += 1
                return [parse_record(model, self._files.read(path))]
        return None

    def rows(self, path: str, model: type[R]) -> tuple[Sequence[bytes], Sequence[R]] | None:
        if not self.has(path):
            return None
        audit, before = self._audit, self._audit.failures[Check.SCHEMAS]
        lines = PackedLines()
        parsed: list[R] = []
        with audit.reading(Check.SCHEMAS, path):
            for number, line in enumerate(self._files.lines(path), 1):
                if number > limits.ARCHIVE_CALLS:
                    raise InputError(f"has more than the limit of {limits.ARCHIVE_CALLS:,} rows")
                try:
                    row = parse_record(model, line)
                except InputError as error:
                    audit.fail_by(Check.SCHEMAS, f"{path} line {number}", error)
                    if audit.failures[Check.SCHEMAS] - before >= MOST_BAD_ROWS:
                        raise InputError(f"was not read past line {number}") from None
                    continue
                lines.append(line)
                if number <= _MOST_ROWS_KEPT_PARSED:
                    parsed.append(row)
        if audit.failures[Check.SCHEMAS] > before:
            return None
        self.count += len(lines)
        return lines, parsed if len(parsed) == len(lines) else Rows(model, lines)
