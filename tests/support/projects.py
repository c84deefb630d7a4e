"""Projects on disk, driven as a user drives them or, for speed, stage by stage in this process."""

import csv
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from fineval_repro.files import ASKING_VARIABLE, STAGES, bundled
from fineval_repro.pipeline.project import Project
from fineval_repro.store import Store

DOCUMENTS = [
    {
        "document_id": "acme-2023",
        "company": "ACME",
        "document_type": "10-K",
        "period_end": "2023-12-31",
        "published_on": "2024-02-20",
        "text": "Acme Tools designs and sells hand tools to builders across the northern provinces.\f"
        "Revenue for 2023 was $410 million, helped by strong demand for cordless drills.",
    },
    {
        "document_id": "acme-2024",
        "company": "ACME",
        "document_type": "10-K",
        "period_end": "2024-12-31",
        "published_on": "2025-02-18",
        "text": "Acme Tools opened a second foundry during the year and closed its oldest warehouse.\f"
        "Capital expenditure in 2024 came to $37 million, most of it spent on the foundry.",
    },
    {
        "document_id": "bolt-2024",
        "company": "BOLT",
        "document_type": "10-K",
        "period_end": "2024-12-31",
        "published_on": "2025-03-03",
        "text": "Bolt Freight employed 1,250 people at year end, most of them long-haul drivers.",
    },
]
CASES = [
    {"id": "revenue", "question": "What was revenue for 2023?", "expected": "$410 million", "company": "ACME",
     "kind": "extraction", "source_doc": "acme-2023", "source_page": 2,
     "must_not_include": "any of these dozen odd words, which put the keys beyond guessing"},
    {"id": "staff", "question": "How many people were employed?", "expected": "1,250", "company": "BOLT",
     "kind": "extraction", "source_doc": "bolt-2024", "source_page": 1},
    {"id": "capex-share", "question": "What share of revenue was capital expenditure?", "expected": "9.0%",
     "company": "ACME", "kind": "arithmetic", "source_doc": "acme-2024", "source_page": 2},
    {"id": "dividend", "question": "Which dividend is planned?", "company": "BOLT", "kind": "extraction",
     "refusal_expected": "true"},
]  # fmt: skip


def command(*arguments, cwd=None, expect=0, env=None):
    """Run `fineval-repro` as a process and check its exit code."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "-m", "fineval_repro", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PATH": path, **(env or {})},
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == expect, done.stdout + done.stderr
    return done


def contents(folder):
    """Every file's bytes, by its path in the folder."""
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in sorted(folder.rglob("*")) if p.is_file()
    }


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


@dataclass
class Workspace:
    root: Path
    store: Path

    stage_command = "fineval-repro stage"

    @property
    def api(self):
        return Project(self.root, Store(self.store))

    @property
    def archive(self):
        """The archive that `export` last wrote."""
        return (
            self.root
            / "runs"
            / json.loads((self.root / "work/export/manifest.json").read_text())["archive_id"]
        )

    @property
    def metrics(self):
        return json.loads((self.root / "metrics.json").read_text())

    def set_params(self, **sections):
        path = self.root / "params.yaml"
        current = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(current | sections, indent=2))
        return self

    def set_documents(self, documents):
        """Each is an entry of the sources file, with `text` in place of a path and a hash."""
        (self.root / "documents").mkdir(exist_ok=True)
        entries = []
        for number, document in enumerate(documents):
            data, path = document["text"].encode(), f"documents/{number}.txt"
            (self.root / path).write_bytes(data)
            facts = {name: value for name, value in document.items() if name != "text"}
            entries.append(facts | {"path": path, "sha256": hashlib.sha256(data).hexdigest()})
        (self.root / "sources.yaml").write_text(json.dumps({"documents": entries}, indent=2))

    def set_cases(self, cases):
        with (self.root / "suite.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(name for case in cases for name in case)))
            writer.writeheader()
            writer.writerows(cases)

    def stages(self, *names):
        """Run these stages in this process, without DVC."""
        for name in names:
            import_module(f"fineval_repro.pipeline.{name}").main(self.api)
        return self

    def afresh(self, last="check"):
        """Like `run_until`, as `repro --force` runs the stages."""
        with patch.dict(os.environ, {ASKING_VARIABLE: '{"force": true}'}):
            return self.run_until(last)

    def run_until(self, last="check"):
        return self.stages(*STAGES[: STAGES.index(last) + 1])

    def command(self, *arguments, expect=0, env=None):
        return command(
            *arguments, cwd=self.root, expect=expect, env={"FINEVAL_STORE": str(self.store), **(env or {})}
        )

    def dvc(self, *arguments, expect=0):
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        environment = {**os.environ, "PATH": path, "FINEVAL_STORE": str(self.store)}
        done = subprocess.run(
            ["dvc", *arguments], cwd=self.root, env=environment, capture_output=True, text=True
        )
        assert done.returncode == expect, done.stdout + done.stderr
        return done

    def stages_that_run(self, expect=0):
        """`repro` shows DVC's own output once it is given an option of DVC's."""
        return re.findall(
            r"Running stage '(\w+)'", self.command("repro", "--no-run-cache", expect=expect).stdout
        )

    @contextmanager
    def entered(self):
        """For calling the Python API as from within the project."""
        with chdir(self.root), patch.dict(os.environ, {"FINEVAL_STORE": str(self.store)}):
            yield self

    def git(self, *arguments):
        return subprocess.run(
            ["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    def commit(self, **files):
        """Commit all, after writing these files. In a name, `_` stands for `.`."""
        for name, text in files.items():
            (self.root / name.replace("_", ".")).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Change")
        return self

    def clone(self, folder, store=None):
        self.git("clone", "--quiet", ".", folder)
        return Workspace(folder, store or self.store)

    def with_dvc(self):
        """Add git and DVC, so that `command("repro")` works."""
        stages = bundled("dvc.yaml").read_text().replace("fineval-repro stage", self.stage_command)
        (self.root / "dvc.yaml").write_text(stages)
        (self.root / ".dvc").mkdir()
        shutil.copy(bundled(".dvc/config"), self.root / ".dvc")
        (self.root / ".gitignore").write_text("/work/\n/.dvc/tmp\n/.dvc/cache\n__pycache__/\n")
        self.git("init", "--quiet")
        self.git("add", ".")
        self.git("commit", "--quiet", "--message", "Start")
        return self


def small_project(folder):
    project = Workspace(folder / "project", folder / "store")
    project.root.mkdir(parents=True)
    project.set_documents(DOCUMENTS)
    project.set_cases(CASES)
    project.set_params(
        name="small",
        sources="sources.yaml",
        suite="suite.csv",
        targets=[{"name": "lexical", "kind": "lexical"}],
    )
    return project
