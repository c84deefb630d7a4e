"""The pipeline and its calls, against Inspect, a bare HTTP client and DVC alone."""

import json
import shutil
from itertools import pairwise
from statistics import median

from benchmarks.speed.bench import PROGRAMS, Bench
from benchmarks.speed.processes import Cost, Costs, require
from benchmarks.speed.project import STAGES, Project, check_pass_rate, evaluation, http_target, serving


def whole_repro(bench: Bench, size: int) -> Costs:
    inputs = evaluation(bench, cases := bench.scaled(size))
    inspect = bench.peer("inspect")
    shutil.copy(PROGRAMS / "inspect_task.py", bench.work)
    with serving(inputs) as url:
        project = Project.of(bench, inputs, http_target(url))
        ours = project.repro()
        theirs = bench.run(
            inspect, "eval", "inspect_task.py", "-T", f"suite={inputs / 'suite.csv'}", "-T", f"url={url}/ask",
            "--model", "none", "--display", "none", "--max-samples", 1, "--log-dir", "logs",
        ).cost  # fmt: skip
    project.check_scores(cases)
    # Inspect exits with 0 when its task fails.
    log = next(bench.work.glob("logs/*.eval"))
    header = json.loads(bench.run(inspect, "log", "dump", "--header-only", log).output)
    require(header["status"] == "success", f"Inspect failed: {header.get('error')}")
    require(header["results"]["completed_samples"] == cases, "Inspect left out cases.")
    check_pass_rate(header["results"]["scores"][0]["metrics"]["accuracy"]["value"])
    return {"ours": ours, "inspect": theirs}


def concurrent_calls(bench: Bench) -> Costs:
    inputs, delay, at_once = evaluation(bench, cases := bench.scaled(1000)), 0.1, 32
    with serving(inputs, delay) as url:
        project = Project.of(bench, inputs, http_target(url), run={"concurrency": at_once})
        ours = project.stages(last="run")["stage run"]
    project.check_calls(cases)
    return {"ours": ours, "ideal": Cost(cases * delay / at_once)}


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
