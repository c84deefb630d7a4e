"""The one way to an archive's records: through the audit."""

from pathlib import Path

from fineval_repro.audit.contents import Archive
from fineval_repro.audit.verify import verify
from fineval_repro.errors import InputError

__all__ = ["Archive", "open_archive"]


def open_archive(path: Path) -> Archive:
    """A folder or zip that has passed every check that needs no key, opening or store."""
    audit = verify(path)
    if audit.level == "bytes":
        raise InputError(f"{path} is not a fineval-repro archive.", hint="Archives are the folders in runs/.")
    audit.require_ok(f"The archive {path} does not verify.")
    assert audit.archive is not None  # Whatever keeps it from being built is a finding.
    return audit.archive
