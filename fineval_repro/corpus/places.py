"""From the files, folders and URLs that a user names to the places that a sources file may hold."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fineval_repro.archive.store import Store
from fineval_repro.corpus.media import SUFFIXES
from fineval_repro.corpus.mirror import files_under
from fineval_repro.corpus.urls import public_url
from fineval_repro.errors import InputError
from fineval_repro.files import write_file
from fineval_repro.progress import say
from fineval_repro.wording import counted

COPIES = "documents/copies"

_OF_THE_PROJECT = ("runs", "work", "README.md")


class Place(NamedTuple):
    origin: Path | str
    """The file or the whole URL to read. It is never written down."""
    path: str | None = None
    url: str | None = None
    copy: Path | None = None
    """Where in the project a file from outside it belongs."""

    @property
    def shown(self) -> str:
        return self.url or str(self.origin)


class Places(NamedTuple):
    root: Path
    folder: Path
    """That of the sources file."""
    store: Store

    def named_by(self, argument: str) -> Iterator[Place]:
        if re.match(r"[A-Za-z][A-Za-z0-9+]+://", argument):
            yield _url_place(argument)
        elif (path := Path(os.path.normpath(Path(argument).expanduser().absolute()))).is_dir():
            yield from map(self._file_place, self._documents_in(path))
        else:
            yield self._file_place(path)

    def make_copy(self, copy: Path, data: bytes) -> None:
        # The user kept these outside the project, so `git add .` must not publish them.
        ignore = self.root / COPIES / ".gitignore"
        if not ignore.exists():
            write_file(ignore, b"# Copies that `fineval-repro pin` made of files outside the project.\n*\n")
        write_file(copy, data)

    def _documents_in(self, folder: Path) -> list[Path]:
        own = [self.root / name for name in _OF_THE_PROJECT] if folder == self.root else []
        files = [path for path in files_under(folder) if not any(map(path.is_relative_to, own))]
        documents = [path for path in files if path.suffix.lower() in SUFFIXES]
        if not documents:
            raise InputError(f"{folder}: it holds no file that ends in {', '.join(SUFFIXES)}")
        if others := sorted({path.suffix or path.name for path in set(files) - set(documents)}):
            left_out = counted(len(files) - len(documents), "file")
            say(f"note: left out {left_out} of other kinds in {folder}: {', '.join(others[:10])}")
        return documents

    def _file_place(self, path: Path) -> Place:
        for spelling in (path, Path(os.path.realpath(path))):
            if spelling.is_relative_to(self.root):
                return Place(path, self._relative(spelling))
        # The same folder always gets the same name, which tells nothing of where it is.
        alias = self.store.repeatable_salt(os.fsencode(os.path.realpath(path.parent)))[:8]
        copy = self.root / COPIES / alias / path.name
        return Place(path, self._relative(copy), copy=copy)

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.folder)).as_posix()


def _url_place(url: str) -> Place:
    if not re.match(r"(?i)https?://[^/\s]", url):
        raise InputError(f"{url.partition(':')[0]}://: only http and https URLs can be pinned")
    # The address bar shows EDGAR's viewer, which is a script with no filing in it.
    url = re.sub(r"^(https://www\.sec\.gov)/(?:ix|ixviewer/ix\.html)\?doc=(?=/)", r"\1", url)
    try:
        return Place(url, url=public_url(url))
    except ValueError as error:
        raise InputError("one of the URLs is not well formed") from error
