from datetime import datetime
from io import BytesIO

import pytest
from openpyxl import Workbook

from fineval_repro.errors import InputError
from fineval_repro.tables import read_table
from fineval_repro.tables.workbook import shown


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def read(book):
    file = BytesIO()
    book.save(file)
    return read_table(file.getvalue(), "t.xlsx", required=["id"])


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0.125, "0.0%", "12.5%"),
        (-0.03749, "0.0%", "-3.7%"),
        (0.07, "0%", "7%"),
        (12.5, '0.0"%"', "12.5%"),
        (0.1 + 0.2, "General", "0.3"),
        (1e-7, "General", "0.0000001"),
        (410, 'General" million"', "410 million"),
        (320193, "0000000000", "0000320193"),
        (1577, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "$1,577.00"),
        (-1577, "#,##0;[Red](#,##0)", "-1,577"),
        (1577000000, '[$€-407]#,##0,,"M"', "€1,577M"),
        (2.5, "0.0#x", "2.5x"),
        (1577000000, "0.00E+00", "1577000000"),
        (True, "General", "true"),
        (datetime.fromisoformat("2025-03-04"), "mm-dd-yy", "2025-03-04"),
        ("one_x000D_\ntwo", "General", "one\r\ntwo"),
    ],
)
def test_a_cell_means_what_it_shows(value, number_format, text):
    assert shown(value, number_format) == text


def test_the_table_is_found_under_a_title_and_behind_another_sheet():
    book = workbook(["Our questions"], [], [None, "ID", "Share"], [None, 1, 0.125], [], [None, 2, 0])
    book.active["C4"].number_format = "0.0%"
    book.create_sheet("Read me", 0).append(["Ask before editing"])
    assert [(row.where, row.cells) for row in read(book)] == [
        ("t.xlsx row 4", {"id": "1", "share": "12.5%"}),
        ("t.xlsx row 6", {"id": "2", "share": "0"}),
    ]


def test_a_cell_merged_over_rows_belongs_to_each():
    book = workbook(["id", "company"], ["a", "ACME"], ["b"], ["c"])
    book.active.merge_cells("B2:B3")
    assert [row.cells.get("company") for row in read(book)] == ["ACME", "ACME", None]


def test_error_cells_and_formulas_without_a_value_are_refused_together():
    with pytest.raises(InputError) as caught:
        read(workbook(["id", "expected"], ["a", "=1+1"], ["b", "#DIV/0!"]))
    assert "B2 has a formula" in str(caught.value)
    assert "B3 shows #DIV/0!" in str(caught.value)


def test_two_sheets_with_the_table_are_refused_unless_one_is_hidden():
    book = workbook(["id"], ["new"])
    old = book.create_sheet("Old")
    old.append(["id"])
    with pytest.raises(InputError, match="several sheets: Sheet, Old"):
        read(book)
    old.sheet_state = "hidden"
    assert [row.cells for row in read(book)] == [{"id": "new"}]


@pytest.mark.parametrize(
    ("name", "data"), [("t.xlsx", b"PK\x03\x04 cut short"), ("t.xls", b"\xd0\xcf\x11\xe0")]
)
def test_another_kind_of_file_gets_advice(name, data):
    with pytest.raises(InputError, match="XLSX or CSV"):
        read_table(data, name, required=["id"])
