import gzip
import ipaddress
import ssl
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fineval_repro import web
from fineval_repro.errors import InputError
from tests.support.servers import HANG_UP, Reply, in_turn, refusing_port, serving


def send(url, **options):
    with web.Client() as client:
        return client.send("GET", url, **{"timeout": 10, **options})


def failure(url, **options):
    with pytest.raises(web.WebError) as raised:
        send(url, **options)
    return raised.value


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n"]
)
def test_a_reply_that_drips_in_meets_the_deadline(server, start):
    def drip(out):
        out.write(start)
        for _ in range(100):
            out.write(b"x")
            time.sleep(0.05)

    server.respond = lambda _: drip
    assert failure(server.url, timeout=0.3).kind == "timeout"


def test_the_size_cap_holds_for_the_decoded_body(server):
    server.respond = lambda _: Reply(200, gzip.compress(bytes(5_000_000)), {"Content-Encoding": "gzip"})
    assert failure(server.url, limit=100_000).kind == "too_large"
    assert send(server.url, limit=5_000_000).body == bytes(5_000_000)


def test_a_cut_body_is_no_reply(server):
    server.respond = lambda _: lambda out: out.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc")
    assert failure(server.url).kind == "connection"


def test_a_client_goes_on_working_after_each_kind_of_failure(server):
    server.respond = in_turn(HANG_UP, Reply(200, bytes(3_000_000)), then="fine")
    with web.Client() as client:
        for _ in range(2):
            with pytest.raises(web.WebError):
                client.send("GET", server.url, timeout=10, limit=1000)
        assert client.send("GET", server.url, timeout=10).body == b'"fine"'


def test_a_redirect_is_not_followed_and_a_cookie_is_not_kept(server):
    server.respond = lambda _: Reply(302, b"", {"Location": "/elsewhere", "Set-Cookie": "seen=1"})
    with web.Client() as client:
        assert [client.send("GET", server.url, timeout=10).status for _ in range(2)] == [302, 302]
    assert [(request.path, "cookie" in request.headers) for request in server.requests] == [("/", False)] * 2


def test_netrc_and_a_proxy_never_see_a_plain_request(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password something")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with serving() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        send(server.url, headers={"Authorization": "Bearer ours"})
    assert (server.requests[0].headers["authorization"], proxy.requests) == ("Bearer ours", [])


def self_signed(folder):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, address = datetime.now(UTC), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    certificate = builder.add_extension(x509.SubjectAlternativeName([address]), False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "server.pem").write_bytes(certificate.public_bytes(pem) + private)
    return folder / "server.pem"


def test_tls_is_verified_and_a_proxy_learns_only_the_host(server, tmp_path, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate := self_signed(tmp_path))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http", "https") + "/?key=hush"
    assert "TLS failed" in failure(url).message
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with serving(lambda _: Reply(403, b"")) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert send(url).ok
        monkeypatch.setattr(web, "_LOOPBACK", ())
        assert "proxy" in failure(url, headers={"X-Key": "hush"}).message
    assert [request.method for request in proxy.requests] == ["CONNECT"]
    assert "hush" not in repr(proxy.requests)


def test_errors_repeat_neither_the_url_nor_a_header(server):
    with refusing_port() as port:
        refused = failure(f"http://127.0.0.1:{port}/?key=hush")
    invalid = failure(server.url, headers={"X-Key": "hush\n"})
    assert (refused.kind, refused.reached, invalid.kind) == ("connection", False, "invalid")
    assert "hush" not in f"{refused}{invalid}"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        *(({"retry-after": odd}, None) for odd in ("soon", "-1", "nan", "")),
    ],
)
def test_retry_after_is_read_in_each_spelling(headers, seconds):
    assert web.Reply(429, headers, b"", 0).retry_after == seconds


def test_retry_after_may_be_a_date():
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert 3000 < web.Reply(429, {"retry-after": later}, b"", 0).retry_after <= 3600


@pytest.mark.parametrize(
    ("variable", "value", "told"),
    [
        ("REQUESTS_CA_BUNDLE", "absent.pem", "absent.pem, which is not there"),
        ("https_proxy", "socks5://127.0.0.1:{}", "SOCKS"),
    ],
)
def test_a_missing_bundle_and_a_socks_proxy_are_named(monkeypatch, server, variable, value, told):
    monkeypatch.setenv("https_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv(variable, value.format(server.server_port))
    with web.Client() as client, pytest.raises(InputError, match=told):
        client.send("GET", "https://rag.invalid/", timeout=1)
