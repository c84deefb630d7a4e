"""An agent's tool calls against the shape that the case asks for."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from math import isfinite

from pydantic import JsonValue

from fineval_repro.dates import parse_date
from fineval_repro.format.calls import ToolCall
from fineval_repro.format.keys import ANY_TOOL, AS_OF, COMPANIES, ArgumentRule, TraceRules
from fineval_repro.format.queries import Query
from fineval_repro.format.scores import TraceChecks


def check_trace(
    trace: Sequence[ToolCall] | None, rules: TraceRules | None, query: Query, failed: bool
) -> TraceChecks | None:
    """Null where the target gives no trace. An empty trace is one in which no tool was called."""
    if rules is None or (trace is None and not failed):
        return None
    calls = trace or ()
    tools = [call.tool for call in calls]
    uses = Counter(tools)
    constrained = [(c, rule) for rule in rules.arguments for c in calls if rule.tool in (ANY_TOOL, c.tool)]

    def check(applies: object, holds: bool) -> bool | None:
        return (holds and not failed) if applies else None

    return TraceChecks(
        required=check(rules.required, all(uses[tool] for tool in rules.required)),
        forbidden=check(rules.forbidden, not any(uses[tool] for tool in rules.forbidden)),
        order=check(
            rules.order, all(first in tools[: tools.index(then)] for first, then in rules.order if uses[then])
        ),
        calls=check(
            rules.max_calls is not None or rules.max_calls_of,
            (rules.max_calls is None or len(calls) <= rules.max_calls)
            and all(uses[tool] <= most for tool, most in rules.max_calls_of.items()),
        ),
        # An agent that never calls the tool has not shown that it would pass the right arguments.
        arguments=check(
            rules.arguments if failed else constrained,
            all(_obeys(call, rule, query) for call, rule in constrained),
        ),
    )


def _obeys(call: ToolCall, rule: ArgumentRule, query: Query) -> bool:
    value: JsonValue = call.arguments
    for name in [rule.argument] if rule.argument in call.arguments else rule.argument.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    items = value if isinstance(value, list) else [value]
    given = [item if isinstance(item, str) else json.dumps(item) for item in items if item is not None]
    own = {AS_OF: (str(query.as_of),), COMPANIES: query.companies}
    allowed = [each for stated in rule.values for each in own.get(stated, (stated,))]
    if rule.relation == "!=":
        return not any(_stands(item, "=", other) for item in given for other in allowed)
    return bool(given) and all(
        any(_stands(item, rule.relation, other) for other in allowed) for item in given
    )


def _stands(given: str, relation: str, wanted: str) -> bool:
    if relation == "contains":
        return wanted.casefold() in given.casefold()
    for read in (_day, _number):
        with suppress(ValueError):
            left, right = read(given), read(wanted)
            return {"=": left == right, "<=": left <= right, ">=": left >= right}[relation]
    return relation == "=" and given.strip().casefold() == wanted.casefold()


def _day(text: str) -> float:
    return date.toordinal(parse_date(text))


def _number(text: str) -> float:
    if not isfinite(number := float(text)):  # `NAN` and `INF` are tickers.
        raise ValueError(text)
    return number
