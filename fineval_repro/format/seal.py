"""The seal: an in-toto statement of an archive's digest, in a DSSE envelope, in a Sigstore bundle.

Keys are ECDSA P-256 in PEM. The signature is checked over the payload as received, before that is parsed.
"""

import base64
import json
from collections.abc import Callable
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fineval_repro.errors import CheckFailedError, InputError

BUNDLE_TYPE = "application/vnd.dev.sigstore.bundle.v0.3+json"
PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:fineval-repro:archive:1"

PublicKey = ec.EllipticCurvePublicKey
PrivateKey = ec.EllipticCurvePrivateKey


def new_key_pair(passphrase: str) -> tuple[bytes, bytes]:
    """The private key, encrypted unless the passphrase is empty, and the public key."""
    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    protection = (
        serialization.BestAvailableEncryption(passphrase.encode())
        if passphrase
        else serialization.NoEncryption()
    )
    return (
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, protection),
        key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo),
    )


def load_private_key(data: bytes, name: str, passphrase: Callable[[], str]) -> PrivateKey:
    """`passphrase` is called only if the key has one."""
    if b"BEGIN PUBLIC KEY" in data:
        raise InputError(f"{name} is the public half of a key pair.", hint="Sign with the private one.")
    encrypted = b"ENCRYPTED" in data
    try:
        key = serialization.load_pem_private_key(data, passphrase().encode() if encrypted else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if encrypted:
            raise InputError(f"The passphrase does not open {name}.") from None
        key = None
    if not isinstance(key, PrivateKey) or not isinstance(key.curve, ec.SECP256R1):
        raise InputError(
            f"{name} is not a private ECDSA P-256 key in PEM.", hint="Make one with `fineval-repro keygen`."
        )
    return key


def load_public_key(data: bytes, name: str) -> PublicKey:
    try:
        key = serialization.load_pem_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, PublicKey) or not isinstance(key.curve, ec.SECP256R1):
        raise InputError(
            f"{name} is not a public ECDSA P-256 key in PEM.", hint="Give the publisher's .pub file."
        )
    return key


def key_id(key: PublicKey) -> str:
    """The OpenSSH fingerprint, by which cosign finds the key."""
    digest = serialization.ssh_key_fingerprint(key, hashes.SHA256())
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def make_seal(subject: str, digest: str, key: PrivateKey) -> bytes:
    from securesystemslib.dsse import Envelope
    from securesystemslib.signer import CryptoSigner, SSlibKey

    signer = key_id(key.public_key())
    envelope = Envelope(json.dumps(_statement(subject, digest)).encode(), PAYLOAD_TYPE, {})
    envelope.sign(CryptoSigner(key, SSlibKey.from_crypto(key.public_key(), signer)))
    bundle = {
        "mediaType": BUNDLE_TYPE,
        "verificationMaterial": {"publicKey": {"hint": signer}},
        "dsseEnvelope": envelope.to_dict(),
    }
    return json.dumps(bundle, indent=2).encode() + b"\n"


def signed_payload(envelope: Any, key: PublicKey) -> bytes:
    """A DSSE envelope's payload, if `key` signed it. Without securesystemslib, which is slow to import."""
    kind, payload = envelope["payloadType"].encode(), base64.b64decode(envelope["payload"], validate=True)
    [signature] = envelope["signatures"]
    message = b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
    try:
        key.verify(base64.b64decode(signature["sig"], validate=True), message, ec.ECDSA(hashes.SHA256()))
    except InvalidSignature:
        raise CheckFailedError(f"was not signed by the key {key_id(key)}") from None
    return payload


def sealed_digest(bundle: Any, subject: str, key: PublicKey) -> str:
    """The digest that `key` vouches for."""
    try:
        envelope = bundle["dsseEnvelope"]
        statement = json.loads(signed_payload(envelope, key))
        digest = str(statement["subject"][0]["digest"]["sha256"])
        found = (bundle["mediaType"], envelope["payloadType"], statement)
        names = (bundle["verificationMaterial"]["publicKey"]["hint"], envelope["signatures"][0]["keyid"])
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise CheckFailedError("is not a Sigstore bundle with one signature of one statement") from None
    if found != (BUNDLE_TYPE, PAYLOAD_TYPE, _statement(subject, digest)):
        raise CheckFailedError("is signed, but not as the seal of an archive")
    if names != (key_id(key),) * 2:
        raise CheckFailedError(f"names another key than {key_id(key)}, which signed it")
    return digest


def _statement(subject: str, digest: str) -> dict[str, Any]:
    return {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": subject, "digest": {"sha256": digest}}],
        "predicateType": PREDICATE_TYPE,
        "predicate": {},
    }
