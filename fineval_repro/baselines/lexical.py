"""The `lexical` baseline: the three fixed chunks that share most words with the question."""

import re
from collections.abc import Iterator

from fineval_repro.baselines.index import NOTHING_FOUND, AnyOf, Passage, PassageIndex
from fineval_repro.corpus.library import PAGE_BREAK
from fineval_repro.format.calls import Answer, Citation, Query
from fineval_repro.format.documents import Document

CHUNK_CHARACTERS = 1200
EXCERPT_CHARACTERS = 400
CHUNKS_CITED = 3
STOPWORDS = frozenset({
    "a", "an", "and", "are", "as", "at", "be", "by", "did", "do", "does", "for", "from", "how", "in", "is",
    "it", "of", "on", "or", "that", "the", "their", "this", "to", "was", "were", "what", "which", "with",
})  # fmt: skip
_TOKEN = re.compile("[a-z0-9]+")


def tokens(text: str) -> set[str]:
    return set(_TOKEN.findall(text.lower())) - STOPWORDS


def chunks(document: Document, text: str) -> Iterator[tuple[Passage, set[str]]]:
    page = 1
    for offset in range(0, len(text), CHUNK_CHARACTERS):
        chunk = text[offset : offset + CHUNK_CHARACTERS]
        # A page of which the chunk holds only white space is not cited.
        last_page = page + chunk.rstrip().count(PAGE_BREAK)
        first_page = last_page - chunk.strip().count(PAGE_BREAK)
        yield Passage(document.document_id, offset, first_page, last_page, chunk), tokens(chunk)
        page += chunk.count(PAGE_BREAK)


class Lexical:
    """By its definition it ignores `top_k`."""

    def __init__(self, index: PassageIndex) -> None:
        self._index = index

    def search(self, query: Query, top_k: int) -> tuple[Citation, ...]:
        weights: dict[AnyOf, int] = {(token,): 1 for token in tokens(query.search_text)}
        best = self._index.best(self._index.scope(query), weights, CHUNKS_CITED)
        return tuple(chunk.cite(EXCERPT_CHARACTERS) for _, chunk in best)

    def answer(self, query: Query, top_k: int) -> Answer:
        citations = self.search(query, top_k)
        if not citations:
            return NOTHING_FOUND
        return Answer(text="\n\n".join(c.excerpt or "" for c in citations), citations=citations)
