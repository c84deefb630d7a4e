"""Suites as other projects publish them."""

import json

import pytest

from fineval_repro.api import grade_files
from fineval_repro.errors import InputError
from fineval_repro.format.calls import Answer
from fineval_repro.graders.rules import grade_answer
from fineval_repro.suite.reading import draft_suite
from tests.support.projects import CASES, contents

PUBLISHED = "finqa.json tatqa.json convfinqa.json ragas.jsonl promptfoo.csv inspect.jsonl source-column.csv"


def cases(*rows, **options):
    return draft_suite(json.dumps(rows).encode(), "suite.json", **options).valid_cases()


@pytest.mark.parametrize("name", PUBLISHED.split())
def test_each_published_layout_grades_its_right_answers_as_right(real_data, name):
    suite = real_data / "other-suites" / name
    assert {each.grading.verdict for each in grade_files(suite, suite.with_suffix(".answers.csv"))} == {
        "correct"
    }


def test_the_real_tat_qa_slice_runs_with_its_tables_as_context(real_data, project):
    (project.root / "echo.py").write_text("def ask(question, context):\n    return context[:300]\n")
    suite = str(real_data / "other-suites/tatqa-dev-first-40.json")
    project.set_params(
        suite=suite, sources=None, targets=[{"name": "t", "kind": "python", "function": "echo:ask"}]
    )
    run = project.run_until().command("show", "latest", "4960801d-277d-4f79-8eca-c4d0200fa9d6").stdout
    assert "Total sales | $1,496.5" in " ".join(run.split())
    assert json.loads((project.archive / "summary.json").read_text())["cases"] == 240


def test_made_ids_survive_sorting_and_a_corrected_key_and_differ_between_projects():
    rows = [{"question": "One?", "expected": "1"}, {"question": "Two?", "expected": "2"}]

    def ids(rows, project="a"):
        return {case.query.question: case.case_id for case in cases(*rows, project=project)}

    assert ids(rows) == ids([rows[1] | {"expected": "22"}, rows[0]])
    assert set(ids(rows).values()).isdisjoint(ids(rows, "b").values())
    assert len({case.case_id for case in cases(*rows, *rows)}) == 4


def test_the_archive_lacks_the_key_of_made_ids_and_recorded_answers_match_by_question(project):
    project.set_cases([{name: case[name] for name in ("question", "expected")} for case in CASES[:2]])
    (project.root / "a.csv").write_text(f"question,answer\n{CASES[1]['question']},1250\n")
    project.set_params(targets=[{"name": "r", "kind": "recorded", "path": "a.csv"}]).run_until()
    assert project.metrics["r"]["passed"] == 0.5
    assert project.api.stored.id.encode() not in b"".join(contents(project.archive).values())


@pytest.mark.parametrize(
    ("answers", "outcome"),
    [
        ("answer\n1\n2\n", [True, True]),
        ("id,answer\n2,2\n1,7\n", [True, False]),
        ("id,question,answer\n1,Two?,2\n", [True]),
        ("answer\n2\n", "nothing says which is which"),
        ("id,answer\n3,2\n", "no row number 3"),
    ],
)
def test_grade_matches_answers_by_row_or_question(tmp_path, answers, outcome):
    (tmp_path / "s.csv").write_text("question,expected\nOne?,1\nTwo?,2\n")
    (tmp_path / "a.csv").write_text(answers)
    if isinstance(outcome, list):
        assert [
            each.grading.passed for each in grade_files(tmp_path / "s.csv", tmp_path / "a.csv")
        ] == outcome
    else:
        with pytest.raises(InputError, match=outcome):
            grade_files(tmp_path / "s.csv", tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("cells", "right", "wrong"),
    [
        ({"expected": ["12", "$3 million"]}, "It was $3 million.", "It was 13."),
        ({"expected": "Acme", "also_right": "Bolt Freight"}, "Bolt Freight", "Crane"),
        ({"__expected": "contains: 38"}, "It is 38.", "It is 380."),
        ({"expected": "icontains: finch"}, "Harrow & Finch", "Harrow"),
        ({"expected": "A"}, "It is close. ANSWER: A", "It is a close call. ANSWER: B"),
        ({"expected": "A, C"}, "The answers are C and A.", "A"),
        ({"expected": "B"}, "B) Revenue rose.", "The answer is a fall in revenue."),
        ({"__expected1": "contains: 2022", "__expected2": "contains: 2023"}, "2022 and 2023", "Only 2022"),
        ({"__expected": r"regex: (?<n>\d+) stores"}, "12 stores", "Some stores"),
        ({"__expected": "contains: Finch"}, "Harrow & Finch", "harrow & finch"),
        ({"__expected": "not-icontains: ostrand"}, "Jonas Whitlow", "Jonas and\nMs Ostrand"),
        ({"__expected": "contains-all: oil, gas"}, "gas and oil", "Only oil"),
        ({"__expected": "icontains-any: oil, gas"}, "Gas", "Coal"),
        ({"__expected1": "starts-with: Yes", "__expected2": r"regex: \d%"}, "Yes, 5%", "Yes, five"),
        ({"assert": [{"type": "equals", "value": "5%"}]}, "5 percent", "6%"),
    ],
)
def test_several_answers_and_assertions(cells, right, wrong):
    [case] = cases({"question": "What is it?", **cells})
    assert [grade_answer("What is it?", case.key, Answer(text=text)).passed for text in (right, wrong)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("cell", ["javascript: output > 1", "is-json", "similar(0.8): about five"])
def test_an_assertion_that_no_key_can_express_is_refused_by_name(cell):
    with pytest.raises(
        InputError, match=f"the assertion '{cell.partition(':')[0].partition('(')[0]}' cannot"
    ):
        cases({"question": "What?", "__expected": cell})


def test_columns_map_any_layout_and_win_over_the_usual_names():
    row = {"q": {"text": "How many?"}, "answer": "what a system said", "Gold value": "5", "source": "a.pdf"}
    [case] = cases(row, columns={"question": "q.text", "expected": "Gold value"})
    assert (case.query.question, case.key.expected) == ("How many?", "5")
    with pytest.raises(InputError, match="no column named expected"):
        cases(row, columns={"question": "q.text", "expected": "gold values"})


def test_a_word_with_other_meanings_gives_way_to_a_plainer_column():
    [case] = cases({"question": "How many?", "answer": "5", "reference": "Note 7", "input": "x"})
    assert (case.query.question, case.key.expected) == ("How many?", "5")


@pytest.mark.parametrize(
    "row",
    [
        {"user_input": "How many?", "reference": "5", "reference_contexts": ["GOLD"], "contexts": ["GOLD"]},
        {"input": "How many?", "expected_output": "5", "context": ["GOLD"]},
        {"input": "How many?", "target": "5", "metadata": {"context": "GOLD"}},
    ],
)
def test_gold_evidence_under_another_name_reaches_no_target(row):
    assert "GOLD" not in cases(row)[0].query.model_dump_json()


def test_earlier_messages_become_the_history():
    turns = [("user", "Revenue in 2023?"), ("assistant", "5"), ("user", "And in 2022?")]
    [case] = cases({"input": [{"role": role, "content": text} for role, text in turns], "target": "4"})
    assert ([(turn.role, turn.content) for turn in case.query.history], case.query.question) == (
        turns[:2],
        turns[2][1],
    )


def test_an_unquoted_date_in_the_settings_gets_our_message(project):
    (project.with_dvc().root / "params.yaml").write_text("name: x\nsuite: suite.csv\nlabels: [2024-06-30]\n")
    told = project.command("repro", expect=2).stderr
    assert "labels.0: 2024-06-30" in told
    assert "ERROR" not in told
