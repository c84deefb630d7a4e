"""HTML and inline XBRL. One pass over the parser's events makes both texts, and builds no tree."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, cast

from lxml import etree

from fineval_repro.corpus.extractors.texts import Texts, collapse
from fineval_repro.errors import InputError

# Layout is noted in control characters, which outlast the collapsing of the source's own white space.
_LINE, _PARAGRAPH, _CELL, _PAGE, _RAISED, _IMAGE = "\x01", "\x02", "\x03", "\x04", "\x05", "\x06"

_BLOCKS = (
    "address article aside blockquote caption center dl div fieldset figcaption figure footer form "
    "h1 h2 h3 h4 h5 h6 header hr main nav ol p pre section table ul"
)
_OPENS = dict.fromkeys(_BLOCKS.split(), _PARAGRAPH) | {
    **dict.fromkeys(("br", "li", "dt", "dd", "option"), _LINE),
    "td": _CELL,
    "th": _CELL,
    "sup": _RAISED,
    "img": _IMAGE,
}
_CLOSES = dict.fromkeys(_BLOCKS.split(), _PARAGRAPH)
_CODE = frozenset(("script", "style", "template"))
_UNSEEN = _CODE | {"title", "noscript", "iframe", "ix:header", "ix:hidden"}

# The lines that EDGAR puts before each file of a filing.
_WRAPPER = re.compile(r"\s*<DOCUMENT>\s*<TYPE>.{0,2000}?<TEXT>", re.DOTALL)
_BREAKS = re.compile(f"[{_LINE}{_PARAGRAPH}{_CELL}][ {_LINE}{_PARAGRAPH}{_CELL}]*")
_RAISED_DIGIT = re.compile(rf"{_RAISED}(?<=\d{_RAISED})(?=\d)")
_FOOTNOTE = re.compile(rf"{_RAISED}[{_RAISED} ]*(?:\(\w\w?\),? ?)+")
_LEADS = frozenset(("$", "US$", "€", "£", "¥", "(", "$(", "($"))
_TRAILS = frozenset((")", "%", ")%", "%)"))
_BULLETS = frozenset("•·●▪◦■")


def read_html(text: str) -> Texts:
    wrapper = found[0] if (found := _WRAPPER.match(text)) else ""
    parser = etree.HTMLParser(target=_Reader(), encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    seen, everything = cast(tuple[str, str], etree.fromstring(text[len(wrapper) :].encode() or b" ", parser))
    # The parser gives up without raising, and half a document must not pass for a whole one.
    for error in parser.error_log.filter_from_fatals():
        raise InputError(f"its HTML cannot be read past line {error.line}: {error.message.strip()}")
    pin_text = collapse(re.sub("<.*?>", " ", wrapper) + everything)
    return Texts(_pages(seen), pin_text)


class _Style(NamedTuple):
    hidden: bool
    before: str
    after: str


@lru_cache(maxsize=4096)
def _style(declarations: str) -> _Style | None:
    """What a style attribute means for the text, if anything. A filing repeats a few hundred of them."""
    css = "".join(declarations.lower().split())
    breaks = re.findall(r"break-(before|after):(?:always|page|left|right)", css)
    before = _PAGE if "before" in breaks else ""
    if re.search(r"vertical-align:super|(?<![\w-])top:-", css):
        before += _RAISED
    # The gap after a bullet or an item's number is often padding alone.
    if re.search(r"padding-left:[1-9]", css):
        before += " "
    style = _Style("display:none" in css, before, _PAGE if "after" in breaks else "")
    return style if any(style) else None


class _Reader:
    """A parser target. The parser closes every element that it opens."""

    def __init__(self) -> None:
        self._everything: list[str] = []
        self._seen: list[str] = []
        self._closers: list[str] = []
        self._hidden_from = 0  # The depth of the outermost hidden element; 0 outside any.
        self._in_code = self._in_pre = 0
        self._row_start: int | None = None

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._everything.append(" ")
        before, after, hidden = _OPENS.get(tag, ""), _CLOSES.get(tag, ""), False
        if attributes:
            hidden = "hidden" in attributes
            if "style" in attributes and (style := _style(attributes["style"])):
                before, after, hidden = style.before + before, after + style.after, hidden or style.hidden
        if tag in _UNSEEN:
            hidden = True
            self._in_code += tag in _CODE
        if hidden and not self._hidden_from:
            self._hidden_from = len(self._closers) + 1
        self._closers.append(after)
        if self._hidden_from:
            return
        if before:
            self._seen.append(before)
        if tag == "tr":
            self._row_start = len(self._seen)
        elif tag == "pre":
            self._in_pre += 1

    def end(self, tag: str) -> None:
        self._everything.append(" ")
        after = self._closers.pop()
        if self._hidden_from:
            self._in_code -= tag in _CODE
            if self._hidden_from > len(self._closers):
                self._hidden_from = 0
            return
        # Only innermost rows are joined: a row that holds a table is page layout.
        if tag == "tr" and self._row_start is not None:
            self._seen[self._row_start :] = [_row("".join(self._seen[self._row_start :]))]
            self._row_start = None
        elif tag == "pre":
            self._in_pre -= 1
        if after:
            self._seen.append(after)

    def data(self, text: str) -> None:
        if not self._in_code:
            self._everything.append(text)
        if not self._hidden_from:
            self._seen.append(text.replace("\n", _LINE) if self._in_pre else text)

    def comment(self, text: str) -> None:
        self._everything.append(" ")

    def close(self) -> tuple[str, str]:
        joined = "".join(self._seen), "".join(self._everything)
        # The parser holds its target in a reference cycle, which would keep these for many documents.
        self._seen, self._everything = [], []
        return joined


def _row(marked: str) -> str:
    """One line, with the signs that filings set in cells of their own put back beside their figures."""
    flat = marked.replace(_PARAGRAPH, " ").replace(_LINE, " ").replace(_IMAGE, "").replace("\u200b", "")
    cells = [cell for padded in flat.split(_CELL) if (cell := padded.strip()).strip(_RAISED)]
    if _PAGE in marked or (len(cells) == 1 and len(cells[0]) > 200) or not cells:
        return marked if cells or _IMAGE in marked else ""
    line = cells[0] + "".join(_gap(last, cell) + cell for last, cell in pairwise(cells))
    return f"{_LINE}{line}{_LINE}"


def _gap(last: str, cell: str) -> str:
    if last in _LEADS and cell not in _TRAILS and cell != last and not cell[0].isalpha():
        return ""
    if cell in _TRAILS and (last[-1].isdigit() or last[-1] in ")—–%"):
        return ""
    # A footnote's mark in a cell of its own would read as a negative figure.
    return " " if last in _BULLETS or _FOOTNOTE.fullmatch(cell) else " | "


def _pages(marked: str) -> list[str]:
    marked = _RAISED_DIGIT.sub(" ", marked)
    for invisible in (_RAISED, "\u200b", "\xad", "\ufeff"):
        marked = marked.replace(invisible, "")
    pages = []
    for page in marked.split(_PAGE):
        text = _BREAKS.sub(_line_ends, collapse(page.replace(_IMAGE, " "))).replace(" \n", "\n").strip()
        # As in print, two breaks in a row make no empty page, and a page with only a picture counts.
        if text or _IMAGE in page:
            pages.append(text)
    return pages


def _line_ends(breaks: re.Match[str]) -> str:
    return "\n\n" if _PARAGRAPH in breaks[0] else "\n"
