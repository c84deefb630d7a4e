"""CSS declarations, read with tinycss2 and cut down to the properties that bear on a document's text."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import tinycss2


class Length(NamedTuple):
    number: float
    unit: str

    def pixels(self, font_size: float, whole: float) -> float:
        """`whole` is what a percentage is of."""
        relative = {"em": font_size, "ex": font_size / 2, "ch": font_size / 2, "%": whole / 100}
        return self.number * (_PIXELS.get(self.unit) or relative.get(self.unit, 1))


Value = str | Length
"""A keyword in lower case, or a length. For `content`, the text."""


class Declaration(NamedTuple):
    name: str
    value: Value
    important: bool


Declarations = tuple[Declaration, ...]
"""In the order of the cascade, the weakest first."""

DEFAULT_FONT_SIZE = 16.0
PAGE_WIDTH = 1024.0
_PIXELS = {"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4}
_PIXELS |= {"rem": DEFAULT_FONT_SIZE, "vw": PAGE_WIDTH / 100, "vh": PAGE_WIDTH / 100}

_NAMES = (
    "display visibility opacity overflow clip float position left right top bottom width min-width height "
    "max-height white-space vertical-align font-size font content flex-direction grid-template-columns "
    "padding padding-left padding-right margin margin-left margin-right "
    "break-before break-after page-break-before page-break-after"
)
_READ = frozenset(_NAMES.split())
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_MOST_TRACKS = 1000


@lru_cache(maxsize=4096)
def attribute_declarations(style: str) -> Declarations:
    """Those of a `style` attribute. Filings repeat a few declarations in many combinations."""
    return tuple(chain.from_iterable(map(_one_declaration, _COMMENT.sub("", style).split(";"))))


@lru_cache(maxsize=4096)
def _one_declaration(text: str) -> Declarations:
    if text.partition(":")[0].strip().lower() not in _READ:
        return ()
    return declarations_of([tinycss2.parse_one_declaration(text)])


def declarations_of(nodes: Iterable[Any]) -> Declarations:
    return tuple(
        Declaration(name, value, node.important)
        for node in nodes
        if node.type == "declaration" and node.lower_name in _READ and (tokens := significant(node.value))
        for name, value in _longhands(node.lower_name.removeprefix("page-"), tokens).items()
    )


def winners(declarations: Declarations) -> dict[str, Value]:
    """The value that the cascade gives each property."""
    return {name: value for name, value, _ in sorted(declarations, key=lambda each: each.important)}


def significant(tokens: Iterable[Any]) -> list[Any]:
    return [token for token in tokens if token.type not in ("whitespace", "comment")]


def value_of(token: Any) -> Value:
    """Empty for what is neither a keyword nor a length, such as `calc()`."""
    if token.type in ("dimension", "percentage", "number"):
        unit = token.lower_unit if token.type == "dimension" else "%" if token.type == "percentage" else "px"
        return Length(max(-1e9, min(token.value, 1e9)), unit)
    return token.lower_value if token.type == "ident" else ""


def _longhands(name: str, tokens: list[Any]) -> dict[str, Value]:
    values = [value_of(token) for token in tokens]
    match name:
        case "margin" | "padding":
            right = values[1] if len(values) > 1 else values[0]
            return {f"{name}-right": right, f"{name}-left": values[3] if len(values) > 3 else right}
        case "font":
            sizes = [value_of(token) for token in tokens if token.type in ("dimension", "percentage")]
            return {"font-size": sizes[0]} if sizes else {}
        case "content":
            return {name: "".join(token.value for token in tokens if token.type == "string")}
        case "clip":
            edges = [getattr(token, "value", None) for token in getattr(tokens[0], "arguments", ())]
            return {name: "all" if edges.count(0) + edges.count(1) == 4 else ""}
        case "grid-template-columns":
            return {name: Length(min(_tracks(tokens), _MOST_TRACKS), "tracks")}
    return {name: values[0]}


def _tracks(tokens: list[Any]) -> int:
    count = 0
    for token in tokens:
        if token.type == "function" and token.lower_name == "repeat" and token.arguments:
            times, *rest = significant(token.arguments) or [None]
            count += max(getattr(times, "int_value", 0) or 0, 0) * len(rest[1:])
        else:
            count += token.type != "[] block"
    return count
