"""A file of many lines, which can be read by number without being held in memory."""

import os
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import accumulate, chain
from tempfile import TemporaryFile
from typing import IO, Any

from fineval_repro import limits

_MOST_BYTES_IN_MEMORY = 4 * limits.MIB
_LINES_PER_READ = 256
_BUFFER_BYTES = 1 << 16


class Lines(Sequence[bytes]):
    """The lines of an open file, which it owns. Only where they start is kept in memory.

    Threads and forked processes may share it.
    """

    def __init__(self, file: IO[bytes]) -> None:
        weakref.finalize(self, file.close)
        file.seek(0)
        self._descriptor, self._starts = file.fileno(), array("q", accumulate(map(len, file), initial=0))

    @classmethod
    def copy_of(cls, blocks: Iterable[bytes]) -> Sequence[bytes]:
        """Held in memory or in a file of our own, so that nothing can change them once they are checked."""
        blocks, first = iter(blocks), bytearray()
        for block in blocks:
            first += block
            if len(first) > _MOST_BYTES_IN_MEMORY:
                with ExitStack() as on_error:
                    file = on_error.enter_context(TemporaryFile(buffering=_BUFFER_BYTES))
                    file.writelines(chain([first], blocks))
                    file.flush()
                    on_error.pop_all()
                return cls(file)
        return _split(bytes(first))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __iter__(self) -> Iterator[bytes]:
        firsts = range(0, len(self), _LINES_PER_READ)
        return chain.from_iterable(self[first : first + _LINES_PER_READ] for first in firsts)

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))[index]
        if isinstance(places, int):
            return self._read(places, places + 1).removesuffix(b"\n")
        return _split(self._read(places.start, places.stop))

    def _read(self, first: int, stop: int) -> bytes:
        return os.pread(self._descriptor, self._starts[stop] - self._starts[first], self._starts[first])


def _split(data: bytes) -> list[bytes]:
    return data.removesuffix(b"\n").split(b"\n") if data else []
