"""Downloading a file politely: few retries, each redirect checked, and sec.gov's rules where they apply."""

import base64
import ipaddress
import os
import re
import threading
import time
from typing import NamedTuple, Self
from urllib.parse import unquote, urljoin, urlsplit

from fineval_repro import limits, web
from fineval_repro.errors import InputError


def next_hop(url: str, location: str) -> str:
    """The URL that a redirect from `url` names, if it is safe to follow."""
    try:
        following = urljoin(url, location)
        old, new = urlsplit(url), urlsplit(following)
    except ValueError:
        raise InputError("it redirects to something that is not a URL") from None
    if new.scheme not in ("https", old.scheme) or not new.hostname:
        raise InputError(f"it redirects from {old.scheme} to {new.scheme}, which is not followed")
    if _is_internal(new.hostname) and not _is_internal(old.hostname or ""):
        raise InputError("it redirects to an address inside this network, which is not followed")
    return following


def _is_internal(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"


CONTACT = "FINEVAL_CONTACT"

# Only these exact shapes, and only just before </head> or </body>. Any other difference is drift.
_IN_HEAD = (
    rb'<script >bazadebezolkohpepadr="\d+"</script>'
    rb'|<script type="text/javascript" src="https://www\.sec\.gov/akam/13/[0-9a-f]+"  defer></script>'
)
_IN_BODY = (
    rb'<script type="text/javascript"  src="/[\w/+=.-]+"></script>'
    rb'|<noscript><img src="https://www\.sec\.gov/akam/13/pixel_[0-9a-f]+\?a=[\w/+=%-]*"'
    rb' style="visibility: hidden;[^"<>]*" /></noscript>'
)
_CDN_TAGS = re.compile(rb"(?:%s){1,2}(?=</(?i:head)>)|(?:%s){1,2}(?=</(?i:body)>)" % (_IN_HEAD, _IN_BODY))


def without_cdn_tags(data: bytes) -> bytes:
    """The bytes as filed. The CDN adds tags that differ with each download."""
    return _CDN_TAGS.sub(b"", data)


class SecRules:
    """Name yourself, ask at most twice a second, and stop at the first refusal. Threads may share it."""

    def __init__(self, domain: str = "sec.gov", seconds_apart: float = 0.5) -> None:
        self._domain, self._seconds_apart = domain, seconds_apart
        self._turn = threading.Lock()
        self._next_request = 0.0
        self._has_refused = False

    def cover(self, url: str) -> bool:
        return f".{urlsplit(url).hostname}".rstrip(".").endswith(f".{self._domain}")

    def wait_for_turn(self) -> dict[str, str]:
        """Returns the headers to send."""
        contact = " ".join(os.environ.get(CONTACT, "").split())
        if "@" not in contact or not (contact.isascii() and contact.isprintable()):
            raise InputError(
                f'sec.gov asks who is downloading: set {CONTACT}="Your Name you@example.com", in ASCII'
            )
        with self._turn:
            if not self._has_refused:
                time.sleep(max(0, self._next_request - time.monotonic()))
                self._next_request = time.monotonic() + self._seconds_apart
        if self._has_refused:
            raise InputError("not asked for, since sec.gov refused an earlier request")
        return {"User-Agent": contact}

    def check(self, status: int) -> None:
        # Each further request would make a block last longer.
        if status in (403, 429):
            self._has_refused = True
            raise InputError(
                f"sec.gov refused the request ({status}): either this network asked too often, so wait"
                f" 10 minutes, or {CONTACT} is not a name and an e-mail address that it accepts"
            )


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
        self._client = web.Client(limits.DOWNLOADS_AT_ONCE)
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
        if self._failures_in_a_row.get(host, 0) >= limits.DOWNLOADS_AT_ONCE:
            raise InputError(
                f"not asked for, since the last {limits.DOWNLOADS_AT_ONCE} downloads from its server failed"
            )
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
