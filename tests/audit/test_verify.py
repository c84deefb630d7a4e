"""`verify` on our own archives: what it prints, and how it meets malformed ones."""

import json
import shutil
import subprocess

import pytest

from fineval_repro import limits
from fineval_repro.audit.containers import Folder
from fineval_repro.audit.files import check_files
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.verify import open_archive, verify
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.files import bundled
from fineval_repro.format.keys import KEYS
from fineval_repro.format.seal import load_private_key, make_seal
from tests.audit import tamperings
from tests.support.projects import command
from tests.support.publisher import CAPTURES, EXPORT, INVENTORY, ROSTER, SCORES, SEAL, sha256


def said(audit):
    return "\n".join(map(str, audit.findings))


def test_the_output_has_the_checks_then_the_result_and_ends_with_what_was_not_checked(publication):
    output = command("verify", publication.archive).stdout
    checks, rest = output.split("Recomputed from the rows:")
    result, not_checked = rest.split("Verified.\nNot checked:")
    assert publication.digest in checks
    assert (
        " 6. ok      Each roster entry has one capture and one score (4 cases x 2 targets x 1 repeat)"
        in checks
    )
    assert "50% 2/4" in result
    assert "origin not checked: no key or digest given" in not_checked
    assert "0 of 8 answers scored again" in not_checked


def test_json_is_alone_on_standard_output(publication, forgery):
    report = json.loads(command("verify", forgery.root, "--json", "--key", publication.public_key).stdout)
    assert [report[name] for name in ("ok", "level", "digest", "findings")] == [
        True,
        "full",
        publication.digest,
        [],
    ]
    assert report["summary"] == forgery.read("summary.json")


def test_a_zip_of_an_archive_gets_the_full_audit(publication, tmp_path):
    zipped = shutil.make_archive(tmp_path / "a", "zip", publication.archive.parent, publication.archive.name)
    audit = verify(tmp_path / zipped, key=publication.public_key)
    assert (audit.ok, audit.level, audit.digest) == (True, "full", publication.digest)


def test_all_findings_come_at_once_and_name_their_file_case_or_field(forgery):
    forgery.set(SCORES, "staff", passed=True)
    forgery.remove("summary.md")
    forgery.write("extra.txt", b"")
    findings = said(verify(forgery.root, digest="0" * 64))
    for expected in (
        "summary.md: is missing",
        "extra.txt: is not listed",
        "score/scores.jsonl: was changed",
        "case staff, target recorded, repeat 1: passed is true, and the verdict is incorrect",
        "figures.recorded.passed.value: says 0.5, and the rows give 0.75",
        "the digest given is 0000",
    ):
        assert expected in findings


def test_a_dropped_failed_case_is_named_though_all_hashes_were_made_again(forgery):
    tamperings.drop_the_failed_case(forgery)
    assert "has no row for case capex-share, target recorded, repeat 1" in said(verify(forgery.rehash()))


def test_a_signed_claim_of_95_percent_fails_and_the_true_result_is_printed(publication, forgery):
    forgery.insist("summary.json", tamperings.claim_95_percent)
    forgery.rehash()
    key = load_private_key(publication.private_key.read_bytes(), "key", str)
    forgery.write(SEAL, make_seal(INVENTORY, sha256(forgery.bytes(INVENTORY)), key))
    output = command("verify", forgery.root, "--key", publication.public_key, expect=1).stdout
    for expected in (" 9. ok ", " 8. FAILED", "says 0.95, and the rows give 0.5", "50% 2/4"):
        assert expected in output


def test_a_deleted_inventory_is_named(forgery):
    forgery.remove(INVENTORY)
    assert said(verify(forgery.root)).startswith("SHA256SUMS.json: is missing")


def test_a_folder_of_archives_points_to_one(publication):
    assert f"did you mean the folder {publication.archive.name}?" in said(verify(publication.archive.parent))


def test_an_archive_cannot_pass_as_a_plain_folder(forgery):
    for path in forgery.root.rglob("*.json*"):
        if path.relative_to(forgery.root).as_posix() != "fetch/manifest.json":
            path.unlink()
    audit = verify(forgery.relist())
    assert (audit.ok, audit.level) == (False, "full")


def test_a_gnu_inventory_does_not_stand_in_for_ours(forgery):
    forgery.write(
        "SHA256SUMS", "".join(f"{h}  {path}\n" for path, h in forgery.read(INVENTORY).items()).encode()
    )
    forgery.remove(INVENTORY)
    assert not verify(forgery.root).ok


def test_notes_are_named_as_not_covered(publication, forgery):
    forgery.write("notes/review.md", b"An opinion.")
    audit = verify(forgery.root, key=publication.public_key)
    assert audit.ok
    assert "not covered by the inventory: notes/review.md" in audit.not_checked


@pytest.mark.parametrize("has_attributes", [True, False])
def test_a_checkout_with_autocrlf_verifies_or_is_told_why_not(publication, tmp_path, has_attributes):
    shutil.copytree(publication.archive, tmp_path / "origin/runs/a")
    if has_attributes:
        shutil.copy(bundled(".gitattributes"), tmp_path / "origin")
    for arguments in ("init", "add .", "commit -m Publish", "-c core.autocrlf=true clone . ../clone"):
        subprocess.run(["git", *arguments.split()], cwd=tmp_path / "origin", check=True, capture_output=True)
    audit = verify(tmp_path / "clone/runs/a", digest=publication.digest)
    assert audit.ok == has_attributes
    assert all("line ends converted from LF to CRLF" in finding.message for finding in audit.findings)


@pytest.mark.parametrize("path", [EXPORT, "run/manifest.json", ROSTER, "summary.json", CAPTURES])
@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b'{"a":' * 100_000, "nested too deeply|recursion limit"),
        (b"\xff", "JSON"),
        (b'{"a": NaN, ', "NaN|a: not a known field"),
    ],
    ids=["deep", "binary", "nan"],
)
def test_malformed_json_is_a_finding_that_names_the_file(forgery, path, start, message):
    forgery.write(path, start + forgery.bytes(path)[1:])
    with pytest.raises(CheckFailedError, match=f"{path}.*({message})"):
        open_archive(forgery.relist())


@pytest.mark.parametrize(
    ("path", "key"),
    [(EXPORT, "name"), ("run/manifest.json", "state"), ("summary.json", "value"), (CAPTURES, "page")],
)
def test_a_duplicate_key_at_any_depth_is_refused(forgery, path, key):
    forgery.replace(path, b'"%s":' % key.encode(), b'"%s":null,"%s":' % (key.encode(), key.encode()))
    assert f"has the duplicate key '{key}'" in said(verify(forgery.relist()))


def test_a_huge_line_or_manifest_is_refused_with_the_limit(forgery, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_LINE_BYTES", limits.MIB)
    for path in (SCORES, "run/manifest.json"):
        forgery.write(path, b" " * limits.MIB + forgery.bytes(path))
    findings = said(verify(forgery.relist()))
    assert "score/scores.jsonl: has a line longer than the limit of 1 MiB" in findings
    assert "run/manifest.json: is larger than the limit of 1 MiB" in findings


def test_a_file_of_bad_rows_is_not_read_to_its_end(forgery):
    forgery.write(SCORES, b"\n" * 1_000_000)
    assert "score/scores.jsonl: was not read past line 20" in said(verify(forgery.relist()))


@pytest.mark.parametrize(
    ("repeats", "message"), [(2**50, "not 1 to 10,000,000"), (10**6, "has 8 rows for 8,000,000")]
)
def test_a_vast_roster_is_refused_without_being_listed(forgery, repeats, message):
    forgery.edit(ROSTER, lambda roster: roster.update(repeats=repeats))
    assert message in said(verify(forgery.relist()))


def test_an_unknown_format_version_cannot_be_checked(forgery):
    forgery.edit(EXPORT, lambda export: export.update(format="fineval-repro/3"))
    assert "has the format 'fineval-repro/3'" in command("verify", forgery.relist(), expect=2).stderr


def test_a_file_that_changes_after_it_was_hashed_is_not_parsed(forgery):
    files = check_files(Folder(forgery.root), Audit())
    forgery.set(SCORES, "staff", passed=True)
    with pytest.raises(InputError, match="changed while it was being checked"):
        list(files.blocks(SCORES))


def test_labels_stay_text_in_the_terminal(forgery):
    forgery.set("keys/cases.jsonl", "staff", labels={"kind": "[red]\x9b2J\u202e"})
    forgery.rehash()
    forgery.write("notes/\x1b[2J", b"")
    output = command("verify", forgery.root).stdout
    assert r"[red]\x9b2J\u202e" in output
    assert all(line.isprintable() for line in output.split("\n"))


def test_long_files_are_checked_like_short_ones(forgery, monkeypatch):
    monkeypatch.setattr("fineval_repro.format.run._MOST_ROWS_KEPT_PARSED", 2)
    assert verify(forgery.root).ok
    forgery.set(SCORES, "capex-share", passed=True)
    assert set(verify(forgery.rehash()).failures) == {Check.ROWS}


def test_open_archive_gives_published_files_and_no_others(publication, open_publication):
    assert open_archive(publication.archive).by_case(KEYS) == {}
    assert open_archive(open_publication.archive).by_case(KEYS)["staff"].expected == "1,250"


def test_open_archive_refuses_a_folder_that_is_not_ours(tmp_path):
    with pytest.raises(InputError, match="is not a fineval-repro archive"):
        open_archive(tmp_path)
