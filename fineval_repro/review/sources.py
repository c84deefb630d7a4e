"""The source page behind a citation, with the excerpt marked. A document's own markup is never sent."""

import re
import struct
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

from fineval_repro.corpus.library import Corpus, skeleton
from fineval_repro.errors import InputError
from fineval_repro.format.calls import Citation

# In letters and digits. A shorter piece of an excerpt may stand on the page by chance.
_SHORTEST_PIECE = 24
# A figure with its sign, or else what stands up to the next space or the next thing that may start a figure.
_TOKEN = re.compile(
    r"(?P<minus>\(\s*[$€£]?\s*|(?<![\w%)])[-\u2212\u2013][$€£]?)?"
    r"(?P<figure>(?:\d+|(?<![\w.])\.\d+)(?:[.,]\d+)*)(?P<percent>\s?%)?"
    r"|\S[^\s\d(.\-\u2212\u2013]*"
)
_THOUSANDS = re.compile(r",(?=\d{3}(?!\d))")
_WORD = re.compile(r"\S+")


def _bone(token: re.Match[str]) -> str:
    """Words lose their spacing and punctuation. A figure is closed at both ends, so it matches only whole."""
    if not token["figure"]:
        return skeleton(token[0])
    minus, percent = "-" if token["minus"] else "", "%" if token["percent"] else ""
    return f"{minus}<{_THOUSANDS.sub('', token['figure'])}>{percent}"


def _bones(text: str) -> list[str]:
    return [bone for token in _TOKEN.finditer(text) if (bone := _bone(token))]


class Marks(NamedTuple):
    found: Literal["whole", "part", "none"]
    spans: list[tuple[int, int]]
    """Of whole words of the page, in order, with no overlap."""


def mark(excerpt: str, page: str) -> Marks:
    tokens, words = list(_TOKEN.finditer(page)), [word.span() for word in _WORD.finditer(page)]
    bones, word_ends = list(map(_bone, tokens)), [end for _, end in words]
    ends, text = list(accumulate(map(len, bones))), "".join(bones)
    wanted = "".join(_bones(excerpt))
    start = text.find(wanted) if wanted else -1
    pieces = [(start, start + len(wanted))] if start >= 0 else _pieces(excerpt, text)
    spans: list[tuple[int, int]] = []
    for first, last in sorted(pieces):
        left, right = tokens[bisect_right(ends, first)].start(), tokens[bisect_left(ends, last)].end()
        left, right = words[bisect_right(word_ends, left)][0], words[bisect_left(word_ends, right)][1]
        if spans and left <= spans[-1][1]:
            earlier = spans.pop()
            left, right = earlier[0], max(right, earlier[1])
        spans.append((left, right))
    return Marks("whole" if start >= 0 else "part" if spans else "none", spans)


def _pieces(excerpt: str, text: str) -> list[tuple[int, int]]:
    """Where the longest runs of the excerpt's words stand in `text`. A changed figure falls between two."""
    words = _bones(excerpt)
    pieces, first = [], 0
    while first < len(words):
        piece, start, last = "", 0, first
        while last < len(words) and (found := text.find(piece + words[last], start)) >= 0:
            piece, start, last = piece + words[last], found, last + 1
        if len(piece) >= _SHORTEST_PIECE:
            pieces.append((start, start + len(piece)))
            first = last
        else:
            first += 1
    return pieces


def split_at(page: str, spans: list[tuple[int, int]]) -> list[str]:
    """The page in parts, of which every second is marked."""
    edges = [0, *(edge for span in spans for edge in span), len(page)]
    return [page[left:right] for left, right in pairwise(edges)]


_LONG_SIDE_PIXELS = 2000
_GRID = 10_000


def excerpt_boxes(pdf: bytes, number: int, excerpt: str) -> list[list[float]]:
    """One a line: left, top, width and height, as shares of the picture."""
    import pypdfium2

    boxes = []
    with _page(pdf, number) as page:
        letters = page.get_textpage()
        # Letter by letter, since the page's text as a whole does not keep to PDFium's numbering.
        text = "".join(
            chr(pypdfium2.raw.FPDFText_GetUnicode(letters, n)) for n in range(letters.count_chars())
        )
        # This allows for a page that is cropped or turned.
        to_grid = pypdfium2.PdfPosConv(page, (0, 0, _GRID, _GRID, 0)).to_bitmap
        for start, end in mark(excerpt, text).spans:
            rects = [letters.get_rect(index) for index in range(letters.count_rects(start, end - start))]
            for left, bottom, right, top in _lines(rects):
                (x0, y0), (x1, y1) = to_grid(left, top), to_grid(right, bottom)
                box = min(x0, x1), min(y0, y1), abs(x1 - x0), abs(y1 - y0)
                boxes.append([side / _GRID for side in box])
    return boxes


def _lines(rects: list[list[float]]) -> list[list[float]]:
    """Many PDFs place each letter apart. Rectangles are left, bottom, right and top."""
    lines: list[list[float]] = []
    for left, bottom, right, top in rects:
        if lines and bottom < (last := lines[-1])[3] and top > last[1] and left >= last[0]:
            lines[-1] = [last[0], min(bottom, last[1]), max(right, last[2]), max(top, last[3])]
        else:
            lines.append([left, bottom, right, top])
    return lines


def page_picture(pdf: bytes, number: int) -> bytes:
    """As PNG. Nothing in the PDF is run."""
    with _page(pdf, number) as page:
        bitmap = page.render(
            scale=_LONG_SIDE_PIXELS / max(page.get_size()), rev_byteorder=True, prefer_bgrx=False
        )
        return _png(bytes(bitmap.buffer), bitmap.width, bitmap.height, bitmap.stride)


@contextmanager
def _page(pdf: bytes, number: int) -> Iterator[Any]:
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(pdf)) as document:
            yield document[number - 1]
    except pypdfium2.PdfiumError as error:
        raise InputError(f"Page {number} of this PDF cannot be drawn: {error}") from error


def _png(rgb: bytes, width: int, height: int, stride: int) -> bytes:
    """Written here, since an imaging library would be a dependency for these few lines alone."""
    rows = b"".join(b"\0" + rgb[start : start + 3 * width] for start in range(0, stride * height, stride))
    chunks = [
        b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(rows, 1),
        b"IEND",
    ]
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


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
    opening = "".join(_bones(words))[:_OPENING]
    onward = [*range(after + 1, len(pages) + 1), *range(1, after + 1)] if opening else []
    # Letters and digits alone rule out most pages, and far sooner.
    likely = (number for number in onward if skeleton(opening) in skeleton(pages[number - 1]))
    return next((number for number in likely if opening in "".join(_bones(pages[number - 1]))), None)
