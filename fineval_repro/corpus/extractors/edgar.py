"""EDGAR's full-submission text: a header, then each file of the filing between SGML tags."""

import re

from fineval_repro.corpus.extractors.html import read_html
from fineval_repro.corpus.extractors.texts import PAGE_BREAK, Texts, collapse, read_plain

_TYPE = re.compile(r"<TYPE>(\S*)")
# Attachments for machines, and the pages that EDGAR itself draws from the XBRL.
_NOT_FOR_READING = re.compile(r"GRAPHIC|ZIP|EXCEL|XML|JSON|PDF|EX-10[01]\.\w+")
_ENCODED = re.compile(r"\s*(?:<PDF>|begin [0-7]{3} )")
_HTML = re.compile(r"<(?:html|body|div|p|font)[\s>]", re.IGNORECASE)
_PAGE_TAG = re.compile(r"<PAGE>(?:[ \t]*\d+[ \t]*$)?", re.IGNORECASE | re.MULTILINE)
_LAYOUT_TAG = re.compile(r"</?(?:TABLE|CAPTION|S|C|FN|R)>", re.IGNORECASE)
# Signed filings put "- " before each line that starts with a dash.
_ESCAPED_DASH = re.compile(r"^- (?=-)", re.MULTILINE)
_RULE = re.compile(r"^[ \t]*[-=_]{3}[-=_ \t]*\n", re.MULTILINE)
_EMPTY_LINES = re.compile(r"\n{3,}")


def read_submission(text: str) -> Texts:
    pages: list[str] = []
    for file in text.split("<DOCUMENT>")[1:]:
        labels, _, rest = file.partition("<TEXT>")
        body = rest.rpartition("</TEXT>")[0] or rest
        kind = found[1] if (found := _TYPE.search(labels)) else ""
        if not _NOT_FOR_READING.fullmatch(kind) and not _ENCODED.match(body):
            pages += _pages(body)
    return Texts(pages, collapse(text))


def _pages(body: str) -> list[str]:
    if _HTML.search(body):
        return read_html(body).pages
    if body.lstrip().startswith("<XML>"):
        return [read_html(body).pin_text]
    pages = (_typed_page(page) for page in read_plain(_PAGE_TAG.sub(PAGE_BREAK, body)).pages)
    return [page for page in pages if page]


def _typed_page(page: str) -> str:
    """Spaces inside a line are kept, since they alone say which column a figure is in."""
    page = _LAYOUT_TAG.sub(lambda tag: " " * len(tag[0]), _ESCAPED_DASH.sub("", page))
    lines = "\n".join(line.rstrip() for line in _RULE.sub("", f"{page}\n").split("\n"))
    return _EMPTY_LINES.sub("\n\n", lines).strip("\n")
