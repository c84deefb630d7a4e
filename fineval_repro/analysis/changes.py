"""What differs between the inputs of two runs, from their manifests and public rows.

Stage digests cover salts, which differ between stores, so only unsalted fingerprints are compared.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import isclose
from typing import Any, Literal, NamedTuple

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.analysis.run import Run
from fineval_repro.format.base import Record
from fineval_repro.format.calls import TargetFacts
from fineval_repro.format.documents import DocumentFacts
from fineval_repro.format.run import Results
from fineval_repro.format.scores import Verdict
from fineval_repro.messages import counted, some

Kind = Literal[
    "source bytes", "document details", "extractor version", "questions", "answer keys", "scorer version",
    "score settings", "target settings", "target commit", "model", "run settings", "other versions",
]  # fmt: skip
# With one of these the runs measure different things, whatever their targets did.
_OF_THE_MEASUREMENT = (
    "source bytes", "document details", "extractor version", "questions", "answer keys", "scorer version",
    "score settings",
)  # fmt: skip
_RUN_IDENTITY = ("repeats", "retries", "timeout")


class Cause(Record):
    kind: Kind
    detail: str
    target: str | None = None
    """Null if it concerns every target."""

    def explains(self, target: str) -> bool:
        return self.kind != "other versions" and self.target in (None, target)

    @property
    def changes_the_measurement(self) -> bool:
        return self.kind in _OF_THE_MEASUREMENT

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


def causes(old: Run, new: Run, targets: Sequence[tuple[str, str]]) -> list[Cause]:
    """`targets` pairs a name in `old` with one in `new`."""
    before, after = old.results, new.results
    shared = [
        *_corpus(before, after),
        *_suite(old, new),
        *_scorer(before, after),
        *_run_settings(before, after),
    ]
    found = [Cause(kind=kind, detail=detail) for kind, detail in shared]
    for names in targets:
        found += [
            Cause(kind=kind, detail=detail, target=names[1]) for kind, detail in _target(old, new, *names)
        ]
    # A built-in target's version is recorded under the target's name.
    named = {"scorer", *before.roster.targets, *after.roster.targets}
    if any(kind == "extractor version" for kind, _ in shared):
        named |= set(after.manifests["normalize"].versions)
    if versions := _changes(_versions(before), _versions(after), without=named):
        found.append(Cause(kind="other versions", detail=versions))
    return found


def _corpus(old: Results, new: Results) -> Iterator[tuple[Kind, str]]:
    before, after = ({document.document_id: document for document in run.documents} for run in (old, new))
    both = [(before[name], after[name]) for name in before if name in after]
    changed = [a.document_id for a, b in both if a.sha256 != b.sha256]
    if detail := _membership("document", before, after, changed):
        yield "source bytes", detail
    facts = set(DocumentFacts.model_fields) - {"attribution"}
    if names := [
        a.document_id for a, b in both if a.model_dump(include=facts) != b.model_dump(include=facts)
    ]:
        yield "document details", f"the company, type or dates of {some(names)}"
    if names := [a.document_id for a, b in both if a.sha256 == b.sha256 and a.text_sha256 != b.text_sha256]:
        versions = _changes(old.manifests["normalize"].versions, new.manifests["normalize"].versions)
        yield "extractor version", f"{versions or 'not recorded'}; other text for {some(names)}"


def _suite(old: Run, new: Run) -> Iterator[tuple[Kind, str]]:
    same_questions = old.results.queries_fingerprint == new.results.queries_fingerprint
    if not same_questions:
        detail = _membership("case", old.places, new.places, [])
        yield "questions", detail or "the same IDs, with other wording, companies or dates"
    if old.results.keys_fingerprint == new.results.keys_fingerprint:
        return
    before = {case.case_id: case.key_opening for case in old.results.cases}
    common = {case.case_id: case.key_opening for case in new.results.cases if case.case_id in before}
    changed = [case_id for case_id, commitment in common.items() if commitment != before[case_id]]
    # One equal commitment shows that the runs share their salts, so an unequal one is a changed key.
    if len(changed) < len(common):
        if changed:
            yield "answer keys", f"changed for {some(changed)}"
    elif same_questions:
        yield "answer keys", "one or more changed"
    elif common:
        yield "answer keys", "may differ too, which the public files cannot tell when the questions differ"


def _scorer(old: Results, new: Results) -> Iterator[tuple[Kind, str]]:
    before, after = old.manifests["score"], new.manifests["score"]
    if before.versions.get("scorer") != after.versions.get("scorer"):
        yield "scorer version", f"{before.versions.get('scorer')} to {after.versions.get('scorer')}"
    if detail := _changes(before.settings, after.settings):
        yield "score settings", detail


def _target(old: Run, new: Run, old_name: str, new_name: str) -> Iterator[tuple[Kind, str]]:
    before, after = _facts(old.results, old_name), _facts(new.results, new_name)
    name = new_name if old_name == new_name else f"{old_name} to {new_name}"
    if before.settings_sha256 != after.settings_sha256:
        yield "target settings", name
    if before.kind == after.kind and before.code_sha256 != after.code_sha256:
        commits = _commit(old.results, old_name), _commit(new.results, new_name)
        yield (
            "target commit",
            f"{name}: {' to '.join(commits) if commits[0] != commits[1] else 'its code or file'}",
        )
    for seen, what in (("models", "model name"), ("systems", "system fingerprint")):
        first, second = old.table.seen[old_name][seen], new.table.seen[new_name][seen]
        if first and second and first.keys() != second.keys():
            yield "model", f"{name} returned another {what}"


def _facts(results: Results, name: str) -> TargetFacts:
    return next(target for target in results.targets if target.name == name)


def _commit(results: Results, name: str) -> str:
    if checkout := results.manifests["run"].checkouts.get(name):
        return f"{(checkout.commit or 'none')[:12]} ({checkout.state})"
    version = results.manifests["ingest"].versions.get(name)
    return f"version {version}" if version else ""


def _run_settings(old: Results, new: Results) -> Iterator[tuple[Kind, str]]:
    before, after = (
        {name: run.manifests["run"].settings.get(name) for name in _RUN_IDENTITY}
        | {"repeats": run.roster.repeats}
        for run in (old, new)
    )
    if detail := _changes(before, after):
        yield "run settings", detail


def _versions(results: Results) -> dict[str, str]:
    return {name: v for manifest in results.manifests.values() for name, v in manifest.versions.items()}


def _changes(before: Mapping[str, Any], after: Mapping[str, Any], without: set[str] | None = None) -> str:
    names = sorted((before.keys() | after.keys()) - (without or set()))
    return ", ".join(
        f"{name} {before.get(name, 'none')} to {after.get(name, 'none')}"
        for name in names
        if before.get(name) != after.get(name)
    )


def _membership(noun: str, before: Mapping[str, Any], after: Mapping[str, Any], changed: list[str]) -> str:
    groups = {
        "changed": changed,
        "added": [name for name in after if name not in before],
        "removed": [name for name in before if name not in after],
    }
    return "; ".join(
        f"{counted(len(names), noun)} {how} ({some(names)})" for how, names in groups.items() if names
    )


# The others are about time, money, several calls at once, or what people did afterwards.
_SCORED_TOPICS = ("answers", "citations", "declining", "direction", "retrieval", "scope", "traces")


class ChangedCall(NamedTuple):
    case_id: str
    target: str
    repeat: int
    before: Verdict
    after: Verdict
    measures: tuple[str, ...]
    other_citations: bool


class Outcomes(NamedTuple):
    calls: int
    """That both runs made."""
    changed: tuple[ChangedCall, ...]
    identical_answers: int | None
    """Null unless both runs have answer hashes."""


def compare_calls(old: Run, new: Run, targets: Sequence[tuple[str, str]]) -> Outcomes:
    nothing: list[float | None] = [None] * max(len(old.table.verdicts), len(new.table.verdicts))
    columns = [
        (name, old.table.values.get(name, nothing), new.table.values.get(name, nothing))
        for name, measure in MEASURES.items()
        if measure.topic in _SCORED_TOPICS and (name in old.table.values or name in new.table.values)
    ]
    changed, calls, identical = [], 0, 0
    for was, now in _common_calls(old, new, targets):
        a, b = old.row(*was), new.row(*now)
        calls += 1
        identical += was in old.answers and old.answers[was] == new.answers.get(now)
        measures = [name for name, x, y in columns if x[a] != y[b] and not _is_close(x[a], y[b])]
        before, after = old.table.verdicts[a], new.table.verdicts[b]
        other_citations = old.table.cited[a] != new.table.cited[b]
        if measures or before != after or other_citations:
            changed.append(ChangedCall(*now, before, after, tuple(measures), other_citations))
    return Outcomes(
        calls=calls,
        changed=tuple(changed),
        identical_answers=identical if old.answers and new.answers else None,
    )


def _common_calls(
    old: Run, new: Run, targets: Sequence[tuple[str, str]]
) -> Iterator[tuple[tuple[str, str, int], tuple[str, str, int]]]:
    repeats = range(1, min(old.results.roster.repeats, new.results.roster.repeats) + 1)
    for case_id in filter(old.places.__contains__, new.places):
        for before, after in targets:
            for repeat in repeats:
                yield (case_id, before, repeat), (case_id, after, repeat)


def _is_close(one: float | None, other: float | None) -> bool:
    """The last digits of a logarithm differ between machines."""
    return one is not None and other is not None and isclose(one, other, abs_tol=1e-9)
