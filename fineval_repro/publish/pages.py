"""Drawing pages from archives, outside them."""

from pathlib import Path

from fineval_repro.analysis.comparison import Comparison
from fineval_repro.analysis.history import History
from fineval_repro.archives import FAILED, PASSED, Archives
from fineval_repro.errors import InputError
from fineval_repro.files import PARAMS, write_file
from fineval_repro.format.names import INVENTORY, REPORT, SUMMARY_PAGE
from fineval_repro.format.run import Run
from fineval_repro.publish.known import open_known
from fineval_repro.publish.private_files import write_private
from fineval_repro.report.history import history_page
from fineval_repro.report.html import comparison_page, report_page
from fineval_repro.report.spreadsheets import cases_csv, segments_csv
from fineval_repro.report.text import summary_page
from fineval_repro.store import Store
from fineval_repro.store.runs import with_originals


def redraw(path: Path, out: Path, store: Store | None) -> list[Path]:
    """With a store, the page and the table of cases are private: they show what the archive withholds."""
    _check_destination(out)
    archive = open_known(path, Store.from_environment())
    summary, export = archive.summary, archive.export
    shown = with_originals(archive, store) if store else archive
    gates = _gates(path, archive.name) if store else None
    private = {REPORT: report_page(shown, summary, export, gates).encode(), "cases.csv": cases_csv(shown)}
    public = {
        SUMMARY_PAGE: summary_page(archive, summary, export).encode(),
        "segments.csv": segments_csv(summary),
    }
    if store:
        _ignore_if_new(out)
    for name, data in (private | public).items():
        (write_private if store and name in private else write_file)(out / name, data)
    return [out / name for name in private | public]


def _gates(path: Path, name: str) -> str:
    """As the project beside the archive recorded them."""
    recorded = {entry.name: entry.gates for entry in Archives(path.resolve().parent).listed()}
    said = {
        PASSED: "No gate failed on this run.",
        FAILED: "FAILED. `fineval-repro repro` names the gates that fail.",
    }
    return said.get(recorded.get(name, ""), "They have not been judged on this run here.")


def draw_comparison(base: Run, other: Run, comparison: Comparison, out: Path) -> None:
    """The page is private if the comparison has the answers."""
    _check_destination(out)
    page, is_private = comparison_page(base, other, comparison).encode(), comparison.answers is not None
    if is_private:
        _ignore_if_new(out)
    (write_private if is_private else write_file)(out / "compare.html", page)


def _ignore_if_new(out: Path) -> None:
    if not out.exists():
        write_file(out / ".gitignore", b"*\n")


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
