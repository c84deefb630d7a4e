"""Streamed replies, and the ID that is new for each call."""

import pytest

from fineval_repro.targets.streams import read_stream
from tests.support.servers import ANSWER, Reply, in_turn, server_sent, streamed
from tests.targets.driving import answers, captures, errors, files_holding, numbered_cases, use_api

JOINED = {"answer": "join('', [].text)"}
PIECES = server_sent({"text": "$410"}, {"text": " million"})


@pytest.mark.parametrize(
    ("body", "events"),
    [
        (b'\xef\xbb\xbf:\r\n\r\nid: 1\r\ndata: {"a":\r\ndata: 1}\r\n\r\ndata:[DONE]', [{"a": 1}, "[DONE]"]),
        (b'event: a\ndata: "x"\n\nevent: b\n\n', [{"event": "a", "data": "x"}, {"event": "b", "data": ""}]),
        (b'event: ours\ndata: {"a": 1}\n\ndata: {"b": 2}', [{"event": "ours", "a": 1}, {"b": 2}]),
        (b"data: 4.10\n\ndata:  million\n\ndata: [1]\n\n", ["4.10", " million", "[1]"]),
        ('{"a": "x\u2028y"}\n\n{"a": 2}'.encode(), [{"a": "x\u2028y"}, {"a": 2}]),
    ],
)  # fmt: skip
def test_a_stream_is_its_list_of_events(body, events):
    stream = read_stream(body)
    assert (stream.events, stream.is_whole) == (events, True)


def test_the_first_event_is_timed_and_a_keep_alive_is_no_event(project, server):
    server.respond = lambda _: streamed(b": waiting\n\n", 0.1, PIECES[0], 0.3, PIECES[1])
    numbered_cases(project, 1)
    use_api(project, server, response=JOINED).run_until()
    [capture] = captures(project)
    assert answers(project)[0].text == "$410 million"
    assert 100_000 <= capture.first_event_us <= capture.latency_us - 100_000
    project.command("verify", project.archive)


def test_a_stream_that_breaks_off_or_reports_an_error_is_a_failed_call(project, server, monkeypatch):
    monkeypatch.setenv("API_KEY", "hush-hush")
    replies = [
        (streamed(PIECES[0], ends=False), "connection"),
        (streamed(PIECES[0], PIECES[1][:15]), "connection"),
        (streamed(PIECES[0], b"event: piece\n"), "connection"),
        (Reply(200, b'{"text": "$410"}\n{"text": " mil'), "connection"),
        (streamed(PIECES[0], b"event: error\ndata: the key hush-hush is wrong\n\n"), "reported"),
        (streamed(*PIECES, *server_sent({"error": {"message": "Overloaded"}})), "reported"),
        (streamed(b"<html>Sign in</html>"), "bad_response"),
        (streamed(b'{"text": "One line", "error": null}\n', content_type="application/x-ndjson"), None),
        (Reply(200, b'{"text": "Not"}\n{"text": " labelled"}\n'), None),
    ]
    server.respond = in_turn(*(reply for reply, _ in replies))
    numbered_cases(project, len(replies))
    settings = {"response": JOINED, "keep_going": True, "headers": {"x-api-key": "{env.API_KEY}"}}
    use_api(project, server, {"retries": 0, "concurrency": 1}, **settings).run_until("run")
    assert errors(project) == [kind for _, kind in replies]
    assert [answer.text for answer in answers(project)[-2:]] == ["One line", "Not labelled"]
    assert files_holding("hush-hush", project.store) == []


def test_each_attempt_has_a_new_call_id_and_stored_calls_are_still_found(project, server):
    server.respond = in_turn(Reply(503, {}, {"Retry-After": "0"}), then=ANSWER)
    numbered_cases(project, 2)
    use_api(project, server, {"repeats": 2}, request={"q": "{question}", "session": "{call_id}"})
    project.run_until("run").run_until("run")
    assert len({request.json["session"] for request in server.requests}) == len(server.requests) == 5
