"""The audit. It reads the archive and what the auditor brings, and reaches nothing else.

The checks are numbered as in findings.Check, the output and docs/auditing.md. Each goes as far as the
ones before it allow. Each is imported when it is reached, since importing the models takes longer than
hashing thousands of files.
"""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from fineval_repro import limits
from fineval_repro.audit.containers import Container, Folder, open_zip
from fineval_repro.audit.files import (
    SHA256,
    Files,
    check_files,
    converted_line_ends,
    load_json,
    parse_inventory,
)
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.errors import InputError
from fineval_repro.format.names import INVENTORY, MANIFEST, PUBLIC_EXPORT, SEAL, SUMMARY
from fineval_repro.parsing import read_user_file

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
    with closing(_open(path)) as container:
        # 1. Paths are safe. 2. Every file is listed and unchanged.
        files = check_files(container, audit)
        if audit.level == "full" and files.listed:
            audit.archive = _check_records(files, audit)
        # 9. It is the archive that was sealed or noted.
        check_origin(files, public_key, noted, audit)

    if audit.level == "bytes" and (openings or originals):
        raise InputError(f"{path} is not a fineval-repro archive, so it has no openings or originals.")
    # Both take published rows by their place, which check 7 vouches for.
    if (archive := audit.archive) and not (archive.export.published and audit.failures[Check.ROWS]):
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


def _note_what_is_left(files: Files, audit: Audit) -> None:
    note = audit.not_checked.append
    if audit.level == "bytes":
        note("only bytes were checked: this is not a fineval-repro archive, so no figure was recomputed")
        return
    if audit.archive is None:
        note("the result: the findings above keep it from being recomputed")
        return
    from fineval_repro.audit.records import PAGES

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
    if pages := " and ".join(page for page in PAGES if page in files.listed):
        note(f"{pages}: checked by hash only; `fineval-repro report` draws the pages again from the rows")
    note("that a target really gave these answers, that no other run was discarded, and when it was made")


def _open(path: Path) -> Container:
    if not path.is_dir() and not path.is_file():
        raise InputError(f"There is no folder or zip at {path}.", hint="Give an archive, such as runs/<id>.")
    return Folder(path) if path.is_dir() else open_zip(path)


def _plain_digest(text: str) -> str:
    digest = text.strip().lower().removeprefix("sha256:")
    if not SHA256.fullmatch(digest):
        raise InputError(f"The digest {text!r} is not 64 hexadecimal digits.", hint="Give the whole SHA-256.")
    return digest


def open_archive(path: Path) -> "Archive":
    """A folder or zip that has passed every check that needs no key, opening or store."""
    audit = verify(path)
    if audit.level == "bytes":
        raise InputError(f"{path} is not a fineval-repro archive.", hint="Archives are the folders in runs/.")
    audit.require_ok(f"The archive {path} does not verify.")
    assert audit.archive is not None  # Whatever keeps it from being built is a finding.
    return audit.archive


def intact_digest(path: Path) -> str:
    """The archive's digest, once checks 1 and 2 have passed."""
    audit = Audit()
    with closing(_open(path)) as container:
        check_files(container, audit)
    audit.require_ok(f"The archive {path} does not verify.")
    return audit.digest or ""


def reopen_archive(path: Path, digest: str) -> "Archive":
    """One that passed the audit under this digest. A file is read when it is used, and hashed then."""
    from fineval_repro.audit.records import stages_in
    from fineval_repro.format.manifest import Manifest, PublicExport
    from fineval_repro.format.run import Lines, Run
    from fineval_repro.format.summary import Summary

    def read(name: str, hashes: dict[str, str]) -> Sequence[bytes]:
        with closing(_open(path)) as container:
            files = Files(container)
            files.hashed[name] = hashes[name]
            return Lines.copy_of(files.lines(name)) if name.endswith(".jsonl") else [files.read(name)]

    listed = parse_inventory(INVENTORY, read(INVENTORY, {INVENTORY: digest})[0])
    manifests = {
        stage: Manifest.model_validate_json(read(f"{stage}/{MANIFEST}", listed)[0])
        for stage in stages_in(listed)
    }
    run = Run(manifests, lambda file: read(file.path, listed) if file.path in listed else None)
    export = PublicExport.model_validate_json(read(PUBLIC_EXPORT, listed)[0])
    return run.as_archive(export, Summary.model_validate_json(read(SUMMARY, listed)[0]), digest, listed)


if TYPE_CHECKING:
    from fineval_repro.format.seal import PublicKey


def read_public_key(path: Path, archive: Path) -> "PublicKey":
    from fineval_repro.format.seal import load_public_key

    # A link to the archive's key, and a link in the archive to any key, are both the publisher's choice.
    if any(place.is_relative_to(archive.resolve()) for place in (path.resolve(), path.parent.resolve())):
        raise InputError(
            f"The key {path} is inside the archive, so it proves nothing: whoever changed the archive "
            "could have changed the key too.",
            hint="Get the public key from the publisher by another way.",
        )
    return load_public_key(read_user_file(path, limits.MANIFEST_BYTES), str(path))


def check_origin(files: Files, key: "PublicKey | None", noted: str | None, audit: Audit) -> None:
    if key is None and noted is None:
        sealed = f" (there is a {SEAL})" if SEAL in files.container.names else ""
        audit.not_checked.append(f"origin not checked: no key or digest given{sealed}")
    if audit.digest is None:
        return
    grounds = []
    if noted is not None:
        _compare(files, noted, "the digest given", audit)
        grounds.append("the digest given")
    if key is not None:
        grounds.append(_check_seal(files, key, audit))
    if grounds:
        audit.ran[Check.ORIGIN] = "; ".join(grounds)


def _check_seal(files: Files, key: "PublicKey", audit: Audit) -> str:
    from fineval_repro.format.seal import key_id, sealed_digest

    if SEAL not in files.container.names:
        audit.fail(Check.ORIGIN, SEAL, "is missing, and a key was given")
    else:
        with audit.reading(Check.ORIGIN, SEAL):
            bundle = load_json(files.read(SEAL, limits.MANIFEST_BYTES))
            _compare(files, sealed_digest(bundle, files.inventory, key), f"the digest in {SEAL}", audit)
    return f"key {key_id(key)}"


def _compare(files: Files, expected: str, source: str, audit: Audit) -> None:
    if audit.digest != expected:
        message = f"has the SHA-256 {audit.digest}, and {source} is {expected}"
        audit.fail(
            Check.ORIGIN, files.inventory, converted_line_ends(files, files.inventory, expected) or message
        )
