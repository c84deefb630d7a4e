import json

import pytest
from playwright.sync_api import expect

from tests.support.projects import small_project

WRONG = "It was $1 million. <img src onerror=alert()>"


@pytest.fixture(scope="module")
def flipped(tmp_path_factory):
    """From the first run to the second, `revenue` goes down and `staff` goes up."""
    project = small_project(tmp_path_factory.mktemp("flips")).with_dvc()
    project.set_params(targets=[{"name": "mine", "kind": "recorded", "path": "answers.jsonl"}])
    for revenue, staff in (("$410 million", "7 people"), (WRONG, "1,250")):
        answers = {"revenue": revenue, "staff": staff, "capex-share": "9.0%", "dividend": "I do not know."}
        rows = (json.dumps({"id": case, "answer": answer}) for case, answer in answers.items())
        (project.root / "answers.jsonl").write_text("\n".join(rows))
        project.run_until("export")
    return project


def test_the_public_page_has_the_change_by_segment_and_the_verdicts_only(page, flipped, tmp_path):
    flipped.command("compare", "--out", tmp_path)
    page.goto((tmp_path / "compare.html").as_uri())
    expect(page.get_by_role("rowheader", name="company=ACME")).to_be_visible()
    expect(page.locator(".of-prose tbody tr")).to_have_text(
        ["revenue correct incorrect", "staff incorrect correct"]
    )
    assert "million" not in page.content()


def test_the_private_page_has_the_answers_side_by_side_and_git_ignores_it(page, flipped):
    (flipped.root / "pages").mkdir()
    assert "Do not publish" in flipped.command("compare", "--answers", "--out", "pages").stderr
    assert "pages" not in flipped.git("status", "--porcelain")
    page.goto((flipped.root / "pages/compare.html").as_uri())
    expect(page.locator(".of-prose").first.locator("td")).to_contain_text(["$410 million", WRONG])
    expect(page.locator("img")).to_have_count(0)


def test_axe_finds_nothing_serious_in_a_comparison_or_a_history(page, flipped, serious_faults, tmp_path):
    for name in ("compare", "history"):
        flipped.command(name, "--out", tmp_path)
        page.goto((tmp_path / f"{name}.html").as_uri())
        assert serious_faults() == []
