"""Extracting a corpus, here or on a Dask cluster: each distinct document once, and none that is cached."""

import json
import os
import warnings
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fineval_repro import limits, versions
from fineval_repro.cores import core_count
from fineval_repro.corpus.extractors.job import Job, Measures, extract
from fineval_repro.corpus.isolation import call_isolated
from fineval_repro.errors import InputError
from fineval_repro.files import write_file
from fineval_repro.format.hashing import fingerprint
from fineval_repro.messages import track
from fineval_repro.store import Store

SCHEDULER = "FINEVAL_DASK_SCHEDULER"
_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 120


class Workers(NamedTuple):
    executor: Executor
    at_once: int
    """How many tasks run at once."""


def open_workers() -> AbstractContextManager[Workers]:
    address = os.environ.get(SCHEDULER)
    return _cluster(address) if address else local_workers()


@contextmanager
def local_workers() -> Iterator[Workers]:
    cores = core_count()
    executor = ThreadPoolExecutor(cores)
    try:
        yield Workers(executor, cores)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise InputError(
            f"{SCHEDULER} is set, and Dask is not installed.",
            hint="Install fineval-repro[dask], or unset it.",
        ) from None
    hint = "Start the scheduler and its workers, or unset it to extract on this machine."
    try:
        # Given a malformed address, the client would hang and then print a traceback.
        get_address_host_port(address)
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the scheduler that {SCHEDULER} names: {error}", hint=hint) from error
    with client, warnings.catch_warnings():
        # Documents travel inside their tasks on purpose: the workers share no disk with us.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The scheduler that {SCHEDULER} names has no worker.", hint=hint) from error
        yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))


# An extractor gets this long, which is some fifty times what a filing needs.
SECONDS_PER_DOCUMENT = 60
SECONDS_PER_MIB = 20

_installed = cache(versions.extraction)
_FOR_HTML = ("lxml", "tinycss2", "cssselect2")
_LIBRARIES = {
    "pdf": ("pypdfium2",),
    "html": _FOR_HTML,
    "edgar": _FOR_HTML,
    "docx": ("lxml", "python-docx"),
    "xlsx": ("openpyxl",),
}


class Task(NamedTuple):
    size: int
    sha256: str
    job: Job

    @property
    def versions(self) -> dict[str, str]:
        """Those that decide its result."""
        used = {"extractor", *_LIBRARIES.get(self.job.media, ())}
        used |= {"pymupdf"} if self.job.pins_by_pymupdf else set()
        return {name: version for name, version in _installed().items() if name in used}


class Extraction(NamedTuple):
    text_sha256: str
    measures: Measures


class Extracted(NamedTuple):
    done: dict[Task, Extraction]
    failed: dict[Task, str]
    from_cache: frozenset[Task]


def has_pymupdf() -> bool:
    """Whether the one version is installed whose text `financial-eval-evidence/v1` pins were made from."""
    return _installed().get("pymupdf") == "1.26.7"


def extract_all(tasks: Collection[Task], store: Store) -> Extracted:
    done = {task: cached for task in tasks if (cached := _cached(task, store))}
    extracted = Extracted(done, {}, frozenset(done))
    # A long document that starts last would leave the other cores idle.
    waiting = sorted(set(tasks) - set(done), reverse=True)
    if waiting:
        for task, outcome in track(_run(waiting, store), "Extracting", len(waiting)):
            if isinstance(outcome, str):
                extracted.failed[task] = outcome
            else:
                done[task] = _keep(task, *outcome, store)
    return extracted


_Outcome = tuple[bytes, Measures] | str


def _run(tasks: list[Task], store: Store) -> Iterator[tuple[Task, _Outcome]]:
    """Only a few documents are in memory at a time: those that run, and as many that wait."""
    queue = iter(tasks)
    running: dict[Future[_Outcome], Task] = {}
    with open_workers() as (executor, at_once):
        while True:
            for task in islice(queue, 2 * at_once - len(running)):
                seconds = SECONDS_PER_DOCUMENT + SECONDS_PER_MIB * (task.size // limits.MIB)
                running[executor.submit(_work, store.get(task.sha256), task.job, task.versions, seconds)] = (
                    task
                )
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                error = future.exception()
                yield running.pop(future), f"its worker failed ({error})" if error else future.result()


def _work(data: bytes, job: Job, wanted: dict[str, str], seconds: float) -> _Outcome:
    """Runs on a worker, which may be on another machine. Text is the result or why there is none."""
    for name, version in wanted.items():
        if (found := _installed().get(name, "none")) != version:
            return f"its worker has {name} {found}, and this machine has {version}; install the same on both"
    try:
        return call_isolated(extract, data, job, seconds=seconds)
    except InputError as error:
        return error.message


def _cache_entry(task: Task, store: Store) -> Path:
    return store.root / "cache" / "extraction" / fingerprint([task.sha256, task.job, task.versions])


def _cached(task: Task, store: Store) -> Extraction | None:
    try:
        text_sha256, measures = json.loads(_cache_entry(task, store).read_bytes())
        return Extraction(text_sha256, Measures(*measures)) if store.has(text_sha256) else None
    except (FileNotFoundError, ValueError, TypeError):
        return None


def _keep(task: Task, text: bytes, measures: Measures, store: Store) -> Extraction:
    extraction = Extraction(store.put(text), measures)
    write_file(_cache_entry(task, store), json.dumps(extraction).encode())
    return extraction
