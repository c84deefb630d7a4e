"""Checks 6 to 8: the rows against the roster, against each other, and against the summary. No I/O."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, TypeVar

import orjson

from fineval_repro import limits
from fineval_repro.analysis.measures import MEASURES
from fineval_repro.analysis.summary import summarize
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.records import open_commitment
from fineval_repro.errors import InputError
from fineval_repro.format.base import Address, PrivateFile, PublicFile, R
from fineval_repro.format.calls import (
    ANSWER_HASHES,
    ANSWERS,
    CAPTURES,
    QUERIES_FINGERPRINT,
    QUERY_COMMITMENTS,
    QUESTIONS,
    ROSTER,
    SYSTEMS,
    TARGET_SETTINGS,
    TARGETS,
    CallId,
    CallRecord,
    Capture,
    Roster,
    SuiteFingerprint,
    public_response_sha256,
)
from fineval_repro.format.documents import DOCUMENTS, FETCHED, SOURCE_URLS, Document, DocumentFacts
from fineval_repro.format.grades import GRADES, GRADING, JUDGEMENTS, PREFERENCES, REVIEWS, Pair
from fineval_repro.format.hashing import sha256
from fineval_repro.format.keys import CASES, KEYS, KEYS_FINGERPRINT, Key, suite_fingerprint
from fineval_repro.format.manifest import FORMAT_1_MEASURES
from fineval_repro.format.names import PUBLIC_EXPORT, SUMMARY
from fineval_repro.format.run import Run
from fineval_repro.format.scores import ERROR_SIZES, OWN_MEASURES, REVISIONS, SCORES, OwnMeasure, Score
from fineval_repro.format.summary import Summary
from fineval_repro.messages import counted, some

Entry = TypeVar("Entry", bound=Hashable)


def check_roster(run: Run, audit: Audit) -> None:
    roster = run.roster
    calls = roster.size
    if not 0 < calls <= limits.ARCHIVE_CALLS:
        audit.fail(Check.ROSTER, ROSTER.path, f"has {calls:,} entries, not 1 to {limits.ARCHIVE_CALLS:,}")
        return
    for names in (roster.cases, roster.targets):
        _check_distinct(Check.ROSTER, ROSTER.path, names, audit)
    starts = [b'{"case_id":%b,' % orjson.dumps(case_id) for case_id in roster.cases]
    per_case: tuple[PublicFile[Any], ...] = (CASES, QUERY_COMMITMENTS)
    for file in per_case:
        if not _start_with(run.lines(file), starts, len(starts)):
            check_entries(
                Check.ROSTER, file.path, [row.case_id for row in run.rows(file)], roster.cases, audit
            )
    check_entries(Check.ROSTER, TARGETS.path, [row.name for row in run.rows(TARGETS)], roster.targets, audit)
    for suite in (QUERIES_FINGERPRINT, KEYS_FINGERPRINT):
        if (cases := run.rows(suite)[0].cases) != len(roster.cases):
            audit.fail(Check.ROSTER, suite.path, f"counts {cases} cases, and the roster {len(roster.cases)}")
    if run.has(SYSTEMS):
        check_entries(
            Check.ROSTER, SYSTEMS.path, [row.target for row in run.rows(SYSTEMS)], roster.targets, audit
        )
    _check_calls(CAPTURES, run, starts, audit)
    _check_calls(SCORES, run, starts, audit)
    opinions: tuple[PublicFile[Any], ...] = (GRADES, REVIEWS, PREFERENCES, JUDGEMENTS)
    for opinion in opinions:
        _check_opinions(opinion.path, run.rows(opinion), roster, audit)
    audit.ran[Check.ROSTER] = (
        f"{counted(len(roster.cases), 'case')} x {counted(len(roster.targets), 'target')} "
        f"x {counted(roster.repeats, 'repeat')}"
    )


def describe(entry: object) -> str:
    if isinstance(entry, CallId):
        return f"case {entry.case_id}, target {entry.target}, repeat {entry.repeat}"
    return " / ".join(map(str, entry)) if isinstance(entry, tuple) else str(entry)


def check_entries(
    check: Check, path: str, found: Sequence[Entry], owed: Sequence[Entry], audit: Audit
) -> None:
    """One row for each that is owed, in that order, and no other."""
    if list(found) == list(owed):
        return
    present, wanted = set(found), set(owed)
    for entry in owed:
        if entry not in present:
            audit.fail(check, path, f"has no row for {describe(entry)}")
    for entry in found:
        if entry not in wanted:
            audit.fail(check, path, f"has a row for {describe(entry)}, which is not in the roster")
    _check_distinct(check, path, found, audit)
    if present == wanted and len(found) == len(present):
        audit.fail(check, path, "is not in the roster's order")


def _check_distinct(check: Check, path: str, entries: Iterable[Entry], audit: Audit) -> None:
    for entry, uses in Counter(entries).items():
        if uses > 1:
            audit.fail(check, path, f"has {describe(entry)} {uses} times")


def _start_with(lines: Sequence[bytes], starts: Iterable[bytes], count: int) -> bool:
    """No row has a key twice (check 4), so its first bytes can show whose it is. If they do not, parse it."""
    return len(lines) == count and all(map(bytes.startswith, lines, starts))


def _check_calls(file: PublicFile[Any], run: Run, cases: list[bytes], audit: Audit) -> None:
    path, roster, calls = file.path, run.roster, run.roster.size
    targets = [b'"target":%b,"repeat":' % orjson.dumps(target) for target in roster.targets]
    repeats = range(1, roster.repeats + 1)
    starts = (b"%b%b%d," % (case, target, n) for case in cases for target in targets for n in repeats)
    if _start_with(run.lines(file), starts, calls):
        return
    rows = run.rows(file)
    # A short roster can owe millions of calls; naming each would cost far more than the archive did.
    if calls > 2 * len(rows) + 1000:
        audit.fail(Check.ROSTER, path, f"has {counted(len(rows), 'row')} for {calls:,} roster entries")
    else:
        check_entries(Check.ROSTER, path, [row.call_id for row in rows], list(roster.calls()), audit)


def _check_opinions(path: str, rows: Sequence[CallRecord | Pair], roster: Roster, audit: Audit) -> None:
    """Grades and judgements need not cover the roster, but each is of a call in it, and counts once."""
    if not rows:
        return
    cases, places = set(roster.cases), {target: place for place, target in enumerate(roster.targets)}
    subjects = []
    for number, row in enumerate(rows, 1):
        targets = (row.first, row.second) if isinstance(row, Pair) else (row.target,)
        subject = (row.case_id, *targets, row.repeat)
        if row.case_id not in cases or row.repeat > roster.repeats or not all(t in places for t in targets):
            audit.fail(Check.ROSTER, f"{path} line {number}", f"{describe(subject)} is not in the roster")
        elif isinstance(row, Pair) and places[row.first] >= places[row.second]:
            audit.fail(Check.ROSTER, f"{path} line {number}", "does not name two targets in roster order")
        subjects.append((*subject, getattr(row, "grader", "the judge")))
    _check_distinct(Check.ROSTER, path, subjects, audit)


def check_rows(run: Run, audit: Audit) -> None:
    """Needs check 6 to have passed, so that captures and scores pair off."""
    documents = _check_documents(run, audit)
    times: dict[str, list[datetime]] = defaultdict(list)
    with_pages: set[str] = set()
    for seen in run.over_cases(partial(_check_cases, run, documents)):
        for where, message in seen.problems:
            audit.fail(Check.ROWS, where, message)
        for target, span in seen.times.items():
            times[target] += span
        with_pages |= seen.with_pages
    for target, system in run.systems.items():
        if (system.first_call_at, system.last_call_at) != (min(times[target]), max(times[target])):
            audit.fail(Check.ROWS, f"{SYSTEMS.path} {target}", "has other times than the target's captures")
        if not system.gives_pages and target in with_pages:
            audit.fail(Check.ROWS, f"{SYSTEMS.path} {target}", "says it gives no pages, and its captures do")
    _check_published(run, audit)
    _check_grading(run, audit)
    audit.ran[Check.ROWS] = counted(len(run.rows(SCORES)), "call")


class _Seen(NamedTuple):
    problems: list[tuple[str, str]]
    times: dict[str, tuple[datetime, datetime]]
    """Of each target's first and last call."""
    with_pages: set[str]


def _check_cases(run: Run, documents: Mapping[str, Document], cases: range) -> _Seen:
    keyed = {case.case_id for case in run.cases[cases.start : cases.stop] if case.grades_answers}
    answering = {target.name for target in run.targets if target.gives_answers}
    own = {measure.name: measure for measure in run.rows(OWN_MEASURES)}
    captures, scores = run.captures[run.roster.rows_of(cases)], run.scores[run.roster.rows_of(cases)]
    problems, declines, times = [], dict[str, bool](), defaultdict(list)
    for capture, score in zip(captures, scores, strict=True):
        times[capture.target].append(capture.captured_at)
        graded = capture.case_id in keyed and capture.target in answering
        for message in _capture_problems(capture, documents):
            problems.append((f"{CAPTURES.path} {describe(capture.call_id)}", message))
        for message in (*_score_problems(score, capture, graded), *_value_problems(score, own)):
            problems.append((f"{SCORES.path} {describe(score.call_id)}", message))
        if declines.setdefault(score.case_id, score.should_decline) != score.should_decline:
            problems.append((f"{SCORES.path} case {score.case_id}", "should_decline differs between rows"))
    with_pages = {capture.target for capture in captures for cited in capture.citations if cited.page}
    return _Seen(problems, {target: (min(at), max(at)) for target, at in times.items()}, with_pages)


def _check_documents(run: Run, audit: Audit) -> dict[str, Document]:
    documents = {document.document_id: document for document in run.rows(DOCUMENTS)}
    shared = {*DocumentFacts.model_fields, "sha256"}
    fetched = {row.document_id: row.model_dump(include=shared) for row in run.rows(FETCHED)}
    for file, distinct in ((DOCUMENTS, documents), (FETCHED, fetched)):
        if len(distinct) < len(run.lines(file)):
            audit.fail(Check.ROWS, file.path, "has two rows with one document ID")
    for name in sorted(documents.keys() | fetched.keys()):
        if name not in documents or documents[name].model_dump(include=shared) != fetched.get(name):
            audit.fail(Check.ROWS, f"{DOCUMENTS.path} {name}", f"is not as {FETCHED.path} has it")
    return documents


def _capture_problems(capture: Capture, documents: Mapping[str, Document]) -> Iterator[str]:
    if capture.public_response_sha256 != public_response_sha256(capture.model_dump()):
        yield "public_response_sha256 does not follow from the row"
    for citation in capture.citations:
        if citation.document_id is not None and citation.document_id not in documents:
            yield f"cites {citation.document_id}, which is not in the corpus"


def _score_problems(score: Score, capture: Capture, graded: bool) -> Iterator[str]:
    verdict = score.verdict
    if score.passed != (verdict == "correct" or (verdict == "refused" and score.should_decline)):
        yield f"passed is {str(score.passed).lower()}, and the verdict is {verdict}"
    if capture.error is not None and graded and verdict != "error":
        yield f"the call failed, and the verdict is {verdict}"
    if graded and (score.method is None or verdict == "ungraded"):
        yield "is left ungraded, though its case has a key and its target gives answers"
    if not graded and verdict != "ungraded":
        yield "is graded, though its case has no key or its target gives no answers"
    if (score.cite_valid or score.page_valid) and not any(c.document_id for c in capture.citations):
        yield "has a valid citation, and the capture cites no document"
    if score.quotes_found > score.quotes:
        yield "quotes_found is more than quotes"


def _value_problems(score: Score, own: Mapping[str, OwnMeasure]) -> Iterator[str]:
    for name, value in (score.values or {}).items():
        if name not in own:
            yield f"has a value of {name}, which {OWN_MEASURES.path} does not declare"
        elif (own[name].unit == "rate" and value not in (0, 1)) or (
            own[name].unit == "share" and not 0 <= value <= 1
        ):
            yield f"has the value {value} of {name}, which is a {own[name].unit}"


def _check_grading(run: Run, audit: Audit) -> None:
    """That no failed call is graded up, and that the grader's facts are those of its rows."""
    for facts in run.rows(GRADING):
        for grade in (grade for grade in run.rows(GRADES) if run.captures[run.row(grade.call_id)].error):
            audit.fail(Check.ROWS, f"{GRADES.path} {describe(grade.call_id)}", "is of a call that failed")
        if not set(facts.sample) <= {case.case_id for case in run.cases if case.grades_answers}:
            audit.fail(
                Check.ROWS, GRADING.path, "has a sample with a case that is not a graded one of this run"
            )
        _check_distinct(Check.ROWS, GRADING.path, facts.sample, audit)
        if model := facts.model:
            own = [grade.by for grade in run.rows(GRADES) if grade.grader == model.grader]
            if own != ["model"] * (model.asked - model.failed if model.asked <= run.roster.size else 0):
                audit.fail(
                    Check.ROWS, GRADING.path, f"counts other grades of the model than {GRADES.path} has"
                )


def _check_published(run: Run, audit: Audit) -> None:
    roster = run.roster
    commitments = (row.question_opening for row in run.rows(QUERY_COMMITMENTS))
    queries = _opened(QUESTIONS, "question", commitments, run, audit)
    keys = _opened(KEYS, "key", (case.key_opening for case in run.rows(CASES)), run, audit)
    if queries:
        _check_fingerprint(QUERIES_FINGERPRINT, zip(roster.cases, queries, strict=True), run, audit)
    if queries and keys:
        _check_fingerprint(KEYS_FINGERPRINT, zip(roster.cases, queries, keys, strict=True), run, audit)
    if keys:
        _check_keys(keys, run, audit)

    if run.has(ANSWERS) and list(map(sha256, run.lines(ANSWERS))) != [c.answer_opening for c in run.captures]:
        audit.fail(Check.ROWS, ANSWERS.path, "does not hold the answers that the captures commit to")
    _check_subjects(TARGET_SETTINGS, ((name,) for name in roster.targets), run, audit)
    revised = [row.target for row in run.rows(REVISIONS)]
    check_entries(Check.ROWS, REVISIONS.path, revised, [t for t in roster.targets if t in revised], audit)
    if run.has(ANSWER_HASHES):
        found = [row.address[1:] for row in run.openings(ANSWER_HASHES)]
        check_entries(Check.ROWS, ANSWER_HASHES.path, found, list(roster.calls()), audit)
    _check_subjects(ERROR_SIZES, roster.calls(), run, audit)
    _check_subjects(SOURCE_URLS, ((row.document_id,) for row in run.rows(FETCHED)), run, audit)


def _check_subjects(file: PrivateFile[R], subjects: Iterator[Address], run: Run, audit: Audit) -> None:
    # Each `in` uses up the subjects before it, so this also holds the rows to their order.
    for row in run.openings(file):
        if row.address[1:] not in subjects:
            audit.fail(Check.ROWS, file.path, f"{describe(row.address)} is unknown, doubled or out of order")
            return


def _opened(file: PrivateFile[R], kind: str, commitments: Iterator[str], run: Run, audit: Audit) -> list[R]:
    """A value for each case, or none at all if the file is withheld or has a finding."""
    if not run.has(file):
        return []
    lines, cases, values = run.lines(file), run.roster.cases, []
    if len(lines) != len(cases):
        audit.fail(Check.ROWS, file.path, f"has {len(lines):,} rows for {len(cases):,} cases")
        return []
    for case_id, line, commitment in zip(cases, lines, commitments, strict=True):
        with audit.reading(Check.ROWS, f"{file.path} case {case_id}"):
            values.append(open_commitment(file, line, (kind, case_id), commitment))
    return values if len(values) == len(cases) else []


def _check_fingerprint(
    file: PublicFile[SuiteFingerprint], cases: Iterator[Any], run: Run, audit: Audit
) -> None:
    try:
        agrees = run.rows(file)[0].sha256 in (None, suite_fingerprint(cases).sha256)
    except ValueError:  # A number that RFC 8785 cannot write.
        agrees = False
    if not agrees:
        audit.fail(Check.ROWS, file.path, "is not the fingerprint of the published suite")


def _check_keys(keys: Sequence[Key], run: Run, audit: Audit) -> None:
    scores = run.rows(SCORES)
    firsts = (scores[row] for row in range(0, len(scores), len(scores) // len(keys)))
    for key, case, score in zip(keys, run.rows(CASES), firsts, strict=True):
        if key.grades_answers != case.grades_answers:
            audit.fail(
                Check.ROWS, f"{CASES.path} case {case.case_id}", "grades_answers is not as its key has it"
            )
        if key.refusal_expected != score.should_decline:
            audit.fail(
                Check.ROWS, f"{SCORES.path} case {case.case_id}", "should_decline is not as its key has it"
            )


# The last digits of a logarithm or a sum differ between platforms.
_TOLERANCE = 1e-9


def check_summary(run: Run, declared: Sequence[str], claimed: Summary | None, audit: Audit) -> Summary | None:
    """The summary as the rows give it, in those of the declared measures that this version knows."""
    for name in (name for name in FORMAT_1_MEASURES if name not in declared):
        audit.fail(Check.SUMMARY, PUBLIC_EXPORT, f"does not declare {name}, which every archive has")
    later = [name for name in declared if name not in MEASURES]
    if claimed and claimed.headline in later:
        raise InputError(
            f"The archive leads with the measure {claimed.headline!r}, which this version could not check.",
            hint="Use the version of fineval-repro that wrote it, or a later one.",
        )
    try:
        summary = summarize(run, {*declared, *FORMAT_1_MEASURES})
    except (ArithmeticError, ValueError) as error:
        audit.fail(Check.SUMMARY, SUMMARY, f"no summary follows from these rows: {error!s:.200}")
        return None
    if later:
        audit.not_checked.append(f"could not check the measures that a later version added: {some(later)}")
    if claimed is not None:
        for field, said, found in differences(_without(later, claimed), _without(later, summary)):
            audit.fail(Check.SUMMARY, f"{SUMMARY} {field}", f"says {said}, and the rows give {found}")
        audit.ran[Check.SUMMARY] = ""
    return summary


def _without(measures: Sequence[str], summary: Summary) -> Any:
    """As JSON, less these measures and the p-values that are adjusted for their number."""
    plain = summary.model_dump(mode="json")
    for segment in plain["segments"] if measures else ():
        for target, figures in segment["figures"].items():
            segment["figures"][target] = {name: figures[name] for name in figures if name not in measures}
    for pair in plain["pairs"] if measures else ():
        pair["by_measure"] = [each for each in pair["by_measure"] if each["measure"] not in measures]
        for each in pair["by_measure"]:
            del each["test"]["p_adjusted"]
    return plain


def differences(said: Any, found: Any, field: str = "") -> Iterator[tuple[str, str, str]]:
    """Where two JSON values differ, as far down as their shapes agree, and what each has there."""
    if said == found:
        return
    if isinstance(said, dict) and isinstance(found, dict):
        for key in found | said:
            yield from differences(said.get(key), found.get(key), f"{field}.{key}".removeprefix("."))
    elif isinstance(said, list) and isinstance(found, list) and len(said) == len(found):
        for index, parts in enumerate(zip(said, found, strict=True)):
            yield from differences(*parts, f"{field}[{index}]")
    elif not (isinstance(said, float) and isinstance(found, float) and _are_close(said, found)):
        yield field, f"{json.dumps(said):.80}", f"{json.dumps(found):.80}"


def _are_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE / 1000)
