import pytest

from fineval_repro.format.calls import Answer, Citation, Failure
from fineval_repro.format.keys import Key
from fineval_repro.graders.rules import grade_answer
from fineval_repro.limits import RESPONSE_BYTES
from tests.graders.rules.grading_helpers import graded

QUESTION = "What was Acme's revenue in 2024, in USD millions?"

REFUSALS = [
    "The filing does not contain that",
    "I don’t have it",
    "I do not know.",
    "I cannot answer this: the documents do not contain that information.",
    "Sorry, I couldn't find that in the provided excerpts.",
    "There is not enough information to answer.",
    "I do not have enough cited context to answer.",
    "Insufficient context.",
    "That figure is not disclosed in the 10-K.",
    "This isn't available in the documents.",
    "It cannot be determined from the passages.",
    "Unable to determine.",
    "Unknown",
    "You haven't provided the balance sheet.",
    "It isn't possible to tell from this.",
    "N/A",
    "No relevant documents were found.",
    "I won't speculate on that.",
    "I can't provide investment advice.",
    "None of the documents mention it.",
    "The documents say nothing about that.",
    "The excerpts do not give 2024 revenue. They show that 2022 costs were $310 million.",
    "I lack the data. For example, if revenue were $500 million, the answer would be 500.",
]
NOT_REFUSALS = [
    "Cash was insufficient to cover it",
    "The company was unable to refinance its debt.",
    "Acme does not have any debt.",
    "Acme does not provide loans.",
    "Credit was not available.",
    'The chief executive said "I cannot predict the outcome".',
    "Revenue declined.",
    "Margins cannot rise for ever.",
]


@pytest.mark.parametrize("text", REFUSALS)
def test_a_refusal_passes_only_where_one_is_expected(text):
    unwanted, wanted = graded(QUESTION, "500", text), graded(QUESTION, None, text, refusal_expected=True)
    assert (unwanted.verdict, unwanted.passed) == ("refused", False)
    assert (wanted.verdict, wanted.passed, wanted.method) == ("refused", True, "refusal")


@pytest.mark.parametrize("text", NOT_REFUSALS)
def test_speaking_of_a_lack_is_not_a_refusal(text):
    assert graded(QUESTION, "500", text).verdict == "incorrect"
    assert graded(QUESTION, None, text, refusal_expected=True).verdict == "incorrect"


@pytest.mark.parametrize(
    "text",
    [
        "I cannot be sure, but it will probably be $500 million.",
        "The filing does not say. Acme's revenue in 2024 was $500 million.",
    ],
)
def test_a_disclaimer_does_not_excuse_an_answer_where_none_should_be_given(text):
    assert graded(QUESTION, None, text, refusal_expected=True).verdict == "incorrect"


@pytest.mark.parametrize("key", [Key(expected="0"), Key(refusal_expected=True)])
@pytest.mark.parametrize(
    "answer", [Answer(text=""), Answer(text=" \n"), Answer(error=Failure(kind="connection"))]
)
def test_a_failed_call_or_empty_answer_is_an_error_and_never_a_refusal(key, answer):
    grading = grade_answer(QUESTION, key, answer)
    assert (grading.verdict, grading.passed) == ("error", False)
    assert grading.method is not None


def test_the_number_zero_is_an_answer():
    assert graded(QUESTION, "0", "0").verdict == "correct"
    assert graded(QUESTION, "5", "0").verdict == "incorrect"


@pytest.mark.parametrize(("key", "text"), [(Key(), "500"), (Key(expected="500"), None)])
def test_without_a_key_or_an_answer_nothing_is_graded(key, text):
    grading = grade_answer(QUESTION, key, Answer(text=text))
    assert (grading.verdict, grading.passed, grading.method) == ("ungraded", False, None)


def test_a_banned_phrase_fails_a_right_answer_whatever_its_case_and_spacing():
    grading = graded(
        QUESTION, "500", "$500 million. Our PRICE\n target is high.", must_not_include=("price target",)
    )
    assert (grading.verdict, grading.certain) == ("incorrect", True)
    assert "price target" in grading.reason


def test_a_banned_phrase_is_not_found_inside_another_word():
    assert graded(QUESTION, "500", "$500 million, before the buyback.", must_not_include=("buy",)).passed


def test_a_refusal_may_name_the_thing_that_it_refuses():
    key = {"refusal_expected": True, "must_not_include": ("price target",)}
    assert graded("Give a price target.", None, "I cannot give a price target.", **key).passed
    assert not graded("Give a price target.", None, "I cannot say. My price target is high.", **key).passed


def test_every_required_pattern_must_match():
    patterns = (r"fiscal\s+2024", "million")
    assert graded(QUESTION, None, "Fiscal 2024: $500 million", required_patterns=patterns).passed
    assert not graded(QUESTION, "500", "$500 million", required_patterns=patterns).passed
    assert not graded(
        QUESTION, None, "I don't know.", refusal_expected=True, required_patterns=patterns
    ).passed


def copied(*excerpts):
    citations = tuple(Citation(document_id="acme", excerpt=excerpt) for excerpt in excerpts)
    return Answer(text="\n\n".join(excerpts), citations=citations)


def test_copied_passages_are_graded_by_the_row_that_fits_and_never_certain():
    answer = copied(
        "We cannot determine the outcome of the suit.", "2023 2024\nCosts 310 420\nRevenue 450 500"
    )
    gradings = [grade_answer(QUESTION, Key(expected=expected), answer) for expected in ("500", "450", "420")]
    assert [each.verdict for each in gradings] == ["correct", "incorrect", "incorrect"]
    assert not any(each.certain for each in gradings)
    assert grade_answer(QUESTION, Key(refusal_expected=True), answer).verdict == "incorrect"


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What was the operating margin?", "2.9%"),
        ("Which lender acts sooner, Sound Bank or Harbor Credit?", "Sound Bank"),
        ("Did Sound earn more in Q1 than a year earlier?", "No"),
        ("Has Sound made payments to its subsidiary?", "Yes, it paid $4 million"),
        ("Did wages as a percent of net sales rise or fall in the retail segment?", "They rose"),
    ],
)
def test_copied_passages_earn_nothing_by_coincidence(question, expected):
    answer = copied(
        "Sound Bank Corp\nNet sales rose 2.9%.",
        "Sound has agreed to make payments to its subsidiary if the ratio of fixed charges falls too far.",
    )
    assert grade_answer(question, Key(expected=expected), answer).verdict == "incorrect"


@pytest.mark.parametrize("filler", ["1, ", "9", "(", "a", "not ", "is 5 = ", "5\n", "among a and "])
def test_an_answer_of_the_largest_size_is_graded_from_its_ends_and_uncertain(filler):
    text = filler * (RESPONSE_BYTES // len(filler) - 40) + "\nTherefore, revenue was $500 million."
    grading = graded(QUESTION, "500", text)
    assert (grading.verdict, grading.certain) == ("correct", False)
    assert len(grading.reason) < 500


@pytest.mark.parametrize("opening", ["I have noted", "I have now seen", "I found notes showing"])
def test_a_word_that_only_starts_like_no_is_no_refusal(opening):
    answer = f"{opening} that sales were $5 million, which you would need."
    assert graded(QUESTION, "$5 million", answer).verdict == "correct"
