"""What sec.gov asks of those who download from it, and what its CDN does to the files."""

import os
import re
import threading
import time
from urllib.parse import urlsplit

from fineval_repro.errors import InputError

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
