"""The files of a folder, found without following links and hashed on every core."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Protocol

from fineval_repro import limits
from fineval_repro.cores import core_count, map_in_processes
from fineval_repro.errors import InputError

# Small enough to stay in the processor's cache between the read and the hash.
BLOCK_BYTES = 64 * 1024
# From here on, processes pay for their start: threads would queue for the interpreter between small files.
_MANY_FILES = 5000
_MOST_WORKERS = 16
_BATCHES_PER_CORE = 16
# If a file is swapped for a link or a pipe after it was found, fail or read nothing.
_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK

LINK = "is a link, and was not read"
SPECIAL = "is not a regular file, and was not read"


class Container(Protocol):
    """A folder or a zip. Only what is in `names` is ever opened."""

    names: set[str]
    refused: dict[str, str]
    """Entries that are not safe to read, and why."""

    def open(self, name: str) -> AbstractContextManager[IO[bytes]]: ...

    def hashes(self, names: Sequence[str]) -> list[str | OSError]: ...


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = f"{root}/"
        self.names: set[str] = set()
        self.refused: dict[str, str] = {}
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            try:
                waiting += self._list(prefix)
            except OSError as error:
                if not prefix:
                    raise
                self.refused[prefix.removesuffix("/")] = f"cannot be listed: {error.strerror}"
            if len(self.names) > limits.ARCHIVE_FILES:
                raise InputError(f"{root} holds more than the limit of {limits.ARCHIVE_FILES:,} files.")

    def _list(self, prefix: str) -> list[str]:
        folders = []
        with os.scandir(self._root + prefix) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    self.names.add(prefix + entry.name)
                elif entry.is_dir(follow_symlinks=False):
                    folders.append(f"{prefix}{entry.name}/")
                else:
                    self.refused[prefix + entry.name] = LINK if entry.is_symlink() else SPECIAL
        return folders

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with os.fdopen(os.open(self._root + name, _FLAGS), "rb") as file:
            yield file

    def hashes(self, names: Sequence[str]) -> list[str | OSError]:
        cores = min(core_count(), _MOST_WORKERS)
        size = len(names) // (cores * _BATCHES_PER_CORE) + 1
        batches = [names[start : start + size] for start in range(0, len(names), size)]
        hash_batch = partial(_hash_files, self._root)
        if len(names) >= _MANY_FILES:
            return list(chain.from_iterable(map_in_processes(hash_batch, batches, cores)))
        with ThreadPoolExecutor(cores) as threads:
            return list(chain.from_iterable(threads.map(hash_batch, batches)))


def _hash_files(root: str, names: Sequence[str]) -> list[str | OSError]:
    """On bare descriptors: for a small file, making a file object costs more than the hash."""
    hashes: list[str | OSError] = []
    for name in names:
        try:
            descriptor = os.open(root + name, _FLAGS)
            try:
                state = hashlib.sha256()
                while block := os.read(descriptor, BLOCK_BYTES):
                    state.update(block)
            finally:
                os.close(descriptor)
            hashes.append(state.hexdigest())
        except OSError as error:
            hashes.append(error)
    return hashes
