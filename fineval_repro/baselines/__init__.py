"""The two baselines that need no model. docs/baselines.md defines them."""

from pathlib import Path
from typing import Protocol

from fineval_repro.baselines import bm25, lexical
from fineval_repro.baselines.index import PassageIndex, write_index
from fineval_repro.corpus.library import Corpus
from fineval_repro.format.calls import Answer, Citation, Query
from fineval_repro.format.target_settings import RetrieverKind


class Retriever(Protocol):
    """Safe to call from several threads."""

    def search(self, query: Query, top_k: int) -> tuple[Citation, ...]: ...

    def answer(self, query: Query, top_k: int) -> Answer: ...


def build_index(kind: RetrieverKind, corpus: Corpus, folder: Path) -> None:
    """Index every document, whatever its date, in place of any index that the folder holds."""
    write_index(corpus, folder, lexical.chunks if kind == "lexical" else bm25.passages)


def open_retriever(kind: RetrieverKind, corpus: Corpus, folder: Path) -> Retriever:
    index = PassageIndex(corpus, folder)
    return lexical.Lexical(index) if kind == "lexical" else bm25.Bm25(index)
