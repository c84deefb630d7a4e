"""What was filled in or typed on a PDF page, which is no part of the page's own text."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from ctypes import POINTER, c_ushort, cast, create_string_buffer
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from fineval_repro.corpus.extractors.pdf_characters import Characters, Edit, Rectangle

_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOSEN = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PASSWORD = 1 << 13
_WORD = re.compile(r"\S+")


class Entry(NamedTuple):
    box: Rectangle
    text: str


class Form:
    """A document's fields. PDFium is given no way to run their scripts."""

    def __init__(self, document: pypdfium2.PdfDocument) -> None:
        self._callbacks = raw.FPDF_FORMFILLINFO(version=2)
        self._handle = raw.FPDFDOC_InitFormFillEnvironment(document, self._callbacks)

    def close(self) -> None:
        raw.FPDFDOC_ExitFormFillEnvironment(self._handle)

    def entries(self, page: pypdfium2.PdfPage) -> list[Entry]:
        entries: list[Entry] = []
        is_loaded = False
        for number in range(raw.FPDFPage_GetAnnotCount(page.raw)):
            note = raw.FPDFPage_GetAnnot(page.raw, number)
            kind = raw.FPDFAnnot_GetSubtype(note)
            if kind == raw.FPDF_ANNOT_WIDGET and not is_loaded:
                # This finds the fields that the document's own list lacks, as after a merge.
                raw.FORM_OnAfterLoadPage(page, self._handle)
                is_loaded = True
            if kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT):
                entries += self._entry(note, kind)
            raw.FPDFPage_CloseAnnot(note)
        if is_loaded:
            raw.FORM_OnBeforeClosePage(page, self._handle)
        return entries

    def _entry(self, note: Any, kind: int) -> Iterator[Entry]:
        is_field, box = kind == raw.FPDF_ANNOT_WIDGET, raw.FS_RECTF()
        text = self._value(note) if is_field else _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        if text.strip() and not raw.FPDFAnnot_GetFlags(note) & _NOT_SHOWN:
            raw.FPDFAnnot_GetRect(note, box)
            (left, right), (bottom, top) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
            yield Entry(Rectangle(left, bottom, right, top), " ".join(text.split()))

    def _value(self, note: Any) -> str:
        field = self._handle, note
        kind = raw.FPDFAnnot_GetFormFieldType(*field)
        if kind in _TICKED:
            return "☒" if raw.FPDFAnnot_IsChecked(*field) else "☐"
        if kind in _CHOSEN:
            options = range(raw.FPDFAnnot_GetOptionCount(*field))
            if chosen := [option for option in options if raw.FPDFAnnot_IsOptionSelected(*field, option)]:
                return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, *field, option) for option in chosen)
        elif kind == raw.FPDF_FORMFIELD_UNKNOWN:
            return _string(raw.FPDFAnnot_GetStringValue, note, b"V")
        elif kind != raw.FPDF_FORMFIELD_TEXTFIELD or raw.FPDFAnnot_GetFormFieldFlags(*field) & _PASSWORD:
            return ""
        return _string(raw.FPDFAnnot_GetFormFieldValue, *field)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    buffer = create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, cast(buffer, POINTER(c_ushort)), len(buffer))
    return buffer.raw.decode("utf-16-le", "ignore").rstrip("\0")


class _Word(NamedTuple):
    middle: float
    """Its height on the page."""
    left: float
    start: int
    end: int


def entered(entries: list[Entry], characters: Characters) -> Iterator[Edit]:
    """Each entry beside the words on its line, or else on a line of its own below the words above it."""
    text = characters.text
    boxes = ((characters.glyph(word.start()).box, word) for word in _WORD.finditer(text))
    words = sorted(_Word((box.bottom + box.top) / 2, box.left, *word.span()) for box, word in boxes)
    middles = [word.middle for word in words]
    for line in _lines(entries):
        opening = "\n"
        for box, value in line:
            above = bisect_left(middles, box.top)
            beside = words[bisect_left(middles, box.bottom) : above]
            if before := [word for word in beside if word.left <= box.left]:
                at = max(before, key=lambda word: (round(word.left), word.middle)).end
                yield Edit(at, at, f" {value}")
            elif beside:
                at = min(beside, key=lambda word: word.left).start
                yield Edit(at, at, f"{value} ")
            else:
                at = (text + "\r").index("\r", words[above].end) if above < len(words) else len(text)
                yield Edit(at, at, opening + value)
                opening = " "


def _lines(entries: list[Entry]) -> list[list[Entry]]:
    lines: list[list[Entry]] = []
    for entry in sorted(entries, key=lambda entry: -entry.box.top):
        if not lines or (entry.box.bottom + entry.box.top) / 2 < lines[-1][0].box.bottom:
            lines.append([])
        lines[-1].append(entry)
    return [sorted(line) for line in lines]
