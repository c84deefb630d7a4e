"""What a file is, by its bytes: a kind of document, or a page that a server sent in a document's place."""

import codecs
import re

from fineval_repro.corpus.extractors.packages import package_kind
from fineval_repro.errors import InputError
from fineval_repro.format.documents import Media

HTML_SUFFIXES = (".htm", ".html", ".xhtml")
MARKDOWN_SUFFIXES = (".md", ".markdown")
OFFICE_SUFFIXES = (".docx", ".xlsx", ".xlsm")
SUFFIXES = (".pdf", *HTML_SUFFIXES, ".txt", ".text", *MARKDOWN_SUFFIXES, *OFFICE_SUFFIXES)

_HEAD_BYTES = 8192
_PDF = re.compile(rb"%PDF-\d")
_SUBMISSION = re.compile(rb"^<(?:SEC|IMS)-(?:DOCUMENT|HEADER)>", re.MULTILINE)
_WRAPPED = re.compile(rb"\s*<DOCUMENT>\s*<TYPE>")
_PAGE = re.compile(rb"<(?:!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_FRAGMENT = re.compile(rb"\s*<(?:div|p|h[1-6]|table|title|meta|script|form)[\s>]", re.IGNORECASE)
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BINARY = re.compile(rb"\x00|^(?:\x1f\x8b|\x89PNG|\xff\xd8\xff|GIF8|\{\\rtf)")


def media_of(data: bytes, name: str) -> Media | None:
    """None for a kind that cannot be read."""
    if data.startswith(_ZIP):
        return package_kind(data)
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


# Such pages say little. A long text that mentions these words is a document.
_MOST_BYTES = 1_000_000
_MOST_CHARACTERS = 5000
_OPENING_CHARACTERS = 300

_BLOCKED = (
    r"request rate threshold exceeded|undeclared automated tool|access denied|403 forbidden"
    r"|too many requests|checking your browser|verify(?:ing)? (?:that )?you are (?:a )?human|are you a robot"
    r"|(?:enable|requires?) javascript|request (?:was |has been )?(?:blocked|rejected|unsuccessful)"
    r"|(?:sign|log) ?in to (?:continue|view|access|your)|please (?:sign|log) ?in|authentication required"
    r"|(?:page|file|404) not found|session (?:has )?expired"
)
_BLOCKED_TITLE = re.compile(
    rf"{_BLOCKED}|\b(?:sign|log)[ -]?[io]n\b|just a moment|attention required|captcha"
    r"|^(?:error|forbidden|unauthorized|not found|service unavailable)\W*$",
    re.IGNORECASE,
)
_BLOCKED_OPENING = re.compile(_BLOCKED, re.IGNORECASE)
_TITLE = re.compile(rb"<(?:title|h1)\b[^<>]*>([^<]*)", re.IGNORECASE)
_PASSWORD_FIELD = re.compile(rb"""<input\b[^<>]*\btype\s*=\s*["']?password""", re.IGNORECASE)


def document_media(data: bytes, name: str) -> Media:
    """The document's kind, or an InputError that says why these bytes are no document."""
    if not data or data.isspace():
        raise InputError("it is empty")
    if data.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer, not the file; run `git lfs pull`")
    if data.startswith(_OLD_OFFICE):
        raise InputError("it is an old Office file or has a password; save it as DOCX or XLSX without one")
    refuse_block_page(data, name)
    media = media_of(data, name)
    if media is None:
        raise InputError(
            "it is not PDF, HTML, DOCX, XLSX, text or Markdown; save or print it as one of those"
        )
    if media == "pdf" and data.rfind(b"%%EOF") < 0:
        raise InputError("the PDF is cut short")
    return media


def refuse_block_page(data: bytes, name: str) -> None:
    is_zip = data.startswith(_ZIP)
    media = None if is_zip else media_of(data, name)
    if _is_block_page(data, media):
        raise InputError("it is a block, login or error page, not the document")
    if name.lower().endswith(".pdf") and media != "pdf":
        raise InputError("it is named .pdf and is no PDF; it may be a block, login or error page")
    if name.lower().endswith(OFFICE_SUFFIXES) and not is_zip:
        raise InputError("it is named as an Office file and is none; it may be a block, login or error page")


def _is_block_page(data: bytes, media: Media | None) -> bool:
    if media == "text":
        return len(data) <= _OPENING_CHARACTERS and bool(_BLOCKED_OPENING.search(data.decode("latin-1")))
    if media != "html" or len(data) > _MOST_BYTES or b"<ix:header" in data or data.startswith(b"<DOCUMENT>"):
        return False
    from fineval_repro.corpus.extractors.html import read_html

    # The telling words are ASCII, so the true encoding does not matter.
    # Style sheets are left to the extractor, which runs under limits of time and memory.
    text = " ".join(read_html(data.decode("latin-1"), reads_sheets=False).pages)
    return len(text) <= _MOST_CHARACTERS and bool(
        _PASSWORD_FIELD.search(data)
        or _BLOCKED_OPENING.search(text, 0, _OPENING_CHARACTERS)
        or any(_BLOCKED_TITLE.search(title.decode("latin-1").strip()) for title in _TITLE.findall(data))
    )
