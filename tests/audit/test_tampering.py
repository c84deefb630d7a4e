"""Every kind of tampering, first as it is and then with all hashes made again."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fineval_repro.audit.findings import Check
from fineval_repro.audit.verify import verify
from fineval_repro.publish.signing import create_key, sign_archive
from tests.audit import tamperings
from tests.support.publisher import INVENTORY, SEAL


def kinds(table):
    return pytest.mark.parametrize("tamper", table.values(), ids=table)


def failed(audit):
    return set(audit.failures)


def test_making_the_hashes_again_is_no_fault_in_itself(publication, open_publication, all_openings, tmp_path):
    assert verify(publication.copy(tmp_path / "a").rehash(), openings=all_openings).findings == []
    assert verify(open_publication.copy(tmp_path / "b").rehash()).findings == []


@pytest.mark.parametrize(
    ("check", "tamper"),
    [
        pytest.param(check, tamper, id=name)
        for check, table in tamperings.INCONSISTENT.items()
        for name, tamper in table.items()
    ],
)
def test_an_inconsistent_archive_fails_with_no_key(forgery, check, tamper):
    tamper(forgery)
    assert not verify(forgery.root).ok
    audit = verify(forgery.rehash())
    assert check in failed(audit), audit.findings
    assert (Check.FILES in failed(audit)) == (check == Check.FILES)


@kinds(tamperings.OF_PUBLISHED_FILES)
def test_published_files_are_held_to_the_public_rows(open_publication, tmp_path, tamper):
    forgery = open_publication.copy(tmp_path)
    tamper(forgery)
    assert Check.FILES in failed(verify(forgery.root))
    assert failed(verify(forgery.rehash())) == {Check.ROWS}


@kinds(tamperings.SHOWN_BY_OPENINGS | tamperings.CONSISTENT)
def test_a_consistent_forgery_fails_by_the_seal_and_by_the_digest(publication, forgery, tamper):
    tamper(forgery)
    assert Check.FILES in failed(verify(forgery.root))
    audit = verify(forgery.rehash(), key=publication.public_key, digest=publication.digest)
    assert [finding.check for finding in audit.findings] == [Check.ORIGIN, Check.ORIGIN]


@kinds(tamperings.SHOWN_BY_OPENINGS)
def test_a_false_row_fails_once_its_case_is_opened(forgery, all_openings, tamper):
    tamper(forgery)
    assert failed(verify(forgery.rehash(), openings=all_openings)) == {Check.OPENINGS}


def test_a_forger_cannot_seal_with_another_key(publication, forgery, tmp_path):
    tamperings.SHOWN_BY_OPENINGS["falsify a verdict"](forgery)
    forgery.remove(SEAL)
    create_key(tmp_path / "forger.key", str)
    sign_archive(forgery.rehash(), tmp_path / "forger.key", str)
    [finding] = verify(forgery.root, key=publication.public_key).findings
    assert finding.message.startswith("was not signed by the key")


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_any_changed_byte_of_any_covered_file_is_caught(publication, forgery, data):
    path = data.draw(st.sampled_from([*forgery.read(INVENTORY), INVENTORY, SEAL]))
    before = forgery.bytes(path)
    place, flip = data.draw(st.integers(0, len(before) - 1)), data.draw(st.integers(1, 255))
    after = before[:place] + bytes([before[place] ^ flip]) + before[place + 1 :]
    forgery.write(path, after)
    try:
        audit = verify(forgery.root, key=publication.public_key)
    finally:
        forgery.write(path, before)
    if path == SEAL:
        # The bundle around the signature is not signed, so its white space may change.
        assert not audit.ok or after.split() == before.split()
    elif path == INVENTORY:
        assert Check.ORIGIN in failed(audit)
    else:
        assert (Check.FILES, path) in [(finding.check, finding.where) for finding in audit.findings]


_ODD_VALUES = [None, True, 0, -1, 2**53 - 1, 1e308, 1e-320, "", "all", "\x1b[2J", [], {}, [[]]]


@settings(max_examples=80)
@given(data=st.data())
def test_no_odd_value_in_any_record_crashes_the_audit(open_publication, tmp_path_factory, data):
    forgery = open_publication.copy(tmp_path_factory.mktemp("odd"))
    records = [path for path in forgery.read(INVENTORY) if "/" in path and not path.endswith("manifest.json")]
    path = data.draw(st.sampled_from(records))
    value = part = forgery.read(path)
    while True:
        place = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not (isinstance(part[place], dict | list) and part[place]):
            break
        part = part[place]
    part[place] = data.draw(st.sampled_from(_ODD_VALUES))
    forgery.write(path, value)
    assert Check.ORIGIN in failed(verify(forgery.rehash(), digest=open_publication.digest))
