"""DOCX, through python-docx: the text with tracked changes accepted, on the pages that the file records."""

from collections.abc import Iterator
from functools import cache
from io import BytesIO
from itertools import pairwise
from typing import Any

from docx import Document
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from fineval_repro.corpus.extractors.grid import MarkedRows, table_lines
from fineval_repro.corpus.extractors.layout import (
    IMAGE,
    LEVEL,
    LINE,
    PAGE,
    PARAGRAPH,
    RAISED,
    cell_start,
    paged_texts,
)
from fineval_repro.corpus.extractors.packages import refusing_damage
from fineval_repro.corpus.extractors.texts import Texts, collapse
from fineval_repro.errors import InputError

_MARKS = {
    **dict.fromkeys(("tab", "ptab"), " "),
    **dict.fromkeys(("blip", "imagedata"), IMAGE),
    "cr": LINE,
    "noBreakHyphen": "-",
    "lastRenderedPageBreak": PAGE,
}
# Removed text, formatting, the second copy of a text box, and the reading aids above East Asian text.
_UNSEEN = frozenset(("del", "moveFrom", "pPr", "rPr", "sdtPr", "sectPr", "Fallback", "rt"))
_NOTES = {"footnoteReference": RELATIONSHIP_TYPE.FOOTNOTES, "endnoteReference": RELATIONSHIP_TYPE.ENDNOTES}
# By font and code, those of Word's symbols that bear on a figure or an answer.
_SYMBOLS = {("Symbol", "2D"): "−", ("Symbol", "B1"): "±", ("Symbol", "A3"): "≤", ("Symbol", "B3"): "≥"}
_SYMBOLS |= {("Wingdings", code): "☒" for code in ("78", "FD", "FE")}
_SYMBOLS |= {("Wingdings", code): "☐" for code in ("6F", "A8")}
_NOT_MEANT = ("vanish", "strike", "dstrike")
_OFF = ("0", "false", "off")
_VALUE, _ID = qn("w:val"), qn("w:id")
_DEEPEST_STYLE = 20


def read_docx(data: bytes) -> Texts:
    with refusing_damage():
        reader = _Reader(Document(BytesIO(data)).part)
        return paged_texts(reader.marked(), reader.pin_text())


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _child(element: Any, *path: str) -> Any:
    for name in path:
        element = None if element is None else next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def _value(element: Any, *path: str) -> str | None:
    """None if there is no such element, and empty if it has no value."""
    found = _child(element, *path)
    return None if found is None else str(found.get(_VALUE, ""))


def _within(element: Any, name: str) -> Iterator[Any]:
    """The nearest descendants of this name, since content controls may wrap rows and cells."""
    for child in element:
        if _name(child) == name:
            yield child
        elif _name(child) not in _UNSEEN:
            yield from _within(child, name)


def _filled_in(field: Any) -> str:
    """A form's tick or choice. What is typed into a field is ordinary text."""
    if (box := _child(field, "checkBox")) is not None:
        state = _value(box, "default" if _child(box, "checked") is None else "checked")
        return " ☐ " if state in (None, *_OFF) else " ☒ "
    choices = [entry.get(_VALUE, "") for entry in field.iter("{*}listEntry")]
    return choices[int(_value(field, "ddList", "result") or 0)] if choices else ""


class _Reader:
    def __init__(self, part: Any) -> None:
        self._part, self._body = part, part.element.body
        self._styles = {
            style.get(qn("w:styleId")): style
            for styles in self._related(RELATIONSHIP_TYPE.STYLES)
            for style in styles
        }
        self._from_style = cache(self._look_up)
        self._notes = {
            (reference, note.get(_ID)): note
            for reference, kind in _NOTES.items()
            for notes in self._related(kind)
            for note in notes
        }
        self._cited = dict.fromkeys(_NOTES, 0)
        self._waiting_notes: list[str] = []
        self._is_page_blank = False
        # A section's own properties say how it starts, but they stand at its end.
        sections = self._body.xpath(".//w:pPr/w:sectPr | w:sectPr")
        self._next_section = dict(pairwise(sections))

    def marked(self) -> str:
        pieces = [self._margins("header")]
        for block in self._body:
            text = self._text(block, None)
            # A note follows the paragraph or table that cites it, on the same page.
            before_break = text.rstrip(PAGE + PARAGRAPH)
            pieces += before_break, *self._waiting_notes, text[len(before_break) :]
            self._waiting_notes = []
        body = "".join(pieces[1:]).strip(PAGE + PARAGRAPH)
        return pieces[0] + body + self._margins("footer")

    def pin_text(self) -> str:
        kinds = (RELATIONSHIP_TYPE.HEADER, RELATIONSHIP_TYPE.FOOTER, *_NOTES.values())
        roots = [self._body, *(root for kind in kinds for root in self._related(kind))]
        texts = (
            each for root in roots for each in root.iter("{*}p", "{*}tab", "{*}br", "{*}t", "{*}delText")
        )
        return collapse(
            "".join(each.text or "" if _name(each) in ("t", "delText") else " " for each in texts)
        )

    def _related(self, kind: str) -> list[Any]:
        links = (link for link in self._part.rels.values() if link.reltype == kind and not link.is_external)
        return [parse_xml(part.blob) for part in dict.fromkeys(link.target_part for link in links)]

    def _margins(self, kind: str) -> str:
        """Each different header, or footer, once."""
        links = dict.fromkeys(self._body.xpath(f".//w:sectPr/w:{kind}Reference/@r:id"))
        texts = (self._inner(self._part.related_parts[link].element, None) for link in links)
        return "".join(dict.fromkeys(text.replace(PAGE, "").replace(IMAGE, "") for text in texts))

    def _inner(self, element: Any, paragraph_style: str | None) -> str:
        return "".join([self._text(child, paragraph_style) for child in element])

    def _text(self, element: Any, paragraph_style: str | None) -> str:
        match name := _name(element):
            case "t":
                self._is_page_blank &= not (element.text or "").strip()
                return element.text or ""
            case "r":
                return self._run(element, paragraph_style)
            case "p":
                return self._paragraph(element)
            case "tbl":
                return self._table(element)
            case "br":
                return self._page_break() if element.get(qn("w:type")) == "page" else LINE
            case "ffData":
                return _filled_in(element)
            case "sym":
                return _SYMBOLS.get(
                    (element.get(qn("w:font")), element.get(qn("w:char"), "")[-2:].upper()), " "
                )
            case "footnoteReference" | "endnoteReference":
                return self._cite(name, element)
            case "altChunk":
                raise InputError("part of it is an embedded file; open it in Word and save it again")
        return "" if name in _UNSEEN else _MARKS.get(name) or self._inner(element, paragraph_style)

    def _page_break(self) -> str:
        """Two typed breaks in a row make a blank page, which counts as one with a picture does."""
        was_blank, self._is_page_blank = self._is_page_blank, True
        return IMAGE * was_blank + PAGE

    def _paragraph(self, paragraph: Any) -> str:
        properties = _child(paragraph, "pPr")
        style = _value(properties, "pStyle")
        starts_page = self._setting(properties, "pPr", "pageBreakBefore", style) not in (None, *_OFF)
        following = self._next_section.get(_child(properties, "sectPr"))
        ends_page = following is not None and _value(following, "type") not in ("continuous", "nextColumn")
        return f"{PAGE * starts_page}{PARAGRAPH}{self._inner(paragraph, style)}{PARAGRAPH}{PAGE * ends_page}"

    def _run(self, run: Any, paragraph_style: str | None) -> str:
        properties = _child(run, "rPr")
        styles = _value(properties, "rStyle"), paragraph_style
        if any(self._setting(properties, "rPr", name, *styles) not in (None, *_OFF) for name in _NOT_MEANT):
            return ""
        text = self._inner(run, paragraph_style)
        is_raised = self._setting(properties, "rPr", "vertAlign", *styles) in ("superscript", "subscript")
        is_moved = self._setting(properties, "rPr", "position", *styles) not in (None, "0", "1", "-1")
        return f"{RAISED}{text}{LEVEL}" if is_raised or is_moved else text

    def _setting(self, properties: Any, group: str, name: str, *styles: str | None) -> str | None:
        """As the element states it, or else as the first of its styles does that has it."""
        found = _value(properties, name)
        for style in styles:
            if found is None and style:
                found = self._from_style(style, group, name)
        return found

    def _look_up(self, style_id: str | None, group: str, name: str) -> str | None:
        for _ in range(_DEEPEST_STYLE):
            style = self._styles.get(style_id) if style_id else None
            if (found := _value(style, group, name)) is not None:
                return found
            style_id = _value(style, "basedOn")
        return None

    def _cite(self, kind: str, reference: Any) -> str:
        note = self._notes.pop((kind, reference.get(_ID)), None)
        mark = ""
        if reference.get(qn("w:customMarkFollows"), "0") in _OFF:
            self._cited[kind] += 1
            mark = f"[{self._cited[kind]}]" if kind == "footnoteReference" else f"[e{self._cited[kind]}]"
        if note is not None:
            text = self._inner(note, None).replace(PAGE, "").strip(PARAGRAPH)
            self._waiting_notes.append(f"{PARAGRAPH}{mark} {text}{PARAGRAPH}")
        return f" {mark}"

    def _table(self, table: Any) -> str:
        rows = [self._row(row) for row in _within(table, "tr") if _child(row, "trPr", "del") is None]
        # A table that holds a table is page layout.
        if next(table.iterdescendants("{*}tbl"), None) is not None:
            return PARAGRAPH.join(["", *rows, ""])
        finder = MarkedRows()
        cells = [finder.cells(row.replace(PAGE, "")) for row in rows]
        lines = iter(table_lines(filter(None, cells)))
        # A row stays whole, so a page that ends inside it ends before it.
        pieces = (
            PAGE * (PAGE in row) + (next(lines) if any_ else "")
            for row, any_ in zip(rows, cells, strict=True)
        )
        return PARAGRAPH + LINE.join(pieces) + PARAGRAPH

    def _row(self, row: Any) -> str:
        skipped = _value(row, "trPr", "gridBefore") or "0"
        return ("" if skipped == "0" else cell_start(skipped)) + "".join(
            cell_start(_value(cell, "tcPr", "gridSpan") or "") + self._inner(cell, None)
            for cell in _within(row, "tc")
        )
