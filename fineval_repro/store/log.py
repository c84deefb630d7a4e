"""The one kind of log: a folder of append-only files, one for each writer.

A line is `<check> <order> <JSON>`. The check is a CRC-32 of the rest. The order is one more than the highest
that the writer had seen, so what is newest never rests on a clock. No two writers share a file, so two
stores merge by copying files.
"""

import os
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from fineval_repro.errors import StoreError
from fineval_repro.files import write_file
from fineval_repro.format.base import R, Record


class Position(NamedTuple):
    """Where a line stands. Positions sort oldest first."""

    order: int
    file: str
    offset: int
    size: int


class Log:
    """Threads may share one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._own = folder / f"{os.urandom(8).hex()}.log"
        self._length = self._synced = 0
        self._read_to: dict[str, int] = {}
        self._order: int | None = None
        self._turn = threading.Lock()

    @property
    def size(self) -> int:
        """In bytes. It changes whenever the log does."""
        return sum(path.stat().st_size for path in self.folder.glob("*.log"))

    def read(self, model: type[R]) -> list[R]:
        """The records that any writer has added since the last read or scan, oldest first."""
        return [model.model_validate_json(data) for _, data in sorted(self.scan())]

    def scan(self) -> Iterator[tuple[Position, bytes]]:
        """Like `read`, but file by file and unparsed, so that a large log need not fit in memory."""
        self._order = self._order or 0
        for path in sorted(self.folder.glob("*.log")):
            name = path.name
            with path.open("rb") as file:
                offset = file.seek(self._read_to.get(name, 0))
                # A line with no end is still being written, or its writer was killed. It never counted.
                # One that would be whole but for its last byte is damaged.
                for line in (line for line in file if line.endswith(b"\n") or _is_intact(line[:-1] + b"\n")):
                    order, data = _checked(line, path, offset)
                    self._order = max(self._order, order)
                    yield Position(order, name, offset, len(line)), data
                    self._read_to[name] = offset = offset + len(line)

    def at(self, position: Position) -> bytes:
        descriptor = os.open(path := f"{self.folder}/{position.file}", os.O_RDONLY)
        try:
            return _checked(os.pread(descriptor, position.size, position.offset), path, position.offset)[1]
        finally:
            os.close(descriptor)

    def append(self, *records: Record) -> None:
        """The records are on disk when this returns."""
        self.write(*records)
        self.sync()

    def write(self, *records: Record) -> None:
        """The records outlive this process when this returns, and a power cut after the next `sync`."""
        with self._own_file() as descriptor:
            self._write(descriptor, records)

    def sync(self) -> None:
        if (length := self._length) > self._synced:
            with self._own_file() as descriptor:
                os.fsync(descriptor)
            self._synced = length

    @contextmanager
    def _own_file(self) -> Iterator[int]:
        """Opened anew each time, since a backup or a sync tool may have put another file in its place."""
        try:
            if not self._length:
                self._start()
            descriptor = os.open(self._own, os.O_WRONLY | os.O_APPEND)
            try:
                yield descriptor
            finally:
                os.close(descriptor)
        except OSError as error:
            raise StoreError(
                f"Cannot write to {self._own}: {error.strerror}.",
                hint="All before this is kept. Make room, and run the same command to go on.",
            ) from error

    def add_earlier(self, name: str, records: Iterable[Record]) -> None:
        """Add records that are older than all others: all or none, and only once under this name."""
        if not (path := self.folder / f"{name}.log").exists():
            write_file(path, b"".join(_line(0, record) for record in records))

    def _start(self) -> None:
        with self._turn:
            if self._order is None:
                self._order = max((position.order for position, _ in Log(self.folder).scan()), default=0)
            self.folder.mkdir(parents=True, exist_ok=True)
            self._own.touch()

    def _write(self, descriptor: int, records: Iterable[Record]) -> None:
        with self._turn:
            self._order = order = (self._order or 0) + 1
            data = b"".join(_line(order, record) for record in records)
            try:
                written = 0
                while written < len(data):
                    written += os.write(descriptor, data[written:])
            except OSError:
                # A full disk must not leave half a line for the next one to run on from.
                os.ftruncate(descriptor, self._length)
                raise
            self._length += len(data)


def whole_lines(path: Path) -> Iterator[bytes]:
    """Each is checked."""
    with path.open("rb") as file:
        offset = 0
        for line in (line for line in file if line.endswith(b"\n")):
            _checked(line, path, offset)
            offset += len(line)
            yield line


def merge_lines(path: Path, copy: bytes) -> None:
    """Add to one file of a log those lines of another store's copy that it lacks."""
    ours = list(whole_lines(path)) if path.exists() else []
    known = set(ours)
    if added := [line for line in BytesIO(copy) if line not in known]:
        write_file(path, b"".join(ours + added))


def _line(order: int, record: Record) -> bytes:
    rest = b"%d %s\n" % (order, record.as_line())
    return b"%08x %s" % (zlib.crc32(rest), rest)


def _is_intact(line: bytes) -> bool:
    return line[:9] == b"%08x " % zlib.crc32(line[9:])


def _checked(line: bytes, path: Path | str, offset: int) -> tuple[int, bytes]:
    if not _is_intact(line):
        number = Path(path).read_bytes().count(b"\n", 0, offset) + 1
        raise StoreError(
            f"Line {number:,} of {path} is damaged.",
            hint="Restore the file from a backup. Or remove that line, and what it recorded is done again.",
        )
    order, _, data = line[9:].partition(b" ")
    return int(order), data
