import json

from playwright.sync_api import expect

from fineval_repro.analysis.cases import case_details
from fineval_repro.api import load
from fineval_repro.format.calls import QUESTIONS
from fineval_repro.format.keys import KEYS
from fineval_repro.format.run import Run
from fineval_repro.report.cases import case_sections
from fineval_repro.report.html import report_page
from fineval_repro.report.text import as_text

ADDED = {
    QUESTIONS.path: {"context": "Sales | 410", "history": [{"role": "user", "content": "Think of Acme."}]},
    KEYS.path: {"also_right": ["$0.41 billion"]},
}
SHOWN = ("Sales | 410", "Earlier, user", "Think of Acme.", "Also right: $0.41 billion", "Read the footnote")


def with_additions(run):
    def read(file):
        if file.path not in ADDED:
            return run.lines(file) if run.has(file) else None
        rows = map(json.loads, run.lines(file))
        return [json.dumps(row | {"value": row["value"] | ADDED[file.path]}).encode() for row in rows]

    return Run(run.manifests, read)


def test_a_private_case_has_its_context_other_right_answers_and_graders_notes(page, project, tmp_path):
    project.set_params(targets=[{"name": "a", "kind": "lexical"}, {"name": "b", "kind": "bm25"}])
    project.run_until("score")
    for text in (
        "id,target,verdict,note\nrevenue,a,incorrect,Read the footnote\n",
        "id,first,second,preferred,note\nrevenue,a,b,second,It is shorter\n",
    ):
        (tmp_path / "grades.csv").write_text(text)
        project.command("review", "--import", tmp_path / "grades.csv", "--grader", "Adaline")
    with project.stages("export").entered():
        archive = load().run
    public = (project.archive / "report.html").read_text("utf-8")
    assert not any(text in public for text in ("Adaline", "footnote", "It is shorter"))

    run = with_additions(archive)
    (tmp_path / "report.html").write_text(report_page(run, archive.summary, archive.export), "utf-8")
    page.goto((tmp_path / "report.html").as_uri() + "#case=revenue")
    printed = as_text(case_sections(case_details(run, "revenue")))
    for text in SHOWN:
        expect(page.locator(".details")).to_contain_text(text)
        assert text in printed
    expect(page.locator(".details")).to_contain_text("Adaline: prefers b to a. It is shorter")
