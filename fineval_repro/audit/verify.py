"""The audit. It reads the archive and what the auditor brings, and reaches nothing else.

The checks are numbered as in findings.Check, the output and docs/auditing.md. Each goes as far as the
ones before it allow. Each is imported when it is reached, since importing the models takes longer than
hashing thousands of files.
"""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from fineval_repro.audit.containers import Container, Folder
from fineval_repro.audit.files import SHA256, Files, check_files
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.origin import check_origin, read_public_key
from fineval_repro.audit.records import Archive
from fineval_repro.errors import InputError

if TYPE_CHECKING:
    from fineval_repro.audit.records import Archive


def verify(
    path: Path,
    *,
    key: Path | None = None,
    digest: str | None = None,
    openings: Path | None = None,
    nonce: str | None = None,
    sample: int | None = None,
    originals: bool = False,
) -> Audit:
    """What is wrong with the archive is in the result. An error means that it could not be checked."""
    if nonce is not None and (digest is None or openings is None):
        raise InputError(
            "--nonce needs --openings, and the --digest that you noted before you sent the nonce.",
            hint="A publisher who knows the nonce first can remake the archive until the sample suits.",
        )
    if sample is not None and nonce is None:
        raise InputError("--sample is the size of a nonce's sample.", hint="Give --nonce too.")
    public_key = read_public_key(key, path) if key else None
    noted = None if digest is None else _plain_digest(digest)

    audit = Audit()
    with _open(path) as container:
        # 1. Paths are safe. 2. Every file is listed and unchanged.
        files = check_files(container, audit)
        if audit.level == "full" and files.listed:
            audit.archive = _check_records(files, audit)
        # 9. It is the archive that was sealed or noted.
        check_origin(files, public_key, noted, audit)

    if audit.level == "bytes" and (openings or originals):
        raise InputError(f"{path} is not a fineval-repro archive, so it has no openings or originals.")
    # Both take published rows by their place, which check 7 vouches for.
    if (archive := audit.archive) and not (archive.published and audit.failures[Check.ROWS]):
        # 10. Openings match their commitments and scores.
        if openings:
            from fineval_repro.audit.openings import check_openings

            check_openings(archive, openings, nonce, sample, audit)
        # 11. The originals are intact and score the same.
        if originals:
            from fineval_repro.audit.openings import check_originals
            from fineval_repro.store import Store

            check_originals(archive, Store.from_environment(), audit)
    _note_what_is_left(files, audit)
    return audit


def _check_records(files: Files, audit: Audit) -> "Archive | None":
    from fineval_repro.audit.manifests import check_chain, check_inventories
    from fineval_repro.audit.records import Archive, read_contents
    from fineval_repro.audit.rows import check_roster, check_rows, check_summary
    from fineval_repro.format.queries import QUERY_COMMITMENTS
    from fineval_repro.format.run import gather_results

    # 4. Records match their schemas. This reads them, so it comes before 3.
    contents = read_contents(files, audit)
    # 3. Export changed nothing and withheld only what it says.
    check_inventories(files.listed, contents, audit)
    # 5. Stage digests form one chain.
    check_chain(files.listed, contents, audit)
    if not contents.has_all_rows:
        return None
    # 6. Each roster entry has one capture and one score.
    check_roster(contents, audit)
    if audit.failures[Check.ROSTER]:
        return None
    # 7. Rows agree with each other.
    check_rows(contents, audit)
    # 8. The summary follows from the rows.
    results = gather_results(contents.manifests, contents.rows)
    summary = check_summary(results, contents.summary, audit)
    if summary is None or contents.export is None or audit.digest is None:
        return None
    questions = contents.rows(QUERY_COMMITMENTS)
    return Archive(
        contents.published,
        audit.digest,
        contents.export,
        results,
        summary,
        questions,
        contents.manifest_bytes,
    )


def _note_what_is_left(files: Files, audit: Audit) -> None:
    note = audit.not_checked.append
    if audit.level == "bytes":
        note("only bytes were checked: this is not a fineval-repro archive, so no figure was recomputed")
        return
    if audit.archive is None:
        note("the result: the findings above keep it from being recomputed")
        return
    from fineval_repro.audit.manifests import PAGES

    if audit.scored_again < (calls := len(audit.archive.results.scores)):
        note(f"{audit.scored_again:,} of {calls:,} answers scored again; other verdicts are taken as given")
    if Check.ORIGINALS not in audit.ran:
        if audit.scored_again:
            note("quotes_found and retrieval in the opened scores: they need the documents")
        note(f"the {len(audit.archive.export.withheld)} withheld files: only their hashes are here")
    if pages := " and ".join(page for page in PAGES if page in files.listed):
        note(f"{pages}: checked by hash only; `fineval-repro report` draws the pages again from the rows")
    note("that a target really gave these answers, that no other run was discarded, and when it was made")


def _open(path: Path) -> AbstractContextManager[Container]:
    if path.is_dir():
        return nullcontext(Folder(path))
    if not path.is_file():
        raise InputError(f"There is no folder or zip at {path}.", hint="Give an archive, such as runs/<id>.")
    from fineval_repro.audit.containers import open_zip

    return open_zip(path)


def _plain_digest(text: str) -> str:
    digest = text.strip().lower().removeprefix("sha256:")
    if not SHA256.fullmatch(digest):
        raise InputError(f"The digest {text!r} is not 64 hexadecimal digits.", hint="Give the whole SHA-256.")
    return digest


__all__ = ["Archive", "open_archive"]


def open_archive(path: Path) -> Archive:
    """A folder or zip that has passed every check that needs no key, opening or store."""
    audit = verify(path)
    if audit.level == "bytes":
        raise InputError(f"{path} is not a fineval-repro archive.", hint="Archives are the folders in runs/.")
    audit.require_ok(f"The archive {path} does not verify.")
    assert audit.archive is not None  # Whatever keeps it from being built is a finding.
    return audit.archive
