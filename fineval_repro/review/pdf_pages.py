"""A PDF's page as a picture, and where an excerpt stands on it. PDFium allows one thread at a time."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from fineval_repro.errors import InputError
from fineval_repro.review.marking import mark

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
