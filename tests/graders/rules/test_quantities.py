import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.graders.rules.prose import sentences_of
from fineval_repro.graders.rules.quantities import quantities_in
from tests.graders.rules.grading_helpers import graded

SCALES = {
    "": None,
    " thousand": 1e3,
    "k": 1e3,
    " million": 1e6,
    "M": 1e6,
    " mn": 1e6,
    "bn": 1e9,
    " Billion": 1e9,
}
SIGNS = {
    "${}{}": 1,
    "USD {}{}": 1,
    "-${}{}": -1,
    "$({}){}": -1,
    "(${}{})": -1,
    "negative ${}{}": -1,
    "−€{}{}": -1,
}
amounts = st.decimals(min_value="0.01", max_value=10**12, places=2)
fragments = st.lists(
    st.sampled_from(
        [
            "1",
            "0",
            "9" * 30,
            ".",
            ",",
            "-",
            "(",
            ")",
            "$",
            "%",
            " ",
            "\n",
            "=",
            ":",
            "million",
            "twenty",
            "one",
            "bps",
            "May",
            "2024",
            "/",
            "no",
            "yes",
            "or",
            "and",
            "than",
            "higher",
            "which",
            "from",
            "to",
            "²",
            "٣",
            "İ",
            "?",
        ]
    ),
    max_size=25,
).map("".join)


def read(text):
    return [
        each for sentence in sentences_of(text) for each in quantities_in(sentence) if each.unit != "year"
    ]


@given(
    amounts, st.sampled_from(list(SCALES)), st.sampled_from(list(SIGNS)), st.sampled_from(["{:,f}", "{:f}"])
)
def test_an_amount_is_read_back_however_it_is_written(amount, scale, sign, digits):
    [found] = read(f"In FY2023 it was {sign.format(digits.format(amount), scale)}, per the 10-K [2].")
    assert (found.number, found.scale) == (SIGNS[sign] * float(amount), SCALES[scale])


@given(st.integers(1, 10**6))
def test_the_same_amount_in_another_scale_is_correct_and_a_thousand_times_it_is_a_slip(millions):
    key = f"${millions:,} million"
    assert graded("What was revenue?", key, f"${millions / 1000:.3f} billion").passed
    assert graded("What was revenue?", key, f"${millions:,} billion").scale_slip


@given(
    st.lists(st.integers(1, 999), min_size=2, max_size=12, unique=True),
    st.sampled_from([", ", " or ", "\n", " "]),
)
def test_no_figure_of_a_list_is_the_answer(numbers, separator):
    listed = separator.join(map(str, numbers))
    assert not any(graded("How many stores?", str(number), listed).passed for number in numbers)


@given(*[st.one_of(fragments, st.text(max_size=30))] * 3)
def test_any_question_key_and_answer_get_a_verdict(question, expected, answer):
    grading = graded(question, expected, answer, points=(expected,))
    assert grading.passed == (grading.verdict == "correct")
    assert grading.reason


@pytest.mark.parametrize(
    "text",
    [
        "FY2023",
        "FY 23",
        "Q2 2024",
        "2Q24",
        "Form 10-K",
        "the 10K",
        "an 8-K",
        "[1]",
        "[2, 3]",
        "page 60",
        "pp. 36-37",
        "Note 11",
        "Item 7A",
        "December 31, 2019",
        "31 Dec 2019",
        "2019-12-31",
        "12/31/2019",
        "2019-20",
        "COVID-19",
        "a 3-year average",
        "two decimal places",
        "1. First",
        "(1) first",
        "the 53rd week",
        "S&P 500",
        "version 1.2.3",
    ],
)
def test_years_forms_and_citation_marks_are_not_quantities(text):
    assert read(text) == []
