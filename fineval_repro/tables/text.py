"""Tables as text: CSV and its kin, and lists of entries in JSON, JSON Lines and YAML."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from fineval_repro import limits
from fineval_repro.errors import InputError
from fineval_repro.parsing import YamlMapping, load_yaml
from fineval_repro.tables.rows import MOST_ROWS_ABOVE_HEADER, Columns, Row, check_count, grid_rows

# In blocks of whole lines, for any number of passes.
Text = Iterable[str]

_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")


def read_delimited(text: Text, name: str, columns: Columns) -> Iterator[Row]:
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


def _records(text: Text, separator: str, *, strict: bool) -> Iterator[list[str]]:
    lines = (line[0] for block in text for line in _LINE.finditer(block))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _check_shape(text: Text, separator: str, name: str, header_at: int, width: int) -> None:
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


_NEXT_VALUE = re.compile(r"\S")
_FIRST_ITEM = re.compile(r"^ *- ", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_DEPTH = 50
# Placing an error takes a pass over the text.
_MOST_ERRORS = 50
_JSON_ADVICE = "JSON allows no comment, no comma before a closing bracket, and no text around it."


def read_yaml(text: Text, name: str, columns: Columns) -> Iterator[Row]:
    if first := _FIRST_ITEM.search(whole := "".join(text)):
        check_count(whole.count(f"\n{first[0]}"), name)
    return _rows(_entries(load_yaml(whole, name), name, columns), name, columns)


def read_json(text: Text, name: str, columns: Columns) -> Iterator[Row]:
    """One JSON value or one on each line, whatever the file's name says."""
    check_count(sum(block.count("\n{") for block in text), name)
    values = _json_values(iter(text), name)
    first = list(islice(values, 2))
    entries = _entries(first[0][1], name, columns) if len(first) == 1 else chain(first, values)
    return _rows(entries, name, columns)


def _json_values(blocks: Iterator[str], name: str) -> Iterator[tuple[str, Any]]:
    """One block is held at a time, until a value does not parse within its block. Then all the rest is."""
    # Numbers stay as they are written, since 12.50 says more than 12.5. NaN is pandas' empty cell.
    decoder = json.JSONDecoder(
        object_pairs_hook=_mapping,
        parse_int=str,
        parse_float=str,
        parse_constant=lambda _: None,
        strict=False,
    )
    problems: list[str] = []
    # `above` counts the lines of the blocks before `text`.
    text, above, line, start, end, has_values = "", 0, 1, 0, 0, False
    while True:
        if not (found := _NEXT_VALUE.search(text, end)):
            line += text.count("\n", start)
            text, above, start, end = next(blocks, ""), line - 1, 0, 0
            if not text:
                break
            continue
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
            yield f"{name} line {line}", value
        except json.JSONDecodeError as error:
            if rest := "".join(blocks):  # The value may go on there.
                text += rest
                end = start
                continue
            at = above + error.lineno
            is_line = has_values or (at == line and text[start] == "{")
            place = f"line {line}" if is_line and at > line else f"line {at}, column {error.colno}"
            problems.append(f"{name} {place}: {error.msg}")
            if not is_line or len(problems) == _MOST_ERRORS or (end := text.find("\n", start)) < 0:
                break
        except RecursionError:
            raise InputError(f"{name} line {line} nests more than {_MOST_DEPTH} levels deep.") from None
        has_values = True
    if problems:
        raise InputError(f"{name} is not valid JSON or JSON Lines.", problems=problems, hint=_JSON_ADVICE)


class _Repeated(str):
    """Stands for a JSON object that gives this key twice, until its row is known."""


def _mapping(pairs: list[tuple[str, Any]]) -> Any:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        return _Repeated(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


def _entries(document: Any, name: str, columns: Columns) -> list[tuple[str, Any]]:
    """The file is the list, or a mapping that holds the list, or one entry alone."""
    if isinstance(document, dict) and not _is_row(document, columns):
        lists = {
            key: value
            for key, value in document.items()
            if isinstance(value, list) and any(_is_row(entry, columns) for entry in value)
        }
        if len(lists) > 1:
            raise InputError(f"{name} has several lists of rows: {', '.join(lists)}.", hint="Make them one.")
        any_lists = [value for value in document.values() if isinstance(value, list)]
        document = next(iter(lists.values()), max(any_lists, key=len, default=document))
    entries = document if isinstance(document, list) else [document]
    return [
        (f"{name} line {entry.line}" if isinstance(entry, YamlMapping) else f"{name} entry {number}", entry)
        for number, entry in enumerate(entries, 1)
    ]


def _is_row(entry: Any, columns: Columns) -> bool:
    with suppress(ValueError):
        return isinstance(entry, dict) and any(not columns.lacking(row) for row in _laid_out(entry, columns))
    return False


def _laid_out(entry: dict[str, Any], columns: Columns) -> list[dict[str, Any]]:
    try:
        return list(columns.layout.entries(entry))
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"it is like a published layout, but for this: {error!r:.80}") from None


def _rows(entries: Iterable[tuple[str, Any]], name: str, columns: Columns) -> Iterator[Row]:
    names: dict[tuple[str, ...], list[str]] = {}
    problems = []
    for count, (where, entry) in enumerate(entries, 1):
        check_count(count, name)
        try:
            if isinstance(entry, dict):
                for number, row in enumerate(rows := _laid_out(entry, columns), 1):
                    if (headers := tuple(row)) not in names:
                        names[headers] = columns.distinct_names(headers, where)
                    pairs = zip(names[headers], row.values(), strict=True)
                    if cells := {column: cell for column, value in pairs if (cell := _plain(value))}:
                        yield Row(f"{where}, part {number}" if len(rows) > 1 else where, cells)
            elif _plain(entry):
                raise ValueError("it is not a mapping of column names to values")
        except ValueError as error:
            problems.append(f"{where}: {error}")
    if problems:
        raise InputError(f"{name} has entries that cannot be read.", problems=problems, hint=columns.advice)
    if names and all(columns.lacking(headers) for headers in names):
        raise columns.not_found(name, names)


def _plain(value: Any, depth: int = 0) -> Any:
    """The same value with only text in it, and nothing empty."""
    if type(value) is str:
        return (value if value.isascii() else _SURROGATE.sub("\ufffd", value)).strip()
    if isinstance(value, _Repeated):
        raise ValueError(f"the key {value!r:.60} is given twice, so one value would be lost")
    if depth > _MOST_DEPTH:
        raise ValueError(f"it nests more than {_MOST_DEPTH} levels deep")
    if isinstance(value, list):
        return [item for each in value if (item := _plain(each, depth + 1))]
    if isinstance(value, dict):
        return {_plain(key): item for key, each in value.items() if (item := _plain(each, depth + 1))}
    return None if value is None else json.dumps(value)
