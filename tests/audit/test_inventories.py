"""Checks 1 and 2 on other people's folders and zips."""

import hashlib
import json
import os
import shutil
import stat
import subprocess
import sys
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro import limits
from fineval_repro.audit.files import parse_inventory
from fineval_repro.audit.findings import Check
from fineval_repro.audit.verify import verify
from fineval_repro.errors import InputError
from tests.support.projects import command

FILES = {"a.txt": b"one\n", "deep/b.bin": b"\x00\x01"}
AWKWARD_NAMES = ["trailing ", " leading", "100%0Asure", "two\nlines", "back\\slash", "*star", "café"]


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def inventory(files):
    return json.dumps({name: sha256(data) for name, data in files.items()}).encode()


def folder_of(root, files, listed=None):
    for name, data in {"SHA256SUMS.json": inventory(listed or files), **files}.items():
        if data is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
    return root


def zip_of(path, files, top="", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as file:
        for name, data in {"SHA256SUMS.json": inventory(files), **files}.items():
            file.writestr(top + name, data)
    return path


def said(audit):
    return [str(finding) for finding in audit.findings]


@pytest.fixture
def folder(tmp_path):
    return folder_of(tmp_path / "folder", FILES)


def test_a_foreign_folder_verifies_and_says_that_only_bytes_were_checked(folder):
    report = json.loads(command("verify", folder, "--json").stdout)
    assert (report["ok"], report["level"], report["findings"]) == (True, "bytes", [])
    assert report["digest"] == sha256(inventory(FILES))
    assert any("only bytes were checked" in line for line in report["not_checked"])


def test_missing_changed_and_unlisted_files_are_reported_together(folder):
    (folder / "a.txt").write_bytes(b"two\n")
    (folder / "deep/b.bin").rename(folder / "c.bin")
    output = command("verify", folder, expect=1).stdout
    for line in (
        "a.txt: was changed",
        "deep/b.bin: is missing",
        "c.bin: is not listed",
        "FAILED: 3 findings",
    ):
        assert line in output


def test_a_change_that_keeps_size_and_time_is_caught(folder):
    before = (folder / "a.txt").stat()
    assert verify(folder).ok
    (folder / "a.txt").write_bytes(b"One\n")
    os.utime(folder / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [finding.where for finding in verify(folder).findings] == ["a.txt"]


def test_among_thousands_of_files_only_the_changed_one_is_named(tmp_path):
    folder = folder_of(tmp_path / "many", {f"{number}": b"%d" % number for number in range(5003)})
    (folder / "5002").write_bytes(b"other")
    report = json.loads(command("verify", folder, "--json", expect=1).stdout)
    assert [finding["where"] for finding in report["findings"]] == ["5002"]


def test_an_empty_folder_fails(tmp_path):
    assert said(verify(tmp_path)) == [
        "SHA256SUMS.json: is missing, and so is SHA256SUMS: nothing lists these files"
    ]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("SHA256SUMS.json", b"{}", "lists no files"),
        ("SHA256SUMS", b"", "lists no files"),
        ("SHA256SUMS.json", b"", "is not valid JSON"),
        ("SHA256SUMS.json", b"[]", "is not a flat object"),
        ("SHA256SUMS.json", b'{"a": {"sha256": "0"}}', "is not a flat object"),
        ("SHA256SUMS.json", b'{"a": "0", "a": "1"}', "has the duplicate key 'a'"),
        ("SHA256SUMS.json", b"[" * 200_000, "is nested too deeply"),
        ("SHA256SUMS", b"d41d8cd98f00b204e9800998ecf8427e  a\n", "line 1 is not a SHA-256"),
        ("SHA256SUMS", b"0" * 64 + b"  a\n" + b"1" * 64 + b"  a\n", "line 2 gives 'a' a second hash"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_an_empty_or_malformed_inventory_fails(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    [finding] = said(verify(tmp_path))
    assert finding.startswith(f"{name}: {message}")


@pytest.mark.parametrize("path", ["../outside", "deep/../../outside", "{root}/outside"])
def test_a_path_that_leaves_the_folder_is_refused_though_its_hash_is_right(tmp_path, path):
    (tmp_path / "outside").write_bytes(b"private")
    path = path.format(root=tmp_path)
    audit = verify(folder_of(tmp_path / "folder", FILES, FILES | {path: b"private"}))
    assert [(finding.check, finding.where) for finding in audit.findings] == [(Check.PATHS, path)]


def test_links_and_pipes_are_refused_without_being_read(tmp_path):
    folder_of(tmp_path / "outside", {"file": b"private"})
    listed = FILES | {"link": b"private", "via/file": b"private", "pipe": b""}
    folder = folder_of(tmp_path / "folder", FILES, listed)
    (folder / "link").symlink_to(tmp_path / "outside/file")
    (folder / "via").symlink_to(tmp_path / "outside")
    os.mkfifo(folder / "pipe")
    assert said(verify(folder)) == [
        "link: is a link, and was not read",
        "pipe: is not a regular file, and was not read",
        "via: is a link, and was not read",
        "via/file: is missing",
    ]


@pytest.mark.parametrize(("listed", "stored"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_an_accented_name_verifies_in_either_unicode_form(tmp_path, listed, stored):
    spelled = {form: {unicodedata.normalize(form, "é/résumé"): b"x"} for form in (listed, stored)}
    assert verify(folder_of(tmp_path / "folder", spelled[stored], spelled[listed])).ok


def test_accented_names_are_found_and_printed_in_an_ascii_locale(tmp_path):
    folder = folder_of(tmp_path / "folder", {"café": b"x"}, {"café": b"x", "thé ": b"y"})
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = command("verify", folder, env=locale, expect=1).stdout
    assert "(1 of 2 files intact)\n      - 'th\\xe9 ': is missing" in output


def test_a_second_spelling_of_a_listed_name_is_an_unlisted_file(tmp_path):
    folder = folder_of(tmp_path / "folder", {"caf\u00e9": b"x", "cafe\u0301": b"y"}, {"caf\u00e9": b"x"})
    assert said(verify(folder)) == ["cafe\u0301: is not listed in SHA256SUMS.json"]


def test_awkward_names_verify(tmp_path):
    assert verify(folder_of(tmp_path / "folder", dict.fromkeys(AWKWARD_NAMES, b"x"))).ok


@pytest.mark.parametrize("options", [[], ["--binary"], ["--tag"]])
@pytest.mark.parametrize("prefix", ["", "./"])
def test_what_sha256sum_writes_verifies(tmp_path, options, prefix):
    if not shutil.which("sha256sum"):
        pytest.skip("needs sha256sum on PATH")
    files = FILES | dict.fromkeys([*AWKWARD_NAMES, os.fsdecode(b"latin-\xe9")], b"x")
    folder = folder_of(tmp_path / "folder", files | {"SHA256SUMS.json": None}, FILES)
    arguments = ["sha256sum", *options, "--", *(prefix + name for name in files)]
    (folder / "SHA256SUMS").write_bytes(subprocess.check_output(arguments, cwd=folder))
    assert verify(folder).ran[Check.FILES] == f"{len(files)} of {len(files)} files intact"
    (folder / "two\nlines").write_bytes(b"y")
    assert [finding.where for finding in verify(folder).findings] == ["two\nlines"]


def test_an_inventory_saved_on_windows_verifies(folder):
    lines = ["\ufeff# made by hand", *(f"{sha256(data).upper()} *{name}" for name, data in FILES.items()), ""]
    (folder / "SHA256SUMS.json").unlink()
    (folder / "SHA256SUMS").write_bytes("\r\n".join(lines).encode())
    assert verify(folder).ok


@given(st.sampled_from(["SHA256SUMS", "SHA256SUMS.json"]), st.binary() | st.text().map(str.encode))
def test_any_bytes_are_an_inventory_or_a_clear_refusal(name, data):
    try:
        assert all(isinstance(path, str) for path in parse_inventory(name, data))
    except InputError as error:
        assert error.message


def test_a_file_browsers_litter_is_named_and_no_failure(folder):
    (folder / ".DS_Store").write_bytes(b"x")
    (folder / "deep/Thumbs.db").write_bytes(b"x")
    audit = verify(folder)
    assert audit.ok
    assert "not covered by the inventory: .DS_Store, deep/Thumbs.db" in audit.not_checked


def test_a_name_cannot_steer_the_terminal(folder):
    (folder / "\x1b[2J\x9b1m[bold]\nVerified.").write_bytes(b"x")
    assert r"\x1b[2J\x9b1m[bold]\nVerified.: is not listed" in command("verify", folder, expect=1).stdout


def test_checking_bytes_imports_no_heavy_library(folder):
    program = "import sys, pathlib, fineval_repro.cli.auditing, fineval_repro.audit.verify as v; "
    program += "assert v.verify(pathlib.Path(sys.argv[1])).ok; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program, folder], text=True).split()
    assert not {"pydantic", "jsonschema", "rich", "cryptography"} & set(loaded)


def test_the_partial_september_archive_has_9_files_intact_and_12_missing(real_data):
    audit = verify(real_data / "september-run/archive-partial")
    assert (audit.level, audit.ran[Check.FILES]) == ("bytes", "9 of 21 files intact")
    assert [finding.message for finding in audit.findings] == ["is missing"] * 12


@pytest.mark.parametrize("top", ["", "release/", "./"])
def test_a_zip_verifies_with_or_without_a_top_folder(tmp_path, top):
    audit = verify(zip_of(tmp_path / "a.zip", FILES, top))
    assert (audit.ok, audit.digest) == (True, sha256(inventory(FILES)))


def test_a_zip_made_by_the_finder_verifies(tmp_path):
    path = zip_of(tmp_path / "a.zip", FILES, "release/")
    with zipfile.ZipFile(path, "a") as file:
        file.mkdir("release")
        file.writestr("__MACOSX/release/._a.txt", b"attributes")
    assert verify(path).ok


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("name", "mode", "message"),
    [
        ("../a.txt", stat.S_IFREG, "is not a plain path"),
        ("/a.txt", stat.S_IFREG, "is not a plain path"),
        ("deep\\..\\..\\a.txt", stat.S_IFREG, "is not a plain path"),
        ("link", stat.S_IFLNK, "is a link"),
        ("a.txt", stat.S_IFREG, "is in the zip twice"),
    ],
)
def test_an_unsafe_zip_entry_is_refused(tmp_path, name, mode, message):
    path, entry = zip_of(tmp_path / "a.zip", FILES), zipfile.ZipInfo(name)
    entry.external_attr = mode << 16
    with zipfile.ZipFile(path, "a") as file:
        file.writestr(entry, FILES["a.txt"])
    [finding] = verify(path).findings
    assert (finding.check, finding.where) == (Check.PATHS, name)
    assert finding.message.startswith(message)


def test_a_zip_method_that_cannot_be_bounded_is_refused(tmp_path):
    audit = verify(zip_of(tmp_path / "a.zip", FILES, method=zipfile.ZIP_BZIP2))
    assert "a.txt: is compressed by another method than deflate, and was not read" in said(audit)


def test_a_zip_that_expands_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ZIP_BYTES", limits.MIB)
    with pytest.raises(InputError, match="would unpack to 4 MiB"):
        verify(zip_of(tmp_path / "a.zip", {"zeros": bytes(4 * limits.MIB)}))


def test_no_changed_byte_of_a_zip_crashes_the_check(tmp_path):
    whole, refused = zip_of(tmp_path / "a.zip", FILES).read_bytes(), 0
    for place in range(len(whole)):
        (tmp_path / "b.zip").write_bytes(whole[:place] + bytes([whole[place] ^ 0xA5]) + whole[place + 1 :])
        try:
            audit = verify(tmp_path / "b.zip")
        except InputError:
            refused += 1
        else:
            assert not audit.ok or audit.digest == sha256(inventory(FILES))
    assert refused


@pytest.mark.parametrize(
    ("name", "message"), [("absent", "no folder or zip"), ("a.txt", "nor a readable zip")]
)
def test_what_cannot_be_checked_exits_with_2_and_json_stays_json(folder, name, message):
    done = command("verify", folder / name, "--json", expect=2)
    assert message in done.stderr
    assert json.loads(done.stdout)["ok"] is False


@pytest.mark.parametrize(
    ("name", "encoding", "line"),
    [
        ("SHA256SUMS.txt", "utf-8", "{hash}  {path}\n"),
        ("SHA256SUMS", "utf-16", "{HASH}  .\\{windows}\r\n"),
        ("SHA256SUMS.txt", "utf-8-sig", "{HASH} *{path}\r\n"),
    ],
)
def test_an_inventory_as_others_save_it_verifies_even_if_it_lists_itself(tmp_path, name, encoding, line):
    text = "".join(
        line.format(hash=sha256(data), HASH=sha256(data).upper(), path=path, windows=path.replace("/", "\\"))
        for path, data in (FILES | {name: b""}).items()
    )
    folder_of(tmp_path, FILES | {"SHA256SUMS.json": None, name: text.encode(encoding)}, FILES)
    assert verify(tmp_path).findings == []
    (tmp_path / "deep/b.bin").write_bytes(b"other")
    assert [finding.where for finding in verify(tmp_path).findings] == ["deep/b.bin"]
