import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from fineval_repro.errors import StoreError
from fineval_repro.format.grades import GRADE_DETAILS
from tests.review.runs import grades_stage, import_text, public_rows, session_of
from tests.support.projects import CASES

TWO_GRADES = "id,target,verdict,grader\nrevenue,north-system,correct,ada\nstaff,south-system,incorrect,ada\n"


def log_of(project):
    [log] = project.store.glob("projects/*/grades/*.log")
    return log


def change_revenue_case(project, **changes):
    project.set_cases([CASES[0] | changes, *CASES[1:]])
    project.stages("suite", "score")


def test_a_run_without_grades_has_no_folder(scored):
    assert grades_stage(scored) is None


def test_a_run_whose_only_grade_was_undone_has_no_folder(scored):
    session = session_of(scored)
    session.choose(0, "incorrect", "")
    session.undo()
    assert grades_stage(scored) is None


def test_writing_again_makes_no_new_folder_unless_a_grade_changed(scored):
    import_text(scored, TWO_GRADES)
    first = grades_stage(scored)
    session = session_of(scored, grader="bo")
    session.choose(0, "incorrect", "")
    session.undo()
    assert grades_stage(scored).folder == first.folder
    assert first.manifest.inputs == {"run": scored.api.digest("run")}
    session.choose(0, "incorrect", "")
    assert grades_stage(scored).digest != first.digest


def test_graders_keep_their_numbers_however_their_names_are_typed(scored):
    import_text(scored, "id,verdict,grader\nstaff,correct,Zoë  Q\n", target="north-system")
    import_text(
        scored, "id,verdict,grader\nrevenue,wrong,al\nrevenue,right,ZOE\u0308 q\n", target="north-system"
    )
    assert [(case, grader, verdict) for case, _, _, grader, verdict in public_rows(scored)] == [
        ("revenue", 1, "correct"),
        ("revenue", 2, "incorrect"),
        ("staff", 1, "correct"),
    ]


def test_the_export_holds_the_grades_and_no_name_time_or_note(scored):
    scores = scored.api.result("score").digest
    text = "id,verdict,grader,time,note\nrevenue,incorrect,Quillon,2019-07-04T09:30:00Z,overruled\n"
    import_text(scored, text, target="north-system")
    scored.stages("export")
    published = "".join(path.read_text() for path in scored.archive.rglob("*") if path.is_file())
    assert json.loads((scored.archive / "grades/grades.jsonl").read_text())["verdict"] == "incorrect"
    assert not [secret for secret in ("Quillon", "2019-07-04", "overruled") if secret in published]
    [details] = grades_stage(scored).openings(GRADE_DETAILS)
    assert (details.value.name, details.value.at.hour, details.value.note) == ("Quillon", 9, "overruled")
    assert scored.api.result("score").digest == scores


def test_a_grade_under_a_corrected_key_is_set_aside_and_offered_again(scored, capsys):
    import_text(scored, TWO_GRADES)
    change_revenue_case(scored, expected="$140 million")
    assert [row[0] for row in public_rows(scored)] == ["staff"]
    assert grades_stage(scored).manifest.settings == {"set_aside": 1}
    assert "1 grade given under a key that has since changed" in capsys.readouterr().err
    session = session_of(scored)
    [position] = session.set_aside
    assert position not in session.done
    session.choose(position, "incorrect", "")
    assert public_rows(scored)[0] == ("revenue", "north-system", 1, 1, "incorrect")
    assert grades_stage(scored).manifest.settings == {"set_aside": 0}


def test_importing_the_old_file_again_does_not_revive_a_grade_that_was_set_aside(scored):
    import_text(scored, TWO_GRADES)
    change_revenue_case(scored, expected="$140 million")
    assert import_text(scored, TWO_GRADES).outcomes == {"set_aside": 1, "known": 1}
    assert len(public_rows(scored)) == 1
    import_text(scored, TWO_GRADES, time="2026-10-01")
    assert len(public_rows(scored)) == 2


def test_a_corrected_gold_page_leaves_grades_standing(scored):
    import_text(scored, TWO_GRADES)
    before = grades_stage(scored).digest
    change_revenue_case(scored, source_page=1)
    assert grades_stage(scored).digest == before


def test_graders_who_work_at_once_lose_nothing(scored):
    def grade_all(session):
        for position in range(len(session.items)):
            session.choose(position, "incorrect", "")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(grade_all, [session_of(scored, grader=name) for name in "abcd"]))
    assert len(set(public_rows(scored))) == 4 * 7


def test_half_a_line_from_a_killed_writer_costs_no_grade(scored):
    import_text(scored, TWO_GRADES)
    with log_of(scored).open("ab") as log:
        log.write(b'{"name":"ad')
    assert len(public_rows(scored)) == 2
    session_of(scored, grader="bo").choose(0, "incorrect", "")
    assert len(public_rows(scored)) == 3


def test_a_damaged_line_is_named_and_not_passed_over(scored):
    import_text(scored, TWO_GRADES)
    log_of(scored).write_bytes(log_of(scored).read_bytes().replace(b'"incorrect"', b'"inc'))
    with pytest.raises(StoreError, match=r"Line 2 of .* is damaged"):
        grades_stage(scored)
