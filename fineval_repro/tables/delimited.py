"""CSV and its kin."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from fineval_repro import limits
from fineval_repro.errors import InputError
from fineval_repro.tables.rows import MOST_ROWS_ABOVE_HEADER, Columns, Row, check_count, grid_rows

_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")


def read_delimited(text: str, name: str, columns: Columns) -> list[Row]:
    csv.field_size_limit(limits.USER_FILE_BYTES)
    # The separator is the one under which the header appears. Guessing from the cells fails on prose.
    for separator in _SEPARATORS:
        lines = _records(text, separator, strict=False)
        if found := columns.find_header(lines):
            header_at, header = found
            _check_shape(text, separator, name, header_at, len(header))
            return grid_rows(lines, name, header_at, header, columns)
    tops = (islice(_records(text, each, strict=False), MOST_ROWS_ABOVE_HEADER) for each in _SEPARATORS)
    raise columns.not_found(name, (cells for top in tops for cells in top))


def _records(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    lines = (line[0] for line in _LINE.finditer(text))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _check_shape(text: str, separator: str, name: str, header_at: int, width: int) -> None:
    """A stray quote or separator moves text into other cells, where it could pass for a value."""
    records = _records(text, separator, strict=True)
    problems: dict[int, str] = {}
    padded: dict[int, str] = {}
    number = filled = 0
    with suppress(StopIteration):
        while True:
            number += 1
            try:
                cells = next(records)
            except csv.Error:
                problems[number] = 'a quote is not closed, or text follows it; write a quote in a cell as ""'
                continue
            if number > header_at and any(cells):
                filled += 1
                check_count(filled, name)
                if len(cells) > width:
                    (problems if any(map(str.strip, cells[width:])) else padded)[number] = (
                        f"{len(cells)} cells under {width} headers; "
                        f"put double quotes around a cell that holds {separator!r}"
                    )
    # Some programs end every row with a separator. On a few rows only, it shows that cells have moved.
    if len(padded) < filled:
        problems |= padded
    if below := sorted(number for number in problems if number > header_at):
        raise InputError(
            f"{name} has rows that do not fit its header.",
            problems=[f"{name} row {number}: {problems[number]}" for number in below],
        )
