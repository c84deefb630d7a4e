"""A project's part of the store, copied to and from a remote that fsspec can reach.

The remote has `<project>/<path in the store>@<SHA-256>` for each file. Nothing there is ever changed, so two
people's pushes cannot conflict. A log that has grown is a new object, and `pull` merges logs line by line.
"""

import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from fineval_repro.errors import FinevalError, InputError, StoreError
from fineval_repro.files import write_file
from fineval_repro.format.hashing import sha256, sha256_file
from fineval_repro.messages import printable, track
from fineval_repro.store.log import merge_lines
from fineval_repro.store.runs import StoredProject

_AT_ONCE = 8
_EXTRAS = {"s3": "s3", "s3a": "s3", "ssh": "ssh", "sftp": "ssh"}
_NAME = r"[\w-][\w.-]*"


class Part(NamedTuple):
    """One file of the store, as much of it as is the project's."""

    path: str
    sha256: str
    size: int
    read: Callable[[], bytes]


class Moved(NamedTuple):
    files: int
    bytes: int
    already_there: int


class Remote:
    def __init__(self, url: str, project: StoredProject) -> None:
        from fsspec import url_to_fs

        self._store, self._merging = project.store, threading.Lock()
        self.shown = printable(re.sub(r"(?<=://)[^/]*@|\?.*", "", url))
        protocol = url.partition("://")[0]
        # Left to itself, the SSH driver would trust any host.
        options = {"known_hosts": ()} if _EXTRAS.get(protocol) == "ssh" else {}
        with self._reaching():
            try:
                if options:
                    import sshfs  # noqa: F401
                self._fs, top = url_to_fs(url, **options, skip_instance_cache=True)
            except ImportError as error:
                extra = (
                    f"fineval-repro[{_EXTRAS[protocol]}]" if protocol in _EXTRAS else "fsspec's driver for it"
                )
                raise InputError(
                    f"{self.shown} needs a package: {error}.", hint=f"Install {extra}."
                ) from None
        self.folder = Path(top).resolve() if "file" in self._fs.protocol else None
        self._top = f"{top.rstrip('/')}/{project.id}"
        self._allowed = re.compile(
            rf"(?P<path>blobs/[0-9a-f]{{2}}/(?P<blob>[0-9a-f]{{64}})|received/[0-9a-f]{{64}}|stages(/{_NAME})+"
            rf"|(calls|scores|journals/servers|projects/{project.id})(/{_NAME})+\.log|projects/{project.id}/secret)"
            r"@(?P<sha256>[0-9a-f]{64})",
            re.ASCII,
        )

    def push(self, parts: Iterable[Part]) -> Moved:
        there = {(part.path, part.sha256, part.size) for part in self.parts()}
        has_secret = any(_is_secret(path) for path, *_ in there)
        wanted = [part for part in parts if not (has_secret and _is_secret(part.path))]
        missing = [part for part in wanted if part[:3] not in there]
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            # As open to a team as the folder above it was made, but never to everyone.
            Path(self._top).mkdir(0o770, exist_ok=True)
        return self._move(self._send, missing, len(wanted), "Pushing")

    def pull(self) -> Moved:
        parts = self.parts()
        if not parts:
            raise InputError(
                f"{self.shown} holds nothing of this project.",
                hint="Check the address, or run `fineval-repro push` where the project's store is.",
            )
        # If two people were the first to push at once, all settle on the same one.
        surplus = sorted(part for part in parts if _is_secret(part.path))[1:]
        missing = [part for part in parts if part not in surplus and not self._has(part)]
        with self._store.locked("pull", "pulling", wait=True):
            return self._move(self._receive, missing, len(parts), "Pulling")

    def parts(self) -> list[Part]:
        """Anything else that lies there is no part of a store, and is left alone."""
        with self._reaching():
            found = self._fs.find(self._top, detail=True) if self._fs.exists(self._top) else {}
        parts = []
        for name, facts in found.items():
            match = self._allowed.fullmatch(name.lstrip("/").removeprefix(f"{self._top}/".lstrip("/")))
            if match and match["blob"] in (None, match["sha256"]):
                parts.append(
                    Part(match["path"], match["sha256"], facts["size"], partial(self._fs.cat_file, name))
                )
        return parts

    def _move(self, move: Callable[[Part], None], parts: Sequence[Part], of: int, doing: str) -> Moved:
        for _ in track(self._in_turns(move, parts), doing, len(parts)):
            pass
        return Moved(len(parts), sum(part.size for part in parts), of - len(parts))

    def _in_turns(self, move: Callable[[Part], None], parts: Sequence[Part]) -> Iterator[None]:
        threads = ThreadPoolExecutor(_AT_ONCE)
        try:
            for _, turn in groupby(sorted(parts, key=_turn), _turn):
                yield from threads.map(move, turn)
        finally:
            threads.shutdown(cancel_futures=True)

    def _send(self, part: Part) -> None:
        if sha256(data := part.read()) != part.sha256:
            raise StoreError(f"{self._store.root / part.path} is damaged.", hint="Restore it from a backup.")
        name = f"{self._top}/{part.path}@{part.sha256}"
        partial_name = f"{self._top}/.partial-{os.urandom(8).hex()}"
        with self._reaching():
            self._fs.makedirs(name.rpartition("/")[0], exist_ok=True)
            self._fs.pipe_file(partial_name, data)
            self._fs.mv(partial_name, name)

    def _has(self, part: Part) -> bool:
        path = self._store.root / part.path
        if not path.is_file():
            return False
        if path.suffix == ".log" or _is_secret(part.path):
            with path.open("rb") as file:  # A log may have grown since.
                return sha256(file.read(part.size)) == part.sha256
        return path.stat().st_size == part.size

    def _receive(self, part: Part) -> None:
        with self._reaching():
            data = part.read()
        if sha256(data) != part.sha256:
            raise StoreError(
                f"{self.shown} has a damaged copy of {part.path}.",
                hint="Remove it there, and push again from a store that has it. What was pulled is kept.",
            )
        path = self._store.place(part.path)
        if path.suffix == ".log":
            with self._merging:
                merge_lines(path, data)
            return
        if _is_secret(part.path) and path.exists():
            # Runs that were salted with it still open, since each line holds its own salt.
            write_file(path.with_name(f"secret-{sha256_file(path)[:16]}"), path.read_bytes(), mode=0o400)
        write_file(path, data, mode=0o400)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except FinevalError:
            raise
        except Exception as error:  # Each driver has errors of its own.
            told = re.sub(r"(?<=://)[^/\s]*@", "", str(error)) or type(error).__name__
            raise StoreError(
                f"Cannot use the remote {self.shown}: {printable(told)}",
                hint="What was copied is kept. Put it right, and give the same command again.",
            ) from None


def _is_secret(path: str) -> bool:
    return path.endswith("/secret")


def _turn(part: Part) -> int:
    """What a file refers to goes before it, so a copy that is cut short leaves nothing dangling."""
    if part.path.endswith(".log"):
        return 2 if "/generations/" in part.path else 3 if part.path.startswith("calls/") else 4
    return int(part.path.endswith("/manifest.json"))
