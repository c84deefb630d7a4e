"""Target `python`: a function of the user's, called in worker processes that can be killed and replaced."""

import ast
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import orjson

from fineval_repro import limits
from fineval_repro.errors import InputError, TargetError
from fineval_repro.format.calls import DocumentMap, Query
from fineval_repro.format.target_settings import PythonSettings, secrets_of
from fineval_repro.messages import printable, say
from fineval_repro.store.calls import Attempt
from fineval_repro.targets import worker
from fineval_repro.targets.base import Ask, Context, Outcome, refuse_dropping
from fineval_repro.targets.dependencies import MISSING, counts_as_system, libraries_behind
from fineval_repro.targets.responses import ResponseReader
from fineval_repro.targets.systems import System, is_this_machine

_SAME_ENVIRONMENT = (
    "Install what it imports beside this tool: with pip, `pipx inject` or `uv tool install --with`."
)
_SECONDS_TO_EXIT = 5
_MOST_TRACEBACKS = 3
_KINDS = {"read": "file", "looked": "entry", "listed": "folder"}


class FunctionTarget:
    def __init__(self, settings: PythonSettings, context: Context) -> None:
        self._settings, self._context = settings, context
        secrets_of(settings)  # A missing one is named before any call.
        self._reader = ResponseReader(
            settings.response, settings.expect, context.corpus.documents, prices=settings.prices
        )
        self._idle: list[_Worker] = []
        self._workers: list[_Worker] = []
        self._shown: set[str] = set()

    def ingest(self) -> DocumentMap:
        return DocumentMap(ids={})

    def read(self, attempt: Attempt) -> Outcome:
        return self._reader.read(attempt)

    @contextmanager
    def serving(self, loaded: DocumentMap, system: System) -> Iterator[Ask]:
        recorder = _Recorder(system, self._settings, self._context)
        try:
            self._idle.append(first := self._start(recorder))
            self._refuse_dropping(system, first.wanted)
            yield lambda query, _: self._ask(query, recorder)
        finally:
            for each in self._workers:
                each.stop(_SECONDS_TO_EXIT if each in self._idle else 0)
            recorder.finish()

    def _start(self, recorder: "_Recorder") -> "_Worker":
        settings, context = self._settings, self._context
        self._workers.append(started := _Worker(context.root, recorder.take))
        setup = settings.model_dump(mode="json", include={"function", "options"}) | {
            "root": str(context.root),
            "store": str(context.store.root),
            "secrets": settings.secrets,
            "timeout": context.run.timeout,
            "documents": [document.model_dump_json() for document in context.corpus.documents.values()],
        }
        match started.exchange(setup, None):
            case ["ready", wanted]:
                started.wanted = wanted
                return started
            case ["uncallable", reason]:
                raise self._uncallable(reason)
            case ["unloadable", kind, told]:
                hint = _SAME_ENVIRONMENT if kind == "ModuleNotFoundError" else None
                if len(self._workers) > 1 and context.run.concurrency > 1:
                    hint = (
                        "Each call in flight imports it in a process of its own. Set `run.concurrency` to 1."
                    )
                raise InputError(f"{settings.function} cannot be loaded:\n{_indented(told)}", hint=hint)
        raise InputError(f"{settings.function} cannot be loaded: it ended its process ({started.stop(0)}).")

    def _refuse_dropping(self, system: System, wanted: list[str]) -> None:
        remedy = "Give its function a parameter named `{part}`"
        refuse_dropping(self._settings.name, system.queries(), wanted, remedy)

    def _uncallable(self, reason: str) -> InputError:
        return InputError(
            f"The function of {self._settings.name} cannot be called: {reason}.",
            hint=f"It gets the question, then its `options` and any of {', '.join(worker.OFFERED)}.",
        )

    def _request(self, query: Query) -> dict[str, Any]:
        return query.model_dump(mode="json") | {"top_k": self._settings.top_k}

    def _ask(self, query: Query, recorder: "_Recorder") -> Attempt:
        try:
            chosen = self._idle.pop()
        except IndexError:
            chosen = self._start(recorder)
        request = self._request(query)
        timeout, started = self._context.run.timeout, time.perf_counter_ns()
        outcome, *facts = chosen.exchange(request, timeout)
        if facts:
            self._idle.append(chosen)
            attempt = self._replied(Attempt(request=request, latency_us=facts[0]), outcome, *facts[1:])
        else:
            attempt = Attempt(request=request, latency_us=(time.perf_counter_ns() - started) // 1000)
            ending, problem = chosen.stop(0), f"the function did not return within {timeout:g} s"
            attempt = (
                attempt.failed("timeout", problem, timed_out_after=timeout)
                if outcome == "late"
                else attempt.failed("exception", f"the function ended its process ({ending})")
            )
        recorder.save()
        return attempt

    def _replied(self, sent: Attempt, outcome: str, value: Any = None, traceback: str = "") -> Attempt:
        if outcome == "raised":
            if traceback not in self._shown and len(self._shown) < _MOST_TRACEBACKS:
                self._shown.add(traceback)
                say(f"{self._settings.name} raised an exception:\n{_indented(traceback)}")
            return sent.failed("exception", f"the function raised {value}", response=traceback)
        if outcome == "unwritable":
            return sent.failed("bad_response", "what it returned cannot be written as JSON")
        if len(orjson.dumps(value)) > limits.RESPONSE_BYTES:
            return sent.failed(
                "too_large", f"it returned more than {limits.RESPONSE_BYTES // limits.MIB} MiB"
            )
        if not isinstance(value, dict):
            value = {"citations" if isinstance(value, list) else "answer": value}
        return sent.model_copy(update={"response": value})


def _indented(text: str) -> str:
    return "\n".join(f"  {printable(line)}" for line in text.splitlines())


class _Worker:
    """One worker process, which makes one call at a time."""

    def __init__(self, root: Path, report: Callable[..., None]) -> None:
        self._report = report
        self.wanted: list[str] = []
        """What the function takes besides the question, once it is loaded."""
        self._connection, theirs = Pipe()
        with theirs:
            # In a session of its own: Ctrl-C lets its call finish, and a kill takes its children too.
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-P", "-m", worker.__name__, str(theirs.fileno())],
                cwd=root,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def exchange(self, message: Any, timeout: float | None) -> list[Any]:
        """The reply, or else ["late"] or ["ended"]. Reports that come before it are passed on."""
        left = timeout
        with suppress(EOFError, OSError):
            self._connection.send_bytes(json.dumps(message).encode())
            while True:
                began = time.monotonic()
                if (left is not None and left <= 0) or not worker.has_message(self._connection, left):
                    return ["late"]
                reply: list[Any] = json.loads(self._connection.recv_bytes())
                if reply[0] != "saw":
                    return reply
                # The time that we take to hash a large file is not the function's.
                left = left and left - (time.monotonic() - began)
                self._report(*reply[1:])
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_EXIT)
        return ["ended"]

    def stop(self, patience: float) -> str:
        """End it, and say how it ended."""
        if not self._connection.closed:
            self._connection.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        code = self._process.wait()
        return f"signal {-code}" if code < 0 else f"exit code {code}"


class _Recorder:
    """Turns the workers' reports into the generation's dependencies. Threads may share it."""

    def __init__(self, system: System, settings: PythonSettings, context: Context) -> None:
        self._system, self._settings, self._context = system, settings, context
        self._generation, self._dependencies = system.generation, system.dependencies
        self._turn = threading.Lock()
        self._uses: dict[str, str] = {}
        self._wrote = set(self._generation.wrote)
        self._changed: dict[str, str] = {}
        self._rewritten: set[str] = set()
        self._reads_all_variables = False
        self._unidentified: str | None = None
        self._use("python:Python")
        self._take_named(settings.options.values(), context.root)

    def take(self, action: str, subject: str = "", detail: Any = None) -> None:
        with self._turn:
            if action in _KINDS or action in ("wrote", "appended"):
                self._take_path(action, subject, detail)
            elif action == "variable":
                if counts_as_system(subject, self._settings.secrets, is_read_by_user=detail):
                    self._use(f"variable:{subject}")
            elif action == "library":
                for library in libraries_behind(subject):
                    self._use(f"library:{library}")
            elif action in ("corpus", "module"):
                self._use(f"{action}:{subject}")
            elif action == "environment":
                self._reads_all_variables = True
            elif action == "started":
                self._unidentified = "it starts a process"
            elif is_this_machine(subject):
                self._unidentified = "it connects to this machine"

    def save(self) -> None:
        """Record what is new. An attempt is stored only after this, so none lacks its dependencies."""
        with self._turn:
            if changed := [path for subject, path in self._changed.items() if subject not in self._wrote]:
                raise TargetError(
                    f"{printable(changed[0])} changed while {self._settings.name} was being asked.",
                    hint="Answers from before and after are never mixed. Run the same command again.",
                )
            self._note()

    def finish(self) -> None:
        with self._turn:
            self._dependencies.finish_own_writes()
            # Native code may have written these too.
            named = [name for name in self._generation.uses if name.startswith("named:")]
            self._uses |= {name: self._dependencies.states(name)[-1] for name in named}
            self._note()

    def _note(self) -> None:
        known = self._generation.uses
        for name in [*self._uses, *known] if self._reads_all_variables else ():
            if name.startswith("file:") and name.endswith(".py"):
                self._use(name.replace("file:", "mentioned:", 1), again=False)
        uses = {name: state for name, state in self._uses.items() if known.get(name) != state}
        if uses or len(self._wrote) > len(self._generation.wrote):
            wrote = tuple(self._wrote - self._generation.wrote)
            self._generation.note(self._context.project, uses=uses, wrote=wrote)
        self._uses.clear()
        if self._unidentified:
            self._system.found_unidentified(self._unidentified)

    def _take_path(self, action: str, path: str, signature: str | None) -> None:
        subject, context = self._dependencies.subject(path), self._context
        is_above = action == "looked" and context.root.is_relative_to(path)
        if is_above or subject in self._rewritten or Path(path).is_relative_to(context.store.root):
            return
        content = f"file:{subject}"
        if action in ("wrote", "appended"):
            self._wrote.add(subject)
            # A file that it makes for want of one is a file that it would have read.
            if self._known(content) or (action == "wrote" and self._known(f"entry:{subject}")):
                self._take_own_write(subject)
        elif subject in self._wrote and not self._known(content):
            if action == "read":
                self._take_own_write(subject)
        else:
            is_new = not self._known(name := f"{_KINDS[action]}:{subject}")
            is_same = self._use(name, again=action != "looked" and subject not in self._wrote)
            if action == "read" and signature != worker.signature(path):
                # It was written before we could hash it, so what was read is known only by this.
                if is_new:
                    self._uses[name] = self._dependencies.before_own_writes(subject, signature or MISSING)
                is_same = False
            if not is_same:
                self._changed[subject] = os.path.relpath(path, context.root)
            if is_new and action == "read" and path.endswith(".py"):
                with suppress(OSError, SyntaxError, ValueError):
                    parts = ast.walk(ast.parse(Path(path).read_bytes()))
                    self._take_named(
                        (n.value for n in parts if isinstance(n, ast.Constant)), Path(path).parent
                    )

    def _take_own_write(self, subject: str) -> None:
        before = self._uses[f"file:{subject}"] = self._known(f"file:{subject}") or MISSING
        self._rewritten.add(subject)
        self._dependencies.note_own_write(subject, before)

    def _take_named(self, values: Iterable[Any], folder: Path) -> None:
        """Native code opens files unseen, so a file also counts if a text in the code is its path."""
        texts = {value for value in values if isinstance(value, str) and value.isprintable()}
        for path in {os.path.normpath(top / text) for top in (self._context.root, folder) for text in texts}:
            is_file = os.path.isfile(path)  # noqa: PTH113 (Path raises for a long text)
            if is_file and worker.is_users(path) and not self._context.is_no_part_of_system(Path(path)):
                self._use(f"named:{self._dependencies.subject(path)}")

    def _known(self, name: str) -> str | None:
        return self._uses.get(name) or self._generation.uses.get(name)

    def _use(self, name: str, *, again: bool = False) -> bool:
        """Note a dependency. With `again`, one that is known is looked at anew: False if it has changed."""
        known = self._known(name)
        if known is None:
            self._uses[name] = self._dependencies.states(name)[-1]
        elif again:
            return self._dependencies.agree(name, known, self._dependencies.states(name)[-1], self._wrote)
        return True
