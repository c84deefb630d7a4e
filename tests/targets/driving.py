"""Pointing a project at a server, running a stage as a process, and reading what a run stored."""

import os
import subprocess
import sys
from contextlib import contextmanager

from fineval_repro.format.calls import ANSWERS, CAPTURES, EXCHANGES


@contextmanager
def stage_process(project, stage, **options):
    with subprocess.Popen(
        [sys.executable, "-B", "-m", "fineval_repro", "stage", stage],
        cwd=project.root,
        env=os.environ | {"FINEVAL_STORE": str(project.store)},
        stderr=subprocess.PIPE,
        text=True,
        **options,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def use_api(project, server, run=None, **settings):
    target = {"name": "api", "kind": "http", "url": f"{server.url}/ask", **settings}
    project.set_params(targets=[target], run=run or {})
    return project


def numbered_cases(project, number):
    project.set_cases([{"id": f"c{n}", "question": f"q{n}", "expected": "1"} for n in range(number)])
    return [f"q{n}" for n in range(number)]


def captures(project):
    return list(project.api.result("run").rows(CAPTURES))


def errors(project):
    return [capture.error and capture.error.kind for capture in captures(project)]


def answers(project):
    return [opening.value for opening in project.api.result("run").openings(ANSWERS)]


def exchanges(project):
    return [opening.value for opening in project.api.result("run").openings(EXCHANGES)]


def files_holding(text, *folders):
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in paths if text.encode() in path.read_bytes()]
