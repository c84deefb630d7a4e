"""Finding a snippet or an excerpt in a document, though another extractor may have written it.

Only letters and digits are compared, and every position here counts only those.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, islice

from fineval_repro.corpus.library import Corpus
from fineval_repro.corpus.matching import skeleton

_MOST_OCCURRENCES = 50
# Text that is not there whole is looked for in runs of this length, which must make up most of it.
_RUN = 24
_LEAST_SHARE = 0.8
_MOST_ANCHORS = 8
_ELLIPSIS = re.compile(r"\.\s?\.\s?\.|…")


class Text:
    """One document."""

    def __init__(self, pages: list[str]) -> None:
        skeletons = [skeleton(page) for page in pages]
        self.letters = "".join(skeletons)
        self._starts = [0, *accumulate(map(len, skeletons))]
        self._characters = [len(page) for page in pages]

    def span_of(self, pages: range) -> range:
        last = len(self._starts) - 1
        return range(self._starts[min(pages.start - 1, last)], self._starts[min(pages.stop - 1, last)])

    def characters_on(self, pages: range) -> int:
        return sum(self._characters[pages.start - 1 : pages.stop - 1])

    def pages_of(self, span: range) -> range:
        return range(bisect_right(self._starts, span.start), bisect_right(self._starts, span[-1]) + 1)

    def locate(self, text: str, pages: range | None = None) -> list[range]:
        """Each place where it stands whole, on `pages` if it is there; or else where most of it does."""
        wanted = skeleton(text)
        if not wanted:
            return []
        everywhere = range(len(self.letters))
        for within in (self.span_of(pages), everywhere) if pages else (everywhere,):
            if starts := list(islice(self._starts_of(wanted, within), _MOST_OCCURRENCES)):
                return [range(start, start + len(wanted)) for start in starts]
        return self._nearly(wanted)

    def quotes(self, excerpt: str, pages: range | None) -> bool:
        """Whether all of the excerpt stands here in order, with gaps only at an ellipsis."""
        parts = [skeleton(part) for part in pieces(excerpt)]
        for position in (self.span_of(pages).start, 0) if pages else (0,):
            for part in parts:
                if (position := self.letters.find(part, position)) < 0:
                    break
                position += len(part)
            else:
                return True
        return False

    def _starts_of(self, wanted: str, within: range) -> Iterator[int]:
        start = within.start
        while (start := self.letters.find(wanted, start, within.stop)) >= 0:
            yield start
            start += len(wanted)

    def _nearly(self, wanted: str) -> list[range]:
        """Extractors drop page headers and footnote marks, and put table cells in another order."""
        best, most = [], _LEAST_SHARE * len(wanted) - 1
        tried: list[range] = []
        step = max(_RUN, len(wanted) // _MOST_ANCHORS)
        for offset in range(0, len(wanted) - _RUN + 1, step):
            anchors = self._starts_of(wanted[offset : offset + _RUN], range(len(self.letters)))
            for anchor in islice(anchors, _MOST_ANCHORS):
                if not any(anchor in span for span in tried):
                    start, slack = anchor - offset, len(wanted) // 2
                    span, matched = self._runs(
                        wanted, range(max(0, start - slack), start + len(wanted) + slack)
                    )
                    tried.append(span)
                    if matched > most:
                        best, most = [span], matched
        return best

    def _runs(self, wanted: str, window: range) -> tuple[range, int]:
        """The stretch of the window that holds runs of `wanted`, and how much of it they make up."""
        there = self.letters[window.start : window.stop]
        first, last, matched, offset, position = len(there), 0, 0, 0, 0
        while offset + _RUN <= len(wanted) and offset - matched <= (1 - _LEAST_SHARE) * len(wanted):
            run = wanted[offset : offset + _RUN]
            if (start := there.find(run, position)) < 0 and (start := there.find(run)) < 0:
                offset += 1
                continue
            length = _RUN
            while (letter := wanted[offset + length : offset + length + 1]) and there.startswith(
                letter, start + length
            ):
                length += 1
            offset, matched, position = offset + length, matched + length, start + length
            first, last = min(first, start), max(last, position)
        return range(window.start + first, window.start + last), matched


class Texts(dict[str, Text]):
    """A corpus's documents by ID, each prepared on first use and then kept."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus

    def __missing__(self, document_id: str) -> Text:
        self[document_id] = Text(self._corpus.pages(document_id))
        return self[document_id]


@lru_cache(maxsize=1)
def texts_of(corpus: Corpus) -> Texts:
    return Texts(corpus)


def pieces(excerpt: str) -> list[str]:
    """The parts of an excerpt between its ellipses."""
    return _ELLIPSIS.split(excerpt)
