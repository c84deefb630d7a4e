"""Importing logs that the current Inspect has just written, so that a change to its format shows."""

import json
import shutil

from benchmarks.speed.bench import PROGRAMS, Bench
from benchmarks.speed.processes import Costs, require
from benchmarks.speed.project import evaluation, serving

_FRESH_CASES = 100


def logs(bench: Bench, size: int) -> Costs:
    """The large log is the fresh one's samples over and over, under other IDs."""
    inputs, inspect = evaluation(bench, _FRESH_CASES), bench.peer("inspect")
    shutil.copy(PROGRAMS / "inspect_task.py", bench.work)
    with serving(inputs) as url:
        bench.run(
            inspect, "eval", "inspect_task.py", "-T", f"suite={inputs / 'suite.csv'}", "-T", f"url={url}/ask",
            "--model", "none", "--display", "none", "--log-dir", "logs",
        )  # fmt: skip
    fresh = next(bench.work.glob("logs/*.eval"))
    dump = json.loads(bench.run(inspect, "log", "dump", fresh).output)
    bench.run("fineval-repro", "init", "fresh", "--from", fresh)
    bench.run("fineval-repro", "repro", cwd=bench.work / "fresh")
    [ours] = json.loads((bench.work / "fresh/metrics.json").read_text()).values()
    theirs = dump["results"]["scores"][0]["metrics"]["accuracy"]["value"]
    require(abs(ours["best_passed"] - theirs) < 1e-6, f"Inspect printed {theirs}, and we imported {ours}.")

    samples, count = dump.pop("samples"), bench.scaled(size)
    with (large := bench.work / "large.json").open("w") as file:
        file.write(json.dumps(dump)[:-1] + ', "samples": [\n')
        for number in range(count):
            file.write(",\n" * bool(number) + json.dumps(samples[number % len(samples)] | {"id": number}))
        file.write("]}")
    done = bench.run("fineval-repro", "init", "large", "--from", large, says=f"Imported {count:,} cases")
    return {"init --from an Inspect log": done.cost}
