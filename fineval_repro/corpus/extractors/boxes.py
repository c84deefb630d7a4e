"""What an element's tag and style mean for the text: its breaks, its place, and whether it is seen."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from fineval_repro.corpus.extractors.css import (
    DEFAULT_FONT_SIZE,
    PAGE_WIDTH,
    Declarations,
    Length,
    Value,
    attribute_declarations,
    winners,
)
from fineval_repro.corpus.extractors.layout import (
    IMAGE,
    LEVEL,
    LINE,
    PAGE,
    PARAGRAPH,
    RAISED,
    SHIFT,
    WORD_GAP,
    cell_start,
)


class Role(Enum):
    TABLE = auto()
    ROW = auto()
    FLEX_ROW = auto()
    GRID = auto()
    FIELD = auto()
    """Its attributes hold what was filled in."""
    OPTION = auto()
    FRAME = auto()
    """Positions inside it are measured from its edges."""


@dataclass(frozen=True, slots=True, eq=False)
class Context:
    """What an element hands down to its text and its children."""

    font_size: float = DEFAULT_FONT_SIZE
    is_code: bool = False
    is_removed: bool = False
    is_invisible: bool = False
    keeps_lines: bool = False
    holds_cells: bool = False
    is_in_cell: bool = False


# Equal contexts are one object, since comparing their fields for every element would be slow.
_context = lru_cache(maxsize=4096)(Context)


@dataclass(frozen=True, slots=True)
class Box:
    inside: Context
    before: str = ""
    after: str = ""
    role: Role | None = None
    place: tuple[float, float] | None = None
    """From the left and from the top of its frame, in pixels, if it is positioned."""
    columns: int = 0
    """Of a grid."""


ROOT = Box(Context())

_BLOCKS = (
    "address article aside blockquote caption center dl div fieldset figcaption figure footer form "
    "h1 h2 h3 h4 h5 h6 header hr main nav ol p pre section ul"
)
_TABLE_PARTS = {"table": "table", "tr": "table-row", "td": "table-cell", "th": "table-cell"}
_DISPLAY = dict.fromkeys(_BLOCKS.split(), "block") | dict.fromkeys(("li", "dt", "dd", "option"), "list-item")
_EDGES = {
    **dict.fromkeys(("block", "flow-root", "table", "table-caption", "flex", "grid"), (PARAGRAPH, PARAGRAPH)),
    **dict.fromkeys(("inline-table", "inline-flex", "inline-grid"), (" ", " ")),
    "list-item": (LINE, ""),
}
_ROLES = {"table": Role.TABLE, "inline-table": Role.TABLE, "table-row": Role.ROW}
_FIELDS = {"input": Role.FIELD, "option": Role.OPTION}
_MARKS = {"br": LINE, "img": IMAGE}
CODE = frozenset(("script", "style", "template"))
_UNSEEN = CODE | {"title", "noscript", "iframe", "ix:header", "ix:hidden", "del", "s", "strike"}
_NEW_PAGE = ("always", "page", "left", "right", "recto", "verso")
# The height of a frame is not worked out, so what is placed from its bottom follows what is from its top.
_BOTTOM = 1e6
_OFF_THE_PAGE = -2000


class _Style:
    def __init__(self, declarations: Declarations, inherited_size: float) -> None:
        self._values = winners(declarations)
        size = self._values.get("font-size")
        self.font_size = inherited_size
        if isinstance(size, Length) and size.number > 0:
            self.font_size = min(size.pixels(inherited_size, inherited_size), PAGE_WIDTH)
        self.is_smaller = self.font_size < inherited_size or str(size).endswith(("small", "smaller"))

    def __getitem__(self, name: str) -> Value:
        return self._values.get(name, "")

    def pixels(self, name: str) -> float | None:
        value = self._values.get(name)
        return value.pixels(self.font_size, PAGE_WIDTH) if isinstance(value, Length) else None

    def is_wide(self, *names: str) -> bool:
        return sum(self.pixels(name) or 0 for name in names) >= WORD_GAP * self.font_size


@lru_cache(maxsize=16384)
def box_of(
    around: Context,
    tag: str,
    from_sheets: Declarations,
    style: str = "",
    is_hidden: bool = False,
    colspan: str = "",
    rowspan: str = "",
) -> Box:
    """The last four are the element's attributes."""
    return _box(around, tag, from_sheets + attribute_declarations(style), is_hidden, (colspan, rowspan))


# Most styles differ only in what does not bear on the text.
@lru_cache(maxsize=4096)
def _box(
    around: Context, tag: str, declarations: Declarations, is_hidden: bool, spans: tuple[str, str]
) -> Box:
    style = _Style(declarations, around.font_size)
    is_placed = style["position"] in ("absolute", "fixed")
    if around.is_removed or tag in _UNSEEN or _is_removed(style, is_hidden, is_placed):
        return Box(_context(is_code=around.is_code or tag in CODE, is_removed=True))
    display = _TABLE_PARTS.get(tag) or str(style["display"]) or _DISPLAY.get(tag, "inline")
    if display == "contents":
        return Box(around)
    role, columns = (_FIELDS[tag], 0) if tag in _FIELDS else _role(display, style)
    holds_cells = role in (Role.FLEX_ROW, Role.GRID)
    # In a table's cell, flex and grid only align a sign and its figure.
    role = None if holds_cells and around.is_in_cell else role
    visibility = style["visibility"] or ("hidden" if around.is_invisible else "")
    inside = _context(
        style.font_size,
        is_invisible=visibility in ("hidden", "collapse")
        or (tag not in _TABLE_PARTS and _is_folded_away(style)),
        keeps_lines=_keeps_lines(tag, style, around),
        holds_cells=holds_cells,
        is_in_cell=around.is_in_cell or display == "table-cell",
    )
    place = _place(style) if is_placed and role is Role.FRAME else None
    if around.holds_cells and around.is_in_cell and display != "table-cell":
        before = after = " "
    elif display == "table-cell" or (around.holds_cells and not is_placed):
        before, after = cell_start(*spans), "" if tag in _TABLE_PARTS else " "
    elif place:
        before = after = ""
    elif role is Role.FLEX_ROW or columns > 1:
        before = after = LINE
    else:
        before, after = _EDGES.get(display) or _inline_edges(tag, display, style)
    if not inside.is_invisible:
        before, after = f"{before}{style['before']}{_MARKS.get(tag, '')}", f"{style['after']}{after}"
    before = PAGE + before if style["break-before"] in _NEW_PAGE else before
    after = after + PAGE if style["break-after"] in _NEW_PAGE else after
    return Box(inside, before, after, role, place, columns)


def _is_removed(style: _Style, is_hidden: bool, is_placed: bool) -> bool:
    # Text for screen readers alone is clipped away or set far off the page.
    if is_placed and (style["clip"] or (style.pixels("left") or 0) < _OFF_THE_PAGE):
        return True
    # Transparent text that is placed is the text of a picture beneath it.
    if style.pixels("opacity") == 0 and not is_placed:
        return True
    return style["display"] == "none" or (is_hidden and not style["display"])


def _is_folded_away(style: _Style) -> bool:
    sizes = map(style.pixels, ("width", "height", "max-height"))
    return style["overflow"] == "hidden" and any(size is not None and size <= 1 for size in sizes)


def _keeps_lines(tag: str, style: _Style, around: Context) -> bool:
    stated = str(style["white-space"])
    return stated.startswith("pre") if stated else around.keeps_lines or tag == "pre"


def _role(display: str, style: _Style) -> tuple[Role | None, int]:
    tracks = style["grid-template-columns"]
    if display.endswith("grid") and isinstance(tracks, Length) and tracks.number > 1:
        return Role.GRID, int(tracks.number)
    if display.endswith("grid") or str(style["flex-direction"]).startswith("column"):
        return Role.GRID if display.endswith(("grid", "flex")) else None, 1
    if display.endswith("flex"):
        return Role.FLEX_ROW, 0
    is_frame = style["position"] in ("absolute", "fixed") or (
        style["position"] == "relative" and display != "inline"
    )
    return _ROLES.get(display, Role.FRAME if is_frame else None), 0


def _place(style: _Style) -> tuple[float, float] | None:
    left, right, top, bottom = map(style.pixels, ("left", "right", "top", "bottom"))
    if top is None and bottom is not None:
        top = _BOTTOM - bottom
    if left is None:
        left = 0 if right is None else _BOTTOM - right
    return None if top is None else (left, top)


def _inline_edges(tag: str, display: str, style: _Style) -> tuple[str, str]:
    is_floated = style["float"] in ("left", "right")
    has_width = (display != "inline" or is_floated) and (style.is_wide("width") or style.is_wide("min-width"))
    stands_apart = (
        has_width
        or style["position"] in ("absolute", "fixed")
        or (tag in _DISPLAY and (display != "inline" or is_floated))
    )
    # The gap after a bullet or an item's number is often padding alone.
    before = " " if stands_apart or is_floated or style.is_wide("padding-left", "margin-left") else ""
    after = " " if stands_apart or style.is_wide("padding-right", "margin-right") else ""
    # A floated initial belongs to its word, but a floated figure is not the start of the next one.
    if is_floated or _is_off_the_line(tag, style):
        return before + RAISED, LEVEL + after
    return before, after


def _is_off_the_line(tag: str, style: _Style) -> bool:
    align = style["vertical-align"]
    if tag in ("sup", "sub") or align in ("super", "sub"):
        return True
    if align in ("top", "text-top"):
        return style.is_smaller
    shifts = ("vertical-align", "top", "bottom")
    return any(abs(style.pixels(name) or 0) >= SHIFT * style.font_size for name in shifts)
