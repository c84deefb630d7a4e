"""Target `python`: a function of the user's, called in this process."""

import copy
import inspect
import json
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import cache_from_source
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from fineval_repro import limits
from fineval_repro.errors import InputError
from fineval_repro.format.calls import DocumentMap
from fineval_repro.format.queries import Query
from fineval_repro.format.settings import RunSettings
from fineval_repro.format.target_settings import PythonSettings, secret_variables
from fineval_repro.targets.base import Ask, Outcome, Workbench
from fineval_repro.targets.cleaning import Secrets
from fineval_repro.targets.responses import ResponseReader
from fineval_repro.targets.systems import source_file

_OFFERED = ("companies", "as_of", "top_k", "corpus")
_SAME_ENVIRONMENT = (
    "Install what it imports beside this tool: with pip, `pipx inject` or `uv tool install --with`."
)


class _Helper:
    """A thread for the user's code, which can be left behind at the deadline.

    It is used again and again, since a database connection or an event loop belongs to its thread.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], Any] | None] = SimpleQueue()
        self._results: SimpleQueue[tuple[Any, BaseException | None, int]] = SimpleQueue()
        self._loop: Any = None
        threading.Thread(target=self._work, daemon=True).start()

    def do(self, job: Callable[[], Any], timeout: float | None) -> tuple[Any, BaseException | None, int]:
        """What the job returned, what it raised, and its microseconds. Raises Empty at the deadline."""
        self._jobs.put(job)
        return self._results.get(timeout=timeout)

    def dismiss(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        for job in iter(self._jobs.get, None):
            value, raised, started = None, None, time.perf_counter_ns()
            try:
                value = self._awaited(job())
            except BaseException as error:  # Even sys.exit in the user's code only fails its call.
                raised = error
            self._results.put((value, raised, (time.perf_counter_ns() - started) // 1000))
        if self._loop:
            self._loop.close()

    def _awaited(self, value: Any) -> Any:
        if not inspect.iscoroutine(value):
            return value
        self._loop = self._loop or import_module("asyncio").new_event_loop()
        return self._loop.run_until_complete(value)


class FunctionTarget:
    def __init__(self, settings: PythonSettings, bench: Workbench) -> None:
        self._settings, self._bench = settings, bench
        self._secrets = Secrets(secret_variables(settings))
        self._reader = ResponseReader(settings.response, settings.expect, bench.corpus.documents)
        self._idle: list[_Helper] = []

    def ingest(self) -> DocumentMap:
        return DocumentMap(ids={})

    @contextmanager
    def serving(self, loaded: DocumentMap, run: RunSettings) -> Iterator[Ask]:
        self._idle.append(_Helper())
        folder = str(self._bench.root)
        sys.path.insert(0, folder)
        try:
            function, error, _ = self._idle[0].do(self._import, None)
            if error:
                told = self._secrets.clean_error("".join(traceback.format_exception_only(error)).strip())
                hint = _SAME_ENVIRONMENT if isinstance(error, ModuleNotFoundError) else None
                raise InputError(f"{self._settings.function} cannot be loaded: {told}", hint=hint)
            wanted = self._wanted_by(function)
            yield lambda query, _: self._reader.read(self._call(function, wanted, query, run.timeout))
        finally:
            sys.path.remove(folder)
            while self._idle:
                self._idle.pop().dismiss()

    def _import(self) -> Any:
        module, _, name = self._settings.function.partition(":")
        # What runs must be the source that was fingerprinted, not bytecode of an edit from the same second.
        source = source_file(self._settings, self._bench.root)
        if source.is_relative_to(self._bench.root):
            Path(cache_from_source(str(source))).unlink(missing_ok=True)
            sys.modules.pop(module, None)
        return getattr(import_module(module), name)

    def _wanted_by(self, function: Any) -> list[str]:
        """Those of the offered arguments that it names. `**keywords` gets all but the corpus."""
        try:
            signature = inspect.signature(function)
            takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
            wanted = [n for n in _OFFERED if n in signature.parameters or (takes_any and n != "corpus")]
            signature.bind("question", **dict.fromkeys(wanted), **self._settings.options)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{self._settings.function} cannot be called: {error}.",
                hint=f"It gets the question, then by name its `options` and any of {', '.join(_OFFERED)}.",
            ) from error
        return wanted

    def _call(self, function: Any, wanted: list[str], query: Query, timeout: float) -> Outcome:
        settings = self._settings
        offered = (list(query.companies), query.as_of, settings.top_k, self._bench.corpus)
        arguments = {name: value for name, value in zip(_OFFERED, offered, strict=True) if name in wanted}
        options = copy.deepcopy(settings.options)
        request = query.model_dump(mode="json") | {"top_k": settings.top_k}
        try:
            helper = self._idle.pop()
        except IndexError:
            helper = _Helper()
        try:
            value, error, elapsed = helper.do(
                lambda: function(query.question, **arguments, **options), timeout
            )
        except Empty:
            helper.dismiss()
            late = Outcome(request=request, latency_us=int(timeout * 1e6))
            return late.failed("timeout", f"the function did not return within {timeout:g} s")
        self._idle.append(helper)
        sent = Outcome(request=request, latency_us=elapsed)
        if error:
            told = self._secrets.clean_error("".join(traceback.format_exception(error)))
            return sent.failed("exception", f"the function raised {type(error).__name__}", response=told)
        return self._returned(sent, value)

    def _returned(self, sent: Outcome, value: Any) -> Outcome:
        try:
            response = self._secrets.clean_answer(value)
        except Exception:  # Reading the user's objects runs the user's code.
            return sent.failed("bad_response", "what it returned cannot be written as JSON")
        if len(json.dumps(response, ensure_ascii=False)) > limits.RESPONSE_BYTES:
            return sent.failed(
                "too_large", f"it returned more than {limits.RESPONSE_BYTES // limits.MIB} MiB"
            )
        if not isinstance(response, dict):
            response = {"citations" if isinstance(response, list) else "answer": response}
        return sent.model_copy(update={"response": response})
