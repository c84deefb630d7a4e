"""What every extractor makes, and the one for plain text and Markdown, which are read as written."""

import re
from typing import NamedTuple

PAGE_BREAK = "\f"

_LONG = 10_000
_SPACES = re.compile("  +")
_OTHER_SPACES = [space for space in map(chr, range(0x3001)) if space.isspace() and space != " "]


class Texts(NamedTuple):
    pages: list[str]
    """The reading text: what a person would see, with a table row on one line."""
    pin_text: str
    """All of the file's text, hidden or not, with each run of white space as one space."""
    scans: tuple[int, ...] = ()
    """The numbers of the pages that are a picture, with at most a stamp for text."""


def collapse(text: str) -> str:
    """With each run of white space as one space, and none at the ends."""
    if len(text) < _LONG:
        return " ".join(text.split())
    # Cutting a whole filing into words takes twice as long as this.
    for space in _OTHER_SPACES:
        text = text.replace(space, " ")
    return _SPACES.sub(" ", text).strip()


def read_plain(text: str) -> Texts:
    pages = text.replace("\r\n", "\n").replace("\r", "\n").split(PAGE_BREAK)
    # Some tools end every page with a form feed, the last one too.
    if not pages[-1].strip():
        pages.pop()
    return Texts(pages, collapse(text))
