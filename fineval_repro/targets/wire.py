"""One request to a JSON API, as an Outcome."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any

from fineval_repro.errors import InputError
from fineval_repro.targets.cleaning import Secrets
from fineval_repro.targets.protocol import Outcome
from fineval_repro.targets.templates import fill_text
from fineval_repro.web import Client, Reply, WebError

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
