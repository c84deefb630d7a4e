"""Telling a scanned page, whose only text is a stamp, from a page of text with a picture."""

import re
from itertools import islice

import pypdfium2
from pypdfium2 import raw

from fineval_repro.corpus.extractors.pdf_characters import Characters, Glyph, Rectangle

_LONGEST_STAMP = 1000
_FEWEST_WORDS = 4
# As shares of the page.
_MARGIN, _SMALLEST_SCAN = 0.08, 0.2
_WORD = re.compile(r"\S*\w\S*")


def is_scan(page: pypdfium2.PdfPage, characters: Characters) -> bool:
    """Whether it has a large picture, no text from OCR, and hardly a word but in margins and watermarks."""
    if len(characters.text) > _LONGEST_STAMP:
        return False
    left, bottom, right, top = page.get_bbox()
    width, height = right - left, top - bottom
    across, down = _MARGIN * width, _MARGIN * height
    body = Rectangle(left + across, bottom + down, right - across, top - down)
    glyphs = (characters.glyph(word.start()) for word in _WORD.finditer(characters.text))
    words = (glyph for glyph in glyphs if _is_body_text(glyph, body))
    if next(islice(words, _FEWEST_WORDS - 1, None), None):
        return False
    pictured = 0.0
    for drawn in page.get_objects():
        if drawn.type == raw.FPDF_PAGEOBJ_IMAGE:
            pictured += _area(drawn)
        elif raw.FPDFTextObj_GetTextRenderMode(drawn) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            return False
    return bool(pictured >= _SMALLEST_SCAN * width * height)


def _is_body_text(glyph: Glyph, body: Rectangle) -> bool:
    is_slanted = min(abs(glyph.direction.real), abs(glyph.direction.imag)) > 0.1
    x, y = glyph.origin.real, glyph.origin.imag
    return body.left < x < body.right and body.bottom < y < body.top and not is_slanted


def _area(picture: pypdfium2.PdfObject) -> float:
    """A picture is a unit square, which its own matrix and those of the forms around it scale."""
    area = 1.0
    while picture is not None:
        matrix = picture.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        picture = picture.container
    return area
