"""A document as passages, and the terms that find each."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

from fineval_repro.corpus.library import PAGE_BREAK
from fineval_repro.records.documents import Document
from fineval_repro.targets.retrieval.bm25.words import stems
from fineval_repro.targets.retrieval.index import AnyOf, Passage

PASSAGE_CHARACTERS = 1800
STATEMENT_CHARACTERS = 4000  # So that a statement's rows stay with its column heads.
# A word that occurs this often also gets the term `word/count`, which is how repeats earn more.
REPEATS = (2, 3, 5, 9)

_COVER_CHARACTERS = 2000
_ISSUER = re.compile(
    r"^(?!.*\d\d).{2,60}\b"
    r"(?:inc|incorporated|corp|corporation|company|co|plc|ltd|limited|bancorp|group)\.? *$",
    re.IGNORECASE | re.MULTILINE,
)
_SECTION = re.compile(r"^ *(?:item|note) +\d+[a-c]?\b\W+(?-i:[A-Z]).{3,110}$", re.IGNORECASE | re.MULTILINE)
# No heading is carried further, or the last note of a filing would head all its exhibits.
_LONGEST_SECTION = 20_000
_TITLE = re.compile(
    r"""^[ ]* (?: (?:unaudited|condensed|interim|consolidated|combined|group|u\.s\.[ ]gaap) \s+ )*
    (?: statements? \s+ of \s+ (?:consolidated \s+)? )?
    (?: (?P<income> (?:income|operations|earnings|profit[ ]or[ ]loss) (?:\s+ statements?)? )
      | (?P<balance> balance \s+ sheets? | financial \s+ (?:position|condition) )
      | (?P<cash> cash \s+ flow[ ]?s? (?:\s+ statements?)? ) )
    \b (?! [ ]* [,.;\d] | [ ]+ (?-i:[a-z]) | [ ]+ data )  # Not in a sentence or a table of contents.
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NAMES_A_STATEMENT = re.compile("statement|sheet", re.IGNORECASE)
_FIGURE = re.compile(r"\d[,.]\d")
_FEWEST_FIGURES = 8
_TOP_OF_PAGE = 400


class Field(StrEnum):
    """What a passage is found by, besides its own words."""

    HEADING = "heading"
    ISSUER = "issuer"
    STATEMENT = "statement"

    def of(self, *words: str) -> AnyOf:
        return tuple(f"{self}/{word}" for word in words)


def passages(document: Document, text: str) -> Iterator[tuple[Passage, list[str]]]:
    on_cover = _ISSUER.findall(text[:_COVER_CHARACTERS].replace(PAGE_BREAK, "\n"))[:1]
    issuer = Field.ISSUER.of(*stems(" ".join([*document.companies, *on_cover])))
    offset, section, section_ends = 0, "", 0
    for number, page in enumerate(text.split(PAGE_BREAK), 1):
        title, statement = _statement(page)
        for start, end in _spans(page, STATEMENT_CHARACTERS if statement else PASSAGE_CHARACTERS):
            body = page[start:end]
            opened = [heading.strip() for heading in _SECTION.findall(body)]
            carried = section if offset + start < section_ends and not _SECTION.match(body) else ""
            headings = [heading for heading in (title or carried, *opened) if heading]
            if opened:
                section, section_ends = opened[-1], offset + end + _LONGEST_SECTION
            heading_terms = Field.HEADING.of(*stems(" ".join(headings)))
            passage = Passage(document.document_id, offset + start, number, number, body, *headings[:1])
            yield passage, [*_text_terms(body), *heading_terms, *issuer, *statement]
        offset += len(page) + 1


def _text_terms(text: str) -> list[str]:
    words = stems(text)
    repeated = [(word, count) for word, count in Counter(words).items() if count > 1]
    return words + [f"{word}/{step}" for word, count in repeated for step in REPEATS if count >= step]


def _statement(page: str) -> tuple[str, AnyOf]:
    """If the page is a financial statement: its title, and the term for its kind."""
    titles = _TITLE.finditer(page[:_TOP_OF_PAGE])
    title = next((title for title in titles if _NAMES_A_STATEMENT.search(title[0])), None)
    if not title or len(_FIGURE.findall(page)) < _FEWEST_FIGURES:
        return "", ()
    return " ".join(title[0].split()), Field.STATEMENT.of(str(title.lastgroup))


def _spans(page: str, longest: int) -> Iterator[tuple[int, int]]:
    """Parts of about equal length, cut at a line end or else at a space."""
    start, last = len(page) - len(page.lstrip()), len(page.rstrip())
    while start < last:
        parts = -(-(last - start) // longest)
        end = last
        if parts > 1:
            size = (last - start) // parts
            window = (start + size // 2, start + size)
            cuts = (page.rfind(mark, *window) for mark in ("\n\n", ".\n", "\n", " "))
            end = next((cut + 1 for cut in cuts if cut > 0), window[1])
        yield start, end
        start = end
