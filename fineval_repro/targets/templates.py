"""Filling placeholders. It is done in one pass over parsed values, so no value is ever read as a template."""

import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from fineval_repro.errors import InputError
from fineval_repro.records.target_settings import FROM_ENVIRONMENT, PLACEHOLDER


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder that stands alone keeps its value's type, and a field without a value is left out."""
    if isinstance(template, str):
        whole = PLACEHOLDER.fullmatch(template)
        return values[whole[1]] if whole else fill_text(template, values)
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if isinstance(template, dict):
        return {
            name: filled
            for name, item in template.items()
            if (filled := fill(item, values)) is not None or item is None
        }
    return template


def fill_text(template: str, values: Mapping[str, Any]) -> str:
    return PLACEHOLDER.sub(lambda found: as_text(values[found[1]]), template)


def fill_url(template: str, values: Mapping[str, Any]) -> str:
    """Values are percent-encoded, but for a variable at the very start, which is the server's address."""
    return PLACEHOLDER.sub(
        lambda found: quote(as_text(values[found[1]]), safe="") if found.start() else values[found[1]],
        template,
    )


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def read_variable(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise InputError(f"params.yaml names the environment variable {name}, which is not set.")
    if not value.isprintable():
        raise InputError(f"The environment variable {name} holds a line break or a control character.")
    return value


def address_from_environment(url: str) -> str | None:
    """Another address is another system, whereas another key is not."""
    found = PLACEHOLDER.match(url)
    return read_variable(found[1].removeprefix(FROM_ENVIRONMENT)).partition("?")[0] if found else None
