"""From a stored attempt to an answer. What is malformed is left out or fails the call; it never raises."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any, get_args

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.visitor import TreeInterpreter

from fineval_repro.cleaning import Secrets
from fineval_repro.errors import InputError
from fineval_repro.format.calls import Answer, Citation, FinishReason, ToolCall, Usage
from fineval_repro.format.hashing import sha256
from fineval_repro.format.target_settings import Facts, ResponseMapping
from fineval_repro.store.calls import Attempt
from fineval_repro.targets.base import Outcome

# `search` builds an interpreter for each use, which costs more than the search itself.
_INTERPRETER = TreeInterpreter()


@cache
def finder(expression: str | None) -> Callable[[Any], Any]:
    """What the expression finds in a value: None if nothing, or if the value is of the wrong shape for it."""
    if expression is None:
        return lambda _: None
    try:
        tree = jmespath.compile(expression).parsed
        with suppress(JMESPathTypeError):  # An unknown function shows only in use.
            _INTERPRETER.visit(tree, {})
    except JMESPathError as error:
        raise InputError(f"params.yaml: {expression!r} is not a JMESPath expression.\n{error}") from error

    def find(value: Any) -> Any:
        try:
            return _INTERPRETER.visit(tree, value)
        except (ValueError, TypeError, OverflowError):
            return None

    return find


def unmet(facts: Facts, value: Any) -> str | None:
    """The first fact that does not hold, in words that take nothing from the value."""
    for expression, expected in facts.items():
        if finder(expression)(value) != expected:
            return f"`{expression}` is not {expected!r}"
    return None


MOST_CITATIONS = 1000
# Past these a figure is a fault, and sums of such figures would overflow.
_LARGEST_COUNT = 10**9
_LARGEST_COST = 10**6
_PAGES = re.compile(
    r"(?:^(?=[\d\s–-]+$)|\b(?:pp?\.|pages?)\s*)(\d{1,9})\b(?:\s*[-–]\s*(\d{1,9})\b)?", re.IGNORECASE
)
_FINISH_REASONS: dict[str, FinishReason] = {reason: reason for reason in get_args(FinishReason)}
_NO_SECRETS = Secrets(())
_OUT_OF_CREDIT = re.compile(r"insufficient_quota|credit.balance|(billing_hard|spend|usage)_limit")
_SETTING_AT_FAULT = {403: "`headers`", 404: "`url`", 405: "`method`", 422: "`request`"}


def failure_of(attempt: Attempt) -> Outcome | None:
    """What an attempt comes to if it has no response to read."""
    status = attempt.status
    if attempt.failure:
        return Outcome(attempt).failed(attempt.failure, attempt.problem or "", down=not attempt.reached)
    if status is None:
        return None
    failed = Outcome(attempt).failed
    if status == 402 or (status in (400, 403, 429) and _OUT_OF_CREDIT.search(str(attempt.response))):
        return failed("quota", f"the account is out of credit (HTTP {status})", down=True)
    if status == 401:
        return failed("http", "the key is missing or wrong (HTTP 401)", down=True)
    if status < 400:
        return failed("http", f"HTTP {status}, a redirect, which is never followed")
    advice = f"; check {_SETTING_AT_FAULT[status]}" if status in _SETTING_AT_FAULT else ""
    return failed("http", f"HTTP {status}{advice}")


class ResponseReader:
    def __init__(
        self,
        mapping: ResponseMapping,
        expect: Facts,
        documents: Iterable[str] = (),
        own_ids: Mapping[str, str] | None = None,
        model: str | None = None,
    ) -> None:
        """`own_ids` leads from the target's document IDs to ours, and `model` is the name asked for."""
        self._mapping, self._expect = mapping, expect
        self._find = {name: finder(where) for name, where in mapping if name != "pages_from"}
        self._ids = {document: document for document in documents} | dict(own_ids or {})
        self._public_models = (model, expect.get(mapping.model or ""))
        unmet(expect, None)  # A bad expression is reported now, before any call.

    def read(self, attempt: Attempt) -> Outcome:
        if failed := failure_of(attempt):
            return failed if self._mapping.answer else failed.with_answer(text=None)
        find, response = self._find, attempt.response
        text = _text(find["answer"](response))
        cited = find["citations"](response)
        listed = cited[:MOST_CITATIONS] if isinstance(cited, list) else []
        system, finish = _text(find["system_fingerprint"](response)), _text(find["finish_reason"](response))
        outcome = Outcome(
            attempt,
            answer=Answer(
                text=(text or "") if self._mapping.answer else None,
                citations=tuple(map(self._citation, listed)),
                trace=_trace(find["trace"](response)),
            ),
            model=self._public_name(_text(find["model"](response))),
            system_sha256=sha256(system.encode()) if system else None,
            finish_reason=None if finish is None else _FINISH_REASONS.get(finish, "other"),
            usage=Usage(
                input_tokens=_count(find["input_tokens"](response)),
                output_tokens=_count(find["output_tokens"](response)),
                cost_usd=amount(find["cost_usd"](response), _LARGEST_COST),
            ),
        )
        return self._checked(outcome, text, cited)

    def _checked(self, outcome: Outcome, text: str | None, cited: Any) -> Outcome:
        mapping = self._mapping
        if broken := unmet(self._expect, outcome.attempt.response):
            return outcome.failed("unexpected", broken)
        if outcome.finish_reason == "length":
            return outcome.failed("truncated", "the answer was cut off at the token limit")
        if mapping.answer and text is None:
            problem = f"the response has no text at `{mapping.answer}`; set `response.answer` (null for none)"
            return outcome.failed("bad_response", problem)
        if not isinstance(cited, list) and (cited is not None or not mapping.answer):
            return outcome.failed("bad_response", f"the response has no list at `{mapping.citations}`")
        if len(cited or ()) > MOST_CITATIONS:
            return outcome.failed("too_large", f"the response has more than {MOST_CITATIONS:,} citations")
        if text is not None and not text.strip():
            return outcome.failed("empty", "the answer is blank")
        return outcome

    def _public_name(self, model: str | None) -> str | None:
        if model and model not in self._public_models:
            return f"sha256:{sha256(model.encode())}"
        return model or None

    def _citation(self, item: Any) -> Citation:
        if not isinstance(item, dict | list):
            return Citation(document_id=self._our_id(item))
        find = self._find
        page, last_page = self._pages(find["page"](item))
        last_page = self._pages(find["last_page"](item))[1] or last_page
        return Citation(
            document_id=self._our_id(find["document_id"](item)),
            page=page,
            last_page=last_page if page and last_page and last_page > page else None,
            excerpt=_text(find["excerpt"](item)),
            chunk_id=_text(find["chunk_id"](item)),
            section=_text(find["section"](item)),
            label=_text(find["label"](item)),
        )

    def _our_id(self, value: Any) -> str | None:
        name = _text(value) or ""
        # Many systems know a document only by its file, such as data/acme-2023.pdf.
        return self._ids.get(name) or self._ids.get(name.rpartition("/")[2].rpartition(".")[0])

    def _pages(self, value: Any) -> tuple[int | None, int | None]:
        """The first and last page, from a number or from text such as "pp. 36-37"."""
        found = _PAGES.search(value) if isinstance(value, str) else None
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (_count(value),) * 2
        shift = 1 - self._mapping.pages_from
        if first is None or last is None or first + shift < 1:
            return None, None
        return first + shift, last + shift


def amount(value: Any, largest: float) -> float | None:
    """A number from 0 to `largest`, which may be written as text."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number <= largest else None


def _count(value: Any) -> int | None:
    number = None if value is None else amount(value, _LARGEST_COUNT)
    return int(number) if number is not None and number.is_integer() else None


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return format(Decimal(repr(value)), "f") if isinstance(value, int | float) else None


def _trace(steps: Any) -> tuple[ToolCall, ...] | None:
    """From a list of tool calls, or of chat messages that hold them."""
    if not isinstance(steps, list):
        return None
    calls = []
    for step in steps:
        held = step.get("tool_calls") if isinstance(step, dict) else None
        calls += [call for item in (held if isinstance(held, list) else [step]) if (call := _tool_call(item))]
    return tuple(calls)


def _tool_call(item: Any) -> ToolCall | None:
    if isinstance(item, str):
        return ToolCall(tool=item, arguments={})
    if not isinstance(item, dict) or "role" in item:
        return None
    call = item["function"] if isinstance(item.get("function"), dict) else item
    tool, arguments = call.get("tool") or call.get("name"), call.get("arguments", call.get("input"))
    if isinstance(arguments, str):
        try:
            arguments = _NO_SECRETS.clean_answer(json.loads(arguments))
        except (ValueError, RecursionError):
            arguments = None
    if not isinstance(tool, str):
        return None
    return ToolCall(tool=tool, arguments=arguments if isinstance(arguments, dict) else {})
