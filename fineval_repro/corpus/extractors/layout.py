"""Text in which control characters note the layout, and how it becomes pages.

The control characters outlast the collapsing of a source's own white space.
"""

import re

from fineval_repro.corpus.extractors.texts import Texts, collapse

LINE, PARAGRAPH, PAGE, IMAGE = "\x01", "\x02", "\x04", "\x06"
# Around text that stands above or below its line.
RAISED, LEVEL = "\x05", "\x07"
# A cell's start, and one for each further column or row that it spans.
CELL, WIDER, TALLER = "\x03", "\x0e", "\x0f"
# As shares of the font's size. A narrower gap is kerning, and a smaller shift is no raised text.
WORD_GAP, SHIFT = 0.125, 0.12

_MOST_SPAN = 1000
_EDGES = f"[{RAISED}{LEVEL}]*+"
_ORDINAL = r"(?:st|nd|rd|th|er|re|[eè]me|[eoºª])(?![^\W\d])"
_MARK_AFTER_FIGURE = re.compile(
    rf"{RAISED}(?:(?<=\d.){_EDGES}(?!(?i:{_ORDINAL}))(?=[^\W_])|(?<=\d[.,].){_EDGES}(?=\d))"
)
_MARK_BEFORE_FIGURE = re.compile(rf"{LEVEL}(?<=\d.){_EDGES}(?=[.,]?\d)")
_WORD = re.compile(r"[^\W\d_]{3}")


def cell_start(columns: str, rows: str = "") -> str:
    """For a cell that covers so many columns and rows, as its source writes the numbers."""
    return CELL + WIDER * _further(columns) + TALLER * _further(rows)


def _further(span: str) -> int:
    digits = span.strip()[:9]
    return max(min(int(digits), _MOST_SPAN) - 1, 0) if digits.isdecimal() else 0


def part_marks(marked: str) -> str:
    """Put a space between a figure and a footnote's mark, so that 12.5 with mark 2 is not 12.52."""
    if RAISED not in marked and LEVEL not in marked:
        return marked
    parted = _MARK_BEFORE_FIGURE.sub(" ", _MARK_AFTER_FIGURE.sub(" ", marked))
    return parted.replace(RAISED, "").replace(LEVEL, "")


def is_blank(marked: str) -> bool:
    """Whether it holds nothing but white space and line ends."""
    return not marked.replace(LINE, "").replace(PARAGRAPH, "").strip()


def paged_texts(marked: str, pin_text: str) -> Texts:
    for invisible in (WIDER, TALLER, "\u200b", "\xad", "\ufeff"):
        marked = marked.replace(invisible, "")
    pages, scans = [], []
    for page in collapse(part_marks(marked)).replace(CELL, LINE).split(PAGE):
        paragraphs = (collapse(page.replace(IMAGE, " ")) if IMAGE in page else page).split(PARAGRAPH)
        text = "\n\n".join(filter(None, map(_lines, filter(None, paragraphs))))
        # As in print, two breaks in a row make no empty page, and a page with only a picture counts.
        if text or IMAGE in page:
            pages.append(text)
        if IMAGE in page and not _WORD.search(text) and " " not in text:
            scans.append(len(pages))
    return Texts(pages, pin_text, tuple(scans))


def _lines(paragraph: str) -> str:
    return "\n".join(filter(None, map(str.strip, paragraph.split(LINE))))
