import runpy
from pathlib import Path

import pytest

from fineval_repro.corpus.library import Corpus, skeleton
from fineval_repro.format.keys import CASES
from fineval_repro.format.scores import SCORES
from fineval_repro.pipeline.scaffold import make_project
from fineval_repro.suite.reading import draft_suite
from tests.support.projects import Workspace

EXAMPLES = Path(__file__).parents[2] / "examples"
DEMO = EXAMPLES / "demo"
IGNORES_DATES = """
def answer(question, companies, corpus):
    in_scope = [document for document in corpus.documents.values() if document.is_about(tuple(companies))]
    newest = max(in_scope, key=lambda document: document.published_on)
    return {"answer": "See the latest filing.", "citations": [{"document_id": newest.document_id, "page": 1}]}
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A copy of the example, fetched (which checks every pin) and extracted."""
    folder = tmp_path_factory.mktemp("demo")
    make_project(folder / "project", "demo")
    return Workspace(folder / "project", folder / "store").run_until("suite")


@pytest.fixture(scope="module")
def corpus(demo):
    return Corpus.of(demo.api.result("normalize"))


@pytest.fixture(scope="module")
def cases():
    return {
        case.case_id: case
        for case in draft_suite((DEMO / "suite.csv").read_bytes(), "suite.csv").valid_cases()
    }


def test_each_pdf_is_what_the_script_draws_from_its_source():
    draw = runpy.run_path(str(EXAMPLES / "demo-pdfs/make_pdfs.py"))["draw"]
    drawn = {path.stem: draw(path.read_text(encoding="utf-8")) for path in EXAMPLES.glob("demo-pdfs/*.txt")}
    assert drawn == {path.stem: path.read_bytes() for path in DEMO.glob("documents/*.pdf")}


def test_every_document_is_pinned_and_dated_and_its_pages_are_the_printed_ones(corpus):
    assert set(corpus.documents) == {path.stem for path in (DEMO / "documents").iterdir()}
    for name, document in corpus.documents.items():
        day, pages = document.published_on, corpus.pages(name)
        assert f"{day:%B} {day.day}, {day.year}" in pages[0]
        for number, page in enumerate(pages, 1):
            assert page.strip().endswith(f"fictional. Page {number}"), name


def test_every_gold_snippet_stands_on_its_page(corpus, cases):
    assert len(cases) == 50
    for case in cases.values():
        assert bool(case.key.evidence) != case.key.refusal_expected, case.case_id
        for evidence in case.key.evidence:
            page = corpus.pages(evidence.document_id)[evidence.page - 1]
            assert skeleton(evidence.snippet) in skeleton(page), case.case_id


@pytest.mark.parametrize("name", ["qlbk-revenue", "qlbk-eps"])
def test_one_question_has_two_right_answers_before_and_after_the_restatement(corpus, cases, name):
    before, after = cases[f"{name}-before"], cases[f"{name}-after"]
    assert before.query.question == after.query.question
    assert before.query.as_of < corpus.documents["qlbk-10ka-2023"].published_on <= after.query.as_of
    assert before.key.expected != after.key.expected
    assert before.key.expected in corpus.text("qlbk-10k-2023")
    assert after.key.expected not in corpus.text("qlbk-10k-2023")


def test_a_target_that_ignores_dates_is_caught_and_the_baselines_are_not(demo):
    (demo.root / "newest.py").write_text(IGNORES_DATES)
    params = demo.root / "params.yaml"
    added = "targets:\n  - {name: newest, kind: python, function: 'newest:answer'}\n"
    params.write_text(params.read_text().replace("targets:\n", added))
    demo.run_until("score")
    leaks = {(s.target, s.case_id) for s in demo.api.result("score").rows(SCORES) if s.time_leaks}
    with_newer_documents = {c.case_id for c in demo.api.result("keys").rows(CASES) if c.newer_documents}
    assert "qlbk-revenue-before" in with_newer_documents
    assert leaks == {("newest", case_id) for case_id in with_newer_documents}
