import pytest

from fineval_repro.analysis.gates import apply_gates
from fineval_repro.errors import InputError
from fineval_repro.format.calls import SuiteFingerprint
from fineval_repro.format.settings import Gate
from tests.analysis.rows import call, kinds, results


def apply(found, baseline=None, **gate):
    against = {"against": "old"} if baseline else {}
    return list(apply_gates([Gate(**gate, **against)], found, {"old": baseline}))


def passes(*arguments, **gate):
    return [result.passed for result in apply(*arguments, **gate)]


def test_limits_are_inclusive_and_apply_to_every_target():
    found = results(a="++++-", b="+++--")
    assert passes(found, at_least=0.8) == [True, False]
    assert passes(found, measure="incorrect", at_most=0.2) == [True, False]
    assert passes(found, target="a", at_least=0.1, at_most=0.7) == [False]


def test_a_gate_on_each_segment_fails_where_the_total_would_pass():
    found = results(a="++++++++--", labels=kinds(easy=8, hard=2))
    assert passes(found, at_least=0.75) == passes(found, segment="kind=easy", at_least=0.75) == [True]
    (result,) = apply(found, segment="kind=*", at_least=0.75)
    assert [reading.segment for reading in result.readings if not reading.passed] == ["kind=hard"]


def test_a_gate_sees_segments_that_the_summary_pools():
    found = results(a="+" * 99 + "-", labels=[{"company": f"{number:03}"} for number in range(100)])
    assert passes(found, segment="company=*", at_least=1) == [False]


@pytest.mark.parametrize(
    ("gate", "problem"),
    [
        ({"segment": "kind=maths"}, "there are kind=easy"),
        ({"segment": "desk=*"}, "no case has the label"),
        ({"target": "b"}, "no such target"),
        ({"measure": "cost_usd"}, "no data"),
    ],
)
def test_a_gate_that_cannot_be_judged_fails(gate, problem):
    (result,) = apply(results(a="+", labels=kinds(easy=1)), at_most=1, **gate)
    assert not result.passed
    assert problem in result.problem


def test_failed_calls_never_help_a_ceiling():
    assert passes(results(a="-!!!!!!!!!"), measure="incorrect", at_most=0.2) == [False]
    assert passes(results(a="!!"), measure="incorrect", at_most=0.2) == [False]
    one_kind_down = results(a="++!", labels=kinds(up=2, down=1))
    assert passes(one_kind_down, measure="incorrect", segment="kind=*", at_most=0.2) == [False]


def test_a_regression_fails_beyond_its_margin():
    old, new = results(a="++-"), results(a="+--")
    assert passes(old, new) == passes(old, old) == [True]
    assert (
        passes(new, old) == passes(new, old, margin=0.33) == passes(new, old, measure="incorrect") == [False]
    )
    assert passes(new, old, margin=0.34) == [True]
    assert passes(results(a="++++++----"), results(a="++++++++--"), margin=0.2) == [True]


def test_a_regression_in_latency_is_a_rise():
    slow, quick = results(a=[call("+", latency_us=9000)]), results(a=[call("+", latency_us=2000)])
    assert passes(slow, quick, measure="latency_ms", margin=5) == [False]
    assert passes(quick, slow, measure="latency_ms") == [True]


def test_only_significant_forgives_noise_and_not_a_collapse():
    old = results(a="+" * 10)
    assert passes(results(a="--" + "+" * 8), old, only_significant=True) == [True]
    assert passes(results(a="-" * 8 + "++"), old, only_significant=True) == [False]


def test_added_cases_are_left_out_of_a_regression_and_removed_ones_need_asking_for():
    grown = results(a="++--", questions=SuiteFingerprint(cases=4, sha256="1" * 64))
    (result,) = apply(grown, results(a="++"))
    assert (result.passed, result.remark) == (True, "left out 2 cases that only one of the runs has")
    (result,) = apply(results(a="++"), grown)
    assert "questions: 2 cases removed (c2, c3)" in result.problem
    assert passes(results(a="++"), grown, common=True) == [True]


def test_a_regression_against_a_run_without_the_target_fails():
    assert passes(results(a="+"), results(b="+")) == [False]


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"measure": "pased", "at_least": 0.5}, "did you mean 'passed'"),
        ({"target": "bm26", "at_least": 0.5}, "no target 'bm26'"),
        ({"segment": "arithmetic", "at_least": 0.5}, "label=value"),
        ({"at_least": 80}, "80% as 0.8"),
        ({"measure": "passed"}, "needs at_least, at_most or against"),
        ({"at_least": 0.9, "at_most": 0.1}, "at_least is above at_most"),
        ({"at_least": 0.9, "margin": 0.1}, "need against"),
        ({"measure": "jaccard", "against": "runs/x"}, "cannot regress"),
    ],
)
def test_plan_refuses_a_mistaken_gate_before_anything_is_spent(project, gate, message):
    project.set_params(gates=[gate])
    with pytest.raises(InputError) as refusal:
        project.stages("plan")
    assert message in str(refusal.value)
