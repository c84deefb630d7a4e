"""Checks 10 and 11: the openings that a publisher hands over, and the originals in their store."""

import codecs
import hashlib
import heapq
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import product
from math import comb
from pathlib import Path
from typing import Any

from fineval_repro import limits
from fineval_repro.audit.files import bounded_lines, load_json
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.records import MOST_BAD_ROWS
from fineval_repro.audit.rescoring import CaseLines, Rescorer
from fineval_repro.audit.rows import describe
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.format.base import Address, PrivateFile
from fineval_repro.format.calls import ANSWERS, EXCHANGES
from fineval_repro.format.hashing import sha256, sha256_file
from fineval_repro.format.keys import KEYS
from fineval_repro.format.queries import QUESTIONS
from fineval_repro.format.run import Archive, Run
from fineval_repro.parsing import read_user_file
from fineval_repro.store import Store
from fineval_repro.store.runs import StoredRun

_FALSE_CASES = (1, 5, 10)


def pick_cases(cases: Iterable[str], digest: str, nonce: str, size: int | None) -> set[str]:
    """Those that a nonce picks. The digest goes in too, so that an archive cannot be fitted to them."""
    if not nonce.strip():
        raise InputError("The nonce is empty.", hint="Use text that the publisher could not have guessed.")

    def rank(case_id: str) -> bytes:
        return hashlib.sha256(f"{digest}\n{nonce}\n{case_id}".encode(errors="surrogateescape")).digest()

    return set(heapq.nsmallest(size or limits.SAMPLE_CASES, cases, key=rank))


def chances_of_catching(cases: int, opened: int) -> dict[int, float]:
    """By the number of cases with a false score: the chance that at least one of them is opened."""
    return {
        false: 1 - comb(cases - opened, false) / comb(cases, false)
        for false in _FALSE_CASES
        if false <= cases
    }


def check_openings(archive: Archive, path: Path, nonce: str | None, sample: int | None, audit: Audit) -> None:
    roster = archive.roster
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
    roster = archive.roster
    calls = list(product(roster.targets, range(1, roster.repeats + 1)))
    for place, case_id in enumerate(roster.cases):
        question, key = lines.pop(("question", case_id), None), lines.pop(("key", case_id), None)
        answers = [lines.pop(("answer", case_id, *call), None) for call in calls]
        if question or key or any(answers):
            question = question or _published(archive, QUESTIONS, place)
            yield CaseLines(place, question, key or _published(archive, KEYS, place), answers)


def _check_sample(
    cases: list[CaseLines], picked: set[str], archive: Archive, path: Path, audit: Audit
) -> None:
    opened = {archive.roster.cases[case.place]: case for case in cases}
    for case_id in sorted(picked | opened.keys()):
        if case_id not in picked:
            audit.fail(Check.OPENINGS, path.name, f"opens case {case_id}, which the nonce does not pick")
        elif (case := opened.get(case_id)) is None:
            audit.fail(Check.OPENINGS, path.name, f"does not open case {case_id}, which the nonce picks")
        elif None in (case.question, case.key, *case.answers):
            audit.fail(Check.OPENINGS, path.name, f"opens only part of case {case_id}, which the nonce picks")


def check_originals(archive: Archive, store: Store, audit: Audit) -> None:
    """A store that lacks the run raises: it is the wrong store, which says nothing against the archive."""
    originals = StoredRun.of(archive, store)
    documents = archive.documents
    wanted = {
        f"{stage}/{name}": (result.folder / name, digest)
        for stage, result in originals.results.items()
        for name, digest in result.manifest.files.items()
    }
    for document in documents:
        for what, digest in (("document", document.sha256), ("text of", document.text_sha256)):
            wanted[f"{what} {document.document_id}"] = store.blob_path(digest), digest
    for where, (path, digest) in wanted.items():
        if not path.is_file():
            audit.fail(Check.ORIGINALS, where, "is missing from the store")
        elif sha256_file(path) != digest:
            audit.fail(Check.ORIGINALS, where, "was changed in the store")
    if audit.failures[Check.ORIGINALS]:
        return

    with audit.reading(Check.ORIGINALS, "the originals"):
        exchanges = iter(originals.lines(EXCHANGES))
        for capture in archive.captures:
            if sha256(next(exchanges, b"")) != capture.exchange_opening:
                where = f"the exchange of {describe(capture.call_id)}"
                audit.fail(Check.ORIGINALS, where, "is not what the archive committed to")
        Rescorer(archive, Corpus(documents, store.get), Check.ORIGINALS, audit).check(
            case_lines(archive, originals)
        )


def case_lines(archive: Archive, originals: Run) -> Iterator[CaseLines]:
    """A line that a file lacks comes as an empty one, which matches no commitment."""
    roster = archive.roster
    questions, keys, answers = (iter(originals.lines(file)) for file in (QUESTIONS, KEYS, ANSWERS))
    calls = range(len(roster.targets) * roster.repeats)
    for place in range(len(roster.cases)):
        yield CaseLines(place, next(questions, b""), next(keys, b""), [next(answers, b"") for _ in calls])


def _published(archive: Archive, file: PrivateFile[Any], place: int) -> bytes | None:
    return archive.lines(file)[place] if archive.has(file) else None
