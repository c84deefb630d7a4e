"""Finding a snippet or an excerpt in a document, though another extractor may have written it.

Only letters and digits are compared, and every position here counts only those.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from fineval_repro.corpus.library import Corpus
from fineval_repro.corpus.matching import skeleton

_MOST_OCCURRENCES = 50
# Text that is not there whole is looked for in runs of this length, which must make up most of it.
_RUN = 24
_LEAST_SHARE = 0.8
_MOST_ANCHORS = 8
_LEAST_SLACK = 200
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

    def locate(self, snippet: str) -> list[range]:
        """Each place where it stands whole, or else the one place where most of it does."""
        wanted = skeleton(snippet)
        if places := self._whole(wanted, range(len(self.letters))):
            return places
        runs = self._nearly(wanted)
        return [range(min(run.start for run in runs), max(run.stop for run in runs))] if runs else []

    def parts_of(self, excerpt: str, pages: range) -> Iterator[list[range]]:
        """For each unbroken part of an excerpt, the places that it may come from: on `pages`, if any is."""
        for wanted in map(skeleton, _ELLIPSIS.split(excerpt)):
            places = self._whole(wanted, self.span_of(pages)) if pages else []
            if places := places or self._whole(wanted, range(len(self.letters))):
                yield places
            else:
                yield from ([run] for run in self._nearly(wanted))

    def quotes(self, excerpt: str, pages: range) -> bool:
        """Whether all of the excerpt stands here in order, with gaps only at an ellipsis."""
        parts = [skeleton(part) for part in _ELLIPSIS.split(excerpt)]
        for position in (self.span_of(pages).start, 0) if pages else (0,):
            for part in parts:
                if (position := self.letters.find(part, position)) < 0:
                    break
                position += len(part)
            else:
                return True
        return False

    def _whole(self, wanted: str, within: range, most: int = _MOST_OCCURRENCES) -> list[range]:
        places: list[range] = []
        start = within.start
        while wanted and len(places) < most and (start := self.letters.find(wanted, start, within.stop)) >= 0:
            places.append(range(start, start + len(wanted)))
            start += len(wanted)
        return places

    def _nearly(self, wanted: str) -> list[range]:
        """Extractors drop page headers and footnote marks, and put table cells in another order."""
        tries: list[list[range]] = []
        slack = max(len(wanted) // 2, _LEAST_SLACK)
        for offset in range(0, len(wanted) - _RUN + 1, max(_RUN, len(wanted) // _MOST_ANCHORS)):
            for anchor in self._whole(
                wanted[offset : offset + _RUN], range(len(self.letters)), _MOST_ANCHORS
            ):
                if not any(anchor.start in run for runs in tries for run in runs):
                    start = anchor.start - offset
                    tries.append(
                        self._runs(wanted, range(max(0, start - slack), start + len(wanted) + slack))
                    )
        best = max(tries, key=_length, default=[])
        return best if _length(best) >= _LEAST_SHARE * len(wanted) else []

    def _runs(self, wanted: str, window: range) -> list[range]:
        """The stretches of the window that `wanted` is made of. It stops once too much is unaccounted for."""
        runs = []
        offset, skipped, end = 0, 0, window.start
        while offset + _RUN <= len(wanted) and skipped <= (1 - _LEAST_SHARE) * len(wanted):
            run = wanted[offset : offset + _RUN]
            found = self._whole(run, range(end, window.stop), 1) or self._whole(run, window, 1)
            if not found:
                offset, skipped = offset + 1, skipped + 1
                continue
            offset, end = offset + _RUN, found[0].stop
            while offset < len(wanted) and self.letters.startswith(wanted[offset], end):
                offset, end = offset + 1, end + 1
            runs.append(range(found[0].start, end))
        return runs


def _length(runs: list[range]) -> int:
    return sum(map(len, runs))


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
