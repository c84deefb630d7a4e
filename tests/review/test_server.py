import io
import json
import socket

import pytest
from fpdf import FPDF
from PIL import Image

from fineval_repro.errors import InputError
from fineval_repro.format.calls import Query, Turn
from fineval_repro.format.scores import SCORES
from fineval_repro.review.server import build_app, open_server
from fineval_repro.review.sources import excerpt_boxes, page_picture
from tests.review.runs import ANSWERS, STAFF, import_text, public_rows, record, session_of
from tests.support.projects import CASES

OWN = {"Origin": "http://localhost"}


def client_of(session):
    return build_app(session, "token").test_client()


def all_screens(session):
    client = client_of(session)
    return "".join(client.get(f"/token/items/{n}").text for n in range(len(session.items)))


@pytest.mark.parametrize(
    ("mode", "shown", "hidden"),
    [
        ("grade", ["9.0%", "About 12%"], ["acme-2023", "Revenue for 2023 was", "citations"]),
        (
            "review",
            ["acme-2023", "About 12%"],
            ["9.0%", "capex-share", "should decline", "correct"],
        ),
        ("preference", ["About 12%", "A fair part"], ["9.0%", "capex-share", "correct"]),
    ],
)
def test_what_a_pass_hides_is_not_sent(scored, mode, shown, hidden):
    sent = all_screens(session_of(scored, mode))
    assert [word for word in shown if word in sent] == shown
    assert [word for word in [*hidden, "north", "south", "verdict", "certain"] if word in sent] == []


def test_a_grader_sees_the_context_the_history_and_the_other_right_answers(scored, monkeypatch):
    session = session_of(scored)
    query = Query(question="And then?", context="Its table.", history=(Turn(role="user", content="Before."),))
    key = session.run.key("staff").model_copy(update={"also_right": ("As good.",)})
    monkeypatch.setattr(session.run, "query", lambda _: query)
    monkeypatch.setattr(session.run, "key", lambda _: key)
    sent = client_of(session).get("/token/items/0").text
    assert all(words in sent for words in ("Its table.", "Before.", "As good."))


def test_sources_open_only_in_pass_two(scored):
    for mode, status in (("review", 200), ("grade", 404)):
        session = session_of(scored, mode)
        position = session.items.index(("revenue", ("north-system",), 1))
        assert client_of(session).get(f"/token/items/{position}/sources/0").status_code == status


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/old-token/items/0", OWN),
        ("/tökén/items/0", OWN),
        ("/", OWN),
        ("/token/items/0", {}),
        ("/token/items/0", {"Origin": "null"}),
        ("/token/items/0", {"Origin": "http://localhost:9"}),
        ("/token/items/0", {"Origin": "http://site.invalid", "Host": "site.invalid"}),
    ],
)
def test_a_grade_without_the_token_host_and_origin_of_the_page_is_refused(scored, path, headers):
    client, body = client_of(session_of(scored)), {"choice": "incorrect", "note": ""}
    assert client.post(path, json=body, headers=headers).status_code == 403
    assert public_rows(scored) == []
    assert client.post("/token/items/0", json=body, headers=OWN).status_code == 200


def test_reading_needs_the_token_and_host_too(scored):
    client = client_of(session_of(scored))
    assert client.get("/items/0").status_code == 403
    assert client.get("/token/items/0", headers={"Host": "localhost.site.invalid"}).status_code == 403
    assert "default-src 'none'" in client.get("/token/").headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("items/0", json.dumps({"choice": "accept", "note": ""}), 400),
        ("items/0", json.dumps({"choice": "incorrect", "note": "x" * 10_001}), 400),
        ("items/0", "{", 400),
        ("items/7", json.dumps({"choice": "incorrect", "note": ""}), 404),
        ("undo", "", 400),
    ],
    ids=["choice", "note", "json", "position", "undo"],
)
def test_a_bad_request_stores_nothing(scored, path, body, status):
    assert client_of(session_of(scored)).post(f"/token/{path}", data=body, headers=OWN).status_code == status
    assert public_rows(scored) == []


def test_the_server_listens_on_loopback_and_says_when_its_port_is_taken(scored):
    server, link = open_server(session_of(scored), 0)
    with server:
        assert server.socket.getsockname()[0] == "127.0.0.1"
        assert len(link.split("/")[3]) >= 32
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="Cannot listen"):
        open_server(session_of(scored), taken.getsockname()[1])


def test_order_and_sides_are_shuffled_the_same_way_at_every_start(project):
    project.set_cases([{"id": f"q{n:02}", "question": f"How many {n}?", "expected": "1"} for n in range(60)])
    record(project, {t: [{"id": f"q{n:02}", "answer": t} for n in range(60)] for t in ("left", "right")})
    one, other = session_of(project, "preference"), session_of(project, "preference", "bo")
    assert one.items == other.items != sorted(one.items)
    assert {one.is_swapped(n) for n in range(60)} == {True, False}
    assert all_screens(one) == all_screens(other).replace('"bo"', '"ada"')


def test_uncertain_offers_just_what_the_scorer_is_unsure_of(project):
    why = {"id": "why", "question": "Why did revenue rise?", "expected": "Strong demand for cordless drills"}
    project.set_cases([*CASES, why])
    vague = {"id": "why", "answer": "Builders had more demand for power tools."}
    record(project, {"only": [*ANSWERS["north-system"], vague]})
    unsure = {row.call_id for row in project.api.result("score").rows(SCORES) if not row.certain}
    offered = {(case, *targets, n) for case, targets, n in session_of(project, only_uncertain=True).items}
    assert offered == unsure
    assert 0 < len(offered) < 5


@pytest.mark.parametrize(
    ("mode", "targets", "message"),
    [("grade", ["west"], "no target 'west'"), ("preference", ["north-system"], "needs two targets")],
)
def test_a_choice_of_targets_that_cannot_work_is_explained(scored, mode, targets, message):
    with pytest.raises(InputError, match=message):
        session_of(scored, mode, targets=targets)


def test_graders_see_neither_each_others_grades_nor_undo_them(scored):
    ada, bo = session_of(scored), session_of(scored, grader="bo")
    bo.choose(0, "refused", "")
    ada.choose(0, "incorrect", "my own note")
    assert "my own note" not in all_screens(bo)
    bo.undo()
    assert (ada.done, bo.done, bo.undoable) == ({0}, set(), [])
    assert [row[3:] for row in public_rows(scored)] == [(2, "incorrect")]


def test_undoing_a_change_brings_back_the_earlier_grade(scored):
    import_text(scored, "id,verdict\nstaff,correct\n", target="north-system", grader="ada")
    session = session_of(scored)
    [position] = session.done
    session.choose(position, "incorrect", "")
    assert session_of(scored).undo() == position
    assert [row[-1] for row in public_rows(scored)] == ["correct"]
    assert session_of(scored).undoable == []


def test_the_very_same_answer_is_graded_and_undone_once_in_each_pass(project):
    record(project, {"one": ANSWERS["north-system"], "two": ANSWERS["north-system"]})
    session = session_of(project)
    session.choose(3, "incorrect", "")
    assert [row[1] for row in public_rows(project)] == ["one", "two"]
    assert session.undo() in session.twins(3)
    assert public_rows(project) == []
    session_of(project, "review").choose(0, "accept", "")
    assert len(public_rows(project, "review")) == 2


def test_a_citation_with_no_page_opens_where_its_excerpt_is(project):
    citations = [{"document_id": "acme-2024", "excerpt": "came to $37 million"}, STAFF | {"page": 9}]
    record(project, {"only": [{"id": "staff", "answer": "Many.", "citations": citations}]})
    client = client_of(session_of(project, "review"))
    found, beyond = (client.get(f"/token/items/0/sources/{n}").json for n in (0, 1))
    assert (found["page"], found["parts"][1]) == (2, "came to $37 million,")
    assert (beyond["page"], beyond["pages"], beyond["cited"]) == (1, 1, 9)


def test_the_box_on_a_pdf_page_covers_the_excerpts_ink_and_no_other():
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica", size=14)
    pdf.text(20, 30, "Costs fell.")
    pdf.set_text_color(255, 0, 0)
    pdf.text(60, 200, "Revenue was $410 million.")
    data = bytes(pdf.output())
    picture = Image.open(io.BytesIO(page_picture(data, 1)))
    [(left, top, width, height)] = excerpt_boxes(data, 1, "revenue was $410 million")
    lower = picture.crop((0, picture.height // 2, *picture.size))
    x0, y0, x1, y1 = lower.convert("L").point(lambda shade: shade < 200).getbbox()
    ink = (x0 / picture.width, 0.5 + y0 / picture.height, x1 / picture.width, 0.5 + y1 / picture.height)
    assert (left, top, left + width, top + height) == pytest.approx(ink, abs=0.004)
    assert (255, 0, 0) in {colour for _, colour in lower.getcolors(1 << 16)}
