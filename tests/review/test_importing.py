import json
from collections import Counter
from datetime import UTC, datetime

import pytest
from openpyxl import Workbook

from fineval_repro.errors import InputError
from fineval_repro.format.grades import GRADE_DETAILS
from fineval_repro.report.spreadsheets import cases_csv
from fineval_repro.review.importing import import_grades
from tests.review.runs import (
    ANSWERS,
    captured,
    grades_stage,
    import_text,
    public_rows,
    record,
    session_of,
)
from tests.support.projects import read_rows

NORTH = {"target": "north-system", "grader": "ada"}


def test_the_command_stores_verdicts_once_and_says_how_they_are_exported(scored):
    (scored.root / "grades.csv").write_text("Case ID;Verdict\nrevenue;Correct\nstaff;\ndividend;declined\n")
    arguments = ("review", "--import", "grades.csv", "--grader", "ada", "--target", "north-system")
    first, again = scored.command(*arguments), scored.command(*arguments)
    assert first.stdout == "Stored 2 grades.\nLeft out 1 row with no grade.\n"
    assert "`fineval-repro repro`" in first.stderr
    assert again.stdout.startswith("Found 2 grades stored already.")
    assert public_rows(scored) == [
        ("revenue", "north-system", 1, 1, "correct"),
        ("dividend", "north-system", 1, 1, "refused"),
    ]


def test_a_workbook_gives_decisions_with_their_reviewer_and_time(scored, tmp_path):
    book, when = Workbook(), datetime(2026, 9, 14, 16, 5, tzinfo=UTC)
    book.active.append(["id", "target", "Accepted", "Reviewer", "Timestamp"])
    book.active.append(["staff", "south-system", False, "bo", when.replace(tzinfo=None)])
    book.save(tmp_path / "pass-two.xlsx")
    import_grades(*captured(scored), tmp_path / "pass-two.xlsx", {"grader": "not used"}, False)
    assert public_rows(scored, "review") == [("staff", "south-system", 1, 1, False)]
    [details] = grades_stage(scored).openings(GRADE_DETAILS)
    assert (details.value.name, details.value.at) == ("bo", when)


@pytest.mark.parametrize(
    ("cells", "side"),
    [
        ({"preferred": "south-system"}, "second"),
        ({"preferred": "Tie"}, "tie"),
        ({"first": "north-system", "second": "south-system", "preferred": "first"}, "first"),
        ({"first": "south-system", "second": "north-system", "preferred": "first"}, "second"),
        ({"model_a": "south-system", "model_b": "north-system", "winner": "model_b"}, "first"),
    ],
)
def test_a_preference_is_stored_in_roster_order(scored, cells, side):
    import_text(scored, json.dumps({"id": "staff"} | cells), "pairs.jsonl", grader="ada")
    assert public_rows(scored, "preference") == [("staff", 1, "north-system", "south-system", 1, side)]


def test_all_bad_rows_are_named_together_and_no_good_one_is_stored(scored):
    rows = [
        "id,target,repeat,verdict,preferred,grader,time,answer",
        "revenue,north-system,1,correct,,ada,,",
        "revenu,north-system,1,correct,,ada,,",
        "staff,west,1,correct,,ada,,",
        "staff,north-system,2,correct,,ada,,",
        "staff,north-system,1,-1,,ada,,",
        "staff,north-system,1,correct,,,,",
        "staff,north-system,1,correct,,ada,01/02/2026,",
        "revenue,north-system,1,incorrect,,ada,,",
        "staff,,1,correct,,ada,,",
        "staff,,1,,A,ada,,",
        "staff,north-system,1,correct,,ada,,Some 900 drivers.",
    ]
    causes = [
        "no case 'revenu'", "no target 'west'", "repeat '2'", "'-1' is none of", "--grader", "ambiguous",
        "an earlier row", "--target", "needs the columns first and second", "not the one that north-system",
    ]  # fmt: skip
    with pytest.raises(InputError, match="10 bad rows, so nothing was stored") as raised:
        import_text(scored, "\n".join(rows))
    for number, (problem, cause) in enumerate(zip(raised.value.problems, causes, strict=True), 3):
        assert problem.startswith(f"grades.csv row {number}: ")
        assert cause in problem
    assert grades_stage(scored) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,verdict,label\nstaff,correct,wrong\n", "only one can hold"),
        ("id,score\nstaff,5\n", "holds no grades"),
        ("id,verdict\nother,correct\n", "No row"),
    ],
)
def test_a_file_without_one_clear_grade_is_refused(scored, text, message):
    with pytest.raises(InputError, match=message):
        import_text(scored, text, skip_unknown=True, **NORTH)


def test_a_corrected_file_replaces_only_that_graders_verdict(scored):
    import_text(scored, "id,verdict,grader\nstaff,correct,ada\nstaff,correct,bo\n", **NORTH)
    assert import_text(scored, "id,verdict\nstaff,incorrect\n", **NORTH).outcomes == {"changed": 1}
    assert [row[3:] for row in public_rows(scored)] == [(1, "incorrect"), (2, "correct")]


def test_an_old_file_replaces_neither_a_later_files_grade_nor_the_pages(scored):
    old = "id,verdict\nstaff,correct\nrevenue,correct\n"
    session = session_of(scored)
    session.choose(session.items.index(("revenue", ("north-system",), 1)), "incorrect", "")
    import_text(scored, old, **NORTH)
    import_text(scored, "id,verdict\nstaff,incorrect\n", **NORTH)
    assert import_text(scored, old, **NORTH).outcomes == {"outdated": 2}
    assert {row[-1] for row in public_rows(scored)} == {"incorrect"}
    assert import_text(scored, old, replace=True, **NORTH).outcomes == {"changed": 2}


def test_our_own_table_of_cases_counts_only_with_a_column_of_peoples_verdicts(scored):
    header, first, *_ = cases_csv(captured(scored)[0]).decode("utf-8-sig").splitlines()
    with pytest.raises(InputError, match="the rules' verdicts"):
        import_text(scored, f"{header}\n{first}\n", grader="ada")
    import_text(scored, f"{header},human_verdict\n{first},declined\n", grader="ada")
    assert [row[-1] for row in public_rows(scored)] == ["refused"]


def test_a_failed_call_stays_an_error_whatever_a_row_says(scored):
    text = "id,verdict\ndividend,refused\nstaff,wrong\nother,wrong\n"
    imported = import_text(scored, text, skip_unknown=True, target="south-system", grader="ada")
    assert imported.outcomes == {"new": 1, "no_answer": 1, "unknown_case": 1}


def test_with_repeats_a_row_must_say_which_it_means(project):
    rows = [
        row | {"answer": f"{row['answer']} ({repeat})"}
        for row in ANSWERS["north-system"]
        for repeat in (1, 2)
    ]
    record(project, {"only": rows}, run={"repeats": 2})
    with pytest.raises(InputError, match="no repeat"):
        import_text(project, "id,verdict\nstaff,correct\n", grader="ada")
    import_text(project, "id,verdict,repeat\nstaff,correct,2\n", grader="ada")
    assert public_rows(project) == [("staff", "only", 2, 1, "correct")]


def test_one_person_in_both_passes_is_named(scored):
    assert import_text(scored, "id,verdict\nstaff,correct\n", **NORTH).in_both_passes == []
    text = "id,decision,grader\nstaff,accept,Ada\nstaff,accept,bo\n"
    assert import_text(scored, text, **NORTH).in_both_passes == ["Ada"]


def test_financebench_results_import_with_their_labels_and_only_under_their_own_target(project, real_data):
    results = real_data / "financebench/results"
    files = {name: results / f"{name}.jsonl" for name in ("gpt-4_oracle", "llama2_sharedStore")}
    labelled = {name: read_rows(path) for name, path in files.items()}
    project.set_cases(
        [
            {"id": row["financebench_id"], "question": row["question"], "expected": row["gold_answer"]}
            for row in labelled["gpt-4_oracle"]
        ]
    )
    project.set_params(targets=[{"name": n, "kind": "recorded", "path": str(p)} for n, p in files.items()])
    run = captured(project.run_until("score"))
    with pytest.raises(InputError, match="not the one that llama2_sharedStore gave"):
        import_grades(*run, files["gpt-4_oracle"], {"target": "llama2_sharedStore", "grader": "x"}, False)
    for name, path in files.items():
        imported = import_grades(*run, path, {"target": name, "grader": "FinanceBench"}, False)
        assert imported.outcomes == Counter(new=75)
    verdicts = {"Correct Answer": "correct", "Incorrect Answer": "incorrect", "Refusal": "refused"}
    assert set(public_rows(project)) == {
        (row["financebench_id"], name, 1, 1, verdicts[row["label"]])
        for name in files
        for row in labelled[name]
    }
    summary = json.loads((project.stages("export").archive / "summary.json").read_text())
    assert summary["people"]["graded"] == 150


def test_one_grader_cannot_grade_the_very_same_answer_in_two_ways(project):
    record(project, {"one": ANSWERS["north-system"], "two": ANSWERS["north-system"]})
    with pytest.raises(InputError, match="graded the very same answer otherwise for one, case staff"):
        import_text(project, "id,target,verdict\nstaff,one,correct\nstaff,two,wrong\n", grader="ada")
    import_text(project, "id,target,verdict,note\nstaff,one,correct,a\nstaff,two,right,b\n", grader="ada")
    assert [row[1] for row in public_rows(project)] == ["one", "two"]
