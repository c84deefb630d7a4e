import textwrap

import pytest

from fineval_repro.errors import InputError
from tests.support.projects import CASES
from tests.targets.driving import answers, errors, exchanges, files_holding, numbered_cases


def use_function(project, source, run=None, **settings):
    (project.root / "system.py").write_text(textwrap.dedent(source))
    target = {"name": "mine", "kind": "python", "function": "system:answer", **settings}
    project.set_params(targets=[target], run=run or {})
    return project


def test_a_function_gets_the_question_and_what_else_it_names(project):
    project.set_cases([CASES[0] | {"as_of": "2024-06-30"}])
    source = "def answer(*given, **named): return repr((given, named))"
    use_function(project, source, options={"style": "brief"}).run_until("run")
    assert answers(project)[0].text == (
        "(('What was revenue for 2023?',), "
        "{'companies': ['ACME'], 'as_of': datetime.date(2024, 6, 30), 'top_k': 8, 'style': 'brief'})"
    )


def test_a_function_may_be_async_read_the_corpus_and_return_objects(project):
    source = """
        from dataclasses import dataclass

        @dataclass
        class Hit:
            document_id: str
            page: int
            excerpt: str

        async def answer(question, corpus):
            return [Hit("acme-2023", 2, corpus.pages("acme-2023")[1])]
    """
    use_function(project, source, response={"answer": None}).run_until("run")
    [cited] = answers(project)[0].citations
    assert (cited.document_id, cited.page, cited.excerpt[:16]) == ("acme-2023", 2, "Revenue for 2023")


def test_a_connection_opened_on_import_can_be_used_in_calls(project):
    source = """
        import sqlite3
        database = sqlite3.connect(":memory:")
        def answer(question): return database.execute("select 410").fetchone()[0]
    """
    use_function(project, source).run_until("run")
    assert [answer.text for answer in answers(project)] == ["410"] * 4


def test_raising_exiting_hanging_and_odd_values_fail_only_their_own_calls(project, monkeypatch, capsys):
    monkeypatch.setenv("MY_KEY", "hush-hush-hush")
    numbered_cases(project, 7)
    source = """
        import os, sys, threading
        def answer(question):
            if question == "q1": raise ValueError(os.environ["MY_KEY"])
            if question == "q2": sys.exit(3)
            if question == "q3": threading.Event().wait()
            if question == "q4": return object()
            if question == "q5":
                loop = {"answer": "a", "big": 10**5000}
                loop["left"] = loop["right"] = loop
                return loop
            return {"answer": "fine", "trace": [{"tool": "search", "arguments": {"k": 3}}]}
    """
    use_function(project, source, run={"timeout": 1}, secrets=["MY_KEY"]).run_until("run")
    assert errors(project) == [
        None,
        "exception",
        "exception",
        "timeout",
        "bad_response",
        "bad_response",
        None,
    ]
    assert "ValueError: {env.MY_KEY}" in exchanges(project)[1].responses[0]["body"]
    assert answers(project)[6].trace[0].arguments == {"k": 3}
    assert files_holding("hush-hush", project.store) == []
    told = capsys.readouterr().err
    assert "hush" not in told
    assert all(part in told for part in ("Traceback", 'system.py", line 4', "ValueError: {env.MY_KEY}"))


@pytest.mark.parametrize(
    ("stuck", "error"),
    [
        ("re.match('(a*)*$', 'a' * 99 + '!')", "timeout"),
        ("ThreadPoolExecutor().submit(time.sleep, 999).result()", "timeout"),
        ("os._exit(0)", "exception"),
        ("os.kill(os.getpid(), 11)", "exception"),
    ],
)
@pytest.mark.parametrize("concurrency", [1, 3])
def test_a_stuck_or_dead_process_costs_one_call(project, stuck, error, concurrency):
    numbered_cases(project, 5)
    source = f"""
        import os, re, time
        from concurrent.futures import ThreadPoolExecutor
        def answer(question): return {stuck} if question == "q1" else "1"
    """
    use_function(project, source, run={"timeout": 1, "concurrency": concurrency}).run_until("run")
    assert errors(project) == [None, error, None, None, None]


def test_a_secret_that_is_only_named_as_one_is_kept_out_of_a_traceback(project, capsys):
    source = """
        import os
        os.environ["VENDOR_TOKEN"] = "hush" * 3
        def answer(question): raise KeyError(os.environ["VENDOR_TOKEN"])
    """
    use_function(project, source, keep_going=True).run_until("run")
    assert "KeyError: '{env.VENDOR_TOKEN}'" in capsys.readouterr().err
    assert files_holding("hushhush", project.store) == []


def test_an_edit_to_the_source_is_another_target(project):
    for figure in ("1", "2"):
        use_function(project, f"def answer(question): return '{figure}'").run_until("run")
        assert answers(project)[0].text == figure


@pytest.mark.parametrize(
    ("source", "settings", "told"),
    [
        ("", {"function": "absent.module:answer"}, "cannot be found"),
        ("", {}, "has no attribute 'answer'"),
        ("def answer(:", {}, "SyntaxError"),
        ("def answer(question, case_id): ...", {}, "missing a required argument: 'case_id'"),
    ],
)
def test_a_function_that_cannot_be_called_is_explained(project, source, settings, told):
    with pytest.raises(InputError, match=told):
        use_function(project, source, **settings).run_until("run")
