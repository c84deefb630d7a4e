"""Large runs, against the last release on the same inputs."""

import shutil
from collections.abc import Callable
from typing import Any

from benchmarks.speed.bench import PROGRAMS, Bench
from benchmarks.speed.processes import Costs, require
from benchmarks.speed.project import PYTHON_TARGET, Project, check_pass_rate, evaluation

_RECORDED = {"name": "system", "kind": "recorded", "path": "answers.jsonl"}


def _side_by_side(bench: Bench, measure: Callable[[Bench], Costs]) -> Costs:
    return measure(bench) | {f"{name}, released": cost for name, cost in measure(bench.released()).items()}


def _asked(bench: Bench, cases: int, target: dict[str, Any]) -> tuple[Project, Costs]:
    project = Project.of(bench, inputs := evaluation(bench, cases), target)
    shutil.copy(PROGRAMS / "system.py", project.root)
    shutil.copy(inputs / "answers.jsonl", project.root)
    cost = project.stages(last="run")["stage run"]
    project.check_calls(cases)
    return project, {"run": cost}


def recorded(bench: Bench) -> Costs:
    """The run, and then the commands that read its archive."""

    def measure(side: Bench) -> Costs:
        project, costs = _asked(side, cases := bench.scaled(100_000), _RECORDED)
        project.stages(first="score")
        project.check_scores(cases)
        archive, run = project.archive, project.command
        return costs | {
            "verify": run("verify", archive),
            "report": run("report", archive, "--out", side.work / "report", says="report.html"),
            "compare": run("compare", archive, archive),
        }

    return _side_by_side(bench, measure)


def python(bench: Bench) -> Costs:
    return _side_by_side(bench, lambda side: _asked(side, bench.scaled(100_000), PYTHON_TARGET)[1])


def bm25(bench: Bench) -> Costs:
    passages = []

    def measure(side: Bench) -> Costs:
        project, costs = _asked(side, bench.scaled(10_000), {"name": "system", "kind": "bm25"})
        passages.append([row["value"]["citations"] for row in project.rows("run", "private/answers.jsonl")])
        return costs

    costs = _side_by_side(bench, measure)
    require(passages[0] == passages[1], "The two versions found other passages.")
    return costs


def grade(bench: Bench) -> Costs:
    inputs = evaluation(bench, cases := bench.scaled(100_000))

    def measure(side: Bench) -> Costs:
        graded = side.run("fineval-repro", "grade", inputs / "suite.csv", inputs / "answers.jsonl", "--json")
        check_pass_rate(graded.output.count('"passed": true') / cases)
        return {"grade": graded.cost}

    return _side_by_side(bench, measure)
