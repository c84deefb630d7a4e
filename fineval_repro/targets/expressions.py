"""JMESPath, by which settings point into a reply, with two functions that it lacks."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import zip_longest
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions, signature
from jmespath.visitor import Options, TreeInterpreter

from fineval_repro.errors import InputError
from fineval_repro.format.target_settings import Facts


class _Functions(Functions):
    @signature({"types": ["array", "null"], "variadic": True})
    def _func_zip(self, *lists: list[Any] | None) -> list[list[Any]]:
        """Short lists are padded, so that no citation is lost for want of one of its parts."""
        return [list(row) for row in zip_longest(*(each or () for each in lists))]

    @signature({"types": ["string"]}, {"types": ["string"]})
    def _func_after(self, text: str, marker: str) -> str:
        """What follows the first marker, or all of a text that has none."""
        return text.split(marker, 1)[-1].lstrip()


# `search` builds an interpreter for each use, which costs more than the search itself.
_INTERPRETER = TreeInterpreter(Options(custom_functions=_Functions()))
_PATH = re.compile(r"[A-Za-z_]+(?:\.[A-Za-z_]+)*")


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

    def follow(value: Any) -> Any:
        for name in names:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    # Nearly every expression is a plain path, and there are thirty to evaluate for each call.
    if _PATH.fullmatch(expression):
        names = expression.split(".")
        return (
            follow if names[1:] else lambda value: value.get(expression) if isinstance(value, dict) else None
        )

    def find(value: Any) -> Any:
        try:
            return _INTERPRETER.visit(tree, value)
        except (ValueError, TypeError, OverflowError):
            return None

    return find


def first_of(*expressions: str) -> Callable[[Any], Any]:
    """As JMESPath's `||` between them, at the cost of plain paths."""
    finders = list(map(finder, expressions))

    def find(value: Any) -> Any:
        for each in finders:
            if (found := each(value)) is not False and found not in (None, "", [], {}):
                break
        return found

    return find


def unmet(facts: Facts, value: Any) -> str | None:
    """The first fact that does not hold, in words that take nothing from the value."""
    for expression, expected in facts.items():
        if finder(expression)(value) != expected:
            return f"`{expression}` is not {expected!r}"
    return None
