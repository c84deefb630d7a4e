"""How two runs' calls came out, one against the other."""

from collections.abc import Iterator, Sequence
from math import isclose
from typing import NamedTuple

from fineval_repro.analysis.table import Table
from fineval_repro.format.calls import ANSWER_HASHES, CallId
from fineval_repro.format.run import Run
from fineval_repro.format.scores import Verdict

# The others are about time, money, several calls at once, or what people did afterwards.
_SCORED_TOPICS = ("answers", "citations", "declining", "direction", "retrieval", "scope", "traces", "own")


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
        for name, measure in new_table.known.items()
        if measure.topic != "own" or name in old_table.known
        if measure.topic in _SCORED_TOPICS and (name in old_table.values or name in new_table.values)
    ]
    changed, calls, identical = [], 0, 0
    for was, now in common_calls(old, new, targets):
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


def common_calls(old: Run, new: Run, targets: Sequence[tuple[str, str]]) -> Iterator[tuple[CallId, CallId]]:
    repeats = range(1, min(old.roster.repeats, new.roster.repeats) + 1)
    for case_id in filter(old.places.__contains__, new.places):
        for before, after in targets:
            for repeat in repeats:
                yield CallId(case_id, before, repeat), CallId(case_id, after, repeat)


def _is_close(one: float | None, other: float | None) -> bool:
    """The last digits of a logarithm differ between machines."""
    return one is not None and other is not None and isclose(one, other, abs_tol=1e-9)
