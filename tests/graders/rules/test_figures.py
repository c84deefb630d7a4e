import pytest

from fineval_repro.format.keys import Tolerance
from tests.graders.rules.grading_helpers import graded, table

CAPEX = "What was Acme's capital expenditure in FY2018, in USD millions?"
SALES = "What were Acme's net sales in 2024?"
GROWTH = "What was Acme's revenue growth in 2024?"
EPS = "What was diluted EPS?"

FIGURES = table(
    (
        CAPEX,
        "1577",
        {
            "correct": [
                "$1,577 million",
                "$1.577 billion",
                "1577",
                "1,577.0",
                "USD 1,577m",
                "US$1.577bn",
                "$1,577,000,000",
                "1577000000",
                "1.577E+09",
                "$1,577,000 thousand",
                "**$1,577** million [3]",
                "$(1,577) million",
                "About $1.58 billion",
                "1,577 million dollars",
                "Per the FY2018 10-K (page 60, Note 4), capex was $1,577 million.",
                "Capex rose from $1,373 million in 2017 to $1,577 million in 2018.",
                "Capex was $1,373 million in 2017 and $1,577 million in 2018.",
                "In 2017, capex was $1,373 million. In 2018 it was $1,577 million.",
                "Capex for 2017 and 2018 was $1,373 million and $1,577 million, respectively.",
                "Capex rose by $204 million, or 15%, to $1,577 million.",
                "It was not $1,373 million but $1,577 million.",
                "Revenue was $32,765m. Capital expenditure was $1,577m. Dividends were $3,193m.",
                "Revenue was $32,765 million, and capital expenditure was $1,577 million.",
                "I can't be sure, but I believe it was $1,577 million.",
                "$1,577 million. The filing does not give a split by segment.",
                "2016 2017 2018\nCapital expenditure 1,420 1,373 1,577",
                "The capital expenditure was:\n\n$1,577 million",
                "Capex = 1,200 + 377 = 1,577",
            ],
            "incorrect": [
                "15770",
                "157.7",
                "$1,577 billion",
                "$1,577 thousand",
                "$1,590 million",
                "€1,577 million",
                "1577%",
                "$2 billion",
                "See page 1577.",
                "It is in the cash flow statement.",
                "1577, 1373, 1420 or 1493",
                "1373 1420 1577 1493 1600 1700 1800",
                "1577\n1373\n1420",
                "It could be $1,577 million or $1,373 million.",
                "Between $1,500 million and $1,600 million",
                "- 1577\n- 1373\n- 1420",
                "Candidates: 1577; 1373; 1420",
                "Capex was $1,373 million, compared with $1,577 million a year later.",
                "Capex was $1,577 million in 2017 and $1,699 million in 2018.",
                "Depreciation was $1,577 million. Capital expenditure was $1,488 million.",
                "One line shows $1,577 million. Therefore, the answer is $1,373 million.",
                "It was not $1,577 million.",
                "It may be 1577. It may be 1373. It may also be 1420.",
                "The figures include $1,577 million, $1,373 million and $1,420 million.",
            ],
        },
    ),
    (
        SALES,
        "$3,412 million",
        {
            "correct": [
                "$3.412B",
                "$3.4 billion",
                "Net sales rose 7.1% to $3,412 million.",
                "3,412",
                "$3,412MM",
            ],
            "incorrect": [
                "$3,412 billion",
                "$3.5 billion",
                "$3 billion",
                "£3,412 million",
                "-$3,412 million",
            ],
        },
    ),
    (
        "How many segments are there?",
        "5",
        {
            "correct": ["5", "Five.", "There are five segments.", "In 2024 it had 5 segments."],
            "incorrect": ["25", "0.5", "5%", "5 million", "Q5", "four"],
        },
    ),
    (
        "What were restructuring costs?",
        "0",
        {
            "correct": ["0", "$0", "Zero.", "None.", "There were no restructuring costs.", "nil"],
            "incorrect": ["It was 2019", "10", "$0.4 million", "$40"],
        },
    ),
    (
        GROWTH,
        "3.7%",
        {
            "correct": [
                "3.7%",
                "+3.7 %",
                "3.74 percent",
                "0.037",
                "3.7",
                "Revenue grew 3.7% to $5.2 billion.",
            ],
            "incorrect": [
                "-3.7%",
                "(3.7%)",
                "(3.7)%",
                "−3.7%",
                "negative 3.7%",
                "Revenue fell 3.7%.",
                "a 3.7% decline",
                "37%",
                "3.7 basis points",
                "3.7 percentage points",
                "$3.7 million",
                "3.8%",
                "4%",
            ],
        },
    ),
    (
        GROWTH,
        "-3.7%",
        {
            "correct": [
                "Revenue declined by 3.7%.",
                "down 3.7%",
                "minus 3.7 percent",
                "a decrease of about 3.7%",
            ],
            "incorrect": ["3.7%", "Revenue rose 3.7%."],
        },
    ),
    (
        "By how much did revenue fall?",
        "3.7%",
        {
            "correct": ["It fell 3.7%.", "-3.7%", "3.7%"],
            "incorrect": ["It rose 3.7%."],
        },
    ),
    (
        EPS,
        "-0.09",
        {
            "correct": [
                "$(0.09)",
                "($0.09)",
                "-$0.09",
                "$-0.09",
                "(0.09)",
                "A loss of $0.09 per share",
                "a loss of 9 cents",
            ],
            "incorrect": ["$0.09", "0.09", "$(0.90)"],
        },
    ),
    (EPS, "$2.40", {"correct": ["2.4", "$2.40 a share"], "incorrect": ["$2.44", "$2.41", "$2.40 billion"]}),
    (
        "What was the margin?",
        "20%",
        {"correct": ["20 percent", "twenty per cent", "20.2%"], "incorrect": ["2%", "21%"]},
    ),
    (
        "How many stores closed?",
        "72",
        {"correct": ["72, in total", "Seventy-two"], "incorrect": ["720", "7.2"]},
    ),
    (
        "How many stores are there?",
        "2000",
        {"correct": ["2,000", "It has 2000 stores."], "incorrect": ["2001"]},
    ),
    (
        "How far was guidance raised?",
        "1 percentage point",
        {
            "correct": ["100 basis points", "100bps", "1pp", "By one percentage point, from 8% to 9%."],
            "incorrect": ["1%", "1 basis point", "10 bps"],
        },
    ),
    (
        "By how many percentage points was guidance raised?",
        "Guidance was raised by 1 percentage point.",
        {
            "correct": ["It went from 8% to 9%, an increase of 1 percentage point."],
        },
    ),
    (
        "By how much was the credit line increased?",
        "$400,000,000 increase.",
        {
            "correct": [
                "$400 million",
                "It rose from $3.8 billion to $4.2 billion. That is an increase of $0.4 billion.",
            ],
            "incorrect": ["It rose to $4.2 billion."],
        },
    ),
    (
        "What is the payout ratio? Round to two decimal places.",
        "0.8",
        {
            "correct": [
                "0.80",
                "79.8%",
                "7,616 / 9,542 = 0.798, or 79.8%",
                r"\[ \frac{7616}{9542} \approx 0.80 \]",
            ],
            "incorrect": ["0.83", "0.8%", "8.0"],
        },
    ),
    (
        "What is the current ratio at December 31, 2024?",
        "1.74",
        {
            "correct": [
                "1.74x",
                "2,186 / 1,256 = 1.74. This means a current ratio of nearly 2; above 1 is sound.",
                "1.74:1",
                "1.74 times",
                "Assets of $2,186 million over $1,256 million give 1.74.",
            ],
            "incorrect": ["1.75", "17.4"],
        },
    ),
    (
        "What were dividends paid, in USD billions?",
        "$0.40",
        {"correct": ["$389 million"], "incorrect": ["$327 million"]},
    ),
    (
        "What is the top of the guidance range?",
        "3.0%",
        {
            "correct": ["Growth of 2.0% to 3.0%", "2-3%"],
            "incorrect": ["3.0% to 4.0%"],
        },
    ),
    (
        "How long must a store be open to count?",
        "14 months",
        {
            "correct": ["After 14 full months.", "Fourteen months"],
            "incorrect": ["12 months", "14 years"],
        },
    ),
    ("What was 3M's net income?", "$5,349 million", {"correct": ["3M earned $5,349M."]}),
)


@pytest.mark.parametrize(("question", "expected", "answer", "verdict"), FIGURES)
def test_a_figure_is_read_as_finance_writes_it(question, expected, answer, verdict):
    grading = graded(question, expected, answer)
    assert (grading.verdict, grading.method) == (verdict, "number"), grading.reason


@pytest.mark.parametrize(
    ("expected", "amount", "relative", "answer", "passed"),
    [
        ("1577", 0.01, True, "$1.59 billion", True),
        ("1577", 0.01, True, "1,600", False),
        ("1577", 0, True, "$1.58 billion", False),
        ("1577", 5, False, "$1.582 billion", True),
        ("$1.5 billion", 0.1, False, "$1,600 million", True),
        ("$1.5 billion", 0.1, False, "$1,601 million", False),
    ],
)
def test_a_tolerance_replaces_the_rounding_rules(expected, amount, relative, answer, passed):
    tolerance = Tolerance(amount=amount, relative=relative)
    assert graded(CAPEX, expected, answer, tolerance=tolerance).passed is passed


def test_a_tolerance_in_basis_points_is_in_basis_points():
    tolerance = Tolerance(amount=2, relative=False)
    verdicts = [
        graded("What is the spread?", "25 bps", text, tolerance=tolerance) for text in ("27 bps", "28 bps")
    ]
    assert [each.passed for each in verdicts] == [True, False]
    assert verdicts[1].error_size.signed == pytest.approx(3)


def test_the_error_is_signed_and_in_the_keys_units():
    over, under = graded(CAPEX, "1577", "$1.677 billion"), graded(EPS, "-0.09", "$(0.18)")
    assert (over.direction, over.error_size.signed) == ("over", pytest.approx(100))
    assert (under.direction, under.error_size.relative) == ("under", pytest.approx(-1))
    assert graded(CAPEX, "0", "5").error_size.relative is None
    assert graded(CAPEX, "1577", "1577").direction is None


@pytest.mark.parametrize(
    ("answer", "slip"),
    [
        ("$1,577 billion", True),
        ("$1.577 million", True),
        ("$1,577 thousand", True),
        ("15770", False),
        ("1600", False),
    ],
)
def test_a_thousandfold_error_is_a_scale_slip(answer, slip):
    grading = graded(CAPEX, "1577", answer)
    assert (grading.verdict, grading.scale_slip) == ("incorrect", slip)


def test_a_worked_ratio_may_drift_in_its_last_digit_but_is_then_uncertain():
    worked = graded("What is the turnover ratio?", "3.46", "24,576 / 7,110.5 = 3.45")
    assert (worked.verdict, worked.certain) == ("correct", False)
    assert not graded("What is the turnover ratio?", "3.46", "3.45").passed


def test_a_wrong_verdict_is_uncertain_when_the_key_appears_elsewhere_in_the_answer():
    assert graded(CAPEX, "1577", "Capex was $1,200 million.").certain
    assert not graded(CAPEX, "1577", "Capex was $1,200 million, against $1,577 million.").certain
