"""Where extraction runs: on this machine's cores, or on the Dask cluster that the environment names."""

import os
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from fineval_repro.cores import core_count
from fineval_repro.errors import InputError

SCHEDULER = "FINEVAL_DASK_SCHEDULER"
_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 120


class Workers(NamedTuple):
    executor: Executor
    slots: int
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
