"""All that a command can do, as typed functions. Each module is imported when one of its names is used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fineval_repro.api.grading import (
        GradedAnswer,
        Grading,
        InputError,
        Key,
        Tolerance,
        grade,
        grade_files,
    )

__all__ = ["GradedAnswer", "Grading", "InputError", "Key", "Tolerance", "grade", "grade_files"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.grading"), name)
