"""Self-contained HTML pages. Templates escape every value, and a page may run only its own script."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fineval_repro.analysis.comparison import Comparison
from fineval_repro.analysis.measures import MEASURES
from fineval_repro.format.manifest import PublicExport
from fineval_repro.format.run import Run
from fineval_repro.format.scores import REASONS
from fineval_repro.format.summary import Summary
from fineval_repro.report.case_table import case_data
from fineval_repro.report.comparison import comparison_sections, conclusions
from fineval_repro.report.contents import result_sections
from fineval_repro.report.document import Cell, Grid, Row, Section, figure_cell
from fineval_repro.report.flips import flip_sections
from fineval_repro.report.provenance import overview, provenance_sections, revisions
from fineval_repro.report.sections import headline_segments

_HERE = Path(__file__).parent
# As many as fit across a printed page.
_MOST_COLUMNS = 6


def render_page(name: str, **values: Any) -> str:
    """Fill templates/NAME.html, with the styles and assets/NAME.js, if there is one, inside it."""
    style = "".join(_asset(sheet) for sheet in ("base.css", "report.css"))
    script = _asset(f"{name}.js") if (_HERE / "assets" / f"{name}.js").exists() else ""
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _environment().get_template(f"{name}.html")
    return template.render(style=Markup(style), script=Markup(script), script_hash=script_hash, **values)


def fragment(sections: Iterable[Section]) -> str:
    """For a notebook, which brings its own styles."""
    return _environment().get_template("fragment.html").render(sections=sections)


def _asset(name: str) -> str:
    return (_HERE / "assets" / name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals["fitted"] = _fitted
    return environment


def _fitted(grid: Grid, rows: Sequence[Row]) -> list[Grid]:
    """These rows as tables that fit a page: turned on their side if that is narrower, and then split."""
    grid = replace(grid, rows=rows)
    if len(grid.columns) > max(_MOST_COLUMNS, len(rows)):
        turned = [Row(title, [row.cells[place] for row in rows]) for place, title in enumerate(grid.columns)]
        grid = replace(grid, heading="", columns=[row.heading for row in rows], rows=turned)
    return [
        replace(grid, columns=grid.columns[part], rows=[replace(r, cells=r.cells[part]) for r in grid.rows])
        for start in range(0, len(grid.columns), _MOST_COLUMNS)
        for part in [slice(start, start + _MOST_COLUMNS)]
    ]


def report_page(run: Run, summary: Summary, export: PublicExport, gates: str | None = None) -> str:
    return render_page(
        "report",
        export=export,
        overview=overview(run, summary),
        is_private=run.has(REASONS),
        targets=[target.name for target in summary.targets],
        chart=_chart(summary),
        sections=result_sections(run, summary, gates),
        revisions=list(revisions(run)),
        data=case_data(run, summary, is_private=run.has(REASONS)),
        provenance=provenance_sections(run, summary, export),
    )


def comparison_page(base: Run, other: Run, comparison: Comparison) -> str:
    totals = [(target.other, conclusions(target)[0]) for target in comparison.targets]
    glance = Section("glance", "At a glance", fields=totals)
    sections = [glance, *comparison_sections(comparison), *flip_sections(base, other, comparison)]
    return render_page(
        "comparison",
        is_private=comparison.answers is not None,
        sections=[replace(section, anchor=f"part-{place}") for place, section in enumerate(sections)],
    )


@dataclass(frozen=True)
class _Charted:
    name: str
    link: str | None
    """To its cases."""
    cases: int
    cells: Sequence[Cell]
    is_minor: bool


def _chart(summary: Summary) -> list[tuple[str | None, list[_Charted]]]:
    """The headline measure's segments, label by label. The total's label is None."""
    measure = MEASURES[summary.headline]
    return [
        (
            label,
            [
                _Charted(
                    segment.value or segment.name if label else "All cases",
                    label
                    and "#" + urlencode({"label": label, "value": segment.value or ""}, quote_via=quote),
                    segment.cases,
                    [figure_cell(figures.get(measure.name), measure) for figures in segment.figures.values()],
                    is_minor,
                )
                for segment, is_minor in segments
            ],
        )
        for label, segments in groupby(headline_segments(summary, measure), lambda each: each[0].label)
    ]
