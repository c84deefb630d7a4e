from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.baselines.bm25 import PASSAGE_CHARACTERS, passages, read_question
from fineval_repro.format.calls import Query
from tests.baselines.corpora import baseline, corpus_of

CONTENTS = "Acme Tools, Inc.\nConsolidated Balance Sheets 3\nConsolidated Statements of Cash Flows 4"
PROSE = (
    "Item 7. Management's Discussion\n\nWe opened a foundry. Inventories rose because a strike\ndelayed "
    "shipments. Inventories are counted each month, and old inventories are written off."
)
BALANCE_SHEET = """Acme Tools, Inc.
CONSOLIDATED BALANCE SHEETS
(In millions, at December 31) | 2024 | 2023
Cash | $1,010 | $1,020
Inventories | 1,612 | 1,641
Total current assets | 2,622 | 2,661
Total current liabilities | 1,253 | 1,167"""
CASH_FLOWS = """Consolidated Statements of Cash Flows
(in thousands, except per share data)
December 30,
2023
December 28,
2024
Net income ........ $ 4,150 $ 3,710
Depreciation 1,180 1,090
Purchases of property, plant and equipment (1,660) (1,380)
Dividends per share 1.08 1.20"""
REPORT = {"document_id": "acme", "text": "\f".join([CONTENTS, PROSE, BALANCE_SHEET, CASH_FLOWS])}


@pytest.fixture(scope="module")
def bm25():
    with baseline("bm25", [REPORT]) as target:
        yield target


def first_document(documents, question):
    with baseline("bm25", documents) as target:
        return target.search(Query(question=question), 1)[0].document_id


@pytest.mark.parametrize(
    ("question", "page", "text"),
    [
        ("What was Acme's inventory in FY23?", 3, "Inventories, 2023: 1,641 million"),
        ("What was inventory?", 3, "Inventories, 2024: 1,612 million"),
        ("What was inventory in 2019?", 3, "Inventories: 1,612 | 1,641 (in millions)"),
        (
            "How much was capex in 2024?",
            4,
            "Purchases of property, plant and equipment, 2024: (1,380) thousand",
        ),
        ("What were dividends per share in 2023?", 4, "Dividends per share, 2023: 1.08"),
        ("What was the bottom line in 2023?", 4, "Net income, 2023: $4,150 thousand"),
        ("Why were shipments delayed?", 2, "Inventories rose because a strike delayed shipments."),
    ],
)
def test_it_answers_with_one_row_or_sentence_and_cites_its_page(bm25, question, page, text):
    answer = bm25.answer(Query(question=question), 3)
    assert (answer.citations[0].page, answer.text) == (page, text)


@pytest.mark.parametrize(
    "question", ["What is the quick ratio?", "Cash in the statement of financial position"]
)
def test_a_ratio_or_a_statements_other_name_leads_to_the_statement_and_not_the_contents(bm25, question):
    [citation] = bm25.search(Query(question=question), 1)
    assert (citation.page, citation.section) == (3, "CONSOLIDATED BALANCE SHEETS")


@pytest.mark.parametrize(
    "question", ["How many llamas did Acme have in 2024?", "Do llamas graze by the foundry?"]
)
def test_a_name_a_year_or_one_stray_word_is_not_enough_to_answer(bm25, question):
    assert bm25.answer(Query(question=question), 3).text.startswith("I cannot answer")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Revenue in FY2022?", "2022-annual"),
        ("Revenue from 2022 to 2023?", "2023-year"),
        ("Revenue?", "2023-year"),
        ("Revenue in Q2 2023?", "2023-quarter"),
        ("Revenue in the 2023 earnings call?", "2023-z-call"),
    ],
)
def test_the_questions_period_and_document_type_choose_among_like_documents(question, expected):
    documents = [
        {"document_id": name, "document_type": kind, "period_end": day, "text": "Revenue was $5 million."}
        for name, kind, day in [
            ("2022-annual", "10-K", date(2022, 12, 31)),
            ("2023-quarter", "10-Q", date(2023, 6, 30)),
            ("2023-year", "10-K", date(2023, 12, 31)),
            ("2023-z-call", "earnings_call", date(2023, 12, 31)),
        ]
    ]
    assert first_document(documents, question) == expected


def test_the_name_on_a_cover_finds_that_issuers_later_pages():
    documents = [
        {"document_id": name, "text": f"{name} Inc.\fRevenue was $5 million."} for name in ("Acme", "Bolt")
    ]
    with baseline("bm25", documents) as target:
        [citation] = target.search(Query(question="What was Bolt's revenue?"), 1)
    assert (citation.document_id, citation.page) == ("Bolt", 2)


def test_a_heading_is_carried_onto_the_next_page():
    text = "A claim was settled.\fItem 3. Litigation\fA claim was settled."
    with baseline("bm25", [{"document_id": "d", "text": text}]) as target:
        pages = [c.page for c in target.search(Query(question="Which lawsuit claim was settled?"), 3)]
    assert pages.index(3) < pages.index(1)


@pytest.mark.parametrize(
    ("text", "years"),
    [
        ("FY22 and FY 2021", {2021, 2022}),
        ("Q22023 or FY2024Q1", {2023, 2024}),
        ("$2000 or 120234 units", set()),
    ],
)
def test_years_are_read_as_analysts_write_them(text, years):
    assert read_question(text).years == years


@given(st.lists(st.sampled_from(["\f", "\n", "\n\n", " ", "word " * 150, "x" * 2500, "End.\n"]), max_size=20))
def test_passages_hold_all_the_text_once_and_never_cross_a_page(pieces):
    text = "".join(pieces)
    document = corpus_of([{"document_id": "d", "text": text}]).documents["d"]
    cut = [passage for passage, _ in passages(document, text)]
    assert "".join("".join(passage.text for passage in cut).split()) == "".join(text.split())
    for passage in cut:
        assert text.startswith(passage.text, passage.offset)
        assert passage.text in text.split("\f")[passage.page - 1]
        assert len(passage.text) <= PASSAGE_CHARACTERS


@given(st.text() | st.text("FYQ12 0'$.,|()-revnu"))
def test_any_question_gets_an_answer_or_a_refusal(bm25, question):
    assert bm25.answer(Query(question=f"inventory {question}"), 3).text
