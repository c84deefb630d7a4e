"""A table's rows as lines, in which a figure has as many bars before it as its column's heading.

Filings pad their tables with empty columns and set signs in cells of their own. So the columns that a
reader sees are worked out from where the text is, and only their empty cells are kept.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from fineval_repro.corpus.extractors.layout import CELL, IMAGE, LEVEL, LINE, PARAGRAPH, RAISED, TALLER, WIDER
from fineval_repro.errors import InputError

Cell = tuple[int, int, str]
"""The first column that it covers, the last, and its text, which is not empty."""

_LEADS = frozenset(("$", "US$", "€", "£", "¥", "(", "$(", "($"))
_TRAILS = frozenset((")", "%", ")%", "%)"))
_BULLETS = frozenset("•·●▪◦■")
_OPENERS = _LEADS | _BULLETS
_FOOTNOTE = re.compile(rf"{RAISED}[{RAISED} ]*(?:\(\w\w?\),?[{LEVEL}{RAISED} ]*)+")
_WORD = re.compile(r"[^\W\d_]{3}")
_NO_TEXT = f"{RAISED}{LEVEL} "
# Real tables stay far below this, and with it a table's text stays linear in its cells.
_MOST_GAPS_PER_CELL = 500


class MarkedRows:
    """Finds the cells of one table's rows, which must come in order."""

    def __init__(self) -> None:
        self._row = 0
        self._from_above: dict[int, tuple[int, int]] = {}
        """By first column, the width and the last row of each cell that spans rows."""

    def cells(self, marked: str) -> list[Cell]:
        self._row += 1
        flat = marked.replace(PARAGRAPH, " ").replace(LINE, " ").replace(IMAGE, "").replace("\u200b", "")
        loose, *parts = flat.split(CELL)
        cells, column = [], 0
        spans_rows = self._from_above or TALLER in flat
        for part in [loose, *parts] if loose.strip() else parts:
            text = part.lstrip(WIDER)
            further = len(part) - len(text)
            if spans_rows:
                column = self._place(column, 1 + further, text.count(TALLER))
                text = text.lstrip(TALLER)
            if text and (text := text.strip()).strip(_NO_TEXT):
                cells.append((column, column + further, text))
            column += 1 + further
        return cells

    def _place(self, column: int, width: int, rows_below: int) -> int:
        while column in self._from_above:
            taken, last_row = self._from_above[column]
            if last_row < self._row:
                del self._from_above[column]
            else:
                column += taken
        if rows_below:
            self._from_above[column] = width, self._row + rows_below
        return column


def table_lines(table: Iterable[list[Cell]], *, joins_signs: bool = True) -> list[str]:
    """One line for each row. No row may be empty."""
    signs: set[int] = set()
    rows = [_with_signs_joined(cells, signs) if joins_signs else cells for cells in table]
    # Words alone in a row are a title or a note, which belongs to no column.
    in_columns = [len(cells) > 1 or not _WORD.search(cells[0][2]) for cells in rows]
    column_of = _columns([cells for cells, counts in zip(rows, in_columns, strict=True) if counts], signs)
    gaps_left = _MOST_GAPS_PER_CELL * sum(map(len, rows))
    lines = []
    for cells, counts in zip(rows, in_columns, strict=True):
        if not counts or column_of[cells[-1][0]] < len(cells):
            lines.append(" | ".join([text for _, _, text in cells]))
            continue
        texts = [""] * (column_of[cells[-1][0]] + 1)
        for first, _, text in cells:
            texts[column_of[first]] = text
        lines.append(" | ".join(texts))
        if (gaps_left := gaps_left - len(texts)) < 0:
            raise InputError(
                f"it has a table with over {_MOST_GAPS_PER_CELL} empty cells for each full one; "
                "pin a copy without that table"
            )
    return lines


def _with_signs_joined(cells: list[Cell], signs: set[int]) -> list[Cell]:
    """Adds the columns of the leading signs to `signs`."""
    joined: list[Cell] = []
    last = ""
    for cell in cells:
        text = cell[2]
        may_join = last in _OPENERS or text in _TRAILS or text[0] == RAISED
        if not (may_join and joined) or (gap := _gap(last, text)) is None:
            joined.append(cell)
        elif last in _OPENERS:
            signs.add(joined[-1][1])
            joined[-1] = cell[0], cell[1], joined[-1][2] + gap + text
        else:
            joined[-1] = joined[-1][0], joined[-1][1], joined[-1][2] + gap + text
        last = text
    return joined


def _gap(last: str, text: str) -> str | None:
    """What stands between two cells that read as one. None if they do not."""
    if last in _LEADS and text not in _TRAILS and text != last and not text[0].isalpha():
        return ""
    end = last.rstrip(LEVEL)[-1]
    if text in _TRAILS and (end.isdigit() or end in ")—–%"):
        return ""
    # A footnote's mark in a cell of its own would read as a negative figure.
    return " " if last in _BULLETS or _FOOTNOTE.fullmatch(text) else None


def _columns(rows: list[list[Cell]], signs: set[int]) -> dict[int, int]:
    """The column that a reader sees, for each column of the source in which a cell starts."""
    spans = {(last, first) for cells in rows for first, last, _ in cells}
    # The fewest columns of the source such that every cell covers one.
    kept: list[int] = []
    for last, first in sorted(spans):
        if not kept or kept[-1] < first:
            kept.append(last)
    place = {first: bisect_left(kept, first) for _, first in spans}
    is_apart = [column not in signs for column in kept]
    # A heading over the currency signs belongs to the figures beside them, unless they have their own.
    if not all(is_apart):
        for cells in rows:
            places = {place[first] for first, _, _ in cells}
            for at in places:
                is_apart[at] |= at + 1 in places
    seen = [0, *accumulate(is_apart)]
    return {first: seen[at] for first, at in place.items()}
