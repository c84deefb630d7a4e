"""Answers whose form hides what they say: thinking, JSON, tables, headings, LaTeX and citation marks."""

import random
import time

import pytest

from tests.graders.rules.grading_helpers import graded

SALES = ("What were Pellam's net sales in FY2024, in USD millions?", "6380", "6,380", "5,940")
BILLIONS = (SALES[0], "6380", "6.38", "5.94")
EUROS = ("What were Pellam's net sales in FY2024, in EUR millions?", *SALES[1:])
MARGIN = ("What was Pellam's gross margin in FY2024?", "41.5%", "41.5", "38.2")
DEPOTS = ("How many depots does Pellam run?", "47", "47", "52")
REGION = ("Which region had the highest sales for Pellam in FY2024?", "Nordics", "Nordics", "Benelux")
COVENANT = ("Did Pellam repay its term loan in FY2024?", "Yes", "Yes", "No")


def forms(*groups):
    """Each wording has `@` for what the answer means, and `%%` for what it does not."""
    rows = [(case, wording) for case, *wordings in groups for wording in wordings]
    return pytest.mark.parametrize(("case", "wording"), rows, ids=[wording for _, wording in rows])


def check(case, wording):
    question, expected, right, wrong = case
    for meant, other, verdict in ((right, wrong, "correct"), (wrong, right, "incorrect")):
        grading = graded(question, expected, wording.replace("%%", other, 9).replace("@", meant))
        assert grading.verdict == verdict, grading.reason


@forms(
    (
        SALES,
        "Gross sales less rebates = $%% million, before the returns.\n\n**Final Answer**\n\n@",
        "## Answer\n$@ million\n\n## Check\nUnder the old method, net sales = 10 + 20 = $%% million.",
        "Net sales in FY2024 look like $%% million at first.\n<answer>@</answer>",
        "My answer is @. So a peer's net sales of $%% million are close.",
        "The answer is $%% million if returns are left in. Final answer: $@ million.",
        "We get $\\boxed{@}$.\nTherefore net sales of $%% million in the press release were off.",
        "Bottom line: $@ million.\n\nPellam's FY2024 net sales plan = 1 + 2 = $%% million.",
    ),
    (MARGIN, "Step 1: 83 / 200 = %% %\nStep 2: adjust for freight.\nFINAL ANSWER - @%"),
    (REGION, "%% had the highest sales in the first half.\n\nFinal answer: @"),
    (COVENANT, "%%, going by the first note alone.\nThe second note settles it.\nFinal answer: @"),
)
def test_a_stated_final_answer_outranks_all_else(case, wording):
    check(case, wording)


@forms(
    (
        SALES,
        "Hm, so net sales = $%% million?\n</think>\n$@ million",
        "<reasoning>The answer is $%% million.</reasoning>It was $@ million.",
        "One moment.\n<scratchpad>Therefore $%% million</scratchpad>\n$@ million",
        "[THINK]So net sales were $%% million[/THINK]$@ million",
        "◁think▷So net sales were $%% million◁/think▷$@ million",
        "<|begin_of_thought|>Final answer: %%<|end_of_thought|>$@ million",
        "<|channel|>analysis<|message|>So %%.<|end|><|start|>assistant<|channel|>final<|message|>@",
        "<think>%%?</think>$@ million\n<THINK>Then again, net sales in FY2024 = $%% million",
        "<think>I cannot find it.</think>\n<think>So $%% million.</think>\n$@ million",
    ),
    (COVENANT, "%%, I think.</thinking>@."),
)
def test_thinking_is_not_graded(case, wording):
    check(case, wording)


@pytest.mark.parametrize("text", ["<think>It is 6,380, unless", "<thought>6,380</thought>", "~~6,380~~"])
def test_an_answer_with_nothing_left_to_read_does_not_pass(text):
    grading = graded(*SALES[:2], text)
    assert (grading.verdict, grading.certain) == ("incorrect", False)


def test_a_banned_phrase_in_thinking_is_not_held_against_the_answer():
    assert graded(
        *SALES[:2], "<think>No price target.</think>6,380", must_not_include=("price target",)
    ).passed


@forms(
    (
        SALES,
        "| | FY2023 | FY2024 |\n|--|--|--|\n| Net sales | %% | @ |\n| Costs | 4,000 | 4,100 |",
        "| Line | Guidance | Reported |\n|:--|--:|--:|\n| **Net sales** | %% | **@** |",
        "Year | Orders | Net sales\n--- | --- | ---\n2024 | %% | @\n2023 | 5,000 | 5,100",
        "| Line | Page | Prior year | Current year |\n|--|--|--|--|\n| Net sales | 61 | %% | @ |",
        "| Line | Q4 2024 | FY 2024 |\n|--|--|--|\n| Net sales | %% | @ |",
        "| Line | Change | 2024 |\n|--|--|--|\n| Net sales | %% | @ |",
        "| Line | FY24 |\n|--|--|\n| Cost of sales | %% |\n| Net sales | @ |",
        "FY2024 net sales:\n\n| Company | Net sales |\n|--|--|\n| Orrin | %% |\n| Pellam | @ |",
    ),
    (
        BILLIONS,
        "| $bn | 2024 | 2023 |\n|--|--|--|\n| Net sales | @ | %% |",
        "All amounts in billions of dollars.\n\n| | 2024 |\n|--|--|\n| Net sales | @ |",
        "| Line | Value | Unit |\n|--|--|--|\n| Net sales | @ | USD billion |",
        "| Line | 2024 |\n|--|--|\n| Net sales (US$ bn) | @ |",
        "Net sales (in billions): @",
    ),
    (MARGIN, "| $m | 2023 | 2024 |\n|--|--|--|\n| Gross profit | 800 | 900 |\n| Gross margin (%) | %% | @ |"),
    (
        ("What was diluted EPS in 2024?", "$2.15", "2.15", "1.90"),
        "| In millions, except per share | 2024 | 2023 |\n|--|--|--|\n| Income | 90 | 80 |\n| EPS | @ | %% |",
    ),
)
def test_a_table_is_read_by_its_headers(case, wording):
    check(case, wording)


@forms(
    (
        (SALES[0], "6380", "6380", "5940"),
        '{"page": 12, "certainty": 0.8, "final_answer": @}',
        '{"reasoning": "So the answer is %% before returns.", "answer": "$@ million"}',
        'Here it is:\n```json\n{"prior_year": %%, "value": @}\n```',
        '[{"year": 2023, "net_sales": %%}, {"year": 2024, "net_sales": @}]',
        '{"orders": %%, "netSales": @, "sources": [{"page": 3, "text": "Net sales were $%% million"}]}',
        '{"net_sales": {"FY2023": %%, "FY2024": @}}',
    ),
    (
        BILLIONS,
        '{"answer": {"amount": @, "scale": "billion", "currency": "USD"}}',
        '{"units": "bn", "result": "@"}',
        '{"net_sales_usd_billions": @}',
    ),
    (MARGIN, '{"confidence": "95%", "value": @, "unit": "percent"}'),
    (REGION, '{"runner_up": "%%", "answer": "@"}'),
    ((*COVENANT[:2], "true", "false"), '{"verified": %%, "answer": @}'),
)
def test_json_is_read_by_its_fields(case, wording):
    check(case, wording)


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ('{"answer": null, "closest": 6380}', "refused"),
        ('{"value": 6380, "currency": "GBP"}', "incorrect"),
        ('{"value": 6380, "unit": "thousands"}', "incorrect"),
        ('{"value": 6380, "fiscal_year": 2022}', "incorrect"),
        ('{"answer": [6380, 5940]}', "incorrect"),
        ("| £m | 2024 |\n|--|--|\n| Net sales | 6,380 |", "incorrect"),
        ("| $000 | 2024 |\n|--|--|\n| Net sales | 6,380 |", "incorrect"),
        ("| Line | 2024 |\n|--|--|\n| Net sales | 6,380 |\n\n(in thousands)", "incorrect"),
        ("$\\$6{,}380\\quad\\mathrm{billion}$", "incorrect"),
        ("$6,380[4] billion", "incorrect"),
    ],
)
def test_the_keys_digits_do_not_pass_under_another_unit_or_period(answer, verdict):
    assert graded(*SALES[:2], answer).verdict == verdict


@forms(
    (
        DEPOTS,
        "## 4.1 Depots that Pellam runs\nIt has @.",
        "# Top 10 facts on Pellam's depots\n\nThe count stands at @.",
        "**2. Depots run by Pellam**\n\n@ in all.",
        "# @ depots\n\nMost are leased.",
    ),
    (
        SALES,
        "### FY2023\nNet sales: $%% million\n### FY2024\nNet sales: $@ million",
        "## Net sales: $@ million\n\nThat is up from $%% million.",
        "Net sales were $@ million\n---\nSee the annual report.",
    ),
    (REGION, "Pellam's highest-selling region\n===\n@, by a wide margin.", "## @\n\nIt sold $900 million."),
    ((*COVENANT[:2], "has been repaid", "has not been repaid"), "## Pellam term loan repayment\nIt @."),
)
def test_a_heading_is_an_answer_only_if_it_states_one(case, wording):
    check(case, wording)


@forms(
    (EUROS, "Net sales were $@$ million.", "$$\\text{Net sales} = @\\,\\text{million EUR}$$"),
    ((*EUROS[:2], "6\\,380", "5\\,940"), "\\( @ \\) million euros"),
    (BILLIONS, "\\$@ \\times 10^{9}", "$@ × 10⁹", "\\(\\mathbf{\\$@}~\\textrm{billion}\\)"),
    (MARGIN, "$ @\\,\\% $", "\\[ m = \\frac{\\text{profit}}{\\text{sales}} \\approx @\\% \\]"),
    (("What is the payout ratio?", "0.6", "3", "4"), "$\\dfrac{@}{5}$", "It is \\(\\frac{@}{5}\\)."),
)
def test_latex_is_read_as_the_text_that_it_shows(case, wording):
    check(case, wording)


@forms(
    (
        BILLIONS,
        "$@[2] billion",
        "$@B【7:1†report.pdf】",
        "$@ billion¹²",
        "$@ billion[^note]\n\n[^note]: Net sales in FY2024 were $%% billion before a restatement.",
        "$@<sup>[3]</sup> billion",
        "$@† billion",
        "$@(1) billion",
        "[$@ billion](https://example.com/2024/55)",
    ),
    (
        DEPOTS,
        "The list [doc 3] has @.",
        "The list[cite: 12] has @ [1](https://example.com).",
        "Its site list^4^ has @.",
        "@³\n\n³ Pellam runs %% depots if agents are counted.",
    ),
)
def test_citation_marks_and_footnotes_are_no_part_of_a_figure(case, wording):
    check(case, wording)


@forms(
    (
        SALES,
        "<del>$%% million</del> $@ million",
        "~~Net sales in FY2024 were $%% million.~~\n\nIt was $@ million.",
        "Net sales were $%% million -- no, wait, $@ million.",
        "Net sales were $%% million (correction: $@ million).",
        "Net sales in FY2024 were $%% million. Oops, wrong row. It is $@ million.",
        "Final answer: %%\n\nUpdate: I had the wrong column, and it should be @.",
        "Net sales in FY2024 were $%% million. On second thought, $@ million.",
        "$%% million, or rather $@ million.",
        "Net sales were $@ million, up 8%. Correction: up 7%.",
        "Net sales were $@ million. Actually, that is up from $%% million.",
    ),
    (REGION, "%% had the highest sales. Strike that, it was @.", "~~%%~~ @"),
    (COVENANT, "%%. Sorry, I misread the note: @."),
)
def test_what_is_struck_out_or_taken_back_is_not_graded(case, wording):
    check(case, wording)


FORMATS = (
    "**{}**", "*{}*", "_{}_", "> {}", "- {}", "1. {}", "{} [1]", "{}[^a]\n\n[^a]: Page 9.", "<p>{}</p>",
    "## Findings\n\n{}", "```\n{}\n```", "<think>No, 12.</think>{}", "~~It was 12.~~ {}", "  {}\r\n",
    '{{"answer": "{}"}}',
)  # fmt: skip
PLAIN = (
    (SALES, "Net sales were $@ million."), (SALES, "@"), (MARGIN, "It was @%, up from 30%."),
    (DEPOTS, "Pellam runs @ depots."), (REGION, "@ had the highest sales."), (COVENANT, "@."),
)  # fmt: skip


def test_formatting_an_answer_changes_neither_its_verdict_nor_its_certainty():
    for (question, expected, *values), wording in PLAIN:
        for text in (wording.replace("@", value) for value in values):
            plain = graded(question, expected, text)
            for form in FORMATS:
                formatted = graded(question, expected, form.format(text))
                assert (formatted.verdict, formatted.certain) == (plain.verdict, plain.certain), (form, text)


def test_the_order_of_a_tables_rows_and_columns_does_not_matter():
    draw = random.Random(0)
    for _ in range(40):
        years, lines = draw.sample(range(2021, 2026), 5), draw.sample(["Net sales", "Orders", "Debt"], 3)
        amounts = iter(draw.sample(range(3000, 9000, 200), 15))
        rows = {line: {year: next(amounts) for year in years} for line in lines}
        table = [["Line", *years], ["--"] * 6, *([line, *row.values()] for line, row in rows.items())]
        text = "\n".join(" | ".join(map(str, row)) for row in table)
        passing = [n for row in rows.values() for n in row.values() if graded(SALES[0], str(n), text).passed]
        assert passing == [rows["Net sales"][2024]]


def test_any_mix_of_markup_gets_a_verdict():
    pieces = [*'|-\n#*$\\{}[]":,^~/05 ', "|--|--|\n", "<think>", '{"answer":', "\\frac", "½", "half", "null"]
    draw = random.Random(0)
    for _ in range(1500):
        question, expected, text = ("".join(draw.choices(pieces, k=draw.randint(1, 30))) for _ in range(3))
        assert graded(question, expected, text).reason


@pytest.mark.parametrize(
    "filler",
    [
        "[",
        "7",
        "*",
        "\\",
        "$",
        "~~",
        "<",
        "> ",
        "# a\n",
        "<think>",
        '{"a":',
        "a|b\n-|-\n",
        "|1",
        "[1]\n",
        "1/2 ",
    ],
)
def test_a_megabyte_of_markup_is_graded_in_seconds(filler):
    started = time.process_time()
    graded(*SALES[:2], "# a\n" + filler * (1_000_000 // len(filler)))
    assert time.process_time() - started < 10
