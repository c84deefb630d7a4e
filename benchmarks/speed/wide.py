"""Every command, as the cases, the filings and the archives grow."""

import csv
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks.speed.bench import PROGRAMS, Bench
from benchmarks.speed.extraction import PDFS, with_filings
from benchmarks.speed.inputs import read_rows
from benchmarks.speed.processes import Cost, Costs, require
from benchmarks.speed.project import PYTHON_TARGET, Project, check_pass_rate, evaluation, http_target, serving


def startup(bench: Bench) -> Costs:
    commands = (["--help"], ["init", "blank"], ["init", "demo", "--example", "demo"], ["keygen", "key"])
    costs = {" ".join(words): bench.run("fineval-repro", *words).cost for words in commands}
    return costs | {"repro of the demo": bench.run("fineval-repro", "repro", cwd=bench.work / "demo").cost}


def cases(bench: Bench, size: int) -> Costs:
    from benchmarks.speed.browser import pages  # Only this benchmark needs Playwright.

    inputs = evaluation(bench, count := bench.scaled(size))
    with serving(inputs) as url:
        project = Project.of(bench, inputs, http_target(url) | {"revision": 1})
        costs = project.stages() | _daily_commands(project)
        timed = bench.run(
            sys.executable, PROGRAMS / "from_python.py", inputs / "answers.jsonl", cwd=project.root
        )
    costs |= {name: Cost(seconds) for name, seconds in json.loads(timed.output.splitlines()[-1]).items()}
    project.check_scores(count)
    graded = bench.run("fineval-repro", "grade", inputs / "suite.csv", inputs / "answers.jsonl", "--json")
    check_pass_rate(graded.output.count('"passed": true') / count)
    return costs | {"grade --json": graded.cost} | _archive_commands(project) | pages(project, count)


def targets(bench: Bench, size: int) -> Costs:
    """All kinds but http, whose figures are those of the stages in `cases`."""
    inputs, costs = evaluation(bench, count := bench.scaled(size)), {}
    with serving(inputs) as url:
        project = Project.of(bench, inputs, http_target(url))
        shutil.copy(PROGRAMS / "system.py", project.root)
        shutil.copy(inputs / "answers.jsonl", project.root)
        project.stages(last="suite")
        kinds: list[dict[str, Any]] = [
            {"kind": "lexical"},
            {"kind": "bm25"},
            {"kind": "openai", "url": f"{url}/v1", "model": "instant", "retriever": "bm25"},
            {"kind": "recorded", "path": "answers.jsonl"},
            PYTHON_TARGET,
        ]
        for target in kinds:
            project.set_params(targets=[{"name": "system", **target}])
            project.command("stage", "plan")
            costs |= {f"{target['kind']}: {s}": cost for s, cost in project.stages("ingest", "run").items()}
            project.check_calls(count)
    return costs


def filings(bench: Bench, size: int) -> Costs:
    """Both baselines on real PDFs, with FinanceBench's questions about the companies among them."""
    project = with_filings(bench, PDFS, count := bench.scaled(size))
    costs = {"pin": project.command("pin", "documents", says=f"{count:,} added")}
    project.list_documents()
    companies = {path.stem.split("_")[0] for path in (project.root / "documents").iterdir()}
    questions = [
        (row["financebench_id"], row["question"], row["answer"], company)
        for row in read_rows(bench.data("financebench/financebench_open_source.jsonl")[0])
        if (company := row["doc_name"].split("_")[0]) in companies
    ]
    with (project.root / "suite.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "question", "expected", "company"), *questions])
    costs |= project.stages()
    project.check_calls(2 * len(questions))
    return costs | _archive_commands(project)


def archives(bench: Bench, size: int) -> Costs:
    """Each archive is a real run of 100 cases, on another revision of the system."""
    count = bench.scaled(size)
    project = Project.of(bench, evaluation(bench, 100), PYTHON_TARGET)
    shutil.copy(PROGRAMS / "system.py", project.root)

    def make(folder: Path) -> None:
        bench.run(sys.executable, PROGRAMS / "many_runs.py", count, cwd=project.root)
        (project.root / "runs").rename(folder)
        shutil.rmtree(project.root / "work")
        shutil.rmtree(bench.work / "store")

    shutil.copytree(bench.made_once(f"archives-{count}", make), project.root / "runs", dirs_exist_ok=True)
    project.set_params(targets=[PYTHON_TARGET])
    project.commit()
    first = bench.run("fineval-repro", "history", "--json", cwd=project.root)
    found = sum(len(timeline["runs"]) for timeline in json.loads(first.output)["timelines"])
    require(found == count, f"`history` shows {found} of {count} runs.")
    return {
        "history, the first time": first.cost,
        "history, again": project.command("history"),
        "history --out": project.command("history", "--out", bench.work / "history", says="history.html"),
        "dvc repro": project.repro(),
        "dvc repro, nothing changed": project.repro(says="Stage 'check' didn't change"),
    }


def _daily_commands(project: Project) -> Costs:
    run, work = project.command, project.bench.work
    costs = {
        "status": run("status", says="0 to make"),
        "try --limit 5": run("try", "--limit", 5, says="Tried 5 cases"),
        "show CASE": run("show", "latest", "case-7", says="For memo 7"),
        "push": run("push", work / "remote", says="Pushed"),
        "gc": run("gc", says="Freed"),
    }
    empty = ("env", f"FINEVAL_STORE={work / 'empty'}", "fineval-repro")
    pulled = project.bench.run(*empty, "pull", work / "remote", cwd=project.root, says="Pulled")
    return costs | {"pull": pulled.cost}


def _archive_commands(project: Project) -> Costs:
    archive, work, run = project.archive, project.bench.work, project.command
    return {
        "verify": run("verify", archive),
        "verify --originals": run("verify", archive, "--originals"),
        "disclose": run("disclose", archive, "--nonce", "seed", "--out", work / "openings", says="Opened"),
        "report": run("report", archive, "--out", work / "report", says="report.html"),
        "compare": run("compare", archive, archive),
        "history": run("history"),
        "export --zip": run("export", archive, "--zip", says=".zip"),
    }
