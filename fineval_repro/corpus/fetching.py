"""Getting pinned bytes: from a local path, the store, a mirror folder or a URL, in that order."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from fineval_repro import limits
from fineval_repro.corpus.media import document_media, refuse_block_page
from fineval_repro.corpus.sources import Source, file_name, public_url
from fineval_repro.errors import CheckFailedError, FinevalError, InputError
from fineval_repro.files import write_file
from fineval_repro.format.documents import DocumentFacts, FetchedDocument
from fineval_repro.format.hashing import sha256, sha256_file
from fineval_repro.format.settings import Location
from fineval_repro.parsing import read_user_file
from fineval_repro.store import Store

MIRROR = "FINEVAL_MIRROR"
# Beside the sources file. It is searched as a mirror is.
AT_HAND = "documents"


class Mirror:
    """Files with a likely name are tried first, and the search hashes no file twice. Threads may share it."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._turn = threading.Lock()
        self._by_hash: dict[str, Path] = {}
        self._tried: set[Path] = set()

    @classmethod
    def from_environment(cls, at_hand: Path) -> "Mirror":
        named = [Path(name).expanduser() for name in os.environ.get(MIRROR, "").split(os.pathsep) if name]
        return cls([*named, *filter(Path.is_dir, [at_hand])])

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


if TYPE_CHECKING:
    from fineval_repro.corpus.downloads import Downloader

T = TypeVar("T")
U = TypeVar("U")


class Found(NamedTuple):
    data: bytes
    origin: str
    received_sha256: str | None = None


class Fetcher:
    """Threads may share it."""

    def __init__(self, store: Store, folder: Path, downloader: "Downloader | None" = None) -> None:
        """Paths start from `folder`."""
        self.store, self.folder = store, folder
        self._mirror = Mirror.from_environment(folder / AT_HAND)
        self._downloader = downloader
        self._turn = threading.Lock()
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def fetch(self, source: Source) -> tuple[FetchedDocument, str]:
        """Make sure that the store has the document. Also says where it was found."""
        if source.sha256 is None:
            raise InputError("it has no sha256 yet; run `fineval-repro pin`")
        found = self.find(source.sha256, source.path, source.url, source.document_id)
        media = document_media(found.data, source.file_name)
        if not self.store.has(source.sha256):
            self.keep(found)
        note = self._received_note(source.sha256)
        return FetchedDocument(
            **source.model_dump(include=set(DocumentFacts.model_fields)),
            sha256=source.sha256,
            size=len(found.data),
            media=media,
            received_sha256=note.read_text() if note.is_file() else None,
        ), found.origin

    def find(self, pin: str, path: str | None, url: str | None, *likely_stems: str) -> Found:
        name = file_name(path, url)
        # Even before the store, so that an edited file is never silently passed over for its old bytes.
        if path and (self.folder / path).exists():
            return _matching(self.read(self.folder / path), pin, path, name)
        if self.store.has(pin):
            return Found(self.store.get(pin), "from the store")
        if (data := self._mirror.find(pin, (PurePath(name).stem, *likely_stems))) is not None:
            return Found(data, "from a mirror")
        if not url:
            raise InputError(f"{path} is not there, and neither the store nor {MIRROR} has its bytes")
        return _matching(self.download(url, pin), pin, public_url(url), name)

    @staticmethod
    def read(path: Path) -> Found:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file")
        return Found(read_user_file(path, limits.DOCUMENT_BYTES), "local")

    def download(self, url: str, pin: str | None = None) -> Found:
        with self._turn:
            if self._downloader is None:
                from fineval_repro.corpus.downloads import Downloader

                self._downloader = self._closing.enter_context(Downloader())
        try:
            received, data = self._downloader.get(url)
        except InputError as error:
            raise InputError(f"{public_url(url)}: {error.message}") from error
        if data == received or sha256(received) == pin:
            return Found(received, "downloaded")
        return Found(data, "downloaded", sha256(received))

    def keep(self, found: Found) -> str:
        # The CDN's tags differ each time. Only the first download is noted, so later digests repeat.
        if found.received_sha256 and not self.store.has(digest := sha256(found.data)):
            self.store.place("received")
            write_file(self._received_note(digest), found.received_sha256.encode())
        return self.store.put(found.data)

    def _received_note(self, digest: str) -> Path:
        return self.store.root / "received" / digest


def _matching(found: Found, pin: str, place: str, name: str) -> Found:
    if (digest := sha256(found.data)) == pin:
        return found
    try:
        refuse_block_page(found.data, name)
    except InputError as error:
        raise InputError(f"{place}: {error.message}") from error
    remark = ""
    if pin in (sha256(found.data.replace(b"\r\n", b"\n")), sha256(found.data.replace(b"\n", b"\r\n"))):
        remark = " (only its line ends differ: mark it `-text` in .gitattributes and restore it)"
    raise CheckFailedError(f"{place} is pinned as {pin}, and is now {digest}{remark}")


def each_outcome(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U | FinevalError]:
    """Each item's result or error, in order, with a few at work at once."""

    def outcome(item: T) -> U | FinevalError:
        try:
            return work(item)
        except FinevalError as error:
            # A new one, since a traceback would keep the document's bytes in memory.
            return type(error)(" ".join(str(error).splitlines()))

    with ThreadPoolExecutor(limits.DOWNLOADS_AT_ONCE) as threads:
        yield from threads.map(outcome, items)


def read_location(location: Location, root: Path, store: Store) -> tuple[str, bytes]:
    """The name and bytes of a file that params.yaml names: in the project, or pinned by URL and hash."""
    name = location.path or file_name(None, location.url)
    if location.sha256 is None:
        return name, read_user_file(root / name)
    with Fetcher(store, root) as fetcher:
        found = fetcher.find(location.sha256, location.path, location.url)
        fetcher.keep(found)
    return name, found.data
