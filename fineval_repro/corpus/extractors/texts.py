"""What every extractor makes, and the one for plain text and Markdown, which are read as written."""

from typing import NamedTuple

PAGE_BREAK = "\f"


class Texts(NamedTuple):
    pages: list[str]
    """The reading text: what a person would see, with a table row on one line."""
    pin_text: str
    """All of the file's text, hidden or not, with each run of white space as one space."""


def collapse(text: str) -> str:
    return " ".join(text.split())


def read_plain(text: str) -> Texts:
    pages = text.replace("\r\n", "\n").replace("\r", "\n").split(PAGE_BREAK)
    # Some tools end every page with a form feed, the last one too.
    if not pages[-1].strip():
        pages.pop()
    return Texts(pages, collapse(text))
