"""How we read a reply is never scored as the target's fault, or in its favour."""

import pytest

from fineval_repro.audit.verify import verify
from fineval_repro.errors import InputError, TargetError
from fineval_repro.targets.document_names import DocumentNames
from tests.support.projects import CASES
from tests.support.servers import Reply
from tests.targets.driving import answers, captures, errors, files_holding, use_api


def citing(server, **citation):
    server.respond = lambda _: {"answer": "$410 million", "citations": [citation]}


def use_model(project, server, message, finish="stop", usage=None, **settings):
    server.respond = lambda _: {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}
    model = {"name": "m", "kind": "openai", "url": server.url, "model": "m", **settings}
    return project.set_params(targets=[model], run={"retries": 0})


@pytest.mark.parametrize(
    ("response", "told"),
    [
        ({"document_id": "file", "page": "page_start"}, "`page: page_start`; citations have file, meta.page"),
        ({"document_id": "file", "citations": "sources"}, r"replies have answer, citations\[0\].file"),
        ({}, "`document_id: document_id` names no document, and `file` does"),
        ({"citations": "citations[].metadata"}, r"replies have answer, citations\[0\].file"),
    ],
)
def test_an_expression_that_never_matches_stops_the_run_and_its_fix_costs_no_call(
    project, server, response, told
):
    citing(server, file="acme-2023", meta={"page": 2})
    with pytest.raises(InputError, match=told):
        use_api(project, server, response=response).run_until()
    assert not (project.root / "runs").exists()
    use_api(project, server, response={"document_id": "file", "page": "meta.page"}).run_until()
    assert (project.metrics["api"]["page_valid"], len(server.requests)) == (round(1 / 3, 6), 4)


@pytest.mark.parametrize("citation", [{}, {"first": None}])
def test_a_target_that_gives_no_pages_has_no_page_figure(project, server, citation):
    citing(server, document_id="acme-2023", **citation)
    use_api(project, server, response={"page": "first"} if citation else {}).run_until()
    figures = project.metrics["api"]
    assert (figures["cite_valid"], figures.get("page_valid"), figures.get("page_in_top_k")) == (
        0.333333,
        None,
        None,
    )
    assert verify(project.archive, originals=True).ok


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("ACME%2010-K.pdf", ("ACME 10-K", None)),
        ("ACME_10-K.txt", ("ACME 10-K", None)),
        (r"C:\docs\x.pdf", ("x", None)),
        ("acme 10-k", ("ACME 10-K", None)),
        ("https://files.example/a/X.PDF?sig=a/b.c", ("x", None)),
        ("x.pdf#page=3", ("x", 3)),
        ("https://files.example/get?file=x.txt.txt", ("x", None)),
        ("a-1.pdf", ("a-1", None)),
        ("A 1.pdf", (None, None)),
        ("xx.pdf", (None, None)),
        ("", (None, None)),
    ],
)
def test_a_document_is_found_under_any_spelling_that_fits_no_other(name, found):
    assert DocumentNames({each: each for each in ("ACME 10-K", "x", "a-1", "a_1")}).find(name) == found


@pytest.mark.parametrize(
    ("finish", "kind"),
    [
        ("content_filter", "truncated"),
        ("max_tokens", "truncated"),
        ("max_output_tokens", "truncated"),
        ("MAX_TOKENS", "truncated"),
        ("error", "reported"),
        ("abort", "reported"),
        ("end_turn", None),
    ],
)
def test_half_an_answer_never_passes(project, server, finish, kind):
    use_model(project, server, {"content": "$410 million"}, finish, keep_going=True).run_until("run")
    assert set(errors(project)) == {kind}


@pytest.mark.parametrize(
    "content",
    ["Maybe [2]?</think>It is so [1].", "<thought>[2]</thought> It is so 【1】.", "It is so 【1†L3-L5】."],
)
def test_only_the_markers_of_the_answer_itself_are_citations(project, server, content):
    use_model(project, server, {"content": content}, retriever="bm25").run_until("run")
    assert (answers(project)[0].text[:8], len(answers(project)[0].citations)) == ("It is so", 1)


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 800}}, 0.00148),
        ({"total_tokens": 2500}, 0.017),
        ({"cost": 0.5}, 0.5),
    ],
)
def test_cost_counts_cached_and_thinking_tokens_and_what_the_service_reports(project, server, usage, cost):
    usage |= {"prompt_tokens": 1000, "completion_tokens": 100}
    prices = {"input": 2, "cached_input": 0.1, "output": 10}
    use_model(project, server, {"content": "7"}, usage=usage, prices=prices).run_until("run")
    assert captures(project)[0].usage.cost_usd == pytest.approx(cost)


def test_any_target_may_have_prices(project, server):
    server.respond = lambda _: {"answer": "7", "usage": {"input_tokens": 1000, "output_tokens": 100}}
    use_api(project, server, prices={"input": 2, "output": 10}).run_until("run")
    assert captures(project)[0].usage.cost_usd == pytest.approx(0.003)


def test_one_recorded_row_stands_for_every_repeat_and_too_few_are_refused(project):
    project.set_cases(CASES[:1])
    project.set_params(targets=[{"name": "r", "kind": "recorded", "path": "a.csv"}], run={"repeats": 3})
    (project.root / "a.csv").write_text("id,answer\nrevenue,$410 million\n")
    assert project.run_until().metrics["r"]["passed"] == 1
    (project.root / "a.csv").write_text("id,answer\nrevenue,1\nrevenue,2\n")
    with pytest.raises(InputError, match="at most 2 answers"):
        project.run_until()


def test_only_a_secret_is_cut_from_answers_and_any_other_variable_is_the_system(project, server, monkeypatch):
    project.set_cases([{"id": "a", "question": "Who was the auditor?", "expected": "Deloitte"}])
    server.respond = lambda r: {"answer": f"The auditor was {r.json['tenant']}. {r.headers['x-auth']}"}
    request, headers = {"question": "{question}", "tenant": "{env.TENANT}"}, {"X-Auth": "{env.WAY_IN}"}
    use_api(project, server, revision=1, request=request, headers=headers)
    monkeypatch.setenv("WAY_IN", "open-sesame")
    for tenant, passed in (("Deloitte", 1), ("Quillon", 0)):
        monkeypatch.setenv("TENANT", tenant)
        assert project.run_until().metrics["api"]["passed"] == passed
    assert files_holding("open-sesame", project.store, project.root) == []


def test_a_suite_with_nothing_to_measure_names_its_unused_columns(project):
    project.set_cases([{"id": "a", "question": "Why?", "solution": "Because."}])
    with pytest.raises(InputError, match="'solution' is not used"):
        project.run_until()


def test_the_user_is_shown_what_the_server_said(project, server):
    use_model(project, server, {})
    server.respond = lambda _: Reply(400, {"error": {"message": "'temperature' does not support 0\x1b[2J"}})
    with pytest.raises(TargetError, match=r"does not support 0.*sampling: \{\}") as raised:
        project.run_until()
    assert "\x1b" not in str(raised.value)


@pytest.mark.parametrize(
    ("reply", "text", "kind"),
    [
        ({"answer": "Maybe 9.</think>It is 7."}, "It is 7.", None),
        ({"answer": "7", "error": {"code": 0, "message": "success"}}, "7", None),
        ({"answer": "7", "error_msg": "no model"}, "7", "reported"),
        ({"answer": "7\n**ERROR**: lost"}, "7\n**ERROR**: lost", "reported"),
        ({"answer": "7", "stop_reason": "max_tokens"}, "7", "truncated"),
    ],
)
def test_any_servers_reply_is_read_as_a_models_is(project, server, reply, text, kind):
    server.respond = lambda _: reply
    use_api(project, server, {"retries": 0}, keep_going=True).run_until("run")
    assert (answers(project)[0].text, errors(project)[0]) == (text, kind)
