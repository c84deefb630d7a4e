"""Which calls came out differently in two runs. Latency, usage and invented IDs never count."""

from collections.abc import Iterator, Sequence
from math import isclose
from typing import NamedTuple

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.analysis.run import Run
from fineval_repro.records.scores import Verdict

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
