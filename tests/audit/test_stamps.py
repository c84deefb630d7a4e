"""Time stamps from a real `openssl ts` authority on loopback."""

import base64
import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fineval_repro.audit.findings import Check
from fineval_repro.audit.verify import verify
from fineval_repro.errors import InputError
from fineval_repro.publish.signing import sign_archive
from tests.support.projects import command
from tests.support.publisher import SEAL

CONFIG = """
[tsa]
default_tsa = ours
[ours]
serial = serial
signer_cert = leaf.pem
signer_key = leaf.key
certs = chain.pem
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
"""
NEW = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"


class Authority:
    def __init__(self, folder):
        self.folder, self.root, self.change = folder, folder / "root.pem", bytes
        (folder / "tsa.cnf").write_text(CONFIG)
        (folder / "serial").write_text("01")
        for name in ("root", "other"):
            self.openssl(f"{NEW} -subj /CN={name} -keyout {name}.key -out {name}.pem")
        # A long name makes the leaf, which OpenSSL writes first, sort last.
        self.openssl(
            f"{NEW} -subj /CN={'leaf' * 15} -keyout leaf.key -out leaf.pem -CA root.pem -CAkey root.key "
            "-addext extendedKeyUsage=critical,timeStamping -addext basicConstraints=critical,CA:false"
        )
        shutil.copy(self.root, folder / "chain.pem")

    def openssl(self, arguments):
        subprocess.run(["openssl", *arguments.split()], cwd=self.folder, check=True, capture_output=True)

    def reply(self, query):
        (self.folder / "query").write_bytes(query)
        self.openssl("ts -reply -config tsa.cnf -queryfile query -out reply")
        return self.change((self.folder / "reply").read_bytes())


@pytest.fixture
def authority(tmp_path):
    (tmp_path / "tsa").mkdir()
    authority = Authority(tmp_path / "tsa")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = authority.reply(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        authority.url = f"http://127.0.0.1:{server.server_port}"
        yield authority
        server.shutdown()


@pytest.fixture
def stamped(publication, forgery, authority):
    sign_archive(forgery.root, publication.private_key, str, authority.url)
    return forgery


def test_a_stamp_verifies_offline_under_its_root(publication, forgery, authority):
    command("sign", forgery.root, "--key", publication.private_key, "--timestamp", authority.url)
    done = command(
        "verify", forgery.root, "--key", publication.public_key, "--timestamp-root", authority.root
    )
    assert "stamped 20" in done.stdout
    assert "the publisher's word" not in done.stdout


def failures(publication, archive, root):
    return set(verify(archive, key=publication.public_key, timestamp_root=root).failures)


def test_another_root_or_a_missing_stamp_fails(publication, stamped, authority):
    assert failures(publication, stamped.root, authority.folder / "other.pem") == {Check.TIMES}
    assert failures(publication, publication.archive, authority.root) == {Check.TIMES}


def test_a_stamp_cannot_be_moved_to_another_seal(publication, stamped, authority):
    material = stamped.read(SEAL)["verificationMaterial"]
    stamped.remove(SEAL)
    sign_archive(stamped.root, publication.private_key, str)
    stamped.edit(SEAL, lambda seal: seal.update(verificationMaterial=material))
    assert failures(publication, stamped.root, authority.root) == {Check.TIMES}


@pytest.mark.parametrize(
    "change", [lambda reply: reply[:200], lambda _: b"<html>Sign in</html>", lambda _: b""]
)
def test_a_reply_that_is_no_stamp_leaves_the_seal_as_it_was(publication, forgery, authority, change):
    authority.change, before = change, forgery.bytes(SEAL)
    with pytest.raises(InputError, match="authority"):
        sign_archive(forgery.root, publication.private_key, str, authority.url)
    assert forgery.bytes(SEAL) == before


@pytest.mark.skipif(not shutil.which("cosign"), reason="needs cosign on PATH")
@pytest.mark.parametrize(("root", "code"), [("root", 0), ("other", 1)])
def test_cosign_checks_the_stamp(publication, stamped, authority, root, code):
    def der(name):
        lines = (authority.folder / f"{name}.pem").read_text().splitlines()
        return {"rawBytes": base64.b64encode(base64.b64decode("".join(lines[1:-1]))).decode()}

    trusted = authority.folder / "trusted.json"
    chain = {"certificates": [der("leaf"), der(root)]}
    trusted.write_text(
        json.dumps(
            {
                "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
                "timestampAuthorities": [{"certChain": chain, "validFor": {"start": "2020-01-01T00:00:00Z"}}],
            }
        )
    )
    options = "--insecure-ignore-tlog --use-signed-timestamps --type urn:fineval-repro:archive:1"
    files = ["--trusted-root", trusted, "--key", publication.public_key, "--bundle", SEAL, "SHA256SUMS.json"]
    arguments = ["cosign", "verify-blob-attestation", *options.split(), *files]
    done = subprocess.run(arguments, cwd=stamped.root, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
