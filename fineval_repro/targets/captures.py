"""Splitting a run's attempts into public captures and private openings."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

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
    Exchange,
    Roster,
    public_page,
    public_response_sha256,
)
from fineval_repro.format.documents import Document
from fineval_repro.format.hashing import fingerprint, keyed_hash, sha256
from fineval_repro.store.results import Batch
from fineval_repro.targets.base import Outcome
from fineval_repro.targets.loop import shows_it_is_up
from fineval_repro.targets.mapping_check import MappingCheck, Matches
from fineval_repro.targets.responses import told_of


@dataclass
class Tally:
    """What some of one target's calls showed."""

    problems: Counter[str] = field(default_factory=Counter)
    """How often it failed in each way."""
    examples: dict[str, str] = field(default_factory=dict)
    """The first of each, with what the target said."""
    citations: Counter[str] = field(default_factory=Counter)
    """How many there are: `all`, with a `page` or an `excerpt`, and `stray`, which name no document."""
    is_answering: bool = False
    times: list[datetime] = field(default_factory=list)
    """Among them are those of its first and last call."""
    matches: Matches = field(default_factory=Matches)

    @classmethod
    def of(cls, results: list[Outcome], check: MappingCheck | None) -> "Tally":
        cited = [citation for result in results for citation in result.answer.citations]
        firsts = {result.problem: result for result in reversed(results) if result.problem}
        times = sorted(result.attempt.at for result in results)
        return cls(
            problems=Counter(result.problem for result in results if result.problem),
            examples={problem: told_of(result) for problem, result in firsts.items()},
            citations=Counter(
                all=len(cited),
                page=sum(1 for each in cited if each.page),
                excerpt=sum(1 for each in cited if each.excerpt),
                stray=sum(1 for each in cited if each.document_id is None),
            ),
            is_answering=any(map(shows_it_is_up, results)),
            times=[times[0], times[-1]],
            matches=check.see(each for each in results if not each.answer.error) if check else Matches(),
        )

    def add(self, later: "Tally") -> None:
        self.problems += later.problems
        self.examples = later.examples | self.examples
        self.citations += later.citations
        self.is_answering |= later.is_answering
        self.times += later.times
        self.matches.add(later.matches)


class _Split(NamedTuple):
    private: Batch
    captures: list[dict[str, Any]]
    """Their fields. A cited passage has its identity where its number will be."""
    tallies: dict[str, Tally]


@dataclass(frozen=True)
class Capturer:
    outcomes: Callable[[CallId], list[Outcome]]
    documents: Mapping[str, Document]
    checks: Mapping[str, MappingCheck]
    """By target."""

    def write(self, roster: Roster, out: Batch) -> dict[str, Tally]:
        """Passages are numbered in roster order, which does not depend on which call came back first."""
        tallies, numbers, validate = (
            defaultdict[str, Tally](Tally),
            dict[bytes, int](),
            Capture.model_validate,
        )
        for split in roster.over_cases(lambda cases: self._split(list(roster.calls(cases)), out.secret)):
            out.add_batch(split.private)
            for target, tally in split.tallies.items():
                tallies[target].add(tally)
            for fields in split.captures:
                for cited in fields["citations"]:
                    cited["passage"] = numbers.setdefault(cited["passage"], len(numbers) + 1)
                fields["public_response_sha256"] = public_response_sha256(fields)
                out.add(CAPTURES, validate(fields))
        return tallies

    def _split(self, calls: list[CallId], secret: bytes) -> _Split:
        private, captures, results = Batch(secret), [], defaultdict(list)
        for call in calls:
            captures.append(self._capture(call, outcomes := self.outcomes(call), private))
            results[call.target].append(outcomes[-1])
        tallies = {target: Tally.of(each, self.checks.get(target)) for target, each in results.items()}
        return _Split(private, captures, tallies)

    def _capture(self, call: CallId, outcomes: list[Outcome], out: Batch) -> dict[str, Any]:
        last, answer, attempt = outcomes[-1], outcomes[-1].answer, outcomes[-1].attempt
        exchange = Exchange(request=attempt.request, responses=tuple(map(_as_stored, outcomes)))
        out.add_private(ANSWER_HASHES, ("answer_hashes", *call), _hashes(attempt.response, answer))
        return {
            "case_id": call.case_id,
            "target": call.target,
            "repeat": call.repeat,
            "captured_at": attempt.at.isoformat(),
            "latency_us": attempt.latency_us,
            "first_event_us": attempt.first_event_us,
            "earlier_attempts": [earlier.answer.error for earlier in outcomes[:-1] if earlier.answer.error],
            "error": answer.error and answer.error.model_dump(),
            "citations": list(map(self._cited, answer.citations)),
            "model": last.model
            if last.is_model_public
            else last.model and f"hmac:{_hidden(last.model, out)}",
            "system_sha256": last.system_fingerprint and _hidden(last.system_fingerprint, out),
            "finish_reason": last.finish_reason,
            "usage": vars(last.usage),
            "answer_opening": out.add_private(ANSWERS, ("answer", *call), answer),
            "exchange_opening": out.add_private(EXCHANGES, ("exchange", *call), exchange),
        }

    def _cited(self, citation: Citation) -> dict[str, Any]:
        # Its words name a passage before its chunk ID does, which a target may make up anew for each call.
        words = " ".join((citation.excerpt or "").split()) or citation.chunk_id
        identity = f"{citation.document_id!r} {citation.page} {words and '=' + words}".encode()
        return {
            "document_id": citation.document_id,
            "page": public_page(citation, self.documents),
            "passage": hashlib.sha256(identity).digest(),
        }


def _hidden(name: str, out: Batch) -> str:
    return keyed_hash(out.secret, f"name {name}".encode())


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
