"""Targets `lexical` and `bm25`: a built-in retriever's passages, with no model."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fineval_repro import versions
from fineval_repro.baselines import answer_from_context, build_index, open_retriever
from fineval_repro.files import scratch_path
from fineval_repro.format.calls import Answer, CallId, DocumentMap, Query, Usage
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.target_settings import Bm25Settings, LexicalSettings, RetrieverKind
from fineval_repro.store.calls import Attempt
from fineval_repro.targets.base import Ask, Context, Outcome
from fineval_repro.targets.systems import System

_LEXICAL_TOP_K = 3


class BuiltInTarget:
    def __init__(self, settings: LexicalSettings | Bm25Settings, context: Context) -> None:
        self._kind, self._context = settings.kind, context
        self._top_k = settings.top_k if isinstance(settings, Bm25Settings) else _LEXICAL_TOP_K

    def ingest(self) -> DocumentMap:
        index_folder(self._kind, self._context)
        return DocumentMap(ids={})

    @contextmanager
    def serving(self, loaded: DocumentMap, system: System) -> Iterator[Ask]:
        retriever = open_retriever(self._kind, self._context.corpus, index_folder(self._kind, self._context))

        def ask(query: Query, _: CallId) -> Attempt:
            started = time.perf_counter_ns()
            from_context = answer_from_context(self._kind, query, self._top_k)
            answer = from_context or retriever.answer(query, self._top_k)
            elapsed = (time.perf_counter_ns() - started) // 1000
            request = query.model_dump(mode="json") | {"top_k": self._top_k}
            return Attempt(request=request, response=answer.model_dump(mode="json"), latency_us=elapsed)

        yield ask

    def read(self, attempt: Attempt) -> Outcome:
        return Outcome(attempt, Answer.model_validate(attempt.response), usage=Usage(cost_usd=0))


def index_folder(kind: RetrieverKind, context: Context) -> Path:
    """The retriever's index of this corpus, which is built if the store's cache lacks it."""
    key = fingerprint([kind, versions.BUILT_IN_TARGETS[kind], context.corpus.identity])
    folder = context.store.place("cache", "indexes", key)
    context.uses.note(f"the index of {kind}", folder)
    if not folder.is_dir():
        with scratch_path(folder.parent) as partial:
            partial.mkdir()
            build_index(kind, context.corpus, partial)
            if not folder.is_dir():  # Another project may have built the same one meanwhile.
                partial.rename(folder)
    return folder
