"""Runs that are never lost or paid for twice."""

import resource
import signal
import threading
import time
from contextlib import contextmanager
from functools import partial

import pytest

from fineval_repro import versions
from fineval_repro.errors import StoreError, TargetError
from fineval_repro.format.calls import ANSWER_HASHES, ANSWERS, EXCHANGES, SYSTEMS
from fineval_repro.format.hashing import fingerprint, sha256
from fineval_repro.pipeline import run as run_stage
from tests.support.projects import small_project
from tests.support.servers import ANSWER, Reply, in_turn, refusing_port, serving
from tests.targets.driving import answers, captures, errors, exchanges, numbered_cases, stage_process, use_api

BUSY = Reply(503, "busy", {"Retry-After": "0"})


def echo(request):
    return {"answer": f"{request.path} {request.json['question']}"}


@contextmanager
def held_at(server, question):
    """The call with this question gets no reply yet. Gives the event of its arrival, and its release."""
    arrived, released = threading.Event(), threading.Event()

    def respond(request):
        if request.json["question"] == question:
            arrived.set()
            released.wait(60)
        return echo(request)

    server.respond = respond
    try:
        yield arrived, released.set
    finally:
        server.respond = echo
        released.set()


def kill_at(project, server, question):
    with held_at(server, question) as (arrived, _), stage_process(project, "run") as process:
        assert arrived.wait(60)
        process.kill()


def call_logs(project):
    return {path: path.read_bytes() for path in project.store.glob("calls/*/[0-9]*/*.log")}


def test_kill_resume_kill_at_once_resume_keeps_every_call_and_repeats_none(project, server):
    questions = numbered_cases(project, 8)
    use_api(project, server).run_until("ingest")
    kill_at(project, server, "q3")
    [log] = call_logs(project)
    with log.open("ab") as file:
        file.write(b'0badc0de 4 {"address":"0f","sett')
    kill_at(project, server, "q3")
    assert not project.api.has_result("run")
    project.command("stage", "run")
    # Only the call that was in flight at each kill went out again.
    assert server.questions == [*questions[:4], "q3", *questions[3:]]
    assert [answer.text for answer in answers(project)] == [f"/ask {question}" for question in questions]


def test_other_settings_after_a_kill_make_a_new_run_and_leave_the_old_part(project, server):
    numbered_cases(project, 4)
    use_api(project, server).run_until("ingest")
    kill_at(project, server, "q2")
    before = call_logs(project)
    use_api(project, server, url=f"{server.url}/new").run_until("run")
    assert {answer.text[:4] for answer in answers(project)} == {"/new"}
    assert before.items() < call_logs(project).items()


def test_two_models_that_share_a_store_never_get_each_others_answers(project, server, tmp_path):
    other = small_project(tmp_path / "other")
    other.store = project.store
    for workspace, path in ((project, "one"), (other, "two")):
        numbered_cases(workspace, 4)
        use_api(workspace, server, url=f"{server.url}/{path}").run_until("ingest")
    kill_at(project, server, "q2")
    for workspace, path in ((other, "/two"), (project, "/one")):
        assert {answer.text[:4] for answer in answers(workspace.stages("run"))} == {path}


def test_a_second_runner_is_kept_out(project, server):
    questions = numbered_cases(project, 3)
    use_api(project, server).run_until("ingest")
    with held_at(server, "q1") as (arrived, release), stage_process(project, "run") as first:
        assert arrived.wait(60)
        for stage in ("run", "ingest"):
            with pytest.raises(StoreError, match="Another process"):
                project.stages(stage)
        release()
        assert first.wait(60) == 0
    assert server.questions == questions


def test_ctrl_c_keeps_the_call_in_flight(project, server):
    questions = numbered_cases(project, 4)
    use_api(project, server).run_until("ingest")
    with held_at(server, "q1") as (arrived, release), stage_process(project, "run") as process:
        assert arrived.wait(60)
        process.send_signal(signal.SIGINT)
        assert any("Waiting" in line for line in process.stderr)
        release()
        assert process.wait(60) == 130
    assert server.questions == questions[:2]
    project.stages("run")
    assert server.questions == questions


@pytest.mark.parametrize("full_during", ["calls", "writing"])
def test_a_full_disk_loses_no_finished_call(project, server, full_during):
    questions = numbered_cases(project, 20)
    server.respond = lambda _: {"answer": "a"}
    use_api(project, server).run_until("ingest")
    # Past this size the system refuses to write, as it does on a full disk. Captures outgrow the log.
    room = {"calls": 3000, "writing": 10000}[full_during]
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    with stage_process(project, "run", preexec_fn=limit) as process:
        assert ("Traceback" in process.stderr.read(), process.wait()) == (False, 2)
    [kept] = (len(data.splitlines()) for data in call_logs(project).values())
    assert (kept == 20) == (full_during == "writing")
    assert errors(project.stages("run")) == [None] * 20
    assert server.questions == questions[: kept + 1] + questions[kept:]


def test_the_same_calls_make_the_same_run_until_it_is_asked_afresh(project, server):
    first = use_api(project, server).run_until("run").api.result("run")
    assert (project.stages("run").api.result("run").folder, len(server.requests)) == (first.folder, 4)
    assert (project.afresh("run").api.digest("run") != first.digest, len(server.requests)) == (True, 8)
    [system] = project.api.result("run").rows(SYSTEMS)
    assert (system.generation, system.other_calls, system.identified) == (2, 4, False)


def test_a_changed_byte_in_an_unfinished_log_is_detected_and_nothing_is_written(project, server):
    with pytest.raises(TargetError, match="max_calls"):
        use_api(project, server, run={"max_calls": 3}).run_until("run")
    [(log, data)] = call_logs(project).items()
    log.write_bytes(data.replace(b"$410", b"$411", 1))
    with pytest.raises(StoreError, match=r"Line 1 of .* is damaged"):
        use_api(project, server).run_until("run")
    assert (len(server.requests), project.api.has_result("run")) == (3, False)


def test_a_budget_counts_the_calls_of_this_run_and_not_those_that_it_reuses(project, server):
    use_api(project, server, revision=1).run_until("run")
    use_api(project, server, revision=1, run={"repeats": 2, "max_calls": 4}).run_until("run")
    assert len(server.requests) == 8


def test_two_projects_that_ask_one_system_at_once_pay_once(project, server, tmp_path):
    other = small_project(tmp_path / "other")
    other.store = project.store
    for workspace in (project, other):
        questions = numbered_cases(workspace, 3)
        use_api(workspace, server, revision=1).run_until("ingest")
    with held_at(server, "q1") as (arrived, release), stage_process(project, "run") as first:
        assert arrived.wait(60)
        with stage_process(other, "run") as second:
            assert "Waiting, since another process is asking api" in second.stderr.readline()
            release()
            assert (first.wait(60), second.wait(60)) == (0, 0)
    assert server.questions == questions


def test_a_stopped_run_leaves_no_result_of_the_one_before(project, server):
    use_api(project, server).run_until("score")
    with pytest.raises(TargetError, match="max_calls"):
        use_api(project, server, run={"max_calls": 1}).afresh("run")
    assert not project.api.has_result("run")


def test_a_budget_a_rate_and_concurrency_can_change_within_one_run(project, server):
    questions = numbered_cases(project, 30)
    for run in ({"max_calls": 3}, {"max_calls": 11, "concurrency": 8}):
        with pytest.raises(TargetError, match="max_calls"):
            use_api(project, server, run=run).run_until("run")
        assert len(server.requests) == run["max_calls"]
    use_api(project, server, run={"rate": 1000, "concurrency": 3}).run_until("run")
    assert sorted(server.questions) == sorted(questions)


def test_calls_overlap_and_are_written_and_numbered_in_roster_order(project, server):
    questions = numbered_cases(project, 4)
    all_in_flight = threading.Barrier(4)

    def last_first(request):
        number = int(request.json["question"][1])
        all_in_flight.wait(30)
        time.sleep(0.03 * (4 - number))
        return {
            "answer": f"q{number}",
            "citations": [{"excerpt": f"passage {number % 3}", "chunk_id": number}],
        }

    server.respond = last_first
    use_api(project, server, run={"concurrency": 4}).run_until("run")
    assert [answer.text for answer in answers(project)] == questions
    assert [capture.citations[0].passage for capture in captures(project)] == [1, 2, 3, 1]


@pytest.mark.parametrize(
    ("run", "first", "least"),
    [({"rate": 10}, ANSWER, 0.3), ({"retries": 1}, Reply(429, "", {"Retry-After": "0.7"}), 0.7)],
)
def test_the_rate_and_retry_after_are_never_exceeded(project, server, run, first, least):
    server.respond = in_turn(first)
    use_api(project, server, run=run).run_until("run")
    began = project.api.result("run").manifest.started_at
    assert (captures(project)[-1].captured_at - began).total_seconds() >= least


def test_each_attempt_is_recorded_and_only_passing_faults_are_retried(project, server):
    numbered_cases(project, 6)
    again, broken = (Reply(status, "busy", {"Retry-After": "0"}) for status in (503, 500))
    server.respond = in_turn(again, ANSWER, ANSWER, Reply(404, "no"), ANSWER, broken, broken, broken)
    use_api(project, server).run_until("run")
    seen = [([e.status for e in c.earlier_attempts], c.error and c.error.status) for c in captures(project)]
    assert seen == [([503], None), ([], None), ([], 404), ([], None), ([500, 500], 500), ([], None)]
    assert [len(exchange.responses) for exchange in exchanges(project)] == [2, 1, 1, 1, 3, 1]


def test_an_outage_stops_the_run_and_only_its_calls_are_made_again(project, server):
    questions = numbered_cases(project, 20)
    server.respond = in_turn(ANSWER, Reply(500, "a bug"), ANSWER, then=BUSY)
    with pytest.raises(TargetError, match=r"calls to api keep failing: HTTP 503\. It said: busy"):
        use_api(project, server, run={"retries": 0}).run_until("run")
    server.respond = echo
    assert errors(project.stages("run")) == [None, "http", *[None] * 18]
    assert server.questions == [*questions[:8], "q2", *questions[3:]]
    assert [len(capture.earlier_attempts) for capture in captures(project)[2:9]] == [0, 1, 1, 1, 1, 1, 0]


def test_a_server_that_is_not_running_stops_the_run_until_it_is(project):
    with refusing_port() as port:
        project.set_params(targets=[{"name": "api", "kind": "http", "url": f"http://127.0.0.1:{port}"}])
        with pytest.raises(TargetError, match="does not accept connections"):
            project.run_until("run")
    with serving(port=port):
        assert errors(project.stages("run")) == [None] * 4


def test_keep_going_gets_through_failures_that_are_real(project, server):
    numbered_cases(project, 12)
    server.respond = in_turn(ANSWER, then=Reply(500, "a bug"))
    with pytest.raises(TargetError, match="keep_going: true"):
        use_api(project, server, run={"retries": 0}).run_until("run")
    use_api(project, server, run={"retries": 0}, keep_going=True).run_until()
    assert errors(project) == [None, *["http"] * 11]
    assert server.questions.count("q0") == 2, "once, and once as a probe"


def test_a_short_run_without_one_answer_is_not_written(project, server):
    server.respond = lambda _: BUSY
    with pytest.raises(TargetError, match="keep failing"):
        use_api(project, server).run_until("run")


def test_a_pause_of_hours_stops_the_run(project, server):
    server.respond = in_turn(ANSWER, Reply(429, "", {"Retry-After": "21600"}))
    with pytest.raises(TargetError, match="21,600 s"):
        use_api(project, server, run={"retries": 1}).run_until("run")


def test_an_upgrade_alone_calls_no_target(project, server, monkeypatch):
    project.set_params(
        targets=[{"name": "api", "kind": "http", "url": server.url}, {"name": "b", "kind": "bm25"}]
    )
    project.run_until("score")
    for module in ("pipeline.plan", "pipeline.run", "store.results"):
        monkeypatch.setattr(f"fineval_repro.{module}.__version__", "99.0")
    monkeypatch.setitem(versions.BUILT_IN_TARGETS, "bm25", "99")
    project.run_until("score")
    assert len(server.requests) == 4


def test_an_upgrade_that_changes_what_a_paid_target_is_told_stops_once_to_say_so(
    project, server, monkeypatch
):
    server.respond = lambda _: {"choices": [{"message": {"content": "7"}}]}
    model = {"name": "m", "kind": "openai", "url": server.url, "model": "m", "retriever": "bm25"}
    project.set_params(targets=[model]).run_until("score")
    monkeypatch.setattr(run_stage, "__version__", "99.0")
    monkeypatch.setitem(versions.BUILT_IN_TARGETS, "bm25", "99")
    with pytest.raises(TargetError, match="would call m again"):
        project.run_until("run")
    assert len(server.requests) == 4
    project.run_until("run")
    assert len(server.requests) == 8


def test_each_capture_commits_to_its_openings_and_plain_hashes_are_kept_private(project, server):
    run = use_api(project, server).run_until("run").api.result("run")
    rows = captures(project)
    assert [row.answer_opening for row in rows] == [sha256(line) for line in run.lines(ANSWERS.name)]
    assert [row.exchange_opening for row in rows] == [sha256(line) for line in run.lines(EXCHANGES.name)]
    assert rows[0].public_response_sha256 == fingerprint(
        rows[0].model_dump(mode="json", include={"error", "citations", "model", "finish_reason"})
    )
    plain = {(o.value.response_sha256, o.value.answer_sha256) for o in run.openings(ANSWER_HASHES)}
    assert plain == {(fingerprint(ANSWER), sha256(b"$410 million"))}
    assert len({opening.salt for opening in run.openings(ANSWERS)}) == 4
