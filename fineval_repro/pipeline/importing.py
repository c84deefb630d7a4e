"""A project from other harnesses' logs: a suite, recorded targets, and the harness's own scores."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from fineval_repro.errors import InputError
from fineval_repro.files import PARAMS
from fineval_repro.graders.imported import scored_under
from fineval_repro.importers.base import Log, Sample
from fineval_repro.importers.logs import DAMAGE, HARNESSES, sort_files
from fineval_repro.messages import counted, some
from fineval_repro.parsing import read_user_file
from fineval_repro.pipeline.project import new_id
from fineval_repro.pipeline.scaffold import NewProject, yaml_line
from fineval_repro.suite.reading import NO_ANSWER, MadeIds, draft_suite

# A path, a URL or a command says too much about someone's machine to be a public name.
_PRIVATE_NAME = re.compile(r"://|^[/~.]|^[A-Za-z]:[\\/]|\\|[:=\s/][/~]|^(?:exec|file|python):|@.*\.")
_LOWER_IS_BETTER = re.compile(r"hallucination|toxicity|bias|noise|perplexity")


def project_from_logs(paths: Sequence[Path]) -> NewProject:
    logs, others = sort_files(paths)
    imported = _Import()
    for reader, files in logs.items():
        try:
            for log in reader.read(files):
                imported.add(log)
        except DAMAGE as error:
            raise InputError(
                f"{some(list(map(str, files)))} cannot be read as a log of {reader.HARNESS}: "
                f"{type(error).__name__}: {str(error).partition(chr(10))[0]:.100}",
                hint="It may be cut short, or of a version that we do not know. Nothing was written.",
            ) from None
    if not imported.cases:
        raise InputError("The logs hold no samples.", hint="Run the harness with its samples logged.")
    return imported.project(others)


class _Case(NamedTuple):
    """Logs share a case if they ask the same under one name."""

    name: str
    asked: str


class _Row(NamedTuple):
    repeat: int
    text: bytes
    has_the_suites_key: bool


@dataclass
class _Target:
    log: Log
    """The first that it is in."""
    rows: dict[_Case, list[_Row]] = field(default_factory=dict)
    printed: list[dict[str, float]] = field(default_factory=list)
    """Of each of its logs."""
    is_pass_or_miss: dict[str, bool] = field(default_factory=dict)
    """By score."""


class _Import:
    def __init__(self) -> None:
        self.cases: dict[_Case, tuple[int, str, bytes]] = {}
        """Each one's place, task and row. Rows are kept as text, which takes less memory."""
        self._targets: dict[str, _Target] = {}
        self._ids = MadeIds(new_id())

    def add(self, log: Log) -> None:
        found: dict[str, _Target] = {}
        namesakes: dict[str, list[int]] = {}
        start = len(self.cases)
        for sample in log.samples:
            cells = _cells(sample)
            name, row = cells.pop("id", None), json.dumps(cells, ensure_ascii=False).encode(errors="replace")
            asked = self._ids.of(json.dumps([cells.get(each) for each in ("question", "context", "history")]))
            if name is None or _PRIVATE_NAME.search(str(name)):
                name = self._ids.of(asked + json.dumps(_key(cells)))
            # One name may stand for several cases, as in a parametrized test. Their rows tell them apart.
            if hash(row) not in (rows := namesakes.setdefault(str(name), [])):
                rows.append(hash(row))
            number = rows.index(hash(row)) + 1
            case = _Case(f"{name}-{number}" if number > 1 else str(name), asked)
            *_, known = self.cases.setdefault(case, (start + sample.place, log.task, row))
            has_key = known == row or _key(json.loads(known)) == _key(cells)
            target = found.get(sample.target) or found.setdefault(sample.target, _Target(log))
            target.rows.setdefault(case, []).append(_Row(sample.repeat, _answer_row(sample), has_key))
            for score, value in sample.scores.items():
                was = target.is_pass_or_miss.get(score, True)
                target.is_pass_or_miss[score] = was and value in (0, 0.5, 1)
        for name, target in found.items():
            target.printed.append(log.printed.get(name, {}))
            self._place(name, target)

    def _place(self, name: str, new: _Target) -> None:
        """One model's logs of other cases make one target. Another run of the same cases is another."""
        name = "target" if _PRIVATE_NAME.search(name) else " ".join(name.split())[:100]
        for numbered in (name if number == 1 else f"{name}-{number}" for number in count(1)):
            known = self._targets.setdefault(numbered, new)
            if known is new or known.rows == new.rows:
                return
            if known.rows.keys().isdisjoint(new.rows):
                known.rows |= new.rows
                known.printed += new.printed
                known.is_pass_or_miss = new.is_pass_or_miss | known.is_pass_or_miss
                return

    def project(self, others: list[Path]) -> NewProject:
        ids = self._case_ids()
        name, data = self._given_suite(others) if others else ("suite.jsonl", self._suite(ids))
        self.cases.clear()
        cases = draft_suite(data, name).cases
        keyless = sum(not case.key.grades_answers for case in cases)
        under = {case.case_id: scored_under(case.query, case.key) for case in cases}
        del cases
        if others and (strangers := [case_id for case_id in ids.values() if case_id not in under]):
            raise InputError(f"{others[0]} lacks cases that the logs have: {some(strangers)}.")
        answers = {
            f"answers/{number}.jsonl": b"".join(_answer_lines(target, ids, under))
            for number, target in enumerate(self._targets.values(), 1)
        }
        files = {name: data, PARAMS: self._params(name, list(answers)), **answers}
        return NewProject(files, list(self._notes(len(ids), keyless, name)), private=list(answers))

    def _case_ids(self) -> dict[_Case, str]:
        """Tasks often number their cases alike."""
        if len({case.name for case in self.cases}) == len(self.cases):
            return {case: case.name for case in self.cases}
        ids = {case: f"{task}/{case.name}" for case, (_, task, _) in self.cases.items()}
        if twice := [name for name, uses in Counter(ids.values()).items() if uses > 1]:
            raise InputError(
                f"The logs ask different questions as {some(twice, 3)}.",
                hint="Import them into separate projects.",
            )
        return ids

    def _given_suite(self, others: list[Path]) -> tuple[str, bytes]:
        if len(others) > 1 or any(target.is_pass_or_miss for target in self._targets.values()):
            raise InputError(
                f"{others[-1]} is not a log that we can read.",
                hint=f"We read those of {HARNESSES}. Logs with no scores may have one suite beside them.",
            )
        draft_suite(data := read_user_file(others[0]), str(others[0])).valid_cases()
        return f"suite{others[0].suffix}", data

    def _suite(self, ids: dict[_Case, str]) -> bytes:
        """Beside cases that have a key, one that has none must say that it is meant."""
        keyed = {case for case, (*_, row) in self.cases.items() if any(_key(json.loads(row)))}
        return b"".join(
            _line({"id": ids[case]} | ({"graded": False} if keyed and case not in keyed else {}), row)
            for case, (*_, row) in sorted(self.cases.items(), key=lambda each: each[1][0])
        )

    def _params(self, suite: str, answers: list[str]) -> bytes:
        targets = self._targets
        task = re.sub(r"[^A-Za-z0-9]+", "-", next(iter(targets.values())).log.task.rpartition("/")[2])
        repeats = max(len(rows) for target in targets.values() for rows in target.rows.values())
        lines = [f"name: {yaml_line(task.strip('-')[:60] or 'imported')}", f"suite: {suite}", "targets:"]
        for name, path in zip(targets, answers, strict=True):
            lines.append(f"  - {yaml_line({'name': name, 'kind': 'recorded', 'path': path})}")
        lines.append(f"run: {{repeats: {repeats}}}")
        scored = [
            f"    {yaml_line(name)}: {yaml_line(_imported(t))}"
            for name, t in targets.items()
            if t.is_pass_or_miss
        ]
        return "\n".join([*lines, *(["score:", "  imported:", *scored] if scored else []), ""]).encode()

    def _notes(self, cases: int, keyless: int, suite: str) -> Iterator[str]:
        yield f"Imported {counted(cases, 'case')}, answered by {some(list(self._targets))}."
        for name, target in self._targets.items():
            if verdict := _imported(target).get("verdict"):
                yield f"{name}: {target.log.harness}'s verdict is its score {verdict}."
            if unasked := cases - len(target.rows):
                yield f"{name}: its logs lack {counted(unasked, 'case')}, which will count as failed calls."
            if other := sum(not rows[0].has_the_suites_key for rows in target.rows.values()):
                yield f"{name}: its scores of {counted(other, 'case')} are left out, being for another key."
        if keyless:
            yield f"{counted(keyless, 'case')} got no key that our rules can use. You can add one in {suite}."
        yield f"Git tracks {suite}, with the questions and keys, and ignores the answers in answers/."


def _cells(sample: Sample) -> dict[str, Any]:
    """A system prompt belongs to the target, and stays behind."""
    given = sample.case.get("expected")
    texts = (str(each) for each in (given if isinstance(given, list) else [given]) if each is not None)
    answers = [text for text in texts if text.strip() not in ("", *NO_ANSWER)]
    cells = sample.case | {
        "history": [turn for turn in sample.case.get("history", ()) if turn["role"] in ("user", "assistant")],
        "expected": answers[0] if len(answers) == 1 else answers,
    }
    return {name: value for name, value in cells.items() if value not in (None, "", [])}


def _key(cells: dict[str, Any]) -> list[Any]:
    return [cells.get(name) for name in ("expected", "points", "required_patterns")]


def _answer_row(sample: Sample) -> bytes:
    said = {"answer": "", "error": "the call failed"} if sample.answer is None else {"answer": sample.answer}
    usage = {name: value for name, value in sample.usage.items() if value is not None}
    return json.dumps(said | usage | {"scores": sample.scores}, ensure_ascii=False).encode(errors="replace")


def _answer_lines(target: _Target, ids: dict[_Case, str], under: dict[str, str]) -> Iterator[bytes]:
    for case, rows in target.rows.items():
        for row in sorted(rows):
            key = under.get(ids[case]) if row.has_the_suites_key else "another key"
            yield _line({"id": ids[case], "scored_under": key}, row.text)


def _line(first: dict[str, Any], row: bytes) -> bytes:
    return json.dumps(first).encode()[:-1] + b", " + row[1:] + b"\n"


def _imported(target: _Target) -> dict[str, Any]:
    """Only a score that is a plain pass or miss gives a verdict, since no pass mark is known for another."""
    verdict, lower = target.log.verdict, list(filter(_LOWER_IS_BETTER.search, target.is_pass_or_miss))
    printed = target.printed[0] if len(target.printed) == 1 else {}
    settings = {
        "harness": target.log.harness,
        "verdict": verdict if target.is_pass_or_miss.get(verdict or "") and verdict not in lower else None,
        "printed": {name: round(value, 6) for name, value in printed.items()},
        "lower_is_better": lower,
    }
    return {name: value for name, value in settings.items() if value}
