"""Downloading a file politely: few retries, each redirect checked, and sec.gov's rules where they apply."""

import base64
import time
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from fineval_repro import limits, web
from fineval_repro.corpus.sec import SecRules, without_cdn_tags
from fineval_repro.corpus.urls import AT_ONCE, next_hop
from fineval_repro.errors import InputError

_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_MAY_PASS = (408, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 60


class Download(NamedTuple):
    received: bytes
    data: bytes
    """The same, less any tags that sec.gov's CDN added."""


class Downloader:
    """Threads may share it."""

    def __init__(
        self, sec: SecRules | None = None, *, deadline: float = 300, waits: tuple[float, ...] = (1, 3)
    ) -> None:
        """`deadline` is the seconds for one request, and `waits` those before each retry."""
        self._sec = sec or SecRules()
        self._deadline, self._waits = deadline, waits
        self._client = web.Client(AT_ONCE)
        self._failures_in_a_row: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.__exit__()

    def get(self, url: str) -> Download:
        """Or an InputError, whose message holds no URL."""
        for _ in range(_MOST_REDIRECTS + 1):
            reply = self._ask_with_retries(url)
            if reply.status == 200:
                body = reply.body
                return Download(body, without_cdn_tags(body) if self._sec.cover(url) else body)
            if reply.status not in _REDIRECTS or "location" not in reply.headers:
                wall = ", a block or login page" if reply.status in (401, 403) else ""
                raise InputError(f"the server answered with status {reply.status}{wall}")
            url = next_hop(url, reply.headers["location"])
        raise InputError(f"it redirects more than {_MOST_REDIRECTS} times")

    def _ask_with_retries(self, url: str) -> web.Reply:
        host = urlsplit(url).netloc
        # Without this, a host that is down would cost every one of its documents the full wait.
        if self._failures_in_a_row.get(host, 0) >= AT_ONCE:
            raise InputError(f"not asked for, since the last {AT_ONCE} downloads from its server failed")
        waits = iter(self._waits)
        while True:
            asked_wait = 0.0
            try:
                reply = self._ask(url)
                if reply.status not in _MAY_PASS:
                    self._failures_in_a_row[host] = 0
                    return reply
                failure, asked_wait = (
                    f"the server answered with status {reply.status}",
                    reply.retry_after or 0,
                )
            except web.WebError as error:
                if error.kind in ("too_large", "invalid"):
                    raise InputError(error.message) from error
                failure = error.message
            wait = next(waits, None)
            if wait is None or asked_wait > _LONGEST_WAIT:
                self._failures_in_a_row[host] = self._failures_in_a_row.get(host, 0) + 1
                raise InputError(failure + (f" and asks to wait {asked_wait:.0f} s" if asked_wait else ""))
            time.sleep(max(wait, asked_wait))

    def _ask(self, url: str) -> web.Reply:
        # Headers are chosen anew for each hop, so a redirect carries neither the contact nor a password.
        parts, is_sec = urlsplit(url), self._sec.cover(url)
        headers = self._sec.wait_for_turn() if is_sec else {}
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}").encode()
            headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        reply = self._client.send(
            "GET", url, timeout=self._deadline, headers=headers, limit=limits.DOCUMENT_BYTES
        )
        if is_sec:
            self._sec.check(reply.status)
        return reply
