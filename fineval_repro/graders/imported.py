"""Another harness's scores, which come with a recorded target's answers."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from fineval_repro.errors import InputError
from fineval_repro.format.calls import Query
from fineval_repro.format.hashing import sha256
from fineval_repro.format.keys import Key
from fineval_repro.format.scores import MEASURE_NAME, OwnMeasure
from fineval_repro.format.settings import ImportedSettings
from fineval_repro.messages import some
from fineval_repro.store.grades import graded_key

Values = dict[str, float]


def scored_under(query: Query, key: Key) -> str:
    return sha256(f"{query.question}\n{graded_key(key)}".encode())[:16]


def scores_in(response: Any, query: Query, key: Key) -> Values | None:
    """None if they were given under another question or key, and so no longer count."""
    row = (response.get("body") if isinstance(response, dict) else None) or {}
    if row.get("scored_under") not in (None, scored_under(query, key)):
        return None
    scores = {}
    for name, text in given.items() if isinstance(given := row.get("scores"), dict) else ():
        with suppress(ValueError, TypeError):
            if math.isfinite(value := float(text)):
                scores[name] = value
    return scores


def measures_of(
    rows: Sequence[tuple[str, Values, bool]], settings: Mapping[str, ImportedSettings], taken: Sequence[str]
) -> list[OwnMeasure]:
    """A row is a call's target, its scores, and whether it failed. A failed call's rate or share is 0."""
    seen: dict[str, set[float]] = {}
    owned: dict[str, set[str]] = {}
    for target, scores, _ in rows:
        owned.setdefault(target, set()).update(scores)
        for name, value in scores.items():
            seen.setdefault(name, set()).add(value if value in (0, 1) else 0.5 if 0 < value < 1 else 2)
    if bad := [name for name in seen if name in taken or not re.fullmatch(MEASURE_NAME, name)]:
        raise InputError(
            f"The imported score {bad[0]!r:.70} cannot name a measure.", hint="Rename it in its file."
        )
    for target, each in settings.items():
        if each.verdict and owned.get(target) and each.verdict not in owned[target]:
            raise InputError(
                f"`score.imported` takes {target}'s verdict from {each.verdict}, which it has no score of.",
                hint=f"Its scores are {some(sorted(owned[target]))}.",
            )
    lower = {name for each in settings.values() for name in each.lower_is_better}
    for target, scores, _ in (row for row in rows if row[2]):
        scores |= {name: 0.0 for name in owned[target] if 2 not in seen[name] and name not in lower}
    return [
        OwnMeasure(
            name=name,
            by="imported",
            unit="number" if 2 in kinds else "share" if 0.5 in kinds else "rate",
            better="lower" if name in lower else "higher",
            code_hmac=None,
        )
        for name, kinds in seen.items()
    ]
