import asyncio
import re
import sqlite3
from contextlib import chdir, closing

import pandas
import pytest

from fineval_repro.api import compare, evaluate, gc, load, verify
from fineval_repro.errors import InputError
from fineval_repro.files import bundled
from tests.support.projects import CASES, Workspace, contents
from tests.support.systems import cases


def right(question):
    return question.split()[-1]


def test_a_function_is_evaluated_with_no_project_and_is_asked_afresh_each_time(tmp_path):
    asked, folder = [], tmp_path / "empty"
    folder.mkdir()
    with chdir(folder), closing(sqlite3.connect(":memory:")) as database:

        def system(question):
            asked.append(database.execute("select ?", [question]).fetchone())
            return right(question) if len(asked) <= 5 else "987654"

        good, bad = evaluate(system, cases(8), limit=5), evaluate(system, pandas.DataFrame(cases(8)))
    assert (good.figure("passed").value, bad.figure().value, len(asked)) == (1, 0, 13)
    assert contents(folder) == {}
    gc()
    table = pandas.DataFrame(bad.rows())
    assert list(table.loc[0, ["case_id", "question", "answer", "passed"]]) == [
        "c0",
        "What is figure 0",
        "987654",
        False,
    ]
    change = compare(good, bad, answers=True)
    assert (change.rows()[-1]["value"], change.cases_left_out, len(change.answers)) == (-1, 3, 5)
    assert "went down" in repr(change)


@pytest.mark.parametrize("concurrency", [1, 4])
def test_an_async_function_works_inside_a_running_loop(concurrency):
    async def system(question):
        await asyncio.sleep(0)
        return right(question)

    async def cell():
        return evaluate(system, cases(6), run={"concurrency": concurrency})

    assert asyncio.run(cell()).figure().value == 1


def test_an_exception_is_a_miss_and_bad_arguments_are_named():
    result = evaluate(lambda q: str(2 // int(right(q))), cases(3), run={"retries": 0})
    assert [row["error"] for row in result.rows()] == ["the function raised ZeroDivisionError", None, None]
    assert result.figure("passed").n == 3
    for arguments, told in [
        ({"function": lambda: 1}, "cannot be called"),
        ({"function": 7}, "takes a function"),
        ({"limt": 3}, "limt: not a known field"),
        ({"suite": "absent.csv"}, "absent.csv"),
        ({"limit": 0}, "1 or more"),
    ]:
        with pytest.raises(InputError, match=told):
            evaluate(**{"function": right, "suite": cases(2)} | arguments)
    with pytest.raises(InputError, match="did you mean 'passed'"):
        result.figure("pased")


def test_documents_reach_the_function_and_without_them_citations_are_not_scored(project):
    def system(question, companies, corpus):
        found = [d for d in corpus.documents if any("Revenue" in page for page in corpus.pages(d))]
        return {"answer": "$410 million", "citations": [{"document_id": name, "page": 2} for name in found]}

    suite = project.root / "suite.csv"
    sourced = evaluate(system, suite, documents=project.root / "sources.yaml", cases="revenue")
    assert sourced.figure("page_valid").value == 1
    from_folder = evaluate(system, cases(1), documents=project.root / "documents")
    assert from_folder.case("c0").calls[0].citations[0].document_id == "0"
    closed_book = evaluate(system, suite)
    assert closed_book.figure().n == len(CASES)
    assert "cite_valid" not in closed_book.rows()[0]


def test_a_function_named_by_its_module_is_paid_for_once(project, mine):
    with project.entered():
        assert [evaluate("system:answer", "suite.csv", limit=n).figure().n for n in (3, 5)] == [3, 5]
    assert mine.new_calls() == 5


def test_an_archive_loads_with_its_text_only_where_the_store_has_it(project, mine, tmp_path):
    archive = project.run_until().archive
    with project.entered():
        result = load(archive)
        assert result.rows()[1]["answer"] == "1"
        assert verify(result)
        assert "Verified" in verify(archive)._repr_html_()
    with Workspace(project.root, tmp_path / "other-store").entered():
        assert set(result.rows()[0]) - set(load("latest").rows()[0]) >= {"answer", "question", "trace"}


def test_a_notebook_gets_a_table_in_which_text_stays_text():
    result = evaluate(
        lambda _: "x", [case | {"kind": f"<script>{n % 2}"} for n, case in enumerate(cases(4))], name="<i>"
    )
    page = result._repr_html_()
    assert "<table" in page
    assert "&lt;i&gt;" in page
    assert "<i>" not in page


def test_the_manuals_pytest_example_passes_and_fails_with_the_system(tmp_path):
    page = bundled("docs/python.md").read_text()
    (example,) = re.findall(r"```python\n(# test_quality.py.*?)```", page, re.DOTALL)
    Workspace(tmp_path, tmp_path).set_cases([case | {"kind": "arithmetic"} for case in cases(10)])
    for system, holds in ((right, True), (lambda _: "987654", False)):
        names = {"answer": system}
        exec(example.replace("from my_system import answer", ""), names)
        with chdir(tmp_path):
            if holds:
                names["test_quality"]()
            else:
                with pytest.raises(AssertionError):
                    names["test_quality"]()
    assert "FAILED right: passed at least 100%: 0%" in repr(
        evaluate(lambda _: "987654", cases(2), name="right").gate(at_least=1)
    )
