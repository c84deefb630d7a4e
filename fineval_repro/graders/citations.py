"""A call's citations and tool calls against what the case asks for. None of it needs a document's text."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from math import isfinite

from pydantic import JsonValue

from fineval_repro.corpus.library import skeleton
from fineval_repro.dates import parse_date
from fineval_repro.format.calls import Answer, Citation, Query, ToolCall
from fineval_repro.format.documents import Document
from fineval_repro.format.keys import (
    ANY_TOOL,
    AS_OF,
    COMPANIES,
    ArgumentRule,
    CitationRule,
    Evidence,
    Key,
    Scope,
    TraceRules,
)
from fineval_repro.format.scores import ScopeChecks, TraceChecks

# A passage may run over a page break, but "pages 1-300" points at nothing.
_MOST_PAGES_CITED = 3


@dataclass(frozen=True, slots=True)
class Passage:
    """A citation, with what the corpus knows of it."""

    citation: Citation
    document: Document | None
    counts: bool
    """It is from a document of the corpus that was known by the case's date, so it can earn credit."""

    @property
    def quote(self) -> str:
        """The excerpt, if it has a letter or a digit."""
        excerpt = self.citation.excerpt or ""
        return excerpt if any(map(str.isalnum, excerpt)) else ""

    @property
    def pages(self) -> range:
        first = self.citation.page
        pages = range(first, max(first, self.citation.last_page or first) + 1) if first else range(0)
        return pages if len(pages) <= _MOST_PAGES_CITED else range(0)


def passages_of(answer: Answer, query: Query, documents: Mapping[str, Document]) -> list[Passage]:
    cited = [(c, documents.get(c.document_id or "")) for c in answer.citations]
    return [
        Passage(c, document, bool(document and document.is_known_by(query.as_of))) for c, document in cited
    ]


def gold_of(key: Key) -> tuple[Evidence, ...]:
    """Where the right answer is to decline, no citation is the right one."""
    return () if key.refusal_expected else key.evidence


def cites_document(passages: Sequence[Passage], gold: Sequence[Evidence]) -> bool | None:
    wanted = {entry.document_id for entry in gold}
    return any(p.counts and p.citation.document_id in wanted for p in passages) if wanted else None


def cites_page(passages: Sequence[Passage], gold: Sequence[Evidence]) -> bool | None:
    wanted = {(entry.document_id, entry.page) for entry in gold if entry.page}
    cited = ((p.citation.document_id, page) for p in passages if p.counts for page in p.pages)
    return not wanted.isdisjoint(cited) if wanted else None


def meets_rules(passages: Sequence[Passage], rules: Sequence[CitationRule]) -> bool | None:
    return all(any(p.counts and _meets(p, rule) for p in passages) for rule in rules) if rules else None


def _meets(passage: Passage, rule: CitationRule) -> bool:
    citation = passage.citation
    phrases = (
        (rule.section_contains, citation.section),
        (rule.label_contains, citation.label),
        (rule.excerpt_contains, citation.excerpt),
    )
    return (
        rule.document_id in (None, citation.document_id)
        and rule.chunk_id in (None, citation.chunk_id)
        and (rule.page is None or rule.page in passage.pages)
        and all(skeleton(phrase) in skeleton(text or "") for phrase, text in phrases if phrase)
    )


def time_leaks(passages: Sequence[Passage], query: Query, failed: bool) -> int | None:
    if query.as_of is None or failed:
        return None
    return sum(1 for passage in passages if passage.document and not passage.counts)


def check_scope(passages: Sequence[Passage], query: Query, key: Key, failed: bool) -> ScopeChecks | None:
    """Null where nothing was returned, since that shows neither care nor the lack of it."""
    if not (query.companies or query.as_of or key.scope) or not (passages or failed):
        return None
    scope = key.scope or Scope()
    types = {skeleton(name) for name in scope.document_types}

    def holds(applies: object, test: Callable[[Document], bool]) -> bool | None:
        return (not failed and all(p.document and test(p.document) for p in passages)) if applies else None

    def in_dates(document: Document) -> bool:
        start, published = scope.published_from, document.published_on
        return document.is_known_by(query.as_of) and (not start or bool(published and published >= start))

    return ScopeChecks(
        companies=holds(query.companies, lambda document: document.is_about(query.companies)),
        periods=holds(scope.fiscal_years, lambda document: document.year in scope.fiscal_years),
        dates=holds(query.as_of or scope.published_from, in_dates),
        document_types=holds(types, lambda document: skeleton(document.document_type or "") in types),
    )


def check_trace(
    trace: Sequence[ToolCall] | None, rules: TraceRules | None, query: Query, failed: bool
) -> TraceChecks | None:
    """Null where the target gives no trace. An empty trace is one in which no tool was called."""
    if rules is None or (trace is None and not failed):
        return None
    calls = trace or ()
    tools = [call.tool for call in calls]
    uses = Counter(tools)
    constrained = [(c, rule) for rule in rules.arguments for c in calls if rule.tool in (ANY_TOOL, c.tool)]

    def check(applies: object, holds: bool) -> bool | None:
        return (holds and not failed) if applies else None

    return TraceChecks(
        required=check(rules.required, all(uses[tool] for tool in rules.required)),
        forbidden=check(rules.forbidden, not any(uses[tool] for tool in rules.forbidden)),
        order=check(
            rules.order, all(first in tools[: tools.index(then)] for first, then in rules.order if uses[then])
        ),
        calls=check(
            rules.max_calls is not None or rules.max_calls_of,
            (rules.max_calls is None or len(calls) <= rules.max_calls)
            and all(uses[tool] <= most for tool, most in rules.max_calls_of.items()),
        ),
        # An agent that never calls the tool has not shown that it would pass the right arguments.
        arguments=check(
            rules.arguments if failed else constrained,
            all(_obeys(call, rule, query) for call, rule in constrained),
        ),
    )


def _obeys(call: ToolCall, rule: ArgumentRule, query: Query) -> bool:
    value: JsonValue = call.arguments
    for name in [rule.argument] if rule.argument in call.arguments else rule.argument.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    items = value if isinstance(value, list) else [value]
    given = [item if isinstance(item, str) else json.dumps(item) for item in items if item is not None]
    own = {AS_OF: (str(query.as_of),), COMPANIES: query.companies}
    allowed = [each for stated in rule.values for each in own.get(stated, (stated,))]
    if rule.relation == "!=":
        return not any(_stands(item, "=", other) for item in given for other in allowed)
    return bool(given) and all(
        any(_stands(item, rule.relation, other) for other in allowed) for item in given
    )


def _stands(given: str, relation: str, wanted: str) -> bool:
    if relation == "contains":
        return wanted.casefold() in given.casefold()
    for read in (_day, _number):
        with suppress(ValueError):
            left, right = read(given), read(wanted)
            return {"=": left == right, "<=": left <= right, ">=": left >= right}[relation]
    return relation == "=" and given.strip().casefold() == wanted.casefold()


def _day(text: str) -> float:
    return date.toordinal(parse_date(text))


def _number(text: str) -> float:
    if not isfinite(number := float(text)):  # `NAN` and `INF` are tickers.
        raise ValueError(text)
    return number
