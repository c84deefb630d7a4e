"""The source page behind a citation, for pass two. It is sent as text, never as the document's own markup."""

from typing import Any

from fineval_repro.corpus.library import Corpus
from fineval_repro.corpus.matching import skeleton
from fineval_repro.records.answers import Citation
from fineval_repro.review.marking import mark, split_at
from fineval_repro.review.pdf_pages import excerpt_boxes

# In letters and digits: enough to tell pages apart, and unlikely to run over a page's end.
_OPENING = 80


def source_page(corpus: Corpus, document_id: str, citation: Citation, number: int | None) -> dict[str, Any]:
    """Page `number`, or else the one that was cited."""
    pages, excerpt = corpus.pages(document_id), citation.excerpt or ""
    cited = citation.page or _page_with(excerpt, pages)
    number = min(max(number or cited or 1, 1), len(pages))
    marks = mark(excerpt, pages[number - 1])
    is_pdf = corpus.documents[document_id].media == "pdf"
    return {
        "page": number,
        "pages": len(pages),
        "cited": cited,
        "found": marks.found if excerpt else None,
        "parts": split_at(pages[number - 1], marks.spans),
        "boxes": excerpt_boxes(corpus.original(document_id), number, excerpt) if is_pdf else None,
    }


def _page_with(excerpt: str, pages: list[str]) -> int | None:
    opening = skeleton(excerpt)[:_OPENING]
    return (
        next((n for n, page in enumerate(pages, 1) if opening in skeleton(page)), None) if opening else None
    )
