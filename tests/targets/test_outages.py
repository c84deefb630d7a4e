"""An outage is never archived as misses, and a question that fails is never asked until it passes."""

import itertools
import random
import sys
import textwrap

import pytest

from fineval_repro.errors import CheckFailedError, InputError, TargetError
from fineval_repro.format.calls import SYSTEMS
from tests.support.projects import read_rows
from tests.support.servers import HANG_UP, Reply
from tests.support.systems import cases
from tests.targets.driving import captures, errors

SHAPES = {
    "not found": Reply(404, {}),
    "maintenance page": Reply(200, b"<html>Back soon</html>"),
    "login": Reply(302, b"", {"Location": "/login"}),
    "error in a 200": {"error": {"code": 502, "message": "upstream"}},
    "error beside half an answer": {"answer": "1", "error": "upstream"},
    "RAGFlow": {"answer": "**ERROR**: the model is down"},
    "blank": {"answer": ""},
    "Dify": Reply(400, {"code": "completion_request_error"}),
    "unavailable": Reply(503, "busy"),
    "rate limit": Reply(429, "", {"Retry-After": "0"}),
    "crash": Reply(500, "oops"),
    "hang up": HANG_UP,
}


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("fineval_repro.targets.loop._FIRST_BACKOFF", 0)


def prepare(project, api, number, run=None, **settings):
    project.set_cases(cases(number))
    project.set_params(targets=[api.target(revision=1, **settings)], run=run or {})
    return project.run_until("ingest")


def failing(api, reply, when):
    """`when` is given the number of the request, from 1, and the number of the question."""
    requests = itertools.count(1)
    api.instead = lambda question: when(next(requests), int(question.split()[-1])) and reply


def failed_cases(project):
    return {place for place, error in enumerate(errors(project)) if error}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_outage_of_any_shape_stops_the_run_and_costs_no_answer(project, api, shape):
    failing(api, SHAPES[shape], lambda request, _: request > 5)
    with pytest.raises(TargetError, match="keep failing"):
        prepare(project, api, 20).stages("run")
    api.instead, _ = lambda _: None, api.new_calls()
    assert (failed_cases(project.stages("run")), api.new_calls()) == (set(), 15)


@pytest.mark.parametrize(("concurrency", "last"), [(1, 1), (1, 4), (32, 35)])
def test_an_outage_at_the_end_is_found_out_by_a_probe(project, api, concurrency, last):
    failing(api, SHAPES["unavailable"], lambda request, _: request > 50 - last)
    with pytest.raises(TargetError, match="keep failing"):
        prepare(project, api, 50, {"concurrency": concurrency}).stages("run")
    api.instead = lambda _: None
    assert failed_cases(project.stages("run")) == set()


def test_a_last_question_that_fails_stays_an_error_and_the_probe_is_never_scored(project, api):
    def probe_is_wrong(request, question):
        api.is_right = request <= 5
        return question == 4

    failing(api, Reply(400, "too long"), probe_is_wrong)
    prepare(project, api, 5).run_until()
    assert (project.metrics["api"]["passed"], api.new_calls()) == (0.8, 6)
    project.run_until()
    assert api.new_calls() == 0


def test_a_lone_failure_is_not_asked_again_though_it_would_pass(project, api):
    failing(api, Reply(400, "no"), lambda request, _: request == 3)
    assert (failed_cases(prepare(project, api, 6).stages("run")), api.new_calls()) == ({2}, 6)


def test_many_failing_questions_in_a_row_are_errors_while_the_target_answers_others(project, api):
    failing(api, Reply(400, "no"), lambda _, question: 2 <= question < 14)
    assert failed_cases(prepare(project, api, 16).stages("run")) == set(range(2, 14))
    assert api.server.questions.count("What is figure 7") == 2


def test_a_rate_limit_is_waited_out_by_default_and_the_archive_shows_the_attempts(project, api):
    failing(api, SHAPES["rate limit"], lambda request, _: request % 4 == 0)
    assert failed_cases(prepare(project, api, 12).stages("run")) == set()
    assert [each.status for capture in captures(project) for each in capture.earlier_attempts] == [429] * 3


@pytest.mark.parametrize(
    "reply",
    [
        Reply(400, {"code": "provider_quota_exceeded"}),
        Reply(400, {"error": {"message": "You have reached your specified API usage limits."}}),
        {"error": {"code": 402, "message": "Insufficient credits"}},
    ],
)
def test_spent_credit_stops_the_run_at_once(project, api, reply):
    failing(api, reply, lambda request, _: request == 3)
    with pytest.raises(TargetError, match="out of credit"):
        prepare(project, api, 6).stages("run")
    assert (api.new_calls(), failed_cases(project.stages("run"))) == (3, set())


def test_an_error_may_stand_anywhere_in_a_reply(project, api):
    failing(api, {"answer": "2", "status": {"problem": "no index"}}, lambda _, question: question == 2)
    prepare(project, api, 5, response={"error": "status.problem"}).stages("run")
    assert errors(project) == [None, None, "reported", None, None]


@pytest.mark.parametrize("seed", range(40))
def test_an_outage_of_random_shape_length_and_concurrency_ends_at_the_true_score(project, api, seed):
    chance = random.Random(seed)
    number, shape = chance.randint(12, 40), chance.choice(list(SHAPES.values()))
    run = {"concurrency": chance.choice([1, 1, 2, 5, 32]), "retries": chance.choice([0, 2, 2])}
    hard = set(chance.sample(range(3, number), chance.randint(0, 3)))
    # One that takes in a single call and all its retries cannot be told from a question that fails.
    first, length = chance.randint(1, number), chance.choice([4, 5, 9, 30, 90])
    requests = itertools.count(1)

    def respond(question):
        if first <= next(requests) < first + length:
            return shape
        return int(question.split()[-1]) in hard and Reply(422, "too long")

    api.instead = respond
    prepare(project, api, number, run)
    for _ in range(length + 1):
        try:
            project.stages("run")
            break
        except TargetError:
            continue
    assert failed_cases(project) == hard


def test_a_started_server_is_waited_for_while_it_loads(project):
    server = """
        import http.server, sys, time
        ready = time.monotonic() + 1
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["content-length"]))
                self.send_response(200 if time.monotonic() > ready else 503)
                self.end_headers()
                self.wfile.write(b'{"answer": "1"}')
        http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
    """
    (project.root / "serve.py").write_text(textwrap.dedent(server))
    start = [sys.executable, "serve.py", "{port}"]
    project.set_params(
        targets=[{"name": "a", "kind": "http", "url": "http://127.0.0.1:{port}", "start": start}]
    )
    assert [(c.error, c.earlier_attempts) for c in captures(project.run_until("run"))] == [(None, ())] * 4


def test_retry_failed_makes_only_the_failed_calls_and_the_archive_says_so(project, api):
    failing(api, Reply(400, "no"), lambda request, _: request in (2, 5))
    prepare(project, api, 8).with_dvc().command("repro")
    assert (project.metrics["api"]["passed"], api.new_calls()) == (0.75, 8)
    project.command("repro", "--retry-failed")
    assert (project.metrics["api"]["passed"], api.new_calls()) == (1, 2)
    assert [row["retried_calls"] for row in read_rows(project.archive / SYSTEMS.path)] == [2]
    assert "2 failed calls had another try" in (project.archive / "report.html").read_text()


def test_retry_failed_never_mixes_an_unidentified_targets_answers(project, api, monkeypatch):
    failing(api, Reply(400, "no"), lambda request, _: request == 2)
    project.set_cases(cases(4))
    project.set_params(targets=[api.target()]).run_until("run")
    monkeypatch.setenv("FINEVAL_ASKING", '{"retry_failed": true}')
    with pytest.raises(InputError, match="--fresh api"):
        project.run_until("run")


@pytest.mark.parametrize(
    "gate", [{"measure": "latency_p95_ms", "at_most": 10_000}, {"measure": "incorrect", "at_most": 0.1}]
)
def test_a_gate_cannot_pass_on_the_remnant_of_a_run(project, api, gate, capsys):
    failing(api, Reply(404, ""), lambda _, question: question >= 5)
    with pytest.raises(CheckFailedError, match="1 gate failed"):
        prepare(project, api, 50, keep_going=True).set_params(gates=[gate]).run_until()
    assert "45 of 50 calls failed" in " ".join(capsys.readouterr().out.split())


def test_nor_can_a_gate_on_sourced_but_wrong(project, api, capsys):
    cited = {"answer": "7", "citations": [{"document_id": "acme-2023"}]}
    api.instead = lambda question: cited if int(question.split()[-1]) < 5 else Reply(404, "")
    prepare(project, api, 50, keep_going=True).set_params(
        gates=[{"measure": "sourced_but_wrong", "at_most": 0}]
    )
    project.set_cases([case | {"expected": "7", "source_doc": "acme-2023"} for case in cases(50)])
    with pytest.raises(CheckFailedError, match="1 gate failed"):
        project.run_until()
    assert "45 of 50 calls failed" in " ".join(capsys.readouterr().out.split())


def test_a_cache_that_answers_the_probe_does_not_hide_an_outage(project, api):
    failing(api, SHAPES["unavailable"], lambda _, question: question >= 5)
    with pytest.raises(TargetError, match="keep failing"):
        prepare(project, api, 20).stages("run")


def test_first_questions_that_fail_do_not_keep_the_others_from_being_asked(project, api):
    failing(api, Reply(400, "no such company"), lambda _, question: question < 5)
    with pytest.raises(TargetError, match="keep failing"):
        prepare(project, api, 12).stages("run")
    assert failed_cases(project.stages("run")) == set(range(5))


@pytest.mark.parametrize(
    "reply", [Reply(400, "bad: What was the credit balance?"), Reply(429, "Request too large")]
)
def test_a_refusal_of_one_question_is_not_taken_for_the_accounts(project, api, reply):
    failing(api, reply, lambda _, question: question == 2)
    assert failed_cases(prepare(project, api, 6).stages("run")) == {2}
