"""One request to a JSON API.

Placeholders are filled in one pass over parsed values, so no value is ever read as a template.
"""

import json
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from fineval_repro.errors import InputError
from fineval_repro.format.target_settings import FROM_ENVIRONMENT, PLACEHOLDER
from fineval_repro.targets.base import Outcome
from fineval_repro.targets.cleaning import Secrets, read_variable
from fineval_repro.web import Client, Reply, WebError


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


def address_from_environment(url: str) -> str | None:
    """Another address is another system, whereas another key is not."""
    found = PLACEHOLDER.match(url)
    return read_variable(found[1].removeprefix(FROM_ENVIRONMENT)).partition("?")[0] if found else None


JSON = "application/json"
_OUT_OF_CREDIT = re.compile(rb"insufficient_quota|credit.balance|(billing_hard|spend|usage)_limit")
_LONGEST_ERROR_PAGE = 64 * 1024
_SETTING_AT_FAULT = {403: "`headers`", 404: "`url`", 405: "`method`", 422: "`request`"}


class Wire:
    def __init__(self, client: Client, headers: Mapping[str, str], secrets: Secrets, timeout: float) -> None:
        self._client, self._secrets, self._timeout = client, secrets, timeout
        filled = {name.lower(): fill_text(value, secrets.values) for name, value in headers.items()}
        self._headers = {"accept": JSON} | filled

    def send(
        self, method: str, url: str, body: bytes | None = None, *, content_type: str = JSON, shown: Any = None
    ) -> Outcome:
        """`shown` is the request as it is to be stored. Headers never are."""
        headers = self._headers if body is None else self._headers | {"content-type": content_type}
        started = time.perf_counter_ns()
        try:
            reply = self._client.send(method, url, headers=headers, body=body, timeout=self._timeout)
        except WebError as error:
            if error.kind == "invalid":
                raise InputError(f"A request that params.yaml describes is not valid: {error}.") from None
            sent = Outcome(request=shown, latency_us=(time.perf_counter_ns() - started) // 1000)
            return sent.failed(error.kind, error.message, down=not error.reached)
        clean = self._secrets.clean_answer if reply.ok else self._secrets.clean_error
        try:
            response, is_json = clean(json.loads(reply.body)), True
        except (ValueError, RecursionError):
            page = self._secrets.clean_error(reply.body.decode(errors="replace"))
            response, is_json = page[:_LONGEST_ERROR_PAGE], False
        sent = Outcome(request=shown, response=response, latency_us=reply.elapsed_us)
        if not reply.ok:
            return _refused(sent, reply)
        return sent if is_json else sent.failed("bad_response", "the reply cannot be read as JSON")


def as_body(value: Any) -> bytes:
    return json.dumps(value).encode()


def _refused(sent: Outcome, reply: Reply) -> Outcome:
    status = reply.status
    if status == 402 or (status in (400, 403, 429) and _OUT_OF_CREDIT.search(reply.body)):
        return sent.failed("quota", f"the account is out of credit (HTTP {status})", status, down=True)
    if status == 401:
        return sent.failed("http", "the key is missing or wrong (HTTP 401)", status, down=True)
    if status < 400:
        return sent.failed("http", f"HTTP {status}, a redirect, which is never followed", status)
    advice = f"; check {_SETTING_AT_FAULT[status]}" if status in _SETTING_AT_FAULT else ""
    return sent.failed("http", f"HTTP {status}{advice}", status, retry_after=reply.retry_after)
