from datetime import date

import pytest

from fineval_repro.corpus.sources import read_sources
from fineval_repro.errors import InputError

PIN = "ab" * 32


def read(text):
    return read_sources(text.encode(), "sources.yaml")


def test_a_fields_declared_type_decides_what_a_value_is():
    (source,) = read(
        "documents:\n- {document_id: 0000320193, company: [ON, 1e3], path: 007, fiscal_year: '2024',"
        f" published_on: 3 Feb 2025, period_end: 2024-12-31, attribution: , sha256: {PIN.upper()}}}"
    )
    assert (source.document_id, source.companies, source.path) == ("0000320193", ("ON", "1e3"), "007")
    assert (source.fiscal_year, source.published_on, source.sha256) == (2024, date(2025, 2, 3), PIN)


def test_all_bad_entries_are_reported_together_with_their_lines():
    with pytest.raises(InputError) as raised:
        read(
            "documents:\n"
            "- {document_id: a, path: a.txt}\n"
            "- {document_id: a, path: b.txt}\n"
            "- {document_id: nowhere}\n"
            "- {document_id: typo, path: c.txt, compny: X}\n"
            "- {document_id: day, path: d.txt, published_on: 03/04/2025}\n"
            "- {document_id: short, path: e.txt, sha256: abc}\n"
            "- {document_id: disk, url: 'file:///report.pdf'}\n"
        )
    expected = ["3 (a): an earlier", "4 (nowhere): give a url", "5 (typo): compny: not a known field"]
    expected += ["6 (day): published_on: '03/04/2025' is ambiguous", "7 (short): sha256", "8 (disk): url"]
    for problem, start in zip(raised.value.problems, expected, strict=True):
        assert problem.startswith(f"line {start}")


@pytest.mark.parametrize("text", ["", "- a", "documents: a.pdf", "documents: [a.pdf]", "files: []"])
def test_a_file_of_another_shape_is_refused(text):
    with pytest.raises(InputError, match="documents:"):
        read(text)


MANIFEST = f"""
schema_version: financial-eval-evidence/v1
normalization: some prose
documents:
- {{document_id: on_2026_q1_10q, url: 'https://example.com/a', sha256: {PIN}, remark: kept out}}
- {{document_id: brk.b_letter, url: 'https://example.com/b', sha256: {PIN}}}
evidence:
- {{evidence_id: growth, document_id: on_2026_q1_10q, source_sha256: {PIN}, facts: [a paraphrase]}}
"""


def test_an_evidence_manifest_takes_company_and_fiscal_year_from_the_id():
    assert [(s.companies, s.fiscal_year) for s in read(MANIFEST)] == [(("ON",), 2026), (("BRK.B",), None)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (f"source_sha256: {PIN}", f"source_sha256: {'cd' * 32}", "growth is of other bytes"),
        ("growth, document_id: on_", "growth, document_id: off_", "there is no document off_"),
        ("evidence/v1", "evidence/v2", "schema_version"),
        ("schema_version: financial-eval-evidence/v1", "", "checked only with"),
    ],
)
def test_evidence_that_cannot_be_checked_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        read(MANIFEST.replace(old, new))
