"""Auditing from Python."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fineval_repro.api.results import Result, Shown
from fineval_repro.archives import find_archive
from fineval_repro.audit import findings
from fineval_repro.audit.verify import verify as run_audit
from fineval_repro.errors import InputError
from fineval_repro.report.document import Cell, Grid, Row, Section


class Audit(Shown, findings.Audit):
    """It is true if the archive verifies."""

    def __bool__(self) -> bool:
        return self.ok

    def sections(self) -> Iterator[Section]:
        rows = [Row(f"{row['check']}", [Cell(row["status"]), Cell(row["claim"])]) for row in self.rows()]
        told = [
            *map(str, [*self.findings, *self.unsettled.values()]),
            *(f"Not checked: {line}." for line in self.not_checked),
        ]
        yield Section(
            "audit", "Verified" if self.ok else "NOT VERIFIED", [Grid("Check", ["", ""], rows)], told
        )


def verify(run: Result | str | Path = "latest", **options: Any) -> Audit:
    """Takes the command's options: key, digest, openings, nonce, sample, originals and timestamp_root."""
    path = run.path if isinstance(run, Result) else find_archive(run)
    if path is None:
        raise InputError("A result of `evaluate` has no archive to verify.")
    files: dict[str, Any] = {
        name: Path(options[name]) for name in ("key", "openings", "timestamp_root") if options.get(name)
    }
    audit = Audit()
    vars(audit).update(vars(run_audit(path, **options | files)))
    return audit
