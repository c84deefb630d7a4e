"""Stage `check`: write the metrics, print the result, apply the gates and compare with the published run."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from fineval_repro.analysis.summary import metrics_file
from fineval_repro.archives import FAILED, PASSED, Archives
from fineval_repro.errors import CheckFailedError, FinevalError, InputError
from fineval_repro.files import ASKED, OUTCOME, write_file
from fineval_repro.format.hashing import sha256
from fineval_repro.format.manifest import PublicExport
from fineval_repro.format.names import MANIFEST, REPORT, SUMMARY
from fineval_repro.format.scores import IMPORTED, REVISIONS
from fineval_repro.format.summary import Summary
from fineval_repro.format.target_settings import TargetSettings
from fineval_repro.messages import counted, say, some
from fineval_repro.pipeline.export import record_archive
from fineval_repro.pipeline.project import RUN_AGAIN, Project
from fineval_repro.report.document import Section
from fineval_repro.report.imported import imported_sections
from fineval_repro.report.outcome import outcome_sections
from fineval_repro.report.provenance import revisions
from fineval_repro.report.spreadsheets import plot_csv
from fineval_repro.report.text import as_text, print_sections

if TYPE_CHECKING:
    from fineval_repro.format.run import Archive


def main(project: Project) -> None:
    name, summary = _exported(project)
    write_file(project.root / "metrics.json", metrics_file(summary))
    write_file(project.work("check") / "segments.csv", plot_csv(summary))
    made, check = _made_just_now(project), _Check(project, name)
    sections = list(outcome_sections(summary, check.with_last_run()))
    error = (
        check.hold_against_settings(made, sections)
        if project.settings.gates or project.settings.reproduces
        else None
    )
    if (check.archives.folder / name / REVISIONS.path).exists():
        sections[0] = replace(sections[0], findings=[*sections[0].findings, *islice(revisions(check.run), 3)])
    if (check.archives.folder / name / IMPORTED.path).exists():
        sections += imported_sections(check.run)
    calls = sum(target.calls for target in summary.targets)
    print_sections([*sections, _ending(project, name, sum(made.values()), calls)])
    write_file(project.root / OUTCOME, as_text([*sections, _ending(project, name, 0, calls)]).encode())
    if error:
        raise error


def _ending(project: Project, name: str, made: int, calls: int) -> Section:
    lines = [f"Report: runs/{name}/{REPORT}", f"Digest: {project.digest('export')}"]
    return Section("archive", f"Calls: {made:,} made, {calls - made:,} reused", commands=lines)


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
    return export.archive_id, Summary.model_validate_json(data)


def _made_just_now(project: Project) -> dict[str, int]:
    """The calls that this command made, by target. They are read once, as `check` can be run alone."""
    if not (path := project.root / ASKED).exists():
        return {}
    made: dict[str, int] = json.loads(path.read_bytes())
    write_file(path, b"{}")
    return made


class _Check:
    def __init__(self, project: Project, name: str) -> None:
        self.project, self.name, self.archives = project, name, Archives.of(project.root)

    @cached_property
    def run(self) -> "Archive":
        """With its private files, since it need not publish its own hashes to be held against others'."""
        from fineval_repro.publish.known import open_with_text

        return open_with_text(self.archives.folder / self.name, self.project.store)

    def with_last_run(self) -> "tuple[Archive, Archive] | None":
        if (last := self.archives.before(self.name)) is None:
            return None
        from fineval_repro.publish.known import open_with_text

        try:
            return open_with_text(last, self.project.store), self.run
        except FinevalError as error:
            say(f"note: the change since the last run is not shown. {error.message}")
            return None

    def hold_against_settings(self, made: Mapping[str, int], sections: list[Section]) -> FinevalError | None:
        """Add the gates and the reproduction to `sections`, and return what is to be raised."""
        from fineval_repro.analysis.gates import apply_gates, check_measures_and_gates
        from fineval_repro.pipeline.plan import named_archives
        from fineval_repro.publish.known import open_known
        from fineval_repro.report.comparison import gates_section

        settings, failures = self.project.settings, []
        check_measures_and_gates(settings)
        named = named_archives(self.project, self.name)
        runs = {name: open_known(path, self.project.store) if path else None for name, path in named.items()}
        stale = [name for name, system in self.run.systems.items() if not (system.identified or name in made)]
        gates = list(apply_gates(settings.gates, self.run, runs, stale))
        unjudged = [t for t in settings.targets if any(g.is_stale and g.target == t.name for g in gates)]
        if gates:
            sections.append(gates_section(gates))
            if failed := sum(not gate.passed and not gate.is_stale for gate in gates):
                failures.append(f"{counted(failed, 'gate')} failed.")
            if failed or not unjudged:
                record_archive(self.project, self.name, FAILED if failed else PASSED)
        wanted, verdict = settings.reproduces, None
        if wanted and (published := runs[wanted.archive]):
            verdict = self._reproduce(published, wanted.margin, sections)
            failures += [f"The result differs from {wanted.archive}, which `reproduces:` names."] * (
                verdict == "differs"
            )
        if failures:
            hint = f"The archive is written all the same: runs/{self.name}"
            return CheckFailedError(" ".join(failures), hint=hint)
        if verdict == "inconclusive":
            return FinevalError(
                "The reproduction is inconclusive: this run neither confirms nor refutes the published one."
            )
        return _cannot_judge(unjudged) if unjudged else None

    def _reproduce(self, published: "Archive", margin: float, sections: list[Section]) -> str:
        from fineval_repro.analysis.reproduction import reproduction
        from fineval_repro.report.reproduction import reproduction_section

        found = reproduction(published, self.run, margin)
        lines = "".join(json.dumps(call._asdict()) + "\n" for call in found.outcomes.changed)
        write_file(self.project.work("check") / "differences.jsonl", lines.encode())
        sections.append(reproduction_section(found))
        return found.verdict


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
