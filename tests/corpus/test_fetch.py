import os

import pytest

from fineval_repro import limits
from fineval_repro.corpus import fetching
from fineval_repro.corpus.fetching import read_location
from fineval_repro.corpus.media import document_media
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.format.documents import SOURCE_URLS
from fineval_repro.format.settings import Location
from tests.corpus.support import BLOCK_PAGE, LOGIN_PAGE, REPORT, list_sources, sha256


def entry(name, url, data=REPORT):
    return {"document_id": name, "url": url, "sha256": sha256(data)}


def test_a_document_is_downloaded_once_and_the_digest_repeats(project, server):
    list_sources(project, entry("report", server.serve("/report.htm", REPORT)))
    digests = {project.stages("fetch").api.result("fetch").digest for _ in range(2)}
    assert (len(digests), len(server.requests)) == (1, 1)
    assert project.api.store.get(sha256(REPORT)) == REPORT


@pytest.mark.parametrize("status", [200, 403])
@pytest.mark.parametrize("page", [BLOCK_PAGE, LOGIN_PAGE], ids=["block", "login"])
@pytest.mark.parametrize("is_the_pin", [False, True])
def test_a_block_or_login_page_is_never_stored(project, server, status, page, is_the_pin):
    url = server.serve("/report.htm", (status, {}, page))
    list_sources(project, entry("report", url, page if is_the_pin else REPORT))
    with pytest.raises(InputError, match=r"report: .*block.* login"):
        project.stages("fetch")
    assert not (project.store / "blobs").exists()
    assert not project.api.has_result("fetch")


def test_a_short_document_that_speaks_of_logins_is_a_document():
    page = b"<html><title>Q3 results</title><body><p>Users who log in daily rose 4%.</p></body></html>"
    assert document_media(page, "a.htm") == "html"


def test_a_file_replaced_under_its_url_is_refused_with_every_other_bad_document(project, server):
    replaced = REPORT.replace(b"410", b"411")
    list_sources(
        project,
        entry("replaced", server.serve("/a.htm", replaced)),
        entry("good", server.serve("/b.txt", b"Fine."), b"Fine."),
        entry("gone", server.serve("/c.htm", (404, {}, b"")), b"other"),
        {"document_id": "unpinned", "path": "documents/0.txt"},
    )
    message = project.command("stage", "fetch", expect=1).stderr
    assert (
        f"replaced: {server.serve('/a.htm')} is pinned as {sha256(REPORT)}, and is now {sha256(replaced)}"
        in message
    )
    assert all(words in message for words in ("3 of 4", "gone: ", "404", "unpinned: ", "fineval-repro pin"))
    assert [project.api.store.has(sha256(data)) for data in (replaced, b"Fine.")] == [False, True]


def test_a_changed_local_file_fails_though_the_store_has_the_pinned_bytes(project):
    project.stages("fetch")
    (project.root / "documents/0.txt").write_text("Edited.")
    with pytest.raises(CheckFailedError, match=f"acme-2023: .*{sha256(b'Edited.')}"):
        project.stages("fetch")


def test_a_missing_local_file_comes_from_the_store(project):
    digest = project.stages("fetch").api.result("fetch").digest
    (project.root / "documents/0.txt").unlink()
    assert project.stages("fetch").api.result("fetch").digest == digest


def test_converted_line_ends_are_named_as_the_cause(project):
    project.set_documents([{"document_id": "a", "text": "One.\nTwo.\n"}])
    (project.root / "documents/0.txt").write_bytes(b"One.\r\nTwo.\r\n")
    with pytest.raises(CheckFailedError, match="line ends"):
        project.stages("fetch")


def test_a_file_past_the_size_limit_is_refused_unread(project):
    os.truncate(project.root / "documents/0.txt", 400 * limits.DOCUMENT_BYTES)
    with pytest.raises(InputError, match=r"acme-2023: .*limit of 256 MiB"):
        project.stages("fetch")


def test_source_urls_hold_no_credential_and_no_path(project, server):
    url = server.serve("/a.htm?id=7&token=hunter2", REPORT, host="me:hunter2@127.0.0.1")
    local = {"document_id": "local", "path": str(project.root / "suite.csv")}
    list_sources(
        project, entry("a", url), local | {"sha256": sha256((project.root / "suite.csv").read_bytes())}
    )
    result = project.stages("fetch").api.result("fetch")
    assert [line.value.url for line in result.openings(SOURCE_URLS)] == [server.serve("/a.htm?id=7"), None]
    stored = b"".join(path.read_bytes() for path in result.folder.rglob("*.json*"))
    assert b"hunter2" not in stored
    assert bytes(project.root) not in stored


def test_a_mirror_is_searched_by_hash_and_each_file_is_hashed_once(project, server, tmp_path, monkeypatch):
    folder = tmp_path / "mirror"
    (folder / "deep").mkdir(parents=True)
    texts = [f"Report number {number}.".encode() for number in range(20)]
    for number, text in enumerate(texts):
        (folder / "deep" / f"{19 - number}.txt").write_bytes(text)
    os.mkfifo(folder / "pipe")
    (folder / "broken").symlink_to("nowhere")
    (folder / "loop").symlink_to(folder)
    (folder / "film.mov").touch()
    os.truncate(folder / "film.mov", 400 * limits.DOCUMENT_BYTES)
    list_sources(project, *(entry(f"d{n}", server.serve(f"/{n}.txt"), text) for n, text in enumerate(texts)))
    hashed, real = [], fetching.sha256_file
    monkeypatch.setattr(fetching, "sha256_file", lambda path: hashed.append(path) or real(path))
    monkeypatch.setenv("FINEVAL_MIRROR", str(folder))
    project.stages("fetch")
    assert (len(hashed), server.requests) == (len(set(hashed)), [])
    assert sum(folder in path.parents for path in hashed) == 20


def test_a_mirror_that_is_not_there_is_an_error_before_any_download(project, server, monkeypatch):
    list_sources(project, entry("a", server.serve("/a.htm", REPORT)))
    monkeypatch.setenv("FINEVAL_MIRROR", str(project.root / "typo"))
    with pytest.raises(InputError, match="not a folder"):
        project.stages("fetch")
    assert not server.requests


def test_a_pinned_suite_or_sources_file_is_downloaded_once_and_checked(project, server):
    url = server.serve("/suite.xlsx", b"PK\x03\x04")
    for _ in range(2):
        found = read_location(
            Location(url=url, sha256=sha256(b"PK\x03\x04")), project.root, project.api.store
        )
    assert (found, len(server.requests)) == (("suite.xlsx", b"PK\x03\x04"), 1)
    with pytest.raises(CheckFailedError, match="is pinned as"):
        read_location(Location(url=url, sha256=sha256(b"")), project.root, project.api.store)


def test_a_sources_file_from_a_url_cannot_name_local_files(project, server):
    data = (project.root / "sources.yaml").read_bytes()
    project.set_params(sources={"url": server.serve("/sources.yaml", data), "sha256": sha256(data)})
    with pytest.raises(InputError, match="cannot name files on this machine"):
        project.stages("fetch")
