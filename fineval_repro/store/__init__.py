"""The private store. It only ever grows: nothing here replaces or removes an original.

blobs/<ab>/<sha256>                        documents and texts
stages/<stage>/<digest>/<manifest hash>/   original stage folders
later/<run digest>/<stage>/<time>          names a folder that was built on that run
journals/<kind>/<key>/                     calls and grades, as they happen
cache/<kind>/<key>                         what could be made again: extractions, targets' state
received/<sha256>                          the hash of a download before sec.gov's tags were removed
secret                                     from which repeatable salts are made
"""

import hmac
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fineval_repro.errors import StoreError
from fineval_repro.files import write_file
from fineval_repro.format.hashing import SALT_BYTES, sha256

WRONG_STORE = "Set FINEVAL_STORE to the store that this was made with, or restore that store from a backup."


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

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

    def repeatable_salt(self, content: bytes) -> str:
        """The same for the same content in this store, and unguessable outside it."""
        return hmac.digest(self._secret, content, "sha256")[:SALT_BYTES].hex()

    @cached_property
    def _secret(self) -> bytes:
        path = self.place("secret")
        if not path.exists():
            with suppress(FileExistsError):
                write_file(path, os.urandom(32), mode=0o400, replace=False)
        return path.read_bytes()
