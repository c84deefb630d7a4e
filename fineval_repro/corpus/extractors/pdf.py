"""PDF, through PDFium."""

from contextlib import closing
from typing import NamedTuple

import pypdfium2

from fineval_repro.corpus.extractors.pdf_characters import Characters, edited
from fineval_repro.corpus.extractors.pdf_forms import Form, entered
from fineval_repro.corpus.extractors.pdf_scans import is_scan
from fineval_repro.corpus.extractors.texts import PAGE_BREAK, Texts, collapse
from fineval_repro.errors import InputError

# PDFium marks a hyphen at a line's end with U+FFFE, or in older versions U+0002.
_REPLACED = {"\r\n": "\n", "\r": "\n", "\ufffe": "-", "\x02": "-", "\x00": "", "\xa0": " ", PAGE_BREAK: "\n"}


class _Page(NamedTuple):
    text: str
    as_extracted: str
    """PDFium's own text, which pins are made from."""
    is_scan: bool


def read_pdf(data: bytes) -> Texts:
    try:
        with closing(pypdfium2.PdfDocument(data)) as document, closing(Form(document)) as form:
            if document.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
                raise InputError("it is an XFA form, whose pages are not in the file; print it to PDF")
            pages = [_read_page(document, number, form) for number in range(len(document))]
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise InputError("the PDF needs a password; pin a copy saved without one") from error
        raise InputError(f"the PDF is damaged or cut short: {error}") from error
    return Texts(
        [page.text for page in pages],
        collapse(" ".join(page.as_extracted for page in pages)),
        tuple(number for number, page in enumerate(pages, 1) if page.is_scan),
    )


def _read_page(document: pypdfium2.PdfDocument, number: int, form: Form) -> _Page:
    with closing(document[number]) as page, closing(page.get_textpage()) as text_page:
        characters = Characters(text_page)
        edits = list(characters.repairs())
        if entries := form.entries(page):
            edits += entered(entries, characters)
        as_extracted = _cleaned(characters.text)
        text = _cleaned(edited(characters.text, edits)) if edits else as_extracted
        return _Page(text, as_extracted, is_scan(page, characters))


def _cleaned(text: str) -> str:
    for old, new in _REPLACED.items():
        text = text.replace(old, new)
    # Half of a surrogate pair is kept until here, so that offsets agree with PDFium's.
    return text.encode(errors="ignore").decode().strip()


def pymupdf_pin_text(data: bytes) -> str:
    """The text that `financial-eval-evidence/v1` manifests pin. No other extractor gives the same."""
    import pymupdf

    with pymupdf.open(stream=data, filetype="pdf") as document:
        return collapse(" ".join(page.get_text() for page in document))
