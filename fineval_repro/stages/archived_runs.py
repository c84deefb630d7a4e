"""Opening an archive as a run to compare with."""

from pathlib import Path

from fineval_repro.analysis.run import Run, answer_hashes
from fineval_repro.audit.opening import open_archive
from fineval_repro.records.answers import ANSWER_HASHES


def open_run(path: Path) -> Run:
    archive = open_archive(path)
    return Run(archive.export.archive_id, archive.results, answer_hashes(archive.openings(ANSWER_HASHES)))
