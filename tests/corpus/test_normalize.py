import json
import os
import signal
import time

import pytest

from fineval_repro.corpus import extraction
from fineval_repro.corpus.isolation import call_isolated
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import CheckFailedError, InputError
from tests.corpus.support import REPORT, add_files, drawn_pdf, endless_pdf, pdf, rows_of, sha256, written


def normalize(project):
    return project.stages("fetch", "normalize").api.result("normalize")


def test_each_kind_of_document_reaches_the_corpus(project):
    add_files(project, {"a.htm": REPORT, "b.pdf": pdf([["One"]], [["Two"]]), "c.md": b"# Notes", "d": REPORT})
    corpus = Corpus.of(normalize(project))
    assert [document.media for document in corpus.documents.values()] == ["html", "pdf", "markdown", "html"]
    assert [corpus.text(name) for name in "abc"] == ["Revenue was $410 million.", "One\fTwo", "# Notes"]


def test_only_new_content_or_a_new_extractor_is_extracted(project, capsys, monkeypatch):
    files = {"a.txt": b"First.", "b.txt": b"Second."}
    add_files(project, files)
    digest = normalize(project).digest
    assert normalize(project).digest == digest
    add_files(project, files | {"c.txt": b"Third."})
    normalize(project)
    assert "3 documents, 3 pages (2 of the documents from the cache)" in capsys.readouterr().err
    monkeypatch.setitem(extraction._installed(), "extractor", "next")
    normalize(project)
    assert "(0 of the documents from the cache)" in capsys.readouterr().err


def test_a_damaged_cache_entry_is_made_again(project):
    digest = normalize(project).digest
    for entry in (project.store / "cache/extraction").iterdir():
        entry.write_text("[")
    assert normalize(project).digest == digest


def test_a_hang_and_a_scan_are_named_and_the_others_are_kept(project, monkeypatch, capsys):
    good = {f"good{number}.txt": b"Report %d." % number for number in range(5)}
    add_files(project, {"endless.pdf": endless_pdf(), "scan.pdf": pdf([]), **good})
    monkeypatch.setattr(extraction, "SECONDS_PER_DOCUMENT", 3)
    with pytest.raises(InputError) as raised:
        normalize(project)
    endless, scan = raised.value.problems
    assert endless == "endless: its extractor was stopped after 3 seconds"
    assert scan.startswith("scan: it gives no text")
    add_files(project, good)
    normalize(project)
    assert "(5 of the documents from the cache)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "seconds", "message"),
    [
        ((signal.raise_signal, signal.SIGSEGV), 60, r"crashed \(signal 11\)"),
        ((time.sleep, 60), 0.1, "stopped after 0.1 seconds"),
        ((int, "x"), 60, r"failed \(ValueError"),
    ],
)
def test_a_failure_in_the_child_costs_only_that_call(call, seconds, message):
    with pytest.raises(InputError, match=message):
        call_isolated(*call, seconds=seconds)
    assert call_isolated(os.write, 1, b"noise on standard output", seconds=60) == 24


def test_pages_without_text_are_named_and_may_hold_no_evidence(project, capsys):
    text, scan = written("Sales were 410."), "q 612 0 0 792 0 0 cm /Scan Do Q " + written("QM-41", y=20)
    add_files(project, {"a.pdf": drawn_pdf(text, scan, text, "", text)})
    corpus = Corpus.of(normalize(project))
    assert (
        "a: 2 of 5 pages give no text, as in a scan or a blank page: pages 2, 4." in capsys.readouterr().err
    )
    assert "pages_without_text" not in corpus.as_targets_see_it()[0]
    suite = "id,question,expected,source_doc,source_page\nq1,Sales?,410,a,1\nq2,Costs?,75,a,2\n"
    (project.root / "suite.csv").write_text(suite)
    with pytest.raises(InputError) as raised:
        project.stages("suite")
    (problem,) = raised.value.problems
    assert "page 2 of a gives no text" in problem


def pin_evidence(project, name, data, text, context):
    (project.root / name).write_bytes(data)
    pins = {"normalized_text_sha256": sha256(text), "context_sha256": sha256(context)}
    manifest = {
        "schema_version": "financial-eval-evidence/v1",
        "documents": [{"document_id": "acme_2024", "path": name, "sha256": sha256(data)}],
        "evidence": [{"evidence_id": "e1", "document_id": "acme_2024", "context_start_character": 2, **pins}],
    }
    (project.root / "sources.yaml").write_text(json.dumps(manifest))


def test_text_and_context_pins_count_characters_and_are_checked_on_a_cached_text_too(project):
    data, text = f"<p>€</p>\n<p>{'é' * 2000}</p>".encode(), f"€ {'é' * 2000}".encode()
    context = ("é" * 1200).encode()
    pin_evidence(project, "a.htm", data, text, context)
    assert Corpus.of(normalize(project)).documents["acme_2024"].pins_checked == 2
    pin_evidence(project, "a.htm", data, text, context[2:])
    with pytest.raises(CheckFailedError, match=f"acme_2024: the context of e1 .*{sha256(context)}"):
        normalize(project)
    pin_evidence(project, "a.htm", data, b"other", context)
    with pytest.raises(CheckFailedError, match=f"acme_2024: its text .*{sha256(text)}"):
        normalize(project)


def test_a_pdfs_text_pins_are_checked_only_with_pymupdf_and_its_reading_text_is_the_same(project, capsys):
    pin_evidence(
        project, "a.pdf", pdf([["Net sales", "410"]], [["End"]]), b"Net sales 410 End", b"t sales 410 End"
    )
    assert Corpus.of(normalize(project)).text("acme_2024") == "Net sales 410\fEnd"
    (row,) = rows_of(project, "normalize")
    assert (row["pins_checked"], row["pins_not_checked"]) == ((2, 0) if extraction.has_pymupdf() else (0, 2))
    assert ("2 text pins not checked" in capsys.readouterr().err) != extraction.has_pymupdf()
