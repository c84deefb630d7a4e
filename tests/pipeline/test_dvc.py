"""The pipeline under real DVC and git."""

import json
import shutil

import pytest

from fineval_repro.errors import InputError, StoreError
from tests.support.json_api import json_api
from tests.support.projects import CASES, DOCUMENTS, contents

MARKER = "zq7marker"
KEY = "sk-test-4f9a1c77e2"


def test_only_what_a_change_affects_runs_again_and_nothing_is_overwritten(project):
    with json_api(lambda *_: {"answer": "$410 million"}) as api:
        project.set_params(
            targets=[{"name": "api", "kind": "http", "url": api.url, "revision": 1}]
        ).with_dvc()
        assert len(project.stages_that_run()) == 9
        stored, published = contents(project.store / "stages"), contents(project.root / "runs")
        project.git("commit", "--allow-empty", "--message", "Another commit")
        assert project.stages_that_run() == ["plan"]

        project.set_params(export={"publish": ["questions"]})
        assert project.stages_that_run() == ["plan", "export", "check"]

        project.set_cases([CASES[0] | {"expected": "$411 million"}, *CASES[1:]])
        assert project.stages_that_run() == ["plan", "suite", "score", "export", "check"]

        (project.root / "dvc.lock").unlink()
        assert "reuses stored calls" in project.dvc("repro").stderr

        project.set_params(run={"repaets": 1})
        assert "run.repaets: not a known field" in project.command("repro", expect=2).stderr
        project.set_params(run={"concurrency": 2}, gates=[{"measure": "passed", "at_least": 0.99}])
        assert project.stages_that_run(expect=1) == ["plan", "check"]
    assert len(api.requests) == len(CASES)
    assert stored.items() <= contents(project.store / "stages").items()
    assert published.items() <= contents(project.root / "runs").items()
    assert len(list((project.root / "runs").iterdir())) == 3


def test_a_new_attribution_calls_no_target_and_is_no_new_run_but_force_is(project):
    with json_api(lambda *_: {"answer": "$410 million"}) as api:
        project.set_params(targets=[{"name": "api", "kind": "http", "url": api.url}]).with_dvc()
        project.command("repro")
        project.set_documents([document | {"attribution": "Acme Tools"} for document in DOCUMENTS])
        project.command("repro")
        assert "Acme Tools" in (project.archive / "summary.md").read_text()
        assert len(api.requests) == len(CASES)
        project.command("repro", "--force")
        assert len(api.requests) == 2 * len(CASES)
    (timeline,) = json.loads(project.command("history", "--json").stdout)["timelines"]
    assert [run["exports"] for run in timeline["runs"]] == [2, 1]


def marked_reply(request, headers):
    """A marker in every string, key, header and error, and an echo of the request's secret."""
    echo = {MARKER: MARKER, "echo": headers["Authorization"], "data_dir": f"/home/{MARKER}/data"}
    if "employed" in request["question"]:
        return 500, {f"X-{MARKER}": MARKER}, echo
    fields = ("document_id", "excerpt", "chunk_id", "section", "section_title", "label")
    citations = [dict.fromkeys(fields, MARKER), dict.fromkeys(fields, MARKER) | {"document_id": "acme-2023"}]
    trace = [{"tool": MARKER, "arguments": {MARKER: MARKER}}]
    strings = dict.fromkeys(("answer", "model", "system_fingerprint", "finish_reason"), MARKER)
    return 200, {f"X-{MARKER}": MARKER}, echo | strings | {"citations": citations, "trace": trace}


def test_nothing_that_a_target_says_and_no_secret_reaches_the_project(project):
    with json_api(marked_reply) as api:
        mapping = {name: name for name in ("system_fingerprint", "finish_reason")}
        target = {"name": "api", "kind": "http", "url": api.url, "response": mapping}
        project.set_params(targets=[target | {"headers": {"Authorization": "Bearer {env.API_KEY}"}}])
        done = project.with_dvc().command("repro", env={"API_KEY": KEY})
    written = contents(project.root)
    assert {"dvc.lock", "metrics.json", "work/run/manifest.json"} <= written.keys()
    assert [name for name, data in written.items() if MARKER.encode() in data] == []
    assert any(MARKER.encode() in data for data in contents(project.store).values())
    everywhere = {**written, **contents(project.store), "output": (done.stdout + done.stderr).encode()}
    assert [name for name, data in everywhere.items() if KEY.encode() in data] == []


def test_results_without_their_store_fail_clearly(project):
    project.run_until("fetch")
    shutil.rmtree(project.store)
    with pytest.raises(StoreError, match="Set FINEVAL_STORE"):
        project.stages("plan")


def test_a_deleted_archive_is_exported_again(project):
    shutil.rmtree(project.run_until("export").archive)
    assert not project.stages("plan").api.has_result("export")


def test_a_store_inside_the_project_is_refused(project):
    project.store = project.root / "store"
    with pytest.raises(InputError, match="inside the project"):
        project.stages("plan")
