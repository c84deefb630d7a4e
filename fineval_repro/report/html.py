"""report.html: the sections of every other format, with the segments as a chart and a table of all cases."""

from itertools import groupby

from fineval_repro.analysis.measures import MEASURES
from fineval_repro.records.manifest import PublicExport
from fineval_repro.records.results import Results
from fineval_repro.records.summary import Summary
from fineval_repro.report.case_data import Prose, case_data
from fineval_repro.report.cells import figure_cell
from fineval_repro.report.document import Row
from fineval_repro.report.pages import render_page
from fineval_repro.report.provenance import overview, provenance_sections
from fineval_repro.report.sections import headline_segments, summary_sections


def report_page(results: Results, summary: Summary, export: PublicExport, prose: Prose) -> str:
    return render_page(
        "report",
        export=export,
        overview=overview(results, summary),
        is_private=prose.answers is not None,
        targets=[target.name for target in summary.targets],
        chart=_chart(summary),
        sections=summary_sections(summary),
        data=case_data(results, summary, prose),
        provenance=provenance_sections(results, summary, export),
    )


def _chart(summary: Summary) -> list[tuple[str | None, list[Row]]]:
    """The headline measure's rows, label by label. The total's label is None."""
    measure = MEASURES[summary.headline]
    return [
        (
            label,
            [
                Row(
                    segment.value or segment.name,
                    [figure_cell(figures.get(measure.name), measure) for figures in segment.figures.values()],
                    is_minor=is_minor,
                )
                for segment, is_minor in segments
            ],
        )
        for label, segments in groupby(headline_segments(summary, measure), lambda each: each[0].label)
    ]
