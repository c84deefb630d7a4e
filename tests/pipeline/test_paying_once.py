"""Under real DVC, with 30 cases and an identified target: no answer is paid for twice."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import threading

import pytest

from tests.support.projects import contents, read_rows
from tests.support.systems import Function, cases

pytestmark = pytest.mark.usefixtures("warm")

CASES = cases(30)


@pytest.fixture
def repro(project, api):
    """Runs `repro` after any change of settings, and gives the number of calls that it made."""

    def run(workspace=project, expect=0, **params):
        if params:
            workspace.set_params(**params)
        workspace.command("repro", expect=expect)
        return api.new_calls()

    project.set_cases(CASES)
    project.set_params(targets=[api.target(revision=1)]).with_dvc()
    return run


def test_only_new_questions_are_asked(project, repro):
    assert repro() == 30
    project.set_cases([CASES[0] | {"question": "Whatt is figure 0"}, *CASES[1:]])
    assert repro() == 1
    project.set_cases(cases(35))
    assert (repro(), project.metrics["api"]["passed"]) == (5, 1)


def test_a_second_target_and_more_repeats_add_only_their_own_calls(api, repro):
    assert repro() == 30
    assert repro(run={"repeats": 3}) == 60
    assert repro(run={}, targets=[api.target(name="other", revision=2), api.target(revision=1)]) == 30


def test_equal_targets_and_equal_questions_get_calls_of_their_own(project, api, repro):
    assert repro() == 30
    project.set_cases([*CASES, CASES[0] | {"id": "again"}])
    assert repro(targets=[api.target(revision=1), api.target(name="twin", revision=1)]) == 32
    times = [row["captured_at"] for row in read_rows(project.archive / "run/captures.jsonl")]
    assert len(set(times)) == 62


def test_order_ids_and_names_are_no_part_of_a_call(project, api, repro):
    assert repro() == 30
    project.set_cases([case | {"id": f"new-{case['id']}"} for case in reversed(CASES)])
    assert repro(targets=[api.target(name="renamed", revision=1)]) == 0
    assert project.metrics["renamed"]["passed"] == 1


def test_a_corrected_mapping_expectation_or_price_calls_nothing(project, api, repro):
    model = {"name": "model", "kind": "openai", "url": api.server.url, "model": "m", "revision": 1}
    assert repro(targets=[api.target(revision=1, response={"answer": "usage.prompt_tokens"}), model]) == 60
    assert project.metrics["api"]["passed"] == 0
    wrong = api.target(revision=1, response={"answer": "wrapped.text"}, expect={"usage.prompt_tokens": 1})
    assert repro(targets=[wrong, model], expect=2) == 0
    corrected = [
        wrong | {"expect": {"usage.prompt_tokens": 1000}},
        model | {"prices": {"input": 2, "output": 10}},
    ]
    assert repro(targets=corrected, run={"retries": 3, "timeout": 5}) == 0
    assert (project.metrics["api"]["passed"], project.metrics["model"]["cost_usd"]) == (1, 0.003)


def test_replies_that_a_wrong_mapping_could_not_read_are_not_asked_for_again(api, repro):
    assert repro(targets=[api.target(revision=1, response={"answer": "text"})], expect=2) == 5
    assert repro(targets=[api.target(revision=1)]) == 25


def test_a_longer_timeout_asks_again_only_what_timed_out(project, api, repro):
    released = threading.Event()
    api.instead = lambda question: question.endswith((" 3", " 17")) and released.wait(60) and None
    assert (repro(run={"timeout": 1, "retries": 0}), project.metrics["api"]["errors"]) == (
        30,
        round(2 / 30, 6),
    )
    released.set()
    assert repro(run={"timeout": 0.9, "retries": 2}) == 0
    assert (repro(run={"timeout": 30}), project.metrics["api"]["passed"]) == (2, 1)


def test_going_back_to_earlier_settings_or_another_branch_calls_nothing(project, api, repro):
    assert repro() == 30
    first = project.commit().archive
    assert repro(targets=[api.target(revision=1, top_k=2)]) == 30
    assert (repro(targets=[api.target(revision=1)]), project.archive) == (0, first)
    project.commit().git("switch", "--create", "other")
    assert repro(targets=[api.target(revision=1, top_k=2)]) == 0
    project.commit().git("switch", "-")
    assert (repro(), project.archive) == (0, first)


def test_cleaning_cloning_and_a_readme_edit_call_nothing_and_give_the_same_archive(project, repro, tmp_path):
    assert repro() == 30
    first = contents(project.root / "runs")
    project.git("clean", "-xfd")
    assert (repro(), contents(project.root / "runs")) == (0, first)
    project.commit(README_md="More words.")
    assert (repro(), repro(project.clone(tmp_path / "clone"))) == (0, 0)
    assert contents(tmp_path / "clone/runs") == first


def test_a_checkout_of_the_project_itself_leaves_out_the_evaluations_own_files(project, api, repro):
    (project.root / "server.py").write_text("one")
    assert repro(targets=[api.target(checkout=".")]) == 30
    project.commit(README_md="More words.")
    assert project.stages_that_run() == ["plan"]
    project.set_cases(cases(31))
    assert repro(gates=[{"at_least": 0.9}]) == 1
    project.commit(server_py="two")
    assert repro() == 31


def test_a_function_is_not_asked_again_in_a_clone_or_after_an_unrelated_edit(project, tmp_path):
    project.set_cases(CASES)
    function = Function(project, "PROMPT + question.split()[-1]", "PROMPT = open('prompt.txt').read()")
    project.with_dvc().commit(prompt_txt="").command("repro")
    clone = project.commit(README_md="More words.", unused_py="pass").clone(tmp_path / "deeper/clone")
    shutil.rmtree(project.root)
    clone.set_cases(cases(31))
    clone.command("repro")
    assert function.new_calls() == 31


def test_queued_experiments_over_k_call_nothing(project, api, repro):
    assert repro(score={"k": 3}) == 30
    project.commit()
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "FINEVAL_STORE": str(project.store)}

    def dvc(*arguments):
        command = [sys.executable, "-m", "dvc", *arguments]
        return subprocess.run(
            command, cwd=project.root, env=environment, check=True, capture_output=True
        ).stdout

    dvc("exp", "run", "--queue", "-S", "score.k=1,5")
    dvc("exp", "run", "--run-all")
    [_, committed] = json.loads(dvc("exp", "show", "--json"))
    results = [experiment["revs"][0]["data"] for experiment in committed["experiments"]]
    assert sorted(each["params"]["params.yaml"]["data"]["score"]["k"] for each in results) == [1, 5]
    assert len(list(project.store.glob("scores/*/*.log"))) == 3
    assert api.new_calls() == 0
