"""The one reader of users' tables: CSV, TSV, XLSX, JSON, JSON Lines and YAML."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePath

from fineval_repro import limits
from fineval_repro.errors import InputError
from fineval_repro.parsing import Utf8Blocks, decode_text, read_user_file
from fineval_repro.tables.rows import Columns, Layout, Row, fold
from fineval_repro.tables.text import read_delimited, read_json, read_yaml

__all__ = ["ANSWER_ALIASES", "OTHER_NAMES_OF_ID", "Layout", "Row", "fold", "read_table"]

OTHER_NAMES_OF_ID = "qid case_id question_id financebench_id"
ANSWER_ALIASES = dict.fromkeys(OTHER_NAMES_OF_ID.split(), "id") | {
    "model_answer": "answer",
    "response": "answer",
    "user_input": "question",
}
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers", ".parquet")
_READERS = dict.fromkeys((".yaml", ".yml"), read_yaml) | dict.fromkeys(
    (".json", ".jsonl", ".ndjson"), read_json
)
_STREAMED = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_MOST_BYTES_AT_ONCE = 4 * limits.MIB


def read_table(
    source: bytes | Path,
    name: str,
    *,
    required: Collection[str],
    aliases: Mapping[str, str] = {},
    layout: Layout | None = None,
) -> Iterator[Row]:
    """The rows that are not empty, for one pass. A fault in the file may be raised only at its end.

    The header is the first row that has all `required` columns; a row may still leave such a cell empty.
    `aliases` maps other names to ours. Where a file has our name too, the other column keeps its own.
    """
    columns = Columns(required, aliases, layout or Layout())
    suffix = PurePath(name).suffix.lower()
    if suffix in _OTHER_SPREADSHEETS:
        raise InputError(f"{name} is in a format that cannot be read.", hint="Save it as XLSX or CSV.")
    read = _READERS.get(suffix, read_delimited)
    if isinstance(source, Path):
        is_large = source.is_file() and source.stat().st_size > _MOST_BYTES_AT_ONCE
        if is_large and suffix in _STREAMED and (blocks := Utf8Blocks(source)).is_valid():
            return read(blocks, name, columns)
        source = read_user_file(source)
    if suffix in (".xlsx", ".xlsm") or source.startswith(b"PK\x03\x04"):
        from fineval_repro.tables.workbook import read_workbook

        return iter(read_workbook(source, name, columns))
    text = decode_text(source, name)
    if not text or text.isspace():
        raise InputError(f"{name} is empty.", hint=columns.advice)
    return read([text], name, columns)
