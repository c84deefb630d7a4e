import pytest

from fineval_repro.format.calls import ToolCall
from fineval_repro.graders.citations import check_trace
from fineval_repro.suite.reading import draft_suite
from tests.graders.support import FAILURE, score


def checks(rules, *calls, failed=False):
    text = f"- {{id: a, question: q, company: [ACME, NAN], as_of: 2024-06-30, {rules}}}"
    (case,) = draft_suite(text.encode(), "s.yaml").valid_cases()
    trace = [ToolCall(tool=tool, arguments=arguments) for tool, arguments in calls]
    return check_trace(trace, case.key.trace, case.query, failed).model_dump(exclude_none=True)


@pytest.mark.parametrize(
    ("rules", "tools", "expected"),
    [
        ("required_tools: [a, b]", "bca", {"required": True}),
        ("required_tools: [a, b]", "aa", {"required": False}),
        ("required_tools: a", "", {"required": False}),
        ("forbidden_tools: c", "ab", {"forbidden": True}),
        ("forbidden_tools: c", "acb", {"forbidden": False}),
        ("tool_order: [a -> c, b -> c]", "baxca", {"order": True}),
        ("tool_order: a -> c", "cac", {"order": False}),
        ("tool_order: a -> c", "c", {"order": False}),
        ("tool_order: a -> c", "a", {"order": True}),
        ("max_tool_calls: [3, a=2]", "aba", {"calls": True}),
        ("max_tool_calls: [3, a=2]", "aaa", {"calls": False}),
        ("max_tool_calls: 0", "a", {"calls": False}),
        ("tool_arguments: a.x = 1", "b", {}),
    ],
)
def test_a_trace_is_checked_by_its_shape(rules, tools, expected):
    assert checks(rules, *((tool, {}) for tool in tools)) == expected


@pytest.mark.parametrize(
    ("rule", "right", "wrong"),
    [
        ("search.x = $as_of", "2024-06-30T00:00:00Z", "2024-07-01"),
        ("search.x <= $as_of", "June 1, 2024", "latest"),
        ("*.x = $companies", ["acme", "NAN"], ["ACME", "BOLT"]),
        ("search.x = $companies", "ACME", []),
        ("search.x <= 10", 9, 100),
        ("search.x >= 2023", "2023", None),
        ("search.x = 10-K | 10-Q", "10-q", "8-K"),
        ("search.x = true", True, False),
        ("search.x != 8-K", None, ["10-K", "8-K"]),
        ("search.x contains $companies", "Acme revenue", "Bolt revenue"),
        ("search.x.before = $as_of", {"before": "2024-06-30"}, "2024-06-30"),
    ],
)
def test_every_call_of_a_tool_must_obey_an_argument_rule(rule, right, wrong):
    rules, good, bad = f"tool_arguments: '{rule}'", ("search", {"x": right}), ("search", {"x": wrong})
    assert checks(rules, good, good) == {"arguments": True}
    assert checks(rules, good, bad) == {"arguments": False}


def test_an_error_fails_even_the_rules_that_silence_would_keep():
    rules = "forbidden_tools: c, tool_order: a -> b, max_tool_calls: 3, tool_arguments: a.x = 1"
    assert checks(rules, failed=True) == dict.fromkeys(("forbidden", "order", "calls", "arguments"), False)


def test_a_target_without_a_trace_is_not_checked_unless_it_fails():
    key = {"trace": {"forbidden": ["web"]}}
    assert score(key).trace is None
    assert score(key, trace=()).trace.forbidden is True
    assert score(key, error=FAILURE).trace.forbidden is False
