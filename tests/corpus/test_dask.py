import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from fineval_repro.corpus import extraction
from fineval_repro.errors import InputError
from tests.corpus.support import REPORT, add_files, pdf

distributed = pytest.importorskip("distributed")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers by name. They have a folder of their own, and know of no store."""
    folder = tmp_path_factory.mktemp("cluster")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", "scheduler.json"]

    def start(program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *common, *arguments]
        environment = {"TMPDIR": str(folder), "HOME": str(folder)}
        process = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
        closing.enter_context(process)
        closing.callback(process.kill)
        return process

    with ExitStack() as closing:
        start("scheduler", "--port", "0")
        workers = {name: start("worker", "--no-nanny", "--nthreads", "1", "--name", name) for name in "ab"}
        file = folder / "scheduler.json"
        address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]
        client = closing.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def test_a_cluster_that_loses_a_worker_midway_gives_the_local_digest(cluster, project, monkeypatch):
    client, workers = cluster
    files = {f"{n}.htm": REPORT.replace(b"<p>", b"<p>Line %d</p>" % n * 8000) for n in range(16)}
    files["a.pdf"] = pdf([["Sales", "410"]])
    add_files(project, files)
    digest = project.stages("fetch", "normalize").api.result("normalize").digest
    shutil.rmtree(project.store / "cache")
    monkeypatch.setenv("FINEVAL_DASK_SCHEDULER", client.scheduler.address)
    names = {address: info["name"] for address, info in client.scheduler_info()["workers"].items()}
    with ThreadPoolExecutor(1) as background:
        stage = background.submit(project.stages, "normalize")
        wait_until(lambda: any((project.store / "cache").glob("extraction/[0-9a-f]*")))
        busy = wait_until(lambda: [address for address, tasks in client.processing().items() if tasks])
        workers[names[busy[0]]].kill()
        assert not stage.done()
        assert stage.result().api.result("normalize").digest == digest
    assert len(client.nthreads()) == 1


def test_a_worker_with_another_extractor_is_refused(cluster, project, monkeypatch):
    monkeypatch.setenv("FINEVAL_DASK_SCHEDULER", cluster[0].scheduler.address)
    monkeypatch.setitem(extraction._installed(), "extractor", "0.1")
    with pytest.raises(InputError, match=r"its worker has extractor .* this machine has 0\.1"):
        project.stages("fetch", "normalize")


@pytest.mark.parametrize("address", ["nonsense://", "tcp://127.0.0.1"])
def test_a_malformed_scheduler_address_is_refused(project, monkeypatch, address):
    monkeypatch.setenv("FINEVAL_DASK_SCHEDULER", address)
    with pytest.raises(InputError, match="FINEVAL_DASK_SCHEDULER"):
        project.stages("fetch", "normalize")
