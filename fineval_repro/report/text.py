"""Sections as terminal text and as Markdown. Nothing in a label is read as markup or steers a terminal."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rich.cells import cell_len

from fineval_repro.format.manifest import PublicExport
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Summary
from fineval_repro.messages import printable
from fineval_repro.report.contents import result_sections
from fineval_repro.report.document import Cell, Grid, Row, Section
from fineval_repro.report.provenance import overview, provenance_sections, revisions
from fineval_repro.report.sections import summary_sections

NARROWEST, WIDEST = 80, 100
_LONGEST_HEADING = 40
_MOST_ROWS_IN_BRIEF = 40
_INDENT = _GAP = "  "


def print_summary(summary: Summary) -> None:
    print_sections(summary_sections(summary))


def print_sections(sections: Iterable[Section], *, in_full: bool = False) -> None:
    print(as_text(sections, in_full=in_full, bold=sys.stdout.isatty()), flush=True)


def as_text(sections: Iterable[Section], *, in_full: bool = False, bold: bool = False) -> str:
    """Minor rows and grids are left out unless `in_full`."""
    width = min(max(shutil.get_terminal_size((WIDEST, 0)).columns, NARROWEST), WIDEST)
    lines = []
    for section in sections:
        title = printable(section.title)
        lines += ["", f"\x1b[1m{title}\x1b[0m" if bold else title]
        grids = [grid for grid in section.grids if _shown(grid, in_full)]
        for place, grid in enumerate(grids):
            lines += [*([""] if place else []), *_grid_lines(grid, width, in_full)]
        lines += _field_lines([field for field in section.fields if field[1]], width)
        for finding in section.findings:
            lines += _wrapped(finding, width)
        # Never wrapped, so that they can be copied.
        lines += [_INDENT + printable(command) for command in section.commands]
    return "\n".join(lines)


def _field_lines(fields: Sequence[tuple[str, str]], width: int) -> Iterator[str]:
    labels = _padded([_shortened(label) for label, _ in fields]) if fields else []
    for label, (_, text) in zip(labels, fields, strict=True):
        margin = _INDENT + label + _GAP
        for paragraph in text.expandtabs().splitlines():
            for line in textwrap.wrap(
                printable(paragraph), width - cell_len(margin), break_on_hyphens=False
            ) or [""]:
                yield (margin + line).rstrip()
                margin = " " * cell_len(margin)


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(
        printable(text), width, initial_indent=_INDENT, subsequent_indent=_INDENT * 2, break_on_hyphens=False
    )


def _shown(grid: Grid, in_full: bool) -> list[Row]:
    return [row for row in grid.rows if in_full or not (grid.is_minor or row.is_minor)]


def _grid_lines(grid: Grid, width: int, in_full: bool) -> Iterator[str]:
    rows = _shown(grid, in_full)
    headings = _padded([_shortened(text) for text in (grid.heading, *(row.heading for row in rows))])
    columns = [_column(title, [row.cells[place] for row in rows]) for place, title in enumerate(grid.columns)]
    yield from _wrapped(grid.caption, width)
    for block in _side_by_side(columns, width - cell_len(_INDENT + headings[0])):
        for line in zip(headings, *block, strict=True):
            yield (_INDENT + _GAP.join(line)).rstrip()
    if grid.minor_rows and len(rows) < len(grid.rows):
        yield f"{_INDENT}({grid.minor_rows} not shown: {len(grid.rows) - len(rows):,})"


def _column(title: str, cells: Sequence[Cell]) -> list[str]:
    """Figures are set flush right, with their details after them; words are set flush left."""
    texts = [printable(cell.text) for cell in cells]
    figures = [text for text in texts if not text[:1].isalpha()]
    widest = max(map(cell_len, figures), default=0)
    lines = [f"{text:>{widest}} {printable(cell.detail)}" for text, cell in zip(texts, cells, strict=True)]
    return _padded([_shortened(title), *(line.rstrip() for line in lines)])


def _side_by_side(columns: Sequence[list[str]], room: int) -> Iterator[list[list[str]]]:
    """As many columns at a time as fit."""
    block: list[list[str]] = []
    for column in columns:
        if block and sum(cell_len(_GAP + each[0]) for each in (*block, column)) > room:
            yield block
            block = []
        block.append(column)
    yield block


def _padded(texts: Sequence[str]) -> list[str]:
    widest = max(map(cell_len, texts))
    return [text + " " * (widest - cell_len(text)) for text in texts]


def _shortened(text: str) -> str:
    """The middle goes, since names often differ only at the end."""
    text = printable(text)
    if cell_len(text) <= _LONGEST_HEADING:
        return text
    keep = (_LONGEST_HEADING - 3) // 2 // (2 if cell_len(text) > len(text) else 1)
    return f"{text[:keep]}...{text[-keep:]}"


# Inline markup, and what viewers turn into links, mentions, emoji or formulas.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
_BLOCK_START = re.compile(r"^(\d*)([-+.)])(?=\s)")


def summary_page(run: Run, summary: Summary, export: PublicExport) -> str:
    sections = [*result_sections(run, summary), *provenance_sections(run, summary, export)]
    blocks = [f"# {escape(export.name)}", escape(overview(run, summary)), *map(escape, revisions(run))]
    blocks += [block for section in sections for block in _blocks(section)]
    return "\n\n".join(blocks) + "\n"


def as_markdown(sections: Iterable[Section]) -> str:
    """In brief, with each section's findings before its tables."""
    blocks: list[str] = []
    for section in sections:
        blocks += _blocks(replace(section, grids=(), explanation=""), "###")
        grids = [replace(grid, rows=_first(_shown(grid, in_full=False))) for grid in section.grids]
        if tables := [_table(grid) for grid in grids if grid.rows]:
            blocks += ["<details><summary>Figures</summary>", *tables, "</details>"]
    return "\n\n".join(blocks) + "\n"


def escape(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text.strip()))


def _first(rows: Sequence[Row]) -> list[Row]:
    return [row for place, row in enumerate(rows) if place < _MOST_ROWS_IN_BRIEF or row.is_total]


def _blocks(section: Section, level: str = "##") -> Iterator[str]:
    yield f"{level} {escape(section.title)}"
    if section.explanation:
        yield escape(section.explanation)
    # Before any list, which would take an indented line for a part of its last item.
    if section.commands:
        yield "\n".join(f"    {command}" for command in section.commands)
    if fields := [(label, " ".join(text.splitlines())) for label, text in section.fields if text]:
        yield "\n".join(f"- **{escape(label)}:** {escape(text)}" for label, text in fields)
    for grid in section.grids:
        if grid.rows and grid.caption:
            yield f"### {escape(grid.caption)}"
        if grid.rows:
            yield _table(grid)
    if section.findings:
        yield "\n".join(f"- {escape(finding)}" for finding in section.findings)


def _table(grid: Grid) -> str:
    lines = [[escape(text) for text in (grid.heading, *grid.columns)], ["---"] * (len(grid.columns) + 1)]
    for row in grid.rows:
        texts = [escape(row.heading), *(escape(f"{cell.text} {cell.detail}") for cell in row.cells)]
        lines.append([f"**{text}**" for text in texts] if row.is_total else texts)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
