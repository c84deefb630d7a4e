"""The published test vectors of the two standards that digests and seals rest on."""

import base64
import json

import pytest
import rfc8785
from cryptography.hazmat.primitives.asymmetric import ec, utils
from hypothesis import example, given
from hypothesis import strategies as st

from fineval_repro.errors import CheckFailedError
from fineval_repro.format.hashing import canonical, fingerprint, sha256
from fineval_repro.format.seal import signed_payload


@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_a_fingerprint_is_the_hash_of_the_rfc_8785_form(real_data, name):
    folder = real_data / "vectors/rfc8785"
    value = json.loads((folder / f"input/{name}.json").read_bytes())
    assert fingerprint(value) == sha256((folder / f"output/{name}.json").read_bytes())


def test_the_dsse_vector_verifies_and_only_with_its_payload_type(real_data):
    vector = json.loads((real_data / "vectors/dsse/hello-world.json").read_bytes())
    point = int(vector["public_x"]), int(vector["public_y"])
    key = ec.EllipticCurvePublicNumbers(*point, ec.SECP256R1()).public_key()
    raw = base64.b64decode(vector["envelope"]["signatures"][0]["sig"])
    der = utils.encode_dss_signature(int.from_bytes(raw[:32]), int.from_bytes(raw[32:]))
    envelope = vector["envelope"] | {"signatures": [{"sig": base64.b64encode(der).decode()}]}
    assert signed_payload(envelope, key) == b"hello world"
    with pytest.raises(CheckFailedError, match="was not signed"):
        signed_payload(envelope | {"payloadType": "text/plain"}, key)


_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**53) + 1, 2**53 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(_JSON)
@example({"\ufb33": 1, "\U0001f600": 2, "\x7f\x1f": [1.0, 1e21, -0.0]})
def test_our_canonical_form_is_always_the_librarys(value):
    assert canonical(value) == rfc8785.dumps(value)
