import json

import pytest

from fineval_repro import api as fineval
from fineval_repro.errors import InputError, TargetError
from fineval_repro.format.calls import SYSTEMS
from tests.support.projects import contents, read_rows
from tests.support.servers import Reply
from tests.support.systems import Function, cases


def tried(project, *cases, **options):
    with project.entered():
        return fineval.try_cases(cases, **options).rows()


def needs(project, **options):
    with project.entered():
        return [(need.calls_stored, need.calls_needed, need.because) for need in fineval.status(**options)]


def test_cases_are_chosen_by_id_segment_limit_and_last_miss(project, mine):
    (project.root / "prompt.txt").write_text("careless")
    before = contents(project.root)
    assert [row["case_id"] for row in tried(project, "c7,c2", "kind=arithmetic", limit=3)] == [
        "c2",
        "c7",
        "c9",
    ]
    assert contents(project.root) == before
    with pytest.raises(InputError, match="did you mean 'kind=arithmetic'"):
        tried(project, "kind=arithmetc")
    with pytest.raises(InputError, match="no such run"):
        tried(project, failed=True)
    project.run_until()
    (project.root / "prompt.txt").write_text("careful")
    rows = tried(project, failed=True)
    assert [(r["case_id"], r["verdict_before"], r["passed"]) for r in rows] == [
        (f"c{n}", "incorrect", True) for n in (0, 3, 6, 9)
    ]
    assert "missed none" in project.command("try", "--failed", "--case", "c1").stderr


def test_another_answer_replaces_none_and_is_counted_in_the_archive(project, api):
    project.set_cases(cases(3))
    project.set_params(targets=[api.target(revision=1)])
    api.is_right = False
    project.run_until("score")
    api.is_right = True
    assert [row["passed"] for row in tried(project, "c1", fresh=True)] == [True]
    assert [row["passed"] for row in tried(project, "c1")] == [False]
    project.run_until()
    assert (api.new_calls(), project.metrics["api"]["passed"]) == (4, 0)
    assert read_rows(project.archive / SYSTEMS.path)[0]["other_calls"] == 1


@pytest.mark.parametrize("kind", ["http", "python"])
def test_an_unidentified_target_is_always_asked_afresh_and_no_run_takes_those_answers(project, api, kind):
    project.set_cases(cases(3))
    system = api if kind == "http" else Function(project, "os.system('true') or question[-1]", "import os")
    if kind == "http":
        project.set_params(targets=[api.target()])
    for _ in range(2):
        assert [row["passed"] for row in tried(project, limit=2)] == [True, True]
        assert system.new_calls() == 2
    project.run_until()
    assert system.new_calls() == 3
    tried(project, limit=2)
    project.run_until()
    assert system.new_calls() == 2
    assert "may be out of date" in needs(project)[0][2]


def test_a_failure_in_a_trial_is_shown_and_never_stands_in_a_run(project, api):
    project.set_cases(cases(3))
    project.set_params(targets=[api.target(revision=1)], run={"retries": 0})
    api.instead = lambda question: Reply(500, {}) if question.endswith("1") else None
    assert [row["error"] for row in tried(project)] == [None, "HTTP 500", None]
    api.instead = lambda _: None
    assert needs(project) == [(2, 1, "since those failed or timed out")]
    assert project.run_until().metrics["api"]["passed"] == 1


def test_a_target_that_keeps_failing_stops_the_trial(project, api):
    project.set_cases(cases(30))
    project.set_params(targets=[api.target()], run={"retries": 0})
    api.instead = lambda _: Reply(404, {"detail": "no such page"})
    with pytest.raises(TargetError, match="no such page"):
        tried(project)
    assert api.new_calls() == 5


def test_one_case_shows_the_raw_reply_and_a_corrected_mapping_costs_no_call(project, api):
    project.set_cases(cases(2))
    project.set_params(targets=[api.target(revision=1, response={"answer": "result"})])
    told = project.command("try", "--case", "c1").stdout
    assert '"wrapped": {"text": "1"}' in told
    assert "no text at `result`" in told
    project.set_params(targets=[api.target(revision=1, response={"answer": "wrapped.text"})])
    (row,) = map(json.loads, project.command("try", "--case", "c1", "--json").stdout.splitlines())
    assert (row["answer"], row["verdict"], api.new_calls()) == ("1", "correct", 1)


def test_only_the_chosen_target_is_reached(project, api):
    absent = {"name": "absent", "kind": "http", "url": "{env.NOT_SET_HERE}"}
    project.set_params(targets=[absent, {"name": "lexical", "kind": "lexical"}])
    assert {row["target"] for row in tried(project, targets=["lexical"])} == {"lexical"}
    with pytest.raises(InputError, match="There are absent, lexical"):
        tried(project, targets=["lexcal"])


def test_an_answer_cannot_steer_the_terminal(project):
    Function(project, r"'\x1b[2J one\ntwo'")
    assert "\x1b" not in project.command("try").stdout + project.command("try", "--limit", 1).stdout


def test_status_names_what_changed_and_prices_earlier_tokens_at_todays_rates(project, api):
    project.set_cases(cases(4))
    model = {"name": "m", "kind": "openai", "url": api.server.url, "model": "small", "revision": 1}
    project.set_params(targets=[model])
    assert needs(project) == [(0, 4, "since it has not been asked yet")]
    project.run_until()
    assert needs(project) == [(4, 0, None)]
    assert needs(project, force=True) == [(0, 4, "as asked")]
    project.set_cases(cases(6))
    assert needs(project) == [(4, 2, "since it has not been asked those yet")]
    project.set_params(targets=[model | {"model": "large", "prices": {"input": 100, "output": 1000}}])
    assert (
        "6 to make for about $1.20, since model (small to large) changed" in project.command("status").stdout
    )
    assert api.new_calls() == 4


def test_a_new_build_is_named_without_its_own_words_reaching_the_project(project, api):
    project.set_cases(cases(2))
    project.set_params(targets=[api.target(version={"path": "/health", "field": "build"})])
    for api.build in ("zq7build1", "zq7build2"):
        because = needs(project)[0][2]
        project.run_until()
    assert because == "since its version changed"
    assert not any(b"zq7build" in data for data in contents(project.root).values())
