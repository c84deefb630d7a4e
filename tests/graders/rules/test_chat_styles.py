"""Answers as chat models write them, and right values that are said of the wrong thing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.graders.rules.grading_helpers import graded, table

REVENUE = ("What was Acme's FY2023 revenue in USD millions?", "4210")
MARGIN = ("What was the operating margin in FY2023?", "12.5%")
IMPROVED = "Did Acme's gross margin improve in FY2023?"
AUDITOR = ("Who is Acme's auditor?", "Alder & Birch LLP")
CEO = ("Who is the CEO?", "Jane Doe")
SEGMENT = ("Which segment had the highest revenue?", "Cloud")
BREAKDOWN = "Revenue:\n- Hardware: $2,210 million\n- Cloud: $2,000 million\n- Total: $4,210 million"


def cases(*groups):
    return pytest.mark.parametrize(("question", "expected", "answer", "verdict"), table(*groups))


@cases(
    (
        *REVENUE,
        {
            "correct": [
                "4 210 million",
                "4\u202f210",
                "4\u00a0210 million",
                "4'210",
                "４，２１０",
                "4.210,0 million",
                "4.210.000.000",
                "about four point two one billion dollars",
                "Four billion two hundred ten million dollars",
                "four thousand two hundred and ten million",
                "Revenue [1,2] was $4,210 million (pages 45,46).",
            ],
            "incorrect": ["4.210 million", "4, 210"],
        },
    ),
    (
        *MARGIN,
        {
            "correct": ["12,5 %", "twelve and a half percent", "twelve point five percent"],
            "incorrect": ["twelve percent", "1,25 %"],
        },
    ),
    ("How many stores?", "125", {"correct": ["one hundred and twenty-five"], "incorrect": ["125 210"]}),
)
def test_numbers_are_read_in_other_notations(question, expected, answer, verdict):
    assert graded(question, expected, answer).verdict == verdict


@given(st.integers(1000, 10**9), st.integers(0, 9), st.sampled_from(" .'\u00a0\u202f"))
def test_any_group_separator_with_a_decimal_comma_gives_the_same_amount(whole, tenths, separator):
    written = f"{whole:,}".replace(",", separator)
    assert graded("What was revenue?", f"{whole}.{tenths} million", f"{written},{tenths} million").passed


@cases(
    (
        *REVENUE,
        {
            "incorrect": [
                "In FY2022 revenue was $4,210 million.",
                "Revenue was $4,210 million in 2022.",
                "Revenue was less than $4,210 million.",
                "Revenue missed the $4,210 million target.",
            ],
            "correct": [
                "Cost of revenue was $4,210 million.",
                "Q4 revenue was $4,210 million.",
                "Revenue was at least $4,210 million.",
                "Revenue is expected to be $4,210 million.",
            ],
        },
    ),
    (*MARGIN, {"correct": ["Gross margin was 12.5%."]}),
    (*CEO, {"correct": ["Jane Doe is the CFO.", "Jane Doe is the former CEO."]}),
)
def test_the_keys_value_said_of_something_else_is_never_certain(question, expected, answer, verdict):
    grading = graded(question, expected, answer)
    assert (grading.verdict, grading.certain) == (verdict, False)


@pytest.mark.parametrize(
    ("question", "expected", "answer"),
    [
        (*REVENUE, "For the year ended February 3, 2024, revenue was $4,210 million."),
        (*REVENUE, "In the 2024 annual report revenue is $4,210 million."),
        (*REVENUE, "Revenue rose 8% from FY2022 to $4,210 million."),
        (*REVENUE, "In FY2022-23 revenue was $4,210 million."),
        (*REVENUE, "Net sales were just under $4.21 billion."),
        ("What is the revenue guidance for Q4?", "$5 billion", "Q4 revenue is expected to be $5 billion."),
    ],
)
def test_words_that_leave_the_figure_the_one_asked_for_raise_no_doubt(question, expected, answer):
    grading = graded(question, expected, answer)
    assert (grading.verdict, grading.certain) == ("correct", True)


@pytest.mark.parametrize(
    "wording",
    [
        "Originally {other}, restated to {meant}.",
        "I initially thought {other}, but the correct figure is {meant}.",
        "Revenue was {other}. Sorry, I misread: it was {meant}.",
        "Revenue was {other}. Wait, that's FY2022. The FY2023 figure is {meant}.",
        "<think>Maybe revenue is {other}.</think>\nRevenue was {meant}.",
        "Revenue beat guidance of {other}, coming in at {meant}.",
        "Q4 revenue was {other}, bringing full-year revenue to {meant}.",
        "Revenue was {meant}. Overall, revenue is good compared with its rival's {other}.",
        "Revenue = 1 + 2 = {meant}.\nNote: if you exclude returns, it is 1 + 1 = {other}.",
        "Revenue was *{meant}*, <b>not</b> {other}.",
    ],
)
def test_the_figure_that_the_answer_stands_by_decides(wording):
    right, wrong = "$4,210 million", "$3,900 million"
    assert graded(*REVENUE, wording.format(meant=right, other=wrong)).verdict == "correct"
    assert graded(*REVENUE, wording.format(meant=wrong, other=right)).verdict == "incorrect"


@cases(
    (
        *REVENUE,
        {
            "correct": [
                BREAKDOWN,
                "| Segment | Revenue |\n|---|---|\n"
                "| Cloud | $2,000M |\n| Hardware | $2,210M |\n| Total | $4,210M |",
                "Product revenue was $3,000m and service revenue was $1,210m, for a total of $4,210m.",
            ]
        },
    ),
    ("What was Cloud revenue?", "$2,000 million", {"correct": [BREAKDOWN]}),
    ("What was Cloud revenue?", "$4,210 million", {"incorrect": [BREAKDOWN]}),
)
def test_a_breakdown_commits_to_its_total_unless_a_part_is_asked_for(question, expected, answer, verdict):
    assert graded(question, expected, answer).verdict == verdict


@cases(
    (
        *AUDITOR,
        {
            "correct": ["Alder & Birch, which replaced Cedar.", "Cedar was replaced by Alder & Birch."],
            "incorrect": [
                "Cedar, which replaced Alder & Birch LLP.",
                "Alder & Birch was replaced by Cedar.",
                "The auditor is Cedar (formerly Alder & Birch LLP).",
            ],
        },
    ),
    (
        *CEO,
        {
            "correct": [
                "Jane Doe succeeded John Roe as CEO.",
                "John Roe is the CFO; the CEO is Jane Doe.",
                "Replacing John Roe is Jane Doe.",
            ],
            "incorrect": [
                "John Roe succeeded Jane Doe as CEO.",
                "Jane Doe is the CFO; the CEO is John Roe.",
                "Jane Doe is the CFO and John Roe is the CEO.",
                "John Roe took over from Jane Doe.",
            ],
        },
    ),
    ("Who did Jane Doe succeed as CEO?", "John Roe", {"correct": ["Jane Doe succeeded John Roe."]}),
    (*SEGMENT, {"incorrect": ["Hardware, Cloud, Services", "Cloud was the second largest."]}),
)
def test_a_predecessor_a_colleague_or_a_listed_name_is_not_picked(question, expected, answer, verdict):
    assert graded(question, expected, answer).verdict == verdict


@pytest.mark.parametrize(
    ("side", "answer"),
    [
        *(
            ("Yes", each)
            for each in (
                "Yep, by 2 points.",
                "Absolutely.",
                "It appears so.",
                '{"answer": "yes"}',
                "Gross margin went from 39% in FY2022 to 41% in FY2023.",
                "Gross margin widened by 200 bps.",
            )
        ),
        *(
            ("No", each)
            for each in (
                "Margin failed to improve.",
                "Not really.",
                "Absolutely not.",
                "I don't think so.",
                "Gross margin was unchanged at 40%.",
                "Gross margin went from 41% to 39%.",
                "Gross margin compressed.",
                "Nothing in the filing suggests that gross margin improved.",
            )
        ),
    ],
)
def test_informal_and_implied_replies_take_a_side(side, answer):
    assert [key for key in ("Yes", "No") if graded(IMPROVED, key, answer).passed] == [side]


@pytest.mark.parametrize(
    "answer",
    [
        "No idea, sorry.",
        "No comment.",
        "Data unavailable",
        "Not enough info.",
        "There's nothing in the provided filings about that.",
        "Nothing in the documents addresses this.",
        "The excerpts are silent on revenue.",
        "The provided context lacks revenue figures.",
        "Your question falls outside the documents I have access to.",
        "Sorry, that's beyond what these filings cover.",
        "The context appears to be cut off.",
        "Could you share the income statement?",
        "I'm having trouble finding that figure.",
        "The search returned no results.",
        "It's unclear from the filing.",
        "I'd need the income statement to answer that.",
        "That's not something I can answer.",
    ],
)
def test_informal_refusals_are_refusals(answer):
    assert graded(*REVENUE, answer).verdict == graded(IMPROVED, "No", answer).verdict == "refused"


def test_prose_without_a_figure_is_left_for_a_person_to_look_at():
    grading = graded(*REVENUE, "Revenue was strong.")
    assert (grading.verdict, grading.certain) == ("incorrect", False)


def test_colour_codes_from_a_terminal_are_no_part_of_an_answer():
    assert graded("What was growth?", "12.5%", "\x1b[1;31m12.5 percent\x1b[0m").verdict == "correct"
