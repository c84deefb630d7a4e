import gzip
import itertools
import time
from contextlib import suppress

import pytest

from fineval_repro import limits
from fineval_repro.corpus.downloads import Downloader, SecRules, next_hop, without_cdn_tags
from fineval_repro.corpus.fetching import Fetcher, each_outcome
from fineval_repro.corpus.sources import Source, public_url
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.store import Store
from tests.corpus.support import BLOCK_PAGE, REPORT, sha256

CONTACT = "Test Runner runner@example.invalid"


def with_cdn_tags(token):
    head = (
        b'<script >bazadebezolkohpepadr="%d"</script>'
        b'<script type="text/javascript" src="https://www.sec.gov/akam/13/5f%d"  defer></script>'
    ) % (token, token)
    body = (
        b'<script type="text/javascript"  src="/Xy-1/b_%d/c"></script>'
        b'<noscript><img src="https://www.sec.gov/akam/13/pixel_5f?a=dD0=" '
        b'style="visibility: hidden; position: absolute; left: -999px;" /></noscript>'
    ) % token
    return REPORT.replace(b"</head>", head + b"</head>").replace(b"</body>", body + b"</body>")


@pytest.fixture
def plain():
    with Downloader(waits=(0, 0), deadline=0.5) as downloader:
        yield downloader


@pytest.fixture
def sec(monkeypatch):
    """A downloader for which 127.0.0.1 is sec.gov, and localhost is some other host."""
    monkeypatch.setenv("FINEVAL_CONTACT", CONTACT)
    with Downloader(SecRules("127.0.0.1", seconds_apart=0.05), waits=(0, 0)) as downloader:
        yield downloader


def test_a_passing_failure_is_retried_after_the_wait_that_the_server_asks(server, plain):
    cut_short = (200, {"Content-Length": 999}, REPORT)
    zipped = (200, {"Content-Encoding": "gzip"}, gzip.compress(REPORT))
    assert plain.get(server.serve("/a", (503, {"Retry-After": "0.2"}, b""), cut_short, zipped)).data == REPORT
    assert server.requests[1].at - server.requests[0].at >= 0.2


@pytest.mark.parametrize(
    ("reply", "asked", "message"),
    [
        ((404, {}, b""), 1, "status 404"),
        ((206, {}, REPORT), 1, "status 206"),
        ((500, {}, b""), 3, "status 500"),
        ((429, {"Retry-After": 3600}, b""), 1, "wait 3600 s"),
        ((302, {"Location": "/a"}, b""), 11, "redirects more than"),
        ((200, {"Content-Length": limits.DOCUMENT_BYTES * 2}, b"x" * 2 * limits.MIB), 1, "limit of 256 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_what_may_pass_is_asked_for_again(server, plain, reply, asked, message):
    with pytest.raises(InputError, match=message):
        plain.get(server.serve("/a", reply))
    assert len(server.requests) == asked


def test_a_reply_that_drips_in_meets_the_deadline(server):
    def drip(handler):
        with suppress(OSError):
            handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            for _ in range(100):
                handler.wfile.write(b"x")
                time.sleep(0.05)

    with Downloader(waits=(), deadline=0.2) as downloader, pytest.raises(InputError, match="within"):
        downloader.get(server.serve("/a", drip))


def test_a_server_that_keeps_failing_is_left_alone(server, plain):
    url = server.serve("/a", (503, {}, b""))
    for _ in range(20):
        with pytest.raises(InputError):
            plain.get(url)
    assert len(server.requests) == 12


def test_the_contact_goes_to_sec_only_on_every_hop(server, sec):
    end = server.serve("/end", REPORT)
    elsewhere = server.serve("/elsewhere", (302, {"Location": end}, b""), host="localhost")
    sec.get(server.serve("/start", (301, {"Location": elsewhere}, b"")))
    assert [request.headers["user-agent"] == CONTACT for request in server.requests] == [True, False, True]
    assert "runner" not in str(server.requests[1].headers)


def test_a_password_does_not_follow_a_redirect_to_another_host(server, plain):
    elsewhere = server.serve("/elsewhere", REPORT, host="localhost")
    plain.get(server.serve("/start", (302, {"Location": elsewhere}, b""), host="me:hunter2@127.0.0.1"))
    assert ["authorization" in request.headers for request in server.requests] == [True, False]


@pytest.mark.parametrize("contact", ["", "no address", "Zoë z@example.invalid"])
def test_sec_is_not_asked_without_a_usable_contact(server, sec, monkeypatch, contact):
    monkeypatch.setenv("FINEVAL_CONTACT", contact)
    with pytest.raises(InputError, match="FINEVAL_CONTACT"):
        sec.get(server.serve("/a", REPORT))
    assert not server.requests


def test_requests_to_sec_are_spaced_across_threads(server, sec):
    started = time.monotonic()
    assert len(list(each_outcome(sec.get, [server.serve("/a", REPORT)] * 6))) == 6
    assert server.requests[-1].at - started >= 5 * 0.05


@pytest.mark.parametrize("status", [403, 429])
def test_sec_is_asked_nothing_more_after_a_refusal(server, sec, status):
    with pytest.raises(InputError, match=r"too often.*FINEVAL_CONTACT"):
        sec.get(server.serve("/a", (status, {}, BLOCK_PAGE)))
    with pytest.raises(InputError, match="refused an earlier request"):
        sec.get(server.serve("/b", REPORT))
    assert len(server.requests) == 1


def test_the_rules_cover_sec_gov_and_no_look_alike():
    hosts = ["sec.gov", "WWW.SEC.GOV.:443", "notsec.gov", "sec.gov.example.com", "sec.gov@example.com"]
    assert [SecRules().cover(f"https://{host}/sec.gov") for host in hosts] == [
        True,
        True,
        False,
        False,
        False,
    ]


def test_cdn_tags_are_removed_and_the_received_hash_repeats(server, sec, tmp_path):
    url = server.serve("/a.htm", *map(with_cdn_tags, range(3)))
    source = Source(document_id="a", url=url, sha256=sha256(REPORT))
    fetcher = Fetcher(Store(tmp_path / "store"), tmp_path, sec)
    first, _ = fetcher.fetch(source)
    fetcher.keep(fetcher.download(url))
    assert fetcher.fetch(source) == (first, "from the store")
    assert (first.received_sha256, fetcher.store.get(first.sha256)) == (sha256(with_cdn_tags(0)), REPORT)


def test_the_same_tags_from_another_host_are_drift(server, sec, tmp_path):
    url = server.serve("/a.htm", with_cdn_tags(1), host="localhost")
    with pytest.raises(CheckFailedError):
        Fetcher(Store(tmp_path), tmp_path, sec).fetch(Source(document_id="a", url=url, sha256=sha256(REPORT)))


def test_only_the_known_tags_in_their_known_places_are_removed():
    tag = b'<script type="text/javascript"  src="/a/b"></script>'
    assert without_cdn_tags(b"<p>a" + tag + b"</BODY>") == b"<p>a</BODY>"
    for kept in (tag + b"<p>a</body>", tag.replace(b"></", b">x()</") + b"</body>", tag + b"</head>"):
        assert without_cdn_tags(kept) == kept


def test_a_redirect_may_not_drop_tls_or_lead_into_the_network():
    assert next_hop("http://example.com/a/b", "../c") == "http://example.com/c"
    internal = (f"https://{host}/" for host in ("localhost", "127.0.0.1", "[::1]", "10.0.0.1"))
    for location in itertools.chain(["http://example.com/", "file:///a.pdf", "https://["], internal):
        with pytest.raises(InputError, match="redirects"):
            next_hop("https://example.com/", location)


def test_a_public_url_keeps_all_but_credentials():
    url = "https://me:pw@example.com:8443/a.pdf?id=7&X-Amz-Signature=s&author=b&access_token=t&key=k#page=2"
    assert public_url(url) == "https://example.com:8443/a.pdf?id=7&author=b"
