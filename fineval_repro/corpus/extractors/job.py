"""One document's extraction, as it is sent to another process or machine, and what comes back."""

import hashlib
from typing import TYPE_CHECKING, NamedTuple

from fineval_repro.corpus.extractors.texts import PAGE_BREAK, Texts
from fineval_repro.errors import InputError
from fineval_repro.parsing import decode_text

if TYPE_CHECKING:
    from fineval_repro.format.documents import Media

CONTEXT_CHARACTERS = 1200


class Job(NamedTuple):
    media: "Media"
    context_starts: tuple[int, ...] = ()
    pins_by_pymupdf: bool = False


class Measures(NamedTuple):
    """All that is kept of an extraction besides the reading text."""

    pages: int
    empty_pages: int
    characters: int
    pin_text_sha256: str
    checked_text_sha256: str
    """Of the text that pins are checked against: the pin text, or PyMuPDF's if the job asks for that."""
    context_sha256s: list[str]


def extract(data: bytes, job: Job) -> tuple[bytes, Measures]:
    pages, pin_text = read_texts(data, job.media)
    text = PAGE_BREAK.join(pages)
    if not any(map(str.isalnum, text)):
        raise InputError("it gives no text; if it is a scan, run OCR on it and pin the result")
    checked = pin_text
    if job.pins_by_pymupdf:
        from fineval_repro.corpus.extractors.pdf import pymupdf_pin_text

        checked = pymupdf_pin_text(data)
    return text.encode(), Measures(
        pages=len(pages),
        empty_pages=sum(not page or page.isspace() for page in pages),
        characters=len(text),
        pin_text_sha256=_sha256(pin_text),
        checked_text_sha256=_sha256(checked),
        context_sha256s=[_sha256(checked[at : at + CONTEXT_CHARACTERS]) for at in job.context_starts],
    )


def read_texts(data: bytes, media: "Media") -> Texts:
    # A process that reads only PDFs need not load lxml, nor the other way round.
    if media == "pdf":
        from fineval_repro.corpus.extractors.pdf import read_pdf

        return read_pdf(data)
    if media == "html":
        from fineval_repro.corpus.extractors.html import read_html as read
    elif media == "edgar":
        from fineval_repro.corpus.extractors.edgar import read_submission as read
    else:
        from fineval_repro.corpus.extractors.texts import read_plain as read
    return read(decode_text(data, "it"))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
