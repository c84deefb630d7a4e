"""Calling a function in a child process, so that a crash or a hang in native code costs only that call.

Each calling thread keeps one child and replaces it when it dies. The standard process pool cannot serve:
one dead child fails all of its calls, and it cannot be started inside a Dask worker.
"""

import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from fineval_repro import limits
from fineval_repro.errors import InputError

T = TypeVar("T")

# A small PDF can unfold into more than the machine has, and the others need their share.
_MOST_MEMORY = 4096 * limits.MIB

_this_thread = threading.local()


def call_isolated(function: Callable[..., T], *arguments: Any, seconds: float) -> T:
    """The function's result. Any failure of it is an InputError that says what happened."""
    child = getattr(_this_thread, "child", None)
    if child is None or child.process.poll() is not None:
        child = _this_thread.child = _Child()
    failure, result = child.call(function, arguments, seconds)
    if failure:
        raise InputError(failure)
    return cast(T, result)


class _Child:
    def __init__(self) -> None:
        # -P keeps the project's own files from shadowing modules.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        weakref.finalize(self, _stop, self.process)

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
        assert self.process.stdin and self.process.stdout
        started = time.monotonic()
        try:
            pickle.dump((function, arguments, seconds), self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            code = self.process.wait()
        if time.monotonic() - started >= seconds:
            return f"its extractor was stopped after {seconds:g} seconds", None
        return f"its extractor crashed ({f'signal {-code}' if code < 0 else f'exit code {code}'})", None


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError), process:
        pass  # Leaving the block closes the pipes and waits.


def _serve() -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # A lower limit is set already.
            resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
        # A core dump would leave a private document in the project's folder.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Whatever a library prints must not land among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), replies)
        replies.flush()


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
    # This watchdog ends the process even while native code holds the interpreter, or the parent is gone.
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        return None, function(*arguments)
    except InputError as error:
        return error.message, None
    except Exception as error:
        return f"its extractor failed ({type(error).__name__}: {error})", None
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    _serve()
