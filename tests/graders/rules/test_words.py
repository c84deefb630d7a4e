import pytest

from tests.graders.rules.grading_helpers import graded, table

MARGINS = "Did Acme's margins improve in 2024?"

YES_OR_NO = table(
    (
        MARGINS,
        "Yes, margins improved",
        {
            "correct": [
                "Yes",
                "yes.",
                "**Yes**, they did.",
                "They did.",
                "Margins improved.",
                "Margins rose from 4% to 5%.",
                "Based on the filing, yes.",
                "Yes, there is no doubt.",
                "Margins not only improved, they doubled.",
                "Although costs did not fall, margins improved.",
                "Costs fell.\nTherefore, the answer is yes.",
            ],
            "incorrect": [
                "No, margins did not improve",
                "Margins didn’t improve.",
                "Margins declined.",
                "Yes and no.",
                "Yes. No.",
                "Acme makes pumps.",
                "Yesterday was Monday.",
                "Did margins improve?",
                "Revenue rose, but margins fell.",
            ],
        },
    ),
    (
        MARGINS,
        "No",
        {
            "correct": [
                "No",
                "No - they fell.",
                "no, they did not",
                "They did not.",
                "Margins fell.",
                "Answer: No",
                "There was no improvement in margins.",
                "Not at all.",
                "False",
            ],
            "incorrect": [
                "Yes",
                "Bananas.",
                "Note 4 covers November.",
                "Nothing to add, really",
                "Margins improved, with no help from prices.",
                "The company has no debt.",
                "42",
            ],
        },
    ),
    (
        "Is Acme a capital-intensive business based on FY2022 data?",
        "No, capex is only 5.1% of revenue.",
        {
            "correct": [
                "Acme is not capital-intensive.",
                "To see whether it is, take capex. So Acme does not appear to be capital-intensive.",
            ],
            "incorrect": ["Capex is 5.1% of revenue. In conclusion, Acme is a capital-intensive business."],
        },
    ),
    (
        "Does Acme have healthy liquidity?",
        "No. The quick ratio is 0.54.",
        {
            "correct": ["Acme's liquidity is weak.", "Acme has an unhealthy liquidity profile."],
            "incorrect": ["Liquidity is not a useful measure for Acme."],
        },
    ),
    (
        "Did Acme earn more in Q1 than a year earlier?",
        "No, net income fell to $8.9 million from $9.7 million",
        {
            "correct": ["No.", "Acme's net income fell."],
            "incorrect": ["Yes, $8.9 million against $9.7 million."],
        },
    ),
    (
        "Did the store count change?",
        "Yes, it fell from 982 to 969.",
        {
            "correct": ["Yes.", "Yes, from 982 to 969."],
            "incorrect": ["Yes, from 930 to 907."],
        },
    ),
    ("Did Acme pay a dividend?", "Acme did not pay a dividend.", {"correct": ["No."], "incorrect": ["Yes."]}),
)

TEXT = table(
    (
        "Which company had the higher revenue in 2024, Alder or Birch?",
        "Alder",
        {
            "correct": [
                "Alder",
                "Alder Inc.",
                "Sure! Alder had the higher revenue.",
                "Alder had higher revenue than Birch.",
                "Birch's revenue was lower than Alder's.",
                "Alder, at $5 billion against $4 billion for Birch.",
                "Between Alder and Birch, Alder had the higher revenue.",
                "Birch had $4 billion and Alder had $5 billion. So Alder was higher.",
                "Alder, not Birch.",
                "Birch reported $4 billion, while Alder reported a higher $5 billion.",
            ],
            "incorrect": [
                "Birch",
                "Birch had higher revenue than Alder.",
                "Alder's revenue was lower than Birch's.",
                "Alder or Birch",
                "Alder and Birch",
                "Birch, not Alder.",
                "Between Alder and Birch, Birch had the higher revenue.",
                "Alder had $4 billion and Birch had $5 billion. So Birch was higher.",
                "Alder had $4 billion, but Birch had the higher revenue.",
                "Alder did not have the higher revenue.",
                "Alder had $4 billion and Birch had a higher $5 billion.",
            ],
        },
    ),
    (
        "Which lender classes a loan as late sooner, Sound Bank or Harbor Credit?",
        "Sound Bank, at 90 days against 120",
        {
            "correct": ["Sound Bank.", "Sound Bank does so sooner than Harbor Credit."],
            "incorrect": [
                "Harbor Credit, at 90 days against 120",
                "Harbor Credit does so sooner than Sound Bank.",
            ],
        },
    ),
    (
        "Which segment grew faster?",
        "Valves and Controls",
        {
            "correct": ["Valves & Controls", "Valves and Controls grew faster than Pumps."],
            "incorrect": ["Pumps", "Pumps grew faster than Valves and Controls."],
        },
    ),
    (
        "Which segment had the lowest revenue?",
        "Corporate. Its revenue was -$473 million.",
        {
            "correct": ["The Corporate segment."],
            "incorrect": ["Corporate & Investment Bank", "Commercial Banking"],
        },
    ),
    (
        "Who is the chief financial officer?",
        "Maria T. Okafor",
        {
            "correct": ["Maria Okafor", "The CFO is Ms. Okafor.", "MARIA T. OKAFOR"],
            "incorrect": ["Maria Lindqvist", "John Reyes", "It is not Maria Okafor."],
        },
    ),
    (
        "Which region had the worst sales?",
        "Asia",
        {"correct": ["Asia had the largest decline in sales."], "incorrect": ["Asia had the best sales."]},
    ),
    (
        "What industry is Acme in?",
        "Acme is a global leader in packaging for many uses.",
        {"correct": ["Acme is in the packaging industry."], "incorrect": ["Acme is in the mining industry."]},
    ),
    ("Who is the auditor?", "Ernst & Young LLP", {"correct": ["Ernst and Young"], "incorrect": ["KPMG LLP"]}),
    (
        "Where is the company incorporated?",
        "Delaware",
        {
            "correct": ["It is a Delaware corporation."],
            "incorrect": ["Nevada", "Not in Delaware."],
        },
    ),
    ("What is the ticker?", "ON", {"correct": ["ON", "The ticker is ON."], "incorrect": ["NVDA"]}),
    (
        "When did the fiscal year end?",
        "September 28, 2024",
        {
            "correct": ["2024-09-28", "28 September 2024", "It ended on Sept. 28th, 2024.", "9/28/2024"],
            "incorrect": [
                "September 30, 2024",
                "September 28, 2023",
                "2024",
                "October 28, 2024",
                "September 28, 2024 or September 30, 2024",
            ],
        },
    ),
    (
        "In what year was it founded?",
        "1976",
        {"correct": ["It was founded in 1976."], "incorrect": ["1977", "1975, 1976 or 1977", "$1,976"]},
    ),
    (
        "Which three companies did it acquire?",
        "Tern, Avocet, and Heron",
        {
            "correct": ["1. Heron Ltd\n2. Tern Inc.\n3. Avocet AG"],
            "incorrect": ["Tern, Avocet and Plover"],
        },
    ),
    (
        "What is left out of adjusted income?",
        "Stock-based compensation and investigation costs",
        {
            "correct": ["It excludes investigation expenses and stock compensation."],
            "incorrect": ["Stock-based compensation.", "Interest and taxes."],
        },
    ),
    (
        "What is meant by the operating ratio?",
        "Total operating expenses divided by total operating revenue",
        {
            "correct": [
                "Operating expenses divided by operating revenue.",
                "Operating costs as a share of revenue.",
            ],
            "incorrect": ["Operating revenue divided by operating expenses.", "Net income over assets."],
        },
    ),
    (
        "When does an order count as backlog?",
        "When a signed purchase order has delivery scheduled within 18 months",
        {
            "correct": ["Once there is a signed purchase order for delivery in the next 18 months."],
            "incorrect": [
                "When a signed purchase order has delivery scheduled within 12 months",
                "After 18 months.",
            ],
        },
    ),
    (
        "How much did the tax rate change?",
        "It dropped from 24.6% in 2021 to 21.6% in 2022.",
        {
            "correct": ["From 24.6% to 21.6%.", "It fell by 3 percentage points."],
            "incorrect": [
                "It rose by 3 percentage points.",
                "From 25.6% to 21.6%.",
                "It rose from 21.6% to 24.6%.",
            ],
        },
    ),
    (
        "Did wages as a share of sales increase or decrease?",
        "Wages as a share of sales increased.",
        {
            "correct": ["They increased.", "Wages rose as a share of sales."],
            "incorrect": ["Wages decreased."],
        },
    ),
    (
        "Which debt securities are listed?",
        "There are none",
        {
            "correct": ["None.", "No debt securities are listed."],
            "incorrect": ["The 1.5% notes due 2026 are listed."],
        },
    ),
    (
        "What drove the gross margin?",
        "As it is a bank, gross margin is not a relevant metric.",
        {
            "correct": ["Gross margin isn't a useful measure for a lender."],
            "incorrect": ["Higher prices drove it."],
        },
    ),
)


@pytest.mark.parametrize(("question", "expected", "answer", "verdict"), YES_OR_NO)
def test_yes_or_no_is_read_with_its_negation(question, expected, answer, verdict):
    grading = graded(question, expected, answer)
    assert (grading.verdict, grading.method) == (verdict, "yes_no"), grading.reason


@pytest.mark.parametrize(("question", "expected", "answer", "verdict"), TEXT)
def test_names_dates_lists_and_definitions_must_say_what_the_key_says(question, expected, answer, verdict):
    grading = graded(question, expected, answer)
    assert (grading.verdict, grading.method) == (verdict, "text"), grading.reason


POINTS = (
    "Data Center revenue increased 142% to $115.2 billion.",
    "Demand for accelerated computing drove it.",
)


@pytest.mark.parametrize(
    ("answer", "passed"),
    [
        ("On demand for accelerated computing, Data Center sales rose 142% to $115,200 million.", True),
        ("Data Center revenue rose 142% to $115.2 billion.", False),
        ("Data Center revenue rose 14% to $115.2 billion on demand for accelerated computing.", False),
        ("Data Center revenue fell 142% to $115.2 billion on demand for accelerated computing.", False),
        (
            "Data Center rose 142% to $115.2 billion. Demand for accelerated computing did not drive it.",
            False,
        ),
        ("Gaming rose 142% to $115.2 billion on demand for accelerated computing.", False),
        (
            "Data Center, demand for accelerated computing: 140%, 141%, 142%, 143%, 144%, $115.2 billion",
            False,
        ),
    ],
)
def test_every_point_must_be_covered_and_none_contradicted(answer, passed):
    grading = graded("Summarize the year's revenue.", None, answer, points=POINTS)
    assert grading.passed is passed, grading.reason
