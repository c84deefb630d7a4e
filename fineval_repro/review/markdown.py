"""An answer's Markdown as a tree of plain elements, with no attributes: so no link, image or script.

A grader must see each figure as it was written. Whatever could be a sign or an operator therefore stays
text: a list's own markers, `>`, a single `#`, and the stars of `2*3*4`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from fineval_repro.corpus.library import skeleton


class Element(NamedTuple):
    tag: str
    children: "list[Element | str]"


_BLOCKS = MarkdownIt("zero").enable(["table", "list", "heading", "fence"])
# The library's inline rules take any two stars for emphasis. These must stand apart from their neighbours.
_STYLED = re.compile(
    r"(?<!\S)(?:\*\*(?P<strong>[^\s*][^*\n]*)(?<!\s)\*\*|\*(?P<em>[^\s*\d][^*\n\d]*)(?<!\s)\*"
    r"|`(?P<code>[^`\n]+)`)(?=[.,:;!?]*(?:\s|$))"
)


def rendered(text: str) -> list[Element | str]:
    """The text as it is, if rendering would lose any of it, as it does the surplus cells of a table's row."""
    nodes = _children(SyntaxTreeNode(_BLOCKS.parse(text)))
    return nodes if skeleton("".join(map(_text, nodes))) == skeleton(text) else [text]


def _children(parent: SyntaxTreeNode) -> list[Element | str]:
    return [part for node in parent.children for part in _parts(node)]


def _parts(node: SyntaxTreeNode) -> Iterator[Element | str]:
    if node.type == "inline":
        yield from _styled(node.content)
    elif node.type == "fence":
        yield Element("pre", [f"{node.info}\n{node.content}".strip("\n")])
    elif node.type == "list_item":
        yield Element("li", [Element("span", [node.info + node.markup]), Element("div", _children(node))])
    elif node.type == "heading":
        yield Element("h4", ["# ", *_children(node)] if node.markup == "#" else _children(node))
    else:
        yield Element(node.tag, _children(node))


def _styled(text: str) -> Iterator[Element | str]:
    done = 0
    for found in _STYLED.finditer(text):
        tag = str(found.lastgroup)
        yield from (text[done : found.start()], Element(tag, [found[tag]]))
        done = found.end()
    yield text[done:]


def _text(node: Element | str) -> str:
    return node if isinstance(node, str) else "".join(map(_text, node.children))
