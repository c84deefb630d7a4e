"""JSON that every reader reads alike. Both `json` and pydantic let the last of two equal keys win."""

import json
from collections import Counter
from typing import Any, NoReturn

from fineval_repro.errors import InputError


def load_json(data: bytes) -> Any:
    try:
        return json.loads(data, object_pairs_hook=_distinct, parse_constant=_no_constant)
    except RecursionError:
        raise InputError("is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"is not valid JSON: {error}") from error


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"has the duplicate key {key!r:.200}")
    return value


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")
