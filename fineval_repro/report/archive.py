"""An archive's own two pages. `export` draws them, and `verify` draws them again."""

from functools import cache
from pathlib import Path

from fineval_repro import versions
from fineval_repro.format.hashing import fingerprint
from fineval_repro.format.manifest import PublicExport
from fineval_repro.format.names import REPORT, SUMMARY_PAGE
from fineval_repro.format.run import Run
from fineval_repro.format.summary import Summary
from fineval_repro.report.html import report_page
from fineval_repro.report.text import summary_page

_DRAWN_BY = (
    "analysis/*.py",
    "format/*.py",
    "messages.py",
    "report/*.py",
    "report/assets/*",
    "report/templates/*",
)


def draw_pages(run: Run, summary: Summary, export: PublicExport) -> dict[str, bytes]:
    return {
        SUMMARY_PAGE: summary_page(run, summary, export).encode(),
        REPORT: report_page(run, summary, export).encode(),
    }


@cache
def report_code() -> str:
    """A fingerprint of all that decides the pages' bytes. Unlike a version, nobody can forget to raise it."""
    package = Path(__file__).parents[1]
    paths = (path for pattern in _DRAWN_BY for path in sorted(package.glob(pattern)) if path.name[0] != ".")
    return fingerprint(
        [[path.read_text("utf-8") for path in paths], versions.libraries("jinja2", "markupsafe")]
    )
