"""Asking and scoring with no archive: `try` and `status` in a project, and `evaluate` without one."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fineval_repro.analysis.table import Table
from fineval_repro.api.results import Result
from fineval_repro.archives import LATEST, Archives
from fineval_repro.errors import FinevalError, InputError
from fineval_repro.files import PARAMS, project_root, write_file
from fineval_repro.format.calls import CallId
from fineval_repro.format.hashing import sha256
from fineval_repro.format.run import Run
from fineval_repro.format.scores import Score
from fineval_repro.format.settings import checked_settings, parse_settings
from fineval_repro.messages import did_you_mean, printable, say, some
from fineval_repro.parsing import read_user_file
from fineval_repro.pipeline.draft import Draft
from fineval_repro.pipeline.project import Asking, stored_project
from fineval_repro.pipeline.selection import Need, Selection
from fineval_repro.pipeline.suite import checked_suite
from fineval_repro.publish.known import open_known
from fineval_repro.report.cases import trial_sections
from fineval_repro.report.document import Section
from fineval_repro.store import Store
from fineval_repro.store.runs import NO_PROJECT, StoredProject
from fineval_repro.suite.coverage import Coverage
from fineval_repro.suite.reading import SuiteCase

_Path = str | os.PathLike[str]


class Trial(Result):
    """With the scores that the same calls had in the project's last archive."""

    def __init__(self, run: Run, last: Run | None) -> None:
        super().__init__(run)
        self.last = last

    def before(self) -> dict[CallId, Score]:
        if (last := self.last) is None:
            return {}
        return {call: last.scores[last.row(call)] for call in self.run.roster.calls() if last.owes(call)}

    def rows(self) -> list[dict[str, Any]]:
        before = self.before()
        return [
            {"passed": None} | row | {"verdict_before": before[call].verdict if call in before else None}
            for call, row in zip(self.run.roster.calls(), super().rows(), strict=True)
        ]

    def sections(self) -> Iterable[Section]:
        return trial_sections(self.run, self.before(), self.last.name if self.last else None)


def status(*, force: bool = False, fresh: Sequence[str] = (), retry_failed: bool = False) -> list[Need]:
    """What `repro` would call with these options, target by target. It asks no question."""
    draft = _draft(Asking(force=force, fresh=tuple(fresh), retry_failed=retry_failed))
    suite, _ = checked_suite(draft, Coverage(draft.context.corpus.documents))
    return Selection(draft, {case.case_id: case.query for case in suite.cases}).needs()


def grader_note() -> str | None:
    """Its calls cannot be counted before the answers are there and scored."""
    model = parse_settings(read_user_file(project_root() / PARAMS)).score.model
    if model is None:
        return None
    which = "answer" if model.cases == "all" else "uncertain answer"
    return printable(f"The grader {model.model} is then asked about each {which} that it has not graded.")


def try_cases(
    cases: Sequence[str] = (),
    *,
    limit: int | None = None,
    failed: bool = False,
    targets: Sequence[str] = (),
    fresh: bool = False,
    yes: bool = False,
) -> Trial:
    """Ask the project's targets some cases, which are IDs or segments such as `kind=arithmetic`."""
    archives, store, last = Archives.of(project_root()), Store.from_environment(), None
    if failed or archives.latest():
        try:
            last = open_known(archives.find(LATEST), store)
        except FinevalError as error:
            if failed:
                raise
            say(f"note: no flips are shown. {error.message}")
    missed = _missed(last, targets) if last and failed else None
    choose = partial(_choose, wanted=cases, limit=limit, among=missed)
    return Trial(_draft(Asking(is_trial=True, force=fresh, yes=yes), targets, choose).scored(), last)


def _draft(asking: Asking, targets: Sequence[str] = (), choose: Any = list) -> Draft:
    root, store = project_root(), Store.from_environment()
    settings = parse_settings(read_user_file(root / PARAMS))
    settings.require_targets(targets)
    return Draft(root, store.for_drafts, settings, stored_project(root, store), asking, targets, choose)


def _missed(run: Run, targets: Sequence[str]) -> set[str]:
    table = Table.of(run)
    best = 0 if table.headline.better == "lower" else 1
    return {
        case_id
        for target in run.roster.targets
        if target in targets or not targets
        for case_id, value in zip(run.roster.cases, table.column(target, table.headline).by_case, strict=True)
        if value not in (None, best)
    }


class NothingMissedError(InputError):
    """There is no case to try."""


def _choose(
    cases: list[SuiteCase], wanted: Sequence[str], limit: int | None, among: set[str] | None = None
) -> list[SuiteCase]:
    """In the suite's order."""
    if limit is not None and limit < 1:
        raise InputError(f"The limit is {limit}, and must be 1 or more.")
    named: dict[str, list[str]] = {}
    for case in cases if wanted else ():
        for name in (case.case_id, *(f"{label}={value}" for label, value in case.labels.items())):
            named.setdefault(name, []).append(case.case_id)
    names = [part for name in wanted for part in ([name] if name in named else re.split(r"\s*,\s*", name))]
    for name in (name for name in names if name not in named):
        segments = some([each for each in named if "=" in each])
        hint = f"Its segments are {segments}." if segments and "=" in name else None
        raise InputError(f"The suite has no case or segment {name!r}{did_you_mean(name, named)}.", hint=hint)
    ids = {case_id for name in names for case_id in named[name]}
    chosen = [c for c in cases if (c.case_id in ids or not wanted) and (among is None or c.case_id in among)]
    if not chosen:
        raise NothingMissedError("The last run missed none of these cases, so there is nothing to try.")
    return chosen[:limit]


def evaluate(
    function: Callable[..., Any] | str,
    suite: _Path | Iterable[Mapping[str, Any]],
    *,
    documents: _Path | Iterable[_Path] | None = None,
    cases: Sequence[str] = (),
    limit: int | None = None,
    name: str | None = None,
    target: Mapping[str, Any] | None = None,
    model: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any] | str] | None = None,
    **settings: Any,
) -> Result:
    """Ask a function the suite's questions and score its answers, with no project.

    A function is called in this process, and always afresh. Given as "module:function" it is a `python`
    target, whose stored answers are reused. `suite` is a file or its rows, and `documents` are files, folders
    or a sources file. `model` and `functions` are those of `score:`, `target` has more settings of the
    target, and `settings` more of params.yaml.
    """
    store = Store.from_environment().for_drafts
    called = (
        function
        if isinstance(function, str)
        else f"live:{re.sub(r'[^A-Za-z0-9_]', '', _name_of(function)) or 'f'}"
    )
    name = name or called.rpartition(":")[2]
    score = {**settings.get("score", {}), **({"model": model} if model else {})}
    named = {**score.get("functions", {}), **(functions or {})}
    chosen = {
        "name": "evaluation",
        "score": score | {"functions": {n: "live:measure" if callable(f) else f for n, f in named.items()}},
        "suite": (suite_file := _suite_file(suite, store)),
        "sources": None if documents is None else _sources_file(documents, suite_file, store),
        "targets": [{**(target or {}), "name": name, "kind": "python", "function": called}],
    }
    draft = Draft(
        Path.cwd(),
        store,
        checked_settings(settings | chosen, "What `evaluate` was given"),
        StoredProject(store.proper, NO_PROJECT),
        Asking(is_trial=True, yes=True),
        choose=partial(_choose, wanted=[cases] if isinstance(cases, str) else cases, limit=limit),
        functions={} if isinstance(function, str) else {name: function},
        measures={name: each for name, each in named.items() if callable(each)},
    )
    return Result(draft.scored().held_open())


def _name_of(function: object) -> str:
    if not callable(function):
        raise InputError(f"`evaluate` takes a function first, and this is a {type(function).__name__}.")
    return getattr(function, "__name__", type(function).__name__)


def _suite_file(suite: Any, store: Store) -> str:
    if isinstance(suite, str | os.PathLike):
        return str(Path(suite).expanduser())
    # A DataFrame writes its own empty cells and dates as JSON.
    rows = suite.to_json(orient="records", date_format="iso") if hasattr(suite, "to_json") else None
    return _kept(rows or json.dumps(list(suite), default=str), store)


def _sources_file(documents: Any, suite: str, store: Store) -> str:
    from fineval_repro.corpus.fetching import Fetcher
    from fineval_repro.corpus.pinning import Pinning, Places

    places = [
        os.fspath(each) for each in ([documents] if isinstance(documents, str | os.PathLike) else documents)
    ]
    if len(places) == 1 and places[0].endswith((".yaml", ".yml", ".json")):
        return str(Path(places[0]).expanduser())
    top = Path(Path.cwd().anchor)
    with Fetcher(store, top) as fetcher:
        pins = Pinning([], Places(top, top, store, Path(suite).absolute()), fetcher, update=False).pin(places)
    if pins.failures:
        raise InputError("Some of the documents cannot be read.", problems=map(str, pins.failures))
    entries = [
        entry | ({"path": str(top / entry["path"])} if "path" in entry else {}) for entry in pins.additions
    ]
    return _kept(json.dumps({"documents": entries}, default=str), store)


def _kept(text: str, store: Store) -> str:
    path = store.place(str(store.results), "given", f"{sha256(text.encode())[:16]}.json")
    write_file(path, text.encode())
    return str(path)
