"""Openings: salted private lines whose hashes stand in the public records."""

import json
import os
from collections.abc import Callable

from fineval_repro.records.base import Address, Record

SALT_BYTES = 16


def fresh_salt(content: bytes) -> str:
    return os.urandom(SALT_BYTES).hex()


def opening_line(address: Address, value: Record, salt: Callable[[bytes], str] = fresh_salt) -> bytes:
    """An `Opening` as one line. Its commitment is the SHA-256 of these bytes, which have no line end."""
    content = b'"address":%s,"value":%s}' % (json.dumps(address).encode(), value.as_line())
    return b'{"salt":"%s",%s' % (salt(content).encode(), content)
