import os

import pytest

from fineval_repro.errors import InputError, TargetError
from fineval_repro.format.calls import Citation
from fineval_repro.targets.chat import cited_passages
from tests.support.projects import CASES
from tests.support.servers import Reply, in_turn
from tests.targets.driving import answers, captures, errors, files_holding

PRICES = {"input": 2, "output": 10}


def completion(content="$410 million [1]", finish="stop", refusal=None, **more):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    return {
        "model": "m-1",
        "choices": [{"message": message, "finish_reason": finish}],
        "usage": usage,
        **more,
    }


def use_model(project, url, run=None, **settings):
    target = {"name": "model", "kind": "openai", "url": url, "model": "m-1", **settings}
    project.set_params(targets=[target], run=run or {})
    return project


def test_a_model_answers_over_passages_and_its_call_is_accounted_for(project, server, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "sk-hush-hush")
    project.set_cases([CASES[0] | {"id": "case-one", "as_of": "2024-06-30"}])
    server.respond = lambda _: completion(system_fingerprint="fp_1")
    use_model(
        project, f"{server.url}/v1/", retriever="bm25", key_variable="MODEL_KEY", prices=PRICES
    ).run_until()
    [request], [capture] = server.requests, captures(project)
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-hush-hush")
    assert "[1] acme-2023, page 2\nRevenue for 2023" in request.json["messages"][1]["content"]
    assert b"acme-2024" not in request.body
    assert b"case-one" not in request.body
    assert [(cited.document_id, cited.page) for cited in capture.citations] == [("acme-2023", 2)]
    assert (capture.model, capture.finish_reason, capture.usage.cost_usd) == ("m-1", "stop", 0.003)
    assert capture.system_sha256
    assert files_holding("sk-hush", project.store, project.root) == []


def test_closed_book_sends_no_document_and_missing_usage_is_unknown(project, server):
    server.respond = lambda _: completion(usage=None, model="m-1-2027")
    use_model(project, f"{server.url}/v1/chat/completions", prices=PRICES).run_until("run")
    assert (
        server.requests[0].json["messages"][1]["content"]
        == f"Company: ACME\nQuestion: {CASES[0]['question']}"
    )
    capture = captures(project)[0]
    assert (capture.usage.cost_usd, capture.citations, capture.model[:5]) == (None, (), "hmac:")


def test_each_shape_of_message_is_read_and_a_cut_answer_is_an_error(project, server):
    server.respond = in_turn(
        completion(
            [{"type": "reasoning"}, {"type": "text", "text": "In "}, {"type": "text", "text": "parts."}]
        ),
        completion(None, refusal="I cannot help."),
        completion("<think>Is it 9?</think>\nIt is 7."),
        completion("Revenue was $4", finish="length"),
    )
    use_model(project, server.url).run_until("run")
    assert [answer.text for answer in answers(project)[:3]] == ["In parts.", "I cannot help.", "It is 7."]
    assert errors(project) == [None, None, None, "truncated"]


def test_running_out_of_credit_stops_at_once_without_retries_and_resumes(project, server):
    no_credit = Reply(429, {"error": {"code": "insufficient_quota", "message": "org-1234"}})
    server.respond = in_turn(completion(), no_credit, then=completion())
    with pytest.raises(TargetError, match="out of credit") as raised:
        use_model(project, server.url, run={"retries": 3}).run_until("run")
    assert (len(server.requests), "org-1234" in str(raised.value)) == (2, True)
    assert errors(project.stages("run")) == [None] * 4
    assert len(server.requests) == 5


def test_the_cost_budget_counts_all_sittings_and_needs_prices(project, server):
    server.respond = lambda _: completion()
    with pytest.raises(InputError, match="has no `prices`"):
        use_model(project, server.url, run={"max_cost": 1}).run_until("run")
    for budget, calls in ((0.005, 2), (0.005, 2), (0.007, 3)):
        with pytest.raises(TargetError, match="max_cost"):
            use_model(project, server.url, run={"max_cost": budget}, prices=PRICES).run_until("run")
        assert len(server.requests) == calls


@pytest.mark.parametrize(
    ("text", "pages"),
    [
        ("[2] and [1][2]", [2, 1]),
        ("[1, 3]", [1, 3]),
        ("[1-3]", [1, 2, 3]),
        ("[9]", [None]),
        ("in [2023]", []),
    ],
)
def test_citation_markers_name_passages(text, pages):
    passages = [Citation(document_id="doc", page=page) for page in (1, 2, 3)]
    assert [citation.page for citation in cited_passages(text, passages)] == pages


@pytest.mark.skipif(
    "FINEVAL_TEST_CHAT_URL" not in os.environ, reason="set FINEVAL_TEST_CHAT_URL to a chat API"
)
def test_a_real_model_answers_through_a_real_server(project):
    model = os.environ.get("FINEVAL_TEST_CHAT_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
    settings = {"model": model, "retriever": "bm25", "sampling": {"temperature": 0, "max_tokens": 80}}
    use_model(project, os.environ["FINEVAL_TEST_CHAT_URL"], run={"timeout": 600}, prices=PRICES, **settings)
    project.run_until()
    assert None in errors(project)
    assert set(errors(project)) <= {None, "truncated"}
    for capture, answer in zip(captures(project), answers(project), strict=True):
        assert answer.text.strip()
        assert capture.model
        assert capture.usage.input_tokens > 50
        assert capture.usage.cost_usd > 0
