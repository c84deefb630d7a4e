"""JMESPath expressions, by which the settings point into a response."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.visitor import TreeInterpreter

from fineval_repro.errors import InputError
from fineval_repro.records.target_settings import Facts

# `search` builds an interpreter for each use, which costs more than the search itself.
_INTERPRETER = TreeInterpreter()


@cache
def finder(expression: str | None) -> Callable[[Any], Any]:
    """What the expression finds in a value: None if nothing, or if the value is of the wrong shape for it."""
    if expression is None:
        return lambda _: None
    try:
        tree = jmespath.compile(expression).parsed
        with suppress(JMESPathTypeError):  # An unknown function shows only in use.
            _INTERPRETER.visit(tree, {})
    except JMESPathError as error:
        raise InputError(f"params.yaml: {expression!r} is not a JMESPath expression.\n{error}") from error

    def find(value: Any) -> Any:
        try:
            return _INTERPRETER.visit(tree, value)
        except (ValueError, TypeError, OverflowError):
            return None

    return find


def unmet(facts: Facts, value: Any) -> str | None:
    """The first fact that does not hold, in words that take nothing from the value."""
    for expression, expected in facts.items():
        if finder(expression)(value) != expected:
            return f"`{expression}` is not {expected!r}"
    return None
