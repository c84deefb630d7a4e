"""Finding an excerpt's words on a page, whatever extraction did to spaces, hyphens and punctuation."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from fineval_repro.corpus.matching import skeleton

# In letters and digits. A shorter piece of an excerpt may stand on the page by chance.
_SHORTEST_PIECE = 24
_WORD = re.compile(r"\S+")


class Marks(NamedTuple):
    found: Literal["whole", "part", "none"]
    spans: list[tuple[int, int]]
    """Of whole words of the page, in order, with no overlap."""


def mark(excerpt: str, page: str) -> Marks:
    words = list(_WORD.finditer(page))
    bones = [skeleton(word[0]) for word in words]
    ends, text = list(accumulate(map(len, bones))), "".join(bones)
    wanted = skeleton(excerpt)
    start = text.find(wanted) if wanted else -1
    pieces = [(start, start + len(wanted))] if start >= 0 else _pieces(excerpt, text)
    spans: list[tuple[int, int]] = []
    for first, last in sorted(pieces):
        left, right = words[bisect_right(ends, first)].start(), words[bisect_left(ends, last)].end()
        if spans and left <= spans[-1][1]:
            earlier = spans.pop()
            left, right = earlier[0], max(right, earlier[1])
        spans.append((left, right))
    return Marks("whole" if start >= 0 else "part" if spans else "none", spans)


def _pieces(excerpt: str, text: str) -> list[tuple[int, int]]:
    """Where the longest runs of the excerpt's words stand in `text`. A changed figure falls between two."""
    words = [bones for word in excerpt.split() if (bones := skeleton(word))]
    pieces, first = [], 0
    while first < len(words):
        piece, start, last = "", 0, first
        while last < len(words) and (found := text.find(piece + words[last], start)) >= 0:
            piece, start, last = piece + words[last], found, last + 1
        if len(piece) >= _SHORTEST_PIECE:
            pieces.append((start, start + len(piece)))
            first = last
        else:
            first += 1
    return pieces


def split_at(page: str, spans: list[tuple[int, int]]) -> list[str]:
    """The page in parts, of which every second is marked."""
    edges = [0, *(edge for span in spans for edge in span), len(page)]
    return [page[left:right] for left, right in pairwise(edges)]
