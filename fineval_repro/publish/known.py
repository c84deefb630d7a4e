"""Opening archives in daily work. Every byte is hashed every time, and the rest of an audit is done once."""

from contextlib import suppress
from pathlib import Path

from fineval_repro import __version__
from fineval_repro.audit.verify import intact_digest, open_archive, reopen_archive
from fineval_repro.errors import FinevalError, StoreError
from fineval_repro.format.run import Archive
from fineval_repro.store import Store
from fineval_repro.store.runs import with_originals


def audit_note(store: Store, digest: str) -> Path:
    """It is there once the archive with this digest has passed."""
    return store.root / "cache" / "audits" / __version__ / digest


def open_known(path: Path, store: Store) -> Archive:
    with suppress(FinevalError):
        if audit_note(store, digest := intact_digest(path)).exists():
            return reopen_archive(path, digest)
    archive = open_archive(path)
    with suppress(OSError):
        store.place(str(audit_note(store, archive.digest))).touch()
    return archive


def open_with_text(path: Path, store: Store) -> Archive:
    """With its withheld files too, if the store has them."""
    archive = open_known(path, store)
    try:
        return with_originals(archive, store)
    except StoreError:
        return archive
