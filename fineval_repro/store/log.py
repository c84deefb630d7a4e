"""A file of lines for work that must survive a kill: a line counts once it is on disk."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fineval_repro.errors import StoreError


class Journal:
    """Open for appending, by one process at a time and any of its threads."""

    def __init__(self, descriptor: int, length: int) -> None:
        self._descriptor = descriptor
        self._length = length
        self._turn = threading.Lock()

    def append(self, *lines: bytes) -> None:
        data = b"".join(line + b"\n" for line in lines)
        with self._turn:
            try:
                written = 0
                while written < len(data):
                    written += os.write(self._descriptor, data[written:])
            except OSError:
                # A full disk must not leave half a line for the next one to run on from.
                os.ftruncate(self._descriptor, self._length)
                raise
            self._length += len(data)
        os.fsync(self._descriptor)


def read_journal(path: Path) -> Iterator[bytes]:
    """The lines that were written whole."""
    if path.exists():
        with path.open("rb") as file:
            yield from (line[:-1] for line in file if line.endswith(b"\n"))


@contextmanager
def open_journal(path: Path, busy: str) -> Iterator[Journal]:
    """`busy` is the message for when another process has it open."""
    from filelock import FileLock, Timeout

    lock = FileLock(path.with_name(f"{path.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(busy, hint="Wait for that process, or stop it and try again.") from None
    try:
        length = sum(len(line) + 1 for line in read_journal(path))
        with path.open("ab", buffering=0) as file:
            file.truncate(length)
            yield Journal(file.fileno(), length)
    finally:
        lock.release()
