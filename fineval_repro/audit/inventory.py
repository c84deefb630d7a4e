"""Inventories from their bytes: a flat JSON object of path to SHA-256, or what `sha256sum` prints."""

import re

from fineval_repro.audit.strict_json import load_json
from fineval_repro.errors import InputError

GNU_INVENTORY = "SHA256SUMS"
FINDER_METADATA = "__MACOSX/"
ESCAPES = "is not a plain path inside the archive, and was not read"

SHA256 = re.compile(r"[0-9a-fA-F]{64}")
_GNU_LINE = re.compile(r"(?P<escaped>\\?)(?P<hash>[0-9a-fA-F]{64}) [ *]?(?P<path>.+)")
_TAGGED_LINE = re.compile(r"(?P<escaped>\\?)SHA256 ?\((?P<path>.+)\) ?= (?P<hash>[0-9a-fA-F]{64})")
_GNU_ESCAPES = {r"\\": "\\", r"\n": "\n", r"\r": "\r"}


def is_safe(path: str) -> bool:
    return "\0" not in path and not {"", ".", ".."} & set(path.split("/"))


def parse_inventory(name: str, data: bytes) -> dict[str, str]:
    """Each path with its hash. Neither is vetted here: what matches a file on disk needs no vetting."""
    listed = _parse_gnu(data) if name == GNU_INVENTORY else _parse_json(data)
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
    for number, ended in enumerate(data.decode("utf-8-sig", "surrogateescape").split("\n"), 1):
        line = ended.removesuffix("\r").lstrip()
        if not line or line.startswith("#"):
            continue
        # Nearly every line is of this plain form, and the patterns take four times as long.
        is_plain = line[64:66] == "  " and line[:64].isalnum() and len(line) > 66
        path, digest = (line[66:], line[:64]) if is_plain else _parse_line(line, number)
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
