"""Under real DVC: a grade, or a judge's verdict, follows its answer into every run that has it."""

import re

import pytest

from tests.support.projects import DOCUMENTS, read_rows, small_project
from tests.support.systems import cases

pytestmark = pytest.mark.usefixtures("warm")

GRADES = "id,target,grader,verdict,decision\nc1,api,ada,incorrect,\nc2,api,ada,correct,\nc2,api,bo,,reject\n"


def graded(project, api):
    project.set_cases(cases(5))
    project.set_params(targets=[api.target(revision=1)]).with_dvc().command("repro")
    (project.root.parent / "grades.csv").write_text(GRADES)
    project.command("review", "--import", project.root.parent / "grades.csv")
    return project


def published(project, *arguments):
    project.command("repro", *arguments)
    rows = [row for path in sorted(project.archive.glob("grades/*.jsonl")) for row in read_rows(path)]
    return [(row["case_id"], row.get("target"), row.get("verdict", row.get("accepted"))) for row in rows]


def test_grades_survive_an_attribution_a_target_a_clone_and_new_names(project, api, tmp_path):
    expected = [("c1", "api", "incorrect"), ("c2", "api", "correct"), ("c2", "api", False)]
    graded(project, api).set_documents([document | {"attribution": "Acme Tools"} for document in DOCUMENTS])
    assert published(project) == expected
    project.set_params(targets=[{"name": "bm25", "kind": "bm25"}, api.target(revision=1)])
    assert published(project) == expected
    clone = project.commit().clone(tmp_path / "clone")
    clone.set_cases([case | {"id": case["id"].upper()} for case in cases(5)])
    clone.set_params(targets=[api.target(name="new", revision=1)])
    assert published(clone) == [(case.upper(), "new", choice) for case, _, choice in expected]
    assert api.new_calls() == 5


def test_a_grade_follows_the_same_answer_into_a_fresh_run_and_no_other_answer(project, api):
    graded(project, api)
    api.instead = lambda question: {"answer": "Another answer."} if question.endswith(" 2") else None
    assert published(project, "--force") == [("c1", "api", "incorrect")]
    assert api.new_calls() == 10


def test_grades_count_only_in_their_own_project(project, api, tmp_path):
    other = small_project(tmp_path / "other")
    other.store = graded(project, api).store
    other.set_cases(cases(5))
    assert published(other.set_params(targets=[api.target(revision=1)]).with_dvc()) == []
    assert api.new_calls() == 5


def test_a_judges_verdict_is_paid_for_once_and_counts_while_the_judge_is_named(project, api, tmp_path):
    def verdicts(workspace):
        workspace.command("repro")
        rows = [row for path in workspace.archive.glob("judge/*.jsonl") for row in read_rows(path)]
        return {row["case_id"]: row[row["in_order"]] for row in rows}

    def judge(prompt):
        choice = "A" if re.search(r'"answer_a": "\d+"', prompt) else "B"
        return {"choices": [{"message": {"content": choice}}]} if "answer_a" in prompt else None

    api.instead = judge
    targets = [api.target(revision=1), {"name": "lexical", "kind": "lexical"}]
    project.set_cases(cases(5))
    project.set_params(targets=targets, judge={"url": api.server.url, "model": "judge"}).with_dvc()
    assert verdicts(project) == {}
    project.command("judge")
    assert (verdicts(project), api.new_calls()) == ({f"c{n}": "api" for n in range(5)}, 5 + 10)

    clone = project.commit().clone(tmp_path / "clone").set_params(targets=targets[::-1])
    clone.set_cases(cases(6))
    assert (verdicts(clone), api.new_calls()) == ({f"c{n}": "api" for n in range(5)}, 1)
    clone.command("judge")
    assert (len(verdicts(clone)), api.new_calls()) == (6, 2)
    assert verdicts(clone.set_params(judge=None)) == {}
