"""What we tell the person at the terminal. Progress goes to standard error, so results can be piped."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f" (did you mean {near!r}?)" for near in get_close_matches(name, list(known), n=1))


def dollars(value: float) -> str:
    """With cents, and with more places only for what is less than a dollar."""
    return f"${value:,.2f}" if value >= 1 or value == round(value, 2) else f"${value:.6f}".rstrip("0")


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
