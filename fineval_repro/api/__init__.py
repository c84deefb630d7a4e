"""All that a command can do, as typed functions. Each module is imported when one of its names is used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fineval_repro.api.auditing import Audit, verify
    from fineval_repro.api.grading import (
        GradedAnswer,
        Grading,
        InputError,
        Key,
        Tolerance,
        grade,
        grade_files,
    )
    from fineval_repro.api.projects import repro
    from fineval_repro.api.results import Comparison, Result, load
    from fineval_repro.api.runs import compare, history, report, show
    from fineval_repro.api.sharing import gc, pull, push
    from fineval_repro.api.trying import evaluate, status, try_cases

__all__ = [
    "Audit", "Comparison", "GradedAnswer", "Grading", "InputError", "Key", "Result", "Tolerance", "compare",
    "evaluate", "gc", "grade", "grade_files", "history", "load", "pull", "push", "report", "repro", "show",
    "status", "try_cases", "verify",
]  # fmt: skip
_HOMES = {
    "auditing": ("Audit", "verify"),
    "projects": ("repro",),
    "results": ("Comparison", "Result", "load"),
    "runs": ("compare", "history", "report", "show"),
    "sharing": ("gc", "pull", "push"),
    "trying": ("evaluate", "status", "try_cases"),
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = next((home for home, names in _HOMES.items() if name in names), "grading")
    return getattr(import_module(f"{__name__}.{home}"), name)
