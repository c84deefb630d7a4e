"""keygen, sign, and check 9."""

import base64
import json
import os
import pty
import shutil
import stat
import subprocess
import sys
from contextlib import suppress

import pytest
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

from fineval_repro.audit.verify import verify
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.format import seal
from fineval_repro.publish.signing import create_key, sign_archive
from tests.support.projects import command
from tests.support.publisher import SCORES, SEAL


def test_a_key_with_a_passphrase_signs_and_its_public_half_verifies(forgery, tmp_path):
    key, secret = tmp_path / "keys/mine.key", {"FINEVAL_KEY_PASSPHRASE": "correct horse"}
    command("keygen", key, env=secret)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert b"ENCRYPTED" in key.read_bytes()
    forgery.remove(SEAL)
    with pytest.raises(InputError, match="passphrase does not open"):
        sign_archive(forgery.root, key, lambda: "wrong")
    command("sign", forgery.root, "--key", key, env=secret)
    assert verify(forgery.root, key=key.with_suffix(".pub")).ok


def test_on_a_terminal_the_passphrase_is_asked_for_twice(tmp_path):
    ours, theirs = pty.openpty()
    arguments = [sys.executable, "-m", "fineval_repro", "keygen", tmp_path / "a.key"]
    process = subprocess.Popen(arguments, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    try:
        # A prompt throws away what was typed before it, so keep typing.
        for _ in range(300):
            os.write(ours, b"typed\n")
            with suppress(subprocess.TimeoutExpired):
                assert process.wait(0.1) == 0
                break
        assert b"Repeat for confirmation" in os.read(ours, 65536)
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
    seal.load_private_key((tmp_path / "a.key").read_bytes(), "a.key", lambda: "typed")
    assert b"ENCRYPTED" in (tmp_path / "a.key").read_bytes()


@pytest.mark.parametrize("existing", ["a.key", "a.pub"])
def test_a_key_is_never_overwritten(tmp_path, existing):
    (tmp_path / existing).write_text("old")
    with pytest.raises(InputError, match="never overwritten"):
        create_key(tmp_path / "a.key", str)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(existing, "old")]


@pytest.mark.parametrize("place", ["repository/new/a.key", "link/a.key"])
def test_a_key_is_never_written_inside_a_git_work_tree(tmp_path, place):
    subprocess.run(["git", "init", "--quiet", tmp_path / "repository"], check=True)
    (tmp_path / "link").symlink_to("repository")
    with pytest.raises(InputError, match="inside the git work tree"):
        create_key(tmp_path / place, str)
    assert [path.name for path in (tmp_path / "repository").iterdir()] == [".git"]


def test_an_archive_that_does_not_verify_is_not_signed(publication, forgery):
    forgery.remove(SEAL)
    forgery.set(SCORES, "staff", passed=True)
    with pytest.raises(CheckFailedError):
        sign_archive(forgery.rehash(), publication.private_key, str)
    assert not (forgery.root / SEAL).exists()


def test_signing_again_never_replaces_a_seal(publication, forgery, tmp_path):
    before = forgery.bytes(SEAL)
    sign_archive(forgery.root, publication.private_key, str)
    create_key(tmp_path / "other.key", str)
    with pytest.raises(InputError, match="is not this key's seal"):
        sign_archive(forgery.root, tmp_path / "other.key", str)
    assert forgery.bytes(SEAL) == before


def test_the_wrong_half_of_a_pair_is_refused(publication):
    with pytest.raises(InputError, match="is not a public"):
        verify(publication.archive, key=publication.private_key)
    with pytest.raises(InputError, match="is the public half"):
        sign_archive(publication.archive, publication.public_key, str)


def test_with_a_key_a_missing_seal_fails(publication, forgery):
    forgery.remove(SEAL)
    assert verify(forgery.root).ok
    [finding] = verify(forgery.root, key=publication.public_key).findings
    assert str(finding) == "seal.sigstore.json: is missing, and a key was given"


@pytest.mark.parametrize("bundle", [b"", b"[]", b"null", b'{"dsseEnvelope": {"payloadType": 1}}'])
def test_a_malformed_seal_is_a_finding(publication, forgery, bundle):
    forgery.write(SEAL, bundle)
    assert [finding.where for finding in verify(forgery.root, key=publication.public_key).findings] == [SEAL]


def test_the_same_keys_signature_of_another_file_is_no_seal(publication, forgery):
    key = seal.load_private_key(publication.private_key.read_bytes(), "key", str)
    forgery.write(SEAL, seal.make_seal("notes.txt", publication.digest, key))
    [finding] = verify(forgery.root, key=publication.public_key).findings
    assert finding.message == "is signed, but not as the seal of an archive"


def test_a_key_inside_the_archive_is_refused(publication, forgery, tmp_path):
    (forgery.root / "notes").mkdir()
    inside = forgery.root / "notes/key.pub"
    shutil.copy(publication.public_key, inside)
    (tmp_path / "link.pub").symlink_to(inside)
    for key in (inside, tmp_path / "link.pub"):
        with pytest.raises(InputError, match="inside the archive, so it proves nothing"):
            verify(forgery.root, key=key)


def test_a_digest_is_taken_in_any_case_but_only_whole(publication):
    assert verify(publication.archive, digest=f"sha256:{publication.digest.upper()}\n").ok
    for part in (publication.digest[:12], ""):
        with pytest.raises(InputError, match="64 hexadecimal digits"):
            verify(publication.archive, digest=part)


def test_securesystemslib_accepts_the_seal(publication, forgery):
    key = seal.load_public_key(publication.public_key.read_bytes(), "key")
    envelope = forgery.read(SEAL)["dsseEnvelope"]
    assert (
        json.loads(base64.b64decode(envelope["payload"]))["subject"][0]["digest"]["sha256"]
        == publication.digest
    )
    assert Envelope.from_dict(envelope).verify([SSlibKey.from_crypto(key, seal.key_id(key))], 1)
