"""BM25 in whole numbers, with every statistic taken from the documents in scope."""

from collections import Counter, defaultdict
from decimal import Context
from functools import lru_cache

from fineval_repro.records.answers import Answer, Citation
from fineval_repro.records.documents import Document
from fineval_repro.records.queries import Query
from fineval_repro.targets.retrieval.bm25.extract import best_extract
from fineval_repro.targets.retrieval.bm25.passages import REPEATS, Field
from fineval_repro.targets.retrieval.bm25.question import Question, read_question
from fineval_repro.targets.retrieval.bm25.vocabulary import Concept
from fineval_repro.targets.retrieval.index import NOTHING_FOUND, AnyOf, Passage, PassageIndex, Scope

# What a match earns, as a multiple of its rarity.
IN_TEXT = 10
FOR_REPEATS = (4, 2, 2, 2)  # These steps follow BM25's curve for k1 = 1.2.
IN_HEADING = 10
AS_PAIR = 3
AS_ISSUER = 20
IN_ITS_STATEMENT = 15


class Bm25:
    def __init__(self, index: PassageIndex) -> None:
        self._index = index

    def search(self, query: Query, top_k: int) -> tuple[Citation, ...]:
        passages, _, _ = self._find(query, top_k)
        return tuple(passage.cite() for passage in passages)

    def answer(self, query: Query, top_k: int) -> Answer:
        passages, question, topics = self._find(query, top_k)
        if not passages:
            return NOTHING_FOUND
        return Answer(
            text=best_extract(passages, question, topics),
            citations=tuple(passage.cite() for passage in passages),
        )

    def _find(self, query: Query, top_k: int) -> tuple[list[Passage], Question, dict[Concept, int]]:
        scope, question = self._index.scope(query), read_question(query.question)
        # An issuer's name says whose documents to read. As a mere word it would lead to cover pages.
        issuers = {word for word in question.capitalized if self._index.count(scope, Field.ISSUER.of(word))}
        asked = [concept for concept in question.concepts if issuers.isdisjoint(concept.names)]
        present = [concept for concept in asked if concept.parts or self._index.count(scope, concept.names)]
        if 3 * len(present) <= len(asked):  # The documents lack most of what it is about.
            return [], question, {}
        topics = {c: self._rarity(scope, c.names) for concept in present for c in (concept, *concept.parts)}
        weights = self._weights(scope, question, topics, issuers)
        return self._best(scope, question, weights, top_k), question, topics

    def _weights(
        self, scope: Scope, question: Question, topics: dict[Concept, int], issuers: set[str]
    ) -> Counter[AnyOf]:
        weights: Counter[AnyOf] = Counter()

        def reward(terms: AnyOf, times: int) -> None:
            weights[terms] += times * self._rarity(scope, terms)

        for concept, rarity in topics.items():
            weights[concept.names] += IN_TEXT * rarity
            weights[Field.HEADING.of(*concept.words)] += IN_HEADING * rarity
            for count, step in zip(REPEATS, FOR_REPEATS, strict=True):
                weights[tuple(f"{word}/{count}" for word in concept.words)] += step * rarity
            if concept.statement and not question.statements:
                reward(Field.STATEMENT.of(concept.statement), IN_ITS_STATEMENT)
        for statement in question.statements:  # To name one counts as much as all the other words.
            weights[Field.STATEMENT.of(statement)] += IN_TEXT * sum(topics.values())
        for pair in question.pairs:
            if issuers.isdisjoint(pair):
                reward((" ".join(pair),), AS_PAIR)
        for year in question.years:
            reward((str(year),), IN_TEXT)
        for word in issuers:
            reward(Field.ISSUER.of(word), AS_ISSUER)
        return weights

    def _best(self, scope: Scope, question: Question, weights: Counter[AnyOf], top_k: int) -> list[Passage]:
        latest_year = max((document.year for document in scope.documents if document.year), default=None)
        by_fit: defaultdict[int, list[Document]] = defaultdict(list)
        for document in scope.documents:
            by_fit[question.fit(document, latest_year)].append(document)
        ranked = sorted(
            (-fit * score, passage)
            for fit, documents in by_fit.items()
            for score, passage in self._index.best(self._index.scope_of(documents), weights, top_k)
        )
        return [passage for _, passage in ranked[:top_k]]

    def _rarity(self, scope: Scope, terms: AnyOf) -> int:
        return _inverse_frequency(self._index.count(scope), self._index.count(scope, terms))


@lru_cache(maxsize=16384)
def _inverse_frequency(passages: int, matching: int) -> int:
    """BM25's, in tenths. `decimal` rounds a logarithm the same way on every machine; `math` need not."""
    exact = Context(prec=12, rounding="ROUND_HALF_EVEN")
    return 1 + int(exact.scaleb(exact.ln(exact.divide(2 * passages + 2, 2 * matching + 1)), 1))
