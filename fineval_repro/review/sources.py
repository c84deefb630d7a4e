"""The source page behind a citation, for pass two. It is sent as text, never as the document's own markup."""

from typing import Any

from fineval_repro.corpus.library import Corpus
from fineval_repro.corpus.matching import skeleton
from fineval_repro.records.answers import Citation
from fineval_repro.review.marking import mark, split_at
from fineval_repro.review.pdf_pages import excerpt_boxes

# In letters and digits: enough to tell pages apart, and unlikely to run over a page's end.
_OPENING = 80


def source_page(
    corpus: Corpus, document_id: str, citation: Citation, number: int | None, search: str
) -> dict[str, Any]:
    """Page `number`, or else the cited one. With `search`, the next page after it that has those words."""
    pages, excerpt = corpus.pages(document_id), citation.excerpt or ""
    cited = citation.page or _page_with(excerpt, pages, after=0)
    number = min(max(number or cited or 1, 1), len(pages))
    number = _page_with(search, pages, after=number) or number
    words = search or excerpt
    marks = mark(words, pages[number - 1])
    is_pdf = corpus.documents[document_id].media == "pdf"
    return {
        "page": number,
        "pages": len(pages),
        "cited": cited,
        "search": search,
        "found": marks.found if words else None,
        "parts": split_at(pages[number - 1], marks.spans),
        "boxes": excerpt_boxes(corpus.original(document_id), number, words) if is_pdf else None,
    }


def _page_with(words: str, pages: list[str], after: int) -> int | None:
    opening = skeleton(words)[:_OPENING]
    onward = [*range(after + 1, len(pages) + 1), *range(1, after + 1)] if opening else []
    return next((number for number in onward if opening in skeleton(pages[number - 1])), None)
