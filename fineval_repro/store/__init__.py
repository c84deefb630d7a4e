"""The private store. It holds facts, addressed by their content, and only ever grows.

blobs/<ab>/<sha256>                        documents, texts and other bytes
calls/<system>/generations/                a log: each generation of the system, and what it depends on
calls/<system>/<generation>/               a log: every attempt at a call
projects/<project>/secret                  from which the project's salts are made
projects/<project>/grades/, runs/, uses/   logs: people's grades, finished runs, and the folders that it used
stages/<stage>/<digest>/<manifest hash>/   stages' results
scores/<run digest>/                       a log: each scoring of that run
journals/servers/<server>/                 a log: what was uploaded to a server that stays up
received/<sha256>                          the hash of a download before sec.gov's tags were removed
secret                                     hides the folders that `pin` copied from; format 1 salted with it
cache/, locks/                             what can be made again

Format 1 also has `later/` and more under `journals/`, which are read and never written.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fineval_repro.errors import StoreError
from fineval_repro.files import write_file
from fineval_repro.format.hashing import sha256
from fineval_repro.messages import say

WRONG_STORE = "Set FINEVAL_STORE to the store that this was made with, or get it with `fineval-repro pull`."


@dataclass(frozen=True)
class Store:
    root: Path
    _results: str = "stages"

    @property
    def results(self) -> Path:
        return self.root / self._results

    @property
    def for_drafts(self) -> "Store":
        """The same store, but that stages' results go to its cache."""
        return Store(self.root, "cache/drafts")

    @property
    def proper(self) -> "Store":
        return Store(self.root)

    @classmethod
    def from_environment(cls) -> "Store":
        if chosen := os.environ.get("FINEVAL_STORE"):
            return cls(Path(chosen).expanduser().resolve())
        from platformdirs import user_data_path

        return cls(user_data_path("fineval-repro"))

    def place(self, *parts: str) -> Path:
        """A path to write to, in a store that only its owner can enter."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self.root.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def blob_path(self, digest: str) -> Path:
        return self.root / "blobs" / digest[:2] / digest

    def has(self, digest: str) -> bool:
        return self.blob_path(digest).is_file()

    def put(self, data: bytes) -> str:
        digest = sha256(data)
        if not self.has(digest):
            write_file(self.place("blobs", digest[:2], digest), data, mode=0o400)
        return digest

    def get(self, digest: str) -> bytes:
        if not self.has(digest):
            raise StoreError(f"The store {self.root} lacks the file {digest}.", hint=WRONG_STORE)
        data = self.blob_path(digest).read_bytes()
        if sha256(data) != digest:
            raise StoreError(
                f"{self.blob_path(digest)} is damaged: its bytes no longer match its name.",
                hint="Remove it, then run `dvc repro -f normalize` to make it again.",
            )
        return data

    def secret(self, *parts: str, first: bytes | None = None) -> bytes:
        """The key in the file `secret` of this folder. If there is none, it is `first`, or else random."""
        path = self.place(*parts, "secret")
        if not path.exists():
            with suppress(FileExistsError):
                write_file(path, first or os.urandom(32), mode=0o400, replace=False)
        return path.read_bytes()

    @contextmanager
    def locked(self, name: str, doing: str, *, wait: bool = False) -> Iterator[None]:
        """Keep other processes from `doing` the same. Raises a StoreError if one is at it, or waits."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.place("locks", sha256(os.fsencode(name))))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            if not wait:
                hint = "Wait for that process, or stop it and try again."
                raise StoreError(f"Another process is {doing}.", hint=hint) from None
            say(f"Waiting, since another process is {doing}.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
