"""The process in which a `python` target runs. It calls the function, and reports all that the code touches.

It loads little beyond the standard library, so that what is imported later is the user's doing. Messages are
JSON lists. `dependencies.py` says what becomes of the reports.
"""

import copy
import faulthandler
import inspect
import json
import os
import select
import site
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import cache, partial, wraps
from importlib import import_module
from importlib.machinery import SourceFileLoader
from math import inf
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType
from typing import IO, Any

from fineval_repro.cleaning import Secrets

_OF_SOME_CASES = ("context", "history")
OFFERED = ("companies", "as_of", "top_k", "corpus", *_OF_SOME_CASES)
# If the parent was killed, nobody else will stop a stuck call.
_SECONDS_OF_GRACE = 5
_SECONDS_ARMED = 0.5
_LONGEST_WAIT = 2_000_000

LIBRARIES = tuple(f"{folder}/" for folder in (*site.getsitepackages(), site.getusersitepackages()))
_OUR_CODE = f"{Path(__file__).parents[1]}/"
_NOT_THE_SYSTEM = (
    f"{sysconfig.get_path('stdlib')}/",
    f"{Path(sysconfig.get_path('stdlib')).parent}/python{sysconfig.get_config_var('py_version_nodot')}.zip",
    _OUR_CODE,
    *("<", "/proc/", "/sys/"),
)
_STARTS_A_PROCESS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork")
# They start a process only to learn what machine this is.
_HARMLESS_MODULES = ("platform", "ctypes.util")


def is_users(path: str) -> bool:
    is_device = path.startswith("/dev/") and not path.startswith("/dev/shm/")
    return not is_device and not f"{path}/".startswith((*LIBRARIES, *_NOT_THE_SYSTEM))


def _callers() -> Iterator[FrameType]:
    """Innermost first."""
    return (frame for frame, _ in traceback.walk_stack(sys._getframe()) if frame.f_globals is not globals())


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _innermost_code() -> str:
    """The file of the nearest caller outside the standard library."""
    files = (frame.f_code.co_filename for frame in _callers())
    return next((file for file in files if file.startswith(LIBRARIES) or is_users(file)), "<none>")


class _Watcher:
    """Python's audit events tell of files, processes and sockets. For the rest, functions are wrapped."""

    def __init__(self, send: Callable[..., None]) -> None:
        self._send, self._process = send, os.getpid()
        self._told: set[tuple[Any, ...]] = set()
        self._this_thread = threading.local()
        self._events: dict[str, Callable[..., None]] = {
            "open": self._open,
            "import": lambda _, file, *rest: self._file("read", file),
            "os.listdir": self._list,
            "os.scandir": self._list,
            "os.mkdir": self._mkdir,
            "os.remove": lambda path, folder: self._file("wrote", path, folder),
            "os.rename": self._rename,
            "sqlite3.connect": self._database,
            "socket.connect": self._connect,
            **dict.fromkeys(_STARTS_A_PROCESS, self._start),
        }

    def install(self) -> None:
        sys.addaudithook(self._hear)
        for name in ("stat", "lstat", "access"):
            self._wrap(os, name, self._look)
        self._wrap(import_module("_posixsubprocess"), "fork_exec", self._start)
        self._watch_variables()
        sys.meta_path.insert(0, self)
        _import_from_source()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._this_thread.paused = True
        try:
            yield
        finally:
            self._this_thread.paused = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """As the first finder it finds nothing, and notes where a new file would change an import."""
        self._see(self._import, name.rpartition(".")[2], path or sys.path)

    def _hear(self, event: str, facts: tuple[Any, ...]) -> None:
        if event in self._events:
            self._see(self._events[event], *facts)

    def _see(self, handle: Callable[..., None], *facts: Any, **named: Any) -> None:
        if not getattr(self._this_thread, "paused", False) and os.getpid() == self._process:
            # The call that is being watched gives its own error for a bad argument.
            with self.paused(), suppress(TypeError, ValueError, OSError):
                handle(*facts, **named)

    def _wrap(self, owner: Any, name: str, handle: Callable[..., None]) -> None:
        real = getattr(owner, name)

        @wraps(real)
        def watched(*arguments: Any, **named: Any) -> Any:
            self._see(handle, *arguments, **named)
            return real(*arguments, **named)

        setattr(owner, name, watched)
        for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if real in able:
                able.add(watched)

    def _watch_variables(self) -> None:
        """A copy of the whole environment asks for each name as it was listed, and is told of as one read."""
        kind: Any = type(os.environ)
        listed: dict[Any, Any] = {}
        names = kind.__iter__

        def read(_: object, name: Any) -> None:
            if listed.get(name) is not name:
                reader = next(f for f in _callers() if _module(f) not in ("os", "collections.abc"))
                self._tell("variable", os.fsdecode(name), is_users(reader.f_code.co_filename))

        kind.__iter__ = lambda environment: (listed.setdefault(name, name) for name in names(environment))
        self._wrap(kind, "__iter__", lambda _: self._tell("environment"))
        self._wrap(kind, "__getitem__", read)

    def _tell(self, *report: Any) -> None:
        if report not in self._told:
            self._told.add(report)
            self._send("saw", *report)

    def _file(self, action: str, path: Any, folder: int | None = None) -> None:
        if folder not in (None, -1):
            return
        path = os.path.abspath(os.fsdecode(path))  # noqa: PTH100 (links must stay as they were named)
        if is_users(path):
            self._tell(action, path, *([signature(path)] if action == "read" else []))
        elif action == "read" and (home := next(filter(path.startswith, LIBRARIES), None)):
            self._tell("library", path.removeprefix(home).replace("/", ".").partition(".")[0])

    def _open(self, path: Any, _: object, flags: int) -> None:
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self._file("read", path)
        if flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
            self._file("appended" if flags & os.O_APPEND else "wrote", path)

    def _look(self, path: Any, *_: object, dir_fd: int | None = None, **named: object) -> None:
        if not _module(next(_callers())).startswith(("importlib", "linecache")):
            self._file("looked", path, dir_fd)

    def _list(self, path: Any) -> None:
        if not any(_module(frame).startswith("importlib") for frame in list(_callers())[:2]):
            self._file("listed", "." if path is None else path)

    def _import(self, name: str, folders: list[str]) -> None:
        if is_users(_innermost_code()):
            for folder in folders:
                self._file("looked", Path(folder, name))
                self._file("looked", Path(folder, f"{name}.py"))
            if folders is sys.path:
                self._tell("module", name)

    def _mkdir(self, path: Any, _: int, folder: int | None) -> None:
        if not Path(os.fsdecode(path)).exists():
            self._file("appended", path, folder)

    def _rename(self, old: Any, new: Any, old_folder: int | None, new_folder: int | None) -> None:
        self._file("wrote", old, old_folder)
        self._file("wrote", new, new_folder)

    def _database(self, name: Any) -> None:
        path = os.fsdecode(name).removeprefix("file:").partition("?")[0]
        if path not in ("", ":memory:"):
            self._open(path, None, os.O_RDWR)

    def _connect(self, _: object, address: Any) -> None:
        self._tell("connected", address[0] if isinstance(address, tuple) else "localhost")

    def _start(self, *_: object) -> None:
        frames = list(_callers())
        importing = next((f.f_code.co_filename for f in frames if f.f_code.co_name == "<module>"), "")
        if not importing.startswith(LIBRARIES) and not any(_module(f) in _HARMLESS_MODULES for f in frames):
            self._tell("started")


def _import_from_source() -> None:
    """Bytecode could be of an edit from the same second, and would hide the source from the watcher."""
    kind: Any = SourceFileLoader
    compiled = kind.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        if is_users(loader.path):
            return loader.source_to_code(loader.get_data(loader.path), loader.path)
        return compiled(loader, name)

    kind.get_code = get_code


def signature(path: str) -> str | None:
    """Changes whenever the file is written."""
    try:
        found = Path(path).stat()
    except OSError:
        return None
    return f"{found.st_size} {found.st_mtime_ns}"


def has_message(connection: Connection, seconds: float | None) -> bool:
    """`Connection.poll`, which costs more than a quick call, since it builds a selector each time."""
    waiting = select.poll()
    waiting.register(connection, select.POLLIN)
    return bool(waiting.poll(None if seconds is None else min(seconds, _LONGEST_WAIT) * 1000))


class Caller:
    """Gives a function what it asks for. Raises a TypeError or ValueError if it cannot take a question."""

    def __init__(
        self, function: Callable[..., Any], options: dict[str, Any], corpus: Callable[[], Any]
    ) -> None:
        self._function, self._options, self._corpus = function, options, corpus
        signature = inspect.signature(function)
        takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        # A function may have these names in use already, for the question or for an option.
        in_use = {*list(signature.parameters)[:1], *options}.intersection(_OF_SOME_CASES)
        offered = (name for name in OFFERED if name not in in_use)
        self.wanted = [n for n in offered if n in signature.parameters or (takes_any and n != "corpus")]
        self._required = {name for name, p in signature.parameters.items() if p.default is p.empty}
        signature.bind("question", **dict.fromkeys(self.wanted), **options)

    def prepared(self, query: dict[str, Any]) -> Callable[[], Any]:
        as_of = query["as_of"] and date.fromisoformat(query["as_of"])
        offered: dict[str, Any] = {"context": None, "history": []} | query | {"as_of": as_of}
        arguments = {
            name: self._corpus() if name == "corpus" else offered[name]
            for name in self.wanted
            # Where the case has none, the function keeps its own default.
            if name not in _OF_SOME_CASES or name in query or name in self._required
        }
        options = copy.deepcopy(self._options) if self._options else {}
        return partial(self._function, query["question"], **arguments, **options)


class _Watchdog:
    """Ends the process if a call is stuck. Arming starts a thread, so quick calls share one."""

    def __init__(self, seconds: float, output: IO[str]) -> None:
        self._seconds, self._output, self._armed_at = seconds, output, -inf

    def arm(self) -> None:
        if time.monotonic() >= self._armed_at + _SECONDS_ARMED:
            self._armed_at = time.monotonic()
            faulthandler.dump_traceback_later(self._seconds, exit=True, file=self._output)

    def disarm(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        self._armed_at = -inf


class _Worker:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._sending = connection, threading.RLock()
        self._watcher = _Watcher(self._send)
        self._setup = json.loads(connection.recv_bytes())
        self._loop: Any = None
        self._corpus = cache(self._load_corpus)

    def serve(self) -> None:
        with Path(os.devnull).open("w") as nowhere:
            sys.path.insert(0, self._setup["root"])
            self._watcher.install()
            with suppress(EOFError, ConnectionError):
                is_loaded = self._load()
                watchdog = _Watchdog(self._setup["timeout"] + _SECONDS_OF_GRACE, nowhere)
                while is_loaded:
                    if not has_message(self._connection, _SECONDS_ARMED):
                        watchdog.disarm()
                    query = json.loads(self._connection.recv_bytes())
                    watchdog.arm()
                    if len(reply := json.dumps(self._call(query)).encode()) > select.PIPE_BUF:
                        watchdog.disarm()  # Sending this may have to wait for the parent.
                    with self._sending:
                        self._connection.send_bytes(reply)
        # A thread that the function left running would keep the process alive.
        faulthandler.dump_traceback_later(_SECONDS_OF_GRACE, exit=True, file=os.open(os.devnull, os.O_WRONLY))

    def _send(self, *message: Any) -> None:
        with self._sending:
            self._connection.send_bytes(json.dumps(message).encode())

    def _load(self) -> bool:
        module, _, name = self._setup["function"].partition(":")
        try:
            function = getattr(import_module(module), name)
        except BaseException as error:
            self._send("unloadable", *self._described(error))
            return False
        try:
            self._caller = Caller(function, self._setup["options"], self._corpus)
        except (TypeError, ValueError) as error:
            self._send("uncallable", str(error))
            return False
        self._secrets = self._current_secrets()
        if "corpus" in self._caller.wanted:
            self._send("saw", "corpus")
            self._corpus()
        self._send("ready", self._caller.wanted)
        return True

    def _load_corpus(self) -> Any:
        with self._watcher.paused():
            from fineval_repro.corpus.library import Corpus
            from fineval_repro.format.documents import Document
            from fineval_repro.store import Store

            documents = [Document.model_validate_json(line) for line in self._setup["documents"]]
        return Corpus(documents, Store(Path(self._setup["store"])).get)

    def _call(self, query: dict[str, Any]) -> tuple[Any, ...]:
        call, started = self._caller.prepared(query), time.perf_counter_ns()
        try:
            value = self._awaited(call())
        except BaseException as error:  # Even sys.exit only fails its call.
            return "raised", (time.perf_counter_ns() - started) // 1000, *self._described(error)
        elapsed = (time.perf_counter_ns() - started) // 1000
        try:
            return "returned", elapsed, self._secrets.clean_answer(value)
        except Exception:  # Reading the user's objects runs the user's code.
            return "unwritable", elapsed

    def _awaited(self, value: Any) -> Any:
        if not inspect.iscoroutine(value):
            return value
        # One loop for all calls, since a client that the function keeps belongs to its loop.
        self._loop = self._loop or import_module("asyncio").new_event_loop()
        return self._loop.run_until_complete(value)

    def _current_secrets(self) -> Secrets:
        """The code may have set more of them, as dotenv does."""
        with self._watcher.paused():
            return Secrets(self._setup["secrets"], and_by_name=True)

    def _described(self, error: BaseException) -> tuple[str, str]:
        """Its type, and its traceback without our frames and without secrets."""
        secrets = self._current_secrets()
        with self._watcher.paused():
            told = traceback.TracebackException.from_exception(error)
            told.stack[:] = [
                f
                for f in told.stack
                if not f.filename.startswith(_OUR_CODE) and "importlib" not in f.filename
            ]
            return type(error).__name__, secrets.clean_error("".join(told.format()))


if __name__ == "__main__":
    _Worker(Connection(int(sys.argv[1]))).serve()
