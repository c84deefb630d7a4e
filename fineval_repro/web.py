"""The one place that speaks HTTP.

A request goes out once and as written: no redirect, retry, cookie or .netrc entry. It has a deadline for
the whole exchange and a cap on the decoded body. An error never repeats the URL or a header, since either
may hold a secret.
"""

import http.client
import io
import os
import socket
import ssl
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self, cast

import requests
import urllib3
from requests.adapters import HTTPAdapter
from urllib3 import exceptions

from fineval_repro import __version__, limits
from fineval_repro.errors import FinevalError, InputError

_USUAL_HEADERS = {"user-agent": f"fineval-repro/{__version__}", "accept-encoding": "gzip, deflate"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class WebError(FinevalError):
    """No whole reply came. `invalid` means that the request could not even be sent."""

    def __init__(
        self,
        kind: Literal["connection", "timeout", "too_large", "invalid"],
        message: str,
        *,
        reached: bool = True,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.reached = reached
        """False if the server cannot have seen the request."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    """Names match in any letter case."""
    body: bytes
    """With any gzip or deflate coding undone."""
    elapsed_us: int
    """From the start of sending to the last byte."""
    arrivals: Sequence[tuple[int, int]] = ()
    """After each read, the size of the body so far and the time since the start of sending."""

    def elapsed_us_at(self, size: int) -> int:
        """When that much of the body had come."""
        return next((elapsed for so_far, elapsed in self.arrivals if so_far >= size), self.elapsed_us)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def retry_after(self) -> float | None:
        """The seconds that the server asks us to wait, if it says."""
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            if self.headers.get(name, "").replace(".", "", 1).isdecimal():
                return float(self.headers[name]) * unit
        try:
            when = parsedate_to_datetime(self.headers.get("retry-after", ""))
        except (ValueError, OverflowError):
            return None
        return max(0, (when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds())


class Client:
    """Keeps up to `connections` open to each host. Threads may share it."""

    def __init__(self, connections: int = 1) -> None:
        self._adapter = HTTPAdapter(pool_maxsize=connections)
        self._route = lru_cache(maxsize=8)(self._find_route)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._adapter.close()

    def send(
        self,
        method: str,
        url: str,
        *,
        timeout: float,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        limit: int = limits.RESPONSE_BYTES,
    ) -> Reply:
        """The reply, whatever its status, or a WebError."""
        sent = _USUAL_HEADERS | {name.lower(): value for name, value in (headers or {}).items()}
        try:
            pool, path = self._route(url)
            started = time.perf_counter_ns()
            # Straight to the pool: a requests.Session would more than double the cost of each call.
            response = pool.urlopen(
                method,
                path,
                body,
                sent,
                retries=False,
                redirect=False,
                assert_same_host=False,
                timeout=urllib3.Timeout(total=timeout),
                preload_content=False,
            )
            content, arrivals = _read_body(response, limit, started)
        except (ValueError, requests.RequestException):
            raise WebError("invalid", "the URL or a header cannot be sent as it is") from None
        except (exceptions.HTTPError, http.client.HTTPException, OSError) as error:
            raise _explained(error, timeout) from None
        return Reply(response.status, response.headers, content, _microseconds_since(started), arrivals)

    def _find_route(self, url: str) -> tuple[urllib3.HTTPConnectionPool, str]:
        request = requests.Request("GET", url).prepare()
        parts = urllib3.util.parse_url(str(request.url))
        # A proxy would read a plain request, key and all. Through a TLS tunnel it learns only the host.
        tunnels = parts.scheme == "https" and (parts.host or "").strip("[]") not in _LOOPBACK
        proxies = requests.utils.get_environ_proxies(url) if tunnels else {}
        if (requests.utils.select_proxy(url, proxies) or "").lower().startswith("socks"):
            raise InputError(
                "HTTPS_PROXY or ALL_PROXY names a SOCKS proxy, and only HTTP proxies can be used.",
                hint="Set HTTPS_PROXY to one, or list this host in NO_PROXY.",
            )
        trusted = os.environ.get("REQUESTS_CA_BUNDLE") or True
        if parts.scheme == "https" and isinstance(trusted, str) and not Path(trusted).exists():
            raise InputError(
                f"REQUESTS_CA_BUNDLE names {trusted}, which is not there.",
                hint="Set it to the certificate of your authority, or unset it.",
            )
        pool: Any = self._adapter.get_connection_with_tls_context(request, trusted, proxies)
        self._adapter.cert_verify(pool, url, trusted, None)  # type: ignore[no-untyped-call]
        pool.ConnectionCls = type("Connection", (type(pool).ConnectionCls,), {"response_class": _Response})
        return pool, request.path_url


def _microseconds_since(started: int) -> int:
    return (time.perf_counter_ns() - started) // 1000


def _read_body(
    response: urllib3.BaseHTTPResponse, limit: int, started: int
) -> tuple[bytes, list[tuple[int, int]]]:
    parts, arrivals, size = [], [], 0
    # `read1` gives what has come, where `read` would wait for more and hide when it came.
    while part := response.read1(limits.MIB, decode_content=True):
        parts.append(part)
        size += len(part)
        arrivals.append((size, _microseconds_since(started)))
        if max(size, response.length_remaining or 0) > limit:
            response.close()
            response.release_conn()
            raise WebError("too_large", f"the reply is larger than the limit of {limit / limits.MIB:g} MiB")
    return b"".join(parts), arrivals


def _explained(error: Exception, timeout: float) -> WebError:
    if isinstance(error, exceptions.NameResolutionError):
        return WebError("connection", "the host's name is not known", reached=False)
    if isinstance(error, exceptions.NewConnectionError | exceptions.ConnectTimeoutError):
        return WebError("connection", "the server does not accept connections", reached=False)
    if isinstance(error, exceptions.TimeoutError) or any(isinstance(a, TimeoutError) for a in error.args):
        return WebError("timeout", f"the whole reply did not come within {timeout:g} s")
    if isinstance(error, exceptions.SSLError | ssl.SSLError):
        return WebError("connection", "TLS failed (for a private authority, set REQUESTS_CA_BUNDLE)")
    if isinstance(error, exceptions.ProxyError):
        return WebError("connection", "the proxy in HTTPS_PROXY gave no connection", reached=False)
    return WebError("connection", "the connection broke before the reply was whole")


class _ReaderWithDeadline(io.RawIOBase):
    """A socket's timeout limits each read, so a reply that drips in would never meet it."""

    def __init__(self, raw: io.RawIOBase, sock: socket.socket) -> None:
        self._raw, self._socket = raw, sock
        # urllib3 has just set this to what is left of the total.
        self._deadline = time.monotonic() + cast(float, sock.gettimeout())

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self.fp = io.BufferedReader(_ReaderWithDeadline(self.fp.detach(), sock))
