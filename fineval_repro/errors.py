"""Errors that speak to a user: what happened, where, and what to do."""

from collections.abc import Iterable

_MOST_PROBLEMS_SHOWN = 50


class FinevalError(Exception):
    """A failure that the command line prints without a traceback."""

    exit_code = 2

    def __init__(self, message: str, *, problems: Iterable[str] = (), hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.problems = tuple(problems)
        self.hint = hint

    def __str__(self) -> str:
        lines = [self.message, *(f"  - {problem}" for problem in self.problems[:_MOST_PROBLEMS_SHOWN])]
        if len(self.problems) > _MOST_PROBLEMS_SHOWN:
            lines.append(f"  ... and {len(self.problems) - _MOST_PROBLEMS_SHOWN:,} more")
        return "\n".join([*lines, self.hint] if self.hint else lines)


class InputError(FinevalError):
    """A file, setting or argument cannot be used as it is."""


class StoreError(FinevalError):
    """The store lacks something, holds something damaged, or is in use."""


class TargetError(FinevalError):
    """A target cannot be started, loaded or called any further."""


class CheckFailedError(FinevalError):
    """A check ran to its end and the answer is no."""

    exit_code = 1


class OutageError(TargetError):
    """Calls keep failing, in a way that says nothing of their questions."""
