"""One document's extraction, as it is sent to another process or machine, and what comes back."""

import hashlib
import re
from typing import TYPE_CHECKING, NamedTuple

from fineval_repro.corpus.extractors.texts import PAGE_BREAK, Texts, read_plain
from fineval_repro.errors import InputError
from fineval_repro.parsing import decode_text

if TYPE_CHECKING:
    from fineval_repro.format.documents import Media

CONTEXT_CHARACTERS = 1200
# Control characters, private ones and U+FFFD: what a font gives whose letters cannot be looked up.
_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_SAMPLE_CHARACTERS = 500


class Job(NamedTuple):
    media: "Media"
    context_starts: tuple[int, ...] = ()
    pins_by_pymupdf: bool = False


class Measures(NamedTuple):
    """All that is kept of an extraction besides the reading text."""

    pages: int
    pages_without_text: list[int]
    characters: int
    pin_text_sha256: str
    checked_text_sha256: str
    """Of the text that pins are checked against: the pin text, or PyMuPDF's if the job asks for that."""
    context_sha256s: list[str]


def extract(data: bytes, job: Job) -> tuple[bytes, Measures]:
    pages, pin_text, scans = read_texts(data, job.media)
    without_text = sorted({*scans, *(number for number, page in enumerate(pages, 1) if not _is_text(page))})
    text = PAGE_BREAK.join(pages)
    if len(without_text) == len(pages):
        raise InputError("it gives no text; if it is a scan, run OCR on it and pin the result")
    checked = pin_text
    if job.pins_by_pymupdf:
        from fineval_repro.corpus.extractors.pdf import pymupdf_pin_text

        checked = pymupdf_pin_text(data)
    return text.encode(), Measures(
        pages=len(pages),
        pages_without_text=without_text,
        characters=len(text),
        pin_text_sha256=_sha256(pin_text),
        checked_text_sha256=_sha256(checked),
        context_sha256s=[_sha256(checked[at : at + CONTEXT_CHARACTERS]) for at in job.context_starts],
    )


def _is_text(page: str) -> bool:
    middle = max(len(page) - _SAMPLE_CHARACTERS, 0) // 2
    sample = page[middle : middle + _SAMPLE_CHARACTERS]
    unreadable = len(_UNREADABLE.findall(sample))
    return any(map(str.isalnum, page)) and (not unreadable or unreadable < sum(map(str.isalnum, sample)))


def read_texts(data: bytes, media: "Media") -> Texts:
    # A process loads only the libraries for the kinds that it meets.
    if media == "pdf":
        from fineval_repro.corpus.extractors.pdf import read_pdf

        return read_pdf(data)
    if media == "docx":
        from fineval_repro.corpus.extractors.docx import read_docx

        return read_docx(data)
    if media == "xlsx":
        from fineval_repro.corpus.extractors.xlsx import read_xlsx

        return read_xlsx(data)
    text = decode_text(data, "it")
    if media == "html":
        from fineval_repro.corpus.extractors.html import read_html

        return read_html(text)
    if media == "edgar":
        from fineval_repro.corpus.extractors.edgar import read_submission

        return read_submission(text)
    return read_plain(text)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
