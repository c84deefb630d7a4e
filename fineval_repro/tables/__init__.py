"""The one reader of users' tables: CSV, TSV, XLSX, JSON, JSON Lines and YAML."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePath

from fineval_repro.errors import InputError
from fineval_repro.parsing import decode_text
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


def read_table(
    data: bytes,
    name: str,
    *,
    required: Collection[str],
    aliases: Mapping[str, str] = {},
    layout: Layout | None = None,
) -> Iterable[Row]:
    """The rows that are not empty, for one pass. A fault in the file may be raised only at its end.

    The header is the first row that has all `required` columns; a row may still leave such a cell empty.
    `aliases` maps other names to ours. Where a file has our name too, the other column keeps its own.
    """
    columns = Columns(required, aliases, layout or Layout())
    suffix = PurePath(name).suffix.lower()
    if suffix in _OTHER_SPREADSHEETS:
        raise InputError(f"{name} is in a format that cannot be read.", hint="Save it as XLSX or CSV.")
    if suffix in (".xlsx", ".xlsm") or data.startswith(b"PK\x03\x04"):
        from fineval_repro.tables.workbook import read_workbook

        return read_workbook(data, name, columns)
    text = decode_text(data, name)
    if not text or text.isspace():
        raise InputError(f"{name} is empty.", hint=columns.advice)
    if suffix in (".yaml", ".yml"):
        return read_yaml(text, name, columns)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return read_json(text, name, columns)
    return read_delimited(text, name, columns)
