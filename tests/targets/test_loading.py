"""Loading a corpus into an API: the Equity Copilot, by the settings of the bundled example alone."""

import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import yaml

from fineval_repro.errors import InputError, TargetError
from fineval_repro.files import bundled
from fineval_repro.format.calls import DOCUMENT_MAPS, SYSTEMS
from tests.support.projects import DOCUMENTS, read_rows, small_project
from tests.support.servers import ANSWER, HANG_UP, Reply
from tests.targets.copilot import DATA_DIR, Copilot
from tests.targets.driving import answers, captures, errors, exchanges, files_holding, stage_process, use_api

TITLES = [document["document_id"] for document in DOCUMENTS]
STARTED = {
    "url": "http://127.0.0.1:{port}/research/chat",
    "start": [sys.executable, "-B", "-m", "tests.targets.copilot", "{port}", "{state}"],
    "start_environment": {"PYTHONPATH": str(Path(__file__).parents[2])},
}


def copilot_settings(server=None, **changes):
    settings = yaml.safe_load(bundled("examples/september-2026/params.yaml").read_text())["targets"][0]
    standing = {"url": server and f"{server.url}/research/chat", "start": [], "checkout": None}
    return settings | standing | changes


@pytest.fixture
def copilot(project, server):
    server.respond = Copilot()
    project.set_params(targets=[copilot_settings(server)])
    return server.respond


def at_second_upload(server, copilot, fault):
    """`fault` is given the request, once, and decides whether the server stores it."""

    def respond(request):
        if not request.path.endswith("/documents") or len(copilot.titles) != 1:
            return copilot(request)
        server.respond = copilot
        return fault(request)

    server.respond = respond


def commit(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "app.py").write_text(text)
    for command in ("init -q", "add .", "commit -qm Change"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True)


def test_the_copilot_is_loaded_asked_and_exported_by_configuration_alone(project, copilot):
    project.run_until()
    assert copilot.titles == TITLES
    first = captures(project)[0]
    assert (first.citations[0].document_id, first.model) == ("acme-2023", "local-deterministic-grounded-v1")
    assert (first.usage.input_tokens, first.usage.cost_usd) == (40, 0)
    for chosen_by_the_server in (DATA_DIR, copilot.state["documents"][0]["id"]):
        assert files_holding(chosen_by_the_server, project.root) == []


def test_a_server_that_stays_up_is_loaded_once_for_all_targets_and_gains_only_new_documents(
    project, server, copilot
):
    retrieval = copilot_settings(
        name="retrieval",
        url=f"{server.url}/research/retrieve",
        request={"query": "{question}", "company_ids": "{company_ids}"},
        response={"answer": None, "citations": "results"},
        expect={},
    )
    project.run_until("ingest")
    project.set_params(targets=[copilot_settings(server, top_k=3), retrieval])
    project.set_documents(
        [*DOCUMENTS, DOCUMENTS[2] | {"document_id": "../new one", "text": "More on drivers."}]
    )
    project.run_until("run")
    assert copilot.titles == [*TITLES, "../new one"]
    assert copilot.state["documents"][-1]["file_path"] == f"{DATA_DIR}/___new_one.txt"
    assert errors(project) == [None] * 8
    assert answers(project)[1].citations[0].document_id == "acme-2023"


def test_a_server_that_is_not_empty_is_refused(project, copilot):
    copilot.add_company({"ticker": "DEMO", "name": "Seeded"})
    with pytest.raises(TargetError, match="company count is 1 where we have loaded 0"):
        project.run_until("ingest")
    assert copilot.titles == []


def test_an_upload_cut_short_by_a_kill_is_not_sent_twice(project, server, copilot):
    project.run_until("suite")
    stored, killed = threading.Event(), threading.Event()
    at_second_upload(server, copilot, lambda request: (copilot(request), stored.set(), killed.wait(60))[0])
    with stage_process(project, "ingest"):
        assert stored.wait(60)
    killed.set()
    project.command("stage", "ingest")
    assert copilot.titles == TITLES
    cited = {
        citation.document_id for capture in captures(project.stages("run")) for citation in capture.citations
    }
    assert cited == set(TITLES)


@pytest.mark.parametrize(
    ("arrives", "can_find"), [(True, True), (False, True), (False, False), (True, False)]
)
def test_a_retried_upload_makes_no_duplicate(project, server, copilot, arrives, can_find):
    settings = copilot_settings(server)
    if not can_find:
        del settings["ingest"]["document"]["find"]
    project.set_params(targets=[settings])
    at_second_upload(server, copilot, lambda request: (arrives and copilot(request), HANG_UP)[1])
    with pytest.raises(TargetError, match="did not take the document acme-2024"):
        project.run_until("ingest")
    if arrives and not can_find:
        with pytest.raises(TargetError, match="could make a duplicate"):
            project.stages("ingest")
        project.set_params(targets=[copilot_settings(server)])
    project.stages("ingest")
    assert copilot.titles == TITLES


def test_a_refused_upload_is_named_and_can_be_put_right(project, server, copilot):
    settings = copilot_settings(server)
    settings["ingest"]["document"]["document_types"] = {}
    project.set_params(targets=[settings])
    with pytest.raises(TargetError, match="acme-2023: HTTP 500"):
        project.run_until("ingest")
    project.set_params(targets=[copilot_settings(server)])
    project.run_until("ingest")
    assert copilot.titles == TITLES


def test_a_201_for_a_file_that_the_server_could_not_read_fails_every_time(project, server, copilot):
    at_second_upload(
        server, copilot, lambda request: Reply(201, copilot(request).body | {"status": "failed"})
    )
    for _ in range(2):
        with pytest.raises(TargetError, match="acme-2024, `status` is not 'ready'"):
            project.run_until("ingest")
    assert copilot.titles == TITLES[:2]


def test_a_server_emptied_after_ingest_is_noticed_and_loaded_afresh(project, server, copilot):
    project.run_until("ingest")
    server.respond = restarted = Copilot()
    with pytest.raises(TargetError, match="document count is 0"):
        project.stages("run")
    assert not project.api.has_result("ingest")
    assert errors(project.stages("ingest", "run")) == [None] * 4
    assert restarted.titles == TITLES


def test_a_run_resumes_on_a_server_that_had_to_be_loaded_again(project, server, copilot):
    project.set_params(run={"max_calls": 3})
    with pytest.raises(TargetError, match="max_calls"):
        project.run_until("run")
    server.respond = restarted = Copilot()
    project.set_params(run={})
    project.run_until()
    assert (copilot.state["chats"], restarted.state["chats"]) == (3, 1)
    assert captures(project)[0].citations[0].document_id == "acme-2023"


def test_a_changed_document_is_not_loaded_beside_its_old_text(project, copilot):
    project.run_until("ingest")
    project.set_documents([*DOCUMENTS[:2], DOCUMENTS[2] | {"text": "Bolt Freight employed 1,300 people."}])
    with pytest.raises(TargetError, match="holds bolt-2024 from another corpus"):
        project.run_until("ingest")


def test_a_commit_between_ingest_and_run_is_noticed(project, server, copilot, tmp_path):
    commit(tmp_path / "copilot", "one")
    project.set_params(targets=[copilot_settings(server, checkout="../copilot")])
    ingested = project.run_until("ingest").api.result("ingest").manifest.checkouts["copilot-local"]
    commit(tmp_path / "copilot", "two")
    assert "commit have changed" in project.command("stage", "run", expect=2).stderr
    blind = copilot_settings(server, checkout="../copilot")
    del blind["ingest"]["document"]["find"]
    with pytest.raises(TargetError, match="another commit"):
        project.set_params(targets=[blind]).run_until("ingest")
    assert copilot.state["chats"] == 0
    server.respond = Copilot()
    ran = project.stages("ingest", "run").api.result("run").manifest.checkouts["copilot-local"]
    assert (ran.state, ran.commit != ingested.commit) == ("clean", True)


def not_loaded(project):
    return read_rows(project.run_until().archive / SYSTEMS.path)[0].get("documents_not_loaded")


def test_a_colleague_uses_what_the_server_holds_and_the_archive_says_so(project, server, copilot, tmp_path):
    assert not_loaded(project) is None
    colleague = small_project(tmp_path / "colleague").set_params(targets=[copilot_settings(server)])
    colleague.set_documents(
        [*DOCUMENTS, {"document_id": "new", "company": "COG", "text": "Cog makes gears."}]
    )
    assert not_loaded(colleague) == 3
    assert copilot.titles == [*TITLES, "new"]
    assert captures(colleague)[0].citations[0].document_id == "acme-2023"


def test_an_edit_in_the_checkout_leaves_a_loaded_server_in_use(project, server, copilot, tmp_path):
    commit(tmp_path / "copilot", "one")
    project.set_params(targets=[copilot_settings(server, checkout="../copilot")]).run_until("ingest")
    commit(tmp_path / "copilot", "two")
    assert (not_loaded(project), copilot.titles) == (3, TITLES)


def test_a_document_that_the_server_lists_as_failed_is_not_used(project, server, copilot, tmp_path):
    project.run_until("ingest")
    copilot.state["documents"][1]["status"] = "failed"
    colleague = small_project(tmp_path / "colleague").set_params(targets=[copilot_settings(server)])
    with pytest.raises(TargetError, match="acme-2024, `status` is not 'ready'"):
        colleague.run_until("ingest")


UPLOAD = {"path": "/d", "request": {"name": "{document_id}", "text": "{text}"}}


def test_a_server_with_no_count_may_list_files_with_their_ids_elsewhere(project, server):
    listing = [{"file": "ACME-2023.txt", "uid": "u1"}, {"file": "other.txt", "uid": "u2"}]
    server.respond = lambda request: (
        listing if request.method == "GET" else {"id": request.json["name"], "ok": 1}
    )
    step = UPLOAD | {"expect": {"ok": 1}, "find": {"path": "/d", "name": "file", "id": "uid"}}
    use_api(project, server, ingest={"document": step}).run_until("ingest")
    assert [request.method for request in server.requests] == ["GET", "POST", "POST"]
    assert project.api.result("ingest").by_case(DOCUMENT_MAPS)["api"].ids["u1"] == "acme-2023"


@pytest.mark.parametrize(
    ("refusal", "settings"),
    [
        ({"code": 102, "message": "No room"}, {}),
        ({"id": "x", "success": False, "error": "No room"}, {}),
        ({"code": 102}, {"id": None, "expect": {"code": 0}}),
    ],
)
def test_an_upload_refused_inside_a_200_fails_and_is_sent_again(project, server, refusal, settings):
    server.respond = lambda request: (
        refusal if len(server.requests) == 2 else {"id": request.json["name"], "code": 0}
    )
    use_api(project, server, ingest={"document": UPLOAD | settings})
    with pytest.raises(TargetError, match="did not take a document: in its reply to acme-2024"):
        project.run_until("ingest")
    project.stages("ingest")
    assert [request.json["name"] for request in server.requests] == [*TITLES[:2], *TITLES[1:]]


def test_a_corrected_id_sends_nothing_twice(project, server):
    server.respond = lambda request: {"uid": request.json["name"]}
    with pytest.raises(TargetError, match="no ID at `id`"):
        use_api(project, server, ingest={"document": UPLOAD}).run_until("ingest")
    use_api(project, server, ingest={"document": UPLOAD | {"id": "uid"}}).run_until("ingest")
    assert [request.json["name"] for request in server.requests] == TITLES


def test_documents_without_a_company_are_named_before_any_is_sent(project, server, copilot):
    project.set_documents([*DOCUMENTS, {"document_id": "loose", "text": "A note on nobody in particular."}])
    with pytest.raises(InputError, match="loose"):
        project.run_until("ingest")
    assert server.requests == []


def test_json_uploads_are_waited_for_until_they_are_ready(project, server):
    def respond(request):
        polls = sum(earlier.path == request.path for earlier in server.requests)
        return {"state": "done" if polls > 1 else "queued"} if request.method == "GET" else ANSWER

    server.respond = respond
    ready = {"path": "/status/{id}", "expect": {"state": "done"}}
    document = {"path": "/d/{document_id}", "method": "PUT", "request": {"text": "{text}"}, "id": None}
    use_api(project, server, ingest={"document": document | {"ready": ready}}).run_until("ingest")
    assert server.requests[2].json == {"text": DOCUMENTS[2]["text"]}
    assert [request.path for request in server.requests[3:]] == [f"/status/{t}" for t in TITLES for _ in "12"]


def chats_and_process(project):
    return map(int, exchanges(project)[-1].responses[0]["body"]["message_id"].split())


def is_running(process_id):
    try:
        os.kill(process_id, 0)
    except ProcessLookupError:
        return False
    return True


def test_each_run_starts_the_server_on_a_copy_of_the_loaded_state_and_stops_it(project):
    project.set_params(targets=[copilot_settings(**STARTED)])
    digests = set()
    for _ in range(2):
        digests.add(project.afresh("score").api.result("ingest").digest)
        chats, process_id = chats_and_process(project)
        assert (chats, is_running(process_id)) == (4, False)
        assert captures(project)[0].citations[0].document_id == "acme-2023"
    assert len(digests) == 1
    shutil.rmtree(project.store / "cache")
    with pytest.raises(TargetError, match="no longer has its state"):
        project.set_params(run={"repeats": 2}).stages("run")


def test_a_started_server_that_keeps_no_state_is_loaded_for_the_run(project):
    project.set_params(targets=[copilot_settings(**STARTED | {"start": STARTED["start"][:-1]})])
    assert captures(project.run_until("run"))[0].citations[0].document_id == "acme-2023"


def test_a_started_server_does_not_outlive_a_killed_run(project):
    (project.root / "serve.py").write_text(
        "import os, socket, sys, time\n"
        "listening = socket.create_server(('127.0.0.1', int(sys.argv[1])))\n"
        "open('pid.new', 'w').write(str(os.getpid())); os.rename('pid.new', 'pid'); time.sleep(120)"
    )
    target = {
        "name": "api",
        "kind": "http",
        "url": STARTED["url"],
        "start": [sys.executable, "serve.py", "{port}"],
    }
    project.set_params(targets=[target])
    project.run_until("ingest")
    with stage_process(project, "run"):
        assert eventually((project.root / "pid").exists)
    assert eventually(lambda: not is_running(int((project.root / "pid").read_text())))


def eventually(holds):
    return any(holds() or time.sleep(0.05) for _ in range(1200))


def test_a_start_command_that_fails_is_quoted_without_secrets_and_meets_no_shell(project, monkeypatch):
    monkeypatch.setenv("API_KEY", "hush-hush")
    start = [
        sys.executable,
        "-c",
        "import sys; sys.exit(str(sys.argv[1:]))",
        "{env.API_KEY}",
        "$(touch made); *",
    ]
    project.set_params(targets=[{"name": "api", "kind": "http", "url": STARTED["url"], "start": start}])
    with pytest.raises(TargetError, match="ended before it listened") as raised:
        project.run_until("run")
    assert raised.value.problems == ("['{env.API_KEY}', '$(touch made); *']",)
    assert files_holding("hush-hush", project.store) == []
