"""Opened cases against their commitments, their captures and their scores. No I/O but the corpus's."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from fineval_repro import versions
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.records import open_commitment
from fineval_repro.audit.rows import describe, differences
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from fineval_repro.format.calls import ANSWER_HASHES, ANSWERS, Answer, CallId, Capture, public_page
from fineval_repro.format.hashing import sha256
from fineval_repro.format.keys import KEYS, Key
from fineval_repro.format.queries import QUERY_COMMITMENTS, QUESTIONS, Query
from fineval_repro.format.run import Archive
from fineval_repro.format.scores import ERROR_SIZES, SCORES
from fineval_repro.graders.rules.grading import SlowPatternError
from fineval_repro.graders.scoring import FIELDS_NEEDING_TEXT, ScoredCall, score_call, score_without_text


class CaseLines(NamedTuple):
    """The openings of one case as they were committed to. None is one that is not at hand."""

    place: int
    """In the roster."""
    question: bytes | None
    key: bytes | None
    answers: Sequence[bytes | None]
    """By target, then by repeat."""


class Rescorer:
    """With a corpus every field of a score is checked; without, all that need no document's text."""

    def __init__(self, archive: Archive, corpus: Corpus | None, check: Check, audit: Audit) -> None:
        self._archive, self._corpus, self._check, self._audit = archive, corpus, check, audit
        self._documents = {document.document_id: document for document in archive.documents}
        manifest = archive.manifests["score"]
        self._k = manifest.settings.get("k")
        self._scorer = manifest.versions.get("scorer")
        self._error_sizes = {row.address[1:]: row.value for row in archive.openings(ERROR_SIZES)}
        self._matched = self.scored = self._other_verdicts = 0
        self._is_too_slow = False

    def check(self, cases: Iterable[CaseLines]) -> None:
        audit = self._audit
        for case in cases:
            self._check_case(case)
            if self._is_too_slow:
                break
        audit.ran[self._check] = f"{self._matched:,} answers opened, {self.scored:,} scored again"
        audit.scored_again = max(audit.scored_again, self.scored)
        if self._scorer != versions.SCORER:
            audit.not_checked.append(
                f"opened scores: they are by scorer {self._scorer}, and this is scorer {versions.SCORER}, "
                f"which disagrees on whether {self._other_verdicts:,} of {self._matched:,} passed"
            )

    def _check_case(self, lines: CaseLines) -> None:
        archive, case = self._archive, self._archive.cases[lines.place]
        query = key = None
        if lines.question is not None:
            with self._audit.reading(self._check, f"the question of case {case.case_id}"):
                commitment = archive.rows(QUERY_COMMITMENTS)[lines.place].question_opening
                query = open_commitment(QUESTIONS, lines.question, ("question", case.case_id), commitment)
        if lines.key is not None:
            with self._audit.reading(self._check, f"the key of case {case.case_id}"):
                key = open_commitment(KEYS, lines.key, ("key", case.case_id), case.key_opening)
        for row, line in enumerate(lines.answers, lines.place * len(lines.answers)):
            if line is not None and not self._is_too_slow:
                self._check_answer(line, row, query, key)

    def _check_answer(self, line: bytes, row: int, query: Query | None, key: Key | None) -> None:
        capture = self._archive.captures[row]
        where = f"the answer of {describe(capture.call_id)}"
        with self._audit.reading(self._check, where):
            answer = open_commitment(ANSWERS, line, ("answer", *capture.call_id), capture.answer_opening)
            self._matched += 1
            for message in self._contradictions(answer, capture, row):
                self._audit.fail(self._check, where, message)
            if query is not None and key is not None:
                self._compare(self._score(capture.call_id, query, key, answer), row)

    def _contradictions(self, answer: Answer, capture: Capture, row: int) -> Iterator[str]:
        if answer.error != capture.error:
            yield "has another error than its capture"
        cited = [(each.document_id, public_page(each, self._documents)) for each in answer.citations]
        if cited != [(citation.document_id, citation.page) for citation in capture.citations]:
            yield "cites other documents or pages than its capture"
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
        except SlowPatternError:
            self._is_too_slow = True
            raise
        except (regex.error, ArithmeticError, LookupError, ValueError) as error:
            # The suite stage would have refused such a key, so no honest archive has one.
            raise InputError(f"cannot be scored against its key: {error!r:.200}") from error

    def _compare(self, again: ScoredCall, row: int) -> None:
        score = self._archive.scores[row]
        if self._scorer != versions.SCORER:
            # No finding, but said: naming another scorer must not hide a false verdict without a trace.
            self._other_verdicts += score.passed != again.score.passed
            return
        self.scored += 1
        unknown = set() if self._corpus else set(FIELDS_NEEDING_TEXT)
        said, found = (each.model_dump(mode="json", exclude=unknown) for each in (score, again.score))
        if self._archive.has(ERROR_SIZES):
            for fields, size in ((said, self._error_sizes.get(score.call_id)), (found, again.error_size)):
                fields["error_size"] = size and size.model_dump()
        for field, was, now in differences(said, found):
            message = f"{field} is {was}, and scoring again gives {now}"
            self._audit.fail(self._check, f"{SCORES.path} {describe(score.call_id)}", message)
