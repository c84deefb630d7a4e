"""One measure, for each target and segment, over many runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from pydantic import AwareDatetime, Field

from fineval_repro.analysis.changes import Kind, causes
from fineval_repro.analysis.measures import BEST
from fineval_repro.format.base import Count, Label, Record, Sha256
from fineval_repro.format.calls import QUERIES_FINGERPRINT
from fineval_repro.format.hashing import sha256
from fineval_repro.format.run import Archive, Run
from fineval_repro.format.scores import OwnMeasure
from fineval_repro.format.summary import TOTAL, Figure, Summary

Notes = Mapping[str, Sequence[str]]
# With a larger share of its calls failed, a target's figures say more of its service than of its answers.
_OUTAGE = 0.1


class Mark(Record):
    """Something that changed since the run before, and may explain a step in the figures."""

    kind: Kind | Literal["outage", "grades"]
    target: Label | None
    """Null for what concerns every target."""
    detail: str = Field(exclude=True)


class HistoryRun(Record):
    archive_id: Label
    """Of the run's latest export."""
    digest: Sha256
    ran_at: AwareDatetime
    cases: Count
    exports: Count
    note: str
    """What `repro -m` said of it."""
    settings: dict[Label, dict[Label, int | Label]]
    """Each target's public ones."""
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
    own_measures: tuple[OwnMeasure, ...] = Field(exclude=True)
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


def calls_id(run: Run) -> str:
    """The same for all runs that are made of the very same calls, however those were named or scored."""
    calls = sorted(f"{capture.captured_at} {capture.latency_us}" for capture in run.captures)
    return sha256("\n".join(calls).encode())


def timelines(
    archives: Iterable[tuple[Archive, str]], order: Sequence[str], notes: Notes, measure: str | None
) -> tuple[Timeline, ...]:
    """Each archive comes with its `calls_id`. `order` has their IDs as the project arrived at them."""
    groups: list[list[list[Archive]]] = []
    known: dict[object, list[list[Archive]]] = {}
    for exports in _exports_by_run(archives, order):
        name, [questions] = exports[-1].export.name, exports[-1].rows(QUERIES_FINGERPRINT)
        group = known.get(name) or (known.get(questions) if questions.sha256 else None)
        if group is None:
            groups.append(group := [])
        group.append(exports)
        known[name] = known[questions] = group
    return tuple(_timeline(group, notes, measure) for group in groups)


def _exports_by_run(archives: Iterable[tuple[Archive, str]], order: Sequence[str]) -> list[list[Archive]]:
    """Runs, and the exports of each, as the project last came to them. Unlisted ones go by the clock."""
    by_id = {archive.name: (archive, calls) for archive, calls in archives}
    unlisted = sorted(
        by_id.keys() - set(order),
        key=lambda name: (by_id[name][0].called_at, by_id[name][0].export.finished_at),
    )
    runs: dict[str, dict[str, Archive]] = {}
    for name in filter(by_id.__contains__, [*order, *unlisted]):
        archive, calls = by_id[name]
        exports = runs[calls] = runs.pop(calls, {})
        exports[name] = exports.pop(name, archive)
    return [list(exports.values()) for exports in runs.values()]


def _timeline(runs: Sequence[Sequence[Archive]], notes: Notes, chosen: str | None) -> Timeline:
    latest = [exports[-1] for exports in runs]
    measure = chosen or latest[-1].summary.headline
    if not chosen and measure == BEST.name and not all(archive.summary.grading for archive in latest):
        measure = "passed"
    figures = [_figures(archive.summary, measure) for archive in latest]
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
    described = [
        HistoryRun(
            archive_id=archive.name,
            digest=archive.digest,
            ran_at=archive.called_at,
            cases=archive.summary.cases,
            exports=len(exports),
            settings={target.name: target.settings for target in archive.targets},
            note="; ".join(dict.fromkeys(note for each in exports for note in notes.get(each.name, ()))),
            marks=marks,
        )
        for archive, exports, marks in zip(latest, runs, _marks(latest, measure), strict=True)
    ]
    return Timeline(
        name=latest[-1].export.name,
        measure=measure,
        own_measures=tuple(own for run in latest for own in run.summary.own_measures),
        runs=tuple(described),
        series=tuple(series),
    )


def _figures(summary: Summary, measure: str) -> dict[str, dict[str, Figure]]:
    """By target, then by segment."""
    return {
        name: {s.name: s.figures[name][measure] for s in summary.segments if measure in s.figures[name]}
        for name in (target.name for target in summary.targets)
    }


def _marks(runs: Sequence[Archive], measure: str) -> Iterator[tuple[Mark, ...]]:
    """A target is held against the last run in which it answered, since a failed call names no model."""
    answered_in: dict[str, Archive] = {}
    for before, run in zip([None, *runs], runs, strict=False):
        found = causes(before, run, []) if before else []
        for target in run.summary.targets:
            if last := answered_in.get(target.name):
                found += [cause for cause in causes(last, run, [(target.name, target.name)]) if cause.target]
            if not last or sum(target.errors.values()) < target.calls:
                answered_in[target.name] = run
        marks = (Mark(**dict(c)) for c in found if c.is_certain and c.kind != "other versions")
        regraded = _regraded(before.summary, run.summary) if before and measure == BEST.name else ()
        yield tuple(dict.fromkeys([*_outages(run.summary), *marks, *regraded]))


def _outages(summary: Summary) -> Iterator[Mark]:
    for target in summary.targets:
        if (failed := sum(target.errors.values())) > _OUTAGE * target.calls:
            detail = (
                f"{failed:,} of {target.calls:,} calls to {target.name} failed ({', '.join(target.errors)})"
            )
            yield Mark(kind="outage", target=target.name, detail=detail)


def _regraded(before: Summary, after: Summary) -> Iterator[Mark]:
    was, now = (summary.grading.overturned if summary.grading else {} for summary in (before, after))
    for target in (name for name in before.total.figures if name in after.total.figures):
        if (old := was.get(target, 0)) != (new := now.get(target, 0)):
            detail = f"{new:,} of them overturn the rules for {target}, and {old:,} did before"
            yield Mark(kind="grades", target=target, detail=detail)
