"""The sources file, ours or a financial-eval-evidence/v1 manifest.

An edit is spliced into its text, so that its comments, order and layout stay.
"""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NamedTuple, Self, cast
from urllib.parse import unquote, urlsplit

import yaml
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from fineval_repro.dates import parse_date
from fineval_repro.errors import InputError
from fineval_repro.format.base import Count, Label, Sha256
from fineval_repro.format.documents import DocumentFacts
from fineval_repro.format.settings import Location
from fineval_repro.parsing import YamlMapping, decode_text, explain, load_yaml, read_user_file


class EvidencePin(BaseModel):
    """The hashes in one `evidence` entry of a financial-eval-evidence/v1 manifest. Its prose is not read."""

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)

    evidence_id: Label
    document_id: Label
    source_sha256: Sha256 | None = None
    normalized_text_sha256: Sha256 | None = None
    context_start_character: Count | None = None
    context_sha256: Sha256 | None = None

    @model_validator(mode="after")
    def _context_is_whole(self) -> Self:
        if (self.context_start_character is None) != (self.context_sha256 is None):
            raise ValueError("give both context_start_character and context_sha256")
        return self


class Source(DocumentFacts):
    url: Annotated[str, StringConstraints(pattern=r"^(?i:https?)://[^/\s]")] | None = None
    path: Annotated[str, StringConstraints(pattern=r"^[^\x00]+$")] | None = None
    sha256: Sha256 | None = None
    """Absent until `pin` fills it in."""
    evidence: tuple[EvidencePin, ...] = ()

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not self.url and not self.path:
            raise ValueError("give a url or a path")
        if self.url:
            urlsplit(self.url)
        return self

    @property
    def file_name(self) -> str:
        return file_name(self.path, self.url)


def file_name(path: str | None, url: str | None) -> str:
    return PurePosixPath(path or unquote(urlsplit(url or "").path)).name


EVIDENCE_FORMAT = "financial-eval-evidence/v1"

_ABSENT = ("", None)
_FIELDS = {"company", *Source.model_fields} - {"evidence"}
# As in nvda_2026_q1_10q: the ticker, and often the fiscal year.
_EVIDENCE_ID = re.compile(r"(?P<ticker>[^_]+)(?:_(?:fy)?(?P<year>(?:19|20)\d\d)(?!\d))?", re.IGNORECASE)
_HINT = "docs/documents.md describes the sources file."


def local_documents(location: Location, root: Path) -> list[Path]:
    """The files on this machine that the sources file names. One that is itself pinned by URL names none."""
    if location.path is None:
        return []
    sources = read_sources(read_user_file(root / location.path), location.path)
    folder = documents_folder(location, root)
    return [folder / source.path for source in sources if source.path]


def documents_folder(location: Location, root: Path) -> Path:
    """The folder that a document's `path` starts from: that of the sources file."""
    return (root / location.path).parent if location.path else root


def read_sources(data: bytes, name: str) -> list[Source]:
    top = load_yaml(decode_text(data, name), name)
    if not isinstance(top, dict) or "documents" not in top:
        raise InputError(f"{name} has no `documents:` list.", hint=_HINT)
    if top.get("schema_version", EVIDENCE_FORMAT) != EVIDENCE_FORMAT:
        raise InputError(f"{name} has a schema_version other than {EVIDENCE_FORMAT}.", hint=_HINT)
    is_manifest = "schema_version" in top
    problems: list[str] = []
    if "evidence" in top and not is_manifest:
        problems.append(f"`evidence:` is checked only with `schema_version: {EVIDENCE_FORMAT}`")
    evidence = _evidence(_entries(top, "evidence", name), problems)
    sources: dict[str, Source] = {}
    for line, entry in _entries(top, "documents", name):
        where = f"line {line}" + (f" ({entry['document_id']})" if "document_id" in entry else "")
        pins = evidence.pop(str(entry.get("document_id")), [])
        try:
            source = _source(_with_facts_of_id(entry) if is_manifest else entry, pins)
        except ValueError as error:
            reasons = explain(error) if isinstance(error, ValidationError) else [str(error)]
            problems += [f"{where}: {reason}" for reason in reasons]
            continue
        if sources.setdefault(source.document_id, source) is not source:
            problems.append(f"{where}: an earlier document has this ID")
    problems += [
        f"evidence {pins[0].evidence_id}: there is no document {of}" for of, pins in evidence.items()
    ]
    if problems:
        raise InputError(f"{name} cannot be used.", problems=problems, hint=_HINT)
    return list(sources.values())


def _entries(top: dict[str, Any], key: str, name: str) -> list[tuple[int, dict[str, Any]]]:
    """Each entry's line, and the fields that it gives a value."""
    entries = [] if top.get(key) in _ABSENT else top[key]
    if not isinstance(entries, list) or not all(isinstance(entry, YamlMapping) for entry in entries):
        raise InputError(f"In {name}, `{key}:` must be a list of entries with named fields.", hint=_HINT)
    return [(e.line, {field: value for field, value in e.items() if value not in _ABSENT}) for e in entries]


def _evidence(entries: list[tuple[int, dict[str, Any]]], problems: list[str]) -> dict[str, list[EvidencePin]]:
    by_document = defaultdict(list)
    for line, entry in entries:
        try:
            pin = EvidencePin.model_validate(entry)
            by_document[pin.document_id].append(pin)
        except ValidationError as error:
            problems += [f"line {line}: {reason}" for reason in explain(error)]
    return by_document


def _with_facts_of_id(entry: dict[str, Any]) -> dict[str, Any]:
    known = {field: value for field, value in entry.items() if field in _FIELDS}
    found = _EVIDENCE_ID.match(str(entry.get("document_id", "")))
    return {"company": found["ticker"].upper(), "fiscal_year": found["year"], **known} if found else known


def _source(entry: dict[str, Any], evidence: list[EvidencePin]) -> Source:
    fields = {"evidence": evidence, **entry}
    if companies := fields.pop("company", None) or fields.get("companies"):
        fields["companies"] = [companies] if isinstance(companies, str) else companies
    if "sha256" in fields:
        fields["sha256"] = str(fields["sha256"]).lower()
        if not re.fullmatch("[0-9a-f]{64}", fields["sha256"]):
            raise ValueError("sha256: give 64 hex digits, or leave it out and run `fineval-repro pin`")
    if isinstance(fields.get("path"), str):
        fields["path"] = fields["path"].replace("\\", "/")
    for field in ("period_end", "published_on"):
        if field in fields:
            try:
                fields[field] = parse_date(str(fields[field]))
            except ValueError as error:
                raise ValueError(f"{field}: {error}") from error
    source = Source.model_validate(fields)
    for pin in evidence:
        if pin.source_sha256 not in (None, source.sha256):
            raise ValueError(f"evidence {pin.evidence_id} is of other bytes, {pin.source_sha256}")
    return source


Fields = Mapping[str, Any]


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, changes: Mapping[int, Fields], additions: Sequence[Fields]) -> str:
    """`changes` sets fields of the entries at those places in the list; `additions` are new entries."""
    line_end = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n") + "\n"
    top = cast(MappingNode, yaml.compose(text, Loader=yaml.CBaseLoader))
    key, documents = _pairs(top)["documents"]
    splices = [s for at, fields in changes.items() for s in _set(text, documents.value[at], fields)]
    if additions:
        splices += _append(text, top, key, documents, additions)
    parts, done = [], 0
    for splice in sorted(splices, key=lambda splice: splice.start):
        parts += [text[done : splice.start], splice.text]
        done = splice.end
    return "".join([*parts, text[done:]]).replace("\n", line_end)


def _set(text: str, entry: MappingNode, fields: Fields) -> Iterator[_Splice]:
    pairs, indent = _pairs(entry), entry.value[0][0].start_mark.column
    for name, value in fields.items():
        field = _flow({name: value})[1:-1] if entry.flow_style else _block({name: value}, indent)
        if name in pairs:
            yield _Splice(pairs[name][0].start_mark.index, pairs[name][1].end_mark.index, field.lstrip())
        elif entry.flow_style:
            yield _insert(_end(entry.value[-1][1]), f", {field}")
        else:
            yield _insert(_end_of_line(text, entry), f"\n{field}")


def _append(
    text: str, top: MappingNode, key: Node, documents: Node, entries: Sequence[Fields]
) -> list[_Splice]:
    is_filled = isinstance(documents, SequenceNode) and bool(documents.value)
    if top.flow_style or (is_filled and getattr(documents, "flow_style", False)):
        listed = ",".join(f"\n    {_flow(entry)}" for entry in entries)
        if is_filled:
            return [_insert(_end(documents.value[-1]), f",{listed}")]
        return [_Splice(key.end_mark.index, documents.end_mark.index, f": [{listed}\n]")]
    dash = documents.start_mark.column if is_filled else key.start_mark.column + 2
    listed = "".join(f"\n{' ' * dash}- {_block(entry, dash + 2).lstrip()}" for entry in entries)
    emptied = [] if is_filled else [_Splice(key.end_mark.index, documents.end_mark.index, ":")]
    return [*emptied, _insert(_end_of_line(text, documents), listed)]


def _pairs(mapping: MappingNode) -> dict[str, tuple[Node, Node]]:
    return {key.value: (key, value) for key, value in mapping.value}


def _insert(at: int, text: str) -> _Splice:
    return _Splice(at, at, text)


def _end(node: Node) -> int:
    """Where its last character is. A block's own end mark lies past the comments that follow it."""
    if isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
        return int(node.end_mark.index)
    children = (
        [child for pair in node.value for child in pair] if isinstance(node, MappingNode) else node.value
    )
    return max(map(_end, children))


def _end_of_line(text: str, node: Node) -> int:
    return text.index("\n", _end(node) - 1)


def _flow(fields: Fields) -> str:
    return json.dumps(fields, default=str, ensure_ascii=False)


def _block(fields: Fields, indent: int) -> str:
    # Field by field, or a date that stands twice would be written as an alias.
    lines = "".join(
        yaml.dump({name: value}, Dumper=yaml.CSafeDumper, allow_unicode=True, width=10**6)
        for name, value in fields.items()
    )
    return textwrap.indent(lines, " " * indent).rstrip("\n")


_CREDENTIAL = re.compile(
    r"token|secret|passw|credential|signature|session|apikey|api[-_]key|access[-_]?(key|id)|authori[sz]ation"
    r"|^(key|sig|auth|jwt|pwd|code|rlkey|policy|key-pair-id|x-amz-.*|x-goog-.*)$",
    re.IGNORECASE,
)


def public_url(url: str) -> str:
    """Without a user, a password, or the query parameters that carry credentials."""
    parts = urlsplit(url)
    query = "&".join(p for p in parts.query.split("&") if not _CREDENTIAL.search(p.partition("=")[0]))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query, fragment="").geturl()
