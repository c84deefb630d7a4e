"""A project from other harnesses' logs: a suite, recorded targets, and the harness's own scores."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from fineval_repro.errors import InputError
from fineval_repro.files import PARAMS
from fineval_repro.importers.base import Log, Sample
from fineval_repro.importers.logs import DAMAGE, HARNESSES, sort_files
from fineval_repro.messages import counted, some
from fineval_repro.parsing import read_user_file
from fineval_repro.pipeline.project import new_id
from fineval_repro.pipeline.scaffold import NewProject, yaml_line
from fineval_repro.store.grades import graded_key
from fineval_repro.suite.reading import NO_ANSWER, MadeIds, draft_suite

_KEY = ("expected", "points", "required_patterns")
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


@dataclass
class _Target:
    log: Log
    """The first that it is in."""
    rows: dict[tuple[str, str], list[tuple[int, bytes]]] = field(default_factory=dict)
    """By task and case: each repeat's number and row."""
    printed: list[dict[str, float]] = field(default_factory=list)
    """Of each of its logs."""
    values: dict[str, set[bool]] = field(default_factory=dict)
    """By score: whether it was seen to be a pass or a miss, and whether anything else."""


class _Import:
    def __init__(self) -> None:
        self.cases: dict[tuple[str, str], tuple[int, bytes]] = {}
        """By task and ID: the case's place and row. Rows are kept as text, which takes less memory."""
        self._targets: dict[str, _Target] = {}
        self._ids = MadeIds(new_id())

    def add(self, log: Log) -> None:
        found: dict[str, _Target] = {}
        seen, start = Counter[tuple[str, int, str]](), len(self.cases)
        for sample in log.samples:
            case = {name: value for name, value in sample.case.items() if value not in (None, "", [])}
            name = str(case.pop("id")) if "id" in case else None
            if name is None or _PRIVATE_NAME.search(name):
                name = self._ids.of(
                    json.dumps([case.get(each) for each in ("question", "context", "history")])
                )
            # One name may stand for several cases, as it does for the rows of a parametrized test.
            seen[which := (sample.target, sample.repeat, name)] += 1
            address = log.task, name if seen[which] == 1 else f"{name}-{seen[which]}"
            row = json.dumps(_with_key(case), ensure_ascii=False).encode(errors="replace")
            known = self.cases.setdefault(address, (start + sample.place, row))[1]
            if known != row and json.loads(known).get("question") != case.get("question"):
                raise InputError(
                    f"The logs ask different questions as case {address[1]!r:.80}.",
                    hint="Import them into separate projects.",
                )
            target = found.get(sample.target) or found.setdefault(sample.target, _Target(log))
            target.rows.setdefault(address, []).append((sample.repeat, _answer_row(sample)))
            for score, value in sample.scores.items():
                target.values.setdefault(score, set()).add(value in (0, 0.5, 1))
        for name, target in found.items():
            target.printed.append(log.printed.get(name, {}))
            self._place(name, target)

    def _place(self, name: str, new: _Target) -> None:
        """One model's logs of other tasks make one target. Another run of the same cases is another."""
        name = "target" if _PRIVATE_NAME.search(name) else " ".join(name.split())[:100]
        for numbered in (name if number == 1 else f"{name}-{number}" for number in count(1)):
            known = self._targets.setdefault(numbered, new)
            if known is new or known.rows == new.rows:
                return
            if known.rows.keys().isdisjoint(new.rows):
                known.rows |= new.rows
                known.printed += new.printed
                known.values = new.values | known.values
                return

    def project(self, others: list[Path]) -> NewProject:
        tasks = {task for task, _ in self.cases}
        ids = {address: "/".join(address) if len(tasks) > 1 else address[1] for address in self.cases}
        name, data = self._given_suite(others) if others else ("suite.jsonl", self._suite(ids))
        self.cases.clear()
        keys = {case.case_id: case.key for case in draft_suite(data, name).cases}
        if strangers := [case_id for case_id in ids.values() if case_id not in keys and others]:
            raise InputError(f"{others[0]} lacks cases that the logs have: {some(strangers)}.")
        keyless = sum(not key.grades_answers for key in keys.values())
        under = {address: graded_key(keys[i])[:16] if i in keys else None for address, i in ids.items()}
        del keys
        answers = {
            f"answers/{number}.jsonl": b"".join(_answer_lines(target, ids, under))
            for number, target in enumerate(self._targets.values(), 1)
        }
        files = {name: data, PARAMS: self._params(name, list(answers)), **answers}
        return NewProject(files, list(self._notes(len(ids), keyless, name)), private=list(answers))

    def _given_suite(self, others: list[Path]) -> tuple[str, bytes]:
        if len(others) > 1 or any(target.values for target in self._targets.values()):
            raise InputError(
                f"{others[-1]} is not a log that we can read.",
                hint=f"We read those of {HARNESSES}. Logs with no scores may have one suite beside them.",
            )
        draft_suite(data := read_user_file(others[0]), str(others[0])).valid_cases()
        return f"suite{others[0].suffix}", data

    def _suite(self, ids: dict[tuple[str, str], str]) -> bytes:
        ordered = sorted(self.cases.items(), key=lambda case: case[1][0])
        return b"".join(_line({"id": ids[address]}, row) for address, (_, row) in ordered)

    def _params(self, suite: str, answers: list[str]) -> bytes:
        targets = self._targets
        task = re.sub(r"[^A-Za-z0-9]+", "-", next(iter(targets.values())).log.task.rpartition("/")[2])
        repeats = max(len(rows) for target in targets.values() for rows in target.rows.values())
        lines = [f"name: {yaml_line(task.strip('-')[:60] or 'imported')}", f"suite: {suite}", "targets:"]
        for name, path in zip(targets, answers, strict=True):
            lines.append(f"  - {yaml_line({'name': name, 'kind': 'recorded', 'path': path})}")
        lines.append(f"run: {{repeats: {repeats}}}")
        scored = [
            f"    {yaml_line(name)}: {yaml_line(_imported(t))}" for name, t in targets.items() if t.values
        ]
        return "\n".join([*lines, *(["score:", "  imported:", *scored] if scored else []), ""]).encode()

    def _notes(self, cases: int, keyless: int, suite: str) -> Iterator[str]:
        yield f"Imported {counted(cases, 'case')}, answered by {some(list(self._targets))}."
        for name, target in self._targets.items():
            if verdict := _imported(target).get("verdict"):
                yield f"{name}: {target.log.harness}'s verdict is its score {verdict}."
        if keyless:
            yield f"{counted(keyless, 'case')} got no key that our rules can use. Add `expected` in {suite}."
        yield f"Git tracks {suite}, with the questions and keys, and ignores the answers in answers/."


def _with_key(case: dict[str, Any]) -> dict[str, Any]:
    given = case.pop("expected", [])
    answers = [str(each) for each in (given if isinstance(given, list) else [given])]
    if answers := [each for each in answers if each.strip() not in ("", *NO_ANSWER)]:
        case["expected"] = answers if len(answers) > 1 else answers[0]
    return case if any(name in case for name in _KEY) else case | {"graded": False}


def _answer_row(sample: Sample) -> bytes:
    said = {"answer": "", "error": "the call failed"} if sample.answer is None else {"answer": sample.answer}
    usage = {name: value for name, value in sample.usage.items() if value is not None}
    return json.dumps(said | usage | {"scores": sample.scores}, ensure_ascii=False).encode(errors="replace")


def _answer_lines(
    target: _Target, ids: dict[tuple[str, str], str], under: dict[tuple[str, str], str | None]
) -> Iterator[bytes]:
    for address, rows in target.rows.items():
        yield from (
            _line({"id": ids[address], "scored_under": under[address]}, row) for _, row in sorted(rows)
        )


def _line(first: dict[str, Any], row: bytes) -> bytes:
    return json.dumps(first).encode()[:-1] + b", " + row[1:] + b"\n"


def _imported(target: _Target) -> dict[str, Any]:
    """A score that is not a plain pass or miss has no pass mark that we know, and so gives no verdict."""
    verdict = target.log.verdict
    settings = {
        "harness": target.log.harness,
        "verdict": verdict if target.values.get(verdict or "") == {True} else None,
        "printed": {n: round(v, 6) for n, v in target.printed[0].items()} if len(target.printed) == 1 else {},
        "lower_is_better": list(filter(_LOWER_IS_BETTER.search, target.values)),
    }
    return {name: value for name, value in settings.items() if value}
