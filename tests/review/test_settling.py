from fineval_repro.analysis.people import summarize_people
from fineval_repro.analysis.verdicts import Verdicts
from fineval_repro.api.projects import graded_run
from fineval_repro.format.calls import CallId
from fineval_repro.format.grades import GRADE_DETAILS
from fineval_repro.review.session import Selection, Session
from tests.review.runs import (
    ANSWERS,
    captured,
    grades_stage,
    import_text,
    public_rows,
    record,
    session_of,
    settling,
)

DISPUTE = "id,verdict,grader\nstaff,correct,ada\nstaff,correct,al\nstaff,incorrect,bo\nrevenue,correct,bo\n"


def test_a_settled_dispute_outranks_the_majority_keeps_its_grades_and_verifies(scored):
    import_text(scored, DISPUTE, target="north-system")
    session = settling(scored, grader="ada")
    assert [item.case_id for item in session.items] == ["staff"]
    session.choose(0, "incorrect", "")
    assert [row[4:] for row in public_rows(scored) if row[0] == "staff"] == [
        ("correct",), ("correct",), ("incorrect",), ("incorrect", True),
    ]  # fmt: skip
    assert (settling(scored).items, settling(scored, grader="ada").done) == ([], {0})
    assert "no open disputes" in scored.command("review", "--pass", "disputes", "--grader", "cy").stderr
    scored.stages("export")
    run = captured(scored)[0].with_results(grades_stage(scored))
    assert (
        Verdicts.of(run).graded(run.scores[run.row(CallId("staff", "north-system", 1))]).best == "incorrect"
    )
    scored.command("verify", scored.archive)


def test_a_models_grades_are_offered_with_their_reasons(scored):
    text = "id,verdict,by,note\nstaff,incorrect,model,too few\nrevenue,correct,person,\n"
    import_text(scored, text, target="north-system", grader="x")
    session = settling(scored, "model")
    assert (len(session.items), session.earlier(0)) == (1, [("x", "model", "incorrect", "too few", False)])


def test_the_projects_own_model_is_checked_without_asking_it_again(project, server, monkeypatch):
    server.respond = lambda _: {"choices": [{"message": {"content": "Too few.\n\nFinal verdict: incorrect"}}]}
    record(project, ANSWERS, score={"model": {"url": server.url, "model": "grader-1", "cases": "all"}})
    asked = len(server.requests)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("FINEVAL_STORE", str(project.store))
    session = Session(*graded_run(), Selection("grade", settle="model"), "cy")
    assert (len(session.items), session.earlier(0)[0][:3]) == (7, ("grader-1", "model", "incorrect"))
    assert len(server.requests) == asked


def test_one_who_saw_a_key_with_another_targets_answer_is_counted_in_both_passes(scored):
    text = "id,target,verdict,decision\nstaff,north-system,correct,\nstaff,south-system,,reject\n"
    import_text(scored, text, grader="ada")
    assert summarize_people(captured(scored)[0].with_results(grades_stage(scored))).both_passes == 1


def test_a_preference_and_its_later_note_reach_the_grades_stage(scored):
    session = session_of(scored, "preference")
    session.choose(0, "tie", "")
    session.write_note(0, "both vague")
    assert [row[-1] for row in public_rows(scored, "preference")] == ["tie"]
    assert [each.value.note for each in grades_stage(scored).openings(GRADE_DETAILS)] == ["both vague"]
