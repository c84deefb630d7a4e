"""Extracting a corpus: each distinct document once, the large ones first, and never one that is cached."""

import json
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fineval_repro import limits, versions
from fineval_repro.archive.hashing import fingerprint
from fineval_repro.archive.store import Store
from fineval_repro.corpus.executors import open_workers
from fineval_repro.corpus.extractors.job import Job, Measures, extract
from fineval_repro.corpus.isolation import call_isolated
from fineval_repro.errors import InputError
from fineval_repro.files import write_file
from fineval_repro.progress import track

# An extractor gets this long, which is some fifty times what a filing needs.
SECONDS_PER_DOCUMENT = 60
SECONDS_PER_MIB = 20

_installed = cache(versions.extraction)


class Task(NamedTuple):
    size: int
    sha256: str
    job: Job

    @property
    def versions(self) -> dict[str, str]:
        """Those that decide its result."""
        unused = {"lxml" if self.job.media == "pdf" else "pypdfium2"}
        unused |= set() if self.job.pins_by_pymupdf else {"pymupdf"}
        return {name: version for name, version in _installed().items() if name not in unused}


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
    with open_workers() as (executor, slots):
        while True:
            for task in islice(queue, 2 * slots - len(running)):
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
