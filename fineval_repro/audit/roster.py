"""Check 6: every file of rows against the roster, so that no call is dropped, doubled or invented. No I/O."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from fineval_repro import limits
from fineval_repro.audit.contents import Contents
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.records.captures import CAPTURES, ROSTER, TARGETS, Roster, Slot, SlotRecord
from fineval_repro.records.grades import GRADES, PREFERENCES, REVIEWS, Pair
from fineval_repro.records.judgements import JUDGEMENTS
from fineval_repro.records.keys import CASES, KEYS_FINGERPRINT
from fineval_repro.records.queries import QUERIES_FINGERPRINT, QUERY_COMMITMENTS
from fineval_repro.records.scores import SCORES
from fineval_repro.wording import counted

Entry = TypeVar("Entry", bound=Hashable)


def check_roster(contents: Contents, audit: Audit) -> None:
    [roster] = contents.rows(ROSTER)
    calls = len(roster.cases) * len(roster.targets) * roster.repeats
    if not 0 < calls <= limits.ARCHIVE_CALLS:
        audit.fail(Check.ROSTER, ROSTER.path, f"has {calls:,} entries, not 1 to {limits.ARCHIVE_CALLS:,}")
        return
    for names in (roster.cases, roster.targets):
        _check_distinct(Check.ROSTER, ROSTER.path, names, audit)
    for file in (CASES, QUERY_COMMITMENTS):
        check_entries(
            Check.ROSTER, file.path, [row.case_id for row in contents.records[file.path]], roster.cases, audit
        )
    check_entries(
        Check.ROSTER, TARGETS.path, [row.name for row in contents.rows(TARGETS)], roster.targets, audit
    )
    for suite in (QUERIES_FINGERPRINT, KEYS_FINGERPRINT):
        if (cases := contents.rows(suite)[0].cases) != len(roster.cases):
            audit.fail(Check.ROSTER, suite.path, f"counts {cases} cases, and the roster {len(roster.cases)}")
    for path in (CAPTURES.path, SCORES.path):
        _check_calls(path, contents.records[path], roster, calls, audit)
    for path in (GRADES.path, REVIEWS.path, PREFERENCES.path, JUDGEMENTS.path):
        _check_opinions(path, contents.records.get(path, ()), roster, audit)
    audit.ran[Check.ROSTER] = (
        f"{counted(len(roster.cases), 'case')} x {counted(len(roster.targets), 'target')} "
        f"x {counted(roster.repeats, 'repeat')}"
    )


def describe(entry: object) -> str:
    if isinstance(entry, Slot):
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


def _check_calls(path: str, rows: Sequence[SlotRecord], roster: Roster, calls: int, audit: Audit) -> None:
    if len(rows) == calls and all(row.slot == slot for row, slot in zip(rows, roster.slots(), strict=True)):
        return
    # A short roster can owe millions of calls; naming each would cost far more than the archive did.
    if calls > 2 * len(rows) + 1000:
        audit.fail(Check.ROSTER, path, f"has {counted(len(rows), 'row')} for {calls:,} roster entries")
    else:
        check_entries(Check.ROSTER, path, [row.slot for row in rows], list(roster.slots()), audit)


def _check_opinions(path: str, rows: Sequence[SlotRecord | Pair], roster: Roster, audit: Audit) -> None:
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
