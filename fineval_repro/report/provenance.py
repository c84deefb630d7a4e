"""Where a run came from, what else its store held, and how to check it."""

from collections.abc import Iterator

from fineval_repro.format.calls import SystemFacts
from fineval_repro.format.layout import INPUTS
from fineval_repro.format.manifest import Checkout, PublicExport
from fineval_repro.format.run import Run
from fineval_repro.format.scores import REVISIONS
from fineval_repro.format.summary import Summary
from fineval_repro.messages import counted, some
from fineval_repro.report.checking import checking_sections, withheld
from fineval_repro.report.document import Cell, Grid, Row, Section, percent

_TIMINGS = {
    "in_process": "a call on this machine, with no network",
    "http": "an HTTP request, from first byte sent to last received",
    "recorded": "not measured here: as recorded",
}


def overview(run: Run, summary: Summary) -> str:
    """The one line under a report's title."""
    repeats = f", {summary.repeats} repeats" if summary.repeats > 1 else ""
    return (
        f"{counted(summary.cases, 'case')} on {counted(len(run.documents), 'document')}, "
        f"{counted(len(summary.targets), 'target')}{repeats}. "
        f"Run on {run.called_at:%Y-%m-%d}."
    )


def provenance_sections(run: Run, summary: Summary, export: PublicExport) -> list[Section]:
    stages = [
        Row(
            stage,
            [Cell(manifest.digest[:16]), Cell(", ".join(manifest.inputs) or "-"), _commit(manifest.project)],
        )
        for stage in INPUTS
        if (manifest := run.manifests.get(stage))
    ]
    targets = [
        Row(
            target.name,
            [
                Cell(target.kind, ", ".join(f"{name} {value}" for name, value in facts.settings.items())),
                Cell(some([model_name(model) for model in target.models]) or "-"),
                _commit(run.manifests["run"].checkouts.get(target.name)),
                Cell(_TIMINGS[target.timing]),
            ],
        )
        for target, facts in zip(summary.targets, run.targets, strict=True)
    ]
    versions = {name: v for manifest in run.manifests.values() for name, v in manifest.versions.items()}
    credits_due = sorted({document.attribution for document in run.documents if document.attribution})
    return [
        record_section(run),
        Section(
            "provenance",
            "Provenance",
            [
                Grid("Stage", ["Digest", "Built on", "Commit"], stages),
                Grid("Target", ["Kind", "Model", "Commit", "Latency is of"], targets),
            ],
            [
                _made_by(export),
                f"Versions: {', '.join(f'{name} {version}' for name, version in sorted(versions.items()))}.",
                f"Published beyond the default: {', '.join(export.published) or 'nothing'}.",
                f"Withheld, with their hashes published: {withheld(export)}.",
                "Timings leave out loading the corpus, and depend on the machine, the network and the load.",
                *_set_aside(run),
                *([f"Documents: {some(credits_due, 20)}."] if credits_due else []),
            ],
        ),
        *checking_sections(run, export),
    ]


def record_section(run: Run) -> Section:
    """What a publisher could have chosen from."""
    findings = [*revisions(run), *map(_calls_behind, run.systems.values())]
    if not run.systems:
        findings.append("This run is of format 1, which did not record other calls or changes to the suite.")
    elif not run.rows(REVISIONS):
        findings.append("No key was changed, and no case dropped, since this project scored these answers.")
    explanation = "This is by the publisher's own store. One who wipes that, or asks anew, can still hide it."
    return Section("record", "Other calls, and changes to the suite", (), findings, explanation)


def revisions(run: Run) -> Iterator[str]:
    for row in run.rows(REVISIONS):
        changes = [f"{counted(row.keys_changed, 'key')} changed"] * bool(row.keys_changed)
        changes += [f"{counted(row.cases_dropped, 'case')} dropped"] * bool(row.cases_dropped)
        before = f"{row.measure} was {percent(row.value_before or 0)} of {row.calls_before:,}"
        yield f"{row.target}: {' and '.join(changes)} after these answers were first scored." + (
            f" Before that, {before}." if row.measure else ""
        )


def _made_by(export: PublicExport) -> str:
    version = export.versions.get("fineval-repro")
    commit, is_dirty = export.tool_commit(version), export.tool and export.tool.state == "dirty"
    where = (
        f" at commit {commit[:12]}{', with changes that were not committed' if is_dirty else ''}"
        if commit
        else ""
    )
    return f"Exported by fineval-repro {version}{where}."


def _calls_behind(system: SystemFacts) -> str:
    first, last = (f"{moment:%Y-%m-%d %H:%M}" for moment in (system.first_call_at, system.last_call_at))
    when = f"at {first}" if first == last else f"from {first} to {last}"
    commit = f", starting at commit {system.commit[:12]}" if system.commit else ""
    unidentified = (
        "" if system.identified else " It is unidentified: its answers are of the system as it was then."
    )
    others = (
        f"The store held {counted(system.other_calls, 'other call')} to that system on these questions, "
        f"and {counted(system.other_runs, 'other run')}."
    )
    documents = system.documents_not_loaded
    held = f" Its server already held {counted(documents, 'document')}, which this run did not load." * bool(
        documents
    )
    retried = f" On request, {counted(system.retried_calls, 'failed call')} had another try." * bool(
        system.retried_calls
    )
    return f"{system.target} was called {when} UTC{commit}. {others}{retried}{unidentified}" + held


def _set_aside(run: Run) -> list[str]:
    grades = run.manifests.get("grades")
    number = grades.settings.get("set_aside") if grades else 0
    return [f"Grades left out, since their key was corrected afterwards: {number}."] if number else []


def model_name(model: str) -> str:
    return model[:19] if model.startswith(("sha256:", "hmac:")) else model


def _commit(checkout: Checkout | None) -> Cell:
    if checkout is None:
        return Cell("-")
    return Cell(checkout.commit[:12], checkout.state) if checkout.commit else Cell(checkout.state)
