"""Scored runs of recorded answers, and ways to grade them."""

import json
from contextlib import contextmanager
from threading import Thread

from fineval_repro.format.grades import GRADES, PREFERENCES, REVIEWS
from fineval_repro.publish.grades import write_grades
from fineval_repro.review.importing import import_grades
from fineval_repro.review.server import open_server
from fineval_repro.review.session import Selection, Session
from fineval_repro.store.runs import StoredRun
from tests.support.projects import small_project

REVENUE = {"document_id": "acme-2023", "page": 2, "excerpt": "Revenue for 2023 was $410 million"}
STAFF = {"document_id": "bolt-2024", "page": 1, "excerpt": "Bolt Freight employed 1,250 people"}
# South has no answer to `dividend`, so that call fails: seven answers, and three pairs.
ANSWERS = {
    "north-system": [
        {"id": "revenue", "answer": "It was $410 million.", "citations": [REVENUE, STAFF]},
        {"id": "staff", "answer": "1,250 people.", "citations": [STAFF]},
        {"id": "capex-share", "answer": "About 12%."},
        {"id": "dividend", "answer": "The filing does not contain that."},
    ],
    "south-system": [
        {"id": "revenue", "answer": "It was $140 million.", "citations": [REVENUE | {"page": 1}]},
        {"id": "staff", "answer": "Some 900 drivers.", "citations": [STAFF | {"document_id": "unknown"}]},
        {"id": "capex-share", "answer": "A fair part of it, on the whole."},
    ],
}


def record(project, answers, **params):
    for number, rows in enumerate(answers.values()):
        (project.root / f"{number}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    targets = [{"name": name, "kind": "recorded", "path": f"{n}.jsonl"} for n, name in enumerate(answers)]
    project.set_params(targets=targets, **params)
    return project.run_until("score")


def scored_project(folder):
    return record(small_project(folder), ANSWERS)


def captured(project):
    """The last run, and the project whose grades it has."""
    return StoredRun.behind(project.api.result("score")), project.api.stored


def session_of(project, mode="grade", grader="ada", **selection):
    return Session(*captured(project), Selection(mode, **selection), grader)


def settling(project, doubt="disputes", grader="cy"):
    run, owner = captured(project)
    return Session(run.with_results(grades_stage(project)), owner, Selection("grade", settle=doubt), grader)


def import_text(project, text, name="grades.csv", skip_unknown=False, replace=False, **defaults):
    (project.root.parent / name).write_text(text, encoding="utf-8")
    return import_grades(
        *captured(project), project.root.parent / name, defaults, skip_unknown, replace=replace
    )


def grades_stage(project):
    return write_grades(*captured(project), project.api.plan.checkout)


def public_rows(project, mode="grade"):
    written, file = (
        grades_stage(project),
        {"grade": GRADES, "review": REVIEWS, "preference": PREFERENCES}[mode],
    )
    return [tuple(row.model_dump(exclude={"by"}).values()) for row in written.rows(file)] if written else []


@contextmanager
def serving(session):
    server, link = open_server(session, 0)
    thread = Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield link
    finally:
        server.shutdown()
        thread.join()
