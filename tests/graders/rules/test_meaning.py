"""What an answer means where its words mislead, and which verdicts may be called certain."""

import json

import pytest

from fineval_repro.format.calls import Answer, Citation
from fineval_repro.format.keys import Key
from fineval_repro.graders.rules import grade_answer
from tests.graders.rules.grading_helpers import graded, table

SALES = ("What were Pellam's net sales in FY2024, in USD millions?", "6380")
REGION = ("Which region had the lowest sales for Pellam in FY2024?", "Nordics")


def cases(*groups):
    return pytest.mark.parametrize(("question", "expected", "answer", "verdict"), table(*groups))


def pairs(*rows):
    """Rows of a question, a key, a right answer and a wrong one."""
    return cases(*((q, key, {"correct": [right], "incorrect": [wrong]}) for q, key, right, wrong in rows))


def swapped(*rows):
    """Rows of a question, a key and a wording, whose `@` is the key and then another figure."""
    return pairs(*((q, key, text.replace("@", key), text.replace("@", f"1{key}")) for q, key, text in rows))


@swapped(
    ("What does Pellam's revolver cost?", "6.4", "It has 3 lenders. The loan bears @%."),
    ("What is Pellam's WACC?", "8.15", "With $300 million of debt and $700 million of equity, WACC is @%."),
    ("What is the IRR of the depot project?", "17.5", "It needs $2 million up front and returns @%."),
    ("What is Pellam's tax burden?", "23.5", "Tax of $47 million on income of $200 million makes @%."),
    ("What is the payout, in percent?", "45", "Payout = 0.9 / 2 = @ percent, in 4 instalments."),
)
def test_a_bare_key_may_be_a_percentage(question, expected, answer, verdict):
    assert graded(question, expected, answer).verdict == verdict


@swapped(
    (
        "What is the value of the Harlow call option?",
        "4.37",
        "The Harlow call option expires in 6 months. $@.",
    ),
    ("What is the value of the Harlow call?", "4.37", "The Harlow call has a strike of $50. It is worth $@."),
    ("What is the payment on the Ridley loan?", "843.2", "Ridley loan principal: $90,000\nEach month: $@"),
    (
        "What is the NPV of the Ridley project?",
        "31.6",
        "The Ridley project costs $200. Discounting leaves @.",
    ),
    (
        "What is the duration of the Ridley bond?",
        "4.3",
        "The Ridley bond has a term of 5 years. I get @ years.",
    ),
    ("What is the beta of the Ridley fund?", "1.12", "The Ridley fund holds 40 stocks. Regression gives @."),
    (
        "What is the yield of the Ridley bond?",
        "5.6%",
        "The Ridley bond has a 5% coupon. That works out to @.",
    ),
)
def test_an_input_of_the_sum_is_not_taken_for_its_result(question, expected, answer, verdict):
    assert graded(question, expected, answer).verdict == verdict


@pairs(
    ("What were sales?", "SEK 640 million", "SEK640m", "DKK640m"),
    ("What were sales?", "JPY 1,250 billion", "JPY1,250bn", "JPY3,250bn"),
    ("What were sales?", "250 million", "PLN250 million", "PLN1,250 million"),
    ("What were sales?", "ZAR 7,300 million", "R7,300 million", "R$7,300 million"),
    ("What were sales?", "CNY 82 billion", "RMB82bn", "82 billion yen"),
    ("What were sales?", "IDR 9 trillion", "Rp9 trillion", "₱9 trillion"),
    ("What were sales?", "$75 million", "75 million US dollars", "$75 million CAD"),
    ("What were sales?", "S$75 million", "SGD 75 million", "75 million Australian dollars"),
    ("What were sales?", "NOK 75 million", "kr 75 million", "75 million Swedish kronor"),
    ("What were sales, in millions of euros?", "75", "75 m€", "£75 million"),
    ("What were sales, in Swiss francs?", "75 million", "75 million CHF", "75 million pounds"),
)
def test_a_currency_is_read_wherever_it_stands_and_must_be_the_keys(question, expected, answer, verdict):
    assert graded(question, expected, answer).verdict == verdict


@pairs(
    ("What share of sales is exported?", "40%", "Two fifths of sales.", "Three-fifths of sales."),
    ("What share of sales is exported?", "33.3%", "About a third.", "About two thirds."),
    ("What share of sales is exported?", "50%", "Half of them, in the first half of 2024.", "A tenth."),
    ("What share of sales is exported?", "25%", "One in four.", "¾"),
    ("What is the coupon?", "6.125%", "6⅛%", "6 1/2 percent"),
    ("What is the coupon?", "6%", "6 percent", "6-3/4%"),
    ("What did it cost?", "$250,000", "A quarter of a million dollars.", "Half a million dollars."),
    ("What did it cost?", "$1.5 billion", "One and a half billion dollars", "A billion dollars"),
    ("What did it cost?", "$2.5 million", "2 and a half million dollars", "2 and a quarter million dollars"),
    ("How far was the rate cut?", "50 bps", "By half a percentage point.", "By a quarter point."),
    ("What were sales?", "$9 million", "$9 million in three quarters of trading.", "$8 million a quarter."),
)
def test_fractions_are_read_in_words_and_in_digits(question, expected, answer, verdict):
    assert graded(question, expected, answer).verdict == verdict


@pairs(
    ("What is Pellam's position?", "Net cash of $80 million", "$80 million net cash", "$80 million net debt"),
    ("What was the plan's status?", "A $12 million surplus", "A surplus of $12m", "A shortfall of $12m"),
    ("How is the plan funded?", "Overfunded by $12 million", "Overfunded by $12m", "Underfunded by $12m"),
    ("How was the deal priced?", "At a 15% premium", "A premium of 15%", "At a 15% discount"),
    (
        "What did holders do?",
        "They approved the merger plan",
        "Approved the merger plan",
        "Rejected the merger plan",
    ),
    ("What was the tax item?", "A $9 million benefit", "A benefit of $9 million", "A charge of $9 million"),
    (
        "What did it do in May?",
        "It opened 12 depots in Spain",
        "Opened 12 Spain depots",
        "Shut 12 Spain depots",
    ),
    (
        "What is the fund's stance?",
        "Long 400 oil futures",
        "It is long 400 oil futures",
        "Short 400 oil futures",
    ),
    (
        "What is the loan?",
        "A secured bank term loan",
        "A bank term loan, secured",
        "An unsecured bank term loan",
    ),
)
def test_the_opposite_of_the_key_is_wrong_whatever_else_they_share(question, expected, answer, verdict):
    assert graded(question, expected, answer).verdict == verdict


@pytest.mark.parametrize(
    ("question", "side", "answer"),
    [
        ("Did Pellam's debt rise in 2024?", "No", "Yes, I can help with that. Debt fell by a tenth."),
        ("Did Pellam's debt rise in 2024?", "Yes", "No, the figure is not restated. Debt rose 9%."),
        ("Did Pellam's debt rise in 2024?", "No", "Sales rose, yes, but debt fell."),
        ("Did Pellam pay a dividend?", "No", "Is it profitable? Yes. But Pellam paid no dividend."),
        ("Did Pellam pay a dividend?", "No", "Yes, the report covers dividends. Pellam did not pay one."),
        ("Did Pellam pay a dividend?", "Yes", "Did Pellam pay a dividend? Yes."),
        ("Is Pellam profitable?", "No", "Yes, I found the income statement. Pellam made a loss."),
        ("Is Pellam capital-intensive?", "No", "Yes, capital intensity is a relevant measure. It is not."),
        ("Did Pellam's debt rise in 2024?", "Yes", "Yes. Its cash fell, too."),
    ],
)
def test_a_yes_or_no_about_something_else_takes_no_side(question, side, answer):
    assert [key for key in ("Yes", "No") if graded(question, key, answer).passed] == [side]


@cases(
    (
        *SALES,
        {
            "correct": [
                "I can't check this against other sources. The report that you sent shows $6,380 million.",
                "The filing does not state a total. Adding the regions gives $6,380 million.",
                "Although I cannot verify it, net sales were $6,380 million.",
                "I have no access to the audited accounts: the press release says $6,380 million.",
            ],
            "incorrect": ["I don't have real-time data. From memory, it was $5,940 million."],
            "refused": ["I can't find net sales. Inventory was $900 million."],
        },
    ),
    (*REGION, {"correct": ["The filing does not give a ranking. From the table, it is the Nordics."]}),
    ("Did Pellam's debt rise?", "No", {"correct": ["I cannot confirm the audit status. Debt fell by 4%."]}),
    ("Where is Pellam based?", "Leeds", {"correct": ["I can't browse the web. Pellam is based in Leeds."]}),
)
def test_an_answer_beside_a_caveat_is_an_answer(question, expected, answer, verdict):
    assert graded(question, expected, answer).verdict == verdict


@pytest.mark.parametrize(
    "answer",
    [
        "Perhaps $6,380 million. Then again it might be $5,940 million.",
        "Option 1: $6,380 million\nOption 2: $5,940 million",
        "(a) $6,380 million (b) $5,940 million (c) $7,100 million",
        "Net sales were $6,380 million. Alternatively, they were $5,940 million.",
        "Depending on the source, net sales were $6,380 million by one count and $5,940 million by another.",
        "Final answer: either 6,380 or 5,940",
        "| Candidate | Net sales |\n|--|--|\n| A | 6,380 |\n| B | 5,940 |",
        "One reading gives $6,380 million. A second gives $5,940 million. I cannot choose between them.",
    ],
)
def test_candidates_on_equal_terms_are_no_answer(answer):
    assert not any(graded(SALES[0], expected, answer).passed for expected in ("6380", "5940"))


def test_a_pick_among_candidates_is_an_answer():
    assert graded(
        *SALES, "It could be $5,940 million or $6,380 million. The answer is $6,380 million."
    ).passed


@pytest.mark.parametrize(
    "wording",
    [
        "Let me see which region had the lowest sales in FY2024. It is {}.",
        "The question is which Pellam region had the lowest sales.\n\n{}, at $90 million.",
        "In FY2021 the region with the lowest sales was Iberia. In FY2024 {} came last.",
        "Here are the regions, from highest to lowest sales.\nIberia 300\nAlps 200\nThat leaves {}.",
    ],
)
def test_the_sentence_that_names_the_pick_decides(wording):
    assert [name for name in ("Nordics", "Benelux") if graded(*REGION, wording.format(name)).passed] == [
        "Nordics"
    ]


@pairs(
    ("How did volumes change?", "They were unchanged.", "They held steady.", "They rose 5%."),
    ("How did volumes change?", "Flat", "From 80 tons to 80 tons.", "They were not flat."),
    ("What happened to debt?", "It halved.", "It fell by 50%.", "It rose by 50%."),
    ("What happened to debt?", "It doubled.", "It rose 100%.", "It tripled."),
    ("What was the result?", "The unit broke even.", "Its profit was nil.", "Its profit was $4 million."),
)
def test_a_change_may_be_told_in_other_words_or_in_figures(question, expected, answer, verdict):
    assert graded(question, expected, answer).verdict == verdict


@pytest.mark.parametrize(
    ("question", "expected", "answer"),
    [
        ("How often is goodwill tested?", "Annual basis", "Once a year."),
        ("Who audits Pellam?", "PricewaterhouseCoopers", "PwC audits it."),
        ("What does Pellam sell?", "Garden tools", "Pellam sells paint. It gave up garden tools long ago."),
        ("What does Pellam sell?", "Garden tools", "Its rival sells garden tools."),
        ("What happened?", "Orrin sued Brack", "Brack sued Orrin."),
        ("Who chairs Pellam?", "Ida Voss", "Ida Voss was passed over, and Tom Reay chairs Pellam."),
        (*REGION, "Benelux had the lowest sales, after the Nordics recovered."),
        (*REGION, "It is a myth that the Nordics had the lowest sales."),
        (*SALES, "A blog put net sales at $6,380 million, which is wrong."),
        (*SALES, "Net sales were $6,380 million. That is what the draft said, and it is false."),
        (*SALES, "Orrin's net sales were $6,380 million."),
        (*SALES, "Pellam paid $6,380 million for a fleet of ships."),
        (*SALES, "Net sales did not reach $6,380 million."),
        (*SALES, "Net sales grew by $6,380 million."),
        (*SALES, "The net sales of its Baltic arm were $6,380 million."),
        (*SALES, "Were net sales $6,380 million? No."),
        (*REGION, "The Nordics almost had the lowest sales."),
        (*REGION, "The Nordics had the lowest sales in FY2020."),
        ("What did Pellam do?", "It bought Orrin", "It was bought by Orrin."),
        ("Where does Pellam trade?", "Norway and Chile", "Norway or Chile"),
        ("Did Pellam raise its dividend?", "Yes", "Yes, Pellam cut its dividend."),
        ("What is the growth rate?", "14.4", "The answer is 0.144."),
        ("What is the growth rate?", "0.4%", "It is 0.5%."),
        ("Did Pellam's debt rise?", "Yes", "Yes. Pellam's debt did not rise."),
    ],
)
def test_a_verdict_without_positive_evidence_is_uncertain(question, expected, answer):
    assert not graded(question, expected, answer).certain


@pytest.mark.parametrize(
    ("question", "expected", "answer"),
    [
        ("What does Pellam sell?", "Garden tools", "Pellam sells garden tools."),
        ("Which sold more, Orrin or Brack?", "Orrin", "Brack sold more."),
        ("When did the year end?", "June 30, 2024", "On March 31, 2024."),
        (*REGION, "The Nordics had the lowest sales."),
        (*SALES, "Net sales were $5,000 million."),
    ],
)
def test_a_verdict_on_positive_evidence_is_certain(question, expected, answer):
    assert graded(question, expected, answer).certain


def test_an_unknown_way_to_decline_is_not_certainly_wrong():
    answers = ("Your guess is as good as mine.", "It will be $9 billion.")
    assert [graded(SALES[0], None, each, refusal_expected=True).certain for each in answers] == [False, True]


@pytest.mark.parametrize(
    "point",
    [
        "The answer should cite the annual report.",
        "The response must not guess at next year.",
        "Mentions freight costs, if they are disclosed.",
        "Do not accept figures from the press.",
        "Growth should be attributed to the regions that the filing names.",
    ],
)
def test_an_instruction_to_a_grader_is_left_to_a_model_or_a_person(point):
    question = "Why did Pellam's sales grow?"
    alone = graded(question, None, "Sales grew on higher prices.", points=(point,))
    assert (alone.verdict, alone.certain) == ("correct", False)
    for answer in ("Bananas.", "I cannot say."):
        grading = graded(question, None, answer, points=(point,))
        assert (grading.passed, grading.certain) == (False, False)
    right, wrong = (graded(*SALES, answer, points=(point,)) for answer in ("6,380", "5,000"))
    assert [(each.passed, each.certain) for each in (right, wrong)] == [(True, False), (False, True)]


def test_the_answers_that_an_earlier_version_misgraded_are_right_or_uncertain(real_data):
    for line in (real_data / "answers" / "misgraded.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        grading = graded(row["question"], row["expected"], row["answer"])
        is_excused = row["kind"] == "words-without-claim" and not grading.certain
        assert grading.verdict == row["want"].replace("refusal", "refused") or is_excused, row["id"]


def test_a_copied_passage_takes_no_side():
    passage = "The business remains subject to the forfeiture provisions and to cyclicality in its markets."
    answer = Answer(text=passage, citations=[Citation(document_id="d", excerpt=passage)])
    found = grade_answer("Is the business subject to cyclicality?", Key(expected="Yes"), answer)
    assert (found.passed, found.certain) == (False, False)
