"""A PDF page's characters with their places, and the repairs to PDFium's text that those places call for."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from ctypes import c_double
from itertools import pairwise
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from fineval_repro.corpus.extractors.layout import LEVEL, RAISED, SHIFT, WORD_GAP, part_marks

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_FIGURE = re.compile(r"\d[\w.,]*\w")
_LINE_END = re.compile(r"\r\n(?<=\S\r\n)(?=\S)")
_BESIDE_LONE_CHARACTER = re.compile(r"\r\n(?<=\S\r\n)(?:(?<!\S\S\r\n)(?=\S)|(?=\S(?!\S)))")
_WITHIN_LINE = re.compile(r"(?<=\S) ?(?=\S)")
_ONLY_FIGURE = re.compile(r"\W*+\d[\W\d]*")
_SECTION_NUMBER = re.compile(r"^[\d\0]++\.[\d.\0]++(?= [A-Z])", re.MULTILINE)
_NEW_LINE = "\r\n"
_BROKEN_SHARE = 0.1
# As shares of the font's size. Kerning and italics make neighbours overlap a little.
_MOST_OVERLAP, _LINE_SHIFT = 0.5, 0.8


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Rectangle(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


class Glyph(NamedTuple):
    origin: complex
    direction: complex
    """Of its baseline, with length 1."""
    size: float
    box: Rectangle

    def shift_to(self, other: "Glyph") -> float:
        """How far the other stands off this one's baseline, as a share of the font's size."""
        return abs(((other.origin - self.origin) / self.direction).imag) / max(self.size, other.size)

    def gap_to(self, other: "Glyph") -> float:
        """The room between the two along the baseline, as a share of the font's size."""
        return (min(self._along(other.box)) - max(self._along(self.box))) / max(self.size, other.size)

    def _along(self, box: Rectangle) -> list[float]:
        return [(complex(x, y) / self.direction).real for x in box[::2] for y in box[1::2]]


class Characters:
    def __init__(self, page: pypdfium2.PdfTextPage) -> None:
        self._page = page.raw
        self.text: str = page.get_text_range(errors="surrogatepass")
        # PDFium counts UTF-16 units, and numbers some characters that it leaves out of the text.
        self._wide = [found.start() for found in _TWO_UNITS.finditer(self.text)]
        self._is_numbered_alike = not self._wide and len(self.text) == page.count_chars()
        self._x, self._y = c_double(), c_double()

    def glyph(self, at: int) -> Glyph:
        """Of the character at this offset in the text."""
        index, matrix, box = self._index(at), raw.FS_MATRIX(), raw.FS_RECTF()
        raw.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        raw.FPDFText_GetMatrix(self._page, index, matrix)
        raw.FPDFText_GetLooseCharBox(self._page, index, box)
        along = complex(matrix.a, matrix.b) or 1
        size = abs(raw.FPDFText_GetFontSize(self._page, index)) * math.hypot(matrix.c, matrix.d)
        edges = Rectangle(box.left, box.bottom, box.right, box.top)
        return Glyph(complex(self._x.value, self._y.value), along / abs(along), size or 1, edges)

    def repairs(self) -> Iterator[Edit]:
        yield from self._mended_lines()
        for figure in _FIGURE.finditer(self.text):
            start, end = figure.span()
            if self._height(start) != self._height(end - 1):
                yield from self._spaces_at_marks(start, end)

    def _mended_lines(self) -> list[Edit]:
        """On a sparse page PDFium guesses that text runs downwards, and gives each lone character a line."""
        if all(self._joint(*end.span()) == _NEW_LINE for end in _BESIDE_LONE_CHARACTER.finditer(self.text)):
            return []
        joints = (Edit(*end.span(), self._joint(*end.span())) for end in _LINE_END.finditer(self.text))
        joins = [joint for joint in joints if joint.text != _NEW_LINE]
        if not _is_broken(self.text, joins):
            return []
        # The same guess makes it miss the ends of real lines.
        gaps = (gap.span() for gap in _WITHIN_LINE.finditer(self.text))
        return joins + [Edit(*gap, _NEW_LINE) for gap in gaps if self._shift(*gap) > _LINE_SHIFT]

    def _joint(self, start: int, end: int) -> str:
        """What belongs between the characters on either side of this span."""
        last, following = self.glyph(start - 1), self.glyph(end)
        if last.shift_to(following) >= SHIFT or (gap := last.gap_to(following)) < -_MOST_OVERLAP:
            return _NEW_LINE
        return " " if gap >= WORD_GAP else ""

    def _shift(self, start: int, end: int) -> float:
        return self.glyph(start - 1).shift_to(self.glyph(end))

    def _spaces_at_marks(self, start: int, end: int) -> Iterator[Edit]:
        for at, (last, glyph) in enumerate(pairwise(map(self.glyph, range(start, end))), start + 1):
            if last.shift_to(glyph) >= SHIFT:
                edge = LEVEL if glyph.size > last.size else RAISED
                if " " in part_marks(
                    self.text[max(start, at - 2) : at] + edge + self.text[at : min(end, at + 4)]
                ):
                    yield Edit(at, at, " ")

    def _height(self, at: int) -> float:
        raw.FPDFText_GetCharOrigin(self._page, self._index(at), self._x, self._y)
        return self._y.value

    def _index(self, at: int) -> int:
        if self._is_numbered_alike:
            return at
        return int(raw.FPDFText_GetCharIndexFromTextIndex(self._page, at + bisect_left(self._wide, at)))


def _is_broken(text: str, joins: list[Edit]) -> bool:
    """Whether false line ends cut a figure or mar much of a page.

    A few others, as in a table of contents, are no reason to change a text that targets have read.
    """
    mended = edited(text, [Edit(start, end, joint or "\0") for start, end, joint in joins])
    words, lines = _SECTION_NUMBER.sub("", mended).split(), mended.split(_NEW_LINE)
    return (
        any("\0" in word and _ONLY_FIGURE.fullmatch(word) for word in words)
        or sum("\0" in line for line in lines) >= _BROKEN_SHARE * len(lines)
        or len(joins) >= _BROKEN_SHARE * len("".join(text.split()))
    )


def edited(text: str, edits: list[Edit]) -> str:
    """Edits at one place keep their order."""
    pieces: list[str] = []
    done = 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[done:start], new
        done = max(done, end)
    return "".join(pieces) + text[done:]
