"""A case's scope and trace rules, which are written the same way in every format."""

import re
from collections.abc import Callable
from datetime import date
from itertools import pairwise

from fineval_repro.records.keys import AS_OF, COMPANIES, ArgumentRule, Scope, TraceRules
from fineval_repro.suite import cells as parse
from fineval_repro.suite.cells import WORDS, Cells

_BETWEEN_RULES = re.compile(r"[;\r\n]")
_ARGUMENT = re.compile(r"([^\s.]+)\.([^\s=!<>]+)\s*(=|!=|<=|>=|(?<=\s)contains(?=\s))=?\s*(\S.*)")
_LIMIT = re.compile(r"(?:(\S+?)\s*(?:<=|[:=])\s*)?(\S+)")


def read_scope(row: Cells, read_date: Callable[[str], date]) -> Scope | None:
    years = row.each("fiscal_years", parse.year, WORDS)
    types = row.each("document_types", parse.label, WORDS)
    published_from = row.one("published_from", read_date)
    if years or types or published_from:
        return Scope(fiscal_years=years, document_types=types, published_from=published_from)
    return None


def read_trace_rules(row: Cells, companies: tuple[str, ...], as_of: date | None) -> TraceRules | None:
    required = row.each("required_tools", parse.label, WORDS)
    forbidden = row.each("forbidden_tools", parse.label, WORDS)
    chains = row.each("tool_order", _chain, _BETWEEN_RULES)
    limits = dict(row.each("max_tool_calls", _limit, WORDS))
    arguments = row.each("tool_arguments", _argument_rule, _BETWEEN_RULES)
    if not (required or forbidden or chains or limits or arguments):
        return None
    if both := sorted(set(required) & set(forbidden)):
        row.problems.append(f"forbidden_tools: {both[0]} is also required")
    for reference, column, given in ((AS_OF, "as_of", as_of), (COMPANIES, "company", companies)):
        if not given and any(reference in rule.values for rule in arguments):
            row.problems.append(f"tool_arguments: {reference} is used, but the case has no {column}")
    total = limits.pop("", None)
    return TraceRules(
        required=required,
        forbidden=forbidden,
        order=tuple(pair for chain in chains for pair in pairwise(chain)),
        max_calls=total,
        max_calls_of=limits,
        arguments=arguments,
    )


def _chain(text: str) -> list[str]:
    tools = [tool.strip() for tool in re.split(r"->|→|>| then ", text)]
    if len(set(tools)) < max(2, len(tools)) or not all(tools):
        raise ValueError(f"write {text!r:.60} as `search -> read`, naming each tool once")
    return tools


def _limit(text: str) -> tuple[str, int]:
    if not (match := _LIMIT.fullmatch(text)):
        raise ValueError(f"write {text!r:.60} as `5` for all tools or `search=3` for one")
    return match[1] or "", parse.whole_number(match[2])


def _argument_rule(text: str) -> ArgumentRule:
    if not (match := _ARGUMENT.fullmatch(text)):
        raise ValueError(f"write {text!r:.60} as `TOOL.ARGUMENT = VALUE`, or with !=, <=, >= or contains")
    values = [value.strip().strip("\"'") for value in match[4].split("|")]
    for value in values:
        if not value or (re.match(r"\$[a-zA-Z]", value) and value not in (AS_OF, COMPANIES)):
            raise ValueError(f"{value!r:.60} is not a value, {AS_OF} or {COMPANIES}")
    fields = {"tool": match[1], "argument": match[2], "relation": match[3], "values": values}
    return ArgumentRule.model_validate(fields)
