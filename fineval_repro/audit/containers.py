"""The files of a folder or a zip. No link is followed, and nothing is unpacked to disk."""

import hashlib
import os
import stat
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Protocol

from fineval_repro import limits
from fineval_repro.cores import spread
from fineval_repro.errors import InputError

# Small enough to stay in the processor's cache between the read and the hash.
_BLOCK_BYTES = 64 * 1024
_BATCHES = 64
# If a file is swapped for a link or a pipe after it was found, fail or read nothing.
_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK

FINDER_METADATA = "__MACOSX/"
ESCAPES = "is not a plain path inside the archive, and was not read"
LINK = "is a link, and was not read"
SPECIAL = "is not a regular file, and was not read"


def is_safe(path: str) -> bool:
    return "\0" not in path and not {"", ".", ".."} & set(path.split("/"))


class Container(Protocol):
    """A folder or a zip. Only what is in `names` is ever opened."""

    names: set[str]
    refused: dict[str, str]
    """Entries that are not safe to read, and why."""

    def open(self, name: str) -> AbstractContextManager[IO[bytes]]: ...

    def hashes(self, names: Sequence[str]) -> list[str | OSError]: ...

    def close(self) -> None: ...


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

    def close(self) -> None:
        pass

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
        batches = spread(partial(_hashes, self), names, len(names) // _BATCHES + 1)
        return list(chain.from_iterable(batches))


def _hashes(container: Container, names: Sequence[str]) -> list[str | OSError]:
    hashes: list[str | OSError] = []
    for name in names:
        try:
            with container.open(name) as file:
                state = hashlib.sha256()
                while block := file.read(_BLOCK_BYTES):
                    state.update(block)
            hashes.append(state.hexdigest())
        except OSError as error:
            hashes.append(error)
    return hashes


# All that zipfile raises for bad bytes, besides OSError.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)
_ENCRYPTED = 0x1


class Zip:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self._entries: dict[str, zipfile.ZipInfo] = {}
        self.refused: dict[str, str] = {}
        top = _top_folder(file.namelist())
        for entry in file.infolist():
            name = entry.filename.removeprefix(top).removeprefix("./")
            if reason := _refusal(entry):
                self.refused[name or top] = reason
            elif name in self._entries:
                self.refused[name] = "is in the zip twice, and was not read"
            elif not entry.filename.endswith("/"):
                self._entries[name] = entry
        self.names = self._entries.keys() - self.refused.keys()

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        try:
            with self._file.open(self._entries[name]) as file:
                yield file
        except _DAMAGE as error:
            raise OSError(f"the zip is damaged ({error})") from error

    def hashes(self, names: Sequence[str]) -> list[str | OSError]:
        return _hashes(self, names)

    def close(self) -> None:
        self._file.close()


def open_zip(path: Path) -> Zip:
    try:
        # Info-ZIP and macOS write names as UTF-8 without saying so.
        file = zipfile.ZipFile(path, metadata_encoding="utf-8")
    except _DAMAGE as error:
        raise InputError(
            f"{path} is neither a folder nor a readable zip: {error}.",
            hint="Give the archive's folder, or a .zip of it.",
        ) from error
    with ExitStack() as on_error:
        on_error.enter_context(file)
        if len(file.infolist()) > limits.ARCHIVE_FILES:
            raise InputError(f"{path} holds more than the limit of {limits.ARCHIVE_FILES:,} files.")
        # zipfile yields no more of an entry than the size that it declares.
        unpacked = sum(entry.file_size for entry in file.infolist())
        if unpacked > max(limits.ZIP_BYTES, limits.ZIP_RATIO * path.stat().st_size):
            raise InputError(
                f"{path} would unpack to {unpacked // limits.MIB:,} MiB. The limit is "
                f"{limits.ZIP_RATIO} times a zip's size, or {limits.ZIP_BYTES // limits.MIB} MiB.",
                hint="If you trust it, unpack it and verify the folder.",
            )
        on_error.pop_all()
    return Zip(file)


def _top_folder(names: list[str]) -> str:
    """The one folder that holds everything, with its slash, if there is one."""
    tops = {"".join(name.partition("/")[:2]) for name in names} - {FINDER_METADATA}
    top = tops.pop() if len(tops) == 1 else ""
    return top if top.endswith("/") and is_safe(top[:-1]) else ""


def _refusal(entry: zipfile.ZipInfo) -> str | None:
    name = entry.orig_filename
    kind = stat.S_IFMT(entry.external_attr >> 16)
    # Other unpackers take a backslash for a separator.
    if name != "./" and not is_safe(name.replace("\\", "/").removeprefix("./").removesuffix("/")):
        return ESCAPES
    if kind not in (0, stat.S_IFREG, stat.S_IFDIR):
        return LINK if kind == stat.S_IFLNK else SPECIAL
    if entry.flag_bits & _ENCRYPTED:
        return "is encrypted, and was not read"
    # For the other methods, zipfile cannot bound what one block expands to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed by another method than deflate, and was not read"
    return None


def open_container(path: Path) -> Container:
    if not path.is_dir() and not path.is_file():
        raise InputError(f"There is no folder or zip at {path}.", hint="Give an archive, such as runs/<id>.")
    return Folder(path) if path.is_dir() else open_zip(path)
