import os
import subprocess
import sys

import psutil
import pytest

from fineval_repro.cores import core_count

pytestmark = pytest.mark.skipif(core_count() < 2 or sys.platform != "linux", reason="needs Linux, two cores")

WAITS_FOR_EVER = """
import time
from fineval_repro.cores import map_in_processes
for _ in map_in_processes(time.sleep, [0, 600, 600], 2):
    print(flush=True)
"""


def test_scoring_on_two_cores_gives_the_digest_of_scoring_on_one(project):
    cases = [
        {
            "id": n,
            "question": "What was revenue for 2023?",
            "expected": f"${n} million",
            "source_doc": "acme-2023",
        }
        | {"gold_snippet": "strong demand for cordless drills"}
        for n in range(650)
    ]
    project.set_cases(cases)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        on_one = project.run_until("score").api.digest("score")
    finally:
        os.sched_setaffinity(0, cores)
    project.api.forget_result("score")
    project.command("stage", "score")
    assert project.api.digest("score") == on_one


def test_workers_do_not_outlive_a_killed_parent():
    with subprocess.Popen([sys.executable, "-c", WAITS_FOR_EVER], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        workers = psutil.Process(parent.pid).children()
        parent.kill()
        # The pipe closes once every process that holds it has gone.
        parent.communicate(timeout=30)
    assert len(workers) >= 2
