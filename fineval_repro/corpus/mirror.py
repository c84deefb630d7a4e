"""Folders in which pinned bytes are looked for, by hash, before any download."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

from fineval_repro import limits
from fineval_repro.archive.hashing import sha256, sha256_file
from fineval_repro.errors import InputError

MIRROR = "FINEVAL_MIRROR"


class Mirror:
    """Files with a likely name are tried first, and the search hashes no file twice. Threads may share it."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._turn = threading.Lock()
        self._by_hash: dict[str, Path] = {}
        self._tried: set[Path] = set()

    @classmethod
    def from_environment(cls) -> "Mirror":
        return cls([Path(name).expanduser() for name in os.environ.get(MIRROR, "").split(os.pathsep) if name])

    def find(self, digest: str, likely_stems: Iterable[str]) -> bytes | None:
        with self._turn:
            likely = [
                path for stem in (digest, *likely_stems) for path in self._by_stem.get(stem.lower(), ())
            ]
            candidates = chain(likely, self._rest)
            while digest not in self._by_hash and (path := next(candidates, None)):
                self._try(path)
        if digest not in self._by_hash:
            return None
        data = self._by_hash[digest].read_bytes()
        return data if sha256(data) == digest else None

    def _try(self, path: Path) -> None:
        if path in self._tried:
            return
        self._tried.add(path)
        try:
            if path.is_file() and path.stat().st_size <= limits.DOCUMENT_BYTES:
                self._by_hash.setdefault(sha256_file(path), path)
        except OSError:
            return  # A mirror may hold anything, and what cannot be read is not ours.

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for folder in self._folders:
            if not folder.is_dir():
                raise InputError(f"{MIRROR} names {folder}, which is not a folder")
            for path in files_under(folder):
                files[path.stem.lower()].append(path)
        return files

    @cached_property
    def _rest(self) -> Iterator[Path]:
        return chain.from_iterable(self._by_stem.values())


def files_under(folder: Path) -> Iterator[Path]:
    """In order of name, leaving out hidden files and folders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
