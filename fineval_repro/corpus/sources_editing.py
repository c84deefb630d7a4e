"""Changing a sources file in place. Text is spliced in, so its comments, order and layout stay."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

Fields = Mapping[str, Any]


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, changes: Mapping[int, Fields], additions: Sequence[Fields]) -> str:
    """`changes` sets fields of the entries at those places in the list; `additions` are new entries."""
    line_end = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n") + "\n"
    top = cast(MappingNode, yaml.compose(text, Loader=yaml.CBaseLoader))
    key, documents = _pairs(top)["documents"]
    splices = [s for at, fields in changes.items() for s in _set(text, documents.value[at], fields)]
    if additions:
        splices += _append(text, top, key, documents, additions)
    parts, done = [], 0
    for splice in sorted(splices, key=lambda splice: splice.start):
        parts += [text[done : splice.start], splice.text]
        done = splice.end
    return "".join([*parts, text[done:]]).replace("\n", line_end)


def _set(text: str, entry: MappingNode, fields: Fields) -> Iterator[_Splice]:
    pairs, indent = _pairs(entry), entry.value[0][0].start_mark.column
    for name, value in fields.items():
        field = _flow({name: value})[1:-1] if entry.flow_style else _block({name: value}, indent)
        if name in pairs:
            yield _Splice(pairs[name][0].start_mark.index, pairs[name][1].end_mark.index, field.lstrip())
        elif entry.flow_style:
            yield _insert(_end(entry.value[-1][1]), f", {field}")
        else:
            yield _insert(_end_of_line(text, entry), f"\n{field}")


def _append(
    text: str, top: MappingNode, key: Node, documents: Node, entries: Sequence[Fields]
) -> list[_Splice]:
    is_filled = isinstance(documents, SequenceNode) and bool(documents.value)
    if top.flow_style or (is_filled and getattr(documents, "flow_style", False)):
        listed = ",".join(f"\n    {_flow(entry)}" for entry in entries)
        if is_filled:
            return [_insert(_end(documents.value[-1]), f",{listed}")]
        return [_Splice(key.end_mark.index, documents.end_mark.index, f": [{listed}\n]")]
    dash = documents.start_mark.column if is_filled else key.start_mark.column + 2
    listed = "".join(f"\n{' ' * dash}- {_block(entry, dash + 2).lstrip()}" for entry in entries)
    emptied = [] if is_filled else [_Splice(key.end_mark.index, documents.end_mark.index, ":")]
    return [*emptied, _insert(_end_of_line(text, documents), listed)]


def _pairs(mapping: MappingNode) -> dict[str, tuple[Node, Node]]:
    return {key.value: (key, value) for key, value in mapping.value}


def _insert(at: int, text: str) -> _Splice:
    return _Splice(at, at, text)


def _end(node: Node) -> int:
    """Where its last character is. A block's own end mark lies past the comments that follow it."""
    if isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
        return int(node.end_mark.index)
    children = (
        [child for pair in node.value for child in pair] if isinstance(node, MappingNode) else node.value
    )
    return max(map(_end, children))


def _end_of_line(text: str, node: Node) -> int:
    return text.index("\n", _end(node) - 1)


def _flow(fields: Fields) -> str:
    return json.dumps(fields, default=str, ensure_ascii=False)


def _block(fields: Fields, indent: int) -> str:
    # Field by field, or a date that stands twice would be written as an alias.
    lines = "".join(
        yaml.dump({name: value}, Dumper=yaml.CSafeDumper, allow_unicode=True, width=10**6)
        for name, value in fields.items()
    )
    return textwrap.indent(lines, " " * indent).rstrip("\n")
