"""Hashes of bytes as stored and of JSON values, and the salted lines whose hashes are public."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import rfc8785

from fineval_repro.format.base import Address, Record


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


SALT_BYTES = 16


def fresh_salt(content: bytes) -> str:
    return os.urandom(SALT_BYTES).hex()


def opening_line(address: Address, value: Record, salt: Callable[[bytes], str] = fresh_salt) -> bytes:
    """An `Opening` as one line. Its commitment is the SHA-256 of these bytes, which have no line end."""
    content = b'"address":%s,"value":%s}' % (json.dumps(address).encode(), value.as_line())
    return b'{"salt":"%s",%s' % (salt(content).encode(), content)
