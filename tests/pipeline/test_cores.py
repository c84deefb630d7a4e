import os
import re
import shutil
import subprocess
import sys

import psutil
import pytest

from fineval_repro.cores import core_count
from tests.support.publisher import Forgery

pytestmark = pytest.mark.skipif(core_count() < 2 or sys.platform != "linux", reason="needs Linux, two cores")

WAITS_FOR_EVER = """
import time
from fineval_repro.cores import spread
for _ in spread(lambda _: time.sleep(0.05), range(100_000), 1):
    print(flush=True)
"""


def test_two_cores_give_the_run_and_the_score_that_one_gives(project):
    cases = [
        {
            "id": n,
            "question": "What was revenue for 2023?",
            "expected": f"${n} million",
            "source_doc": "acme-2023",
        }
        | {"gold_snippet": "strong demand for cordless drills"}
        for n in range(850)
    ]
    project.set_cases(cases)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        on_one = [project.run_until("score").api.digest(stage) for stage in ("run", "score")]
    finally:
        os.sched_setaffinity(0, cores)
    for stage in ("run", "score"):
        project.api.forget_result(stage)
        project.command("stage", stage)
    assert [project.api.digest(stage) for stage in ("run", "score")] == on_one


def test_workers_do_not_outlive_a_killed_parent():
    with subprocess.Popen([sys.executable, "-c", WAITS_FOR_EVER], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        workers = psutil.Process(parent.pid).children()
        parent.kill()
        # The pipe closes once every process that holds it has gone.
        parent.communicate(timeout=30)
    assert workers


def in_a_process(code):
    """pytest's own threads would keep the work on one core."""
    script = f"import os\nfrom fineval_repro.cores import spread\nparent = os.getpid()\n{code}"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_results_come_in_order_from_several_processes():
    done = in_a_process(
        "found = list(spread(lambda some: (os.getpid(), list(some)), range(95), 10))\n"
        "print(len({pid for pid, _ in found}) > 1, sum((some for _, some in found), []) == list(range(95)))"
    )
    assert done.stdout == "True True\n"


def test_the_work_of_a_helper_that_dies_is_done_by_the_caller():
    done = in_a_process(
        "first = lambda some: some[0] if os.getpid() == parent or some[0] < 3 else os._exit(1)\n"
        "print(*spread(first, range(8), 1))"
    )
    assert done.stdout == "0 1 2 3 4 5 6 7\n"


def test_an_error_in_a_helper_is_raised_once_by_the_caller():
    done = in_a_process("list(spread(lambda some: 1 / (some[0] - 1), range(8), 1))")
    assert done.stderr.count("ZeroDivisionError") == 1


def test_a_forged_row_is_found_whichever_process_checks_it(project, tmp_path):
    project.set_cases([{"id": f"c{n}", "question": "How many?", "expected": "9"} for n in range(900)])
    forgery = Forgery(shutil.copytree(project.run_until("export").archive, tmp_path / "forged"))
    for case in ("c0", "c250", "c899"):
        forgery.set("score/scores.jsonl", case, "lexical", passed=True)
    findings = project.command("verify", forgery.rehash(), expect=1).stdout
    assert re.findall(r"case (\w+), target lexical, repeat 1: passed is true", findings) == [
        "c0",
        "c250",
        "c899",
    ]


@pytest.mark.parametrize(
    "hindrance",
    ["import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)", "os.fork = lambda: os.close(-1)"],
    ids=["children are not waited for", "no process can be had"],
)
def test_the_work_is_done_whatever_becomes_of_the_processes(hindrance):
    done = in_a_process(f"{hindrance}\nprint(*spread(sum, range(8), 2))")
    assert (done.stdout, done.stderr) == ("1 5 9 13\n", "")
