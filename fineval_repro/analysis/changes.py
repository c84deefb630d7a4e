"""What changed in the inputs of two runs.

Salts and keyed hashes differ between projects and stores, so there some changes cannot be told.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from fineval_repro.analysis.summary import summary_of
from fineval_repro.format.base import PrivateFile, PublicFile, Record
from fineval_repro.format.calls import (
    QUERIES_FINGERPRINT,
    QUERY_COMMITMENTS,
    QUESTIONS,
    SYSTEM_DETAILS,
    SuiteFingerprint,
    SystemDetails,
    TargetFacts,
)
from fineval_repro.format.documents import DocumentFacts
from fineval_repro.format.keys import KEYS, KEYS_FINGERPRINT
from fineval_repro.format.run import Run
from fineval_repro.format.scores import OWN_MEASURES
from fineval_repro.messages import counted, some

Kind = Literal[
    "source bytes", "document details", "extractor version", "questions", "answer keys", "scorer version",
    "score settings", "target settings", "target commit", "model", "run settings", "other versions",
    "more cases", "own measures",
]  # fmt: skip
# With one of these the runs measure different things, whatever their targets did.
_OF_THE_MEASUREMENT = (
    "source bytes", "document details", "extractor version", "questions", "answer keys", "scorer version",
    "score settings",
)  # fmt: skip
_MAY_DIFFER = "may differ too, which the public files cannot tell when the questions differ"
_UNKNOWN = "they may differ, which cannot be told, since a public hash of them would give them away"
_LONGEST_VALUES = 50
_SUITE_FILES: dict[Kind, PrivateFile[Any]] = {"questions": QUESTIONS, "answer keys": KEYS}
_RUN_SETTINGS = ("repeats", "retries", "timeout")


class Cause(Record):
    kind: Kind
    detail: str
    target: str | None = None
    """Null if it concerns every target."""

    def explains(self, target: str) -> bool:
        is_input = self.kind not in ("other versions", "more cases") and (
            self.is_certain or self.kind != "model"
        )
        return is_input and self.target in (None, target)

    @property
    def changes_the_measurement(self) -> bool:
        return self.kind in _OF_THE_MEASUREMENT and self.is_certain

    @property
    def may_change_the_measurement(self) -> bool:
        return self.kind in _OF_THE_MEASUREMENT

    @property
    def is_certain(self) -> bool:
        return not self.detail.endswith((_MAY_DIFFER, _UNKNOWN))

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
    membership = _membership("case", old.places, new.places, [])
    if membership and old.places.keys() <= new.places.keys():
        yield "more cases", membership
        yield from _shared_cases(old, new)
        return
    same_questions = not membership and _same_fingerprint(old, new, QUERIES_FINGERPRINT)
    if same_questions is None and (reworded := _changed_cases(old, new, QUESTIONS)) is not None:
        same_questions = not reworded
    same_suite = _same_fingerprint(old, new, KEYS_FINGERPRINT)
    if same_suite and same_questions is not False:
        return
    if same_questions is None:
        yield "questions", _UNKNOWN
    elif not same_questions:
        yield "questions", membership or "the same IDs, with other wording, companies or dates"
    if keys := _changed_cases(old, new, KEYS):
        yield "answer keys", f"changed for {some(keys)}"
    elif keys is None and same_questions and same_suite is False:
        yield "answer keys", "one or more changed"
    elif keys is None and not same_suite and not old.places.keys().isdisjoint(new.places):
        yield "answer keys", _MAY_DIFFER if same_questions is False else _UNKNOWN


def _shared_cases(old: Run, new: Run) -> Iterator[tuple[Kind, str]]:
    for kind, file in _SUITE_FILES.items():
        if (changed := _changed_cases(old, new, file)) != []:
            yield kind, f"changed for {some(changed)}" if changed else _UNKNOWN


def _changed_cases(old: Run, new: Run, file: PrivateFile[Any]) -> list[str] | None:
    """Those of both runs whose question or key is another. Null if the public files cannot tell."""
    common = [case_id for case_id in new.places if case_id in old.places]
    before, after = (_commitments(run, file) for run in (old, new))
    # One equal commitment shows that the runs share their salts, so an unequal one is a change.
    if not (old.shares_secret_with(new) or any(before[case_id] == after[case_id] for case_id in common)):
        if not (old.has(file) and new.has(file)):
            return None
        before, after = old.by_case(file), new.by_case(file)
    return [case_id for case_id in common if before[case_id] != after[case_id]]


def _commitments(run: Run, file: PrivateFile[Any]) -> Mapping[str, Any]:
    if file is KEYS:
        return {case.case_id: case.key_opening for case in run.cases}
    return {row.case_id: row.question_opening for row in run.rows(QUERY_COMMITMENTS)}


def _same_fingerprint(old: Run, new: Run, file: PublicFile[SuiteFingerprint]) -> bool | None:
    before, after = (run.rows(file)[0].sha256 for run in (old, new))
    return before == after if before and after else None


def _scorer(old: Run, new: Run) -> Iterator[tuple[Kind, str]]:
    before, after = old.manifests["score"], new.manifests["score"]
    if before.versions.get("scorer") != after.versions.get("scorer"):
        yield "scorer version", f"{before.versions.get('scorer')} to {after.versions.get('scorer')}"
    if detail := _changes(before.settings, after.settings):
        yield "score settings", detail
    if edited := edited_measures(old, new):
        yield "own measures", f"the code of {some(edited)} changed"


def edited_measures(old: Run, new: Run) -> list[str]:
    """As far as that can be told."""
    before = {
        measure.name: measure.code_hmac for measure in old.rows(OWN_MEASURES) if old.shares_secret_with(new)
    }
    return [m.name for m in new.rows(OWN_MEASURES) if before.get(m.name, m.code_hmac) != m.code_hmac]


def _target(old: Run, new: Run, old_name: str, new_name: str) -> Iterator[tuple[Kind, str]]:
    before, after = _facts(old, old_name), _facts(new, new_name)
    name = new_name if old_name == new_name else f"{old_name} to {new_name}"
    details = [run.by_case(SYSTEM_DETAILS).get(n) for run, n in ((old, old_name), (new, new_name))]
    was_made_of, is_made_of = details if old.shares_secret_with(new) else (None, None)
    known = (
        (was_made_of.settings, is_made_of.settings)
        if was_made_of and is_made_of
        else (before.settings, after.settings)
    )
    if before.settings_sha256 != after.settings_sha256:
        settings = some(_changed_settings(*known)) if before.kind == after.kind and all(known) else ""
        yield "target settings", f"{name}: {settings}" if settings else name
    same_code = before.kind != after.kind or _same_code(old, new, before, after)
    if was_made_of and is_made_of and (parts := _changed_parts(was_made_of, is_made_of)):
        yield "target commit", f"{name}: {some(parts)} changed"
    elif same_code is None:
        yield "target commit", f"{name}: as for its files or address, {_UNKNOWN}"
    elif not same_code:
        commits = _commit(old, old_name), _commit(new, new_name)
        yield (
            "target commit",
            f"{name}: {' to '.join(commits) if commits[0] != commits[1] else 'its code or file'}",
        )
    elif before.settings_sha256 == after.settings_sha256 and _is_other_system(old, new, old_name, new_name):
        yield "target commit", f"{name}: its version, or a file, variable or library that it uses"
    yield from _models(old, new, old_name, new_name)


def _models(old: Run, new: Run, old_name: str, new_name: str) -> Iterator[tuple[Kind, str]]:
    name = new_name if old_name == new_name else f"{old_name} to {new_name}"
    was, now = (
        summary_of(run).targets[run.roster.targets.index(n)] for run, n in ((old, old_name), (new, new_name))
    )
    hashes_compare = old.shares_secret_with(new) or not (old.systems or new.systems)
    are_named = not any(model.startswith(("sha256:", "hmac:")) for model in (*was.models, *now.models))
    for first, second, what, compares in (
        (was.models, now.models, "model name", hashes_compare or are_named),
        (was.systems, now.systems, "system fingerprint", hashes_compare),
    ):
        if first and second and first != second:
            yield (
                "model",
                f"{name} returned another {what}" if compares else f"{name}: as for {what}s, {_UNKNOWN}",
            )


def changed_parts(before: SystemDetails, after: SystemDetails) -> list[str]:
    """In words, the files, variables and settings that are not as they were."""
    return _changed_parts(before, after) + _changed_settings(before.settings, after.settings)


def _changed_parts(before: SystemDetails, after: SystemDetails) -> list[str]:
    """A file that only one of them read may have been the same all along."""
    return [name for name, state in after.parts.items() if before.parts.get(name, state) != state]


def _changed_settings(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    changed = []
    for name in (name for name in {**before, **after} if before.get(name) != after.get(name)):
        values = " to ".join(str(side.get(name, "none")) for side in (before, after))
        changed.append(f"{name} ({values})" if len(values) <= _LONGEST_VALUES else name)
    return changed


def _same_code(old: Run, new: Run, before: TargetFacts, after: TargetFacts) -> bool | None:
    """Null if that cannot be told."""
    if old.shares_secret_with(new) or not (before.code_hmac or after.code_hmac):
        return (before.code_sha256, before.code_hmac) == (after.code_sha256, after.code_hmac)
    was, now = old.manifests["run"].checkouts.get(before.name), new.manifests["run"].checkouts.get(after.name)
    return was.tree == now.tree if was and now and was.state == now.state == "clean" else None


def _is_other_system(old: Run, new: Run, old_name: str, new_name: str) -> bool:
    """Only runs of one project on one corpus can tell, since the hash is keyed and covers the corpus."""
    is_comparable = old.shares_secret_with(new) and not any(_corpus(old, new))
    return is_comparable and old.systems[old_name].system_hmac != new.systems[new_name].system_hmac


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
