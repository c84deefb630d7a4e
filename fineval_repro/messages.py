"""What we tell the person at the terminal. Progress goes to standard error, so results can be piped."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

# Set for stages whose standard output `repro` passes on to a terminal.
AT_A_TERMINAL = "FINEVAL_AT_A_TERMINAL"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def printable(text: str) -> str:
    """With whatever could steer a terminal spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


T = TypeVar("T")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """`items`, with a progress bar if there is a terminal to draw it on."""
    if not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(items, description, total, console=console.Console(stderr=True), transient=True)
