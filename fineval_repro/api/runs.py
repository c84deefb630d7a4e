"""Reading archived runs: reports, comparisons and history. Each archive is audited first."""

from contextlib import suppress
from pathlib import Path

from fineval_repro import __version__
from fineval_repro.analysis.comparison import Comparison, compare_runs
from fineval_repro.analysis.history import History, Unreadable, calls_id, timelines
from fineval_repro.analysis.measures import unknown_measure
from fineval_repro.audit.verify import intact_digest, open_archive, reopen_archive
from fineval_repro.cores import map_in_processes
from fineval_repro.errors import FinevalError, InputError
from fineval_repro.files import archive_order, write_file
from fineval_repro.format.run import Archive
from fineval_repro.store import Store

# Fewer archives than this do not repay starting a process for them.
_ARCHIVES_PER_PROCESS = 8


def report(archive: Path, out: Path, *, private: bool = False) -> list[Path]:
    """Draw the archive's pages into `out`. A private report adds the withheld text, from the store."""
    from fineval_repro.publish.pages import redraw

    return redraw(archive, out, Store.from_environment() if private else None)


def compare(
    base: Path, other: Path, *, common: bool = False, targets: tuple[str, str] | None = None
) -> Comparison:
    return compare_runs(open_archive(base), open_archive(other), common=common, targets=targets)


def history(folder: Path, measure: str | None = None) -> History:
    """Of every archive in the folder. One that does not verify is named and gives no figure."""
    if measure and (problem := unknown_measure(measure)):
        raise InputError(f"--measure: {problem}.", hint="docs/results.md lists the measures.")
    paths = [p for p in sorted(folder.glob("[!.]*")) if p.is_dir() or p.suffix == ".zip"]
    if not paths:
        raise InputError(f"There is no archive in {folder}.", hint="Each `dvc repro` writes one into runs/.")
    audits = list(map_in_processes(_audited, paths, len(paths) // _ARCHIVES_PER_PROCESS))
    archives: list[tuple[Archive, str]] = [
        (reopen_archive(path, audit[0]), audit[1])
        for path, audit in zip(paths, audits, strict=True)
        if isinstance(audit, tuple)
    ]
    return History(
        timelines=timelines(archives, archive_order(folder.resolve().parent), measure),
        unreadable=tuple(audit for audit in audits if isinstance(audit, Unreadable)),
    )


def _audited(path: Path) -> tuple[str, str] | Unreadable:
    """Its digest and the name of its calls. Every byte is hashed every time, and the rest is done once."""
    remembered = Store.from_environment().root / "cache" / "audits" / __version__
    with suppress(FinevalError, OSError):
        digest = intact_digest(path)
        return digest, (remembered / digest).read_text()
    try:
        archive = open_archive(path)
    except FinevalError as error:
        return Unreadable(path=ascii(path.name)[1:-1], reason=next(iter(error.problems), error.message))
    calls = calls_id(archive)
    with suppress(OSError):
        write_file(
            Store.from_environment().place("cache", "audits", __version__, archive.digest), calls.encode()
        )
    return archive.digest, calls
