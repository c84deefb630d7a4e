"""A function that `evaluate` is handed, called in this very process so that it may be a notebook's."""

import asyncio
import inspect
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from traceback import format_exception
from typing import Any

from fineval_repro.cleaning import Secrets
from fineval_repro.format.calls import CallId, DocumentMap, Query
from fineval_repro.store.calls import Attempt
from fineval_repro.targets.base import Ask
from fineval_repro.targets.function import FunctionTarget
from fineval_repro.targets.systems import System
from fineval_repro.targets.worker import Caller


class LiveTarget(FunctionTarget):
    @contextmanager
    def serving(self, loaded: DocumentMap, system: System) -> Iterator[Ask]:
        function, corpus = self._context.functions[self._settings.name], self._context.corpus
        try:
            caller = Caller(function, self._settings.options, lambda: corpus)
        except (TypeError, ValueError) as error:
            raise self._uncallable(str(error)) from None
        self._refuse_dropping(system, caller.wanted)
        # A loop of its own, since a notebook's is busy with the cell that waits for us.
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield partial(self._call, caller, loop, Secrets((), and_by_name=True))
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()

    def _call(self, caller: Caller, loop: Any, secrets: Secrets, query: Query, _: CallId) -> Attempt:
        request, started = self._request(query), time.perf_counter_ns()
        try:
            value = caller.prepared(self._request(query))()
            if inspect.iscoroutine(value):
                value = asyncio.run_coroutine_threadsafe(value, loop).result()
            reply = ["returned", secrets.clean_answer(value)]
        except Exception as error:
            ours = error.__traceback__
            told = "".join(format_exception(type(error), error, ours and ours.tb_next))
            reply = ["raised", type(error).__name__, secrets.clean_error(told)]
        sent = Attempt(request=request, latency_us=(time.perf_counter_ns() - started) // 1000)
        return self._replied(sent, *reply)
