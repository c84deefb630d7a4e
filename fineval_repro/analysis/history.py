"""One measure, for each target and segment, over many runs."""

import json
from collections.abc import Iterable, Iterator, Sequence

from pydantic import AwareDatetime

from fineval_repro.analysis.changes import Kind
from fineval_repro.analysis.measures import HEADLINES
from fineval_repro.format.base import Count, Label, Record, Sha256
from fineval_repro.format.hashing import sha256
from fineval_repro.format.manifest import PublicExport
from fineval_repro.format.run import Results
from fineval_repro.format.summary import TOTAL, Figure, Summary


class Mark(Record):
    """Something that changed since the run before, and may explain a step in the figures."""

    kind: Kind
    target: Label | None
    """Null for what concerns every target."""


class HistoryRun(Record):
    archive_id: Label
    """Of the run's latest export."""
    digest: Sha256
    ran_at: AwareDatetime
    cases: Count
    exports: Count
    marks: tuple[Mark, ...]


class Series(Record):
    target: Label
    segment: str
    points: tuple[Figure | None, ...]
    """One for each run of the timeline."""


class Timeline(Record):
    """Runs that share a name or their questions, so that unrelated evaluations are not drawn as one line."""

    name: Label
    measure: str
    runs: tuple[HistoryRun, ...]
    """Oldest first."""
    series: tuple[Series, ...]
    """Target by target. Segments stand as in the latest run: weakest first, the total last."""


class Unreadable(Record):
    path: str
    reason: str


class History(Record):
    timelines: tuple[Timeline, ...]
    unreadable: tuple[Unreadable, ...]


class Entry(Record):
    """The little that history keeps of an archive."""

    run: HistoryRun
    name: str
    calls: str
    """Names the run's calls, which keep their start and queries even if they are sealed anew."""
    recency: tuple[AwareDatetime, AwareDatetime]
    measure: str
    figures: dict[str, dict[str, dict[str, Figure]]]
    """By measure, target and segment."""
    questions: Sha256
    identities: tuple[tuple[Mark, Sha256], ...]
    """The fingerprint of whatever earns a mark when it changes."""


def entry(
    results: Results, summary: Summary, export: PublicExport, digest: str, measure: str | None
) -> Entry:
    ran, scored = results.manifests["run"], results.manifests["score"]
    figures = {
        name: {
            target: {s.name: s.figures[target][name] for s in summary.segments if name in s.figures[target]}
            for target in results.roster.targets
        }
        for name in ([measure] if measure else HEADLINES)
    }
    run = HistoryRun(
        archive_id=export.archive_id,
        digest=digest,
        ran_at=ran.finished_at,
        cases=summary.cases,
        exports=1,
        marks=(),
    )
    return Entry(
        run=run,
        name=export.name,
        calls=f"{ran.started_at} {ran.inputs.get('queries')}",
        recency=(scored.finished_at, export.finished_at),
        measure=measure or summary.headline,
        figures=figures,
        questions=results.queries_fingerprint.sha256,
        identities=tuple(
            (Mark(kind=kind, target=target), sha256(json.dumps(value, sort_keys=True).encode()))
            for kind, target, value in _identities(results, summary)
        ),
    )


def _identities(results: Results, summary: Summary) -> Iterator[tuple[Kind, str | None, object]]:
    score = results.manifests["score"]
    yield "source bytes", None, {row.document_id: row.sha256 for row in results.documents}
    yield "extractor version", None, results.manifests["normalize"].versions.get("extractor")
    yield "questions", None, results.queries_fingerprint.sha256
    yield "answer keys", None, results.keys_fingerprint.sha256
    yield "scorer version", None, score.versions.get("scorer")
    yield "score settings", None, score.settings
    for facts in results.targets:
        yield "target settings", facts.name, facts.settings_sha256
        yield "target commit", facts.name, facts.code_sha256
    # A run in which no call got through names no model, and that is not a change of model.
    for target in summary.targets:
        if target.models or target.systems:
            yield "model", target.name, (target.models, target.systems)


def timelines(entries: Iterable[Entry]) -> tuple[Timeline, ...]:
    groups: list[list[Entry]] = []
    known: dict[object, list[Entry]] = {}
    for each in sorted(_each_run_once(entries), key=lambda each: (each.run.ran_at, each.run.archive_id)):
        name, questions = ("name", each.name), each.questions
        group = known.get(name) or known.get(questions)
        if group is None:
            groups.append(group := [])
        group.append(each)
        known[name] = known[questions] = group
    return tuple(map(_timeline, groups))


def _each_run_once(entries: Iterable[Entry]) -> Iterator[Entry]:
    exports: dict[str, list[Entry]] = {}
    for each in entries:
        exports.setdefault(each.calls, []).append(each)
    for same_run in exports.values():
        latest = max(same_run, key=lambda each: each.recency)
        yield latest.model_copy(update={"run": latest.run.model_copy(update={"exports": len(same_run)})})


def _timeline(entries: Sequence[Entry]) -> Timeline:
    measure = entries[-1].measure
    figures = [each.figures[measure] for each in entries]
    series = []
    for target in dict.fromkeys(target for run in reversed(figures) for target in run):
        segments = dict.fromkeys(segment for run in reversed(figures) for segment in run.get(target, ()))
        series += [
            Series(
                target=target,
                segment=segment,
                points=tuple(run.get(target, {}).get(segment) for run in figures),
            )
            for segment in sorted(segments, key=lambda segment: segment == TOTAL)
        ]
    return Timeline(
        name=entries[-1].name, measure=measure, runs=tuple(_marked(entries)), series=tuple(series)
    )


def _marked(entries: Sequence[Entry]) -> Iterator[HistoryRun]:
    last: dict[Mark, str] = {}
    for each in entries:
        marks = [mark for mark, identity in each.identities if last.get(mark, identity) != identity]
        last.update(each.identities)
        # The keys' fingerprint covers the questions too, so it says nothing more when they changed.
        if any(mark.kind == "questions" for mark in marks):
            marks = [mark for mark in marks if mark.kind != "answer keys"]
        yield each.run.model_copy(update={"marks": tuple(marks)})
