"""Ways to falsify an archive, each with the check that must catch it once all hashes are made again."""

import json
from datetime import UTC, datetime

from fineval_repro.audit.findings import Check
from tests.support.publisher import CAPTURES, EXPORT, INVENTORY, ORIGINAL, ROSTER, SCORES, sha256

CASES, COMMITMENTS = "keys/cases.jsonl", "queries/cases.jsonl"
QUESTIONS, KEYS = "queries/private/questions.jsonl", "keys/private/keys.jsonl"
SYSTEMS = "run/systems.jsonl"
TIMES = ("started_at", "finished_at")
OTHER_HASH = "0" * 64
RIGHT = {"verdict": "correct", "passed": True, "direction": None}
GRADE = {"case_id": "staff", "target": "recorded", "repeat": 1, "grader": 1, "verdict": "correct"}
JUDGEMENT = {"case_id": "staff", "repeat": 1, "first": "recorded", "second": "lexical"} | dict.fromkeys(
    ("in_order", "swapped", "longer"), "first"
)


def drop_the_failed_case(f, paths=(SCORES, CAPTURES)):
    for path in paths:
        f.drop(path, "capex-share")


def drop_it_from_the_roster_too(f):
    drop_the_failed_case(f)
    f.edit(ROSTER, lambda roster: roster["cases"].remove("capex-share"))


def drop_it_from_the_suite_too(f):
    drop_it_from_the_roster_too(f)
    drop_the_failed_case(f, (CASES, COMMITMENTS))


def drop_every_trace_of_it(f):
    drop_it_from_the_suite_too(f)
    for stage in ("queries", "keys"):
        f.edit(f"{stage}/fingerprint.json", lambda suite: suite.update(cases=3))


def claim_95_percent(summary):
    summary["segments"][-1]["figures"]["recorded"]["passed"]["value"] = 0.95


def hide_the_failure(f):
    f.set(CAPTURES, "capex-share", error=None)
    f.set(SCORES, "capex-share", **RIGHT)


def withhold_the_scores(f):
    files = f.read("score/manifest.json")["files"]
    f.remove(SCORES)
    f.insist("score/manifest.json", lambda manifest: manifest.update(files=files))
    f.insist(EXPORT, lambda export: export.update(withheld=[*export["withheld"], SCORES]))


def give_a_false_score_a_new_hash_outside_only(f):
    before = sha256(f.bytes(SCORES))
    f.set(SCORES, "staff", **RIGHT)
    f.insist(ORIGINAL, lambda original: original.update({SCORES: before}))


def move_to_year(f, year):
    """Every time moves, so that they stay in order."""
    was = f.read(EXPORT)["archive_id"][:4]
    for path in f.read(INVENTORY):
        f.write(path, f.bytes(path).replace(f'"{was}-'.encode(), f'"{year}-'.encode()))


def add_grades(f, *grades):
    rows = {"grades.jsonl": list(grades), "reviews.jsonl": [], "preferences.jsonl": []}
    f.add_stage("grades", rows | {"grading.json": {"model": None, "sample": [], "sample_sizes": []}})


def add_judgement(f, **fields):
    f.add_stage("judge", {"judgements.jsonl": [JUDGEMENT | fields]})


def swap_the_targets(f):
    for path in (SCORES, CAPTURES):
        rows = f.read(path)
        for first, second in zip(rows[::2], rows[1::2], strict=True):
            first["target"], second["target"] = second["target"], first["target"]
        f.write(path, [rows[place ^ 1] for place in range(len(rows))])
    one, other = f.read(SYSTEMS)
    f.write(SYSTEMS, [other | {"target": one["target"]}, one | {"target": other["target"]}])


def recommit(f, path, old, new):
    """Change a published question or key of the case `staff`, and its commitment with it."""
    f.replace(path, old, new)
    [line] = [line for line in f.bytes(path).splitlines() if json.loads(line)["address"][1] == "staff"]
    rows, field = (CASES, "key_opening") if path == KEYS else (COMMITMENTS, "question_opening")
    f.set(rows, "staff", **{field: sha256(line)})


def cite(document):
    return [{"document_id": document, "page": 1, "passage": 99}]


# These leave the archive at odds with itself, so they fail with no key.
INCONSISTENT = {
    Check.PATHS: {
        "list a file outside": lambda f: f.insist(INVENTORY, lambda rows: rows.update({"../x": OTHER_HASH})),
        "add a link": lambda f: (f.root / "run/link").symlink_to("nowhere"),
    },
    Check.FILES: {
        "leave a file out of the inventory": lambda f: f.insist(
            INVENTORY, lambda rows: rows.pop("summary.md")
        ),
        "empty the inventory": lambda f: f.insist(INVENTORY, dict.clear),
    },
    Check.INVENTORIES: {
        "change a score during export": give_a_false_score_a_new_hash_outside_only,
        "withhold the scores": withhold_the_scores,
        "add a page of claims": lambda f: f.write("headline.html", b"95%"),
        "add a second file of scores": lambda f: f.write("score/better.jsonl", f.read(SCORES)),
        "deny that a file is withheld": lambda f: f.insist(EXPORT, lambda export: export.update(withheld=[])),
        "claim to publish the keys": lambda f: f.edit(EXPORT, lambda e: e.update(published=["answer_keys"])),
        "publish against the policy": lambda f: f.write("run/private/answers.jsonl", b""),
    },
    Check.SCHEMAS: {
        "remove a manifest": lambda f: f.remove("run/manifest.json"),
        "remove the captures": lambda f: f.remove(CAPTURES),
        "add a field to a score": lambda f: f.set(SCORES, "staff", bonus=1),
        "write true as text": lambda f: f.set(SCORES, "revenue", passed="true"),
        "give a row two verdicts": lambda f: f.replace(SCORES, b'"passed":', b'"passed":false,"passed":'),
        "cut the last row short": lambda f: f.write(SCORES, f.bytes(SCORES)[:-20]),
        "give a negative latency": lambda f: f.set(CAPTURES, "staff", latency_us=-1),
        "add a field to a manifest": lambda f: f.edit("run/manifest.json", lambda m: m.update(audited=True)),
        "invent a digest": lambda f: f.insist("run/manifest.json", lambda m: m.update(digest=OTHER_HASH)),
    },
    Check.CHAIN: {
        "score another run": lambda f: f.insist(
            "score/manifest.json", lambda m: m["inputs"].update(run=OTHER_HASH)
        ),
        "cut a link": lambda f: f.insist("score/manifest.json", lambda m: m["inputs"].pop("keys", None)),
        "export another score": lambda f: f.insist(EXPORT, lambda m: m["inputs"].update(score=OTHER_HASH)),
        "rename a stage": lambda f: f.edit("ingest/manifest.json", lambda m: m.update(stage="fetch")),
        "swap the withheld answers": lambda f: f.insist(
            ORIGINAL, lambda original: original.update({"run/private/answers.jsonl": OTHER_HASH})
        ),
    },
    Check.ROSTER: {
        "say nothing of one system": lambda f: f.edit(SYSTEMS, list.pop),
        "drop a score": lambda f: f.drop(SCORES, "staff"),
        "drop a capture": lambda f: f.drop(CAPTURES, "staff"),
        "drop a failed case": drop_the_failed_case,
        "drop it from the roster too": drop_it_from_the_roster_too,
        "drop it from the suite too": drop_it_from_the_suite_too,
        "count a pass twice": lambda f: f.edit(SCORES, lambda rows: rows.append(rows[0])),
        "put a pass in a failure's place": lambda f: f.edit(
            SCORES, lambda rows: rows.__setitem__(2, rows[0])
        ),
        "invent a case": lambda f: f.edit(SCORES, lambda rows: rows.append(rows[0] | {"case_id": "easy"})),
        "reorder the captures": lambda f: f.edit(CAPTURES, list.reverse),
        "claim more repeats": lambda f: f.edit(ROSTER, lambda roster: roster.update(repeats=3)),
        "drop a target's facts": lambda f: f.edit("ingest/targets.jsonl", list.pop),
        "grade a call that was never made": lambda f: add_grades(f, GRADE | {"repeat": 2}),
        "let one grader vote twice": lambda f: add_grades(f, GRADE, GRADE),
        "judge an unknown target": lambda f: add_judgement(f, second="rival"),
        "judge a target against itself": lambda f: add_judgement(f, second="recorded"),
    },
    Check.ROWS: {
        "pass old calls off as new": lambda f: f.edit(
            SYSTEMS, lambda rows: rows[0].update(first_call_at="2031-01-01T00:00:00Z")
        ),
        "deny that it gives pages": lambda f: f.edit(SYSTEMS, lambda rows: rows[0].update(gives_pages=False)),
        "pass a wrong answer": lambda f: f.set(SCORES, "staff", passed=True),
        "score a failed call as correct": lambda f: f.set(SCORES, "capex-share", **RIGHT),
        "score a failed call as declined": lambda f: f.set(SCORES, "capex-share", verdict="refused"),
        "take a miss out of the rate": lambda f: f.set(SCORES, "staff", verdict="ungraded", method=None),
        "excuse one target's refusal": lambda f: f.set(
            SCORES, "staff", verdict="refused", passed=True, should_decline=True
        ),
        "cite outside the corpus": lambda f: f.set(CAPTURES, "staff", citations=cite("elsewhere")),
        "change a response's hash": lambda f: f.set(CAPTURES, "staff", public_response_sha256=OTHER_HASH),
        "credit a citation never made": lambda f: f.set(SCORES, "dividend", cite_valid=True),
        "backdate a document": lambda f: f.replace("normalize/documents.jsonl", b"2025-03-03", b"2020-03-03"),
    },
    Check.SUMMARY: {
        "undeclare a measure": lambda f: f.edit(EXPORT, lambda export: export["measures"].remove("errors")),
        "claim 95%": lambda f: f.insist("summary.json", claim_95_percent),
        "hide a weak segment": lambda f: f.insist("summary.json", lambda summary: summary["segments"].pop(0)),
        "hide the errors": lambda f: f.insist("summary.json", lambda s: s["targets"][0].update(errors={})),
    },
    Check.TIMES: {
        "date it 2019": lambda f: move_to_year(f, 2019),
        "date it in the future": lambda f: move_to_year(f, datetime.now(UTC).year + 4),
        "score before the run": lambda f: f.edit(
            "score/manifest.json", lambda m: m.update(dict.fromkeys(TIMES, "2026-01-02T00:00:00Z"))
        ),
        "name another day": lambda f: f.edit(EXPORT, lambda e: e.update(archive_id="2026-01-02-small-0")),
    },
}

# Of an archive that publishes all it can. Check 7 catches these with no key.
OF_PUBLISHED_FILES = {
    "change a key": lambda f: f.replace(KEYS, b"1,250", b"9,999"),
    "change a question": lambda f: f.replace(QUESTIONS, b"people", b"drivers"),
    "change a key and its commitment": lambda f: recommit(f, KEYS, b"1,250", b"9,999"),
    "change a question and its commitment": lambda f: recommit(f, QUESTIONS, b"people", b"drivers"),
    "drop a key": lambda f: f.write(KEYS, f.bytes(KEYS).partition(b"\n")[2]),
    "call a case unanswerable": lambda f: [
        f.set(SCORES, "staff", target, should_decline=True) for target in ("recorded", "lexical")
    ],
    "drop an answer's hash": lambda f: f.edit("run/private/answer_hashes.jsonl", list.pop),
    "double an error size": lambda f: f.edit(
        "score/private/error_sizes.jsonl", lambda rows: rows.append(rows[0])
    ),
}

# The archive agrees with itself, and these show once the case is opened.
SHOWN_BY_OPENINGS = {
    "falsify a verdict": lambda f: f.set(SCORES, "staff", **RIGHT),
    "falsify a rival's verdict": lambda f: f.set(SCORES, "revenue", verdict="incorrect", passed=False),
    "hide a failed call": hide_the_failure,
    "credit a wrong citation": lambda f: f.set(SCORES, "staff", cite_valid=True),
    "change a citation": lambda f: f.set(CAPTURES, "staff", citations=cite("bolt-2024")),
    "swap the targets": swap_the_targets,
    "commit to another key": lambda f: f.set(CASES, "staff", key_opening=OTHER_HASH),
    "commit to another answer": lambda f: f.set(CAPTURES, "staff", answer_opening=OTHER_HASH),
}

# Only the seal or a noted digest shows these.
CONSISTENT = {
    "drop every trace of a failed case": drop_every_trace_of_it,
    "lower a latency": lambda f: f.set(CAPTURES, "staff", "lexical", latency_us=1),
    "move a case to another segment": lambda f: f.set(CASES, "staff", labels={"kind": "arithmetic"}),
    "start a little earlier": lambda f: f.edit(
        "run/manifest.json", lambda m: m.update(started_at="2026-06-01T00:00:00Z")
    ),
    "invent a grade": lambda f: add_grades(f, GRADE),
    "invent a judgement": add_judgement,
}
