"""A file's lines, kept in memory once they are checked, so that nothing can change them afterwards."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

_BLOCK_LINES = 128


class PackedLines(Sequence[bytes]):
    """Deflated a block at a time: rows repeat their field names, and take a fraction of the room."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._tail: list[bytes] = []
        self._last_unpacked: tuple[int, list[bytes]] = (-1, [])

    def append(self, line: bytes) -> None:
        self._tail.append(line)
        if len(self._tail) == _BLOCK_LINES:
            self._blocks.append(zlib.compress(b"\n".join(self._tail), level=1))
            self._tail = []

    def __len__(self) -> int:
        return len(self._blocks) * _BLOCK_LINES + len(self._tail)

    def __iter__(self) -> Iterator[bytes]:
        for number in range(len(self._blocks) + 1):
            yield from self._block(number)

    def __getitem__(self, index: int | slice) -> Any:
        places = range(len(self))[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        number, offset = divmod(places, _BLOCK_LINES)
        return self._block(number)[offset]

    def _block(self, number: int) -> list[bytes]:
        if number == len(self._blocks):
            return self._tail
        if self._last_unpacked[0] != number:
            self._last_unpacked = number, zlib.decompress(self._blocks[number]).split(b"\n")
        return self._last_unpacked[1]
