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
from fineval_repro.format.calls import ANSWER_HASHES, ANSWERS, EXCHANGES
from fineval_repro.format.hashing import fingerprint, sha256
from fineval_repro.pipeline import run as run_stage
from tests.support.projects import small_project
from tests.support.servers import ANSWER, Reply, in_turn, refusing_port, serving
from tests.targets.driving import answers, captures, errors, exchanges, numbered_cases, stage_process, use_api

BUSY = Reply(503, "busy")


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


def journals(project):
    return {path: path.read_bytes() for path in project.store.glob("journals/run/*/calls-*.jsonl")}


def test_kill_resume_kill_at_once_resume_keeps_every_call_and_repeats_none(project, server):
    questions = numbered_cases(project, 8)
    use_api(project, server).run_until("ingest")
    kill_at(project, server, "q3")
    [journal] = journals(project)
    with journal.open("ab") as file:
        file.write(b'{"address":["c3","api",1],"sett')
    kill_at(project, server, "q3")
    assert not project.api.has_result("run")
    project.command("stage", "run")
    # Only the call that was in flight at each kill went out again.
    assert server.questions == [*questions[:4], "q3", *questions[3:]]
    assert [answer.text for answer in answers(project)] == [f"/ask {question}" for question in questions]
    assert project.api.result("run").manifest.settings["sittings"] == 3


def test_other_settings_after_a_kill_make_a_new_run_and_leave_the_old_part(project, server):
    numbered_cases(project, 4)
    use_api(project, server).run_until("ingest")
    kill_at(project, server, "q2")
    before = journals(project)
    use_api(project, server, url=f"{server.url}/new").run_until("run")
    assert {answer.text[:4] for answer in answers(project)} == {"/new"}
    assert before.items() < journals(project).items()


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
        assert "Waiting" in process.stderr.readline()
        release()
        assert process.wait(60) == 130
    assert server.questions == questions[:2]
    project.stages("run")
    assert server.questions == questions


@pytest.mark.parametrize("full_during", ["calls", "sealing"])
def test_a_full_disk_loses_no_finished_call(project, server, full_during):
    questions = numbered_cases(project, 20)
    server.respond = lambda _: {"answer": "a"}
    use_api(project, server).run_until("ingest")
    # Past this size the system refuses to write, as it does on a full disk. Captures outgrow the journal.
    room = {"calls": 3000, "sealing": 10_500}[full_during]
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    with stage_process(project, "run", preexec_fn=limit) as process:
        assert ("Traceback" in process.stderr.read(), process.wait()) == (False, 2)
    [kept] = (len(data.splitlines()) for data in journals(project).values())
    assert (kept == 20) == (full_during == "sealing")
    assert errors(project.stages("run")) == [None] * 20
    assert server.questions == questions[: kept + 1] + questions[kept:]


def test_a_finished_run_is_adopted_until_it_is_scored_and_never_after(project, server):
    first = use_api(project, server).run_until("run").api.result("run").digest
    project.api.drop_receipt("run")
    assert (project.stages("run").api.result("run").digest, len(server.requests)) == (first, 4)
    project.stages("score", "run")
    assert (project.api.result("run").digest != first, len(server.requests)) == (True, 8)


def test_a_stopped_run_leaves_no_receipt_of_the_one_before(project, server):
    use_api(project, server).run_until("score")
    with pytest.raises(TargetError, match="max_calls"):
        use_api(project, server, run={"max_calls": 1}).stages("run")
    assert not project.api.has_result("run")


def test_a_budget_a_rate_and_concurrency_can_change_within_one_run(project, server):
    questions = numbered_cases(project, 30)
    for run in ({"max_calls": 3}, {"max_calls": 11, "concurrency": 8}):
        with pytest.raises(TargetError, match="max_calls"):
            use_api(project, server, run=run).run_until("run")
        assert len(server.requests) == run["max_calls"]
    use_api(project, server, run={"rate": 1000, "concurrency": 3}).run_until("run")
    assert sorted(server.questions) == sorted(questions)


def test_calls_overlap_and_are_sealed_and_numbered_in_roster_order(project, server):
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
    again = Reply(503, "busy", {"Retry-After": "0"})
    server.respond = in_turn(again, ANSWER, Reply(404, "no"), again, again, again)
    use_api(project, server, run={"retries": 2}).run_until("run")
    seen = [([e.status for e in c.earlier_attempts], c.error and c.error.status) for c in captures(project)]
    assert seen == [([503], None), ([], 404), ([503, 503], 503), ([], None)]
    assert [len(exchange.responses) for exchange in exchanges(project)] == [2, 1, 3, 1]


def test_an_outage_stops_the_run_and_only_its_calls_are_made_again(project, server):
    questions = numbered_cases(project, 20)
    server.respond = in_turn(ANSWER, BUSY, ANSWER, then=BUSY)
    with pytest.raises(TargetError, match="calls to api keep failing: HTTP 503"):
        use_api(project, server).run_until("run")
    server.respond = echo
    assert errors(project.stages("run")) == [None, "http", *[None] * 18]
    assert server.questions == questions[:8] + questions[3:]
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
        use_api(project, server).run_until("run")
    use_api(project, server, keep_going=True).run_until()
    assert errors(project) == [None, *["http"] * 11]
    assert server.questions.count("q0") == 1


def test_a_short_run_without_one_answer_is_not_sealed(project, server):
    server.respond = lambda _: BUSY
    with pytest.raises(TargetError, match="keep failing"):
        use_api(project, server).run_until("run")


def test_a_pause_of_hours_stops_the_run(project, server):
    server.respond = in_turn(ANSWER, Reply(429, "", {"Retry-After": "21600"}))
    with pytest.raises(TargetError, match="21,600 s"):
        use_api(project, server, run={"retries": 1}).run_until("run")


def test_an_upgrade_leaves_what_decides_a_new_run_as_it_was(project, server, monkeypatch):
    def dependencies():
        names = ("plan/ingest", "plan/run", "normalize/digest", "ingest/digest", "queries/digest")
        return [(project.root / "work" / name).read_text() for name in names]

    use_api(project, server).run_until("ingest")
    before = dependencies()
    for module in ("pipeline.plan", "store.results"):
        monkeypatch.setattr(f"fineval_repro.{module}.__version__", "99.0")
    project.run_until("ingest")
    assert dependencies() == before


def test_an_upgrade_that_changes_a_baseline_asks_before_a_paid_target_is_called_again(
    project, server, monkeypatch
):
    project.set_params(
        targets=[{"name": "api", "kind": "http", "url": server.url}, {"name": "b", "kind": "bm25"}]
    )
    project.run_until("score")
    monkeypatch.setattr(run_stage, "__version__", "99.0")
    monkeypatch.setitem(versions.BUILT_IN_TARGETS, "bm25", "99")
    with pytest.raises(TargetError, match="would call api again"):
        project.run_until("run")
    assert len(server.requests) == 4
    project.run_until("run")
    assert len(server.requests) == 8


def test_each_capture_commits_to_its_openings_and_plain_hashes_are_kept_private(project, server):
    run = use_api(project, server).run_until("run").api.result("run")
    rows = captures(project)
    assert [row.answer_opening for row in rows] == [sha256(line) for line in run.lines(ANSWERS.name)]
    assert [row.exchange_opening for row in rows] == [sha256(line) for line in run.lines(EXCHANGES.name)]
    assert rows[0].public_response_sha256 == fingerprint(rows[0].public_response())
    plain = {(o.value.response_sha256, o.value.answer_sha256) for o in run.openings(ANSWER_HASHES)}
    assert plain == {(fingerprint(ANSWER), sha256(b"$410 million"))}
    assert len({opening.salt for opening in run.openings(ANSWERS)}) == 4
