"""The sections of a run's report above its cases, in the order in which they should be read."""

from fineval_repro.analysis.ranking import ranking
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Summary
from fineval_repro.report.document import Section
from fineval_repro.report.glance import glance_section
from fineval_repro.report.imported import imported_sections
from fineval_repro.report.preferences import preferences_section
from fineval_repro.report.ranking import ranking_section
from fineval_repro.report.sections import summary_sections


def result_sections(run: Run, summary: Summary, gates: str | None = None) -> list[Section]:
    """`gates` says how those went, which only the run's project knows."""
    standings = ranking(run, summary)
    sections = [
        glance_section(run, summary, standings, gates),
        ranking_section(standings, summary),
        *summary_sections(summary),
        preferences_section(run),
        *imported_sections(run),
    ]
    return [section for section in sections if not section.is_empty]
