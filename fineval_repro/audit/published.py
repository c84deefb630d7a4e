"""Part of check 7: the optional files that an archive publishes, against its public rows. No I/O."""

from collections.abc import Iterator, Sequence
from typing import Any

from fineval_repro.audit.contents import Contents, open_commitment
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.roster import check_entries, describe
from fineval_repro.records.answers import ANSWER_HASHES
from fineval_repro.records.base import Address, PrivateFile, PublicFile, R
from fineval_repro.records.captures import ROSTER
from fineval_repro.records.documents import FETCHED, SOURCE_URLS
from fineval_repro.records.keys import CASES, KEYS, KEYS_FINGERPRINT, Key
from fineval_repro.records.queries import QUERIES_FINGERPRINT, QUERY_COMMITMENTS, QUESTIONS, SuiteFingerprint
from fineval_repro.records.scores import ERROR_SIZES, SCORES
from fineval_repro.suite.fingerprints import suite_fingerprint


def check_published(contents: Contents, audit: Audit) -> None:
    [roster] = contents.rows(ROSTER)
    commitments = (row.question_opening for row in contents.rows(QUERY_COMMITMENTS))
    queries = _opened(QUESTIONS, "question", commitments, contents, audit)
    keys = _opened(KEYS, "key", (case.key_opening for case in contents.rows(CASES)), contents, audit)
    if queries:
        _check_fingerprint(QUERIES_FINGERPRINT, zip(roster.cases, queries, strict=True), contents, audit)
    if queries and keys:
        _check_fingerprint(KEYS_FINGERPRINT, zip(roster.cases, queries, keys, strict=True), contents, audit)
    if keys:
        _check_keys(keys, contents, audit)

    if ANSWER_HASHES.path in contents.published:
        found = [row.address[1:] for row in contents.openings(ANSWER_HASHES)]
        check_entries(Check.ROWS, ANSWER_HASHES.path, found, list(roster.slots()), audit)
    _check_subjects(ERROR_SIZES, roster.slots(), contents, audit)
    _check_subjects(SOURCE_URLS, ((row.document_id,) for row in contents.rows(FETCHED)), contents, audit)


def _check_subjects(
    file: PrivateFile[R], subjects: Iterator[Address], contents: Contents, audit: Audit
) -> None:
    # Each `in` uses up the subjects before it, so this also holds the rows to their order.
    for row in contents.openings(file):
        if row.address[1:] not in subjects:
            audit.fail(Check.ROWS, file.path, f"{describe(row.address)} is unknown, doubled or out of order")
            return


def _opened(
    file: PrivateFile[R], kind: str, commitments: Iterator[str], contents: Contents, audit: Audit
) -> list[R]:
    """A value for each case, or none at all if the file is withheld or has a finding."""
    if (lines := contents.published.get(file.path)) is None:
        return []
    cases, values = contents.rows(ROSTER)[0].cases, []
    if len(lines) != len(cases):
        audit.fail(Check.ROWS, file.path, f"has {len(lines):,} rows for {len(cases):,} cases")
        return []
    for case_id, line, commitment in zip(cases, lines, commitments, strict=True):
        with audit.reading(Check.ROWS, f"{file.path} case {case_id}"):
            values.append(open_commitment(file, line, (kind, case_id), commitment))
    return values if len(values) == len(cases) else []


def _check_fingerprint(
    file: PublicFile[SuiteFingerprint], cases: Iterator[Any], contents: Contents, audit: Audit
) -> None:
    try:
        agrees = suite_fingerprint(cases) == contents.rows(file)[0]
    except ValueError:  # A number that RFC 8785 cannot write.
        agrees = False
    if not agrees:
        audit.fail(Check.ROWS, file.path, "is not the fingerprint of the published suite")


def _check_keys(keys: Sequence[Key], contents: Contents, audit: Audit) -> None:
    scores = contents.rows(SCORES)
    firsts = (scores[row] for row in range(0, len(scores), len(scores) // len(keys)))
    for key, case, score in zip(keys, contents.rows(CASES), firsts, strict=True):
        if key.grades_answers != case.grades_answers:
            audit.fail(
                Check.ROWS, f"{CASES.path} case {case.case_id}", "grades_answers is not as its key has it"
            )
        if key.refusal_expected != score.should_decline:
            audit.fail(
                Check.ROWS, f"{SCORES.path} case {case.case_id}", "should_decline is not as its key has it"
            )
