"""The audit. It reads the archive and what the auditor brings, and reaches nothing else.

The checks are numbered as in findings.Check, the output and docs/auditing.md. Each goes as far as the
ones before it allow. Each is imported when it is reached, since importing the models takes longer than
hashing thousands of files.
"""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from fineval_repro.audit.containers import Container, open_container
from fineval_repro.audit.files import (
    Files,
    check_files,
    parse_inventory,
)
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.audit.origin import check_origin, check_stamp, plain_digest, read_public_key, read_roots
from fineval_repro.errors import InputError
from fineval_repro.format.names import INVENTORY, MANIFEST, PUBLIC_EXPORT, SUMMARY

if TYPE_CHECKING:
    from fineval_repro.format.run import Archive


def verify(
    path: Path,
    *,
    key: Path | None = None,
    digest: str | None = None,
    openings: Path | None = None,
    nonce: str | None = None,
    sample: int | None = None,
    originals: bool = False,
    timestamp_root: Path | None = None,
) -> Audit:
    """What is wrong with the archive is in the result. An error means that it could not be checked."""
    _check_options(key, digest, openings, nonce, sample, timestamp_root)
    public_key = read_public_key(key, path) if key else None
    roots = read_roots(timestamp_root, path) if timestamp_root else None
    noted = None if digest is None else plain_digest(digest)

    audit = Audit()
    with closing(open_container(path)) as container:
        files = _check_contents(container, audit)
        # 9. It is the archive that was sealed or noted.
        check_origin(files, public_key, noted, audit)
        stamped_at = (
            check_stamp(files, roots, audit) if roots and audit.status(Check.ORIGIN) == "ok" else None
        )

    if audit.level == "bytes" and (openings or originals or roots):
        raise InputError(f"{path} is not a fineval-repro archive, so it has no openings, originals or times.")
    # These take published rows by their place, which check 7 vouches for.
    if (archive := audit.archive) and not (archive.export.published and audit.failures[Check.ROWS]):
        from fineval_repro.audit.claims import check_pages, check_times

        _check_answers(archive, openings, nonce, sample, originals, audit)
        # 12. The pages are those that the rows give. Rows with a finding give none to hold them to.
        if not any(audit.failures[check] for check in Check if check <= Check.SUMMARY):
            check_pages(archive, audit)
        # 13. Times are in order and not in the future.
        check_times(archive, stamped_at, audit)
    _note_what_is_left(files, audit, is_stamped=stamped_at is not None)
    return audit


def _check_options(
    key: Path | None,
    digest: str | None,
    openings: Path | None,
    nonce: str | None,
    sample: int | None,
    root: Path | None,
) -> None:
    if nonce is not None and (digest is None or openings is None):
        raise InputError(
            "--nonce needs --openings, and the --digest that you noted before you sent the nonce.",
            hint="A publisher who knows the nonce first can remake the archive until the sample suits.",
        )
    if sample is not None and nonce is None:
        raise InputError("--sample is the size of a nonce's sample.", hint="Give --nonce too.")
    if root and not key:
        raise InputError(
            "--timestamp-root needs --key.",
            hint="The time stamp is of the seal's signature, and only the key ties that to this archive.",
        )


def _check_contents(container: Container, audit: Audit) -> Files:
    # 1. Paths are safe. 2. Every file is listed and unchanged.
    files = check_files(container, audit)
    if audit.level == "full" and files.listed:
        audit.archive = _check_records(files, audit)
    return files


def _check_answers(
    archive: "Archive",
    openings: Path | None,
    nonce: str | None,
    sample: int | None,
    originals: bool,
    audit: Audit,
) -> None:
    if not (openings or originals or "answers" in archive.export.published):
        return
    from fineval_repro.audit.openings import check_openings, check_originals, check_published_answers
    from fineval_repro.store import Store

    # 10. Openings match their commitments and scores.
    if openings:
        check_openings(archive, openings, nonce, sample, audit)
    if "answers" in archive.export.published:
        check_published_answers(archive, audit)
    # 11. The originals are intact and score the same.
    if originals:
        check_originals(archive, Store.from_environment(), audit)


def _check_records(files: Files, audit: Audit) -> "Archive | None":
    from fineval_repro.audit.records import check_chain, check_inventories, read_records
    from fineval_repro.audit.rows import check_roster, check_rows, check_summary
    from fineval_repro.format.manifest import FORMAT_1_MEASURES
    from fineval_repro.format.run import Run

    # 4. Records match their schemas. This reads them, so it comes before 3.
    records = read_records(files, audit)
    # 3. Export changed nothing and withheld only what it says.
    check_inventories(files.listed, records, audit)
    # 5. Stage digests form one chain.
    check_chain(files.listed, records, audit)
    if not records.is_whole_run:
        return None
    run, export = Run(records.manifests, records.read), records.export
    # 6. Each roster entry has one capture and one score.
    check_roster(run, audit)
    if audit.failures[Check.ROSTER]:
        return None
    # 7. Rows agree with each other.
    check_rows(run, audit)
    # 8. The summary follows from the rows.
    summary = check_summary(run, export.measures if export else FORMAT_1_MEASURES, records.summary, audit)
    if summary is None or export is None or audit.digest is None:
        return None
    return run.as_archive(export, summary, audit.digest, files.listed)


def _note_what_is_left(files: Files, audit: Audit, *, is_stamped: bool) -> None:
    note = audit.not_checked.append
    if audit.level == "bytes":
        note("only bytes were checked: this is not a fineval-repro archive, so no figure was recomputed")
        return
    if audit.archive is None:
        note("the result: the findings above keep it from being recomputed")
        return
    if audit.scored_again < (calls := len(audit.archive.scores)):
        note(f"{audit.scored_again:,} of {calls:,} answers scored again; other verdicts are taken as given")
    summary = audit.archive.summary
    if names := ", ".join(measure.name for measure in summary.own_measures):
        note(
            f"each call's value of {names}: `verify` never runs a publisher's function, and only sums them up"
        )
    if summary.grading:
        note("that people or a model really gave the grades, and that a sample was drawn at random")
    if Check.ORIGINALS not in audit.ran:
        if audit.scored_again:
            note("quotes_found and retrieval in the opened scores: they need the documents")
        note(f"the {len(audit.archive.export.withheld)} withheld files: only their hashes are here")
    note("that a target really gave these answers")
    note("the counts of other runs and of changes to the suite: a publisher who wipes the store hides both")
    if not is_stamped:
        note("when it was made: its times are the publisher's word, unless --timestamp-root checks a stamp")


def open_archive(path: Path) -> "Archive":
    """A folder or zip that has passed checks 1 to 8."""
    audit = Audit()
    with closing(open_container(path)) as container:
        _check_contents(container, audit)
    if audit.level == "bytes":
        raise InputError(f"{path} is not a fineval-repro archive.", hint="Archives are the folders in runs/.")
    audit.require_ok(f"The archive {path} does not verify.")
    assert audit.archive is not None  # Whatever keeps it from being built is a finding.
    return audit.archive


def intact_digest(path: Path) -> str:
    """The archive's digest, once checks 1 and 2 have passed."""
    audit = Audit()
    with closing(open_container(path)) as container:
        check_files(container, audit)
    audit.require_ok(f"The archive {path} does not verify.")
    return audit.digest or ""


def reopen_archive(path: Path, digest: str) -> "Archive":
    """One that passed the audit under this digest. A file is read when it is used, and hashed then."""
    from fineval_repro.audit.records import stages_in
    from fineval_repro.format.lines import Lines
    from fineval_repro.format.manifest import Manifest, PublicExport
    from fineval_repro.format.run import Run
    from fineval_repro.format.summary import Summary

    def read(name: str, hashes: dict[str, str]) -> Sequence[bytes]:
        with closing(open_container(path)) as container:
            files = Files(container)
            files.hashed[name] = hashes[name]
            return Lines.copy_of(files.blocks(name)) if name.endswith(".jsonl") else [files.read(name)]

    listed = parse_inventory(INVENTORY, read(INVENTORY, {INVENTORY: digest})[0])
    manifests = {
        stage: Manifest.model_validate_json(read(f"{stage}/{MANIFEST}", listed)[0])
        for stage in stages_in(listed)
    }
    run = Run(manifests, lambda file: read(file.path, listed) if file.path in listed else None)
    export = PublicExport.model_validate_json(read(PUBLIC_EXPORT, listed)[0])
    return run.as_archive(export, Summary.model_validate_json(read(SUMMARY, listed)[0]), digest, listed)
