"""From a stored attempt to an answer. What is malformed is left out or fails the call; it never raises."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, get_args

from fineval_repro.cleaning import Secrets
from fineval_repro.format.calls import Answer, Citation, FinishReason, ToolCall, Usage
from fineval_repro.format.target_settings import Facts, Prices, ResponseMapping
from fineval_repro.messages import printable
from fineval_repro.store.calls import Attempt
from fineval_repro.targets.base import Outcome
from fineval_repro.targets.document_names import DocumentNames
from fineval_repro.targets.expressions import finder, first_of, unmet

MOST_CITATIONS = 1000
# Past these a figure is a fault, and sums of such figures would overflow.
_LARGEST_COUNT = 10**9
_LARGEST_COST = 10**6
_PAGES = re.compile(
    r"(?:^(?=[\d\s–-]+$)|\b(?:pp?\.|pages?)\s*)(\d{1,9})\b(?:\s*[-–]\s*(\d{1,9})\b)?", re.IGNORECASE
)
_FINISH_REASONS: dict[str, FinishReason] = {reason: reason for reason in get_args(FinishReason)}
_TOKENS = ("input_tokens", "output_tokens", "cached_tokens", "total_tokens")
_UNKNOWN_USAGE = Usage()
_NO_SECRETS = Secrets(())
_OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|provider_quota|credit_balance|(billing_hard|spend|usage)_limit"
    r"|credit balance is too low|API usage limits"
)
_CUT_OFF = re.compile(
    r"length|max_\w*tokens|context_window|content_filter|safety|recitation|refusal|deadline|incomplete|pause_turn",
    re.IGNORECASE,
)
_BROKEN_OFF = re.compile(r"error|fail|abort|cancel|timeout|insufficient", re.IGNORECASE)
# The opening tag may have been part of the prompt, and the closing one may never have come.
_THINKING = re.compile(r".*</(think|thinking|thought)>\s*|\s*<(think|thinking|thought)>.*", re.DOTALL)
_ERROR_IN_REPLY = first_of("error", "error_msg")
_ERROR_IN_EVENTS = finder("[].[error, error_msg, (event == 'error' || type == 'error') && @]")
# Other places in which well-known servers say these things. They are read while a setting is as usual.
_ALSO = {
    "cost_usd": first_of("usage.cost_usd", "usage.cost"),
    "error": lambda reply: (_ERROR_IN_EVENTS if isinstance(reply, list) else _ERROR_IN_REPLY)(reply),
    "finish_reason": first_of("finish_reason", "stop_reason"),
}
_RESULT = ("result", "output", "observation", "response")
_LONGEST_QUOTE = 300
_SETTING_AT_FAULT = {403: "`headers`", 404: "`url`", 405: "`method`", 422: "`request`", 429: "`run.rate`"}


def failure_of(attempt: Attempt) -> Outcome | None:
    """What an attempt comes to if it has no response to read."""
    status = attempt.status
    if attempt.failure:
        return Outcome(attempt).failed(attempt.failure, attempt.problem or "", down=not attempt.reached)
    if status is None:
        return None
    failed = Outcome(attempt).failed
    if (status == 402 and attempt.retry_after is None) or (
        status in (400, 403, 429) and _OUT_OF_CREDIT.search(str(attempt.response))
    ):
        return failed("quota", f"the account is out of credit (HTTP {status})", down=True)
    if status == 429 and "request too large" in str(attempt.response).lower():
        return failed("quota", "the request is over the account's limit (HTTP 429)")
    if status == 401:
        return failed("http", "the key is missing or wrong (HTTP 401)", down=True)
    if status < 400:
        return failed("http", f"HTTP {status}, a redirect, which is never followed")
    advice = f"; check {_SETTING_AT_FAULT[status]}" if status in _SETTING_AT_FAULT else ""
    return failed("http", f"HTTP {status}{advice}")


def told_of(outcome: Outcome) -> str:
    """A failure with what the target said of it. That is for the user's own terminal alone."""
    response, error = outcome.attempt.response, outcome.answer.error
    if (
        not response
        or not error
        or not (error.status or error.kind in ("reported", "quota", "bad_response", "empty"))
    ):
        return outcome.problem or ""
    said = " ".join(
        (response if isinstance(response, str) else json.dumps(response, ensure_ascii=False)).split()
    )
    refuses_sampling = error.status in (400, 422) and "temperature" in said
    advice = " To send no temperature, set `sampling: {}`" if refuses_sampling else ""
    return f"{outcome.problem}. It said: {printable(said[:_LONGEST_QUOTE])}{advice}"


class ResponseReader:
    def __init__(
        self,
        mapping: ResponseMapping,
        expect: Facts,
        documents: Iterable[str] = (),
        own_ids: Mapping[str, str] | None = None,
        model: str | None = None,
        prices: Prices | None = None,
    ) -> None:
        """`own_ids` leads from the target's document IDs to ours, and `model` is the name asked for."""
        self._mapping, self._expect, self._prices = mapping, expect, prices
        self._find = {name: finder(where) for name, where in mapping if name != "pages_from"}
        usual = ResponseMapping()
        self._find |= {n: also for n, also in _ALSO.items() if getattr(mapping, n) == getattr(usual, n)}
        self._names = DocumentNames({document: document for document in documents} | dict(own_ids or {}))
        self._public_models = (model, expect.get(mapping.model or ""))
        unmet(expect, None)  # A bad expression is reported now, before any call.

    def read(self, attempt: Attempt) -> Outcome:
        if failed := failure_of(attempt):
            return failed if self._mapping.answer else failed.with_answer(text=None)
        find, response = self._find, attempt.response
        text = _answer_text(find["answer"](response))
        if text and (thinking := _THINKING.match(text)):
            text = text[thinking.end() :]
        cited = find["citations"](response)
        model, finish = _text(find["model"](response)), _text(find["finish_reason"](response))
        outcome = Outcome(
            attempt,
            answer=Answer(
                text=(text or "") if self._mapping.answer else None,
                citations=self.citations(cited),
                trace=_trace(find["trace"](response)),
            ),
            model=model or None,
            is_model_public=model in self._public_models,
            system_fingerprint=_text(find["system_fingerprint"](response)) or None,
            finish_reason=None if finish is None else _FINISH_REASONS.get(finish, "other"),
            usage=self._usage(response),
        )
        return self._reported_failure(outcome, finish or "") or self._checked(outcome, text, cited)

    def citations(self, cited: Any) -> tuple[Citation, ...]:
        return tuple(map(self._citation, cited[:MOST_CITATIONS])) if isinstance(cited, list) else ()

    def _usage(self, response: Any) -> Usage:
        read, written, cached, total = [_count(self._find[kind](response)) for kind in _TOKENS]
        cost, prices = amount(self._find["cost_usd"](response), _LARGEST_COST), self._prices
        if read is None and written is None and cost is None:
            return _UNKNOWN_USAGE
        if read is not None and written is not None:
            if cached and (cached > read or "cache_read" in (self._mapping.cached_tokens or "")):
                read += cached  # Anthropic counts them beside the input, and not in it.
            # Some services bill thinking as output, and count it only in the total.
            written = max(written, (total or 0) - read)
            if cost is None and prices:
                cached = (cached or 0) if prices.cached_input is not None else 0
                spent = (read - cached) * prices.input + cached * (prices.cached_input or 0)
                cost = (spent + written * prices.output) / 1_000_000
        return Usage(input_tokens=read, output_tokens=written, cost_usd=cost)

    def _reported_failure(self, outcome: Outcome, finish: str) -> Outcome | None:
        """What a reply with a good status says of itself."""
        error = self._find["error"](outcome.attempt.response)
        text = outcome.answer.text or ""
        if (
            is_an_error(error)
            or _BROKEN_OFF.search(finish)
            or text.startswith("**ERROR**")
            or "**ERROR**:" in text
        ):
            if _OUT_OF_CREDIT.search(str(error)) or (isinstance(error, dict) and error.get("code") == 402):
                return outcome.failed("quota", "the account is out of credit", down=True)
            return outcome.failed("reported", "the reply reports an error (see `response.error`)")
        if cut := _CUT_OFF.search(finish):
            return outcome.failed("truncated", f"the answer was cut off ({cut[0].lower()})")
        return None

    def _checked(self, outcome: Outcome, text: str | None, cited: Any) -> Outcome:
        mapping = self._mapping
        if broken := unmet(self._expect, outcome.attempt.response):
            return outcome.failed("unexpected", broken)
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

    def _citation(self, item: Any) -> Citation:
        if not isinstance(item, dict | list):
            document_id, page = self._names.find(_text(item) or "")
            return Citation(document_id=document_id, page=page)
        find = self._find
        document_id, linked_page = self._names.find(_text(find["document_id"](item)) or "")
        page, last_page = self._pages(find["page"](item))
        last_page = self._pages(find["last_page"](item))[1] or last_page
        return Citation(
            document_id=document_id,
            page=page or linked_page,
            last_page=last_page if page and last_page and last_page > page else None,
            excerpt=_text(find["excerpt"](item)),
            chunk_id=_text(find["chunk_id"](item)),
            section=_text(find["section"](item)),
            label=_text(find["label"](item)),
        )

    def _pages(self, value: Any) -> tuple[int | None, int | None]:
        """The first and last page, from a number or from text such as "pp. 36-37"."""
        if value is None:
            return None, None
        found = _PAGES.search(value) if isinstance(value, str) else None
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (_count(value),) * 2
        shift = 1 - self._mapping.pages_from
        if first is None or last is None or first + shift < 1:
            return None, None
        return first + shift, last + shift


def amount(value: Any, largest: float) -> float | None:
    """A number from 0 to `largest`, which may be written as text."""
    try:
        number = math.nan if value is None or isinstance(value, bool) else float(value)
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


def is_an_error(value: Any) -> bool:
    """Some servers always send the field, and fill it with a way of saying "none"."""
    if isinstance(value, list):
        return any(map(is_an_error, value))
    if isinstance(value, dict):
        return value.get("code") not in (0, 200) and any(map(is_an_error, value.values()))
    return bool(value) and str(value).lower() not in ("0", "none", "null", "ok", "false", "success")


def _answer_text(value: Any) -> str | None:
    """Text, or a list of parts, of which those that are text are joined."""
    if not isinstance(value, list):
        return _text(value)
    parts = (part for part in value if isinstance(part, dict) and part.get("type") in ("text", "output_text"))
    return "".join(texts) if (texts := [_text(part.get("text")) or "" for part in parts]) else None


def _trace(steps: Any) -> tuple[ToolCall, ...] | None:
    """From a list of tool calls, or of chat messages that hold them."""
    if not isinstance(steps, list):
        return None
    calls = []
    replies = (step for step in steps if isinstance(step, dict) and "tool_call_id" in step)
    results = {str(reply["tool_call_id"]): reply.get("content") for reply in replies}
    for step in steps:
        held = step.get("tool_calls") if isinstance(step, dict) else None
        items = held if isinstance(held, list) else [step]
        calls += [call for item in items if (call := _tool_call(item, results))]
    return tuple(calls)


def _tool_call(item: Any, results: Mapping[str, Any]) -> ToolCall | None:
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
    result = next((item[name] for name in _RESULT if name in item), results.get(str(item.get("id"))))
    return ToolCall(tool=tool, arguments=arguments if isinstance(arguments, dict) else {}, result=result)
