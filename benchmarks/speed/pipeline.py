"""The pipeline and its calls, against Inspect, a bare HTTP client and DVC alone."""

import json
import shutil
import sys
from collections.abc import Callable
from itertools import pairwise
from statistics import median

from benchmarks.speed.bench import PROGRAMS, Bench
from benchmarks.speed.processes import Cost, Costs, require
from benchmarks.speed.project import STAGES, Project, check_pass_rate, evaluation, http_target, serving


def whole_repro(bench: Bench, size: int) -> Costs:
    inputs = evaluation(bench, cases := bench.scaled(size))
    with serving(inputs) as url:
        project = Project.of(bench, inputs, http_target(url))
        costs = {"ours": project.repro(), "inspect": _inspect(project, url, cases, "--max-samples", 1)}
    project.check_scores(cases)
    return costs


def _inspect(project: Project, url: str, cases: int, *options: object, task: str = "evaluation") -> Cost:
    """Of the same suite and API."""
    bench, inspect = project.bench, project.bench.peer("inspect")
    shutil.copy(PROGRAMS / "inspect_task.py", bench.work)
    shutil.rmtree(bench.work / "logs", ignore_errors=True)
    cost = bench.run(
        inspect, "eval", f"inspect_task.py@{task}", "-T", f"suite={project.root / 'suite.csv'}",
        "-T", f"url={url}/ask", "--model", "none", "--display", "none", "--log-dir", "logs", *options,
    ).cost  # fmt: skip
    # Inspect exits with 0 when its task fails.
    log = next(bench.work.glob("logs/*.eval"))
    header = json.loads(bench.run(inspect, "log", "dump", "--header-only", log).output)
    require(header["status"] == "success", f"Inspect failed: {header.get('error')}")
    require(header["results"]["completed_samples"] == cases, "Inspect left out cases.")
    if cases >= 100:
        check_pass_rate(header["results"]["scores"][0]["metrics"]["accuracy"]["value"])
    return cost


def trial(bench: Bench) -> Costs:
    """Five cases of a thousand, in a project that has never run."""
    with serving(inputs := evaluation(bench, 1000)) as url:
        project = Project.of(bench, inputs, http_target(url))
        ours = project.command("try", "--limit", 5, says="Tried 5 cases")
        return {"ours": ours, "inspect": _inspect(project, url, 5, "--limit", 5)}


def one_edit(bench: Bench) -> Costs:
    inputs = evaluation(bench, cases := bench.scaled(10_000))
    with serving(inputs) as url:
        project = Project.of(bench, inputs, http_target(url) | {"revision": 1})
        project.repro()
        _inspect(project, url, cases, task="cached")
        suite = project.root / "suite.csv"
        suite.write_text(suite.read_text().replace("?,", "? Be brief.,", 1))
        costs = {
            "ours": project.repro(says=", 1 to make"),
            "inspect": _inspect(project, url, cases, task="cached"),
        }
    cached = sum(path.is_file() for path in bench.work.glob("home/.cache/inspect_ai/generate/**/*"))
    require(cached == cases + 1, f"Inspect's cache has {cached} calls.")
    return costs


def concurrent_calls(bench: Bench) -> Costs:
    inputs, delay, at_once = evaluation(bench, cases := bench.scaled(10_000)), 0.1, 256
    with serving(inputs, delay) as url:
        project = Project.of(bench, inputs, http_target(url), run={"concurrency": at_once})
        stage = project.stages(last="run")["stage run"]
        project.check_calls(cases)
        shutil.rmtree(project.root / "work")
        shutil.rmtree(bench.work / "store")
        whole = project.repro()
        theirs = _inspect(project, url, cases, "--max-samples", at_once)
    project.check_scores(cases)
    return {"run": stage, "ideal": Cost(cases * delay / at_once), "ours": whole, "inspect": theirs}


def added_latency(bench: Bench) -> Costs:
    inputs = evaluation(bench, cases := bench.scaled(1000))
    with serving(inputs) as url:
        project = Project.of(bench, inputs, http_target(url))
        project.stages(last="run")
        bare = bench.run(
            bench.peer("python"), PROGRAMS / "session_loop.py", inputs / "suite.csv", f"{url}/ask"
        )
    project.check_calls(cases)
    recorded = median(row["latency_us"] for row in project.rows("run", "captures.jsonl"))
    return {"ours": Cost(recorded / 1e6), "session": Cost(float(bare.output))}


def nothing_changed(bench: Bench) -> Costs:
    """DVC's own no-op is that of a chain of as many stages, each of which copies one small file."""
    plain = bench.work / "plain"
    bench.run("git", "init", plain)
    bench.run("dvc", "init", cwd=plain)
    bench.run("dvc", "config", "core.check_update", "false", cwd=plain)
    (plain / "start").write_text("start")
    stages = {
        name: {"cmd": f"cp {before} {name}", "deps": [before], "outs": [{name: {"cache": False}}]}
        for before, name in pairwise(("start", *STAGES))
    }
    (plain / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    bench.run("dvc", "repro", cwd=plain)
    inputs = evaluation(bench, bench.scaled(1000))
    with serving(inputs) as url:
        project = Project.of(bench, inputs, http_target(url))
        project.repro()
        return {
            "ours": project.repro(says="Stage 'check' didn't change"),
            "dvc": bench.run("dvc", "repro", cwd=plain, says="up to date").cost,
        }


def full_store(bench: Bench) -> Costs:
    def daily(when: str) -> Costs:
        def quickest(cost: Callable[[], Cost]) -> Cost:
            return min(cost() for _ in range(3))

        return {
            f"status {when}": quickest(lambda: project.command("status", says="0 to make")),
            f"repro {when}": quickest(lambda: project.repro(says="Stage 'check' didn't change")),
        }

    with serving(inputs := evaluation(bench, 1000)) as url:
        project = Project.of(bench, inputs, http_target(url) | {"revision": 1})
        project.repro()
        before = daily("before")
        bench.run(sys.executable, PROGRAMS / "many_calls.py", bench.scaled(1_000_000))
        return before | daily("after")
