"""The recipes of docs/servers.md, as they stand there, against simulators and a real LangServe."""

import json
import re
import sys
from pathlib import Path

import pytest
import yaml

from fineval_repro.cleaning import Secrets
from fineval_repro.files import bundled
from fineval_repro.format.target_settings import HttpSettings, placeholders
from fineval_repro.targets.http import started
from tests.support.servers import Reply, server_sent, streamed
from tests.targets.driving import answers, captures, errors

SECTION = bundled("docs/servers.md").read_text().partition("\n## Recipes\n")[2]
BLOCKS = re.findall(r"```yaml\n(.*?)```", SECTION, re.DOTALL)
RECIPES = {target["name"]: target for block in BLOCKS for target in yaml.safe_load(block)}
TEXT, QUOTE, FILE, KEY = "$410 million", "Revenue for 2023 was $410 million", "acme-2023.pdf", "hush-hush-1"


def ragflow(body):
    assert (body["chat_id"], body["stream"]) == ("mine", False)
    chunk = {
        "content": QUOTE,
        "document_name": FILE,
        "document_id": "9f",
        "positions": [[2, 70, 500, 90, 120]],
    }
    if body["question"] == "fail":
        return {"code": 102, "message": "You do not own the chat."}
    return {"code": 0, "data": {"answer": TEXT, "reference": {"chunks": [chunk]}}}


def dify(body):
    assert (body["response_mode"], body["inputs"], bool(body["user"])) == ("streaming", {}, True)
    pieces = [{"event": "agent_message", "answer": piece} for piece in ("$410", " million")]
    resources = [{"document_name": FILE, "document_id": "9f", "content": QUOTE}]
    metadata = {"usage": {"prompt_tokens": 9, "completion_tokens": 3}, "retriever_resources": resources}
    last = {"event": "message_end", "metadata": metadata}
    if body["query"] == "fail":
        last = {"event": "error", "status": 400, "code": "completion_request_error", "message": "No model."}
    return streamed(b"event: ping\n\n", *server_sent({"event": "agent_thought"}, *pieces, last))


def anythingllm(body):
    assert (body["mode"], bool(body["sessionId"])) == ("query", True)
    if body["message"] == "fail":
        return {"type": "abort", "textResponse": None, "sources": [], "error": "No model."}
    source = {"title": FILE, "text": f"<document_metadata>\nsource: {FILE}\n</document_metadata>\n\n{QUOTE}"}
    return {"textResponse": f"<think>Perhaps 7.</think>{TEXT}", "sources": [source], "error": None}


def open_webui(body):
    assert body["files"] == [{"type": "collection", "id": "mine"}]
    [message] = body["messages"]
    metadata = [{"name": FILE, "page": 1}, {"name": "bolt-2024.txt"}]
    choice = {
        "message": {"content": TEXT},
        "finish_reason": "error" if message["content"] == "fail" else "stop",
    }
    return {"choices": [choice], "sources": [{"document": [QUOTE, "Bolt Freight"], "metadata": metadata}]}


def onyx(body):
    assert body["stream"] is False
    return {
        "answer": f"{TEXT} [[1]]()",
        "answer_citationless": TEXT,
        "top_documents": [{"document_id": "9f", "semantic_identifier": FILE, "blurb": QUOTE}],
        "error_msg": "No model." if body["message"] == "fail" else None,
    }


def anthropic(body):
    [message] = body["messages"]
    if message["content"].endswith("fail"):
        return Reply(529, {"type": "error", "error": {"type": "overloaded_error"}})
    parts = [{"type": "thinking", "thinking": "Perhaps 7."}, {"type": "text", "text": TEXT}]
    return {"content": parts, "stop_reason": "end_turn", "usage": {"input_tokens": 9, "output_tokens": 3}}


# The path that each serves, the citations that must be read from it, and what its failure comes to.
SIMULATORS = {
    "ragflow": (ragflow, "/api/v1/chat/completions", [("acme-2023", 2, QUOTE)], "reported"),
    "dify": (dify, "/v1/chat-messages", [("acme-2023", None, QUOTE)], "reported"),
    "anythingllm": (anythingllm, "/api/v1/workspace/mine/chat", [("acme-2023", None, QUOTE)], "reported"),
    "open-webui": (
        open_webui, "/api/chat/completions", [("acme-2023", 2, QUOTE), ("bolt-2024", None, "Bolt Freight")],
        "reported",
    ),
    "onyx": (onyx, "/api/chat/send-chat-message", [("acme-2023", None, QUOTE)], "reported"),
    "anthropic": (anthropic, "/v1/messages", [], "http"),
}  # fmt: skip


def follow(project, monkeypatch, url, *names, **columns):
    recipes = [RECIPES[name] | {"keep_going": True} for name in names]
    for recipe in recipes:
        recipe["url"] = re.sub(r"^https://[^/]+", url, recipe["url"])
    for name in (each[4:] for each in placeholders(recipes) if each.startswith("env.")):
        monkeypatch.setenv(name, {"URL": url, "KEY": KEY}.get(name.rpartition("_")[2], "mine"))
    project.set_cases([{"id": q, "question": q, "expected": TEXT, **columns} for q in ("revenue", "fail")])
    project.set_params(targets=recipes, run={"retries": 0}).run_until("run")


def cited(answer):
    return [(each.document_id, each.page, each.excerpt) for each in answer.citations]


def test_every_recipe_on_the_page_is_tested():
    assert RECIPES.keys() == {*SIMULATORS, "langserve", "langserve-stream"}


@pytest.mark.parametrize("name", SIMULATORS)
def test_a_recipe_reads_its_servers_answer_and_its_failure(project, server, monkeypatch, name):
    simulator, path, citations, failure = SIMULATORS[name]
    server.respond = lambda request: simulator(request.json)
    follow(project, monkeypatch, server.url, name)
    first, request = answers(project)[0], server.requests[0]
    assert (first.text, cited(first), errors(project)) == (TEXT, citations, [None, failure])
    assert request.path == path
    assert request.headers.get("x-api-key") == KEY or request.headers["authorization"] == f"Bearer {KEY}"


def test_a_real_langserve_app_is_invoked_and_streamed(project, monkeypatch, tmp_path):
    app = HttpSettings(
        name="app",
        kind="http",
        url="http://127.0.0.1:{port}",
        start=[sys.executable, str(Path(__file__).with_name("langserve_app.py")), "{port}"],
        start_environment={"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"},
    )
    history = json.dumps([{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hello"}])
    with started(app, tmp_path, tmp_path / "state", Secrets(())) as port:
        follow(
            project, monkeypatch, f"http://127.0.0.1:{port}", "langserve", "langserve-stream", history=history
        )
    assert errors(project)[:3] == [None, None, "http"]
    assert errors(project)[3] in ("reported", "connection")  # It hangs up after its `error` event.
    for answer in answers(project)[:2]:
        assert (answer.text, cited(answer)) == (f"{TEXT}, after 2 turns", [("acme-2023", 2, QUOTE)])
    assert [bool(capture.first_event_us) for capture in captures(project)[:2]] == [False, True]
