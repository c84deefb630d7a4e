"""Documents: as the sources file pins them, as fetched, and as extracted."""

from datetime import date
from typing import Literal

from fineval_repro.format.base import Count, Label, Ordinal, PrivateFile, PublicFile, Record, Sha256

Media = Literal["html", "pdf", "text", "markdown", "edgar", "docx", "xlsx"]


class DocumentFacts(Record):
    """What the publisher says of a document. All of it is public."""

    document_id: Label
    companies: tuple[Label, ...] = ()
    document_type: Label | None = None
    period_end: date | None = None
    fiscal_year: Ordinal | None = None
    published_on: date | None = None
    attribution: Label | None = None

    @property
    def year(self) -> int | None:
        """The fiscal year if it is stated, or else the year in which the period ends."""
        return self.fiscal_year or (self.period_end.year if self.period_end else None)

    def is_about(self, companies: tuple[str, ...]) -> bool:
        """Whether it is in the scope of a case that names these companies. No company means all."""
        wanted = {company.casefold() for company in companies}
        return not wanted or any(company.casefold() in wanted for company in self.companies)

    def is_known_by(self, as_of: date | None) -> bool:
        """The one rule for frozen dates.

        Both dates are calendar days as written, with no time zone conversion, and the day itself counts.
        An undated document is never old enough.
        """
        return as_of is None or (self.published_on is not None and self.published_on <= as_of)


class FetchedDocument(DocumentFacts):
    sha256: Sha256
    size: Count
    media: Media
    received_sha256: Sha256 | None = None
    """Of the bytes as downloaded, where sec.gov's CDN had added tags to them."""


class SourceUrl(Record):
    url: str | None


class Document(DocumentFacts):
    sha256: Sha256
    media: Media
    pages: Ordinal
    characters: Count
    text_sha256: Sha256
    """Of the reading text: UTF-8, with a form feed between pages."""
    pin_text_sha256: Sha256
    pins_checked: Count = 0
    pins_not_checked: Count = 0
    pages_without_text: tuple[Ordinal, ...] = ()
    """Those that are blank, scanned or in a font that cannot be read."""


FETCHED = PublicFile("fetch", "documents.jsonl", FetchedDocument)
SOURCE_URLS = PrivateFile("fetch", "private/source_urls.jsonl", SourceUrl, "source_urls")
DOCUMENTS = PublicFile("normalize", "documents.jsonl", Document)
