"""What changed between two runs: in their inputs, and call by call.

Stage digests cover salts, which differ between projects, so only unsalted fingerprints are compared.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import isclose
from typing import Any, Literal, NamedTuple

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.analysis.summary import summary_of
from fineval_repro.analysis.table import Table
from fineval_repro.format.base import Record
from fineval_repro.format.calls import ANSWER_HASHES, QUERIES_FINGERPRINT, CallId, TargetFacts
from fineval_repro.format.documents import DocumentFacts
from fineval_repro.format.keys import KEYS_FINGERPRINT
from fineval_repro.format.run import Run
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
_MAY_DIFFER = "may differ too, which the public files cannot tell when the questions differ"
_RUN_SETTINGS = ("repeats", "retries", "timeout")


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

    @property
    def is_certain(self) -> bool:
        return self.detail != _MAY_DIFFER

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


def causes(old: Run, new: Run, targets: Sequence[tuple[str, str]]) -> list[Cause]:
    """`targets` pairs a name in `old` with one in `new`."""
    shared = [
        *_corpus(old, new),
        *_suite(old, new),
        *_scorer(old, new),
        *_run_settings(old, new),
    ]
    found = [Cause(kind=kind, detail=detail) for kind, detail in shared]
    for names in targets:
        found += [
            Cause(kind=kind, detail=detail, target=names[1]) for kind, detail in _target(old, new, *names)
        ]
    # A built-in target's version is recorded under the target's name.
    named = {"scorer", *old.roster.targets, *new.roster.targets}
    if any(kind == "extractor version" for kind, _ in shared):
        named |= set(new.manifests["normalize"].versions)
    if versions := _changes(_versions(old), _versions(new), without=named):
        found.append(Cause(kind="other versions", detail=versions))
    return found


def _corpus(old: Run, new: Run) -> Iterator[tuple[Kind, str]]:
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
    same_questions = old.rows(QUERIES_FINGERPRINT) == new.rows(QUERIES_FINGERPRINT)
    if not same_questions:
        detail = _membership("case", old.places, new.places, [])
        yield "questions", detail or "the same IDs, with other wording, companies or dates"
    if old.rows(KEYS_FINGERPRINT) == new.rows(KEYS_FINGERPRINT):
        return
    before = {case.case_id: case.key_opening for case in old.cases}
    common = {case.case_id: case.key_opening for case in new.cases if case.case_id in before}
    changed = [case_id for case_id, commitment in common.items() if commitment != before[case_id]]
    # One equal commitment shows that the runs share their salts, so an unequal one is a changed key.
    if len(changed) < len(common):
        if changed:
            yield "answer keys", f"changed for {some(changed)}"
    elif same_questions:
        yield "answer keys", "one or more changed"
    elif common:
        yield "answer keys", _MAY_DIFFER


def _scorer(old: Run, new: Run) -> Iterator[tuple[Kind, str]]:
    before, after = old.manifests["score"], new.manifests["score"]
    if before.versions.get("scorer") != after.versions.get("scorer"):
        yield "scorer version", f"{before.versions.get('scorer')} to {after.versions.get('scorer')}"
    if detail := _changes(before.settings, after.settings):
        yield "score settings", detail


def _target(old: Run, new: Run, old_name: str, new_name: str) -> Iterator[tuple[Kind, str]]:
    before, after = _facts(old, old_name), _facts(new, new_name)
    name = new_name if old_name == new_name else f"{old_name} to {new_name}"
    if before.settings_sha256 != after.settings_sha256:
        yield "target settings", name
    if before.kind == after.kind and before.code_sha256 != after.code_sha256:
        commits = _commit(old, old_name), _commit(new, new_name)
        yield (
            "target commit",
            f"{name}: {' to '.join(commits) if commits[0] != commits[1] else 'its code or file'}",
        )
    elif before.settings_sha256 == after.settings_sha256 and _is_other_system(old, new, old_name, new_name):
        yield "target commit", f"{name}: its version, or a file, variable or library that it uses"
    was, now = (
        summary_of(run).targets[run.roster.targets.index(n)] for run, n in ((old, old_name), (new, new_name))
    )
    for first, second, what in (
        (was.models, now.models, "model name"),
        (was.systems, now.systems, "system fingerprint"),
    ):
        if first and second and first != second:
            yield "model", f"{name} returned another {what}"


def _is_other_system(old: Run, new: Run, old_name: str, new_name: str) -> bool:
    """Only runs of one project on one corpus can tell, since the hash is keyed and covers the corpus."""
    was, now = old.systems.get(old_name), new.systems.get(new_name)
    is_comparable = was and now and was.secret_id == now.secret_id and not any(_corpus(old, new))
    return bool(is_comparable and was and now and was.system_hmac != now.system_hmac)


def _facts(run: Run, name: str) -> TargetFacts:
    return next(target for target in run.targets if target.name == name)


def _commit(run: Run, name: str) -> str:
    if checkout := run.manifests["run"].checkouts.get(name):
        return f"{(checkout.commit or 'none')[:12]} ({checkout.state})"
    version = run.manifests["ingest"].versions.get(name)
    return f"version {version}" if version else ""


def _run_settings(old: Run, new: Run) -> Iterator[tuple[Kind, str]]:
    before, after = (
        {name: run.manifests["run"].settings.get(name) for name in _RUN_SETTINGS}
        | {"repeats": run.roster.repeats}
        for run in (old, new)
    )
    if detail := _changes(before, after):
        yield "run settings", detail


def _versions(run: Run) -> dict[str, str]:
    return {name: v for manifest in run.manifests.values() for name, v in manifest.versions.items()}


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
    """Latency, usage and the IDs that a target invents never count."""
    old_table, new_table = Table.of(old), Table.of(new)
    old_answers, new_answers = _answer_hashes(old), _answer_hashes(new)
    nothing: list[float | None] = [None] * max(len(old_table.verdicts), len(new_table.verdicts))
    columns = [
        (name, old_table.values.get(name, nothing), new_table.values.get(name, nothing))
        for name, measure in MEASURES.items()
        if measure.topic in _SCORED_TOPICS and (name in old_table.values or name in new_table.values)
    ]
    changed, calls, identical = [], 0, 0
    for was, now in _common_calls(old, new, targets):
        a, b = old.row(was), new.row(now)
        calls += 1
        identical += bool(old_answers and new_answers) and old_answers[a] == new_answers[b]
        measures = [name for name, x, y in columns if x[a] != y[b] and not _is_close(x[a], y[b])]
        before, after = old_table.verdicts[a], new_table.verdicts[b]
        other_citations = old_table.cited[a] != new_table.cited[b]
        if measures or before != after or other_citations:
            changed.append(ChangedCall(*now, before, after, tuple(measures), other_citations))
    return Outcomes(
        calls=calls,
        changed=tuple(changed),
        identical_answers=identical if old_answers and new_answers else None,
    )


def _answer_hashes(run: Run) -> list[str]:
    # Not the response's hash, which covers the IDs that a target invents.
    return [opening.value.answer_sha256 for opening in run.openings(ANSWER_HASHES)]


def _common_calls(old: Run, new: Run, targets: Sequence[tuple[str, str]]) -> Iterator[tuple[CallId, CallId]]:
    repeats = range(1, min(old.roster.repeats, new.roster.repeats) + 1)
    for case_id in filter(old.places.__contains__, new.places):
        for before, after in targets:
            for repeat in repeats:
                yield CallId(case_id, before, repeat), CallId(case_id, after, repeat)


def _is_close(one: float | None, other: float | None) -> bool:
    """The last digits of a logarithm differ between machines."""
    return one is not None and other is not None and isclose(one, other, abs_tol=1e-9)
