"""One request to a JSON API.

Placeholders are filled in one pass over parsed values, so no value is ever read as a template.
"""

import json
import time
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import quote

from fineval_repro.cleaning import Secrets
from fineval_repro.errors import InputError
from fineval_repro.format.target_settings import PLACEHOLDER
from fineval_repro.store.calls import Attempt
from fineval_repro.web import Client, WebError


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder that stands alone keeps its value's type, and a field without a value is left out."""
    if isinstance(template, str):
        whole = PLACEHOLDER.fullmatch(template)
        return values[whole[1]] if whole else fill_text(template, values)
    if isinstance(template, list):
        return [fill(item, values) for item in template]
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
        clean = self._secrets.clean_answer if reply.ok else self._secrets.clean_error
        try:
            response, is_json = clean(json.loads(reply.body)), True
        except (ValueError, RecursionError):
            page = self._secrets.clean_error(reply.body.decode(errors="replace"))
            response, is_json = page[:_LONGEST_ERROR_PAGE], False
        sent = Attempt(request=shown, response=response, latency_us=reply.elapsed_us)
        if not reply.ok:
            return sent.model_copy(update={"status": reply.status, "retry_after": reply.retry_after})
        return sent if is_json else sent.failed("bad_response", "the reply cannot be read as JSON")


def as_body(value: Any) -> bytes:
    return json.dumps(value).encode()
