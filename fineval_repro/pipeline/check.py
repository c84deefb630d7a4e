"""Stage `check`: write the metrics, print the result, apply the gates and compare with the published run."""

import json
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fineval_repro.analysis.summary import metrics_file
from fineval_repro.errors import CheckFailedError, FinevalError, InputError
from fineval_repro.files import ASKED, write_file
from fineval_repro.format.calls import ANSWER_HASHES
from fineval_repro.format.hashing import sha256
from fineval_repro.format.manifest import PublicExport
from fineval_repro.format.names import MANIFEST, SUMMARY
from fineval_repro.format.summary import Summary
from fineval_repro.format.target_settings import TargetSettings
from fineval_repro.messages import counted, some
from fineval_repro.pipeline.project import RUN_AGAIN, Project
from fineval_repro.report.document import Section
from fineval_repro.report.spreadsheets import plot_csv
from fineval_repro.report.text import print_sections, print_summary

if TYPE_CHECKING:
    from fineval_repro.format.run import Archive


def main(project: Project) -> None:
    path, summary = _exported(project)
    write_file(project.root / "metrics.json", metrics_file(summary))
    write_file(project.work("check") / "segments.csv", plot_csv(summary))
    print_summary(summary)
    settings, asked = project.settings, _asked_just_now(project)
    error = _hold_against_settings(project, path, asked) if settings.gates or settings.reproduces else None
    digest = project.digest("export")
    print_sections([Section("archive", "Archive", commands=[path, f"digest {digest}"])])
    if error:
        raise error


def _exported(project: Project) -> tuple[str, Summary]:
    """`export` has audited this summary and work/ holds its hash, so a second audit would add nothing."""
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


def _asked_just_now(project: Project) -> list[str]:
    """The targets that this command called. They are read once, since `check` can be run on its own."""
    if not (path := project.root / ASKED).exists():
        return []
    asked: list[str] = json.loads(path.read_bytes())
    write_file(path, b"[]")
    return asked


def _hold_against_settings(project: Project, path: str, asked: list[str]) -> FinevalError | None:
    """Print the gates and the reproduction, and return what is to be raised."""
    from fineval_repro.analysis.gates import apply_gates, check_gate_settings
    from fineval_repro.audit.verify import open_archive
    from fineval_repro.report.comparison import gates_section

    settings = project.settings
    check_gate_settings(settings)
    names = {path, settings.reproduces, *(gate.against for gate in settings.gates)}
    runs = {name: open_archive(project.root / name) for name in names if name}
    stale = [name for name, system in runs[path].systems.items() if not (system.identified or name in asked)]
    failures = []
    if gates := list(apply_gates(settings.gates, runs[path], runs, stale)):
        print_sections([gates_section(gates)])
        if failed := sum(not gate.passed and not gate.is_stale for gate in gates):
            failures.append(f"{counted(failed, 'gate')} failed.")
    if settings.reproduces and not _reproduces(project, runs[settings.reproduces], runs[path]):
        failures.append(f"The result differs from {settings.reproduces}, which `reproduces:` names.")
    if failures:
        return CheckFailedError(" ".join(failures), hint=f"The archive is written all the same: {path}")
    unjudged = [
        target for target in settings.targets if any(g.is_stale and g.target == target.name for g in gates)
    ]
    return _cannot_judge(unjudged) if unjudged else None


def _cannot_judge(targets: Sequence[TargetSettings]) -> FinevalError:
    from fineval_repro.targets.systems import ways_to_identify

    fresh = " ".join(f"--fresh {shlex.quote(target.name)}" for target in targets)
    ways = ways_to_identify(targets[0])
    return FinevalError(
        f"A gate on {some([target.name for target in targets])} cannot be judged: the answers are "
        "stored ones, and nothing shows that the system is still the same.",
        hint=f"Ask again with `fineval-repro repro {fresh}` (or `--force`, for all targets)."
        + (f"\nOr give the target a {ways}, which identifies it." if ways else ""),
    )


def _reproduces(project: Project, published: "Archive", run: "Archive") -> bool:
    from fineval_repro.analysis.comparison import reproduction
    from fineval_repro.report.comparison import reproduction_section
    from fineval_repro.store.runs import StoredRun

    # From the store, since this run need not publish its own hashes to be held against those.
    lacks_hashes = published.has(ANSWER_HASHES) and not run.has(ANSWER_HASHES)
    found = reproduction(published, StoredRun.behind(project.current_score()) if lacks_hashes else run)
    lines = "".join(json.dumps(call._asdict()) + "\n" for call in found.outcomes.changed)
    write_file(project.work("check") / "differences.jsonl", lines.encode())
    print_sections([reproduction_section(found)])
    return found.has_same_result
