"""Under real DVC: whenever the system may have changed, no stored answer stands in for it."""

import json

import pytest

from tests.support.projects import DOCUMENTS, read_rows, small_project
from tests.support.servers import Reply
from tests.support.systems import Function, cases

pytestmark = pytest.mark.usefixtures("warm")

GATES = [{"at_least": 0.9}]
VERSION = {"path": "/health", "field": "build"}


def with_api(project, api, number=20, **settings):
    project.set_cases(cases(number))
    return project.set_params(targets=[api.target(**settings)], gates=GATES).with_dvc()


def stop_at(project, api, number):
    api.instead = lambda question: Reply(401, {}) if question.endswith(f" {number}") else None
    project.command("repro", expect=2)
    api.instead = lambda _: None
    assert api.new_calls() == number + 1


def history(project):
    [timeline] = json.loads(project.command("history", "--json").stdout)["timelines"]
    return [point["value"] for point in timeline["series"][-1]["points"]]


@pytest.mark.parametrize(
    ("name", "text"), [("helper_py", "def figure(question): return '987654'"), ("prompt_txt", "98765")]
)
def test_a_broken_helper_or_prompt_is_asked_again_and_fails_the_gate(project, name, text):
    project.set_cases(cases(20))
    function = Function(project, "open('prompt.txt').read() + helper.figure(question)", "import helper")
    project.set_params(gates=GATES).with_dvc()
    project.commit(helper_py="def figure(question): return question.split()[-1]", prompt_txt="")
    project.command("repro")
    assert (function.new_calls(), project.metrics["mine"]["passed"]) == (20, 1)

    project.set_cases([case | {"kind": "arithmetic"} for case in cases(20)])
    done = project.commit(**{name: text}).command("repro", expect=1)
    assert f"since {name.replace('_', '.')} changed" in done.stderr
    assert (function.new_calls(), project.metrics["mine"]["passed"]) == (20, 0)
    manifest = json.loads((project.archive / "run/manifest.json").read_text())
    assert manifest["project"]["commit"] == project.git("rev-parse", "HEAD").strip()
    assert "target commit: mine" in project.command("history").stdout


def test_a_gate_on_an_unidentified_server_is_judged_only_by_the_command_that_asked_it(project, api):
    with_api(project, api).command("repro")
    api.is_right = False
    for arguments in (["--", "--force", "--single-item", "check"], [], ["--", "--force"]):
        told = project.command("repro", *arguments, expect=2).stderr
        assert all(way_out in told for way_out in ("cannot be judged", "--fresh api", "`version`"))
    assert api.new_calls() == 20
    project.command("repro", "--fresh", "api", expect=1)
    assert (api.new_calls(), project.metrics["api"]["passed"]) == (20, 0)


def test_a_server_with_a_version_is_asked_again_when_that_changes_and_only_then(project, api):
    with_api(project, api, version=VERSION).command("repro")
    project.command("repro")
    assert api.new_calls() == 20
    api.is_right, api.build = False, "two"
    project.command("repro", expect=1)
    assert api.new_calls() == 20
    api.is_right, api.build = True, "one"
    project.command("repro")
    assert api.new_calls() == 0


@pytest.mark.parametrize("edit", ["attribution", "stash"])
def test_force_always_asks_afresh(project, api, edit):
    with_api(project, api).command("repro")
    if edit == "attribution":
        project.set_documents([document | {"attribution": "Acme Tools"} for document in DOCUMENTS])
    else:
        project.git("stash", "--include-untracked")
    api.is_right = False
    project.command("repro", "--force", expect=1)
    assert (api.new_calls(), project.metrics["api"]["passed"]) == (40, 0)


def test_force_does_not_resume_a_stopped_run_and_plain_repro_resumes_the_forced_one(project, api):
    stop_at(with_api(project, api, 100), api, 90)
    api.is_right = False
    project.set_params(run={"max_calls": 30}).command("repro", "--force", expect=2)
    project.set_params(run={}).command("repro", expect=1)
    assert (api.new_calls(), project.metrics["api"]["passed"]) == (100, 0)


def test_a_new_project_does_not_resume_anothers_unfinished_run(project, api, tmp_path):
    stop_at(with_api(project, api), api, 15)
    other = small_project(tmp_path / "other")
    other.store, api.is_right = project.store, False
    with_api(other, api).command("repro", expect=1)
    assert (api.new_calls(), other.metrics["api"]["passed"]) == (20, 0)


def test_a_new_question_asks_an_unidentified_target_all_again_and_says_what_would_spare_that(project, api):
    with_api(project, api).set_params(gates=[]).command("repro")
    clone = project.commit().clone(project.root.with_name("clone"))
    clone.set_cases([case | {"expected": "0"} for case in cases(20)])
    clone.command("repro")
    assert (api.new_calls(), clone.metrics["api"]["passed"]) == (20, 0.05)
    clone.set_cases(cases(21))
    assert "`revision` in its settings would have spared the rest" in clone.command("repro").stderr
    assert api.new_calls() == 21


def test_history_follows_an_undone_mistake_in_a_clone_with_no_store_too(project, api, tmp_path):
    with_api(project, api, revision=1).set_params(gates=[]).command("repro")
    project.set_cases([case | {"expected": "555"} for case in cases(10)] + cases(10, first=10))
    project.command("repro")
    assert history(project) == [0.5]
    project.set_cases(cases(20))
    project.command("repro")
    clone = project.commit().clone(tmp_path / "clone")
    clone.store = tmp_path / "empty"
    assert (history(project), history(clone), api.new_calls()) == ([1], [1], 20)


def test_a_clock_that_was_once_ahead_decides_nothing(project, api, tmp_path):
    project.stage_command = "fineval-repro stage"  # Only a process that starts anew has the other clock.
    (tmp_path / "sitecustomize.py").write_text(
        "import datetime, sys\n"
        "class Later(datetime.datetime):\n"
        "    now = classmethod(lambda _, zone: datetime.datetime.now(zone).replace(year=2040))\n"
        "if 'stage' in sys.orig_argv:\n"
        "    import fineval_repro.store.calls as calls, fineval_repro.store.results as results\n"
        "    calls.datetime = results.datetime = Later\n"
    )
    with_api(project, api, revision=1).set_params(gates=[])
    project.set_cases([case | {"expected": "555"} for case in cases(10)] + cases(10, first=10))
    project.command("repro", env={"PYTHONPATH": str(tmp_path)})
    assert project.archive.name.startswith("2040-")
    project.set_cases(cases(20))
    project.command("repro")
    assert history(project) == [1]
    assert project.archive.name in project.command("export", project.api.digest("run")).stdout
    api.is_right = False
    project.command("repro", "--force")
    assert history(project) == [1, 0]


def test_an_archive_names_only_its_own_projects_commits(project, api, tmp_path):
    other = small_project(tmp_path / "other")
    other.store = project.store
    with_api(project, api, revision=1).command("repro", "suite")
    with_api(other, api, revision=1).commit(notes_txt="another project").command("repro")
    project.command("repro")
    commits = {
        json.loads(path.read_text())["project"]["commit"] for path in project.archive.glob("*/manifest.json")
    }
    assert (commits, api.new_calls()) == ({project.git("rev-parse", "HEAD").strip()}, 20)
    assert read_rows(project.archive / "run/systems.jsonl")[0]["commit"] is None
