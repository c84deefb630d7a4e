"""An RFC 3161 time stamp on a seal's signature, in the place that a Sigstore bundle has for it."""

import base64
from collections.abc import Callable, Iterator
from datetime import datetime
from hashlib import sha256
from typing import Any

from cryptography import x509
from rfc3161_client import (
    HashAlgorithm,
    TimestampRequestBuilder,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from fineval_repro.errors import CheckFailedError, InputError

_PLACE = "timestampVerificationData"
# Within the reply: the token, its content, the signed data, and then that one's certificates.
_CERTIFICATES = (0x30, 0x30, 0xA0, 0x30, 0xA0)


def has_stamp(bundle: Any) -> bool:
    return _PLACE in bundle["verificationMaterial"]


def add_stamp(bundle: Any, send: Callable[[bytes], bytes]) -> datetime:
    """`send` takes the request to the authority. Whether to trust that one is the auditor's choice."""
    signature = _signature(bundle)
    request = TimestampRequestBuilder().data(signature).hash_algorithm(HashAlgorithm.SHA256).build()
    try:
        reply = _sorted_certificates(send(request.as_bytes()))
        facts = decode_timestamp_response(reply).tst_info
    except (ValueError, LookupError) as error:
        raise InputError("The authority refused, or its reply is no RFC 3161 time stamp.") from error
    if (facts.nonce, facts.message_imprint.message) != (request.nonce, sha256(signature).digest()):
        raise InputError("The authority's time stamp is not of what it was sent.")
    stamps = [{"signedTimestamp": base64.b64encode(reply).decode()}]
    bundle["verificationMaterial"][_PLACE] = {"rfc3161Timestamps": stamps}
    return facts.gen_time


def load_roots(data: bytes, name: str) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(data)
    except ValueError:
        hint = "Give the root certificate of the time-stamping authority."
        raise InputError(f"{name} holds no certificate in PEM.", hint=hint) from None


def stamped_at(bundle: Any, roots: list[x509.Certificate]) -> datetime:
    """When an authority under one of these roots saw the seal's signature."""
    if not has_stamp(bundle):
        raise CheckFailedError("has no time stamp, and a root for one was given")
    try:
        [stamp] = bundle["verificationMaterial"][_PLACE]["rfc3161Timestamps"]
        response = decode_timestamp_response(_sorted_certificates(base64.b64decode(stamp["signedTimestamp"])))
        VerifierBuilder(roots=roots).build().verify_message(response, _signature(bundle))
    except (VerificationError, ValueError, LookupError, TypeError):
        raise CheckFailedError(
            "has a time stamp that is damaged, of another seal, or not under that root"
        ) from None
    return response.tst_info.gen_time


def _signature(bundle: Any) -> bytes:
    return base64.b64decode(bundle["dsseEnvelope"]["signatures"][0]["sig"])


def _sorted_certificates(reply: bytes) -> bytes:
    """OpenSSL writes the leaf first, where DER wants them in order of their bytes. The set is not signed."""
    start, end = 0, len(reply)
    for tag in _CERTIFICATES:
        found = [(inside, after) for at, inside, after in _parts(reply, start, end) if reply[at] == tag]
        if not found:
            return reply
        start, end = found[-1]
    members = sorted(reply[at:after] for at, _, after in _parts(reply, start, end))
    return reply[:start] + b"".join(members) + reply[end:]


def _parts(der: bytes, at: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Where each value starts, where its content does, and where it ends."""
    while at < end:
        more = der[at + 1] - 0x80 if der[at + 1] > 0x80 else 0
        inside = at + 2 + more
        after = inside + (int.from_bytes(der[at + 2 : inside]) if more else der[at + 1])
        yield at, inside, after
        at = after
