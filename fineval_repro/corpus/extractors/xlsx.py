"""XLSX, through openpyxl: a page for each visible sheet, with its cells as they are shown."""

import re
import warnings
from io import BytesIO
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.chartsheet import Chartsheet
from openpyxl.worksheet._reader import WorkSheetParser

from fineval_repro import limits
from fineval_repro.corpus.extractors.grid import Cell, table_lines
from fineval_repro.corpus.extractors.layout import LEVEL, RAISED, part_marks
from fineval_repro.corpus.extractors.packages import refusing_damage
from fineval_repro.corpus.extractors.texts import Texts, collapse
from fineval_repro.errors import InputError
from fineval_repro.tables.workbook import never_calculated, shown

_MOST_CELLS = 2_000_000
# Cells share their strings, so a small file can hold far more text than it unpacks to.
_MOST_CHARACTERS = 64 * limits.MIB
_LAST_COLUMN = 16384
_ZERO_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"[^<>]*><f[^<]*</f><v>0</v>')
_YES = ("1", "true")
_SPLIT_IT = "split it, or pin a copy with only the sheets that are asked about"


def read_xlsx(data: bytes) -> Texts:
    with refusing_damage(), warnings.catch_warnings(action="ignore"):
        book: Any = load_workbook(
            BytesIO(data), read_only=True, data_only=True, keep_links=False, rich_text=True
        )
        _check(book)
        reader, pages = _Reader(book), []
        for sheet in book._sheets:
            rows = [] if isinstance(sheet, Chartsheet) else reader.visible_rows(sheet)
            if sheet.sheet_state == "visible":
                lines = table_lines(rows, joins_signs=False)
                pages.append("\n".join(collapse(part_marks(line)) for line in lines))
    return Texts(pages, collapse(part_marks(" ".join(reader.everything))))


def _check(book: Any) -> None:
    cells = 0
    for sheet in book.worksheets:
        xml = book._archive.read(sheet._worksheet_path)
        if (cells := cells + xml.count(b"</c>") + xml.count(b":c>")) > _MOST_CELLS:
            raise InputError(f"it has more than {_MOST_CELLS:,} cells; {_SPLIT_IT}")
        if sheet.sheet_state == "visible" and (blank := never_calculated(xml) or _only_zeros(xml, book)):
            raise InputError(
                f"cell {blank[0]} of the sheet {sheet.title!r} has a formula that was never calculated; "
                "open the workbook and save it"
            )


def _only_zeros(xml: bytes, book: Any) -> list[str]:
    """XlsxWriter gives every formula the value 0, and asks for the workbook to be calculated on opening."""
    zeros = _ZERO_FORMULA.findall(xml) if b"</f>" in xml else []
    if not zeros or len(zeros) < xml.count(b"</f>"):
        return []
    asks = any(
        b'fullCalcOnLoad="1"' in book._archive.read(n)
        for n in book._archive.namelist()
        if n.endswith("/workbook.xml")
    )
    return [cell.decode() for cell in zeros] if asks else []


class _Reader:
    def __init__(self, book: Any) -> None:
        self.everything: list[str] = []
        self._book = book
        self._characters = 0

    def visible_rows(self, sheet: Any) -> list[list[Cell]]:
        # Unlike a sheet's rows, the parser gives only the cells that exist, and says what is hidden.
        with sheet._get_source() as source:
            parser = WorkSheetParser(
                source,
                sheet._shared_strings,
                data_only=True,
                epoch=self._book.epoch,
                date_formats=self._book._date_formats,
                timedelta_formats=self._book._timedelta_formats,
                rich_text=True,
            )
            texts = {number: self._texts(sheet, cells) for number, cells in parser.parse()}
        merged = parser.merged_cells.mergeCell if parser.merged_cells else ()
        last_column = {(box.min_row, box.min_col): box.max_col for box in merged}
        hidden_rows = {int(n) for n, row in parser.row_dimensions.items() if row.get("hidden") in _YES}
        is_hidden = bytearray(_LAST_COLUMN + 1)
        for group in parser.column_dimensions.values():
            if group.get("hidden") in _YES:
                first, end = int(group["min"]), min(int(group["max"]), _LAST_COLUMN) + 1
                is_hidden[first:end] = b"\1" * (end - first)
        rows = []
        for number in sorted(texts.keys() - hidden_rows):
            cells = ((at, last_column.get((number, at), at), text) for at, text in texts.pop(number))
            rows.append(_uncovered([cell for cell in cells if not all(is_hidden[cell[0] : cell[1] + 1])]))
        return [row for row in rows if row]

    def _texts(self, sheet: Any, cells: list[dict[str, Any]]) -> list[tuple[int, str]]:
        texts = []
        for cell in cells:
            if cell["value"] is not None and (text := _text(ReadOnlyCell(sheet, **cell)).strip()):
                texts.append((cell["column"], text))
                self.everything.append(text)
                self._characters += len(text)
        if self._characters > _MOST_CHARACTERS:
            raise InputError(f"it holds more than {_MOST_CHARACTERS:,} characters; {_SPLIT_IT}")
        return sorted(texts)


def _uncovered(cells: list[Cell]) -> list[Cell]:
    """A cell can keep its value under a merged one."""
    kept: list[Cell] = []
    for cell in cells:
        if not kept or cell[0] > kept[-1][1]:
            kept.append(cell)
    return kept


def _text(cell: ReadOnlyCell) -> str:
    if isinstance(cell.value, CellRichText):
        return shown("".join(map(_run_text, cell.value)), None)
    return shown(cell.value, cell.number_format)


def _run_text(run: str | TextBlock) -> str:
    is_raised = isinstance(run, TextBlock) and run.font.vertAlign in ("superscript", "subscript")
    return f"{RAISED}{run}{LEVEL}" if is_raised and str(run).strip() else str(run)
