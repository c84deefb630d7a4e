import csv
import io

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from fineval_repro.analysis.summary import summarize
from fineval_repro.report.document import percent
from fineval_repro.report.spreadsheets import cases_csv, segments_csv
from fineval_repro.report.text import print_summary, summary_page
from tests.analysis.rows import EXPORT, call, results

MARKUP = [
    "<script>alert(1)</script>", "[link](x) ![image](y)", "a | b", "**bold** _it_ `code` ~~out~~", "&lt; \\",
    "# title", "1. item", "- item", "[bold red]x[/]", "<!-- x", "snake_case__x",
]  # fmt: skip


@pytest.mark.parametrize("text", MARKUP)
def test_markup_in_a_label_or_name_stays_text(text, capsys):
    found = results(labels=[{"kind": text}] * 2, **{text: "+!", "b": "--"})
    summary = summarize(found)
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(summary_page(found, summary, EXPORT))
    )
    inline = [token.children for token in tokens if token.type == "inline"]
    shown = ["".join(child.content for child in children) for children in inline]
    assert {text, f"kind={text}"} <= set(shown)
    assert any(line.startswith(f"{text}: 1 of 2 calls failed") for line in shown)
    assert {child.type for children in inline for child in children} <= {
        "text",
        "strong_open",
        "strong_close",
    }
    print_summary(summary)
    assert f"kind={text}" in capsys.readouterr().out


def test_control_characters_do_not_reach_the_terminal(capsys):
    print_summary(summarize(results(a="+", labels=[{"kind": "x\x9b2J\u202ey"}])))
    assert r"kind=x\x9b2J\u202ey" in capsys.readouterr().out


@pytest.mark.parametrize("columns", [80, 100])
def test_terminal_output_fits_and_stays_short(columns, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    labels = [{"company": f"{'株式会社' * 20} {number % 40}"} for number in range(120)]
    calls = [call(mark, direction="over" if mark == "-" else None) for mark in "+--" * 40]
    print_summary(summarize(results(labels=labels, **{f"{'long name ' * 9}{n}": calls for n in range(3)})))
    lines = capsys.readouterr().out.splitlines()
    assert max(map(cell_len, lines)) <= columns
    assert len(lines) < 110


def test_reports_read_the_result_first_and_provenance_last():
    found = results(a=[call("-", cite_valid=True, direction="over", time_leaks=0)], b="+")
    titles = [
        line[3:] for line in summary_page(found, summarize(found), EXPORT).splitlines() if line[:3] == "## "
    ]
    assert titles == [
        "At a glance", "Ranking",
        "Passed, by segment", "Wrong answers and failed calls", "Sourced but wrong", "Declining",
        "Direction of wrong figures", "Dates and scope", "Paired differences", "Latency, tokens and cost",
        "Other calls, and changes to the suite", "Provenance", "Check it", "Run it again",
    ]  # fmt: skip


def test_a_few_misses_are_never_rounded_away():
    assert [percent(share) for share in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]


def read(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1"])
def test_a_cell_that_looks_like_a_formula_stays_text(text):
    found = results(labels=[{text: text}], **{text: "+"})
    case, segment = read(cases_csv(found))[0], read(segments_csv(summarize(found)))[0]
    assert case["target"] == case[f"'{text}"] == segment["label_value"] == segment["target"] == f"'{text}"


def test_the_cases_file_has_a_row_for_each_call_and_leaves_the_unknown_empty():
    rows = read(
        cases_csv(results(a=[call("+", usage={"input_tokens": 7}), "!"], labels=[{"passed": "x"}, {}]))
    )
    columns = ("case_id", "label:passed", "verdict", "passed", "input_tokens")
    assert [[row[name] for name in columns] for row in rows] == [
        ["c0", "x", "correct", "1", "7"],
        ["c1", "", "error", "0", ""],
    ]
