"""The files of a zip, read in place. Nothing is unpacked to disk."""

import hashlib
import stat
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fineval_repro import limits
from fineval_repro.audit.folder import BLOCK_BYTES, LINK, SPECIAL
from fineval_repro.audit.inventory import ESCAPES, FINDER_METADATA, is_safe
from fineval_repro.errors import InputError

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
        return [self._hash(name) for name in names]

    def _hash(self, name: str) -> str | OSError:
        state = hashlib.sha256()
        try:
            with self.open(name) as file:
                while block := file.read(BLOCK_BYTES):
                    state.update(block)
        except OSError as error:
            return error
        return state.hexdigest()


@contextmanager
def open_zip(path: Path) -> Iterator[Zip]:
    try:
        # Info-ZIP and macOS write names as UTF-8 without saying so.
        file = zipfile.ZipFile(path, metadata_encoding="utf-8")
    except _DAMAGE as error:
        raise InputError(
            f"{path} is neither a folder nor a readable zip: {error}.",
            hint="Give the archive's folder, or a .zip of it.",
        ) from error
    with file:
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
        yield Zip(file)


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
