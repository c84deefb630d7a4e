import csv
import json
import re
import shutil

import pytest

from fineval_repro.cli.projects import pin
from fineval_repro.corpus.library import Corpus
from fineval_repro.corpus.sources import read_sources
from fineval_repro.errors import CheckFailedError
from fineval_repro.files import bundled
from tests.corpus.support import rows_of, sha256


@pytest.fixture
def september(project, real_data):
    """The manifest as it is, with a path beside each URL so that nothing can be downloaded."""
    shutil.copytree(
        real_data / "september-run/filings", project.root / "filings", copy_function=shutil.copyfile
    )
    (project.root / "filings").chmod(0o755)
    manifest = (real_data / "september-run/pins.yaml").read_text()
    with_paths = re.sub(r"(?m)^- document_id: (\w+)$", r"\g<0>\n  path: filings/\1.html", manifest)
    (project.root / "sources.yaml").write_text(with_paths)
    return project


def test_the_september_filings_pass_their_raw_text_and_context_pins(september):
    rows = rows_of(september.stages("fetch", "normalize"), "normalize")
    assert [sum(row[count] for row in rows) for count in ("pins_checked", "pins_not_checked")] == [4 + 16, 0]
    assert [row["companies"] for row in rows] == [["NVDA"], ["NVDA"], ["AAPL"], ["TSLA"]]


def test_one_changed_byte_of_a_filing_is_refused(september):
    file = september.root / "filings/aapl_2025_10k.html"
    file.write_bytes(file.read_bytes().replace(b"416,161", b"416,162", 1))
    with pytest.raises(CheckFailedError, match=f"aapl_2025_10k: .*548ae597.*{sha256(file.read_bytes())}"):
        september.stages("fetch")


def test_edgar_files_of_every_age_are_described_and_give_clean_text(project, real_data, monkeypatch):
    monkeypatch.chdir(project.root)
    (project.root / "sources.yaml").write_text("documents: []")
    pin([str(real_data / "edgar")])
    corpus = Corpus.of(project.stages("fetch", "normalize").api.result("normalize"))
    index = list(csv.DictReader((real_data / "edgar/index.csv").read_text().splitlines()))
    for row in index:
        name = row["file"].partition(".")[0]
        document = corpus.documents[name]
        assert document.document_type in row["form"].split()
        assert str(document.period_end) in (row["period_end"], "None")
        assert str(document.published_on) in (row["filed"], "None")
        assert not re.search(r"</?[A-Za-z]+>|&#?\w+;|us-gaap:|iso4217|[\x00-\x08\ufffd]", corpus.text(name))
    assert (len(index), sum(bool(d.companies and d.period_end) for d in corpus.documents.values())) == (12, 8)
    assert "\nTotal net sales | 391,035 | 383,285 | 394,328\n" in corpus.pages("aapl-10k-2024")[30]
    assert "\nNet revenue | $55,908 | $49,205 |" in corpus.text("dell-10k-2006")


def test_the_financebench_example_pins_its_filings_under_the_questions_companies(real_data):
    sources = read_sources(bundled("examples/financebench/sources.yaml").read_bytes(), "sources.yaml")
    lines = (real_data / "financebench/financebench_open_source.jsonl").read_bytes().splitlines()
    companies = {row["doc_name"]: (row["company"],) for row in map(json.loads, lines)}
    files = {path.stem: path for path in (real_data / "financebench/pdfs").glob("*.pdf")}
    assert {source.document_id: (source.sha256, source.companies) for source in sources} == {
        name: (sha256(path.read_bytes()), companies[name]) for name, path in files.items()
    }
