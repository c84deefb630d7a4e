"""The user's own measures."""

import json

import pytest

from fineval_repro.api import compare, evaluate
from fineval_repro.errors import CheckFailedError, InputError
from tests.support.projects import read_rows
from tests.support.publisher import SCORES
from tests.support.servers import Reply
from tests.support.systems import cases

CHECKS = """
from words import SMALL

def is_small(answer): return answer in SMALL
def length(question, answer): return len(question) + len(answer)
def first_page(citations): return citations[0].page / 10 if citations else None
"""
FUNCTIONS = {"is_small": "checks:is_small", "length": {"function": "checks:length", "better": "lower"}}


@pytest.fixture
def measured(project, api):
    project.set_cases([case | {"kind": "early" if n < 2 else "late"} for n, case in enumerate(cases(4))])
    (project.root / "checks.py").write_text(CHECKS)
    (project.root / "words.py").write_text("SMALL = '01'")
    return project.set_params(
        targets=[api.target(revision=1)], score={"functions": FUNCTIONS}, run={"retries": 0}
    )


@pytest.mark.usefixtures("warm")
def test_a_measure_is_segmented_gated_and_compared_and_editing_it_calls_no_target(measured, api):
    measured.set_params(gates=[{"measure": "is_small", "segment": "kind=early", "at_least": 1}]).with_dvc()
    measured.command("repro")
    assert measured.metrics["api"]["is_small_by_segment"] == {"kind=early": 1, "kind=late": 0}
    assert read_rows(measured.archive / SCORES)[0]["values"] == {"is_small": 1, "length": 17}
    assert measured.stages_that_run() == ["plan"]
    (measured.root / "words.py").write_text("SMALL = '0'")
    assert (
        "FAILED api: is_small in kind=early at least 100%: 50%" in measured.command("repro", expect=1).stdout
    )
    assert api.new_calls() == 4
    told = " ".join(measured.command("compare").stdout.split())
    assert "the code of is_small, length changed" in told
    assert "is_small 4 50% 25% -25.0" in told
    assert "is_small: api" in measured.command("history", "--measure", "is_small").stdout

    (measured.root / "checks.py").write_text("raise SystemExit('it was run')")
    audited = measured.command("verify", "latest", "--originals").stdout
    assert "each call's value of is_small, length: `verify` never runs" in audited


def test_a_failed_call_is_a_miss_and_a_lower_number_can_be_the_better(measured, api):
    api.instead = lambda question: Reply(400, {}) if question.endswith("1") else None
    measured.set_params(gates=[{"measure": "length", "against": "previous"}]).run_until()
    assert [measured.metrics["api"][name] for name in FUNCTIONS] == [0.25, 17]
    api.instead, api.is_right = lambda _: None, False
    with pytest.raises(CheckFailedError):
        measured.afresh()


@pytest.mark.parametrize(
    ("functions", "told"),
    [
        ({"passed": "checks:is_small"}, "one of ours"),
        ({"x": "checks:absent"}, "x failed.*AttributeError"),
        ({"x": "json:dumps"}, "x failed.*TypeError"),
        ({"has unit": "checks:is_small"}, "params.yaml cannot be used"),
    ],
)
def test_a_measure_that_cannot_be_used_is_named(measured, functions, told):
    with pytest.raises(InputError, match=told):
        measured.set_params(score={"functions": functions}).run_until()


def test_grade_and_evaluate_take_functions(measured, tmp_path):
    (tmp_path / "answers.csv").write_text("id,answer,document_id,page\nc0,0,a,4\nc2,2,,\n")
    done = measured.command(
        "grade", "suite.csv", tmp_path / "answers.csv", "--function", "checks:first_page", "--json"
    )
    assert [json.loads(line)["values"] for line in done.stdout.splitlines()] == [
        {"first_page": 0.4},
        {"first_page": None},
    ]
    short, long = (
        evaluate(lambda _, n=n: "x" * n, cases(8), functions={"size": lambda answer: len(answer)})
        for n in (1, 50)
    )
    assert (short.figure("size").value, short.rows()[0]["size"]) == (1, 1)
    assert "size" in repr(compare(short, long))
    with pytest.raises(TypeError, match="a finite number"):
        evaluate(lambda _: "x", cases(1), functions={"size": lambda: "long"})
