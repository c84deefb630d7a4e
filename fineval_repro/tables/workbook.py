"""XLSX. A cell means what it shows."""

import re
import warnings
import zlib
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from fineval_repro import limits
from fineval_repro.errors import InputError
from fineval_repro.tables.cell_formats import shown
from fineval_repro.tables.rows import MOST_ROWS_ABOVE_HEADER, Columns, Row, check_count, grid_rows

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
# A formula in a number cell, with no value after it.
_NEVER_CALCULATED = re.compile(rb'<c r="([A-Z]+\d+)"(?: s="\d+")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, OSError, SyntaxError, TypeError, ValueError)


def read_workbook(data: bytes, name: str, columns: Columns) -> list[Row]:
    try:
        with ZipFile(BytesIO(data)) as package, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in package.infolist()) > limits.USER_FILE_BYTES:
                raise InputError(
                    f"{name} unpacks to more than the limit of {limits.USER_FILE_BYTES // limits.MIB} MiB.",
                    hint="Save the sheet as CSV.",
                )
            book = load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False)
            return _read_sheet(_the_sheet(book, name, columns), package, name, columns)
    except _DAMAGE as error:
        raise InputError(
            f"{name} is not an XLSX workbook, or is damaged or protected by a password.",
            hint="Open it and save it again as XLSX or CSV.",
        ) from error


def _the_sheet(book: Any, name: str, columns: Columns) -> tuple[Any, int, list[str]]:
    """The one visible sheet that has the header, with the header's row number and cells."""
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state too few rows.
    tops = [list(islice(_lines(sheet, [], []), MOST_ROWS_ABOVE_HEADER + 1)) for sheet in sheets]
    found = [
        (sheet, *header)
        for sheet, top in zip(sheets, tops, strict=True)
        if (header := columns.find_header(iter(top)))
    ]
    if not found:
        raise columns.not_found(name, (cells for top in tops for cells in top))
    if len(found) > 1:
        raise InputError(
            f"{name} has such a table on several sheets: {', '.join(sheet.title for sheet, _, _ in found)}.",
            hint="Put the rows on one sheet, or hide the sheets that should not be read.",
        )
    return found[0]


def _read_sheet(
    found: tuple[Any, int, list[str]], package: ZipFile, name: str, columns: Columns
) -> list[Row]:
    sheet, header_at, header = found
    # As a stream, openpyxl tells nothing of size, merged cells or formulas.
    xml = package.read(sheet._worksheet_path)
    check_count(xml.count(b"</row>") - header_at, name)
    merged = [range_boundaries(cells.decode()) for cells in _MERGED.findall(xml)]
    problems = [
        f"cell {cell.decode()} has a formula that was never calculated; open the workbook and save it"
        for cell in (_NEVER_CALCULATED.findall(xml) if b"<f" in xml else ())
    ]
    del xml
    lines = _lines(sheet, [box for box in merged if (box[1] or 0) > header_at], problems)
    rows = grid_rows(islice(lines, header_at, None), name, header_at, header, columns)
    if problems:
        raise InputError(f"{name} has cells without a value.", problems=problems)
    return rows


def _lines(sheet: Any, merged: list[Any], problems: list[str]) -> Iterator[list[str]]:
    """Each row's text. A cell that is merged down over several rows belongs to each of them."""
    merged_from: dict[int, list[tuple[int, int]]] = {}
    for column, top, _, bottom in merged:
        merged_from.setdefault(top, []).append((column - 1, bottom))
    carried: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        problems.extend(f"cell {c.coordinate} shows {c.value}" for c in row if c.data_type == "e")
        cells = ["" if cell.value is None else shown(cell.value, cell.number_format) for cell in row]
        for column, bottom in merged_from.get(number, ()):
            carried[column] = "".join(cells[column : column + 1]), bottom
        for column, (text, bottom) in carried.items():
            if number <= bottom and any(cells):
                cells.extend([""] * (column + 1 - len(cells)))
                cells[column] = text
        yield cells
