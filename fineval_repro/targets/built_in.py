"""Targets `lexical` and `bm25`: a built-in retriever's passages, with no model."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fineval_repro import versions
from fineval_repro.baselines import build_index, open_retriever
from fineval_repro.files import scratch_path
from fineval_repro.format.calls import DocumentMap, Slot, Usage
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.queries import Query
from fineval_repro.format.settings import RunSettings
from fineval_repro.format.target_settings import Bm25Settings, LexicalSettings, RetrieverKind
from fineval_repro.targets.base import Ask, Outcome, Workbench

_LEXICAL_TOP_K = 3


class BuiltInTarget:
    def __init__(self, settings: LexicalSettings | Bm25Settings, bench: Workbench) -> None:
        self._kind, self._bench = settings.kind, bench
        self._top_k = settings.top_k if isinstance(settings, Bm25Settings) else _LEXICAL_TOP_K

    def ingest(self) -> DocumentMap:
        index_folder(self._kind, self._bench)
        return DocumentMap(ids={})

    @contextmanager
    def serving(self, loaded: DocumentMap, run: RunSettings) -> Iterator[Ask]:
        retriever = open_retriever(self._kind, self._bench.corpus, index_folder(self._kind, self._bench))
        free = Usage(cost_usd=0)

        def ask(query: Query, _: Slot) -> Outcome:
            started = time.perf_counter_ns()
            answer = retriever.answer(query, self._top_k)
            elapsed = (time.perf_counter_ns() - started) // 1000
            request = query.model_dump(mode="json") | {"top_k": self._top_k}
            return Outcome(request=request, latency_us=elapsed, answer=answer, usage=free)

        yield ask


def index_folder(kind: RetrieverKind, bench: Workbench) -> Path:
    """The retriever's index of this corpus, which is built if the store's cache lacks it."""
    key = fingerprint([kind, versions.BUILT_IN_TARGETS[kind], bench.corpus.identity])
    folder = bench.store.place("cache", "indexes", key)
    if not folder.is_dir():
        with scratch_path(folder.parent) as partial:
            partial.mkdir()
            build_index(kind, bench.corpus, partial)
            if not folder.is_dir():  # Another project may have built the same one meanwhile.
                partial.rename(folder)
    return folder
