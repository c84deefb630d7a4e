"""What a report says, apart from how it is drawn. Every string is plain text: renderers must escape it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fineval_repro.analysis.measures import Measure
from fineval_repro.format.summary import Agreement, Difference, Figure
from fineval_repro.messages import dollars


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Quieter than the text: the count, the interval."""
    figure: Figure | None = None
    change: Difference | None = None
    """Both are for renderers that draw them."""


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
    layout: Literal["figures", "bars", "changes", "prose"] = "figures"
    """For a page: `bars` and `changes` give room to the column with the bars, and `prose` has long texts."""


@dataclass(frozen=True)
class Dot:
    label: str
    title: str
    across: float
    """From 0 to 1."""
    figure: Figure


@dataclass(frozen=True)
class Plot:
    """A share against an amount. Only a page draws it, so a grid must hold the same figures."""

    title: str
    most: str
    """The amount at the right edge."""
    dots: Sequence[Dot]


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
    fields: Sequence[tuple[str, str]] = ()
    """Labelled texts, which may have several lines. An empty one is left out."""
    plots: Sequence[Plot] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.findings or self.commands or self.fields or any(grid.rows for grid in self.grids))


NO_DATA = Cell("-")


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for not all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def amount(value: float, measure: Measure) -> str:
    if measure.is_proportion:
        return percent(value)
    if measure.unit == "usd":
        return dollars(value)
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number} ms" if measure.unit == "ms" else number


def figure_cell(figure: Figure | None, measure: Measure) -> Cell:
    if figure is None:
        return NO_DATA
    if figure.value is None:
        return Cell("no answers")
    if measure.unit == "usd":
        detail = f"n={figure.n:,}, in all {amount(figure.total, measure)}"
    elif measure.unit == "rate":
        detail = f"{round(figure.total, 1):,.10g}/{figure.n:,}"
    else:
        detail = f"n={figure.n:,}"
    return Cell(amount(figure.value, measure), f"{detail} {interval(figure)}".rstrip(), figure)


def interval(figure: Figure) -> str:
    if figure.low is None or figure.high is None:
        return ""
    return f"({figure.low * 100:.0f}-{figure.high * 100:.0f})"


def share_cell(figure: Figure | None) -> Cell:
    if figure is None or figure.value is None:
        return NO_DATA
    return Cell(percent(figure.value), f"n={figure.n:,} {interval(figure)}", figure)


def difference_cell(difference: Difference, *, is_in_points: bool = True) -> Cell:
    if not is_in_points:
        return Cell(f"{difference.value:+.3g}", f"({difference.low:+.3g} to {difference.high:+.3g})")
    reach = f"({difference.low * 100:+.0f} to {difference.high * 100:+.0f})"
    return Cell(f"{difference.value * 100:+.1f}", reach, change=difference)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_clause(p: float) -> str:
    return f"p {'< 0.001' if p < 0.001 else '= ' + p_value(p)}"


def agreement_cell(found: Agreement) -> Cell:
    if not found.n:
        return NO_DATA
    kappa = "undefined" if found.kappa is None else f"{found.kappa:.2f}"
    return Cell(percent(found.agreed / found.n), f"{found.agreed:,}/{found.n:,}, kappa {kappa}")
