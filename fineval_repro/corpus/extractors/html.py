"""HTML and inline XBRL. One pass over the parser's events makes both texts."""

import re
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from lxml import etree

from fineval_repro.corpus.extractors.boxes import CODE, ROOT, Box, Role, box_of
from fineval_repro.corpus.extractors.grid import Cell, MarkedRows, table_lines
from fineval_repro.corpus.extractors.layout import CELL, IMAGE, LINE, PAGE, PARAGRAPH, is_blank, paged_texts
from fineval_repro.corpus.extractors.positions import Placed, arranged
from fineval_repro.corpus.extractors.texts import Texts, collapse
from fineval_repro.errors import InputError

if TYPE_CHECKING:
    from fineval_repro.corpus.extractors.sheets import Styler

# The lines that EDGAR puts before each file of a filing.
_WRAPPER = re.compile(r"\s*<DOCUMENT>\s*<TYPE>.{0,2000}?<TEXT>", re.DOTALL)
# A longer cell holds paragraphs, and its row may be page layout.
_LONGEST_CELL = 200
_FILLED_IN = (Role.FIELD, Role.OPTION)
_NO_ENTRY = ("hidden", "password", "submit", "reset", "button", "image", "file")


class _HasSheetError(Exception):
    """A reader without a styler met a style sheet."""


def read_html(text: str, *, reads_sheets: bool = True) -> Texts:
    wrapper = found[0] if (found := _WRAPPER.match(text)) else ""
    parse = partial(_parse, text[len(wrapper) :].encode() or b" ")
    # Filings on EDGAR have no style sheet, so they are spared the search for one.
    try:
        seen, everything = parse(_Reader(None))
    except _HasSheetError:
        from fineval_repro.corpus.extractors.sheets import styler_of

        seen, everything = parse(_Reader(styler_of(text if reads_sheets else "", parse)))
    return paged_texts(seen, collapse(re.sub("<.*?>", " ", wrapper) + everything))


def _parse(markup: bytes, target: Any) -> Any:
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)
    result = etree.fromstring(markup, parser)
    # The parser gives up without raising, and half a document must not pass for a whole one.
    for error in parser.error_log.filter_from_fatals():
        raise InputError(f"its HTML cannot be read past line {error.line}: {error.message.strip()}")
    return result


class _Reader:
    """A parser target. The parser closes every element that it opens."""

    def __init__(self, styler: "Styler | None") -> None:
        self._styler = styler
        self._everything: list[str] = []
        self._gap = ""  # In the pin text, any tag parts words.
        self._seen: list[str] = []
        self._flow = _Flow(self._seen)
        self._open = [ROOT]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._gap = " "
        if self._styler:
            declared = self._styler(tag, attributes)
        elif tag == "style":
            raise _HasSheetError
        else:
            declared = ()
        around = self._open[-1].inside
        # Inline XBRL hides a third of its elements.
        if around.is_removed and tag not in CODE:
            self._open.append(self._open[-1])
            return
        if not attributes:
            box = box_of(around, tag, declared)
        elif len(attributes) == 1 and "style" in attributes:
            box = box_of(around, tag, declared, attributes["style"])
        else:
            style, is_hidden = attributes.get("style", ""), "hidden" in attributes
            columns, rows = attributes.get("colspan", ""), attributes.get("rowspan", "")
            box = box_of(around, tag, declared, style, is_hidden, columns, rows)
        self._open.append(box)
        if box.before:
            self._seen.append(box.before)
        if box.role:
            self._flow.open(box, attributes)

    def end(self, tag: str) -> None:
        self._gap = " "
        box = self._open.pop()
        if box.role:
            self._flow.close(box)
        if box.after:
            self._seen.append(box.after)

    def data(self, text: str) -> None:
        context = self._open[-1].inside
        if not context.is_code:
            self._everything.append(self._gap + text)
            self._gap = ""
        if context.is_invisible:
            self._seen.append(" ")
        elif not context.is_removed:
            self._seen.append(text.replace("\n", LINE) if context.keeps_lines else text)

    def comment(self, text: str) -> None:
        self._gap = " "

    def close(self) -> tuple[str, str]:
        joined = self._flow.finish(), "".join(self._everything)
        # The parser holds its target in a reference cycle, which would keep these for many documents.
        self._seen.clear()
        self._everything, self._styler = [], None
        return joined


def _filled_in(box: Box, field: Mapping[str, str]) -> str:
    if box.role is Role.OPTION:
        return "☒ " if "selected" in field else ""
    kind = field.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return " ☒ " if "checked" in field else " ☐ "
    return "" if kind in _NO_ENTRY else f" {field.get('value', '')} "


class _Flow:
    """Rewrites the end of the text seen so far, as each row, table and frame closes."""

    def __init__(self, seen: list[str]) -> None:
        self._seen = seen
        self._starts: list[int] = []
        self._joined_to = 0  # Where the latest row or table ends.
        self._rows: dict[int, list[Cell]] = {}  # Those of the open table, by their place in the text.
        self._table = MarkedRows()
        self._table_depth = 0
        self._placed: list[int] = []  # Where the text is that waits for its frame to close.

    def open(self, box: Box, attributes: Mapping[str, str]) -> None:
        if box.role is Role.TABLE:
            self._end_table()
            self._table_depth += 1
        elif box.role in _FILLED_IN:
            self._seen.append("" if box.inside.is_invisible else _filled_in(box, attributes))
        # Rows that CSS makes need no table around them. Text between them parts one table from the next.
        elif self._rows and not self._table_depth and box.role is not Role.FRAME:
            between = self._seen[self._joined_to :]
            if not all(map(is_blank, between)):
                self._end_table()
        self._starts.append(len(self._seen))

    def close(self, box: Box) -> None:
        start = self._starts.pop()
        if box.role is Role.TABLE:
            self._end_table()
            self._table_depth -= 1
        elif box.role is Role.FRAME:
            if box.place or (self._placed and self._placed[-1] >= start):
                self._close_frame(box, start)
        # Only innermost rows are joined: a row that holds a table is page layout.
        elif start >= self._joined_to and box.role not in _FILLED_IN:
            if box.role is Role.ROW:
                self._add_row(self._take(start))
            else:
                self._add_flexible(box, self._take(start))

    def finish(self) -> str:
        self._end_table()
        return self._take(0)

    def _take(self, start: int) -> str:
        """Remove the text from `start` on, and give it with any placed text in order."""
        pieces = self._seen[start:]
        del self._seen[start:]
        if not self._placed or self._placed[-1] < start:
            return "".join(pieces)
        while self._placed and self._placed[-1] >= start:
            self._placed.pop()
        return arranged(pieces)

    def _close_frame(self, box: Box, start: int) -> None:
        if self._joined_to > start:
            self._end_table()
            self._joined_to = start + 1
        marked = self._take(start)
        if box.place:
            self._placed.append(start)
        self._seen.append(Placed.at(box.place, marked) if box.place else marked)

    def _add_flexible(self, box: Box, marked: str) -> None:
        """A flex row or a grid is a table, unless it lays out paragraphs."""
        parts = marked.split(CELL)
        if box.columns == 1 or len(parts) <= 2 or any(len(collapse(part)) > _LONGEST_CELL for part in parts):
            self._seen.append(marked.replace(CELL, PARAGRAPH))
        elif box.columns:
            self._seen.append(parts[0])
            for first in range(1, len(parts), box.columns):
                self._add_row(CELL + CELL.join(parts[first : first + box.columns]))
        else:
            self._add_row(marked)

    def _add_row(self, marked: str) -> None:
        cells = self._table.cells(marked)
        if PAGE in marked or (len(cells) == 1 and len(cells[0][2]) > _LONGEST_CELL) or not cells:
            self._seen.append(marked if cells or IMAGE in marked else "")
        else:
            self._rows[len(self._seen)] = cells
            self._seen.append("")
        self._joined_to = len(self._seen)

    def _end_table(self) -> None:
        if self._rows:
            for at, line in zip(self._rows, table_lines(self._rows.values()), strict=True):
                self._seen[at] = f"{LINE}{line}{LINE}"
        self._rows, self._table = {}, MarkedRows()
