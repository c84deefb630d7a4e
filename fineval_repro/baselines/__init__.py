"""The two baselines that need no model. docs/retrieval.md defines them."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from fineval_repro.baselines import bm25, lexical
from fineval_repro.baselines.index import Cutter, PassageIndex, index_text, open_index, write_index
from fineval_repro.corpus.library import Corpus
from fineval_repro.format.calls import Answer, Citation, Query
from fineval_repro.format.target_settings import RetrieverKind


class Retriever(Protocol):
    """Safe to call from several threads."""

    def search(self, query: Query, top_k: int) -> tuple[Citation, ...]: ...

    def answer(self, query: Query, top_k: int) -> Answer: ...


_CUTTERS: dict[RetrieverKind, Cutter] = {"lexical": lexical.chunks, "bm25": bm25.passages}
_RETRIEVERS: dict[RetrieverKind, Callable[[PassageIndex], Retriever]] = {
    "lexical": lexical.Lexical,
    "bm25": bm25.Bm25,
}


def build_index(kind: RetrieverKind, corpus: Corpus, folder: Path) -> None:
    """Index every document, whatever its date, in place of any index that the folder holds."""
    write_index(corpus, folder, _CUTTERS[kind])


def open_retriever(kind: RetrieverKind, corpus: Corpus, folder: Path) -> Retriever:
    return _RETRIEVERS[kind](open_index(corpus, folder))


def answer_from_context(kind: RetrieverKind, query: Query, top_k: int) -> Answer | None:
    """None if the case has no context, or nothing is found in it. It is no document, so it is not cited."""
    if not query.context:
        return None
    retriever = _RETRIEVERS[kind](index_text(query.context, _CUTTERS[kind]))
    found = retriever.answer(Query(question=query.question, history=query.history), top_k)
    return Answer(text=found.text) if found.citations else None
