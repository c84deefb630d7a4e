"""The page, in a real browser."""

import hashlib
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

from fpdf import FPDF
from playwright.sync_api import expect

from fineval_repro.format.grades import GRADE_DETAILS
from tests.review.runs import (
    ANSWERS,
    grades_stage,
    import_text,
    public_rows,
    record,
    serving,
    session_of,
    settling,
)

GIVEN_BY = {row["answer"]: (row["id"], target) for target, rows in ANSWERS.items() for row in rows}
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><i>{{7*7}}&lt"


def read(page):
    page.wait_for_function("() => !document.querySelector('.unread')")


def press(page, key, done):
    read(page)
    page.keyboard.press(key)
    expect(page.locator("#count")).to_contain_text(f"{done} of")


def visit(page, link):
    page.goto(link)
    expect(page.locator("#count")).to_contain_text("done")


def answer_shown(page):
    return page.locator(".answer > .prose").first.inner_text()


def notes(project):
    return [details.value.note for details in grades_stage(project).openings(GRADE_DETAILS)]


def set_only_document(project, name, data):
    (project.root / name).write_bytes(data)
    document = {"document_id": "filing", "path": name, "sha256": hashlib.sha256(data).hexdigest()}
    (project.root / "sources.yaml").write_text(json.dumps({"documents": [document]}))


@contextmanager
def server_process(project):
    with subprocess.Popen(
        [sys.executable, "-m", "fineval_repro", "review", "--grader", "ada"],
        cwd=project.root,
        env={**os.environ, "FINEVAL_STORE": str(project.store)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A job in the background inherits Ctrl-C switched off.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def test_pass_one_is_done_from_the_keyboard_and_asks_only_its_own_server(page, scored):
    verdicts = {"It was $410 million.": "correct", "The filing does not contain that.": "refused"}
    keys, asked = {"correct": "1", "incorrect": "2", "refused": "3"}, []
    page.on("request", lambda request: asked.append(request.url))
    with serving(session_of(scored)) as link:
        visit(page, link)
        for done in range(1, 8):
            expect(page.locator(".key")).to_be_visible()
            press(page, keys[verdicts.get(answer_shown(page), "incorrect")], done)
        expect(page.locator("#finished")).to_contain_text("fineval-repro repro")
    assert {(case, target): verdict for case, target, _, _, verdict in public_rows(scored)} == {
        call: verdicts.get(answer, "incorrect") for answer, call in GIVEN_BY.items()
    }
    assert [url for url in asked if not url.startswith(link)] == []


def test_notes_undo_skipping_and_going_back(page, scored):
    with serving(session_of(scored)) as link:
        visit(page, link)
        first = answer_shown(page)
        page.keyboard.press("n")
        page.keyboard.type("2 units off")
        page.keyboard.press("Escape")
        press(page, "2", 1)
        expect(page.locator("#note")).to_have_value("")
        page.keyboard.press("s")
        expect(page.locator("#facts")).to_contain_text("Item 3")
        page.locator("#note").fill("unsure")
        read(page)
        page.locator(".choice.bad").dblclick(delay=100)
        expect(page.locator("#facts")).to_contain_text("Item 4")
        press(page, "u", 1)
        expect(page.locator("#facts")).to_contain_text("Item 3")
        expect(page.locator("#note")).to_have_value("unsure")
        for item in ("Item 2", "Item 1"):
            page.keyboard.press("ArrowLeft")
            expect(page.locator("#facts")).to_contain_text(item)
        assert answer_shown(page) == first
        expect(page.locator(".choice.bad")).to_have_attribute("aria-pressed", "true")
        expect(page.locator("#note")).to_have_value("2 units off")
        page.locator("#note").fill("3 units off")
        page.keyboard.press("Escape")
        expect(page.locator("#status")).to_have_text("Note saved")
    assert public_rows(scored) == [(*GIVEN_BY[first], 1, 1, "incorrect")]
    assert notes(scored) == ["3 units off"]


def test_pass_two_opens_the_cited_page_and_warns_one_who_did_pass_one(page, scored):
    session_of(scored).choose(0, "incorrect", "")
    with serving(session_of(scored, "review")) as link:
        visit(page, link)
        expect(page.locator("#warning")).to_contain_text("both passes")
        for done in range(1, 8):
            answer = answer_shown(page)
            if answer == "It was $410 million.":
                expect(page.locator("#sheet mark")).to_have_text("Revenue for 2023 was $410 million,")
                page.keyboard.press("[")
                expect(page.locator("#sheet")).to_contain_text("designs and sells hand tools")
                page.keyboard.press("/")
                page.keyboard.type("cordless\n")
                expect(page.locator("#sheet mark")).to_have_text("cordless")
                page.keyboard.press("Escape")
                page.keyboard.press("c")
                expect(page.locator("#sheet mark")).to_have_text("Bolt Freight employed 1,250 people")
            elif answer == "It was $140 million.":
                expect(page.locator("#found")).to_contain_text("not on this page")
            elif answer == "Some 900 drivers.":
                expect(page.locator("#sheet")).to_contain_text("names no document")
            press(page, "1" if "million" in answer else "2", done)
    accepted = {(case, accepted) for case, _, _, _, accepted in public_rows(scored, "review")}
    assert accepted == {("revenue", True), ("staff", False), ("capex-share", False), ("dividend", False)}


def test_a_preference_goes_to_the_answer_that_was_shown_on_that_side(page, project):
    project.set_cases([{"id": f"q{n}", "question": f"How many {n}?", "expected": "1"} for n in range(40)])
    answers = {"one": "Poor.", "two": "Good."}
    record(project, {t: [{"id": f"q{n}", "answer": text} for n in range(40)] for t, text in answers.items()})
    sides, done = set(), 0
    with serving(session_of(project, "preference")) as link:
        visit(page, link)
        while len(sides) < 2:
            key, done = "1" if answer_shown(page) == "Good." else "2", done + 1
            sides.add(key)
            press(page, key, done)
        press(page, "3", done + 1)
    assert sorted(row[-1] for row in public_rows(project, "preference")) == ["second"] * done + ["tie"]


def test_a_killed_server_loses_nothing_and_the_next_goes_on_from_there(page, scored):
    with server_process(scored) as (process, link):
        visit(page, link)
        press(page, "2", 1)
        second = answer_shown(page)
        press(page, "3", 2)
        third = answer_shown(page)
        process.kill()
        process.wait()
        read(page)
        page.keyboard.press("2")
        expect(page.locator("#error")).to_contain_text("Not saved")
    assert len(public_rows(scored)) == 2
    with server_process(scored) as (process, link):
        visit(page, link)
        assert answer_shown(page) == third
        press(page, "u", 1)
        assert answer_shown(page) == second
        process.send_signal(signal.SIGINT)
        told = process.communicate()[1]
    assert "ada has done 1 of 7 items.\nRun `fineval-repro repro`" in told
    assert process.returncode == 0
    assert len(public_rows(scored)) == 1


def test_markup_in_every_field_stays_text(page, project):
    about = {"company": f"company {MARKUP}", "document_type": f"type {MARKUP}"}
    project.set_documents([{"document_id": f"document {MARKUP}", "text": f"Source text {MARKUP}", **about}])
    case = {"id": f"id {MARKUP}", "question": f"question {MARKUP}", "expected": f"key {MARKUP}"}
    project.set_cases([case | {"company": about["company"]}])
    citation = {"document_id": f"document {MARKUP}", "page": 1, "excerpt": f"text {MARKUP}"}
    row = {"id": case["id"], "answer": f"answer {MARKUP}", "citations": [citation]}
    record(project, {"one": [row], "two": [row]})
    fields = {
        "grade": ["id", "key"],
        "review": ["document", "type", "Source text"],
        "preference": ["document", "text"],
    }
    for mode, own in fields.items():
        session = session_of(project, mode, f"grader {MARKUP}")
        session.choose(0, {"grade": "correct", "review": "accept", "preference": "tie"}[mode], MARKUP)
        with serving(session) as link:
            visit(page, link)
            page.keyboard.press("ArrowLeft")
            expect(page.locator("#note")).to_have_value(MARKUP)
            for field in ("grader", "question", "company", "answer", *own):
                expect(page.locator("body")).to_contain_text(f"{field} {MARKUP}")
            assert page.locator("body :is(img, script, i)").count() == 0


def test_a_sources_own_html_never_reaches_the_browser(page, project):
    html = b"<html><body><script>document.title='ran'</script><p><i>Sales were 5.</i><img src='x'></p></body>"
    set_only_document(project, "filing.html", html)
    project.set_cases([{"id": "q", "question": "What were sales?", "expected": "5"}])
    citation = {"document_id": "filing", "page": 1, "excerpt": "Sales were 5"}
    record(project, {"only": [{"id": "q", "answer": "5", "citations": [citation]}]})
    with serving(session_of(project, "review")) as link:
        visit(page, link)
        expect(page.locator("#sheet mark")).to_have_text("Sales were 5.")
        assert page.locator("body :is(img, script, i, iframe)").count() == 0
        assert page.request.get(f"{link}items/0/sources/0/1.png").status == 400


def test_a_pdf_shows_as_its_page_and_as_text_at_phone_width(page, project):
    pdf = FPDF()
    pdf.set_font("helvetica")
    for line in ("A cover page.", "Sales for the year were 5 million."):
        pdf.add_page()
        pdf.text(20, 30, line)
    set_only_document(project, "filing.pdf", bytes(pdf.output()))
    project.set_cases([{"id": "q", "question": "What were sales?", "expected": "5 million"}])
    citation = {"document_id": "filing", "page": 2, "excerpt": "were 5 million"}
    record(project, {"only": [{"id": "q", "answer": "5 million", "citations": [citation]}]})
    page.set_viewport_size({"width": 360, "height": 700})
    with serving(session_of(project, "review")) as link:
        visit(page, link)
        expect(page.locator("#sheet img")).to_have_js_property("naturalHeight", 2000)
        expect(page.locator(".picture mark")).to_be_visible()
        page.locator(".picture").click()
        assert page.locator(".picture").bounding_box()["width"] > 720
        page.keyboard.press("z")
        assert page.locator(".picture").bounding_box()["width"] < 360
        page.keyboard.press("v")
        expect(page.locator("#sheet mark")).to_have_text("were 5 million.")
        expect(page.locator(".choice.bad")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_note_outlasts_a_reload_and_undo_takes_back_the_grade(page, scored):
    with serving(session_of(scored)) as link:
        visit(page, link)
        page.keyboard.type("nno grade yet")
        page.reload()
        expect(page.locator("#note")).to_have_value("no grade yet")
        press(page, "2", 1)
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#facts")).to_contain_text("Item 1")
        page.locator("#note").fill("second thoughts")
        page.keyboard.press("Escape")
        press(page, "u", 0)
        expect(page.locator("#note")).to_have_value("second thoughts")
        press(page, "3", 1)
    assert notes(scored) == ["second thoughts"]


def test_a_tab_that_is_behind_changes_nothing_and_keeps_both_notes(page, scored):
    session_of(scored).choose(0, "correct", "")
    with serving(session_of(scored)) as link:
        visit(page, f"{link}#1")
        session_of(scored).choose(0, "incorrect", "newer")
        page.keyboard.type("nolder")
        page.keyboard.press("Escape")
        expect(page.locator("#error")).to_contain_text("Another tab")
        expect(page.locator("#facts")).to_contain_text("You chose: Incorrect")
        expect(page.locator("#note")).to_have_value("newer\nolder")
        session_of(scored).choose(1, "refused", "")
        with page.expect_response(f"{link}undo") as undo:
            page.keyboard.press("u")
        assert undo.value.status == 409
    assert sorted(row[-1] for row in public_rows(scored)) == ["incorrect", "refused"]
    assert "newer\nolder" in notes(scored)


def test_a_second_key_press_does_not_grade_the_next_answer(page, scored):
    page.clock.install(time=0)
    with serving(session_of(scored)) as link:
        visit(page, link)
        read(page)
        page.clock.pause_at(3600)
        page.keyboard.press("1")
        expect(page.locator("#facts")).to_contain_text("Item 2")
        page.keyboard.press("1")
        page.keyboard.press("s")
        expect(page.locator("#facts")).to_contain_text("Item 3")
    assert len(public_rows(scored)) == 1


def test_a_dispute_is_shown_with_its_grades_and_settled_by_a_key(page, scored):
    text = "id,verdict,grader,note\nstaff,correct,ada,close enough\nstaff,incorrect,bo,\n"
    import_text(scored, text, target="north-system")
    with serving(settling(scored)) as link:
        visit(page, link)
        expect(page.locator(".earlier")).to_have_text("Earlier gradesCorrect adaclose enoughIncorrect bo")
        press(page, "2", 1)
    assert [row[3:] for row in public_rows(scored)] == [
        (1, "correct"),
        (2, "incorrect"),
        (3, "incorrect", True),
    ]


def test_markdown_is_drawn_and_an_answer_that_cites_nothing_gets_the_cases_filings(page, project):
    project.set_cases([{"id": "q", "question": "What were sales?", "expected": "5"}])
    text = "**Sales** ![x](x.png) [y](y.html)\n\n| Year | Sales |\n|---|---|\n| 2023 | 2*3*4 |"
    record(project, {"only": [{"id": "q", "answer": text}]})
    with serving(session_of(project, "review")) as link:
        visit(page, link)
        expect(page.locator(".answer td")).to_have_text(["2023", "2*3*4"])
        expect(page.locator(".answer strong")).to_have_text("Sales")
        assert page.locator(".answer :is(a, img)").count() == 0
        expect(page.locator("#found")).to_have_text("Not cited by the answer")
        expect(page.locator("#sheet")).to_contain_text("hand tools")
