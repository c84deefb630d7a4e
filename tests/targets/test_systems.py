"""What makes a server or a model the same system."""

import pytest

from fineval_repro.errors import TargetError
from fineval_repro.targets.kinds import find_systems
from tests.support.systems import cases
from tests.targets.driving import answers, files_holding

VERSION = {"path": "/health", "field": "build"}


@pytest.mark.parametrize(
    ("settings", "is_part"),
    [
        ({"headers": {"X-Tenant": "{env.VALUE}"}}, True),
        ({"request": {"question": "{question}", "prompt": "Be {env.VALUE}."}}, True),
        ({"headers": {"Authorization": "Bearer {env.VALUE}"}}, False),
        ({"request": {"question": "{question}", "api_key": "{env.VALUE}"}}, False),
    ],
)
def test_a_variable_is_part_of_the_system_unless_it_is_a_secret(project, api, monkeypatch, settings, is_part):
    project.set_params(targets=[api.target(revision=1, **settings)])
    for value, asked in (("Quillon", 4), ("Bramwell", 4 * is_part), ("Quillon", 0)):
        monkeypatch.setenv("VALUE", value)
        project.run_until("run")
        assert api.new_calls() == asked
    assert files_holding("Quillon", project.store, project.root) == []


@pytest.mark.parametrize(
    ("host", "identified"),
    [("api.example.com", True), *((host, False) for host in ("localhost", "127.0.0.2", "[::1]", "0.0.0.0"))],
)
def test_a_model_is_identified_by_its_settings_unless_it_is_on_this_machine(project, host, identified):
    api = project.set_params(
        targets=[{"name": "m", "kind": "openai", "url": f"http://{host}/v1", "model": "m"}]
    ).api
    [system] = find_systems(api.settings.targets, api.context, dict)
    assert (system.why_unidentified() is None) == identified


@pytest.mark.parametrize("budget", [None, 5])
def test_answers_given_while_the_version_changed_are_not_used_after_a_rollback(project, api, budget):
    def deploy(question):
        if question.endswith(" 2"):
            api.build, api.is_right = "two", False

    api.instead = deploy
    project.set_cases(cases(1))
    project.set_params(targets=[api.target(version=VERSION)], run={"max_calls": budget}).run_until("run")
    project.set_cases(cases(8))
    with pytest.raises(TargetError, match="max_calls" if budget else "version of api changed"):
        project.run_until("run")
    api.instead, api.build, api.is_right = lambda _: None, "one", True
    api.new_calls()
    assert [answer.text for answer in answers(project.set_params(run={}).run_until("run"))] == list(
        "01234567"
    )
    assert api.new_calls() == 7


def test_an_unidentified_target_never_falls_back_to_answers_that_were_asked_for_again(project, api):
    project.set_cases(cases(4))
    project.set_params(targets=[api.target()]).run_until("run")
    api.is_right = False
    project.set_cases(cases(3))
    project.run_until("ingest").afresh("run")
    project.set_cases(cases(4))
    assert {answer.text for answer in answers(project.run_until("run"))} == {"987654"}


@pytest.mark.parametrize(
    ("version", "told"),
    [
        (VERSION | {"field": "absent"}, "has no version at `absent`"),
        (VERSION | {"path": "/no"}, "GET /no: HTTP 404"),
    ],
)
def test_a_version_that_cannot_be_read_stops_before_any_call(project, api, version, told):
    with pytest.raises(TargetError, match=told):
        project.set_params(targets=[api.target(version=version)]).run_until("run")
    assert api.new_calls() == 0


def test_a_checkout_is_known_by_its_content_whether_that_is_committed_or_not(project, api):
    def calls():
        project.run_until("run")
        return api.new_calls()

    project.set_params(targets=[api.target(checkout=".")]).with_dvc().commit(app_py="one", gone_py="")
    assert calls() == 4
    (project.root / "app.py").write_text("two")
    (project.root / "gone.py").rename(project.root / "new é.py")
    assert calls() == 4
    project.commit()
    assert calls() == 0
    project.git("checkout", "HEAD~", "--no-overlay", "--", "*.py")
    assert calls() == 0
