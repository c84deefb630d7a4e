"""A dishonest publisher: makes a real archive, alters a copy, and covers the tracks as well as can be done.

The hashes are made again here from docs/archive-format.md, not by the code that `verify` uses.
"""

import hashlib
import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import rfc8785

from fineval_repro.analysis.summary import summarize
from fineval_repro.errors import FinevalError
from fineval_repro.format.layout import INPUTS
from fineval_repro.format.manifest import Manifest, PublicExport
from fineval_repro.format.run import Run
from fineval_repro.publish.signing import create_key, sign_archive
from fineval_repro.report.archive import draw_pages
from tests.support.projects import Workspace, read_rows, small_project

SCORES, CAPTURES, ROSTER = "score/scores.jsonl", "run/captures.jsonl", "run/roster.json"
INVENTORY, ORIGINAL, EXPORT = "SHA256SUMS.json", "ORIGINAL_SHA256SUMS.json", "PUBLIC_EXPORT.json"
SEAL = "seal.sigstore.json"
# Right, wrong, a failed call (it has no row) and rightly declined.
ANSWERS = [
    {"id": "revenue", "answer": "$410 million", "citations": [{"document_id": "acme-2023", "page": 2}]},
    {"id": "staff", "answer": "9,999 people", "citations": [{"document_id": "acme-2024", "page": 1}]},
    {"id": "dividend", "answer": "The filing does not contain that."},
]


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@dataclass
class Publication:
    project: Workspace
    archive: Path
    digest: str
    private_key: Path
    public_key: Path

    def copy(self, folder):
        return Forgery(shutil.copytree(self.archive, folder / "archive"))


def publish(folder, options=()):
    """A signed archive of four cases and two targets, `recorded` and `lexical`."""
    project = small_project(folder)
    (project.root / "answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ANSWERS))
    recorded = {"name": "recorded", "kind": "recorded", "path": "answers.jsonl"}
    project.set_params(
        targets=[recorded, {"name": "lexical", "kind": "lexical"}], export={"publish": options}
    )
    archive = project.run_until("export").archive
    public_key, _ = create_key(folder / "signing.key", str)
    digest, _ = sign_archive(archive, folder / "signing.key", str)
    return Publication(project, archive, digest, folder / "signing.key", public_key)


class Forgery:
    def __init__(self, root):
        self.root = root
        self._lies = {}
        self._calls = len(self.read(CAPTURES))

    def read(self, path):
        return read_rows(self.root / path) if path.endswith(".jsonl") else json.loads(self.bytes(path))

    def bytes(self, path):
        return (self.root / path).read_bytes()

    def write(self, path, value):
        if not isinstance(value, bytes):
            rows = value if path.endswith(".jsonl") else [value]
            value = b"".join(json.dumps(row).encode() + b"\n" for row in rows)
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(value)

    def remove(self, path):
        (self.root / path).unlink()

    def edit(self, path, change):
        value = self.read(path)
        change(value)
        self.write(path, value)

    def replace(self, path, old, new):
        assert old in self.bytes(path)
        self.write(path, self.bytes(path).replace(old, new, 1))

    def set(self, path, case, target="recorded", /, **fields):
        """Change the row of one case, and of one target where rows have one."""
        rows = self.read(path)
        [row] = [row for row in rows if row["case_id"] == case and row.get("target", target) == target]
        row.update(fields)
        if path == CAPTURES and "public_response_sha256" not in fields:
            public = {name: row[name] for name in ("error", "citations", "model", "finish_reason")}
            row["public_response_sha256"] = sha256(rfc8785.dumps(public))
        self.write(path, rows)

    def drop(self, path, case):
        self.write(path, [row for row in self.read(path) if row["case_id"] != case])

    def insist(self, path, change):
        """Edit a file that `rehash` makes, and edit it so again each time that it is made."""
        self._lies[path] = change
        self.edit(path, change)

    def add_stage(self, stage, files):
        self.write(f"{stage}/manifest.json", self.read("score/manifest.json") | {"stage": stage, "files": {}})
        for name, rows in files.items():
            self.write(f"{stage}/{name}", rows)

    def rehash(self):
        """Make every hash, digest and figure follow from the files as they now are."""
        with suppress(ValueError, LookupError, OSError):
            self._retime()
        original, digests = {}, {}
        for stage in INPUTS:
            if (self.root / stage / "manifest.json").exists():
                manifest = self.read(f"{stage}/manifest.json")
                private = {name: hashed for name, hashed in manifest["files"].items() if "private/" in name}
                files = private | self._hashes(self.root / stage)
                del files["manifest.json"]
                inputs = {name: digests[name] for name in INPUTS[stage] if name in digests}
                digests[stage] = self._remake(f"{stage}/manifest.json", files=files, inputs=inputs)
                files["manifest.json"] = sha256(self.bytes(f"{stage}/manifest.json"))
                original |= {f"{stage}/{name}": hashed for name, hashed in files.items()}
        self._make(ORIGINAL, original)
        # Rows that were broken on purpose give no summary, and then the old one stays.
        with suppress(ValueError, LookupError, OSError, ArithmeticError):
            self._make("summary.json", summarize(self._run(digests)).model_dump(mode="json"))
        files = {name: sha256(self.bytes(name)) for name in (ORIGINAL, "summary.json")}
        self._remake(EXPORT, files=files, inputs=digests)
        with suppress(ValueError, LookupError, OSError, ArithmeticError, FinevalError):
            self._redraw(digests)
        return self.relist()

    def relist(self):
        """Make only the outer inventory again."""
        hashes = self._hashes(self.root)
        self._make(INVENTORY, {path: hashes[path] for path in sorted(hashes.keys() - {INVENTORY, SEAL})})
        return self.root

    def _retime(self):
        """If captures were dropped, the times of each system's first and last call follow them."""
        if len(captures := self.read(CAPTURES)) < self._calls:
            systems = self.read("run/systems.jsonl")
            for system in systems:
                times = sorted(row["captured_at"] for row in captures if row["target"] == system["target"])
                system.update(first_call_at=times[0], last_call_at=times[-1])
            self.write("run/systems.jsonl", systems)

    def _hashes(self, folder):
        paths = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): sha256(path.read_bytes()) for path in paths}

    def _make(self, path, value):
        self._lies.get(path, id)(value)
        self.write(path, value)

    def _remake(self, path, **fields):
        manifest = self.read(path) | fields
        self._lies.get(path, id)(manifest)
        digest = sha256(rfc8785.dumps({name: manifest[name] for name in ("stage", "files", "inputs")}))
        self._make(path, manifest | {"digest": digest})
        return digest

    def _redraw(self, stages):
        run, export = self._run(stages), PublicExport.model_validate_json(self.bytes(EXPORT))
        for name, page in draw_pages(run, summarize(run), export).items():
            self.write(name, page)

    def _run(self, stages):
        def lines(file):
            if (self.root / file.path).exists():
                return self.bytes(file.path).splitlines() if file.has_rows else [self.bytes(file.path)]
            return None

        manifests = {
            name: Manifest.model_validate_json(self.bytes(f"{name}/manifest.json")) for name in stages
        }
        return Run(manifests, lines)
