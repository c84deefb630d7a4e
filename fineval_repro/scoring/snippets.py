"""The top k passages against the gold snippets.

Both are placed in the document and compared by position, so the size of a target's chunks does not matter.
A snippet is found at the rank by which half of its text has been returned.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log2

from fineval_repro.records.keys import Evidence
from fineval_repro.records.scores import Retrieval
from fineval_repro.scoring.citations import Passage
from fineval_repro.scoring.locating import Text, Texts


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
    gains = []
    seen = set()
    for passage in passages:
        before = sum(snippet.is_found for snippet in snippets)
        content = passage.citation.document_id, passage.citation.excerpt or passage.pages
        there = [
            s for s in snippets if passage.counts and s.document_id == content[0] and content not in seen
        ]
        seen.add(content)
        for spans in _spans(passage, texts[there[0].document_id]) if there else ():
            for snippet in there:
                snippet.receive(spans)
        gains.append(sum(snippet.is_found for snippet in snippets) - before)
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
