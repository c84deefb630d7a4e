"""The half of a suite that only scorers see, and the fingerprints by which suites are compared."""

import hashlib
import re
from collections.abc import Iterable
from datetime import date
from typing import Literal

from pydantic import NonNegativeFloat

from fineval_repro.format.base import Added, Count, Label, Ordinal, PrivateFile, PublicFile, Record, Sha256
from fineval_repro.format.calls import Query, SuiteFingerprint
from fineval_repro.format.hashing import canonical
from fineval_repro.format.target_settings import texts_in

ANY_TOOL, AS_OF, COMPANIES = "*", "$as_of", "$companies"

_BITS_PAST_GUESSING = 96


class Tolerance(Record):
    amount: NonNegativeFloat
    relative: bool
    """A share of the expected figure if true; otherwise in the units that the figure is written in."""


class Evidence(Record):
    """Where the answer stands."""

    document_id: Label
    page: Ordinal | None = None
    snippet: str | None = None


class CitationRule(Record):
    """Some citation must meet all the fields that are given."""

    document_id: str | None = None
    page: Ordinal | None = None
    chunk_id: str | None = None
    section_contains: str | None = None
    label_contains: str | None = None
    excerpt_contains: str | None = None


class Scope(Record):
    """What returned passages should stay within, besides the query's companies and date."""

    fiscal_years: tuple[int, ...] = ()
    document_types: tuple[str, ...] = ()
    published_from: date | None = None


class ArgumentRule(Record):
    """Every call of the tool has the argument, and each of its values stands so to one of these."""

    tool: str
    """A tool's name, or `*` for every tool."""
    argument: str
    """Dots lead into nested arguments."""
    relation: Literal["=", "!=", "<=", ">=", "contains"]
    values: tuple[str, ...]
    """`$as_of` and `$companies` stand for the case's own."""


class TraceRules(Record):
    """The shape that an agent's tool calls should have."""

    required: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    order: tuple[tuple[str, str], ...] = ()
    """Pairs of tools: the second is not called until the first has been."""
    max_calls: Count | None = None
    max_calls_of: dict[str, Count] = {}  # noqa: RUF012
    arguments: tuple[ArgumentRule, ...] = ()


class Key(Record):
    """Its opening's address is ("key", case ID)."""

    expected: str | None = None
    points: tuple[str, ...] = ()
    refusal_expected: bool = False
    tolerance: Tolerance | None = None
    must_not_include: tuple[str, ...] = ()
    required_patterns: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    citation_rules: tuple[CitationRule, ...] = ()
    scope: Scope | None = None
    trace: TraceRules | None = None
    also_right: Added[tuple[str, ...]] = ()
    """Other answers that are as good as `expected`."""

    @property
    def grades_answers(self) -> bool:
        """False for a case that is only about retrieval."""
        return (
            self.expected is not None or self.refusal_expected or bool(self.points or self.required_patterns)
        )

    def in_words(self) -> list[str]:
        return [
            *filter(None, [self.expected, *(f"or {each}" for each in self.also_right), *self.points]),
            *["(a refusal)"] * self.refusal_expected,
        ]


class Case(Record):
    """All that is public of a case."""

    case_id: Label
    labels: dict[Label, Label]
    """kind, difficulty, company and the columns that `labels:` names, where the case has them."""
    grades_answers: bool
    newer_documents: Count | None
    """Documents in scope that were published after the case's date; null if it is not frozen."""
    key_opening: Sha256


CASES = PublicFile("keys", "cases.jsonl", Case)
KEYS_FINGERPRINT = PublicFile("keys", "fingerprint.json", SuiteFingerprint)
KEYS = PrivateFile("keys", "private/keys.jsonl", Key, "answer_keys")


def suite_fingerprint(cases: Iterable[tuple[str, Query] | tuple[str, Query, Key]]) -> SuiteFingerprint:
    """Of the JSON list of `[ID, query]` or `[ID, query, key]`, in order of ID.

    Defaults are left out, so a field that a later version adds changes no fingerprint.
    """
    ordered = sorted(cases, key=lambda case: case[0])
    digest = hashlib.sha256()
    for place, (case_id, *records) in enumerate(ordered):
        values = [record.model_dump(mode="json", exclude_defaults=True) for record in records]
        digest.update((b"," if place else b"[") + canonical([case_id, *values]))
    digest.update(b"]")
    return SuiteFingerprint(cases=len(ordered), sha256=digest.hexdigest())


def is_guessable(records: Iterable[Query | Key]) -> bool:
    """Whether someone could try all that these might say, as with yes/no keys, against a hash of them.

    The estimate is low on purpose: a word or figure counts once, and for a few bits.
    """
    words: set[str] = set()
    for record in records:
        # The documents are public, and the scores show which of them are gold.
        told = record.model_dump(exclude={"companies": True, "evidence": {"__all__": {"document_id"}}})
        words.update(re.findall(r"\w+", " ".join(text for _, text in texts_in(told)).casefold()))
        if sum(min(3 * len(word), 12) if word.isdigit() else 6 for word in words) >= _BITS_PAST_GUESSING:
            return False
    return True
