import json
from pathlib import Path
from typing import Annotated

import typer

from fineval_repro.audit.openings import SAMPLE_CASES
from fineval_repro.cli.audit_output import finish_audit
from fineval_repro.errors import FinevalError


def verify(
    path: Annotated[Path, typer.Argument(help="An archive, any folder with a SHA256SUMS, or a .zip of one.")],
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
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON alone.")] = False,
) -> None:
    """Audit an archive offline, and print the result that follows from its rows."""
    from fineval_repro.audit.verify import verify as run_audit

    try:
        audit = run_audit(
            path, key=key, digest=digest, openings=openings, nonce=nonce, sample=sample, originals=originals
        )
    except FinevalError as error:
        if as_json:
            print(
                json.dumps({"ok": False, "level": None, "digest": None, "findings": [], "error": str(error)})
            )
        raise
    finish_audit(path, audit, as_json=as_json)
