"""Splitting a run's attempts into public captures and private openings."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from fineval_repro.format.calls import (
    ANSWER_HASHES,
    ANSWERS,
    CAPTURES,
    EXCHANGES,
    Answer,
    AnswerHashes,
    CallId,
    Capture,
    Citation,
    CitedPassage,
    Exchange,
    public_page,
)
from fineval_repro.format.documents import Document
from fineval_repro.format.hashing import fingerprint, keyed_hash, sha256
from fineval_repro.store.results import StageWriter
from fineval_repro.targets.base import Outcome
from fineval_repro.targets.loop import shows_it_is_up
from fineval_repro.targets.responses import told_of

_NOT_YET = "0" * 64


@dataclass
class Capturer:
    """Give it the calls in roster order, so that passage numbers do not depend on which came back first."""

    out: StageWriter
    documents: Mapping[str, Document]
    secret: bytes
    problems: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How often each target failed in each way."""
    examples: dict[tuple[str, str], str] = field(default_factory=dict)
    """The first of each, with what the target said."""
    strays: Counter[str] = field(default_factory=Counter)
    """How many of each target's citations name no document of the corpus."""
    citing: set[str] = field(default_factory=set)
    giving_pages: set[str] = field(default_factory=set)
    giving_excerpts: set[str] = field(default_factory=set)
    answering: set[str] = field(default_factory=set)
    times: dict[str, tuple[datetime, datetime]] = field(default_factory=dict)
    """Of each target's first and last call."""
    _passages: dict[bytes, int] = field(default_factory=dict)

    def add(self, call_id: CallId, outcomes: list[Outcome]) -> None:
        last, answer = outcomes[-1], outcomes[-1].answer
        if last.problem:
            self.problems[call_id.target, last.problem] += 1
            self.examples.setdefault((call_id.target, last.problem), told_of(last))
        self.strays[call_id.target] += sum(citation.document_id is None for citation in answer.citations)
        for citation in answer.citations:
            self.citing.add(call_id.target)
            if citation.page:
                self.giving_pages.add(call_id.target)
            if citation.excerpt:
                self.giving_excerpts.add(call_id.target)
        if shows_it_is_up(last):
            self.answering.add(call_id.target)
        times = (last.attempt.at, *self.times.get(call_id.target, ()))
        self.times[call_id.target] = min(times), max(times)
        exchange = Exchange(request=last.attempt.request, responses=tuple(map(_as_stored, outcomes)))
        capture = Capture(
            case_id=call_id.case_id,
            target=call_id.target,
            repeat=call_id.repeat,
            captured_at=last.attempt.at,
            latency_us=last.attempt.latency_us,
            first_event_us=last.attempt.first_event_us,
            earlier_attempts=tuple(earlier.answer.error for earlier in outcomes[:-1] if earlier.answer.error),
            error=answer.error,
            citations=tuple(map(self._cited, answer.citations)),
            model=last.model if last.is_model_public else last.model and f"hmac:{self._hidden(last.model)}",
            system_sha256=last.system_fingerprint and self._hidden(last.system_fingerprint),
            finish_reason=last.finish_reason,
            usage=last.usage,
            public_response_sha256=_NOT_YET,
            answer_opening=self.out.add_private(ANSWERS, ("answer", *call_id), answer),
            exchange_opening=self.out.add_private(EXCHANGES, ("exchange", *call_id), exchange),
        )
        public_response = {"public_response_sha256": fingerprint(capture.public_response())}
        self.out.add(CAPTURES, capture.model_copy(update=public_response))
        self.out.add_private(
            ANSWER_HASHES, ("answer_hashes", *call_id), _hashes(last.attempt.response, answer)
        )

    def _hidden(self, name: str) -> str:
        return keyed_hash(self.secret, f"name {name}".encode())

    def _cited(self, citation: Citation) -> CitedPassage:
        # Its words name a passage before its chunk ID does, which a target may make up anew for each call.
        words = " ".join((citation.excerpt or "").split()) or citation.chunk_id
        identity = repr((citation.document_id, citation.page, words)).encode()
        number = self._passages.setdefault(hashlib.sha256(identity).digest(), len(self._passages) + 1)
        return CitedPassage(
            document_id=citation.document_id, page=public_page(citation, self.documents), passage=number
        )


def _as_stored(outcome: Outcome) -> Any:
    return {"body": outcome.attempt.response} | ({"error": outcome.problem} if outcome.problem else {})


def _hashes(response: Any, answer: Answer) -> AnswerHashes:
    """Passages are the answer of a target that gives no text."""
    passages = (citation.excerpt or "" for citation in answer.citations)
    text = "\n\n".join(passages) if answer.text is None else answer.text
    return AnswerHashes(
        response_sha256=fingerprint(answer.model_dump(mode="json") if response is None else response),
        answer_sha256=sha256(text.encode()),
    )
