import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.cli.projects import pin
from fineval_repro.corpus.pinning import filing_facts
from fineval_repro.corpus.sources import edited, read_sources
from fineval_repro.errors import CheckFailedError, InputError
from tests.corpus.support import BLOCK_PAGE, LOGIN_PAGE, REPORT, sha256


def fact(name, value):
    return f'<ix:nonNumeric name="dei:{name}" contextRef="c">{value}</ix:nonNumeric>'


COVER = "".join([
    fact("DocumentType", "<b>10-K</b>"),
    fact("DocumentPeriodEndDate", "December&#160;31, " + fact("DocumentFiscalYearFocus", "2024")),
    fact("EntityRegistrantName", "Onyx &amp; Co."),
    fact("TradingSymbol", "ON"),
    fact("TradingSymbol", "ON/27"),
])  # fmt: skip
FILING = f"<html><body>{COVER}</body></html>".encode()


@pytest.fixture
def sources(project, monkeypatch):
    """The empty sources file of a project that is the current folder."""
    monkeypatch.chdir(project.root)
    file = project.root / "sources.yaml"
    file.write_text("# Mine.\ndocuments: []\n")
    return file


def listed(sources):
    return {source.document_id: source for source in read_sources(sources.read_bytes(), "sources.yaml")}


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return str(path)


def test_files_folders_and_urls_are_pinned_once_and_then_fetched(project, sources, server):
    write(project.root / "filings/onyx 2024.htm", FILING)
    write(project.root / "filings/.DS_Store", b"\0")
    write(project.root / "filings/index.csv", b"a,b")
    arguments = ["pin", "filings", "documents/0.txt", server.serve("/report.htm", REPORT)]
    done = project.command(*arguments)
    assert "no `company` for 0, report." in done.stderr
    assert "no `published_on` for onyx 2024, 0, report." in done.stderr
    onyx = listed(sources)["onyx 2024"]
    assert (onyx.companies, onyx.document_type, onyx.attribution) == (("ON",), "10-K", "Onyx & Co.")
    assert (onyx.period_end, onyx.fiscal_year, onyx.sha256) == (date(2024, 12, 31), 2024, sha256(FILING))
    project.stages("fetch", "normalize")
    assert len(server.requests) == 1
    before = sources.read_bytes()
    pin(arguments[1:])
    pin()
    assert sources.read_bytes() == before


def test_the_edgar_header_gives_every_filer_and_the_filing_date():
    header = (
        "<SEC-HEADER>\nCONFORMED SUBMISSION TYPE:\t8-K\nCONFORMED PERIOD OF REPORT:\t20050124\n"
        "FILED AS OF DATE:\t\t20050125\nFILER:\n\tCOMPANY CONFORMED NAME:\tPARENT CO\n"
        "\tFORMER CONFORMED NAME:\tOLD CO\nFILER:\n\tCOMPANY CONFORMED NAME:\tPOWER CO\n<DOCUMENT>"
    )
    assert filing_facts(header.replace("\n", "\r\n").encode(), "edgar") == {
        "company": ["PARENT CO", "POWER CO"],
        "document_type": "8-K",
        "period_end": date(2005, 1, 24),
        "published_on": date(2005, 1, 25),
        "attribution": "PARENT CO; POWER CO",
    }


def test_missing_hashes_are_filled_in_and_all_that_the_user_wrote_stays(project, sources, server):
    write(project.root / "a.htm", FILING)
    url = server.serve("/b.htm", REPORT)
    written = (
        "# Société 📈\ndocuments:\n\n# First\n- path: a.htm  # by hand\n  document_id: a\n  company: 'Mine'\n"
        "{}\n# Second\n- document_id: b\n  sha256:{}  # to do\n  url: {}\n# The end\n"
    )
    sources.write_text(written.format("", "", url), newline="\r\n")
    pin()
    filled = f"  sha256: {sha256(FILING)}\n  document_type: 10-K\n  period_end: 2024-12-31\n"
    filled += "  fiscal_year: 2024\n  attribution: Onyx & Co.\n"
    expected = written.format(filled, f" {sha256(REPORT)}", url)
    assert sources.read_bytes().decode() == expected.replace("\n", "\r\n")


@pytest.mark.parametrize("where", ["inside", "outside", "url"])
@pytest.mark.parametrize("is_named", [True, False])
def test_changing_a_pin_needs_update(project, sources, server, tmp_path, where, is_named):
    def put(data):
        if where == "url":
            return server.serve("/a.htm", data)
        return write((project.root if where == "inside" else tmp_path) / "a.htm", data)

    pin([put(REPORT)])
    before, place = sources.read_text(), put(changed := REPORT.replace(b"410", b"411"))
    with pytest.raises(CheckFailedError, match=f"{sha256(REPORT)}, and is now {sha256(changed)}"):
        pin([place])
    assert sources.read_text() == before
    pin([place] if is_named or where == "outside" else [], update=True)
    assert sources.read_text() == before.replace(sha256(REPORT), sha256(changed))
    project.stages("fetch")


@pytest.mark.parametrize("status", [200, 403])
@pytest.mark.parametrize("page", [BLOCK_PAGE, LOGIN_PAGE, b"Access denied"], ids=["block", "login", "text"])
def test_a_block_or_login_page_is_never_pinned_and_the_rest_are(project, sources, server, status, page):
    with pytest.raises(InputError, match=r"block.* login"):
        pin([server.serve("/a.htm", (status, {}, page)), "documents/0.txt"])
    assert list(listed(sources)) == ["0"]
    assert not project.api.store.has(sha256(page))


def test_a_file_from_outside_leaves_no_machine_path_and_stays_out_of_git(project, sources, tmp_path):
    pin([write(tmp_path / "jane/a/10k.htm", REPORT), write(tmp_path / "jane/b/10k.htm", FILING)])
    assert list(listed(sources)) == ["10k", "10k-2"]
    assert "jane" not in sources.read_text()
    project.stages("fetch").git("init", "--quiet")
    assert "10k" not in project.git("status", "--porcelain", "--untracked-files=all")


def test_credentials_are_used_and_never_written_or_shown(sources, server, capsys):
    pin([server.serve("/a.htm?token=hunter2", REPORT, host="me:hunter2@127.0.0.1")])
    with pytest.raises(InputError) as raised:
        pin([server.serve("/b.htm?token=hunter2", (404, {}, b""))])
    assert listed(sources)["a"].url == server.serve("/a.htm")
    assert "hunter2" not in f"{sources.read_text()}{capsys.readouterr()}{raised.value}"


def test_like_names_get_distinct_ids_and_equal_bytes_are_listed_once(project, sources):
    for name, data in {"a/10k.htm": REPORT, "b/10k.htm": FILING, "c/copy.htm": REPORT}.items():
        write(project.root / "filings" / name, data)
    pin(["filings"])
    assert list(listed(sources)) == ["10k", "b-10k"]


LAYOUTS = [
    "documents: []",
    "documents:\r- document_id: first\r  path: a\r- document_id: second\r  path: b\r",
    "documents:\n# None yet.\n",
    "---\ndocuments: [\n]  # none\nnote: x\n...\n",
    "documents: [{document_id: first, path: a},]",
    "documents:\n    -   {document_id: first, path: a}  # flow\n",
    "documents:\n- document_id: first\n  path: &p a\n  company:\n  - X\n  attribution: *p\nnote: x",
    "documents:\n- document_id: first\n  path: a\n  attribution: >-\n    Folded\n    text\n\n# End\n",
    json.dumps({"documents": []}),
    json.dumps({"documents": [{"document_id": "first", "path": "a"}]}, indent=2),
]
NAMES = st.text("aN0 é📈:#-[{'\"*&~,", min_size=1) | st.sampled_from(["null", "ON", "0000320193", "1e3"])


@pytest.mark.parametrize("layout", LAYOUTS, ids=range(len(LAYOUTS)))
@given(NAMES)
def test_an_edit_reads_back_as_meant_in_any_layout(layout, name):
    before = read_sources(layout.encode(), "before")
    changes = {0: {"sha256": "0" * 64, "document_type": name}} if before else {}
    text = edited(layout, changes, [{"document_id": name, "path": name, "company": [name, "B"]}])
    *old, new = read_sources(text.encode(), "after")
    assert old == [source.model_copy(update=changes.get(at)) for at, source in enumerate(before)]
    assert (new.document_id, new.path, new.companies) == (name, name, (name, "B"))
