import json
from urllib.parse import parse_qs, urlsplit

import pytest

from fineval_repro.errors import InputError, TargetError
from fineval_repro.format.calls import TARGETS
from fineval_repro.format.target_settings import named_variables
from tests.support.projects import CASES
from tests.support.servers import ANSWER, HANG_UP, Reply, in_turn
from tests.targets.driving import answers, captures, errors, exchanges, files_holding, numbered_cases, use_api

AS_THEY_COME = {"run": {"retries": 0}, "keep_going": True}
KEY = "sk-live/4f9a+77c1e0"
MARKER = "zqmarkerqz"


def test_a_target_is_told_the_question_scope_and_date_and_nothing_else(project, server):
    frozen = CASES[0] | {"as_of": "2024-06-30", "gold_snippet": "helped by strong demand for cordless drills"}
    project.set_cases([frozen | {"id": "case-one"}, CASES[1] | {"id": "case-two"}])
    use_api(project, server).run_until("run")
    assert [request.json for request in server.requests] == [
        {"question": CASES[0]["question"], "company_ids": ["ACME"], "top_k": 8, "as_of": "2024-06-30"},
        {"question": CASES[1]["question"], "company_ids": ["BOLT"], "top_k": 8},
    ]
    for private in ("case-", "$410", "1,250", "cordless", "acme-2023"):
        assert private not in repr(server.requests)
    assert (captures(project)[0].citations[0].document_id, answers(project)[0].text) == (
        "acme-2023",
        "$410 million",
    )


def test_a_question_stays_text_in_a_body_and_in_a_url(project, server, monkeypatch):
    monkeypatch.setenv("API_KEY", KEY)
    question = 'Is "net", "top_k": 99} {env.API_KEY} {top_k} \\ & a=b #ü up?'
    project.set_cases([{"id": "a", "question": question, "expected": "1"}])
    shared = {"kind": "http", "url": server.url, "headers": {"X-Key": "{env.API_KEY}"}}
    project.set_params(
        targets=[
            shared
            | {"name": "post", "request": {"messages": [{"content": "Q: {question}"}], "k": "{top_k}"}},
            shared | {"name": "get", "method": "GET", "url": server.url + "/?first={question}"},
        ]
    )
    project.run_until("run")
    post, get = server.requests
    assert post.json == {"messages": [{"content": f"Q: {question}"}], "k": 8}
    assert parse_qs(urlsplit(get.path).query) == {"first": [question], "question": [question], "top_k": ["8"]}


def test_a_key_reaches_the_server_and_no_file_or_message(project, server, monkeypatch, capsys):
    monkeypatch.setenv("API_KEY", f"{KEY}\n")

    def echo(request):
        seen = {"path": request.path, "headers": request.headers, "body": request.body.decode(), KEY: 1}
        replies = [{"answer": str(seen)}, Reply(400, seen), Reply(500, str(seen).encode())]
        escaped = json.dumps({"answer": KEY}).replace("/", "\\/").replace("+", "\\u002b").encode()
        return [*replies, Reply(200, escaped)][len(server.requests) - 1]

    server.respond = echo
    use_api(
        project,
        server,
        **AS_THEY_COME,
        url=server.url + "/ask?api_key={env.API_KEY}",
        headers={"Authorization": "Bearer {env.API_KEY}"},
        request={"question": "{question}", "token": "{env.API_KEY}"},
    ).run_until("run")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert named_variables(project.api.settings.targets[0]) == {"API_KEY": True}
    assert errors(project) == [None, "http", "http", None]
    assert files_holding("77c1e0", project.store, project.root) == []
    assert "77c1e0" not in capsys.readouterr().err


def test_a_short_key_is_not_cut_out_of_an_answer(project, server, monkeypatch):
    monkeypatch.setenv("API_KEY", "410")
    use_api(project, server, headers={"X-Key": "{env.API_KEY}"}).run_until("run")
    assert answers(project)[0].text == "$410 million"


def test_a_missing_key_is_named_before_any_call(project, server):
    with pytest.raises(InputError, match="ABSENT_KEY, which is not set"):
        use_api(project, server, headers={"X-Key": "{env.ABSENT_KEY}"}).run_until("ingest")
    assert server.requests == []


def test_no_string_that_a_target_chose_is_public(project, server):
    citation = dict.fromkeys(
        ("document_id", "page", "excerpt", "chunk_id", "section", "label", MARKER), MARKER
    )
    marked = {
        "answer": MARKER, "model": MARKER, "system": MARKER, "finish": MARKER, MARKER: MARKER,
        "citations": [citation, citation | {"document_id": "acme-2023"}],
        "trace": [{"tool": MARKER, "arguments": {MARKER: MARKER}}],
        "usage": dict.fromkeys(("input_tokens", "output_tokens", "cost_usd"), MARKER),
    }  # fmt: skip
    raw = f"HTTP/1.1 500 {MARKER}\r\n{MARKER}: {MARKER}\r\n\r\n{MARKER}".encode()
    server.respond = in_turn(
        marked, lambda out: out.write(raw), lambda out: out.write(MARKER.encode()), then=marked
    )
    use_api(project, server, response={"system_fingerprint": "system", "finish_reason": "finish"}).run_until()
    assert files_holding(MARKER, project.root) == []
    assert {path.parent.name for path in files_holding(MARKER, project.store / "stages")} == {"private"}
    assert captures(project)[0].model.startswith("hmac:")


ODD_REPLIES = [
    (b'{"answer": 0}', None),
    (b'{"answer": "a", "usage": {"cost_usd": NaN, "input_tokens": -1, "output_tokens": 1e999}}', None),
    (
        b'{"answer": "a", "id": 123456789012345678901234567890, "usage": {"input_tokens": 9007199254740993}}',
        None,
    ),
    (b'{"answer": "\\ud800 \\u0000", "\\udc00": 1, "citations": [{"excerpt": "\\udfff"}]}', None),
    (
        b'{"answer": "a", "citations": [{"page": -3}, {"page": 1.5}, {"page": true}, 7, null]}',
        None,
    ),
    (
        b'{"answer": "a", "trace": [{"function": {"name": "f", "arguments": "{\\"x\\": NaN}"}}, 5]}',
        None,
    ),
    (b'{"answer": "a", "deep": ' + b"[" * 300 + b"]" * 300 + b"}", "bad_response"),
    (b'{"answer": " "}', "empty"),
    (b'{"answer": null}', "bad_response"),
    (b'{"answer": {"text": "a"}}', "bad_response"),
    (b'{"answer": NaN}', "bad_response"),
    (b'{"answer": "a", "citations": "none"}', "bad_response"),
    (b'{"answer": ' + b"9" * 5000 + b"}", "bad_response"),
    (b"[" * 100_000, "bad_response"),
    (b"[]", "bad_response"),
    (b"", "bad_response"),
    (b"<html>Sign in \xff</html>", "bad_response"),
    (b'{"answer": "a", "citations": [' + b"1," * 1000 + b"1]}", "too_large"),
    (b" " * (17 * 1024 * 1024), "too_large"),
]


def test_odd_responses_are_cleaned_or_captured_as_errors_and_the_run_exports(project, server):
    numbered_cases(project, len(ODD_REPLIES))
    server.respond = in_turn(*(Reply(200, body) for body, _ in ODD_REPLIES))
    use_api(project, server, **AS_THEY_COME).run_until()
    assert errors(project) == [kind for _, kind in ODD_REPLIES]
    rows = captures(project)
    assert set(rows[1].usage.model_dump().values()) == {None}
    assert {citation.page for citation in rows[4].citations} == {None}
    assert answers(project)[0].text == "0"


def test_a_hang_up_and_a_redirect_are_errors_of_their_own_calls(project, server):
    server.respond = in_turn(ANSWER, HANG_UP, Reply(307, b"", {"Location": "/other"}))
    use_api(project, server, **AS_THEY_COME).run_until("run")
    assert errors(project) == [None, "connection", "http", None]
    assert {request.path for request in server.requests} == {"/ask"}


def test_a_silent_fallback_is_an_error_and_only_the_expected_model_is_named(project, server):
    server.respond = in_turn(ANSWER | {"model": "large"}, then=ANSWER | {"model": "small"})
    use_api(project, server, expect={"model": "large"}, **AS_THEY_COME).run_until("run")
    assert errors(project) == [None, "unexpected", "unexpected", "unexpected"]
    assert [capture.model[:5] for capture in captures(project)[:2]] == ["large", "hmac:"]


def test_a_target_may_return_passages_and_a_trace_and_no_answer(project, server):
    call = {"id": "1", "type": "function", "function": {"name": "search", "arguments": '{"ticker": "ACME"}'}}
    server.respond = lambda _: {
        "hits": [{"meta": {"source": "data/acme-2024.pdf", "page": 0}, "text": "Acme Tools"}],
        "messages": [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "name": "search"}],
    }
    mapping = {"answer": None, "citations": "hits", "trace": "messages", "excerpt": "text", "pages_from": 0}
    use_api(
        project, server, response=mapping | {"document_id": "meta.source", "page": "meta.page"}
    ).run_until()
    answer = answers(project)[0]
    assert (answer.text, answer.error) == (None, None)
    assert [(cited.document_id, cited.page) for cited in answer.citations] == [("acme-2024", 1)]
    assert [(call.tool, call.arguments) for call in answer.trace] == [("search", {"ticker": "ACME"})]
    assert not next(project.api.result("ingest").rows(TARGETS)).gives_answers


def test_a_wrong_mapping_stops_after_a_few_calls_and_names_the_field(project, server):
    numbered_cases(project, 50)
    with pytest.raises(TargetError, match=r"no text at `result\.text`"):
        use_api(project, server, response={"answer": "result.text"}).run_until("run")
    assert len(server.requests) == 5


def test_an_address_from_the_environment_is_part_of_the_target_and_is_not_stored(
    project, server, monkeypatch
):
    use_api(project, server, url="{env.API_URL}/ask")
    digests = set()
    for path in ("one", "two"):
        monkeypatch.setenv("API_URL", f"{server.url}/{path}")
        digests.add(project.run_until("run").api.result("ingest").digest)
    assert len(digests) == 2
    assert {request.path for request in server.requests} == {"/one/ask", "/two/ask"}
    assert exchanges(project)[0].request["url"] == "{env.API_URL}/ask"


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"request": {"id": "{case_id}"}}, "{case_id} has no value here"),
        ({"request": {"q": {"question": None}}}, 'put quotes around "{question}"'),
        ({"headers": {"Authorization": "Bearer hush"}}, "looks like a secret"),
        ({"url": "http://127.0.0.1/?api_key=hush"}, "looks like a secret"),
        ({"url": "http://me:hush@127.0.0.1/"}, "a password belongs in a header"),
        ({"url": "127.0.0.1/ask"}, "must start with http://"),
        ({"start": "python serve.py {port}"}, "give a list of arguments"),
        ({"start": ["python", "serve.py"]}, "go together"),
        ({"response": {"answer": "a b"}}, "is not a JMESPath expression"),
        ({"response": {"answer": "lenght(a)"}}, "is not a JMESPath expression"),
        ({"ingest": {"document": {"path": "/d", "request": {}}}}, "name the form field"),
        ({"checkout": "absent"}, "no folder with a git commit"),
    ],
)
def test_unusable_settings_are_refused_before_any_call(project, server, settings, told):
    with pytest.raises(InputError) as raised:
        use_api(project, server, **settings).run_until("ingest")
    assert told in str(raised.value)
    assert "hush" not in str(raised.value)
    assert server.requests == []
