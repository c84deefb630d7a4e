"""A call's citations against the case's evidence, rules and scope. None of it needs a document's text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from fineval_repro.corpus.library import skeleton
from fineval_repro.format.calls import Answer, Citation
from fineval_repro.format.documents import Document
from fineval_repro.format.keys import CitationRule, Evidence, Key, Scope
from fineval_repro.format.queries import Query
from fineval_repro.format.scores import ScopeChecks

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
