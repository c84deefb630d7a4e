"""A project, driven through the command line as a user drives it, and the API that it calls."""

import hashlib
import json
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from benchmarks.speed.bench import PROGRAMS, Bench
from benchmarks.speed.inputs import LABELS, read_rows, write_evaluation
from benchmarks.speed.processes import Cost, Costs, require

STAGES = ("plan", "fetch", "normalize", "suite", "ingest", "run", "score", "export", "check")
PYTHON_TARGET = {"name": "system", "kind": "python", "function": "system:answer"}


def evaluation(bench: Bench, cases: int) -> Path:
    return bench.made_once(f"cases-{cases}", lambda folder: write_evaluation(folder, cases))


@contextmanager
def serving(inputs: Path, delay: float = 0) -> Iterator[str]:
    """The address of a loopback API that gives the evaluation's answers."""
    command = [sys.executable, str(PROGRAMS / "api.py"), str(inputs / "answers.jsonl"), str(delay)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout and server.stdout.readline().strip()
            require(port, "The loopback API did not start.")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def http_target(url: str) -> dict[str, Any]:
    return {"name": "system", "kind": "http", "url": f"{url}/ask"}


class Project:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.root = bench, bench.work / "project"
        self._params: dict[str, Any] = {"name": "benchmark", "sources": "sources.yaml", "suite": "suite.csv"}
        bench.run("fineval-repro", "init", self.root)

    @classmethod
    def of(cls, bench: Bench, inputs: Path, target: dict[str, Any], **params: Any) -> Self:
        project = cls(bench)
        shutil.copytree(inputs / "documents", project.root / "documents")
        shutil.copy(inputs / "suite.csv", project.root)
        project.list_documents()
        project.set_params(targets=[target], labels=LABELS, **params)
        project.commit()
        return project

    def set_params(self, **sections: Any) -> None:
        self._params |= sections
        (self.root / "params.yaml").write_text(json.dumps(self._params))

    def list_documents(self) -> None:
        """Pins all of documents/. A file's name starts with its company's."""
        entries = [
            {
                "document_id": path.stem,
                "company": path.stem.split("_")[0],
                "path": f"documents/{path.name}",
                "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
            }
            for path in sorted((self.root / "documents").iterdir())
        ]
        (self.root / "sources.yaml").write_text(json.dumps({"documents": entries}, indent=1))

    def commit(self) -> None:
        self.bench.run("git", "add", "--all", cwd=self.root)
        self.bench.run("git", "commit", "--quiet", "--message", "Set up", cwd=self.root)

    def command(self, *arguments: object, says: str = "") -> Cost:
        return self.bench.run("fineval-repro", *arguments, cwd=self.root, says=says).cost

    def repro(self, says: str = "") -> Cost:
        return self.bench.run("dvc", "repro", cwd=self.root, says=says).cost

    def stages(self, first: str = "plan", last: str = "check") -> Costs:
        names = STAGES[STAGES.index(first) : STAGES.index(last) + 1]
        return {f"stage {name}": self.command("stage", name) for name in names}

    @property
    def archive(self) -> Path:
        manifest = json.loads((self.root / "work/export/manifest.json").read_text())
        return self.root / "runs" / str(manifest["archive_id"])

    def rows(self, stage: str, name: str) -> Iterator[dict[str, Any]]:
        """Of a public file of the stage's last result."""
        digest = (self.root / "work" / stage / "digest").read_text().strip()
        found = list((self.bench.work / "store").glob(f"stages/{stage}/{digest}/*/{name}"))
        require(found, f"The store has no {name} of {stage}.")
        return read_rows(found[0])

    def check_calls(self, calls: int) -> None:
        errors = Counter(row["error"] is not None for row in self.rows("run", "captures.jsonl"))
        require(errors == {False: calls}, f"Of {calls} calls, only {errors[False]} were answered.")

    def check_scores(self, calls: int) -> None:
        self.check_calls(calls)
        passed = [bool(row["passed"]) for row in read_rows(self.archive / "score/scores.jsonl")]
        require(len(passed) == calls, f"The archive has {len(passed)} scores for {calls} calls.")
        check_pass_rate(sum(passed) / calls)


def check_pass_rate(rate: float) -> None:
    require(0.5 < rate < 0.95, f"{rate:.0%} passed, though about 75% of the answers are right.")
