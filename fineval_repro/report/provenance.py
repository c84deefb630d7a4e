"""Where an archive came from, what it withholds, and how to check it."""

from fineval_repro.format.calls import SystemFacts
from fineval_repro.format.layout import INPUTS
from fineval_repro.format.manifest import Checkout, PublicExport
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Summary
from fineval_repro.messages import counted, some
from fineval_repro.report.document import Cell, Grid, Row, Section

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
                Cell(target.kind),
                Cell(some([model_name(model) for model in target.models]) or "-"),
                _commit(run.manifests["run"].checkouts.get(target.name)),
                Cell(_TIMINGS[target.timing]),
            ],
        )
        for target in summary.targets
    ]
    versions = {name: v for manifest in run.manifests.values() for name, v in manifest.versions.items()}
    credits_due = sorted({document.attribution for document in run.documents if document.attribution})
    return [
        Section(
            "provenance",
            "Provenance",
            [
                Grid("Stage", ["Digest", "Built on", "Commit"], stages),
                Grid("Target", ["Kind", "Model", "Commit", "Latency is of"], targets),
            ],
            [
                f"Versions: {', '.join(f'{name} {version}' for name, version in sorted(versions.items()))}.",
                f"Published beyond the default: {', '.join(export.published) or 'nothing'}.",
                f"Withheld, with their hashes published: {', '.join(export.withheld) or 'nothing'}.",
                "Timings leave out loading the corpus, and depend on the machine, the network and the load.",
                *map(_calls_behind, run.systems.values()),
                *_set_aside(run),
                *([f"Documents: {some(credits_due, 20)}."] if credits_due else []),
            ],
        ),
        Section(
            "checking",
            "Check it",
            explanation=(
                "The first command recomputes every figure from the cases, offline. The second makes the "
                "run again and compares, in a project whose params.yaml names this archive under reproduces. "
                "An archive does not prove that a target really gave an answer, or that no run was discarded."
            ),
            commands=[f"fineval-repro verify runs/{export.archive_id}", "fineval-repro repro"],
        ),
    ]


def _calls_behind(system: SystemFacts) -> str:
    first, last = (f"{moment:%Y-%m-%d %H:%M}" for moment in (system.first_call_at, system.last_call_at))
    when = f"at {first}" if first == last else f"from {first} to {last}"
    commit = f", starting at commit {system.commit[:12]}" if system.commit else ""
    unidentified = (
        "" if system.identified else " It is unidentified: its answers are of the system as it was then."
    )
    others = f"The store held {counted(system.other_calls, 'other call')} to that system on these questions."
    return f"{system.target} was called {when} UTC{commit}. {others}{unidentified}"


def _set_aside(run: Run) -> list[str]:
    grades = run.manifests.get("grades")
    number = grades.settings.get("set_aside") if grades else 0
    return [f"Human grades left out, since their key was corrected afterwards: {number}."] if number else []


def model_name(model: str) -> str:
    return model[:19] if model.startswith("sha256:") else model


def _commit(checkout: Checkout | None) -> Cell:
    if checkout is None:
        return Cell("-")
    return Cell(checkout.commit[:12], checkout.state) if checkout.commit else Cell(checkout.state)
