"""Naming a few of many things in a sentence."""

from collections.abc import Sequence


def some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
