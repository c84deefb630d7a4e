"""A case's own context and earlier turns reach every kind of target, or nothing is asked."""

import json

import pytest

from fineval_repro.api import evaluate
from fineval_repro.errors import InputError
from fineval_repro.format.calls import Query
from fineval_repro.format.keys import Key
from fineval_repro.graders.judge import judging_prompt
from fineval_repro.graders.model import grading_prompt
from tests.targets.driving import answers, use_api
from tests.targets.test_model import completion, use_model

CONTEXT = "Zinc {question} is mined.\n | 2024 | 2023\nRoyalty income | 71 | 64\nFreight costs | 12 | 15"
HISTORY = [
    {"role": "user", "content": "What was royalty income in 2024?"},
    {"role": "assistant", "content": "71"},
]
PLAIN = {"id": "plain", "question": "What was revenue for 2023?", "expected": "$410 million"}
RICH = {
    "id": "rich",
    "question": "And in 2023?",
    "expected": "64",
    "context": CONTEXT,
    "history": json.dumps(HISTORY),
}


@pytest.fixture
def project(project):
    project.set_cases([PLAIN, RICH])
    return project.set_params(run={"concurrency": 1})


def test_a_request_carries_them_as_values_as_messages_or_as_text(project, server):
    request = {
        "context": "{context}",
        "history": "{history}",
        "messages": ["{history}", {"role": "user", "content": "{question}"}],
        "text": "Before: {history}",
    }
    use_api(project, server, {"concurrency": 1}, request=request).run_until("run")
    plain, rich = (each.json for each in server.requests)
    assert plain == {
        "history": [],
        "messages": [{"role": "user", "content": PLAIN["question"]}],
        "text": "Before: ",
    }
    assert (rich["context"], rich["history"], rich["messages"][:-1]) == (CONTEXT, HISTORY, HISTORY)
    assert rich["text"] == "Before: user: What was royalty income in 2024?\nassistant: 71"


@pytest.mark.parametrize(
    ("settings", "part"), [({}, "context"), ({"request": {"c": "{context}"}}, "history")]
)
def test_a_request_that_would_drop_one_is_refused_before_any_call(project, server, settings, part):
    with pytest.raises(InputError, match=f"api would not be given the {part} of 1 case: rich") as raised:
        use_api(project, server, **settings).run_until("run")
    assert f'"{{{part}}}"' in raised.value.hint
    assert server.requests == []


@pytest.mark.parametrize("retriever", [None, "bm25"])
def test_a_model_is_given_them_with_no_documents_at_all(project, server, retriever):
    server.respond = lambda _: completion("64")
    turns = [{"role": "system", "content": "Answer in millions."}, *HISTORY]
    project.set_cases([RICH | {"history": json.dumps(turns)}])
    use_model(project.set_params(sources=None), server.url, retriever=retriever).run_until("run")
    system, *earlier, last = server.requests[0].json["messages"]
    assert "only the context" in system["content"]
    assert system["content"].endswith("Answer in millions.")
    assert (earlier, last["content"]) == (HISTORY, f"Context:\n{CONTEXT}\n\nQuestion: And in 2023?")


def use_function(project, parameters, *others):
    (project.root / "system.py").write_text(f"def answer({parameters}):\n    return repr(locals())\n")
    return project.set_params(
        targets=[*others, {"name": "mine", "kind": "python", "function": "system:answer"}]
    )


def test_a_function_gets_them_and_keeps_its_default_where_a_case_has_none(project):
    use_function(project, "question, history, context='its own'").run_until("run")
    assert [answer.text for answer in answers(project)] == [
        repr({"question": PLAIN["question"], "history": [], "context": "its own"}),
        repr({"question": RICH["question"], "history": HISTORY, "context": CONTEXT}),
    ]


def test_a_function_that_does_not_take_one_is_refused_before_any_target_is_called(project, server):
    paid = {"name": "model", "kind": "openai", "url": server.url, "model": "m-1"}
    with pytest.raises(InputError, match="mine would not be given the history"):
        use_function(project, "question, context", paid).run_until("run")
    assert server.requests == []


def test_a_notebooks_function_is_held_to_the_same():
    cases = [RICH | {"history": HISTORY}]
    with pytest.raises(InputError, match="would not be given the context"):
        evaluate(lambda question: "64", cases)
    assert (
        evaluate(lambda question, **given: given["context"].split("71 | ")[1][:2], cases)
        .figure("passed")
        .value
        == 1
    )


def test_the_baselines_search_the_context_with_no_documents_and_cite_nothing(project):
    project.set_cases([RICH, RICH | {"id": "absent", "question": "Llamas?", "history": ""}])
    targets = [{"name": kind, "kind": kind} for kind in ("lexical", "bm25")]
    lexical, bm25, *absent = answers(project.set_params(sources=None, targets=targets).run_until())
    assert (lexical.text, bm25.text) == (CONTEXT, "Royalty income, 2023: 64")
    assert lexical.citations == bm25.citations == ()
    assert [answer.text[:15] for answer in absent] == ["I cannot answer"] * 2


def test_a_baseline_goes_on_to_the_documents_if_the_context_has_nothing(project):
    project.set_cases([PLAIN | {"context": "Figures are audited."}])
    assert answers(project.run_until("run"))[0].citations[0].document_id == "acme-2023"


def test_the_grader_and_the_judge_see_the_earlier_turns_and_other_prompts_are_as_they_were():
    rich, plain = Query(question="And in 2023?", context=CONTEXT, history=HISTORY), Query(question="Why?")
    grading, judging = grading_prompt(rich, Key(expected="64"), "64"), judging_prompt(rich, "64", "71", None)
    graded, judged = (json.loads(prompt[1].splitlines()[0]) for prompt in (grading, judging))
    assert (graded["earlier_turns"], judged["earlier_turns"], judged["context"]) == (
        HISTORY,
        HISTORY,
        CONTEXT,
    )
    assert judging_prompt(plain, "a", "b", None)[1].startswith(
        '{"question": "Why?", "answer_a": "a", "answer_b": "b"}'
    )
