"""XLSX. A cell means what its format shows: 0.125 under `0.0%` is 12.5%."""

import re
import warnings
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from io import BytesIO
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from fineval_repro import limits
from fineval_repro.errors import InputError
from fineval_repro.tables.rows import MOST_ROWS_ABOVE_HEADER, Columns, Row, check_count, grid_rows

# Quoted text, an escaped character, a bracket, padding, the digits' pattern, or any one character.
_TOKEN = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].|[#0?][#0?,.]*|\.[#0?]+|.', re.DOTALL)
_DIGITS = re.compile(r"\.?[#0?]")
_ESCAPED_CONTROL = re.compile(r"_x00([01][0-9A-F])_")
_EVERY_DIGIT = Context(prec=1000, rounding=ROUND_HALF_UP)


def shown(value: Any, number_format: str | None) -> str:
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, int | float):
        # A spreadsheet keeps 15 digits, so 0.1 + 0.2 shows as 0.3.
        return _number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), number_format or "")
    return str(value)


def _number(value: Decimal, number_format: str) -> str:
    # The first section is for positive numbers. The sign is kept as a sign, since red does not survive.
    tokens = _TOKEN.findall(number_format)
    tokens = tokens[: tokens.index(";")] if ";" in tokens else tokens
    patterns = [token for token in tokens if _DIGITS.match(token)]
    # A section with a condition, such as [>=1000000], is not for every number.
    if any(token.startswith(("[<", "[>", "[=")) for token in tokens):
        return f"{value:f}"
    if len(patterns) != 1:  # General, text, a fraction or an exponent.
        before, general, after = "".join(map(_literal, tokens)).partition("General")
        return f"{before}{value:f}{after}".strip() if general else f"{value:f}"
    figure = _figure(abs(value) * 100 ** tokens.count("%"), patterns[0])
    text = "".join(figure if token == patterns[0] else _literal(token) for token in tokens)
    return f"-{text.strip().removeprefix('+')}" if value < 0 else text.strip()


def _figure(value: Decimal, pattern: str) -> str:
    digits = pattern.rstrip(",")
    whole, _, decimals = digits.partition(".")
    scaled = value / 1000 ** (len(pattern) - len(digits))
    rounded = scaled.quantize(Decimal(10) ** -len(decimals), context=_EVERY_DIGIT)
    before, _, after = format(rounded, ",f" if "," in whole else "f").partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return f"{before.zfill(whole.count('0'))}.{after}".removesuffix(".")


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency and its locale, as in [$€-407].
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "[_*" else token.strip('"').removeprefix("\\")


_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
# A formula in a number cell, with no value after it.
_NEVER_CALCULATED = re.compile(rb'<c r="([A-Z]+\d+)"(?: s="\d+")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, OSError, SyntaxError, TypeError, ValueError)


def never_calculated(sheet_xml: bytes) -> list[str]:
    """The cells that have a formula and no value."""
    return [cell.decode() for cell in _NEVER_CALCULATED.findall(sheet_xml)] if b"<f" in sheet_xml else []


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
        f"cell {cell} has a formula that was never calculated; open the workbook and save it"
        for cell in never_calculated(xml)
    ]
    del xml
    lines = _lines(sheet, [box for box in merged if (box[1] or 0) > header_at], problems)
    rows = list(grid_rows(islice(lines, header_at, None), name, header_at, header, columns))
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
