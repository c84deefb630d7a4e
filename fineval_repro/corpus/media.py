"""What kind of file a document is. Its bytes decide, since names and Content-Type headers are often wrong."""

import codecs
import re

from fineval_repro.records.documents import Media

HTML_SUFFIXES = (".htm", ".html", ".xhtml")
MARKDOWN_SUFFIXES = (".md", ".markdown")
SUFFIXES = (".pdf", *HTML_SUFFIXES, ".txt", ".text", *MARKDOWN_SUFFIXES)

_HEAD_BYTES = 8192
_PDF = re.compile(rb"%PDF-\d")
_SUBMISSION = re.compile(rb"^<(?:SEC|IMS)-(?:DOCUMENT|HEADER)>", re.MULTILINE)
_WRAPPED = re.compile(rb"\s*<DOCUMENT>\s*<TYPE>")
_PAGE = re.compile(rb"<(?:!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_FRAGMENT = re.compile(rb"\s*<(?:div|p|h[1-6]|table|title|meta|script|form)[\s>]", re.IGNORECASE)
_BINARY = re.compile(rb"\x00|^(?:PK\x03\x04|\x1f\x8b|\x89PNG|\xff\xd8\xff|GIF8|\{\\rtf)")


def media_of(data: bytes, name: str) -> Media | None:
    """None for a kind that cannot be read."""
    head, name = data[:_HEAD_BYTES].removeprefix(codecs.BOM_UTF8), name.lower()
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        head = head.decode("utf-16", "ignore").encode()
    if _SUBMISSION.search(head):
        return "edgar"
    if _PDF.search(head, 0, 1024) and (head.startswith(b"%PDF") or name.endswith(".pdf")):
        return "pdf"
    if _BINARY.search(head):
        return None
    if name.endswith(MARKDOWN_SUFFIXES):
        return "markdown"
    if head.lstrip().startswith(b"<") and (_PAGE.search(head) or _FRAGMENT.match(head)):
        return "html"
    if name.endswith(HTML_SUFFIXES):
        return "html"
    return "edgar" if _WRAPPED.match(head) else "text"
