"""What a long job tells the person who waits. It goes to standard error, so results can be piped."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """`items`, with a progress bar if there is a terminal to draw it on."""
    if not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(items, description, total, console=console.Console(stderr=True), transient=True)
