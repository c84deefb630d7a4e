import csv
import hashlib
import io
import re
from datetime import date
from pathlib import Path

import pytest

from fineval_repro.errors import InputError
from fineval_repro.format.keys import (
    ArgumentRule,
    CitationRule,
    Scope,
    Tolerance,
    TraceRules,
    suite_fingerprint,
)
from fineval_repro.suite.reading import draft_suite


def read_suite(*arguments):
    return draft_suite(*arguments).valid_cases()


def as_csv(*rows):
    filled = [{"id": f"q{n}", "question": "Why?", "expected": "5"} | row for n, row in enumerate(rows, 2)]
    file = io.StringIO()
    writer = csv.DictWriter(file, list(dict.fromkeys(name for row in filled for name in row)))
    writer.writeheader()
    writer.writerows(filled)
    return file.getvalue().encode()


def case(**cells):
    return read_suite(as_csv(cells), "s.csv")[0]


def problems(*rows, labels=()):
    with pytest.raises(InputError) as caught:
        read_suite(as_csv(*rows), "s.csv", labels)
    return caught.value.problems


def places(found):
    return [(entry.document_id, entry.page, entry.snippet) for entry in found.key.evidence]


def test_all_bad_cells_of_all_rows_are_reported_with_their_rows():
    found = problems(
        {"as_of": "03/04/2025", "tolerance": "some"},
        {"id": "q2"},
        {"question": "", "refusal_expected": "maybe"},
        {"source_doc": "d", "source_page": "0"},
        {"expected": ""},
        {"required_patterns": "("},
    )
    starts = [
        "row 2: as_of", "row 2: tolerance", "row 3: the id 'q2' is already used in s.csv row 2",
        "row 4: question is empty", "row 4: refusal_expected", "row 5: source_page: pages count from 1",
        "row 6: expected is empty", "row 7: required_patterns",
    ]  # fmt: skip
    assert all(line.startswith(f"s.csv {start}") for line, start in zip(found, starts, strict=True))


@pytest.mark.parametrize(
    ("text", "amount", "relative"),
    [("1%", 0.01, True), ("± 0,5 %", 0.005, True), ("1", 1, False), ("0", 0, False), ("0.5 pp", 0.5, False)],
)
def test_a_percentage_is_a_relative_tolerance_and_a_bare_number_an_absolute_one(text, amount, relative):
    assert case(tolerance=text).key.tolerance == Tolerance(amount=amount, relative=relative)


@pytest.mark.parametrize(
    ("column", "meant"),
    [
        ("tolerence", "tolerance"),
        ("as_of_day", "as_of"),
        ("tiker", "company"),
    ],
)
def test_a_column_that_looks_misspelt_is_refused(column, meant):
    assert f"looks like {meant}" in problems({column: "1"})[0]


def test_a_misspelt_key_in_one_entry_is_refused_though_others_spell_it_right():
    text = b"- {id: a, question: q, as_of: 2025-01-01}\n- {id: b, question: q, as_off: x}"
    with pytest.raises(InputError, match="line 2: the column as_off"):
        read_suite(text, "s.yaml")


def test_other_columns_are_named_as_unused_and_are_public_only_as_labels():
    data = as_csv(
        {"Sector": "Banks", "question_no": "1", "note_x": "hm"}, {"Sector": "banks", "category": "sums"}
    )
    assert draft_suite(data, "s.csv").unused_columns == ["sector", "question_no"]
    assert [c.labels for c in read_suite(data, "s.csv")] == [{}, {"kind": "sums"}]
    assert [c.labels["sector"] for c in read_suite(data, "s.csv", ["sector"])] == ["Banks", "Banks"]
    assert "names the column region" in problems({}, labels=["region"])[0]


@pytest.mark.parametrize(
    "cells",
    [
        {"company": "ON; Acme, Inc."},
        {"tickers": "['ON', 'Acme, Inc.']"},
        {"company": "ON", "Company 2": "Acme, Inc."},
    ],
)
def test_a_flat_file_names_several_companies(cells):
    assert case(**cells).query.companies == ("ON", "Acme, Inc.")
    assert case(**cells).labels == {"company": "Acme, Inc., ON"}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"source_doc": "a; b", "source_page": "3; 4"}, [("a", 3, None), ("b", 4, None)]),
        ({"source_doc": "a", "source_page": "p. 3-4, 9"}, [("a", 3, None), ("a", 4, None), ("a", 9, None)]),
        (
            {"source_doc": "a", "page": "2.0", "snippet": "x; y\nz", "snippet_2": "w", "source_doc_3": "b"},
            [("a", 2, "x; y\nz"), ("a", None, "w"), ("b", None, None)],
        ),
        ({"source_doc": "N/A", "source_page": "-", "gold_snippet": "N/A"}, []),
    ],
)
def test_a_flat_file_names_several_documents_pages_and_snippets(cells, expected):
    assert places(case(**cells)) == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"source_doc": "a; b", "source_page": "3"}, "one page or snippet for each"),
        ({"gold_snippet": "x"}, "name the document"),
        ({"source_doc": "a", "source_page": "58,102"}, "one page or several"),
        ({"expected": "N/A"}, "set refusal_expected"),
        ({"expected": "#REF!"}, "spreadsheet's error"),
        ({"points": "5"}, "looks like a weight"),
        ({"trace": "search"}, "required_tools"),
        ({"tool_arguments": "search.before = $as_of"}, "has no as_of"),
        ({"tool_arguments": "search.before = $date"}, "is not a value"),
        ({"required_tools": "a", "forbidden_tools": "a"}, "also required"),
        ({"citation_rules": "documnet_id=a"}, "not a known field"),
    ],
)
def test_what_could_be_misread_is_refused(cells, cause):
    (problem,) = problems(cells)
    assert cause in problem


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("12,5 %", "12.5 %"), ("€1.577,25", "€1577.25"), ("1\xa0577,5", "1577.5"), ("0,125", "0.125"),
        ("0.09-", "-0.09"), ("1.5E+03", "1500"), ("1,250", "1,250"), ("2023,2024", "2023,2024"), ("0", "0"),
    ],
)  # fmt: skip
def test_a_figure_from_another_locale_keeps_its_value(written, meant):
    assert case(expected=written).key.expected == meant


def test_a_figure_that_decimal_commas_make_ambiguous_is_refused():
    assert "row 3: expected: '1,250' is ambiguous" in problems({"expected": "12,5"}, {"expected": "1,250"})[0]


def test_one_telling_date_settles_the_others():
    cases = read_suite(as_csv({"as_of": "3/4/2025"}, {"as_of": "12/31/2024"}), "s.csv")
    assert cases[0].query.as_of == date(2025, 3, 4)


def test_a_case_may_go_without_an_answer_when_that_is_plainly_meant():
    rows = [{}, {"expected": "", "graded": "no"}, {"expected": "", "source_doc": "a", "gold_snippet": "x"}]
    assert [c.key.grades_answers for c in read_suite(as_csv(*rows), "s.csv")] == [True, False, False]
    assert not case(expected="").key.grades_answers


def test_a_flat_file_states_points_and_rules():
    key = case(
        company="ON",
        points="Sales rose; margins too\nDebt fell",
        required_patterns="[123]",
        citation_rules="document_id=a; page=2\nsection_contains=Risk",
        fiscal_years="FY2023, 2024",
        document_types="10-K",
        required_tools="search, read",
        tool_order="search -> read -> answer",
        max_tool_calls="5; search=2",
        tool_arguments="search.ticker = $companies; *.form != 8-K | 6-K",
    ).key
    assert key.points == ("Sales rose; margins too", "Debt fell")
    assert key.required_patterns == ("[123]",)
    assert key.citation_rules == (
        CitationRule(document_id="a", page=2),
        CitationRule(section_contains="Risk"),
    )
    assert key.scope == Scope(fiscal_years=(2023, 2024), document_types=("10-K",))
    assert key.trace == TraceRules(
        required=("search", "read"),
        order=(("search", "read"), ("read", "answer")),
        max_calls=5,
        max_calls_of={"search": 2},
        arguments=(
            ArgumentRule(tool="search", argument="ticker", relation="=", values=("$companies",)),
            ArgumentRule(tool="*", argument="form", relation="!=", values=("8-K", "6-K")),
        ),
    )


def test_financebench_rows_load_with_pages_from_one_and_the_integer_zero():
    line = b"""{"financebench_id": "f1", "company": "3M", "doc_name": "d", "question_type": "novel",
        "question_reasoning": null, "question": "How much?", "answer": 0, "evidence": [
        {"evidence_text": "nil", "doc_name": "d", "evidence_page_num": 0,
        "evidence_text_full_page": "It is nil"}]}"""
    (found,) = read_suite(line, "f.jsonl")
    assert (found.case_id, found.key.expected, places(found)) == ("f1", "0", [("d", 1, "nil")])
    assert found.labels == {"kind": "novel", "company": "3M"}


def test_a_financial_eval_suite_v2_loads_and_its_budgets_are_named_as_unused():
    text = b"""
schema_version: financial-eval-suite/v2
suite_kind: quality
cases:
- id: c1
  category: cited_summary
  question: What drove sales?
  company_ids: [ON]
  documents: [d1, d2]
  expected_answer_points: [Demand rose.]
  required_citation_rules: [{document_id: d1, page: null, section_contains: MD&A}]
  required_answer_patterns: ['\\bdemand']
  acceptable_citation_chunk_ids: [x]
  answer_type: cited
  judge_rubric: null
  max_latency_ms: 8000
  max_estimated_cost_usd: 0.1
  source_evidence:
  - {evidence_id: e, document_id: d1, url: u, period_end: '2025-01-26', excerpt: demand rose,
     section_title: s, excerpt_kind: verbatim_locator, facts: [f], source_sha256: a}
"""
    suite = draft_suite(text, "core.yaml")
    (found,) = suite.valid_cases()
    assert places(found) == [("d2", None, None), ("d1", None, "demand rose")]
    assert (found.query.companies, found.key.points) == (("ON",), ("Demand rose.",))
    assert found.key.citation_rules == (CitationRule(document_id="d1", section_contains="MD&A"),)
    assert suite.unused_columns == [
        "acceptable_citation_chunk_ids",
        "max_latency_ms",
        "max_estimated_cost_usd",
    ]


def test_the_real_suites_load_whole(real_data):
    bench = draft_suite((real_data / "financebench/financebench_open_source.jsonl").read_bytes(), "f.jsonl")
    first = draft_suite((real_data / "september-run/suite-v1.yaml").read_bytes(), "s.yaml")
    assert [(len(s.valid_cases()), s.unused_columns) for s in (bench, first)] == [(150, []), (50, [])]
    assert sum(len(c.key.evidence) for c in bench.cases) == 189
    assert sum(c.key.refusal_expected for c in first.cases) == 7


def test_the_fingerprint_is_of_the_canonical_list_in_order_of_id():
    cases = read_suite(as_csv({"id": "b", "tolerance": "1"}, {"id": "a"}), "s.csv")
    canonical = (
        b'[["a",{"question":"Why?"},{"expected":"5"}],'
        b'["b",{"question":"Why?"},{"expected":"5","tolerance":{"amount":1,"relative":false}}]]'
    )
    found = suite_fingerprint((c.case_id, c.query, c.key) for c in cases)
    assert (found.cases, found.sha256) == (2, hashlib.sha256(canonical).hexdigest())


@pytest.mark.parametrize("page", ["suites.md", "retrieval.md"])
def test_the_suites_in_the_docs_load(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    examples = [
        block
        for block in re.findall(r"```(csv|yaml)(?: file=suite.csv)?\n(.*?)```", text, re.DOTALL)
        if "question" in block[1] and not block[1].startswith("suite:")
    ]
    assert examples
    for suffix, example in examples:
        suite = draft_suite(example.encode(), f"s.{suffix}")
        assert suite.valid_cases()
        assert not suite.unused_columns
