"""The two kinds of hash: of bytes as stored, and of JSON values."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import rfc8785


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sha256_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(value: Any) -> str:
    """The SHA-256 of a JSON value in its RFC 8785 form."""
    return sha256(rfc8785.dumps(value))


def stage_digest(stage: str, files: Mapping[str, str], inputs: Mapping[Any, str]) -> str:
    return fingerprint({"stage": stage, "files": dict(files), "inputs": dict(inputs)})
