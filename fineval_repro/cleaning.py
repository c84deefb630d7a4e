"""Making what a target returns fit to store: free of secrets, and within what RFC 8785 JSON can hold."""

import dataclasses
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from numbers import Integral, Real
from pathlib import PurePath
from typing import Any
from urllib.parse import quote, quote_plus
from uuid import UUID

from fineval_repro.errors import InputError

FROM_ENVIRONMENT = "env."
NAMES_A_SECRET = re.compile(
    r"(authorization|bearer|cookie|credentials?|key|pass(word|phrase|wd)|secret|token"
    r"|(?<![a-z])(auth|jwt|pass|sig(nature)?))$",
    re.IGNORECASE,
)
# Names such as SORT_KEY and eos_token.
_MAY_NAME_A_SETTING = re.compile(
    r"(?!.*(api|access|secret|private|auth|subscription)).*key|(eos|bos|pad|stop)_token",
    re.IGNORECASE,
)
_PLAIN_WORD = re.compile(r"\D{0,15}\d{0,4}")
# A shorter value, such as the key "none" for a local server, would be cut out of ordinary answers.
_SHORTEST_SECRET_IN_ANSWERS = 8
_DEEPEST = 64


def is_secret(name: str, value: str) -> bool:
    """By its name, unless that could be a setting's and the value is a plain word."""
    is_setting = _MAY_NAME_A_SETTING.fullmatch(name) and _PLAIN_WORD.fullmatch(value)
    return bool(NAMES_A_SECRET.search(name)) and not is_setting and value.lower() not in ("true", "false")


class Secrets:
    """Cleaning raises RecursionError for a value that nests too deep or holds itself."""

    def __init__(
        self, variables: Iterable[str], *, plain: Iterable[str] = (), and_by_name: bool = False
    ) -> None:
        """The `plain` ones stay in answers. `and_by_name` adds every variable that is named as a secret."""
        kept = {f"{{{FROM_ENVIRONMENT}{name}}}" for name in plain}
        self.values = {FROM_ENVIRONMENT + name: read_variable(name) for name in variables}
        for name in filter(NAMES_A_SECRET.search, os.environ if and_by_name else ()):
            if len(value := os.environ[name].strip()) >= _SHORTEST_SECRET_IN_ANSWERS and is_secret(
                name, value
            ):
                self.values[FROM_ENVIRONMENT + name] = value
        self.stand_ins = {name: f"{{{name}}}" for name in self.values}
        spellings = {
            spelling: self.stand_ins[name]
            for name, value in self.values.items()
            for spelling in (value, quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1])
        }
        self._all = sorted(spellings.items(), key=lambda pair: -len(pair[0]))
        self._long = [
            pair for pair in self._all if len(pair[0]) >= _SHORTEST_SECRET_IN_ANSWERS and pair[1] not in kept
        ]

    def clean_answer(self, value: Any) -> Any:
        return _clean(value, self._long, _DEEPEST)

    def clean_error(self, value: Any) -> Any:
        return _clean(value, self._all, _DEEPEST)


def _clean(value: Any, secrets: list[tuple[str, str]], depth: int) -> Any:
    if isinstance(value, str):
        for secret, stand_in in secrets:
            value = value.replace(secret, stand_in)
        # The round trip through UTF-16 replaces lone surrogates.
        return (
            value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )
    if value is None or isinstance(value, bool):
        return value
    if depth < 0:
        raise RecursionError
    if isinstance(value, dict):
        return {_clean(str(k), secrets, 0): _clean(v, secrets, depth - 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_clean(item, secrets, depth - 1) for item in value]
    if isinstance(value, int):
        # Past 2^53 it is most likely an ID, and keeps its digits as text.
        return int(value) if abs(value) < 2**53 else str(value) if abs(value) < 10**100 else None
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return _clean(_plain(value), secrets, depth - 1)


def _plain(value: Any) -> Any:
    """The JSON counterpart of what a Python function may return, or None."""
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, Decimal | date | UUID | PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return value.model_dump() if hasattr(value, "model_dump") else None


def read_variable(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise InputError(
            f"params.yaml names the environment variable {name}, which is not set.",
            hint="Set it. To go on without the target that needs it, take that target out of params.yaml.",
        )
    if not value.isprintable():
        raise InputError(f"The environment variable {name} holds a line break or a control character.")
    return value
