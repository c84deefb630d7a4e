"""Sections as Markdown: an archive's summary.md."""

import re
from collections.abc import Iterator

from fineval_repro.format.manifest import PublicExport
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Summary
from fineval_repro.report.document import Grid, Section
from fineval_repro.report.provenance import overview, provenance_sections
from fineval_repro.report.sections import summary_sections

# Inline markup, and what viewers turn into links, mentions, emoji or formulas.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
_BLOCK_START = re.compile(r"^(\d*)([-+.)])(?=\s)")


def summary_page(run: Run, summary: Summary, export: PublicExport) -> str:
    sections = [*summary_sections(summary), *provenance_sections(run, summary, export)]
    blocks = [f"# {escape(export.name)}", escape(overview(run, summary))]
    blocks += [block for section in sections for block in _blocks(section)]
    return "\n\n".join(blocks) + "\n"


def escape(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text.strip()))


def _blocks(section: Section) -> Iterator[str]:
    yield f"## {escape(section.title)}"
    if section.explanation:
        yield escape(section.explanation)
    for grid in section.grids:
        if grid.rows and grid.caption:
            yield f"### {escape(grid.caption)}"
        if grid.rows:
            yield _table(grid)
    if section.findings:
        yield "\n".join(f"- {escape(finding)}" for finding in section.findings)
    if section.commands:
        yield "\n".join(f"    {command}" for command in section.commands)


def _table(grid: Grid) -> str:
    lines = [[escape(text) for text in (grid.heading, *grid.columns)], ["---"] * (len(grid.columns) + 1)]
    for row in grid.rows:
        texts = [escape(row.heading), *(escape(f"{cell.text} {cell.detail}") for cell in row.cells)]
        lines.append([f"**{text}**" for text in texts] if row.is_total else texts)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
