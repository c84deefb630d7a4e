"""Checks 1 and 2: the files against the inventory. They need no record, so they import no model."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NoReturn

from fineval_repro import limits
from fineval_repro.audit.containers import ESCAPES, FINDER_METADATA, Container, is_safe
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.errors import InputError
from fineval_repro.format.names import INVENTORY, MANIFEST, NOTES, PUBLIC_EXPORT, SEAL
from fineval_repro.messages import counted, some


def load_json(data: bytes) -> Any:
    try:
        return json.loads(data, object_pairs_hook=_distinct, parse_constant=_no_constant)
    except RecursionError:
        raise InputError("is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"is not valid JSON: {error}") from error


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"has the duplicate key {key!r:.200}")
    return value


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


_GNU_INVENTORIES = ("SHA256SUMS", "SHA256SUMS.txt")

SHA256 = re.compile(r"[0-9a-fA-F]{64}")
_GNU_LINE = re.compile(r"(?P<escaped>\\?)(?P<hash>[0-9a-fA-F]{64}) [ *]?(?P<path>.+)")
_TAGGED_LINE = re.compile(r"(?P<escaped>\\?)SHA256 ?\((?P<path>.+)\) ?= (?P<hash>[0-9a-fA-F]{64})")
_GNU_ESCAPES = {r"\\": "\\", r"\n": "\n", r"\r": "\r"}


def parse_inventory(name: str, data: bytes) -> dict[str, str]:
    """Each path with its hash. Neither is vetted here: what matches a file on disk needs no vetting."""
    listed = _parse_gnu(data) if name in _GNU_INVENTORIES else _parse_json(data)
    if not listed:
        raise InputError("lists no files")
    return listed


def _parse_json(data: bytes) -> dict[str, str]:
    listed = load_json(data)
    if not isinstance(listed, dict) or set(map(type, listed.values())) - {str}:
        raise InputError("is not a flat object of paths and SHA-256 hashes")
    return listed


def _parse_gnu(data: bytes) -> dict[str, str]:
    listed: dict[str, str] = {}
    # File names are bytes, and are decoded here as the folder's are.
    try:
        text = data.decode(json.detect_encoding(data), "surrogateescape")
    except UnicodeError:
        raise InputError("is not text in UTF-8 or UTF-16") from None
    for number, ended in enumerate(text.split("\n"), 1):
        line = ended.removesuffix("\r").lstrip()
        if not line or line.startswith("#"):
            continue
        path, digest = _parse_line(line, number)
        if listed.setdefault(path, digest) != digest:
            raise InputError(f"line {number} gives {path!r:.200} a second hash")
    return listed


def _parse_line(line: str, number: int) -> tuple[str, str]:
    match = _GNU_LINE.fullmatch(line) or _TAGGED_LINE.fullmatch(line)
    if not match:
        raise InputError(f"line {number} is not a SHA-256 and a path in UTF-8, as sha256sum writes them")
    if match["escaped"]:
        return re.sub(r"\\[\\nr]", lambda escape: _GNU_ESCAPES[escape[0]], match["path"]), match["hash"]
    return match["path"], match["hash"]


_LITTER = (".DS_Store", "Thumbs.db")
_MANIFESTS = (MANIFEST, PUBLIC_EXPORT)
_OUR_FILES = {"run/roster.json", "score/scores.jsonl"}
OUR_FORMAT = re.compile(rb'"format"\s*:\s*"(fineval-repro/[\w.-]{0,20})')
_MOST_NAMED = 20


class Files:
    """The only way to a file's content. It hashes what it reads, so what is parsed is what was checked."""

    def __init__(self, container: Container) -> None:
        self.container = container
        self.inventory = INVENTORY
        self.listed: dict[str, str] = {}
        self.hashed: dict[str, str | OSError] = {}

    def read(self, name: str, limit: int = limits.ARCHIVE_JSON_BYTES) -> bytes:
        with self.container.open(name) as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise InputError(f"is larger than the limit of {limit // limits.MIB} MiB")
        self._confirm(name, hashlib.sha256(data).hexdigest())
        return data

    def blocks(self, name: str) -> Iterator[bytes]:
        """Each is of whole lines."""
        state, longest = hashlib.sha256(), limits.ARCHIVE_LINE_BYTES
        with self.container.open(name) as file:
            while block := file.read(min(limits.MIB, longest)):
                block += file.readline(longest)
                if len(block) - block.rfind(b"\n", 0, -1) - 1 > longest:
                    raise InputError(f"has a line longer than the limit of {longest >> 20} MiB")
                state.update(block)
                yield block
        self._confirm(name, state.hexdigest())

    def _confirm(self, name: str, found: str) -> None:
        if self.hashed.setdefault(name, found) != found:
            raise InputError("changed while it was being checked")


def check_files(container: Container, audit: Audit) -> Files:
    """Also settles the audit's level and the archive's digest."""
    files = Files(container)
    for name, reason in sorted(container.refused.items()):
        audit.fail(Check.PATHS, name, reason)
    audit.ran[Check.PATHS] = ""
    if _is_ours(container):
        audit.level = "full"
    else:
        files.inventory = next(
            filter(container.names.__contains__, (INVENTORY, *_GNU_INVENTORIES)), INVENTORY
        )

    if files.inventory not in container.names:
        other = f", and so is {_GNU_INVENTORIES[0]}" if audit.level == "bytes" else ""
        below = min((name for name in container.names if name.endswith(f"/{INVENTORY}")), default="")
        advice = f"; did you mean the folder {below.rpartition('/')[0]}?" if below else ""
        audit.fail(Check.FILES, files.inventory, f"is missing{other}: nothing lists these files{advice}")
        return files
    with audit.reading(Check.FILES, files.inventory):
        data = files.read(files.inventory)
        audit.digest = hashlib.sha256(data).hexdigest()
        files.listed = parse_inventory(files.inventory, data)
    if files.listed:
        _compare(files, _locate(files, audit), audit)
    return files


def _is_ours(container: Container) -> bool:
    """Any trace of our format counts, so that an archive cannot be passed off as a plain folder."""
    if _OUR_FILES & container.names:
        return True
    for name in container.names:
        if name.endswith(_MANIFESTS):
            with suppress(OSError), container.open(name) as file:
                if OUR_FORMAT.search(file.read(limits.MANIFEST_BYTES)):
                    return True
    return False


def _locate(files: Files, audit: Audit) -> dict[str, str]:
    """The hash that each listed file should have, by the name it has here. Reports all other names."""
    names, wanted = files.container.names, _others_listed(files, audit)
    unlisted = names - wanted.keys() - {files.inventory}
    respelled = {_spelling(name): name for name in unlisted}
    for path in sorted(wanted.keys() - names):
        expected, plain = wanted.pop(path), path.removeprefix("./")
        if audit.level == "bytes" and plain not in respelled:  # As Windows writes a path.
            plain = plain.replace("\\", "/").removeprefix("./")
        if not is_safe(plain):
            audit.fail(Check.PATHS, path, ESCAPES)
        elif name := respelled.pop(unicodedata.normalize("NFC", plain), None):
            wanted[name] = expected
            unlisted.remove(name)
        elif plain not in files.container.refused:
            audit.fail(Check.FILES, path, "is listed twice" if plain in names else "is missing")

    uncovered = sorted(name for name in unlisted if _may_be_unlisted(name, audit))
    for name in sorted(unlisted - {SEAL, *uncovered}):
        audit.fail(Check.FILES, name, f"is not listed in {files.inventory}")
    if uncovered:
        audit.not_checked.append(f"not covered by the inventory: {some(uncovered, _MOST_NAMED)}")
    return wanted


def _others_listed(files: Files, audit: Audit) -> dict[str, str]:
    """`sha256sum * > SHA256SUMS` lists the file that it is writing, with a hash that cannot be right."""
    wanted = dict(files.listed)
    for own in (f"{start}{files.inventory}" for start in ("", "./", ".\\") if audit.level == "bytes"):
        if wanted.pop(own, None) is not None:
            audit.not_checked.append(f"the line in which {files.inventory} lists itself")
    if not wanted:
        audit.fail(Check.FILES, files.inventory, "lists no other file")
    return wanted


def _spelling(name: str) -> str:
    """macOS stores an accent apart from its letter, and an ASCII locale leaves its bytes undecoded."""
    decoded = name.encode(errors="surrogateescape").decode(errors="surrogateescape")
    return unicodedata.normalize("NFC", decoded)


def _may_be_unlisted(name: str, audit: Audit) -> bool:
    last = name.rpartition("/")[2]
    return (
        last in _LITTER
        or (name.startswith(FINDER_METADATA) and last.startswith("._"))
        or (name.startswith(NOTES) and audit.level == "full")
    )


def _compare(files: Files, wanted: dict[str, str], audit: Audit) -> None:
    found = files.container.hashes(list(wanted))
    files.hashed = dict(zip(wanted, found, strict=True)) | files.hashed
    intact = 0
    for (name, expected), actual in zip(wanted.items(), found, strict=True):
        if actual == expected or actual == expected.lower():
            intact += 1
        elif isinstance(actual, OSError):
            audit.fail(Check.FILES, name, f"cannot be read: {actual.strerror or actual}")
        elif not SHA256.fullmatch(expected):
            audit.fail(Check.FILES, name, f"is listed with {expected!r:.80}, which is not a SHA-256")
        else:
            change = converted_line_ends(files, name, expected.lower())
            audit.fail(Check.FILES, name, change or f"was changed: its SHA-256 is {actual}, not {expected}")
    audit.ran[Check.FILES] = (
        f"{intact:,} of {counted(len(files.listed) - (files.inventory in files.listed), 'file')} intact"
    )


def converted_line_ends(files: Files, name: str, expected: str) -> str | None:
    """What to tell the user, if the file has the expected hash but for its line ends."""
    with suppress(InputError, OSError):
        unix = files.read(name, limits.ARCHIVE_LINE_BYTES).replace(b"\r\n", b"\n")
        for change, original in (("LF to CRLF", unix), ("CRLF to LF", unix.replace(b"\n", b"\r\n"))):
            if hashlib.sha256(original).hexdigest() == expected:
                return (
                    f"had its line ends converted from {change}, as git does with core.autocrlf; "
                    "mark the folder `-text` in .gitattributes and check it out again"
                )
    return None
