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


def excerpt_boxes(pdf: bytes, number: int, excerpt: str) -> list[tuple[float, float, float, float]]:
    """Left, top, width and height, as shares of the picture."""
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
            for index in range(letters.count_rects(start, end - start)):
                left, bottom, right, top = letters.get_rect(index)
                (x0, y0), (x1, y1) = to_grid(left, top), to_grid(right, bottom)
                boxes.append(
                    (min(x0, x1) / _GRID, min(y0, y1) / _GRID, abs(x1 - x0) / _GRID, abs(y1 - y0) / _GRID)
                )
    return boxes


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
