"""What a report says, apart from how it is drawn. Every string is plain text: renderers must escape it."""

from collections.abc import Sequence
from dataclasses import dataclass

from fineval_repro.records.summary import Figure


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Quieter than the text: the count, the interval."""
    figure: Figure | None = None
    """For renderers that draw it."""


@dataclass(frozen=True)
class Row:
    heading: str
    cells: Sequence[Cell]
    is_total: bool = False
    is_minor: bool = False
    """Left out where space is short, as on a terminal."""


@dataclass(frozen=True)
class Grid:
    heading: str
    """Above the rows' headings."""
    columns: Sequence[str]
    rows: Sequence[Row]
    caption: str = ""
    is_minor: bool = False
    minor_rows: str = ""
    """What to call the minor rows where they are left out. If empty, they go without a word."""


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    grids: Sequence[Grid] = ()
    findings: Sequence[str] = ()
    """Sentences about this run, after the grids."""
    explanation: str = ""
    """How to read the section. Left out on a terminal."""
    commands: Sequence[str] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.findings or self.commands or any(grid.rows for grid in self.grids))
