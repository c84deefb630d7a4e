"""The wall time and peak memory of a whole process, with all that it starts."""

import os
import resource
import shlex
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple, Self

import psutil

MIB = 1024 * 1024


class BenchmarkError(Exception):
    """The work was not done, or not done right, so its time means nothing."""


class Cost(NamedTuple):
    seconds: float
    mib: float | None = None


class Finished(NamedTuple):
    cost: Cost
    output: str


Costs = dict[str, Cost]


def require(holds: object, problem: str) -> None:
    if not holds:
        raise BenchmarkError(problem)


class MemoryWatch:
    """Samples the resident memory of a process tree. Pages that processes share count once for each."""

    def __init__(self, pid: int) -> None:
        self.peak_mib = 0.0
        self._root = psutil.Process(pid)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self) -> None:
        # Often at first, for short commands; then seldom, to take little from the cores being measured.
        pause = 0.01
        while not self._stop.wait(pause):
            pause = min(pause * 1.3, 0.2)
            with suppress(psutil.NoSuchProcess):
                tree = [self._root, *self._root.children(recursive=True)]
                self.peak_mib = max(self.peak_mib, sum(each.memory_info().rss for each in tree) / MIB)


def measure(command: Sequence[object], cwd: Path, environment: Mapping[str, str], says: str = "") -> Finished:
    """Runs a command, which must exit with 0 and print `says`."""
    words = list(map(str, command))
    with TemporaryFile("w+") as printed:
        started = time.perf_counter()
        process = subprocess.Popen(
            words, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=printed, stderr=printed
        )
        with MemoryWatch(process.pid) as watch:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        printed.seek(0)
        output = printed.read()
    told = f"`{shlex.join(words)}` in {cwd}"
    require(process.returncode == 0, f"{told} exited with {process.returncode}:\n{output[-2000:]}")
    require(says in output, f"{told} did not print {says!r}:\n{output[-2000:]}")
    # Linux's own mark catches a peak between two samples, but a child's starts at its parent's.
    is_its_own = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    mib = max(watch.peak_mib, usage.ru_maxrss / 1024 if is_its_own else 0)
    return Finished(Cost(seconds, mib or None), output)
