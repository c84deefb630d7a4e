"""Spreading Python work over this machine's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_processes(function: Callable[[T], U], items: Iterable[T], most_processes: int) -> Iterator[U]:
    """Like `map`: in order, taking items only as needed. With under two processes, it is `map`."""
    processes = min(core_count(), most_processes)
    if processes < 2:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ProcessPoolExecutor

    with ProcessPoolExecutor(processes, initializer=_serve_the_parent) as pool:
        pending: deque[Future[U]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * processes:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _serve_the_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    import multiprocessing
    import signal
    import threading

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
