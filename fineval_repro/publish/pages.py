"""Drawing pages from archives, outside them."""

from pathlib import Path

from fineval_repro.analysis.history import History
from fineval_repro.audit.verify import open_archive
from fineval_repro.errors import InputError
from fineval_repro.files import PARAMS, write_file
from fineval_repro.format.names import INVENTORY, REPORT, SUMMARY_PAGE
from fineval_repro.publish.private_files import write_private
from fineval_repro.report.history import history_page
from fineval_repro.report.html import report_page
from fineval_repro.report.spreadsheets import cases_csv, segments_csv
from fineval_repro.report.text import summary_page
from fineval_repro.store import Store
from fineval_repro.store.runs import with_originals


def redraw(path: Path, out: Path, store: Store | None) -> list[Path]:
    """With a store, the page and the table of cases are private: they show what the archive withholds."""
    _check_destination(out)
    archive = open_archive(path)
    summary, export = archive.summary, archive.export
    shown = with_originals(archive, store) if store else archive
    private = {REPORT: report_page(shown, summary, export).encode(), "cases.csv": cases_csv(shown)}
    public = {
        SUMMARY_PAGE: summary_page(archive, summary, export).encode(),
        "segments.csv": segments_csv(summary),
    }
    if store and not out.exists():
        write_file(out / ".gitignore", b"*\n")
    for name, data in (private | public).items():
        (write_private if store and name in private else write_file)(out / name, data)
    return [out / name for name in private | public]


def draw_history(history: History, last: int, out: Path) -> Path:
    _check_destination(out)
    write_file(out / "history.html", history_page(history, last).encode())
    return out / "history.html"


def _check_destination(out: Path) -> None:
    for folder in (out.resolve(), *out.resolve().parents):
        if (folder / INVENTORY).exists():
            raise InputError(f"{out} is in an archive, which is never changed.", hint="Choose another --out.")
        if folder.name == "runs" and _holds_archives(folder):
            raise InputError(
                f"{folder} holds only archives, and gets published.",
                hint="Choose another --out.",
            )


def _holds_archives(folder: Path) -> bool:
    return (folder.parent / PARAMS).exists() or any(folder.glob(f"*/{INVENTORY}"))
