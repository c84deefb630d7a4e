"""Stage `check`: write the metrics, print the result, apply the gates and compare with the published run."""

from dataclasses import replace

from fineval_repro.analysis.gate_settings import check_gate_settings
from fineval_repro.analysis.gates import apply_gates
from fineval_repro.analysis.metrics import metrics_file
from fineval_repro.analysis.reproduction import Reproduction, reproduction
from fineval_repro.analysis.run import Run, answer_hashes
from fineval_repro.audit.opening import open_archive
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.files import write_file
from fineval_repro.progress import counted
from fineval_repro.records.answers import ANSWER_HASHES
from fineval_repro.records.manifest import MANIFEST, PublicExport
from fineval_repro.report.checks import gates_section, reproduction_section
from fineval_repro.report.document import Section
from fineval_repro.report.sections import summary_sections
from fineval_repro.report.spreadsheets import plot_csv
from fineval_repro.report.terminal import print_sections
from fineval_repro.stages.archived_runs import open_run
from fineval_repro.stages.project import RUN_AGAIN, Project


def main(project: Project) -> None:
    settings = project.settings
    check_gate_settings(settings)
    path = _archive_path(project)
    archive = open_archive(project.root / path)
    write_file(project.root / "metrics.json", metrics_file(archive.summary))
    write_file(project.work("check") / "segments.csv", plot_csv(archive.summary))
    print_sections(summary_sections(archive.summary))

    run = Run(archive.export.archive_id, archive.results)
    names = {settings.reproduces, *(gate.against for gate in settings.gates)}
    baselines = {name: open_run(project.root / name) for name in names if name}
    sections, failures = [], []
    if gates := list(apply_gates(settings.gates, run, baselines)):
        sections.append(gates_section(gates))
        if failed := sum(not gate.passed for gate in gates):
            failures.append(f"{counted(failed, 'gate')} failed.")
    if settings.reproduces:
        found = _reproduction(project, baselines[settings.reproduces], run)
        sections.append(reproduction_section(found))
        if not found.has_same_result:
            failures.append(f"The result differs from {settings.reproduces}, which `reproduces:` names.")
    print_sections([*sections, Section("archive", "Archive", commands=[path, f"digest {archive.digest}"])])
    if failures:
        raise CheckFailedError(" ".join(failures), hint=f"The archive is written all the same: {path}")


def _archive_path(project: Project) -> str:
    if not project.has_result("export"):
        raise InputError("This project has no archive to check yet.", hint=RUN_AGAIN)
    export = PublicExport.model_validate_json((project.work("export") / MANIFEST).read_bytes())
    return f"runs/{export.archive_id}"


def _reproduction(project: Project, published: Run, run: Run) -> Reproduction:
    if published.answers:
        # From the store, since this run need not publish its own hashes to be held against those.
        run = replace(run, answers=answer_hashes(project.result("run").openings(ANSWER_HASHES)))
    found = reproduction(published, run)
    lines = b"".join(call.as_line() + b"\n" for call in found.outcomes.changed)
    write_file(project.work("check") / "differences.jsonl", lines)
    return found
