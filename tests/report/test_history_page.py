from playwright.sync_api import expect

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
    expect(chart.locator("g:has(.change) title")).to_have_text(f"#3: the model behind {MARKUP} changed")
    expect(page.locator("img")).to_have_count(0)
