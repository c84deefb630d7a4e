"""Public rows made by hand, so that a test states the outcome of each call."""

from datetime import UTC, datetime

from fineval_repro.format.calls import (
    CAPTURES,
    QUERIES_FINGERPRINT,
    QUERY_COMMITMENTS,
    ROSTER,
    TARGETS,
    Capture,
    CitedPassage,
    Failure,
    QueryCommitment,
    Roster,
    SuiteFingerprint,
    TargetFacts,
    Usage,
)
from fineval_repro.format.grades import GRADES, JUDGEMENTS, PREFERENCES, REVIEWS
from fineval_repro.format.keys import CASES, KEYS_FINGERPRINT, Case
from fineval_repro.format.layout import INPUTS
from fineval_repro.format.manifest import FORMAT, Checkout, Manifest, PublicExport
from fineval_repro.format.run import Run
from fineval_repro.format.scores import SCORES, Score

HASH = "0" * 64
WHEN = datetime(2026, 9, 11, tzinfo=UTC)
VERDICTS = {"+": "correct", "-": "incorrect", "r": "refused", "!": "error"}


def call(mark, passages=(), latency_us=1000, usage=None, model=None, **score):
    """`mark` is + right, - wrong, r refused or ! failed. Further keywords are fields of the score."""
    verdict = VERDICTS[mark]
    passed = verdict == "correct" or (verdict == "refused" and score.get("should_decline", False))
    if not passages and (score.get("cite_valid") or score.get("time_leaks") is not None):
        passages = [1]
    captured = {
        "latency_us": latency_us,
        "error": Failure(kind="connection") if verdict == "error" else None,
        "citations": [CitedPassage(document_id="doc", page=number, passage=number) for number in passages],
        "usage": Usage(**usage or {}),
        "model": model,
    }
    usual = {"certain": True, "method": "number", "should_decline": False}
    return captured, usual | {"verdict": verdict, "passed": passed} | score


def results(labels=None, repeats=1, later=None, questions=None, **targets):
    """Each target is its calls in roster order, as marks or from `call`. Cases are c0, c1 and so on."""
    made = {name: [call(c) if isinstance(c, str) else c for c in calls] for name, calls in targets.items()}
    ids = [f"c{number}" for number in range(len(next(iter(made.values()))) // repeats)]
    roster = Roster(cases=ids, targets=list(made), repeats=repeats)
    captures, scores = [], []
    for call_id in roster.calls():
        captured, scored = made[call_id.target][int(call_id.case_id[1:]) * repeats + call_id.repeat - 1]
        captures.append(Capture(**call_id._asdict(), **captured, **_USUAL_CAPTURE))
        scores.append(Score(**call_id._asdict(), **scored))
    fingerprint = SuiteFingerprint(cases=len(ids), sha256=HASH)
    rows = {
        ROSTER: [roster],
        QUERY_COMMITMENTS: [QueryCommitment(case_id=name, question_opening=HASH) for name in ids],
        QUERIES_FINGERPRINT: [questions or fingerprint],
        KEYS_FINGERPRINT: [fingerprint],
        CASES: [
            Case(case_id=name, labels=own, grades_answers=True, newer_documents=None, key_opening=HASH)
            for name, own in zip(ids, labels or [{}] * len(ids), strict=True)
        ],
        TARGETS: [TargetFacts(name=name, **_USUAL_TARGET) for name in made],
        CAPTURES: captures,
        SCORES: scores,
        **{_LATER[name]: given for name, given in (later or {}).items()},
    }
    manifests = {stage: Manifest(stage=stage, **_USUAL_MANIFEST) for stage in INPUTS}
    return Run(manifests, lambda file: [row.as_line() for row in rows[file]] if file in rows else None)


def kinds(**cases):
    """Labels for so many cases of each kind."""
    return [{"kind": kind} for kind, number in cases.items() for _ in range(number)]


_USUAL_TARGET = {
    "kind": "http", "timing": "http", "gives_answers": True, "settings_sha256": HASH, "code_sha256": None,
}  # fmt: skip
_USUAL_CAPTURE = {
    "captured_at": WHEN, "earlier_attempts": (), "system_sha256": None, "finish_reason": None,
    "public_response_sha256": HASH, "answer_opening": HASH, "exchange_opening": HASH,
}  # fmt: skip
_USUAL_MANIFEST = {
    "format": FORMAT, "digest": HASH, "files": {}, "inputs": {}, "settings": {}, "versions": {},
    "started_at": WHEN, "finished_at": WHEN, "project": Checkout(state="unavailable"), "checkouts": {},
}  # fmt: skip
EXPORT = PublicExport(
    stage="export", archive_id="id", name="name", published=(), withheld=(), **_USUAL_MANIFEST
)
_LATER = {"grades": GRADES, "reviews": REVIEWS, "preferences": PREFERENCES, "judgements": JUDGEMENTS}
