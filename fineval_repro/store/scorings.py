"""How each call was first scored, so that an archive can say what was changed once the scores were known."""

from collections.abc import Iterator
from math import fsum
from typing import NamedTuple

from fineval_repro.format.base import Record
from fineval_repro.format.calls import Query
from fineval_repro.format.hashing import sha256
from fineval_repro.format.keys import Key
from fineval_repro.format.scores import Revision, Score
from fineval_repro.store.log import Log
from fineval_repro.store.runs import StoredProject


class Scoring(NamedTuple):
    key: str
    passed: bool | None
    recall: float | None

    @classmethod
    def of(cls, key: Key, score: Score) -> "Scoring":
        recall = score.retrieval.recall if score.retrieval else None
        return cls(short_hash(key), score.passed if score.method else None, recall)


def short_hash(record: Query | Key) -> str:
    return sha256(record.model_dump_json(exclude_defaults=True).encode())[:16]


class _Added(Record):
    scorings: dict[str, Scoring]


class FirstScorings:
    """Of one generation of one system, in one project. A call is `<query>.<which such query>.<repeat>`."""

    def __init__(self, project: StoredProject, calls: str) -> None:
        self._log = Log(project.place(f"scorings/{sha256(calls.encode())[:32]}"))
        self._first: dict[str, Scoring] = {}
        for added in self._log.read(_Added):
            self._first = added.scorings | self._first

    def add(self, scorings: dict[str, Scoring]) -> None:
        if new := {call: scoring for call, scoring in scorings.items() if call not in self._first}:
            self._log.append(_Added(scorings=new))
            self._first |= new

    def revision(self, target: str, now: dict[str, Scoring]) -> Revision | None:
        """None if every case that was ever scored is here, under the key that it first had."""
        changed = {_case(call) for call, scoring in now.items() if self._first[call].key != scoring.key}
        dropped = set(map(_case, self._first)) - set(map(_case, now))
        if not (changed or dropped):
            return None
        measure, values = next(self._headlines(), (None, []))
        return Revision(
            target=target,
            keys_changed=len(changed),
            cases_dropped=len(dropped),
            measure=measure,
            calls_before=len(values),
            value_before=round(fsum(values) / len(values), 6) if values else None,
        )

    def _headlines(self) -> Iterator[tuple[str, list[float]]]:
        for name in ("passed", "recall"):
            if values := [
                value for each in self._first.values() if (value := getattr(each, name)) is not None
            ]:
                yield name, values


def _case(call: str) -> str:
    return call.rpartition(".")[0]
