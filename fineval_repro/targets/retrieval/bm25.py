"""The `bm25` baseline."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from fineval_repro.corpus.library import PAGE_BREAK
from fineval_repro.records.answers import Answer, Citation
from fineval_repro.records.queries import Query
from fineval_repro.targets.retrieval.index import NOTHING_FOUND, Passage, PassageIndex
from fineval_repro.targets.retrieval.lexical import STOPWORDS

LEVELS = 8
_PASSAGE = re.compile(r"\S.{0,1999}(?=\n|\Z)|\S.{0,1999}", re.DOTALL)
terms = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.lowercase())
    .filter(Filter.custom_stopword(sorted(STOPWORDS)))
    .filter(Filter.stemmer("english"))
    .build()
    .analyze
)


def passages(document_id: str, text: str) -> Iterator[tuple[Passage, list[str]]]:
    offset = 0
    for number, page in enumerate(text.split(PAGE_BREAK), 1):
        for match in _PASSAGE.finditer(page):
            levels = [f"{t}/{LEVELS * n // (n + 1)}" for t, n in Counter(terms(match[0])).items()]
            yield Passage(document_id, offset + match.start(), number, number, match[0]), levels
        offset += len(page) + 1


class Bm25:
    def __init__(self, index: PassageIndex) -> None:
        self._index = index

    def search(self, query: Query, top_k: int) -> tuple[Citation, ...]:
        scope, weights = self._index.scope(query), {}
        total = self._index.count(scope)
        for term in set(terms(query.question)):
            levels = {f"{term}/{level}": level for level in range(1, LEVELS)}
            rarity = int(20 * (Decimal(2 * total + 2) / (2 * self._index.count(scope, levels) + 1)).ln()) + 1
            weights |= {name: rarity * level for name, level in levels.items()}
        return tuple(passage.cite() for _, passage in self._index.best(scope, weights, top_k))

    def answer(self, query: Query, top_k: int) -> Answer:
        citations, asked = self.search(query, top_k), set(terms(query.question))
        if not citations:
            return NOTHING_FOUND
        lines = (citations[0].excerpt or "").splitlines()
        best = max(lines, key=lambda line: len(asked.intersection(terms(line))))
        return Answer(text=best, citations=citations)
