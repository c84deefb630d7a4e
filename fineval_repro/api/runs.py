"""Opening archives, through the audit, to compare them or follow them over time."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from fineval_repro import __version__
from fineval_repro.analysis.history import Entry, History, Unreadable, entry, timelines
from fineval_repro.analysis.measures import unknown_measure
from fineval_repro.analysis.run import Run
from fineval_repro.audit.containers import Folder
from fineval_repro.audit.files import check_files
from fineval_repro.audit.findings import Audit
from fineval_repro.audit.verify import open_archive
from fineval_repro.cores import map_in_processes
from fineval_repro.errors import FinevalError, InputError
from fineval_repro.files import write_file
from fineval_repro.format.calls import ANSWER_HASHES
from fineval_repro.store import Store

# Fewer archives than this do not repay starting a process for them.
_ARCHIVES_PER_PROCESS = 8


def open_run(path: Path) -> Run:
    archive = open_archive(path)
    run = Run(archive.export.archive_id, archive.results)
    run.add_answers(archive.openings(ANSWER_HASHES))
    return run


def read_history(folder: Path, measure: str | None = None) -> History:
    """Of every archive in the folder. One that does not verify is named and gives no figure."""
    if measure and (problem := unknown_measure(measure)):
        raise InputError(f"--measure: {problem}.", hint="docs/results.md lists the measures.")
    paths = [p for p in sorted(folder.glob("[!.]*")) if p.is_dir() or p.suffix == ".zip"]
    if not paths:
        raise InputError(f"There is no archive in {folder}.", hint="Each `dvc repro` writes one into runs/.")
    read = partial(_read_entry, measure=measure)
    found = list(map_in_processes(read, paths, len(paths) // _ARCHIVES_PER_PROCESS))
    return History(
        timelines=timelines(each for each in found if isinstance(each, Entry)),
        unreadable=tuple(each for each in found if isinstance(each, Unreadable)),
    )


def _read_entry(path: Path, measure: str | None) -> Entry | Unreadable:
    """Every byte is hashed every time. What the audit found in those very bytes is remembered."""
    with suppress(FinevalError, OSError, ValidationError):
        if digest := _intact_digest(path):
            return Entry.model_validate_json(_remembered(digest, measure).read_bytes())
    try:
        archive = open_archive(path)
    except FinevalError as error:
        return Unreadable(path=ascii(path.name)[1:-1], reason=next(iter(error.problems), error.message))
    found = entry(archive.results, archive.summary, archive.export, archive.digest, measure)
    with suppress(OSError):
        write_file(_remembered(archive.digest, measure), found.as_line())
    return found


def _intact_digest(path: Path) -> str | None:
    if not path.is_dir():
        return None
    audit = Audit()
    check_files(Folder(path), audit)
    return audit.digest if audit.ok else None


def _remembered(digest: str, measure: str | None) -> Path:
    return Store.from_environment().place(
        "cache", "history", f"{digest}-{measure or 'headline'}-{__version__}"
    )
