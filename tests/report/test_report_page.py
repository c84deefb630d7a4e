import os
import subprocess
import sysconfig

import pytest
from playwright.sync_api import expect

from tests.support.json_api import json_api
from tests.support.projects import contents, small_project

MARKUP = "</script><img src onerror=alert()>&amp;\"'"
ANSWER = f"It was 7, on cordless drills. {MARKUP}"


def reply(request, _):
    return {"answer": ANSWER, "citations": [{"document_id": "acme-2023", "page": 2, "excerpt": MARKUP}]}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """60 cases, with markup wherever text can go. The target `api` gets every third right, and the last."""
    project = small_project(tmp_path_factory.mktemp("report"))
    cases = [
        {"id": f"case-{n}", "question": f"How many widgets, part {n}?", "expected": 8 if n % 3 else 7}
        | {"kind": "odd" if n % 2 else "even", "source_doc": "acme-2023", "source_page": 2}
        | {"snippet": "strong demand"}
        for n in range(59)
    ]
    project.set_cases([*cases, {"id": MARKUP, "question": MARKUP, "expected": MARKUP, "kind": MARKUP}])
    with json_api(reply) as api:
        targets = [{"name": MARKUP, "kind": "lexical"}, {"name": "api", "kind": "http", "url": api.url}]
        return project.set_params(targets=targets, export={"publish": ["questions"]}).run_until("export")


@pytest.fixture
def report(page, published):
    page.goto((published.archive / "report.html").as_uri())
    return page


def test_the_page_reads_the_result_first_then_cases_then_provenance(report):
    order = report.locator("section").evaluate_all("sections => sections.map(section => section.id)")
    named = [
        "glance",
        "ranking",
        "segments",
        "citations",
        "declining",
        "direction",
        "differences",
        "cases",
        "provenance",
    ]
    assert [anchor for anchor in order if anchor in named] == named
    expect(report.locator(".segment .name").last).to_have_text("All cases")


def test_the_page_asks_for_no_other_file(page, published):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((published.archive / "report.html").as_uri())
    assert len(requests) == 1


def test_search_and_filters_narrow_the_cases_together(report):
    count = report.locator("#count")
    expect(count).to_contain_text("60 of 60 cases, showing 1 to 25")
    report.select_option("#verdict", "Correct")
    expect(count).to_contain_text("21 of 60")
    report.select_option("#segment", label="kind: odd")
    expect(count).to_contain_text("10 of 60")
    report.fill("#search", "WIDGETS 57")
    expect(report.locator(".case a")).to_have_text(["case-57"])
    report.select_option("#target", label=MARKUP)
    expect(count).to_contain_text("0 of 60")


def test_a_link_opens_its_case_on_whichever_page_it_is(report):
    report.click("#next")
    report.get_by_role("link", name="case-30", exact=True).click()
    assert report.url.endswith("#case=case-30")
    report.reload()
    expect(report.locator(".open a")).to_have_text("case-30")
    expect(report.locator(".details")).to_contain_text("acme-2023, page 2")


def test_a_segment_in_the_chart_leads_to_its_cases(report):
    report.locator("#segments").get_by_role("link", name="odd").click()
    expect(report.locator("#count")).to_contain_text("29 of 60")


def test_markup_stays_text_in_the_private_report_which_adds_answers_and_reasons(page, published, tmp_path):
    published.command("report", published.archive, "--out", tmp_path / "out", "--private")
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator("header")).to_contain_text("Private. Do not publish.")
    page.fill("#search", "cordless")
    page.locator("#segments").get_by_role("link", name=MARKUP).click()
    expect(page.locator(".case a")).to_have_count(1)
    page.locator(".case a").click()
    for text in (f"Expected: {MARKUP}", ANSWER, "Scorer: "):
        expect(page.locator(".details")).to_contain_text(text)
    expect(page.locator("img")).to_have_count(0)


def test_drawing_again_gives_the_same_page_offline_and_leaves_the_archive_alone(published, tmp_path):
    before = contents(published.archive)
    published.command(
        "report", published.archive, "--out", tmp_path / "out", env={"FINEVAL_STORE": str(tmp_path / "no")}
    )
    drawn = contents(tmp_path / "out")
    assert list(drawn) == ["cases.csv", "report.html", "segments.csv", "summary.md"]
    assert drawn["report.html"] == before["report.html"]
    assert b"cordless" not in drawn["report.html"]
    assert contents(published.archive) == before


def test_no_report_goes_into_an_archive_and_no_private_one_under_runs(published):
    before = contents(published.root / "runs")
    published.command("report", published.archive, "--out", published.archive, expect=2)
    refusal = published.command("report", published.archive, "--out", "runs/mine", "--private", expect=2)
    assert "holds only archives" in refusal.stderr
    assert contents(published.root / "runs") == before


def test_filters_are_in_the_address_and_survive_a_reload(report):
    report.select_option("#target", label="api")
    report.select_option("#verdict", "Correct")
    report.select_option("#segment", label="kind: odd")
    report.fill("#search", "widgets 5")
    count = report.locator("#count").inner_text()
    report.get_by_role("link", name="case-57").click()
    assert report.url.endswith(
        "#search=widgets+5&target=api&label=kind&value=odd&verdict=Correct&case=case-57"
    )
    report.reload()
    expect(report.locator("#count")).to_have_text(count)
    expect(report.locator("#verdict")).to_have_value("Correct")
    expect(report.locator(".open a")).to_be_focused()


def test_a_private_case_has_its_source_and_search_keeps_to_the_chosen_target(page, published, tmp_path):
    published.command("report", published.archive, "--out", tmp_path, "--private")
    page.goto((tmp_path / "report.html").as_uri() + "#case=case-1")
    expect(page.locator(".details")).to_contain_text("Source: acme-2023, page 2 strong demand")
    expect(page.locator("#glance")).to_contain_text("No gate failed")
    page.fill("#search", "onerror was 7,")
    expect(page.locator("#count")).to_contain_text("60 of 60")
    page.fill("#search", "widgets onerror")
    expect(page.locator("#count")).to_contain_text("59 of 60")
    page.select_option("#target", label=MARKUP)
    expect(page.locator("#count")).to_contain_text("0 of 60")


def test_the_keyboard_reaches_every_control_and_shows_where_it_is(report):
    report.get_by_role("link", name="case-1", exact=True).press("Enter")
    expect(report.locator(".details")).to_be_visible()
    report.locator("nav a").first.focus()
    controls = report.evaluate(
        """() => {
            addEventListener("focusin", ({target}) => {
                target.dataset.outline = getComputedStyle(target).outlineStyle;
            });
            const kinds = "a, input, select, summary, button:enabled, [tabindex]";
            window.controls = [...document.querySelectorAll(kinds)]
                .filter((control) => control.checkVisibility()).slice(1);
            return controls.length;
        }"""
    )
    for _ in range(controls):
        report.keyboard.press("Tab")
    assert set(report.evaluate("controls.map((control) => control.dataset.outline)")) == {"solid"}


def test_axe_finds_nothing_serious_in_the_dark_scheme(report, serious_faults):
    report.emulate_media(color_scheme="dark")
    report.get_by_role("link", name="case-1", exact=True).click()
    assert serious_faults() == []


def paste(page, archive, home, documents):
    """Give each command of the archive's page to a shell, as someone with a store of their own."""
    page.goto((archive / "report.html").as_uri())
    environment = os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "HOME": str(home),
        "FINEVAL_STORE": str(home / "store"),
        "FINEVAL_MIRROR": str(documents),
    }
    for command in page.locator("pre").all_inner_texts():
        done = subprocess.run(
            command, shell=True, cwd=archive, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, command + done.stdout + done.stderr
        yield done.stdout


def test_the_commands_reproduce_this_very_archive_as_pasted(page, project, tmp_path):
    project.set_params(export={"publish": ["questions", "answer_keys"]}).run_until("export")
    *_, reproduced = paste(page, project.archive, tmp_path, project.root / "documents")
    assert project.archive.name in reproduced
    assert "identical" in reproduced


def test_an_archive_without_its_keys_says_so_and_gives_only_commands_that_work(page, published, tmp_path):
    assert len(list(paste(page, published.archive, tmp_path, published.root / "documents"))) == 2
    expect(page.locator("#again")).to_contain_text("The archive lacks the answer keys.")
    expect(page.locator("#provenance")).to_contain_text("published: the answer keys; the answers with")
    expect(page.locator("#provenance")).not_to_contain_text("other file")
