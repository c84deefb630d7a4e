"""Taking over what 0.1.0 stored for a project, so that nothing is paid for or graded twice.

Format 1 kept calls and grades by run, and knew a target only by the hash of its settings. So each is taken
over when the project next names it. Every step adds one whole file, and can be repeated after a kill.
Nothing of format 1 is changed or removed.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from fineval_repro import versions
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import FinevalError, StoreError
from fineval_repro.files import write_file
from fineval_repro.format.calls import QUERIES_FINGERPRINT, QUESTIONS, Answer, Citation, Query, TargetFacts
from fineval_repro.format.hashing import fingerprint, sha256, sha256_file, stage_digest
from fineval_repro.format.keys import suite_fingerprint
from fineval_repro.format.names import MANIFEST
from fineval_repro.format.settings import JudgeSettings, Settings
from fineval_repro.format.target_settings import HttpSettings, PythonSettings, TargetSettings
from fineval_repro.store.calls import Attempt, CallEntry, CallLog, call_address
from fineval_repro.store.grades import GradeEntry, Grades, Item, Subjects, opposite
from fineval_repro.store.log import Log
from fineval_repro.store.results import StageResult
from fineval_repro.store.runs import StoredProject, StoredRun
from fineval_repro.targets.base import Context
from fineval_repro.targets.checkouts import NO_PART_OF_A_TARGET, changed_files, git, target_checkouts
from fineval_repro.targets.expressions import finder
from fineval_repro.targets.systems import (
    System,
    address_from_environment,
    code_behind,
    describe_target,
    system_variables,
)

# Only a project that 0.1.0 has run has this file. It lists the folders of its runs, oldest first.
_OLD_RUNS = "format-1-runs.json"
_ADDED_FACTS = {"code_hmac", "settings"}


def take_over(root: Path, project: StoredProject, *, has_id: bool) -> None:
    """When the store first meets a project: find its old runs, and take over their grades and their salts."""
    store = project.store
    if not (store.root / "secret").exists():
        return
    old = []
    for copy in [*sorted(root.glob(f"runs/*/run/{MANIFEST}")), root / "work/run" / MANIFEST]:
        with suppress(OSError, FinevalError):  # An archive may come from another store.
            old.append(StageResult.described_by(store, copy))
    at_hand = {run.digest: run for run in old if run.manifest.format_number == 1}
    has_old_work = any(b'"fineval-repro/1"' in path.read_bytes() for path in root.glob(f"work/*/{MANIFEST}"))
    if not (at_hand or has_old_work or (not has_id and (root / "dvc.lock").exists())):
        return
    runs = {run.digest: run for run in _made_in(root, project)} | at_hand
    # Format 1 recorded no order but the clock's, and which run was the last.
    last = (root / "work/run/digest").read_text().strip() if (root / "work/run/digest").exists() else None
    ordered = sorted(
        runs.values(), key=lambda r: (r.digest == last, r.digest in at_hand, r.manifest.finished_at)
    )
    for number, run in enumerate(ordered, 1):
        take_over_grades(project, StoredRun.behind(run), number)
    folders = [run.folder.relative_to(store.root).as_posix() for run in ordered]
    write_file(project.place(_OLD_RUNS), json.dumps(folders).encode())
    # Last, since the secret is what says that the store has met the project.
    store.secret("projects", project.id, first=store.secret())


def _made_in(root: Path, project: StoredProject) -> Iterator[StageResult]:
    """The old runs whose commit holds this folder. Their archives may be on another branch, or gone."""
    tree_at = cache(lambda commit: git(root, "rev-parse", f"{commit}:./"))
    for folder in project.store.root.glob("stages/run/*/*"):
        with suppress(FinevalError):
            run = StageResult.at(project.store, folder)
            made = run.manifest.project
            if run.manifest.format_number == 1 and made.commit and made.tree == tree_at(made.commit):
                yield run


def take_over_grades(project: StoredProject, run: StoredRun, number: int = 0) -> None:
    """Of two runs' grades on one answer, those of the run with the higher `number` count."""
    digest, log = run.manifests["run"].digest, Grades(project).log
    lines = list(_lines(project.store.root / "journals/grades" / digest / "grades.jsonl"))
    if not lines or any(log.folder.glob(f"*-{digest}.log")):
        return
    subjects, entries = Subjects(run), []
    for old in lines:
        item = Item(old.pop("case_id"), tuple(old.pop("targets")), old.pop("repeat"))
        address, is_swapped = subjects.address(old["mode"], item)
        old |= {"address": address, "key": old.pop("key_sha256")}
        if is_swapped:
            old["choice"] = opposite(old["choice"])
        entries.append(GradeEntry.model_validate(old))
    # One choice on the page made an entry for each equal answer, and these are now the same entry.
    log.add_earlier(f"{number:06}-{digest}", (entry for entry, _ in groupby(entries)))


class _Journal(NamedTuple):
    """The calls of one run of format 1."""

    path: Path
    targets: Sequence[TargetFacts]
    queries: Mapping[str, Query]
    repeats: int
    timeout: float


def take_over_calls(
    systems: Sequence[System], settings: Settings, queries: Callable[[], StageResult], context: Context
) -> None:
    """Each old run of a target with these settings and this corpus becomes a generation of its system."""
    if not (listed := StoredProject(context.store, context.project).place(_OLD_RUNS)).exists():
        return
    facts = {each.name: describe_target(each, _old_code(each, context), None) for each in settings.targets}
    journals = [
        *_finished(json.loads(listed.read_bytes()), context),
        *_unfinished(list(facts.values()), queries(), context),
    ]
    # A recorded file is read again for nothing, and 0.1.0 misread one under `repeats`.
    for system in (each for each in systems if each.targets[0].kind != "recorded"):
        for number, journal in enumerate(journals, 1):
            name = f"format-1-{journal.path.parent.name[:16]}-{journal.path.stem}-{context.project[:8]}"
            targets = {each.name: each for each in system.targets if facts[each.name] in journal.targets}
            if targets and name not in system.generations and _is_first(system, name, context):
                _add_generation(system, name, number, journal, targets, context)


def _is_first(system: System, generation: str, context: Context) -> bool:
    """Format 1 recorded no variable and no version, so its calls go to the system as it is first met."""
    claim = StoredProject(context.store, context.project).place(fingerprint([generation, system.names]))
    if not claim.exists():
        write_file(claim, system.key.encode())
    return claim.read_text() == system.key


def _add_generation(
    system: System,
    name: str,
    number: int,
    journal: _Journal,
    targets: Mapping[str, TargetSettings],
    context: Context,
) -> None:
    queries = system.addresses_of(journal.queries)

    def address(case_id: str, target: str, repeat: int) -> str:
        return call_address(queries[case_id], system.names.index(target) + 1, repeat)

    generation = system.generations.get_or_add(name, number)
    entries = (
        _entry(address(*line["address"]), line, journal.timeout, targets[line["address"][1]], context)
        for line in _lines(journal.path)
        if line["address"][1] in targets
    )
    generation.calls.log.add_earlier("format-1", entries)
    settings = system.targets[0]
    is_function = isinstance(settings, PythonSettings)
    is_known = not system_variables(settings) and (not is_function or getattr(settings, "checkout", None))
    because = system.why_unidentified() if is_known else "version 0.1.0 did not record all that it used"
    owed = [
        address(case, target, n + 1) for case in queries for target in targets for n in range(journal.repeats)
    ]
    uses = {"corpus:": context.corpus.identity} if is_function else {}
    unidentified = system.as_unidentified(because, owed, None) if because else None
    generation.note(context.project, uses=uses, unidentified=unidentified)


def _finished(folders: list[str], context: Context) -> Iterator[_Journal]:
    store = context.store
    calls: dict[str | None, Path] = {}
    for history in store.root.glob("journals/run/*/sittings.jsonl"):
        calls |= _journals_in(history)
    for folder in folders:
        run = StoredRun.behind(StageResult.at(store, store.root / folder))
        if folder in calls and Corpus(run.documents, store.get).identity == context.corpus.identity:
            timeout = float(run.manifests["run"].settings["timeout"] or 0)
            yield _Journal(calls[folder], run.targets, run.by_case(QUESTIONS), run.roster.repeats, timeout)


def _unfinished(facts: Sequence[TargetFacts], queries: StageResult, context: Context) -> Iterator[_Journal]:
    """The run that 0.1.0 would resume with these settings. It is named by a hash of all of them."""
    run = context.run
    whole = suite_fingerprint(queries.by_case(QUESTIONS).items()).as_file()  # Format 1 never left it out.
    identity = [
        sha256(b"".join(each.model_dump_json(exclude=_ADDED_FACTS).encode() + b"\n" for each in facts)),
        sha256("\n".join(context.corpus.as_targets_see_it()).encode()),
        stage_digest("queries", queries.manifest.files | {QUERIES_FINGERPRINT.name: sha256(whole)}, {}),
    ]
    for retries in {0, run.retries}:  # 0 was the default.
        pace = run.model_dump(include={"repeats", "timeout"}) | {"retries": retries}
        history = context.store.root / "journals/run" / fingerprint([*identity, pace]) / "sittings.jsonl"
        if path := _journals_in(history).get(None):
            yield _Journal(path, facts, queries.by_case(QUESTIONS), run.repeats, run.timeout)


def _journals_in(history: Path) -> dict[str | None, Path]:
    """By the folder that each was written out to. None is one that never was."""
    journals: dict[str | None, Path] = {}
    number = 0
    for event in _lines(history):
        number += event["sealed"] is None and None not in journals
        journals.pop(None, None)
        journals[event["sealed"]] = history.with_name(f"calls-{number}.jsonl")
    return journals


def _entry(
    address: str,
    line: Any,
    timeout: float,
    target: TargetSettings | None = None,
    context: Context | None = None,
) -> CallEntry:
    """Format 1 kept each reply with what was read from it. The reply is what is taken."""
    if "outcome" not in line:
        return CallEntry(address=address, settled=True)
    old = line["outcome"]
    answer = Answer.model_validate(old["answer"])
    raw = {name: old[name] for name in ("request", "response", "latency_us", "retry_after")}
    if target and target.kind in versions.BUILT_IN_TARGETS:
        raw["response"] = old["answer"]
    if target and context:
        raw["context"] = _context(target, old["response"], answer, context)
    attempt = Attempt(at=line["at"], status=answer.error and answer.error.status, **raw)
    if (error := answer.error) and not error.status and not isinstance(raw["response"], dict | list):
        waited = timeout if error.kind == "timeout" else None
        attempt = attempt.failed(error.kind, old["problem"], reached=not old["down"], timed_out_after=waited)
    return CallEntry(address=address, settled=line["settled"], attempt=attempt)


def _context(target: TargetSettings, response: Any, answer: Answer, context: Context) -> Any:
    """What reading a reply again needs, worked back from what was read."""
    if target.kind == "openai" and target.retriever:
        from fineval_repro.targets.chat import cited_numbers

        found = dict(zip(cited_numbers(answer.text or "", target.top_k), answer.citations, strict=False))
        return [
            found.get(n + 1, Citation(document_id=None)).model_dump(mode="json") for n in range(target.top_k)
        ]
    if not (isinstance(target, HttpSettings) and target.ingest and answer.citations):
        return None
    cited = finder(target.response.citations)(response)
    theirs = (finder(target.response.document_id)(c) if isinstance(c, dict | list) else c for c in cited)
    ids = {str(own): c.document_id for own, c in zip(theirs, answer.citations, strict=False) if c.document_id}
    return context.store.put(json.dumps({"ids": ids}).encode())


def take_over_judge(project: StoredProject, settings: JudgeSettings, calls: CallLog) -> None:
    if not project.place(_OLD_RUNS).exists():
        return
    asked = settings.model_dump(mode="json", include={"url", "model", "sampling", "criteria", "revision"})
    for writes_answers in (False, True):
        identity = fingerprint([asked, address_from_environment(settings.url), writes_answers, "1"])
        for path in project.store.root.glob(f"journals/judge/*/{identity}.jsonl"):
            calls.log.add_earlier(f"format-1-{path.parent.name}-{identity[:16]}", _judge_entries(path))


def _judge_entries(path: Path) -> Iterator[CallEntry]:
    from fineval_repro.graders.asking import prompt_address

    addresses = {}
    for line in _lines(path):
        if "outcome" in line:
            messages = line["outcome"]["request"]["messages"]
            addresses[str(line["address"])] = prompt_address((messages[0]["content"], messages[1]["content"]))
        yield _entry(addresses[str(line["address"])], line, 0)


def take_over_uploads(settings: TargetSettings, context: Context) -> None:
    """What a server was sent, so that it is not sent again."""
    if not (isinstance(settings, HttpSettings) and settings.ingest):
        return
    from fineval_repro.targets.http import HttpTarget
    from fineval_repro.targets.uploads import Entry, content_of, items_to_load

    home, ingestion, corpus = HttpTarget(settings, context).home, settings.ingest, context.corpus
    if (home / "ledger.jsonl").exists() and not Log(home).size:
        codes = _old_code(settings, context), code_behind(settings, context)
        items = items_to_load(ingestion, corpus)
        now = {
            content_of(i, ingestion, corpus, codes[0]): content_of(i, ingestion, corpus, codes[1])
            for i in items
        }
        lines = _lines(home / "ledger.jsonl")
        entries = (line | {"content": now.get(line["content"], line["content"])} for line in lines)
        Log(home).add_earlier("format-1", map(Entry.model_validate, entries))


def _old_code(settings: TargetSettings, context: Context) -> dict[str, Any]:
    """Format 1 knew a checkout by its tree and its uncommitted changes."""
    code = code_behind(settings, context)
    for checkout in target_checkouts([settings], context.root).values():
        folder = context.root / getattr(settings, "checkout", "")
        top = Path(git(folder, "rev-parse", "--show-toplevel") or "")
        contents = [
            [ascii(name), sha256_file(top / name) if (top / name).is_file() else None]
            for name in changed_files(folder, NO_PART_OF_A_TARGET) or ()
        ]
        code["checkout"] = [checkout.tree, fingerprint(contents) if contents else None]
    return code


def _lines(journal: Path) -> Iterator[Any]:
    """The lines that were written whole."""
    if journal.exists():
        with journal.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    yield from [json.loads(line)] if line.endswith(b"\n") else []
                except ValueError:
                    hint = "Restore the file from a backup, or remove that line."
                    raise StoreError(f"Line {number:,} of {journal} is damaged.", hint=hint) from None
