import csv
import io
import json
from unittest.mock import patch

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from fineval_repro import limits
from fineval_repro.errors import InputError
from fineval_repro.parsing import load_yaml
from fineval_repro.tables import read_table

CLEAN = [{"id": "a", "answer_text": "€1,5; café"}, {"id": "007", "answer_text": "No"}]


def table(content, name="t.csv", **options):
    data = content if isinstance(content, bytes) else content.encode()
    return list(read_table(data, name, **{"required": ["id"]} | options))


def cells(content, name="t.csv", **options):
    return [row.cells for row in table(content, name, **options)]


def refusal(content, name="t.csv", **options):
    with pytest.raises(InputError) as caught:
        table(content, name, **options)
    return str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'id,answer_text\na,"€1,5; café"\n007,No',
        'sep=;\r\nID;Answer Text\r\na;"€1,5; café"\r\n007;No\r\n',
        "Answers, by id\t\n\nId\tanswerText\na\t€1,5; café\n\t\nId\tanswerText\n007\tNo\n",
        'id, answer-text\ra, "€1,5; café",\r007, No,\r',
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_rows(text, encoding):
    assert cells(text.encode(encoding)) == CLEAN


@pytest.mark.parametrize("character", "−’é€≥")
def test_one_utf8_character_is_not_taken_for_windows_text(character):
    assert cells(f"id\n{character}0.09\n") == [{"id": f"{character}0.09"}]


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs"]), min_size=1).map(lambda t: f"<{t}>"), min_size=1
    ),
    st.sampled_from(",;\t|"),
)
def test_any_text_comes_back_from_every_format(texts, separator):
    rows = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("id", "text"), *(row.values() for row in rows)])
    assert cells(file.getvalue()) == rows
    assert cells(json.dumps({"rows": rows}, indent=1), "t.json") == rows
    assert cells("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), "t.jsonl") == rows
    assert cells(yaml.safe_dump(rows), "t.yaml") == rows


@given(
    st.text('id,;"\n\r:-[]{}&*<# 1\t', max_size=40), st.sampled_from(["t.csv", "t.json", "t.yaml", "t.xlsx"])
)
def test_any_jumble_is_read_or_refused_with_a_message(text, name):
    try:
        assert all(row.cells for row in table(text, name))
    except InputError as error:
        assert name in str(error)


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    rows = table('Title\n\nid,text\na,"two\nlines"\n\nb,x\n')
    assert [row.where for row in rows] == ["t.csv row 4", "t.csv row 6"]


def test_cells_that_a_stray_comma_or_quote_moved_are_all_refused():
    message = refusal('id,answer,note\na,1,250,x\nb,2,\nc,1,250,\nd,"open,\n')
    assert [f"row {number}:" in message for number in (2, 3, 4, 5)] == [True, False, True, True]


def test_an_alias_yields_to_the_real_name_and_two_of_one_column_are_refused():
    aliases = {"qid": "id", "key": "id"}
    assert cells("QID\na", aliases=aliases) == [{"id": "a"}]
    assert cells("qid,id\na,b", aliases=aliases) == [{"qid": "a", "id": "b"}]
    assert "both name the column id" in refusal("qid,key\na,b", aliases=aliases)
    assert "both name the column id" in refusal("id,ID\na,b")


def test_a_missing_column_is_named_beside_those_that_are_there():
    assert "no column named text. Its columns are: 'id', 'txt'" in refusal(
        "id;txt\n", required=["id", "text"]
    )


def test_scalars_stay_as_written_and_nulls_are_empty():
    expected = [{"id": "0", "a": "12.50", "b": "false", "e": "null"}]
    assert cells('{"id": 0, "a": 12.50, "b": false, "c": null, "d": NaN, "e": "null"}', "t.json") == expected
    assert cells("- {id: 0, a: 12.50, b: false, c: null, d: ~, e: 'null', f: }", "t.yaml") == expected
    assert cells("- {id: ON, cik: 0000320193}", "t.yaml") == [{"id": "ON", "cik": "0000320193"}]


def test_half_a_surrogate_pair_cannot_reach_a_record():
    assert cells('{"id": "a\\ud83d"}', "t.json") == [{"id": "a\ufffd"}]


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("t.yaml", "- id: a\n  text: x\n  id: b\n", "t.yaml line 3"),
        ("t.json", '[{"id": "a"}, {"id": "b", "more": {"x": 1, "x": 2}}]', "t.json entry 2"),
        ("t.json", '{"rows": [{"id": "a"}], "rows": []}', "'rows'"),
        ("t.jsonl", '{"id": "a"}\n{"id": "b", "id": "c"}', "t.jsonl line 2"),
    ],
)
def test_a_key_given_twice_is_refused(name, text, place):
    assert place in refusal(text, name)
    assert "twice" in refusal(text, name)


def test_all_broken_json_lines_are_reported():
    message = refusal('{"id": "a",}\n{"id": "b"}\n{"id": "c"\n{"id": "d"}\n', "t.jsonl")
    assert [f"line {number}" in message for number in (1, 2, 3, 4)] == [True, False, True, False]


def test_yaml_anchors_and_merges_work():
    text = "usual: &usual {kind: x, tags: &tags [a]}\nrows:\n- {<<: *usual, id: a, kind: y, more: *tags}"
    assert cells(text, "t.yaml") == [{"id": "a", "kind": "y", "tags": ["a"], "more": ["a"]}]


def test_text_that_yaml_would_cut_at_a_number_sign_is_refused():
    assert "line 2" in refusal("- id: a # fine\n  text: é, the #1 product\n", "t.yaml")


def test_an_alias_bomb_is_refused_before_it_grows():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    with pytest.raises(InputError, match="aliases"):
        load_yaml("\n".join(["l0: &l0 x", *levels]), "t.yaml")


@pytest.mark.parametrize("name", ["t.yaml", "t.json"])
def test_endless_nesting_is_refused(name):
    assert "levels deep" in refusal('{"id": ' + "[" * 60 + "]" * 60 + "}", name)
    assert "nest" in refusal("[" * 5000 + "]" * 5000, name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "id\na\nb\nc"),
        ("t.yaml", "- id: a\n" * 3),
        ("t.jsonl", '{"id": 1}\n' * 3),
        ("t.json", json.dumps([{"id": 1}] * 3)),
    ],
)
def test_the_row_limit_holds_in_every_format(name, text, monkeypatch):
    monkeypatch.setattr(limits, "CASES", 3)
    assert len(table(text, name)) == 3
    monkeypatch.setattr(limits, "CASES", 2)
    assert "limit of 2" in refusal(text, name)


_PIECES = [
    '{"id": "a", "n": 1.50}',
    '{"id":\n"é"}',
    '[{"id": "b"},\n{"id": "c"}]',
    '{"id": ',
    "id,n",
    "É’,1",
    'x,"1\n2"',
    '"',
    "",
]


def outcome(source, name):
    try:
        return list(read_table(source, name, required=["id"]))
    except InputError as error:
        return str(error)


@given(
    st.lists(st.sampled_from(_PIECES), min_size=1, max_size=6).filter(any),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["t.csv", "t.jsonl"]),
    st.integers(4, 40),
)
@settings(max_examples=300)
def test_a_file_read_in_blocks_gives_the_rows_and_errors_of_one_read_whole(
    tmp_path_factory, lines, end, encoding, name, block
):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(data := end.join(lines).encode(encoding))
    with patch("fineval_repro.tables._MOST_BYTES_AT_ONCE", 0), patch.object(limits, "MIB", block):
        in_blocks = outcome(path, name)
    assert in_blocks == outcome(data, name)
