"""The style sheets inside a document, as they apply in print. Linked and imported ones are never fetched."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

import tinycss2
from cssselect2 import ElementWrapper, Matcher, SelectorError
from cssselect2.compiler import CompiledSelector
from cssselect2.parser import parse as parse_selectors

from fineval_repro.corpus.extractors.css import (
    DEFAULT_FONT_SIZE,
    PAGE_WIDTH,
    Declaration,
    Declarations,
    Length,
    declarations_of,
    significant,
    value_of,
)

Styler = Callable[[str, Mapping[str, str]], Declarations]
"""Gives the sheets' declarations for each element. It must be called for all of them, in order."""

# Comments and scripts are matched too, so that a sheet inside one is passed over.
_SHEET = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(script|style)\b([^<>]*+)(?<!/)>(.*?)(?:</\1|\Z))", re.IGNORECASE | re.DOTALL
)
_MEDIA = re.compile(r"""\bmedia\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.IGNORECASE)
# Embedded fonts are most of a converted report's sheet.
_NOT_RULES = re.compile(r"<!\[CDATA\[|\]\]>|(?<=;base64,)[\w+/=]+")
_BY_NAMES_ALONE = re.compile(r"\s*[\w.#*-]+\s*(?:,\s*[\w.#*-]+\s*)*+")
_GENERATED = ("before", "after")
# As in a browser, deeper elements become siblings, so unclosed tags do not make each match slower.
_DEEPEST = 512


class _Rule(NamedTuple):
    selectors: str
    declarations: Declarations


def styler_of(markup: str, parse: Callable[[Any], object]) -> Styler:
    """`parse` sends the document's events to a parser target."""
    rules = [rule for sheet in _sheets(markup) for rule in _rules(sheet)]
    if not rules:
        return lambda tag, attributes: ()
    matcher = _matcher(rules)
    if all(_BY_NAMES_ALONE.fullmatch(rule.selectors) for rule in rules):
        return _styler_by_names(matcher)
    parse(tree := _Tree())
    # A fragment, or what follows </html>, gives several roots.
    elements = (each for root in tree.top for each in _InTree.from_html_root(root).iter_subtree())
    return lambda tag, attributes: _matched(matcher, next(elements))


def _styler_by_names(matcher: Matcher) -> Styler:
    """Where no selector looks beyond an element's own names, no tree is needed and results repeat."""

    @lru_cache(maxsize=65536)
    def by_names(tag: str, classes: str, name: str) -> Declarations:
        return _matched(matcher, ElementWrapper.from_html_root(Element(tag, {"class": classes, "id": name})))

    def styler(tag: str, attributes: Mapping[str, str]) -> Declarations:
        if not attributes:
            return by_names(tag, "", "")
        name = attributes.get("id", "")
        return by_names(tag, attributes.get("class", ""), name if name in matcher.id_selectors else "")

    return styler


def _matched(matcher: Matcher, element: ElementWrapper) -> Declarations:
    return tuple(each for *_, declarations in matcher.match(element) for each in declarations)


def _matcher(rules: list[_Rule]) -> Matcher:
    matcher = Matcher()
    for text, declarations in rules:
        try:
            # Tags keep their prefixes here, so ix|name is the tag ix:name.
            selectors = [CompiledSelector(each) for each in parse_selectors(text.replace("ix|", r"ix\:"))]
        except SelectorError:
            continue  # A browser, too, skips a rule that it does not understand.
        for selector in selectors:
            if selector.pseudo_element is None:
                matcher.add_selector(selector, declarations)
            elif selector.pseudo_element in _GENERATED:
                content = (each for each in declarations if each.name == "content")
                generated = (Declaration(selector.pseudo_element, *each[1:]) for each in content)
                matcher.add_selector(selector, tuple(generated))
    return matcher


def _sheets(markup: str) -> Iterator[list[Any]]:
    for tag, attributes, text in _SHEET.findall(markup):
        media = "".join(found.groups("")) if (found := _MEDIA.search(attributes)) else ""
        if tag.lower() == "style" and _applies(tinycss2.parse_component_value_list(media)):
            # XHTML writes the child combinator as &gt;.
            yield tinycss2.parse_stylesheet(html.unescape(_NOT_RULES.sub("", text)), skip_comments=True)


def _rules(nodes: Iterable[Any]) -> Iterator[_Rule]:
    for node in nodes:
        if node.type == "qualified-rule":
            if declarations := declarations_of(tinycss2.parse_blocks_contents(node.content)):
                yield _Rule(tinycss2.serialize(node.prelude), declarations)
        elif node.type == "at-rule" and node.content and _is_in_force(node.lower_at_keyword, node.prelude):
            yield from _rules(tinycss2.parse_rule_list(node.content))


def _is_in_force(at_rule: str, prelude: list[Any]) -> bool:
    if at_rule == "supports":
        return "not" not in map(value_of, prelude)
    return at_rule == "layer" or (at_rule == "media" and _applies(prelude))


def _applies(media: list[Any]) -> bool:
    """Whether a list of media queries takes in a printed page."""
    queries: list[list[Any]] = [[]]
    for token in significant(media):
        if token == ",":
            queries.append([])
        else:
            queries[-1].append(token)
    return any(all(map(_holds, query)) != ("not" in map(value_of, query)) for query in queries)


def _holds(term: Any) -> bool:
    if term.type != "() block":
        return value_of(term) in ("print", "all", "only", "and", "not")
    match [value_of(token) or getattr(token, "value", "") for token in significant(term.content)]:
        case ["min-width", ":", Length() as width] | ["width", ">", *_, Length() as width]:
            return width.pixels(DEFAULT_FONT_SIZE, 0) <= PAGE_WIDTH
        case ["max-width", ":", Length() as width] | ["width", "<", *_, Length() as width]:
            return width.pixels(DEFAULT_FONT_SIZE, 0) >= PAGE_WIDTH
    return False


class _InTree(ElementWrapper):  # type: ignore[misc]
    @property
    def previous_siblings(self) -> Iterator[ElementWrapper]:
        """The library would keep a list of them for each element, which takes quadratic memory."""
        element = self
        while (element := element.previous) is not None:
            yield element


class _Tree:
    """A parser target that keeps the elements. The parser's own tree drops those that are too deep."""

    def __init__(self) -> None:
        self.top = Element("")
        self._open = [self.top]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        parent = self._open[min(len(self._open) - 1, _DEEPEST)]
        self._open.append(SubElement(parent, tag, dict(attributes) if attributes else {}))

    def end(self, tag: str) -> None:
        self._open.pop()

    def data(self, text: str) -> None:
        self._open[-1].text = text  # For :empty.

    def close(self) -> None:
        pass
