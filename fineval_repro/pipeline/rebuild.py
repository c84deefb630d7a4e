"""A project from what an archive publishes. The archive is a stranger's, so nothing of it runs unasked."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fineval_repro.audit.containers import open_container
from fineval_repro.audit.files import Files
from fineval_repro.audit.verify import open_archive
from fineval_repro.corpus.fetching import AT_HAND
from fineval_repro.errors import InputError
from fineval_repro.files import PARAMS
from fineval_repro.format.calls import QUESTIONS, TARGET_SETTINGS, TargetFacts
from fineval_repro.format.documents import FETCHED, SOURCE_URLS, DocumentFacts
from fineval_repro.format.keys import KEYS
from fineval_repro.format.names import INVENTORY, PUBLIC_EXPORT, SEAL
from fineval_repro.format.run import Archive
from fineval_repro.format.scores import SCORE_SETTINGS
from fineval_repro.format.settings import checked_settings
from fineval_repro.format.target_settings import named_variables
from fineval_repro.messages import counted, some
from fineval_repro.pipeline.scaffold import NewProject, yaml_line
from fineval_repro.suite.cells import LABELS, WHOLE_KEY
from fineval_repro.versions import BUILT_IN_TARGETS

# From the name of a part of the settings, and what it would use, to whether it may.
Consent = Callable[[str, list[str]], bool]

_SUFFIXES = {"text": "txt", "edgar": "txt", "markdown": "md"}
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,150}")
_ASK = "Ask whoever gave you the archive"


def is_archive(path: Path) -> bool:
    return path.suffix == ".zip" or (path / INVENTORY).exists() or (path / PUBLIC_EXPORT).exists()


def project_from_archive(path: Path, consent: Consent) -> NewProject:
    archive = open_archive(path)
    if not _PLAIN_NAME.fullmatch(archive.name):
        raise InputError(f"The archive's ID {archive.name!r} cannot name a folder, so we did not write it.")
    rebuild = _Rebuild(archive, consent)
    files = {"sources.yaml": rebuild.sources(), "suite.jsonl": rebuild.suite(), PARAMS: rebuild.params()}
    files = {name: data for name, data in files.items() if data}
    with closing(open_container(path)) as container:
        copies = Files(container)
        copies.hashed |= {name: digest.lower() for name, digest in archive.hashes.items()} | {
            INVENTORY: archive.digest
        }
        names = [*archive.hashes, INVENTORY, *([SEAL] if SEAL in container.names else [])]
        files |= {f"runs/{archive.name}/{name}": copies.read(name) for name in names}
    return NewProject(files, rebuild.notes())


@dataclass
class _Rebuild:
    archive: Archive
    consent: Consent
    lacking: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """The parts that got no consent."""

    def notes(self) -> list[str]:
        notes = [f"Lacking: {line}" for line in self.lacking]
        if self.withheld:
            notes.append(
                f"Not enabled: {some(self.withheld, 50)}. Read what each would do, then give "
                "--allow NAME to a new `init`, or take the # from its line in params.yaml."
            )
        return notes

    def _allows(self, name: str, uses: list[str]) -> bool:
        if not (is_allowed := self.consent(name, uses)):
            self.withheld.append(name)
        return is_allowed

    def sources(self) -> bytes:
        documents = self.archive.rows(FETCHED)
        urls = {
            line.address[1]: line.value.url for line in self.archive.openings(SOURCE_URLS) if line.value.url
        }
        if urls and not self._allows("downloads", [f"downloads {url}" for url in urls.values()]):
            urls = {}
        lines, absent = [], []
        for number, document in enumerate(documents, 1):
            name = (
                document.document_id if _PLAIN_NAME.fullmatch(document.document_id) else f"document-{number}"
            )
            entry = document.model_dump(
                mode="json", include={*DocumentFacts.model_fields, "sha256"}, exclude_defaults=True
            )
            if url := urls.get(document.document_id):
                entry["url"] = url
            else:
                entry["path"] = f"{AT_HAND}/{name}.{_SUFFIXES.get(document.media, document.media)}"
                absent.append(document)
            lines.append(f"  - {yaml_line(entry)}")
        if absent:
            owners = some(sorted({each.attribution for each in absent if each.attribution}), 3)
            self.lacking.append(
                f"{counted(len(absent), 'document')} ({some([each.document_id for each in absent], 3)}). "
                f"Put them in {AT_HAND}/ under any names, or name their folder in FINEVAL_MIRROR. "
                f"{_ASK}{f', or see: {owners}' if owners else ''}."
            )
        return "\n".join(["documents:", *lines, ""]).encode() if lines else b""

    def suite(self) -> bytes:
        archive, rows = self.archive, []
        if not (archive.has(QUESTIONS) and archive.has(KEYS)):
            what = (
                "answer keys"
                if archive.has(QUESTIONS)
                else "questions" + " and answer keys" * (not archive.has(KEYS))
            )
            self.lacking.append(
                f"the {what}. {_ASK} for the suite, and name it under `suite:` in params.yaml."
            )
            return b""
        for case in archive.cases:
            row = {label: value for label, value in case.labels.items() if label != "company"}
            row |= archive.query(case.case_id).model_dump(mode="json", exclude_defaults=True)
            key = archive.key(case.case_id).model_dump_json(exclude_defaults=True)
            rows.append(json.dumps({**row, "id": case.case_id, WHOLE_KEY: key}, ensure_ascii=False) + "\n")
        return "".join(rows).encode()

    def params(self) -> bytes:
        archive = self.archive
        labels = dict.fromkeys(label for case in archive.cases for label in case.labels)
        ran = archive.manifests["run"].settings
        plain = {
            "name": archive.export.name,
            "sources": "sources.yaml" if archive.documents else None,
            "suite": "suite.jsonl",
            "labels": [label for label in labels if label not in (*LABELS, "company")],
            "run": {"repeats": archive.roster.repeats}
            | {name: ran[name] for name in ("retries", "timeout") if name in ran},
            "reproduces": f"runs/{archive.name}",
        }
        lines = [f"{name}: {yaml_line(value)}" for name, value in plain.items() if value]
        lines += ["targets:", *filter(None, (self._target(facts, plain) for facts in archive.targets))]
        lines += ["score:", f"  k: {archive.summary.k or 3}", *self._score(plain)]
        return "\n".join([f"# Rebuilt from the archive {archive.name}.", *lines, ""]).encode()

    def _target(self, facts: TargetFacts, plain: dict[str, Any]) -> str | None:
        if facts.kind in BUILT_IN_TARGETS:
            # Nothing else is taken unasked, or the archive could name another kind among its settings.
            entry = {"name": facts.name, "kind": facts.kind} | {
                name: value for name, value in facts.settings.items() if name == "top_k"
            }
            _checked(plain, targets=[entry])
            return f"  - {yaml_line(entry)}"
        published = self.archive.by_case(TARGET_SETTINGS).get(facts.name)
        if published is None:
            self.lacking.append(
                f"the settings of the {facts.kind} target {facts.name}. {_ASK}, or leave it untried."
            )
            return None
        [settings] = _checked(plain, targets=[published.settings]).targets
        self.lacking += [f"{what}, for {facts.name}. {_ASK}." for what in _files_behind(published.settings)]
        is_allowed = self._allows(facts.name, [*_uses(published.settings), *_variables(settings)])
        return f"  {'' if is_allowed else '# '}- {yaml_line(published.settings)}"

    def _score(self, plain: dict[str, Any]) -> Iterator[str]:
        summary = self.archive.summary
        if not self.archive.has(SCORE_SETTINGS):
            if summary.own_measures or (summary.grading and summary.grading.model):
                self.lacking.append(f"the grader or the functions under `score`. {_ASK}, or do without.")
            return
        for opening in self.archive.openings(SCORE_SETTINGS):
            published = opening.value.settings
            score = _checked(plain, targets=[{"name": "x", "kind": "lexical"}], score=published).score
            uses = {
                "model": [*_uses(score.model.model_dump()), *_variables(score.model)] if score.model else [],
                "functions": [use for each in score.functions.values() for use in _uses(each.model_dump())],
            }
            for name in (name for name in uses if uses[name]):
                is_allowed = self._allows(f"score.{name}", uses[name])
                yield f"  {'' if is_allowed else '# '}{name}: {yaml_line(published[name])}"


def _checked(plain: dict[str, Any], **more: Any) -> Any:
    return checked_settings(plain | more, "What the archive says of its settings")


def _uses(settings: dict[str, Any]) -> Iterator[str]:
    verbs = {
        "start": "runs the command", "start_environment": "gives that command the variables",
        "function": "runs the function", "options": "gives that function", "url": "calls",
        "path": "reads the file", "checkout": "runs git in",
    }  # fmt: skip
    yield from (f"{verb} {json.dumps(settings[name])}" for name, verb in verbs.items() if settings.get(name))
    if settings.get("ingest"):
        yield "uploads the documents there"


def _variables(settings: Any) -> list[str]:
    return [f"reads the variable {name}" for name in named_variables(settings)]


def _files_behind(settings: dict[str, Any]) -> Iterator[str]:
    names = {
        "function": "the code of",
        "path": "the file",
        "checkout": "the checkout",
        "start": "the server of",
    }
    yield from (f"{what} {json.dumps(settings[name])}" for name, what in names.items() if settings.get(name))
