"""Spreading Python work over this machine's cores.

Helpers are forked, so they have all that the caller has, and only their results are copied. A pool would
need every input pickled, and would leave the calling process idle with all its memory.
"""

import fcntl
import os
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, NoReturn, TypeVar

from fineval_repro.messages import track

S = TypeVar("S", bound=Sequence[Any])
U = TypeVar("U")

_BATCHES_TO_REPAY_A_PROCESS = 2
_MOST_PROCESSES = 16
_PIPE_BYTES = 1 << 20
_NOT_DELIVERED = object()
# Held while the cores are in use, so that work within a batch is not spread again.
_spreading = threading.Lock()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(function: Callable[[S], U], items: S, batch: int, doing: str | None = None) -> Iterator[U]:
    """What `function` makes of each slice of `batch` items, in order. `doing` labels a progress bar.

    The function must change nothing, since it may run in another process. What a helper fails to deliver
    is done again here, so an error is raised as it would be on one core.
    """
    batches: list[Any] = [items[start : start + batch] for start in range(0, len(items), batch)]
    processes = min(core_count(), _MOST_PROCESSES, len(batches) // _BATCHES_TO_REPAY_A_PROCESS)
    with ExitStack() as stack:
        helpers: list[IO[bytes]] = []
        # A fork would copy the locks that other threads hold, and nobody would release them.
        if processes > 1 and threading.active_count() == 1 and _spreading.acquire(blocking=False):
            stack.callback(_spreading.release)
            for share in range(1, processes):
                helpers.append(stack.enter_context(_helper(function, batches[share::processes], helpers)))
        for place, each in enumerate(track(batches, doing, len(batches)) if doing else batches):
            result: Any = _NOT_DELIVERED
            if share := place % (len(helpers) + 1):
                with suppress(EOFError, pickle.UnpicklingError):
                    result = pickle.load(helpers[share - 1])
            yield function(each) if result is _NOT_DELIVERED else result


@contextmanager
def _helper(
    function: Callable[[Any], Any], batches: list[Any], others: list[IO[bytes]]
) -> Iterator[IO[bytes]]:
    """A pipe of results. Once it is closed, or the caller is killed, the helper ends at its next write."""
    reading, writing = os.pipe()
    with suppress(AttributeError, OSError):  # With room for a whole result, neither side waits for the other.
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    process = None
    try:
        with os.fdopen(reading, "rb") as results:
            # If no process can be had, the pipe is empty.
            with os.fdopen(writing, "wb") as out, suppress(OSError):
                if not (process := os.fork()):
                    _serve(function, batches, out, [results, *others])
            yield results
    finally:
        if process:
            with suppress(ChildProcessError):  # The caller's own handler may have collected it.
                os.waitpid(process, 0)


def _serve(
    function: Callable[[Any], Any], batches: list[Any], out: IO[bytes], unused: list[IO[bytes]]
) -> NoReturn:
    try:
        for pipe in unused:
            pipe.close()
        for batch in batches:
            out.write(pickle.dumps(function(batch)))
            out.flush()
    finally:
        os._exit(0)
