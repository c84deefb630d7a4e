"""Finding the runs of words that a little public text shares with a lot of private text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

RUN = 8
# Tables share rows of small numbers by chance, so most of a run must be words.
_FEWEST_ALPHABETIC = 5
# Cut a text into blocks this long, and every run of RUN words holds a whole one.
_BLOCK = RUN // 2
# Bytes from 128 are parts of UTF-8 letters.
_LOWER_CASE_WORDS = bytes(b if b >= 128 or chr(b).isalnum() else 32 for b in range(256)).lower()

Run = tuple[bytes, ...]


def runs_in(text: str) -> Iterator[Run]:
    words = text.encode(errors="replace").translate(_LOWER_CASE_WORDS).split()
    for start in range(len(words) - RUN + 1):
        run = tuple(words[start : start + RUN])
        if sum(not word.isdigit() for word in run) >= _FEWEST_ALPHABETIC:
            yield run


class RunFinder:
    def __init__(self, runs: Iterable[Run]) -> None:
        self._by_block: dict[Run, list[Run]] = defaultdict(list)
        for run in runs:
            for start in range(_BLOCK):
                self._by_block[run[start : start + _BLOCK]].append(run)

    def found_in(self, text: bytes) -> set[Run]:
        words = text.translate(_LOWER_CASE_WORDS).split()
        blocks = self._by_block.keys() & zip(*[iter(words)] * _BLOCK, strict=False)
        if not blocks:
            return set()
        spaced = b" %s " % b" ".join(words)
        return {
            run for block in blocks for run in self._by_block[block] if b" %s " % b" ".join(run) in spaced
        }
