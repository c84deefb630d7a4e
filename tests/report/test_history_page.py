from playwright.sync_api import expect

from fineval_repro.archives import Archives
from tests.support.json_api import json_api
from tests.support.projects import CASES

MARKUP = "</svg><img src onerror=alert()>"


def test_each_segment_is_charted_and_a_change_of_model_is_marked(page, project, tmp_path):
    project.set_cases([CASES[0] | {"kind": MARKUP}, *CASES[1:]])
    said = {}
    with json_api(lambda *_: said) as api:
        project.set_params(targets=[{"name": MARKUP, "kind": "http", "url": api.url}])
        for model, answer in (("old", "$410 million"), ("old", "$410 million"), ("new", "$1 million")):
            said.update(model=model, answer=answer)
            project.afresh("export")
    project.command("history", "--out", tmp_path)
    page.goto((tmp_path / "history.html").as_uri())

    expect(page.locator("figcaption").last).to_have_text("all")
    chart = page.locator("figure", has=page.get_by_text(f"kind={MARKUP}", exact=True))
    heights = [point.split(",")[1] for point in chart.locator("polyline").get_attribute("points").split()]
    assert heights == ["0.0", "0.0", "100.0"]
    expect(chart.locator("g:has(.change) title")).to_contain_text(f": the model behind {MARKUP} changed")
    expect(page.locator("img")).to_have_count(0)


def test_runs_go_by_date_and_note_and_an_outage_is_no_fall(page, project, tmp_path):
    said = {}
    with json_api(lambda *_: said) as api:
        others = [{"name": f"other-{n}", "kind": "lexical"} for n in range(6)]
        project.set_params(
            targets=[{"name": "api", "kind": "http", "url": api.url, "keep_going": True}, *others]
        )
        for answer in ("$410 million", "", "$410 million"):
            said.update(answer=answer)
            project.afresh("export")
    Archives.of(project.root).update(project.archive.name, note="new prompt")
    printed = " ".join(project.command("history", "--out", tmp_path).stdout.split())
    assert "outage: 4 of 4 calls to api failed" in printed
    assert "new prompt: api went from 0% to 25%, after its outage" in printed
    assert "#" not in printed

    page.goto((tmp_path / "history.html").as_uri())
    expect(page.get_by_role("rowheader").filter(has_text="new prompt")).to_contain_text(
        project.archive.name[:10]
    )
    total = page.locator("figure").last
    expect(total.locator(".outage")).to_have_count(1)
    assert len(total.locator("polyline").first.get_attribute("points").split()) == 2
    colours = total.locator("polyline").evaluate_all("lines => lines.map(l => getComputedStyle(l).stroke)")
    assert len(set(colours)) == 7
