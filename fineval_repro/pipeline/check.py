"""Stage `check`: write the metrics, print the result, apply the gates and compare with the published run."""

import json
from typing import TYPE_CHECKING

from fineval_repro.analysis.summary import metrics_file
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.files import write_file
from fineval_repro.format.calls import ANSWER_HASHES
from fineval_repro.format.hashing import sha256
from fineval_repro.format.manifest import PublicExport
from fineval_repro.format.names import MANIFEST, SUMMARY
from fineval_repro.format.summary import Summary
from fineval_repro.messages import counted
from fineval_repro.pipeline.project import RUN_AGAIN, Project
from fineval_repro.report.document import Section
from fineval_repro.report.spreadsheets import plot_csv
from fineval_repro.report.terminal import print_sections, print_summary

if TYPE_CHECKING:
    from fineval_repro.analysis.run import Run


def main(project: Project) -> None:
    path, summary = _exported(project)
    write_file(project.root / "metrics.json", metrics_file(summary))
    write_file(project.work("check") / "segments.csv", plot_csv(summary))
    print_summary(summary)
    failures = (
        _hold_against_settings(project, path) if project.settings.gates or project.settings.reproduces else []
    )
    digest = project.digest("export")
    print_sections([Section("archive", "Archive", commands=[path, f"digest {digest}"])])
    if failures:
        raise CheckFailedError(" ".join(failures), hint=f"The archive is written all the same: {path}")


def _exported(project: Project) -> tuple[str, Summary]:
    """`export` has audited this summary, and its receipt holds the hash, so a second audit adds nothing."""
    if not project.has_result("export"):
        raise InputError("This project has no archive to check yet.", hint=RUN_AGAIN)
    export = PublicExport.model_validate_json((project.work("export") / MANIFEST).read_bytes())
    path = f"runs/{export.archive_id}"
    data = (project.root / path / SUMMARY).read_bytes()
    if sha256(data) != export.files[SUMMARY]:
        raise CheckFailedError(
            f"{path}/{SUMMARY} was changed after it was exported.",
            hint=f"`fineval-repro verify {path}` says more. Restore the folder, or remove it and run again.",
        )
    return path, Summary.model_validate_json(data)


def _hold_against_settings(project: Project, path: str) -> list[str]:
    """Print the gates and the reproduction, and return what failed."""
    from fineval_repro.analysis.gates import apply_gates, check_gate_settings
    from fineval_repro.api.runs import open_run
    from fineval_repro.report.comparison import gates_section

    settings = project.settings
    check_gate_settings(settings)
    names = {path, settings.reproduces, *(gate.against for gate in settings.gates)}
    runs = {name: open_run(project.root / name) for name in names if name}
    failures = []
    if gates := list(apply_gates(settings.gates, runs[path], runs)):
        print_sections([gates_section(gates)])
        if failed := sum(not gate.passed for gate in gates):
            failures.append(f"{counted(failed, 'gate')} failed.")
    if settings.reproduces and not _reproduces(project, runs[settings.reproduces], runs[path]):
        failures.append(f"The result differs from {settings.reproduces}, which `reproduces:` names.")
    return failures


def _reproduces(project: Project, published: "Run", run: "Run") -> bool:
    from fineval_repro.analysis.comparison import reproduction
    from fineval_repro.report.comparison import reproduction_section

    if published.answers and not run.answers:
        # From the store, since this run need not publish its own hashes to be held against those.
        run.add_answers(project.result("run").openings(ANSWER_HASHES))
    found = reproduction(published, run)
    lines = "".join(json.dumps(call._asdict()) + "\n" for call in found.outcomes.changed)
    write_file(project.work("check") / "differences.jsonl", lines.encode())
    print_sections([reproduction_section(found)])
    return found.has_same_result
