"""What every extractor makes."""

from typing import NamedTuple

PAGE_BREAK = "\f"


class Texts(NamedTuple):
    pages: list[str]
    """The reading text: what a person would see, with a table row on one line."""
    pin_text: str
    """All of the file's text, hidden or not, with each run of white space as one space."""


def collapse(text: str) -> str:
    return " ".join(text.split())
