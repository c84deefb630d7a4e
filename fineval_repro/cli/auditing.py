"""The commands of a publisher and of an auditor."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fineval_repro.api import projects
from fineval_repro.archives import find_archive
from fineval_repro.audit.findings import CLAIMS, Audit, Check
from fineval_repro.cli.options import RUN_HELP, AsJson, RunName
from fineval_repro.errors import CheckFailedError, FinevalError, InputError
from fineval_repro.format.names import INVENTORY
from fineval_repro.limits import SAMPLE_CASES
from fineval_repro.messages import counted, printable


def export(
    run: Annotated[str | None, typer.Argument(help=f"{RUN_HELP} Default: the last run.")] = None,
    zipped: Annotated[bool, typer.Option("--zip", help="Also write the archive as one .zip file.")] = False,
) -> None:
    """Write the public archive of a stored run into runs/, under this project's policy."""
    from fineval_repro.audit.verify import open_archive
    from fineval_repro.format.hashing import sha256_file
    from fineval_repro.publish.export import zip_archive

    if run and Path(run).is_dir():
        open_archive(archive := Path(run).resolve())
    else:
        archive = projects.export(run)
    print(f"Archive: {os.path.relpath(archive)}\nDigest:  {sha256_file(archive / INVENTORY)}")
    if zipped:
        print(f"Zip:     {os.path.relpath(zip_archive(archive))}")


PASSPHRASE_VARIABLE = "FINEVAL_KEY_PASSPHRASE"


def keygen(
    key: Annotated[
        Path | None,
        typer.Argument(help="Where to write the private key. Default: signing.key in your settings folder."),
    ] = None,
) -> None:
    """Make a key pair for seals. The passphrase is asked for, or read from FINEVAL_KEY_PASSPHRASE."""
    from platformdirs import user_config_path

    from fineval_repro.publish.signing import create_key

    private = key or user_config_path("fineval-repro") / "signing.key"
    public, fingerprint = create_key(private, _new_passphrase)
    print(f"Private key: {private}\nPublic key:  {public}\nFingerprint: {fingerprint}")
    print("Give auditors the public key by another way than the archive.")


def _new_passphrase() -> str:
    passphrase = os.environ.get(PASSPHRASE_VARIABLE)
    if passphrase is None and sys.stdin.isatty():
        question = "Passphrase (empty for none)"
        passphrase = typer.prompt(question, "", hide_input=True, confirmation_prompt=True, show_default=False)
    if not passphrase:
        print("The private key has no passphrase: whoever can read it can sign.", file=sys.stderr)
    return passphrase or ""


def sign(
    run: RunName,
    key: Annotated[Path, typer.Option(help="The private key that keygen wrote.")],
    timestamp: Annotated[
        str | None,
        typer.Option(metavar="URL", help="An RFC 3161 authority, to stamp the seal with the time."),
    ] = None,
) -> None:
    """Verify an archive, then seal it. A passphrase is asked for, or read from FINEVAL_KEY_PASSPHRASE."""
    from fineval_repro.format.names import SEAL
    from fineval_repro.publish.signing import sign_archive

    archive = find_archive(run)
    digest, fingerprint = sign_archive(archive, key, _passphrase, timestamp)
    print(f"Seal:   {archive / SEAL}\nDigest: {digest}\nKey:    {fingerprint}")


def _passphrase() -> str:
    if PASSPHRASE_VARIABLE in os.environ:
        return os.environ[PASSPHRASE_VARIABLE]
    if not sys.stdin.isatty():
        raise InputError("The key has a passphrase.", hint=f"Set {PASSPHRASE_VARIABLE}, or use a terminal.")
    return str(typer.prompt("Passphrase", hide_input=True))


def disclose(
    run: RunName,
    case: Annotated[list[str] | None, typer.Option(help="A case to open. May be given many times.")] = None,
    nonce: Annotated[str | None, typer.Option(help="Open the sample that the auditor's text picks.")] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help=f"Cases in the nonce's sample. Default: {SAMPLE_CASES}.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A new file to write. Default: standard output.")] = None,
) -> None:
    """Hand over the question, key and parsed answers of some cases, for `verify --openings`."""
    from fineval_repro.audit.openings import pick_cases
    from fineval_repro.audit.verify import open_archive
    from fineval_repro.messages import counted, say
    from fineval_repro.publish.private_files import write_private
    from fineval_repro.publish.signing import disclose_cases
    from fineval_repro.store import Store

    if bool(case) == (nonce is not None) or (case and sample):
        raise InputError(
            "Say which cases to open.", hint="Give either --case ID, or --nonce TEXT [--sample N]."
        )
    archive = find_archive(run)
    if out and (out.exists() or out.resolve().is_relative_to(archive.resolve())):
        raise InputError(f"{out} exists, or is inside the archive.", hint="Name a new file outside it.")
    opened = open_archive(archive)
    cases = opened.roster.cases
    chosen = set(case or ()) if nonce is None else pick_cases(cases, opened.digest, nonce, sample)
    data = b"".join(line + b"\n" for line in disclose_cases(opened, Store.from_environment(), chosen))
    if out:
        write_private(out, data, replace=False)
    else:
        sys.stdout.buffer.write(data)
    say(
        f"Opened {len(chosen):,} of {counted(len(cases), 'case')} of the archive {opened.digest}.\n"
        "These are withheld questions, keys and answers: for the auditor alone, and not for git."
    )


def verify(
    run: Annotated[str, typer.Argument(help=f"{RUN_HELP} Or any folder or .zip with a SHA256SUMS.")],
    key: Annotated[Path | None, typer.Option(help="The publisher's public key: require its seal.")] = None,
    digest: Annotated[str | None, typer.Option(help="The digest that you noted: require it.")] = None,
    openings: Annotated[
        Path | None, typer.Option(help="A file from `disclose`: score its cases again.")
    ] = None,
    nonce: Annotated[
        str | None, typer.Option(help="Require the sample that this text and --digest pick.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help=f"Cases in the nonce's sample. Default: {SAMPLE_CASES}.")
    ] = None,
    originals: Annotated[
        bool,
        typer.Option("--originals", help="Check the withheld files in the store; score everything again."),
    ] = False,
    timestamp_root: Annotated[
        Path | None,
        typer.Option(metavar="PEM", help="An authority's root certificate: require its time stamp."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Audit an archive offline, and print the result that follows from its rows."""
    from fineval_repro.audit.verify import verify as run_audit

    try:
        path = find_archive(run)
        audit = run_audit(
            path,
            key=key,
            digest=digest,
            openings=openings,
            nonce=nonce,
            sample=sample,
            originals=originals,
            timestamp_root=timestamp_root,
        )
    except FinevalError as error:
        if as_json:
            print(
                json.dumps({"ok": False, "level": None, "digest": None, "findings": [], "error": str(error)})
            )
        raise
    _finish_audit(path, audit, as_json=as_json)


_MOST_FINDINGS_SHOWN = 50
_BYTES_CHECKS = (Check.PATHS, Check.FILES, Check.ORIGIN)


def _finish_audit(path: Path, audit: Audit, *, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(_as_json(audit), indent=2))
    else:
        _print_audit(path, audit)
    if audit.findings:
        sys.exit(CheckFailedError.exit_code)
    for error in audit.unsettled.values():
        raise error


def _as_json(audit: Audit) -> dict[str, Any]:
    from fineval_repro.format.scores import REVISIONS

    return {
        "ok": audit.ok,
        "level": audit.level,
        "digest": audit.digest,
        "findings": [finding._asdict() for finding in audit.findings],
        "checks": audit.rows(),
        "chance_of_catching": audit.chances or None,
        "not_checked": audit.not_checked,
        "unsettled": list(map(str, audit.unsettled.values())),
        "revisions": [row.model_dump() for row in audit.archive.rows(REVISIONS)] if audit.archive else None,
        "systems": [row.model_dump(mode="json") for row in audit.archive.systems.values()]
        if audit.archive
        else None,
        "summary": audit.archive.summary.model_dump(mode="json") if audit.archive else None,
    }


def _print_audit(path: Path, audit: Audit) -> None:
    print(f"Archive: {printable(str(path))}\nDigest:  {audit.digest or 'none'}\n")
    for check in Check if audit.level == "full" else _BYTES_CHECKS:
        _print_check(audit, check)
    if audit.chances:
        chances = ", ".join(f"{chance:.1%} for {false}" for false, chance in audit.chances.items())
        print(f"\nChance that this sample catches false scores, by the number of cases with one: {chances}.")
    if audit.archive:
        from fineval_repro.report.provenance import record_section
        from fineval_repro.report.text import print_sections, print_summary

        print(f"\nRecomputed from the rows{', which did not verify' if audit.findings else ''}:")
        print_summary(audit.archive.summary)
        print_sections([record_section(audit.archive)])
    verdict = "Verified." if audit.level == "full" else "Verified: bytes only."
    failed = f"FAILED: {counted(audit.failures.total(), 'finding')}." if audit.findings else "NOT VERIFIED."
    print(f"\n{verdict if audit.ok else failed}")
    print("Not checked:", *(f"  - {printable(line)}" for line in audit.not_checked), sep="\n")


def _print_check(audit: Audit, check: Check) -> None:
    status, covered = audit.status(check).replace("failed", "FAILED"), audit.ran.get(check)
    print(f"{check:>2}. {status:<8}{CLAIMS[check]}" + (f" ({covered})" if covered else ""))
    shown = [finding for finding in audit.findings if finding.check == check][:_MOST_FINDINGS_SHOWN]
    for finding in shown:
        print(f"      - {finding}")
    if audit.failures[check] > len(shown):
        print(f"      ... and {audit.failures[check] - len(shown):,} more")
