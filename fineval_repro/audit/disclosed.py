"""Check 10: a file of openings that the publisher handed over."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from itertools import product
from pathlib import Path

from fineval_repro.audit.contents import MOST_BAD_ROWS, Archive
from fineval_repro.audit.files import bounded_lines
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.rescoring import CaseLines, Rescorer
from fineval_repro.audit.roster import describe
from fineval_repro.audit.sample import chances_of_catching, pick_cases
from fineval_repro.audit.strict_json import load_json
from fineval_repro.errors import InputError
from fineval_repro.parsing import read_user_file
from fineval_repro.records.base import Address
from fineval_repro.records.keys import KEYS
from fineval_repro.records.queries import QUESTIONS


def check_openings(archive: Archive, path: Path, nonce: str | None, sample: int | None, audit: Audit) -> None:
    roster = archive.results.roster
    lines = _read_openings(path, audit)
    cases = list(_by_case(lines, archive))
    for address in lines:
        audit.fail(
            Check.OPENINGS, path.name, f"{describe(address)} is no question, key or answer of this archive"
        )
    if nonce is not None:
        _check_sample(cases, pick_cases(roster.cases, archive.digest, nonce, sample), archive, path, audit)

    rescorer = Rescorer(archive, None, Check.OPENINGS, audit)
    rescorer.check(cases)
    if lacking := [roster.cases[case.place] for case in cases if None in (case.question, case.key)]:
        audit.not_checked.append(f"not scored again, for want of a question or key: {', '.join(lacking)}")
    if nonce is None:
        audit.not_checked.append("how the opened cases were chosen: no nonce given")
    elif rescorer.scored and audit.ok:
        audit.chances = chances_of_catching(len(roster.cases), len(cases))


def _read_openings(path: Path, audit: Audit) -> dict[Address, bytes]:
    """What mail and editors do around the lines is forgiven. The lines themselves are hashed as they are."""
    data = read_user_file(path).removeprefix(codecs.BOM_UTF8)
    if not data.strip():
        raise InputError(f"{path} holds no openings.", hint="Ask for a file from `fineval-repro disclose`.")
    lines: dict[Address, bytes] = {}
    with audit.reading(Check.OPENINGS, path.name):
        for number, line in enumerate(map(bytes.strip, bounded_lines(BytesIO(data))), 1):
            if audit.failures[Check.OPENINGS] >= MOST_BAD_ROWS:
                raise InputError(f"was not read past line {number - 1}")
            with audit.reading(Check.OPENINGS, f"{path.name} line {number}"):
                if line and lines.setdefault(address := _address_of(line), line) != line:
                    raise InputError(f"opens {describe(address)} a second time, to something else")
    return lines


def _address_of(line: bytes) -> Address:
    match load_json(line):
        case {"address": list(address)} if all(isinstance(part, str | int) for part in address):
            return tuple(address)
    raise InputError("is not an opening: one JSON object a line, as `disclose` wrote it")


def _by_case(lines: dict[Address, bytes], archive: Archive) -> Iterator[CaseLines]:
    """Takes from `lines` all that has a place in the roster. Published questions and keys fill gaps."""
    roster = archive.results.roster
    calls = list(product(roster.targets, range(1, roster.repeats + 1)))
    for place, case_id in enumerate(roster.cases):
        question, key = lines.pop(("question", case_id), None), lines.pop(("key", case_id), None)
        answers = [lines.pop(("answer", case_id, *call), None) for call in calls]
        if question or key or any(answers):
            question = question or _published(archive.published, QUESTIONS.path, place)
            yield CaseLines(place, question, key or _published(archive.published, KEYS.path, place), answers)


def _published(files: Mapping[str, Sequence[bytes]], path: str, place: int) -> bytes | None:
    return files[path][place] if path in files else None


def _check_sample(
    cases: list[CaseLines], picked: set[str], archive: Archive, path: Path, audit: Audit
) -> None:
    opened = {archive.results.roster.cases[case.place]: case for case in cases}
    for case_id in sorted(picked | opened.keys()):
        if case_id not in picked:
            audit.fail(Check.OPENINGS, path.name, f"opens case {case_id}, which the nonce does not pick")
        elif (case := opened.get(case_id)) is None:
            audit.fail(Check.OPENINGS, path.name, f"does not open case {case_id}, which the nonce picks")
        elif None in (case.question, case.key, *case.answers):
            audit.fail(Check.OPENINGS, path.name, f"opens only part of case {case_id}, which the nonce picks")
