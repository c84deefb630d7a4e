"""The top k passages against the gold snippets.

Both are found in the document and compared by position, so neither the size of a target's chunks nor its
extractor matters: only letters and digits count. A snippet is found at the rank by which half of its text
has been returned.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import log2
from urllib.parse import quote

from fineval_repro.corpus.library import Corpus, skeleton
from fineval_repro.format.calls import CallId
from fineval_repro.format.keys import Evidence
from fineval_repro.format.scores import Retrieval
from fineval_repro.graders.citations import Passage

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
        for wanted in _unbroken_parts(excerpt):
            places = self._whole(wanted, self.span_of(pages)) if pages else []
            if places := places or self._whole(wanted, range(len(self.letters))):
                yield places
            else:
                yield from ([run] for run in self._nearly(wanted))

    def quotes(self, excerpt: str, pages: range) -> bool:
        """Whether all of the excerpt stands here in order, with gaps only at an ellipsis."""
        parts = _unbroken_parts(excerpt)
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


@lru_cache(maxsize=32)  # An excerpt is both ranked and checked as a quote.
def _unbroken_parts(excerpt: str) -> tuple[str, ...]:
    return tuple(map(skeleton, _ELLIPSIS.split(excerpt)))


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


@dataclass(frozen=True)
class Ranking:
    gains: tuple[int, ...]
    """For each of the top k passages, the number of snippets that are found at its rank."""
    missed: int
    coverage: float
    characters: int

    def measures(self, k: int) -> Retrieval:
        found = sum(self.gains)
        ranks = [rank for rank, gain in enumerate(self.gains, 1) if gain]
        ideal = sorted((*self.gains, *[1] * self.missed), reverse=True)[:k]
        return Retrieval(
            recall=found / (found + self.missed),
            precision=len(ranks) / k,
            mrr=1 / ranks[0] if ranks else 0,
            # The last digits of a logarithm differ between platforms, and a score must not.
            ndcg=round(_discounted(self.gains) / _discounted(ideal), 9),
            coverage=self.coverage,
            characters=self.characters,
        )


@dataclass
class _Snippet:
    document_id: str
    places: tuple[range, ...]
    """Of equal length. Where a document repeats the snippet, any of them will do."""
    returned: int = 0
    """One bit for each of its characters."""

    @property
    def is_found(self) -> bool:
        return 2 * self.returned.bit_count() >= len(self.places[0])

    def receive(self, spans: Sequence[range]) -> None:
        """`spans` are the places where one piece of a passage may stand. The most useful one counts."""
        options = (self.returned | _overlap(place, span) for place in self.places for span in spans)
        self.returned = max(options, key=int.bit_count, default=self.returned)


def rank_passages(passages: Sequence[Passage], gold: Sequence[Evidence], texts: Texts) -> Ranking | None:
    """Null if the case has no snippet that is in its document."""
    located = {(e.document_id, _places(texts[e.document_id], e.snippet)): None for e in gold if e.snippet}
    snippets = [_Snippet(document_id, places) for document_id, places in located if places]
    if not snippets:
        return None
    gains: list[int] = []
    seen = set()
    for passage in passages:
        content = passage.citation.document_id, passage.citation.excerpt or passage.pages
        there = [
            s for s in snippets if passage.counts and s.document_id == content[0] and content not in seen
        ]
        seen.add(content)
        for spans in _spans(passage, texts[there[0].document_id]) if there else ():
            for snippet in there:
                snippet.receive(spans)
        gains.append(sum(snippet.is_found for snippet in snippets) - sum(gains) if there else 0)
    return Ranking(
        gains=tuple(gains),
        missed=len(snippets) - sum(gains),
        coverage=sum(s.returned.bit_count() for s in snippets) / sum(len(s.places[0]) for s in snippets),
        characters=sum(_characters(passage, texts) for passage in passages),
    )


@lru_cache(maxsize=256)
def _places(text: Text, snippet: str) -> tuple[range, ...]:
    return tuple(text.locate(snippet))


def _spans(passage: Passage, text: Text) -> Iterable[list[range]]:
    """A citation of a page with no excerpt returns the whole page."""
    if excerpt := passage.citation.excerpt:
        return text.parts_of(excerpt, passage.pages)
    return [[text.span_of(passage.pages)]] if passage.pages else []


def _characters(passage: Passage, texts: Texts) -> int:
    if passage.citation.excerpt or not (passage.document and passage.pages):
        return len(passage.citation.excerpt or "")
    return texts[passage.document.document_id].characters_on(passage.pages)


def _overlap(place: range, span: range) -> int:
    start, stop = max(place.start, span.start), min(place.stop, span.stop)
    return ((1 << (stop - start)) - 1) << (start - place.start) if stop > start else 0


def _discounted(gains: Sequence[int]) -> float:
    return sum(gain / log2(rank + 1) for rank, gain in enumerate(gains, 1))


def qrels_lines(call_id: CallId, ranking: Ranking, salt: str) -> bytes:
    """The salt stands in the iteration column, which no measure reads."""
    judged = [(f"passage-{rank}", gain) for rank, gain in enumerate(ranking.gains, 1)]
    judged += [(f"missed-{number + 1}", 1) for number in range(ranking.missed)]
    query = _query_id(call_id)
    return "".join(f"{query} {salt} {name} {gain}\n" for name, gain in judged).encode()


def run_lines(call_id: CallId, ranking: Ranking, salt: str) -> bytes:
    """The salt is the run's tag."""
    query, ranks = _query_id(call_id), range(1, len(ranking.gains) + 1)
    return "".join(f"{query} Q0 passage-{rank} {rank} {-rank} {salt}\n" for rank in ranks).encode()


def _query_id(call_id: CallId) -> str:
    return f"{quote(call_id.target, safe='')}/{quote(call_id.case_id, safe='')}/{call_id.repeat}"
