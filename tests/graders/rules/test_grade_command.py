import json
import subprocess
import sys

import pytest

from fineval_repro import api
from fineval_repro.errors import InputError
from tests.support.projects import command

SUITE = """id,question,expected,refusal_expected,tolerance
capex,"What was capex, in USD millions?",1577,,
near,"What was capex, in USD millions?",1577,,1%
zero,What were restructuring costs?,0,,
future,What will revenue be in 2040?,,true,
"""
ANSWERS = """id,answer
capex,$1.577 billion
capex,
near,"1,590"
zero,0
capex,I don't know.
future,The filing does not say.
future,$5 billion
capex,"1577, 1600 or 1700\x1b[2J"
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "suite.csv").write_text(SUITE)
    (tmp_path / "answers.csv").write_text(ANSWERS)
    return tmp_path / "suite.csv", tmp_path / "answers.csv"


def run_grade(*arguments):
    command = [sys.executable, "-m", "fineval_repro", "grade", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_json_is_one_line_for_each_answer_in_order(files):
    done = run_grade(*files, "--json")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, done.stderr) == (0, "")
    assert [(row["id"], row["verdict"], row["passed"], row["certain"]) for row in rows] == [
        ("capex", "correct", True, True),
        ("capex", "error", False, True),
        ("near", "correct", True, True),
        ("zero", "correct", True, True),
        ("capex", "refused", False, True),
        ("future", "refused", True, True),
        ("future", "incorrect", False, True),
        ("capex", "incorrect", False, False),
    ]


def test_the_table_counts_errors_keeps_the_refusal_rates_apart_and_passes_no_control_character(files):
    shown = run_grade(*files).stdout
    assert "8 answers: 3 correct, 2 incorrect, 2 refused, 1 error" in shown
    assert "Passed: 4 of 8" in shown
    assert "Declined when it should: 1 of 2" in shown
    assert "Declined when it should not: 1 of 6" in shown
    assert "commits to none" in shown
    assert "\x1b" not in shown


def test_every_unknown_id_is_named_and_nothing_is_graded(files):
    files[1].write_text("id,answer\ncapex,1577\ncapx,5\n,6\n")
    done = run_grade(*files, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "row 3: the suite has no case 'capx'" in done.stderr
    assert "row 4: it has no id" in done.stderr


def test_financebench_columns_load_and_a_json_zero_is_an_answer(files, tmp_path):
    rows = [{"financebench_id": "zero", "gold_answer": 9, "model_answer": answer} for answer in (0, None)]
    (tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, rows)))
    graded = api.grade_files(files[0], tmp_path / "results.jsonl")
    assert [each.grading.verdict for each in graded] == ["correct", "error"]


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"id": "zero", "answer": [1]}', "a list or a mapping"), ('{"id": "zero", "reply": "0"}', "answer")],
)
def test_a_file_without_text_answers_is_refused(files, tmp_path, content, message):
    (tmp_path / "bad.jsonl").write_text(content)
    with pytest.raises(InputError, match=message):
        api.grade_files(files[0], tmp_path / "bad.jsonl")


def test_the_api_takes_numbers_and_keys():
    assert api.grade("What were restructuring costs?", 0, 0).verdict == "correct"
    assert api.grade("What was the yield?", 0.00001, "0.00001").passed
    key = api.Key(expected="100", tolerance=api.Tolerance(amount=0.05, relative=True))
    assert api.grade("What was revenue?", key, "104").passed


def test_real_results_are_graded_much_as_people_labelled_them(real_data):
    folder = real_data / "financebench"
    results = folder / "results" / "gpt-4_singleStore.jsonl"
    verdicts = {"Correct Answer": "correct", "Incorrect Answer": "incorrect", "Refusal": "refused"}
    labels = [verdicts[json.loads(line)["label"]] for line in results.read_bytes().splitlines()]
    graded = api.grade_files(folder / "financebench_open_source.jsonl", results)
    agreed = sum(each.grading.verdict == label for each, label in zip(graded, labels, strict=True))
    assert agreed >= 0.85 * len(labels)


def test_citations_are_scored_apart_from_the_answer(tmp_path):
    (tmp_path / "suite.csv").write_text("id,question,expected,source_doc,source_page\na,Capex?,37,acme,2\n")
    rows = "id,answer,document_id,page\na,37,acme,2\na,40,acme.pdf,1\na,40,bolt,2\na,37,,\n"
    (tmp_path / "answers.csv").write_text(rows)
    lines = run_grade(tmp_path / "suite.csv", tmp_path / "answers.csv", "--json").stdout.splitlines()
    fields = ("passed", "cite_valid", "page_valid", "sourced_but_wrong")
    assert [[json.loads(line)[field] for field in fields] for line in lines] == [
        [True, True, True, False],
        [False, True, False, True],
        [False, False, False, False],
        [True, False, False, False],
    ]


def test_thousands_of_answers_come_in_order_and_a_bad_last_row_stops_them_all(tmp_path):
    suite, answers = tmp_path / "suite.csv", tmp_path / "answers.jsonl"
    suite.write_text("id,question,expected\n" + "".join(f"{n},How many?,{n + 100}\n" for n in range(2100)))
    rows = [{"id": n, "answer": n + 100 if n % 3 else 7} for n in reversed(range(2100))]
    answers.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    graded = map(json.loads, command("grade", suite, answers, "--json").stdout.splitlines())
    assert [(each["id"], each["passed"]) for each in graded] == [
        (str(r["id"]), r["answer"] != 7) for r in rows
    ]
    answers.write_text(answers.read_text() + '{"id": "stray", "answer": 1}\n')
    refused = command("grade", suite, answers, "--json", expect=2)
    assert (refused.stdout, "line 2101: the suite has no case 'stray'" in refused.stderr) == ("", True)
