"""Hashes of bytes as stored and of JSON values, and the salted lines whose hashes are public."""

import hashlib
import hmac
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
import rfc8785

from fineval_repro.format.base import Address, Record


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sha256_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


# RFC 8785 writes whole and exponential floats otherwise, and sorts characters past 16 bits otherwise.
_WHOLE_FLOAT, _EXPONENT = re.compile(rb"\.0[,\]}]"), re.compile(rb"e[-+]?\d+[,\]}]")
_PAST_16_BITS = re.compile(rb"[\xf0-\xf4]")


def canonical(value: Any) -> bytes:
    """A JSON value in its RFC 8785 form. Where orjson gives the same bytes, it is twenty times as quick."""
    with suppress(orjson.JSONEncodeError):
        data = orjson.dumps([value], option=orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER)
        is_wide = not data.isascii() and _PAST_16_BITS.search(data)
        if not (is_wide or _WHOLE_FLOAT.search(data) or _EXPONENT.search(data)):
            return data[1:-1]
    return rfc8785.dumps(value)


def fingerprint(value: Any) -> str:
    return sha256(canonical(value))


def stage_digest(stage: str, files: Mapping[str, str], inputs: Mapping[Any, str]) -> str:
    return fingerprint({"stage": stage, "files": dict(files), "inputs": dict(inputs)})


_SALT_DIGITS = 32


def keyed_hash(secret: bytes, data: bytes) -> str:
    """The same for the same bytes, and no help in guessing them to one who lacks the secret."""
    return hmac.digest(secret, data, "sha256").hex()


def opening_line(address: Address, value: Record, secret: bytes) -> bytes:
    """An `Opening` as one line. Its commitment is the SHA-256 of these bytes, which have no line end."""
    content = b'"address":%s,"value":%s}' % (json.dumps(address).encode(), value.as_line())
    return b'{"salt":"%s",%s' % (keyed_hash(secret, content)[:_SALT_DIGITS].encode(), content)
