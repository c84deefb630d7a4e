"""A suite against the documents: what it names must be there, and its author should hear of blind spots."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from difflib import get_close_matches
from functools import cache
from statistics import median_low

from fineval_repro.format.documents import Document
from fineval_repro.messages import counted, some
from fineval_repro.suite.reading import SuiteCase

# Finding the nearest name is slow, and only the first problems are shown.
_MOST_SUGGESTIONS = 50


class Coverage:
    def __init__(self, documents: Mapping[str, Document]) -> None:
        self.documents = documents
        self._by_company: dict[str, list[Document]] = {}
        for document in documents.values():
            for company in document.companies:
                self._by_company.setdefault(company.casefold(), []).append(document)
        named = some(list(dict.fromkeys(name for each in documents.values() for name in each.companies)))
        self._companies = f"; they have {named}" if named else "; none has a `company` there"
        self._suggestions: dict[str, str] = {}
        self.newer = cache(self._newer)

    def absent_documents(self, case: SuiteCase) -> list[str]:
        named = [entry.document_id for entry in case.key.evidence]
        named += [rule.document_id for rule in case.key.citation_rules if rule.document_id]
        return [name for name in dict.fromkeys(named) if name not in self.documents]

    def absent_companies(self, case: SuiteCase) -> list[str]:
        return [name for name in case.query.companies if name.casefold() not in self._by_company]

    def covers(self, case: SuiteCase) -> bool:
        return not self.absent_documents(case) and not self.absent_companies(case)

    def problems(self, case: SuiteCase) -> Iterator[str]:
        for name in self.absent_documents(case):
            yield f"the document {name!r} is not in the sources{self._suggestion(name, self.documents)}"
        # A question about a company that the corpus lacks is a fair unanswerable case.
        for name in () if case.key.refusal_expected else self.absent_companies(case):
            spellings = (company for document in self.documents.values() for company in document.companies)
            advice = "; put ; between companies" if "," in name else self._suggestion(name, spellings)
            yield f"no document in the sources has the company {name!r}{advice or self._companies}"
        places = [(entry.document_id, entry.page) for entry in case.key.evidence]
        places += [(rule.document_id or "", rule.page) for rule in case.key.citation_rules]
        for name, page in dict.fromkeys(places):
            if page and name in self.documents and page > self.documents[name].pages:
                yield f"page {page} is past the end of {name}, which has {self.documents[name].pages}"
            elif name in self.documents and page in self.documents[name].pages_without_text:
                yield (
                    f"page {page} of {name} gives no text, so no target can read the evidence there; "
                    "correct the page, or if it is a scan, run OCR on the document and pin the result"
                )
        # An unanswerable case may well name the later document that would have answered it.
        for name in () if case.key.refusal_expected else dict.fromkeys(name for name, _ in places):
            if name in self.documents and not self.documents[name].is_known_by(case.query.as_of):
                yield _too_late(self.documents[name], case.query.as_of)

    def in_scope(self, companies: tuple[str, ...]) -> Iterable[Document]:
        if not companies:
            return self.documents.values()
        return {
            d.document_id: d for name in companies for d in self._by_company.get(name.casefold(), ())
        }.values()

    def _newer(self, companies: tuple[str, ...], as_of: date | None) -> int | None:
        """How many documents in scope came out after the date."""
        if as_of is None:
            return None
        return sum(1 for d in self.in_scope(companies) if d.published_on and not d.is_known_by(as_of))

    def _suggestion(self, name: str, known: Iterable[str]) -> str:
        if name not in self._suggestions and len(self._suggestions) < _MOST_SUGGESTIONS:
            spellings = {spelling.casefold(): spelling for spelling in known}
            close = get_close_matches(name.casefold(), spellings, 1)
            self._suggestions[name] = f"; the nearest is {spellings[close[0]]!r}" if close else ""
        return self._suggestions.get(name, "")


def _too_late(document: Document, as_of: date | None) -> str:
    if document.published_on is None:
        return (
            f"its evidence {document.document_id} has no published_on in the sources, "
            f"so it cannot be known to predate as_of {as_of}"
        )
    return (
        f"its evidence {document.document_id} was published on {document.published_on}, after as_of {as_of}"
    )


# With fewer, even a perfect score has a 95% interval that reaches below 56%.
SMALLEST_SEGMENT = 5
_EASY = ("routine", "easy")


def left_out_note(cases: Sequence[SuiteCase], total: int, coverage: Coverage) -> str:
    documents = sorted({name for case in cases for name in coverage.absent_documents(case)})
    companies = sorted({name for case in cases for name in coverage.absent_companies(case)})
    lacking = [
        f"{kind} {some(names)}"
        for kind, names in (("the documents", documents), ("any document of", companies))
        if names
    ]
    return (
        f"only_covered leaves out {len(cases):,} of {counted(total, 'case')}, "
        f"because the sources lack {', and '.join(lacking)}."
    )


def unused(columns: Sequence[str]) -> Iterator[str]:
    if columns:
        yield f"these columns are not used, unless `labels` in params.yaml names them: {some(columns)}."


def blind_spots(cases: Sequence[SuiteCase]) -> Iterator[str]:
    graded = [case for case in cases if case.key.grades_answers]
    if not graded:
        yield "no case has an expected answer, so no answer will be graded."
    elif not any(case.key.refusal_expected for case in graded):
        yield "no case is unanswerable (refusal_expected), so a system that never declines loses nothing."
    if not any(case.key.evidence or case.key.citation_rules for case in cases):
        yield "no case names its source_doc, so citations cannot be checked."
    difficulties = {case.labels.get("difficulty", "").casefold() for case in cases} - {""}
    if difficulties and difficulties.issubset(_EASY):
        yield f"every stated difficulty is {' or '.join(sorted(difficulties))}, so hard cases go untested."
    sizes = Counter(segment for case in cases for segment in case.labels.items())
    small = [f"{label} {value} ({n})" for (label, value), n in sorted(sizes.items()) if n < SMALLEST_SEGMENT]
    if small:
        yield f"segments of under {SMALLEST_SEGMENT} cases are too small to judge: {some(small)}."


def evidence_out_of_scope(cases: Sequence[SuiteCase], coverage: Coverage) -> Iterator[str]:
    stranded = [
        case.case_id
        for case in cases
        if not all(
            coverage.documents[e.document_id].is_about(case.query.companies) for e in case.key.evidence
        )
    ]
    if stranded:
        yield f"a search by company misses the source_doc, which is another company's: {some(stranded)}."


def ageing(cases: Sequence[SuiteCase], coverage: Coverage, today: date) -> Iterator[str]:
    frozen = [case for case in cases if case.query.as_of]
    if not frozen:
        return
    ages = sorted((today - case.query.as_of).days for case in cases if case.query.as_of)
    yield (
        f"{len(frozen):,} of {counted(len(cases), 'case')} frozen; their labels are "
        f"{counted(median_low(ages), 'day')} old at the median and {ages[-1]:,} at most."
    )
    if stale := [case.case_id for case in frozen if coverage.newer(case.query.companies, case.query.as_of)]:
        yield f"newer documents are in scope of {counted(len(stale), 'frozen case')}: {some(stale)}."
    scopes = {case.query.companies for case in frozen}
    undated = sorted(
        {d.document_id for scope in scopes for d in coverage.in_scope(scope) if not d.published_on}
    )
    if undated:
        yield f"with no published_on, these never count as known to a frozen case: {some(undated)}."
