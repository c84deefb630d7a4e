"""Checks 10 and 11: the openings that a publisher hands over, and the originals in their store."""

import codecs
import hashlib
import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from itertools import product
from math import comb
from pathlib import Path
from typing import Any, NamedTuple

import regex

from fineval_repro import limits, versions
from fineval_repro.audit.files import load_json
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.records import MOST_BAD_ROWS, open_commitment
from fineval_repro.audit.rows import describe, differences
from fineval_repro.cores import spread
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import FinevalError, InputError
from fineval_repro.format.base import Address, PrivateFile
from fineval_repro.format.calls import (
    ANSWER_HASHES,
    ANSWERS,
    EXCHANGES,
    QUERY_COMMITMENTS,
    QUESTIONS,
    SYSTEMS,
    Answer,
    CallId,
    Capture,
    Query,
    public_page,
)
from fineval_repro.format.hashing import sha256, sha256_file
from fineval_repro.format.keys import KEYS, Key
from fineval_repro.format.run import Archive, Run
from fineval_repro.format.scores import ERROR_SIZES, SCORES
from fineval_repro.graders.rules.grading import SlowPatternError
from fineval_repro.graders.scoring import (
    FIELDS_NEEDING_TEXT,
    ScoredCall,
    as_measurable,
    score_call,
    score_without_text,
)
from fineval_repro.messages import printable
from fineval_repro.parsing import read_user_file
from fineval_repro.store import Store
from fineval_repro.store.runs import StoredRun

_CASES_PER_BATCH = 100


class CaseLines(NamedTuple):
    """The openings of one case as they were committed to. None is one that is not at hand."""

    place: int
    """In the roster."""
    question: bytes | None
    key: bytes | None
    answers: Sequence[bytes | None]
    """By target, then by repeat."""


@dataclass
class _Rescored:
    audit: Audit = field(default_factory=Audit)
    """Only for its findings."""
    opened: int = 0
    scored: int = 0
    disagreements: list[str] = field(default_factory=list)
    """With another version of the scorer, and so no findings."""
    is_too_slow: bool = False


class Rescorer:
    """With a corpus every field of a score is checked; without, all that need no document's text."""

    def __init__(self, archive: Archive, corpus: Corpus | None, check: Check) -> None:
        self._archive, self._corpus, self._check = archive, corpus, check
        self._documents = {document.document_id: document for document in archive.documents}
        manifest = archive.manifests["score"]
        self._k = manifest.settings.get("k")
        self._scorer = manifest.versions.get("scorer")
        self._error_sizes = {row.address[1:]: row.value for row in archive.openings(ERROR_SIZES)}

    def check(self, places: Sequence[int], lines_of: Callable[[int], CaseLines], audit: Audit) -> int:
        """Of the cases at these places. Gives how many answers were scored again."""
        opened, scored, disagreements = 0, 0, []
        for part in spread(lambda some: self._check_cases(map(lines_of, some)), places, _CASES_PER_BATCH):
            audit.add_findings(part.audit)
            opened, scored = opened + part.opened, scored + part.scored
            disagreements += part.disagreements
            if part.is_too_slow:
                break
        audit.ran[self._check] = f"{opened:,} answers opened, {scored:,} scored again"
        audit.scored_again = max(audit.scored_again, scored)
        if disagreements:
            version = self._archive.manifests["score"].versions.get("fineval-repro")
            commit = self._archive.export.tool_commit(version)
            audit.unsettled[self._check] = FinevalError(
                f"{len(disagreements):,} of {scored:,} opened scores could not be checked. "
                f"The archive names scorer {self._scorer}, and scorer {versions.SCORER} does not give them:",
                problems=map(printable, disagreements),
                hint=f"fineval-repro {version}{f' at commit {commit}' if commit else ''} could settle it, "
                f"if it really has scorer {self._scorer}. Until then, treat those scores as unproven.",
            )
        return scored

    def _check_cases(self, cases: Iterable[CaseLines]) -> _Rescored:
        found = _Rescored()
        for case in cases:
            self._check_case(case, found)
        return found

    def _check_case(self, lines: CaseLines, found: _Rescored) -> None:
        archive, case = self._archive, self._archive.cases[lines.place]
        query = key = None
        if lines.question is not None:
            with found.audit.reading(self._check, f"the question of case {case.case_id}"):
                commitment = archive.rows(QUERY_COMMITMENTS)[lines.place].question_opening
                query = open_commitment(QUESTIONS, lines.question, ("question", case.case_id), commitment)
        if lines.key is not None:
            with found.audit.reading(self._check, f"the key of case {case.case_id}"):
                key = open_commitment(KEYS, lines.key, ("key", case.case_id), case.key_opening)
        for row, line in enumerate(lines.answers, lines.place * len(lines.answers)):
            if line is not None and not found.is_too_slow:
                self._check_answer(line, row, query, key, found)

    def _check_answer(
        self, line: bytes, row: int, query: Query | None, key: Key | None, found: _Rescored
    ) -> None:
        capture = self._archive.captures[row]
        where = f"the answer of {describe(capture.call_id)}"
        with found.audit.reading(self._check, where):
            answer = open_commitment(ANSWERS, line, ("answer", *capture.call_id), capture.answer_opening)
            found.opened += 1
            for message in self._contradictions(answer, capture, row):
                found.audit.fail(self._check, where, message)
            if query is not None and key is not None:
                try:
                    scored = self._score(capture.call_id, query, key, answer)
                except SlowPatternError:
                    found.is_too_slow = True
                    raise
                self._compare(as_measurable(scored, self._archive.systems.get(capture.target)), row, found)

    def _contradictions(self, answer: Answer, capture: Capture, row: int) -> Iterator[str]:
        if answer.error != capture.error:
            yield "has another error than its capture"
        cited = [(each.document_id, public_page(each, self._documents)) for each in answer.citations]
        if cited != [(citation.document_id, citation.page) for citation in capture.citations]:
            yield "cites other documents or pages than its capture"
        if (system := self._archive.systems.get(capture.target)) and any(
            (each.page and not system.gives_pages) or (each.excerpt and not system.gives_excerpts)
            for each in answer.citations
        ):
            yield f"has a page or an excerpt, and {SYSTEMS.path} says that the target gives none"
        hashes = self._archive.openings(ANSWER_HASHES)
        if (
            hashes
            and answer.text is not None
            and hashes[row].value.answer_sha256 != sha256(answer.text.encode())
        ):
            yield f"has another hash than {ANSWER_HASHES.path} gives"

    def _score(self, call_id: CallId, query: Query, key: Key, answer: Answer) -> ScoredCall:
        if not isinstance(self._k, int) or self._k < 1:
            raise InputError("cannot be scored: the score manifest has no usable k")
        try:
            if self._corpus:
                return score_call(call_id, query, key, answer, self._corpus, self._k)
            return score_without_text(call_id, query, key, answer, self._documents, self._k)
        except (regex.error, ArithmeticError, LookupError, ValueError) as error:
            # The suite stage would have refused such a key, so no honest archive has one.
            raise InputError(f"cannot be scored against its key: {error!r:.200}") from error

    def _compare(self, again: ScoredCall, row: int, found: _Rescored) -> None:
        score = self._archive.scores[row]
        found.scored += 1
        unknown = {"values"} if self._corpus else {"values", *FIELDS_NEEDING_TEXT}
        said, given = (each.model_dump(mode="json", exclude=unknown) for each in (score, again.score))
        if self._archive.has(ERROR_SIZES):
            for fields, size in ((said, self._error_sizes.get(score.call_id)), (given, again.error_size)):
                fields["error_size"] = size and size.model_dump()
        messages = [
            f"{name} is {was}, and scoring again gives {now}" for name, was, now in differences(said, given)
        ]
        if messages and self._scorer != versions.SCORER:
            found.disagreements.append(f"{describe(score.call_id)}: {messages[0]}")
            return
        for message in messages:
            found.audit.fail(self._check, f"{SCORES.path} {describe(score.call_id)}", message)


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

    scored = Rescorer(archive, None, Check.OPENINGS).check(range(len(cases)), cases.__getitem__, audit)
    if lacking := [roster.cases[case.place] for case in cases if None in (case.question, case.key)]:
        audit.not_checked.append(f"not scored again, for want of a question or key: {', '.join(lacking)}")
    if nonce is None:
        audit.not_checked.append("how the opened cases were chosen: no nonce given")
    elif scored and audit.ok:
        audit.chances = chances_of_catching(len(roster.cases), len(cases))


def check_published_answers(archive: Archive, audit: Audit) -> None:
    """Each is held to its capture. With the questions and keys published too, all are scored again."""
    places = range(len(archive.roster.cases))
    Rescorer(archive, None, Check.OPENINGS).check(places, case_lines(archive, archive), audit)


def _read_openings(path: Path, audit: Audit) -> dict[Address, bytes]:
    """What mail and editors do around the lines is forgiven. The lines themselves are hashed as they are."""
    data = read_user_file(path).removeprefix(codecs.BOM_UTF8)
    if not data.strip():
        raise InputError(f"{path} holds no openings.", hint="Ask for a file from `fineval-repro disclose`.")
    lines: dict[Address, bytes] = {}
    with audit.reading(Check.OPENINGS, path.name):
        for number, line in enumerate(map(bytes.strip, BytesIO(data)), 1):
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
        rescorer = Rescorer(archive, Corpus(documents, store.get), Check.ORIGINALS)
        rescorer.check(range(len(archive.roster.cases)), case_lines(archive, originals), audit)


def case_lines(archive: Archive, source: Run) -> Callable[[int], CaseLines]:
    """By the case's place. A line that a file lacks comes as an empty one, which matches no commitment."""
    withheld = [file for file in (QUESTIONS, KEYS, ANSWERS) if not source.has(file) and source is archive]

    def line(file: PrivateFile[Any], row: int) -> bytes | None:
        lines = source.lines(file)
        return lines[row] if row < len(lines) else None if file in withheld else b""

    def at(place: int) -> CaseLines:
        rows = archive.roster.rows_of(range(place, place + 1))
        answers = [line(ANSWERS, row) for row in range(rows.start, rows.stop)]
        return CaseLines(place, line(QUESTIONS, place), line(KEYS, place), answers)

    return at


def _published(archive: Archive, file: PrivateFile[Any], place: int) -> bytes | None:
    return archive.lines(file)[place] if archive.has(file) else None
