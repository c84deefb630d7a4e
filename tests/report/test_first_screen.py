"""Pages drawn from rows made by hand, so that each test states the outcome of every call."""

import pytest
from playwright.sync_api import expect

from fineval_repro.analysis.ranking import best_for_the_price, by_largest_fall, ranking
from fineval_repro.analysis.summary import summarize
from fineval_repro.format.grades import Preference
from fineval_repro.report.contents import result_sections
from fineval_repro.report.html import report_page
from tests.analysis.rows import EXPORT, call, kinds, results

PRINTED_WIDTH = 672


def glance(run):
    return dict(result_sections(run, summarize(run))[0].fields)


@pytest.fixture
def show(page, tmp_path):
    def draw(run):
        (tmp_path / "report.html").write_text(report_page(run, summarize(run), EXPORT), "utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return draw


def sixteen():
    """Each passes two cases more than the one before, and costs more."""
    targets = {
        f"a-rather-long-name-of-a-system_{n}": [
            call("+" if case < 2 * n else "-", usage={"cost_usd": n / 100}) for case in range(40)
        ]
        for n in range(16)
    }
    return results(labels=kinds(easy=20, hard=20), **targets)


def test_a_lead_is_called_real_only_if_it_holds_over_every_other_target():
    clear = glance(results(a="-" * 12, b="+" * 12))
    assert clear["Best"] == "b: passed 100% (76-100)"
    assert clear["Its lead"].startswith("More than chance explains. Next is a")
    close = glance(results(a="-" * 12, b="+" * 12, c="+" * 11 + "-"))
    assert close["Its lead"] == "Too close to call against c. It beats the other 1 by more than chance."


def test_all_pairs_are_tested_as_one_family():
    def leads(**targets):
        run = results(**targets)
        return ranking(run, summarize(run))[0].beats("b")

    assert leads(a="+" * 6, b="-" * 6)
    assert not leads(a="+" * 6, b="-" * 6, c="+++---")


def test_one_targets_fall_is_not_hidden_by_the_mean():
    run = results(
        labels=kinds(fallen=20, hard=20, easy=20),
        a="+" * 20 + "+" * 14 + "-" * 6 + "+" * 20,
        b="+" * 20 + "+" * 14 + "-" * 6 + "+" * 20,
        c="+" * 5 + "-" * 15 + "+" * 14 + "-" * 6 + "+" * 20,
    )
    summary = summarize(run)
    assert summary.segments[0].value == "hard"
    assert [segment.value for segment in by_largest_fall(summary)] == ["fallen", "hard", "easy", None]
    assert "that of c, from 65% overall to 25% in kind=fallen" in glance(run)["Weakest"]


def test_the_first_screen_says_how_far_to_trust_the_result():
    said = glance(results(a=["+", "!", call("-", certain=False), "+"]))
    assert said["Verdicts"] == "All by the rules. The rules are uncertain of 1 of 4 (25%)."
    assert said["Calls"] == "1 of 4 calls failed, and count as misses (a 1). They were made on 2026-09-11."


def test_a_target_that_is_worse_and_dearer_is_not_worth_its_price():
    summary = summarize(results(a="+-", b="++", c="+-"))
    assert best_for_the_price(summary, {"a": 1, "b": 3, "c": 2}) == ["a", "b"]


def test_sixteen_targets_are_ranked_on_the_first_screen_and_fit_on_paper(show):
    page = show(sixteen())
    expect(page.locator("#glance")).to_be_in_viewport(ratio=1)
    best = page.locator("#ranking tbody tr").first
    expect(best).to_be_in_viewport()
    expect(best).to_contain_text("1. a-rather-long-name-of-a-system_15")
    expect(best).to_contain_text("7-16")
    expect(page.locator("#ranking figure").first.locator(".dot")).to_have_count(16)

    page.emulate_media(media="print")
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") <= PRINTED_WIDTH
    assert page.locator(".case th").first.bounding_box()["width"] > 300
    widths = (
        page.locator("#answers tbody tr")
        .first.locator(".track")
        .evaluate_all("tracks => tracks.map(track => track.offsetWidth)")
    )
    assert max(widths) - min(widths) <= 1


def test_sixteen_targets_fit_a_phone_and_pass_axe(show, serious_faults):
    page = show(sixteen())
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert serious_faults() == []


def test_a_pool_of_rare_values_leads_to_its_own_cases(show):
    page = show(results(labels=[{"company": f"firm {n}"} for n in range(53)], a="+" * 53))
    page.locator("#segments summary").click()
    page.get_by_role("link", name="3 rarer values").click()
    expect(page.locator("#count")).to_contain_text("3 of 53")


def test_peoples_preferences_show_without_a_judge(show):
    given = [
        Preference(case_id=f"c{n}", repeat=1, first="a", second="b", grader=1, preferred=side)
        for n, side in enumerate(["second", "second", "tie", "first"])
    ]
    page = show(results(a="++++", b="++++", later={"preferences": given}))
    expect(page.locator("#preferences tbody")).to_contain_text("b against a 62% n=4")
    page.get_by_role("link", name="c0").click()
    expect(page.locator(".details")).to_contain_text("Grader 1: prefers b to a")
