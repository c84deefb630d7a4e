"""PDF, through PDFium."""

from contextlib import closing

import pypdfium2

from fineval_repro.corpus.extractors.texts import PAGE_BREAK, Texts, collapse
from fineval_repro.errors import InputError

# PDFium marks a hyphen at a line's end with U+FFFE, or in older versions U+0002.
_REPLACED = {"\r\n": "\n", "\r": "\n", "\ufffe": "-", "\x02": "-", "\x00": "", "\xa0": " ", PAGE_BREAK: "\n"}


def read_pdf(data: bytes) -> Texts:
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            pages = [_page_text(document, number) for number in range(len(document))]
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise InputError("the PDF needs a password; pin a copy saved without one") from error
        raise InputError(f"the PDF is damaged or cut short: {error}") from error
    return Texts(pages, collapse(" ".join(pages)))


def _page_text(document: pypdfium2.PdfDocument, number: int) -> str:
    with closing(document[number]) as page, closing(page.get_textpage()) as characters:
        text: str = characters.get_text_range()
    for old, new in _REPLACED.items():
        text = text.replace(old, new)
    return text.strip()


def pymupdf_pin_text(data: bytes) -> str:
    """The text that `financial-eval-evidence/v1` manifests pin. No other extractor gives the same."""
    import pymupdf

    with pymupdf.open(stream=data, filetype="pdf") as document:
        return collapse(" ".join(page.get_text() for page in document))
