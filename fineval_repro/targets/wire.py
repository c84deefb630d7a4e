"""One request to a JSON API.

Placeholders are filled in one pass over parsed values, so no value is ever read as a template.
"""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from fineval_repro.cleaning import Secrets
from fineval_repro.errors import InputError
from fineval_repro.format.target_settings import PLACEHOLDER
from fineval_repro.store.calls import Attempt
from fineval_repro.targets.streams import STREAM_TYPES, read_stream
from fineval_repro.web import Client, Reply, WebError


class Turns(list[dict[str, str]]):
    """Chat messages. In a list they stand one by one, and in a text as a transcript."""


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder that stands alone keeps its value's type, and a field without a value is left out."""
    if isinstance(template, str):
        whole = PLACEHOLDER.fullmatch(template)
        return values[whole[1]] if whole else fill_text(template, values)
    if isinstance(template, list):
        items = (fill(item, values) for item in template)
        return [part for item in items for part in (item if isinstance(item, Turns) else [item])]
    if isinstance(template, dict):
        return {
            name: filled
            for name, item in template.items()
            if (filled := fill(item, values)) is not None or item is None
        }
    return template


def fill_text(template: str, values: Mapping[str, Any]) -> str:
    return PLACEHOLDER.sub(lambda found: as_text(values[found[1]]), template)


def fill_url(template: str, values: Mapping[str, Any]) -> str:
    """Values are percent-encoded, but for a variable at the very start, which is the server's address."""
    return PLACEHOLDER.sub(
        lambda found: quote(as_text(values[found[1]]), safe="") if found.start() else values[found[1]],
        template,
    )


def as_text(value: Any) -> str:
    if isinstance(value, Turns):
        return "\n".join(f"{turn['role']}: {turn['content']}" for turn in value)
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


JSON = "application/json"
_SECONDS_BETWEEN_TRIES = 0.2
_LONGEST_ERROR_PAGE = 64 * 1024


class Wire:
    def __init__(
        self, client: Client, headers: Mapping[str, str], secrets: Secrets, timeout: float, loading: float = 0
    ) -> None:
        """For up to `loading` seconds, a server that has said nothing but 503 is waited for."""
        self._client, self._secrets, self._timeout = client, secrets, timeout
        self._loading_until = time.monotonic() + loading
        filled = {name.lower(): fill_text(value, secrets.values) for name, value in headers.items()}
        self._headers = {"accept": JSON} | filled

    def send(
        self, method: str, url: str, body: bytes | None = None, *, content_type: str = JSON, shown: Any = None
    ) -> Attempt:
        """`shown` is the request as it is to be stored. Headers never are."""
        headers = self._headers if body is None else self._headers | {"content-type": content_type}
        started = time.perf_counter_ns()
        try:
            send = partial(self._client.send, method, url, headers=headers, body=body, timeout=self._timeout)
            while (reply := send()).status == 503 and time.monotonic() < self._loading_until:
                time.sleep(_SECONDS_BETWEEN_TRIES)
            self._loading_until = 0
        except WebError as error:
            if error.kind == "invalid":
                raise InputError(f"A request that params.yaml describes is not valid: {error}.") from None
            sent = Attempt(request=shown, latency_us=(time.perf_counter_ns() - started) // 1000)
            waited = self._timeout if error.kind == "timeout" else None
            return sent.failed(error.kind, error.message, reached=error.reached, timed_out_after=waited)
        sent = Attempt(request=shown, latency_us=reply.elapsed_us)
        if reply.ok:
            return self._with_response(sent, reply)
        try:
            response = self._secrets.clean_error(json.loads(reply.body))
        except (ValueError, RecursionError):
            response = self._page(reply)
        return sent.model_copy(
            update={"response": response, "status": reply.status, "retry_after": reply.retry_after}
        )

    def _with_response(self, sent: Attempt, reply: Reply) -> Attempt:
        """A stream of one JSON line differs from a plain reply only by its label."""
        is_labelled = STREAM_TYPES.search(reply.headers.get("content-type", ""))
        readings = (self._streamed, self._plain) if is_labelled else (self._plain, self._streamed)
        for read in readings:
            with suppress(ValueError, RecursionError):
                return read(sent, reply)
        return sent.failed("bad_response", "the reply cannot be read as JSON", response=self._page(reply))

    def _plain(self, sent: Attempt, reply: Reply) -> Attempt:
        return sent.model_copy(update={"response": self._secrets.clean_answer(json.loads(reply.body))})

    def _streamed(self, sent: Attempt, reply: Reply) -> Attempt:
        stream = read_stream(reply.body)
        events = self._secrets.clean_answer(stream.events)
        if not stream.is_whole:
            return sent.failed(
                "connection", "the stream broke off in the middle of an event", response=events
            )
        return sent.model_copy(
            update={"response": events, "first_event_us": reply.elapsed_us_at(stream.first_ends)}
        )

    def _page(self, reply: Reply) -> str:
        return str(self._secrets.clean_error(reply.body.decode(errors="replace")))[:_LONGEST_ERROR_PAGE]


def as_body(value: Any) -> bytes:
    return json.dumps(value).encode()
