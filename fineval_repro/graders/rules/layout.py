"""JSON, tables and headings as plain lines. A value gets a line of its own, with all that labels it."""

import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from fineval_repro.graders.rules.markup import without_markup
from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.units import CURRENCY, SCALES, units_named

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Opens the line of a heading that only names a topic.
TITLE = "§ "

_JSON_START = lazy(r'\{\s*+"|\[\s*+\{')
_MOST_JSON_VALUES = 20
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_ANSWER_FIELD = lazy(r"(?:final |short )?(?:answer|result|response|output|verdict)")
_VALUE_FIELD = lazy(r"value|amount|number|figure|text")
_UNIT_FIELD = lazy(r"\b(?:units?|scale|currency|magnitude|denomination|multiplier)$")
_MULTIPLIERS = {f"{size:.0f}": name for name, size in SCALES.items()} | {"1e6": "million", "1e9": "billion"}
# What they hold is about the answer, so their numbers are not candidates for it.
_SIDE_FIELD = lazy(
    r"^(?:notes?|#|no\.|rank|ref\w*+|sources?|status|thinking|thoughts?)$"
    r"|\b(?:pages?|citations?|confidence|certainty|id|tokens|latency)\b"
)
_VALUE = lazy(rf"(?!(?:19|20)\d\d$)(?:[-+(~ ]|{CURRENCY}){{0,4}}\.?\d[\d,. ]*+(?![-/]|q\d).{{0,20}}|yes|no")
_LONGEST_LABEL = 80
_PROSE = lazy(r"\b(?:is|was|were|are)\b|[a-z]{4}\.$")

_MAY_HAVE_BLOCKS = lazy(r"# |-\s?\||\|\s?:?-|\n {0,3}(?:==|--)")
_SECTION_NUMBER = lazy(r"^(?:\d\d?(?:\.\d\d?){0,3}[.)]|\d\d?(?:\.\d\d?){1,3}(?= [A-Z][a-z]))\s")
_ANSWER_HEADING = lazy(
    r"(?:the |my |final |short )*+answer|(?:final )?result|bottom line|conclusion", re.IGNORECASE
)
_STATES_SOMETHING = lazy(
    r"[.:]$|: \S|[$€£%=]|\d [mb]illion|\b(?:is|was|were|are|ha[sd]|did)\b|^(?:yes|no)\b"
    r"|^-?\d[\d,.]*+(?:$| ?(?-i:[a-z]))",
    re.IGNORECASE,
)


def plain_text(text: str) -> str:
    """The text with no markup, and with its JSON, tables and headings rewritten as lines of prose."""
    plain = without_markup(_with_json_as_lines(text) if "{" in text else text)
    return _with_blocks_as_lines(plain) if _MAY_HAVE_BLOCKS.search(plain) else plain


def _with_json_as_lines(text: str) -> str:
    if text.startswith("{'"):  # As Python prints a dict.
        text = text.replace("'", '"').replace(": None", ": null")
    parts, done = [], 0
    for _ in range(_MOST_JSON_VALUES):
        if not (found := _JSON_START.search(text, done)):
            break
        try:
            value, end = _DECODER.raw_decode(text, found.start())
            parts += [text[done : found.start()], *_json_lines(value, "answer", "")]
        except (ValueError, RecursionError):
            break
        done = end
    return "\n".join([*parts, text[done:]])


def _json_lines(value: Any, name: str, label: str) -> Iterator[str]:
    """An object is read as a table's row. `name` is that of the field that holds it."""
    if isinstance(value, list):
        for each in value:
            yield from _json_lines(each, name if len(value) == 1 else name.removeprefix("answer"), label)
        return
    named = value.items() if isinstance(value, dict) else [("value", value)]
    fields = [(_field_name(key, name), each) for key, each in named]
    if any(each in (None, "", "N/A") and (key == "answer" or len(fields) == 1) for key, each in fields):
        yield "No answer."
        return
    label = f"{label} {name.removeprefix('answer')}"[-_LONGEST_LABEL:]
    cells = []
    for key, each in fields:
        items = each if isinstance(each, list) else [each]
        if not any(isinstance(item, dict | list) for item in items):
            words = ("yes" if item is True else "no" if item is False else item for item in items)
            cells.append((key, ", ".join(filter(None, words))))
        elif not _SIDE_FIELD.search(key):
            yield from _json_lines(each, key, label)
    yield from _row_lines(sorted(cells, key=lambda cell: cell[0] == "answer"), label)


def _field_name(key: str, parent: str) -> str:
    name = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", key).lower()
    return "answer" if _ANSWER_FIELD.fullmatch(name) else parent if _VALUE_FIELD.fullmatch(name) else name


def _row_lines(cells: list[tuple[str, str]], caption: str) -> Iterator[str]:
    """`cells` are pairs of a header and a text. The short ones that hold no value label those that do."""
    cells = [(header.lower(), text) for header, text in cells if text]
    has_values = any(_VALUE.fullmatch(text.lower()) for _, text in cells)
    labels, rest = [], []
    for header, text in cells:
        is_value = _VALUE.fullmatch(text.lower())
        is_label = not (is_value or header == "answer" or len(text) > _LONGEST_LABEL or _PROSE.search(text))
        if _SIDE_FIELD.search(header) and not is_label:
            continue
        if header in ("fy", "year") and len(text) == 2:
            labels.append(f"FY{text}")
        elif _UNIT_FIELD.search(header) and (is_label or text in _MULTIPLIERS):
            labels.append(f"(in {_MULTIPLIERS.get(text, text).replace('_', ' ')})")
        elif is_label and has_values:
            labels.append(text)
        else:
            rest.append((header, text))
    label = " ".join([caption, *labels])[: 2 * _LONGEST_LABEL]
    for header, text in rest:
        lead = f"{label} {header[:_LONGEST_LABEL]}" if has_values and len(text) <= _LONGEST_LABEL else header
        yield f"{lead.replace(', ', ' ').strip()}: {text}".removeprefix(": ")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["table", "heading", "lheading"]).disable(["inline", "text_join"])


def _with_blocks_as_lines(text: str) -> str:
    lines = [line.strip() for line in text.splitlines()]
    written, headers, row, caption = lines.copy(), list[str](), list[str](), ""
    # The parser is slow, so it is shown only the lines that can belong to a table or a heading.
    shown = (
        line if "|" in line or line.startswith(("#", "--", "==")) or below.startswith(("--", "==")) else ""
        for line, below in pairwise([*lines, ""])
    )
    for token, following in pairwise(_parser().parse("\n".join(shown))):
        if token.type in ("heading_open", "table_open") and token.map:
            start, end = token.map
            if token.type == "heading_open":
                # An underline makes a heading of all the lines above it, but is meant for the last.
                start = max(start, end - 2)
                written[start:end] = [_heading(following.content.rpartition("\n")[2]), ""][: end - start]
            else:
                written[start:end] = [""] * (end - start)
                around = [*lines[max(0, start - 2) : start], *lines[end : end + 2]]
                headers, caption = [], units_named(" ".join(around).lower()).words
        elif token.type == "tr_open":
            row = []
        elif token.type in ("th_open", "td_open"):
            row.append(following.content)
        elif token.type == "tr_close" and not headers:
            headers, caption = row, units_named(f"{caption} ({row[0].lower()})").words
        elif token.type == "tr_close":
            start += 1
            written[start] = "\n".join(_row_lines(list(zip(headers, row, strict=True)), caption))
    return "\n".join(written)


def _heading(text: str) -> str:
    text = _SECTION_NUMBER.sub("", text)
    if _ANSWER_HEADING.fullmatch(text):
        return f"{text}:"
    return text if _STATES_SOMETHING.search(text) else f"{TITLE}{text}"
