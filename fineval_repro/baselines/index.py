"""The inverted index under both baselines.

tantivy only adds up the whole-number weights that it is given. Its own BM25 is not used, because that rests
on floats, whose last bits vary with the machine and the layout of segments, and on statistics of the whole
index, through which a later document would change the result of a frozen case.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import tantivy
from pydantic_core import from_json, to_json
from tantivy import Occur

from fineval_repro.corpus.library import PAGE_BREAK, Corpus
from fineval_repro.format.calls import Answer, Citation, Query
from fineval_repro.format.documents import Document
from fineval_repro.format.hashing import sha256
from fineval_repro.messages import track

NOTHING_FOUND = Answer(text="I cannot answer this: the documents do not contain that information.")
_WRITER_BYTES = 100_000_000


class Passage(NamedTuple):
    document_id: str
    offset: int
    """Of its first character in the document's reading text."""
    page: int
    last_page: int
    text: str
    heading: str = ""

    def cite(self, characters: int | None = None) -> Citation:
        return Citation(
            document_id=self.document_id,
            page=self.page,
            last_page=self.last_page if self.last_page != self.page else None,
            excerpt=self.text[:characters],
            chunk_id=f"{self.document_id}:{self.offset}",
            section=self.heading or None,
        )


@dataclass(frozen=True, eq=False)
class Scope:
    """The documents that a query may see."""

    documents: tuple[Document, ...]
    filter: tantivy.Query


# Terms or phrases of which a passage needs only one.
AnyOf = tuple[str, ...]
# From a document and its text to its passages, in order, each with the terms that find it.
Cutter = Callable[[Document, str], Iterable[tuple[Passage, Iterable[str]]]]


def write_index(corpus: Corpus, folder: Path, cut: Cutter) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    documents = track(sorted(corpus.documents), "Indexing", len(corpus.documents))
    entries = (entry for name in documents for entry in cut(corpus.documents[name], corpus.text(name)))
    _build(entries, str(folder))


def open_index(corpus: Corpus, folder: Path) -> "PassageIndex":
    return PassageIndex(corpus.documents.values(), tantivy.Index.open(str(folder)))


def index_text(text: str, cut: Cutter) -> "PassageIndex":
    """In memory, of one undated document that is about no company."""
    digest = sha256(text.encode())
    document = Document(
        document_id="text", sha256=digest, media="text", pages=text.count(PAGE_BREAK) + 1,
        characters=len(text), text_sha256=digest, pin_text_sha256=digest,
    )  # fmt: skip
    index = _build(cut(document, text), None)
    index.reload()
    return PassageIndex([document], index)


def _build(entries: Iterable[tuple[Passage, Iterable[str]]], folder: str | None) -> tantivy.Index:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("document", tokenizer_name="raw", index_option="basic")
    schema.add_text_field("terms", tokenizer_name="whitespace")
    schema.add_integer_field("number", fast=True)
    schema.add_bytes_field("passage", stored=True)
    index = tantivy.Index(schema.build(), folder)
    with index.writer(_WRITER_BYTES, num_threads=1) as writer:
        writer.delete_all_documents()
        for number, (passage, terms) in enumerate(entries):
            entry = tantivy.Document()
            entry.add_text("document", passage.document_id)
            entry.add_text("terms", " ".join(terms))
            entry.add_integer("number", number)
            entry.add_bytes("passage", to_json(passage))
            writer.add_document(entry)
    return index


class PassageIndex:
    def __init__(self, documents: Iterable[Document], index: tantivy.Index) -> None:
        self._schema = index.schema
        self._searcher = index.searcher()
        self._documents = {document.document_id: document for document in documents}
        self._scope = lru_cache(maxsize=1024)(self._find_scope)
        self._scope_of = lru_cache(maxsize=1024)(self._make_scope)
        self._any_of = lru_cache(maxsize=16384)(self._make_any_of)
        self.count = lru_cache(maxsize=16384)(self._count)

    def scope(self, query: Query) -> Scope:
        return self._scope(query.companies, query.as_of)

    def _find_scope(self, companies: tuple[str, ...], as_of: date | None) -> Scope:
        return self.scope_of(
            d for d in self._documents.values() if d.is_known_by(as_of) and d.is_about(companies)
        )

    def scope_of(self, documents: Iterable[Document]) -> Scope:
        return self._scope_of(*(document.document_id for document in documents))

    def _make_scope(self, *ids: str) -> Scope:
        # Not a set query, which builds an automaton for each search.
        chosen = _either(tantivy.Query.term_query(self._schema, "document", each, "basic") for each in ids)
        return Scope(tuple(map(self._documents.__getitem__, ids)), chosen)

    def _count(self, scope: Scope, terms: AnyOf | None = None) -> int:
        """The passages in scope, or those of them that have any of these terms."""
        if terms is None:
            matching = scope.filter
        elif query := self._any_of(terms):
            matching = _within(scope, query)
        else:
            return 0
        return self._searcher.search(matching, 1).count  # type: ignore[attr-defined,no-any-return]

    def best(self, scope: Scope, weights: Mapping[AnyOf, int], limit: int) -> list[tuple[int, Passage]]:
        """The passages whose terms weigh most, with that weight. Ties go by document ID, then offset.

        The sums are exact below 2**24, which is as far as tantivy's 32-bit floats count.
        """
        weighted = [
            tantivy.Query.const_score_query(query, weight)
            for terms, weight in weights.items()
            if (query := self._any_of(terms))
        ]
        matching, asked = _within(scope, _either(weighted)), 8 * limit
        hits = self._searcher.search(matching, asked, count=False).hits
        # tantivy breaks ties by its own layout, so every passage that ties for the last place is needed.
        while len(hits) == asked and hits[-1][0] == hits[limit - 1][0]:
            asked *= 8
            hits = self._searcher.search(matching, asked, count=False).hits
        numbers = self._searcher.fast_field_values("number", [address for _, address in hits])
        ranked = sorted(zip(hits, numbers, strict=True), key=lambda pair: (-pair[0][0], pair[1]))
        return [(int(score), self._passage(address)) for (score, address), _ in ranked[:limit]]

    def _make_any_of(self, terms: AnyOf) -> tantivy.Query | None:
        """None if no document has their words. Most of a search's time would go on looking for those."""
        phrases = (term.split() for term in terms)
        queries = [
            tantivy.Query.phrase_query(self._schema, "terms", [*words])
            if words[1:]
            else tantivy.Query.term_query(self._schema, "terms", words[0], "basic")
            for words in phrases
            if words and all(self._searcher.doc_freq("terms", word) for word in words)
        ]
        return _either(queries) if queries[1:] else next(iter(queries), None)

    def _passage(self, address: tantivy.DocAddress) -> Passage:
        return Passage(*from_json(self._searcher.doc(address)["passage"][0]))


def _either(queries: Iterable[tantivy.Query]) -> tantivy.Query:
    return tantivy.Query.boolean_query([(Occur.Should, query) for query in queries])


def _within(scope: Scope, query: tantivy.Query) -> tantivy.Query:
    weightless = tantivy.Query.const_score_query(scope.filter, 0)
    return tantivy.Query.boolean_query([(Occur.Must, weightless), (Occur.Must, query)])
