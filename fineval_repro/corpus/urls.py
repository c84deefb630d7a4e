"""What of a URL may be shown, and where a redirect may lead."""

import ipaddress
import re
from urllib.parse import urljoin, urlsplit

from fineval_repro.errors import InputError

# How many URLs are asked for at a time.
AT_ONCE = 4

_CREDENTIAL = re.compile(
    r"token|secret|passw|credential|signature|session|apikey|api[-_]key|access[-_]?(key|id)|authori[sz]ation"
    r"|^(key|sig|auth|jwt|pwd|code|rlkey|policy|key-pair-id|x-amz-.*|x-goog-.*)$",
    re.IGNORECASE,
)


def public_url(url: str) -> str:
    """Without a user, a password, or the query parameters that carry credentials."""
    parts = urlsplit(url)
    query = "&".join(p for p in parts.query.split("&") if not _CREDENTIAL.search(p.partition("=")[0]))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query, fragment="").geturl()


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
