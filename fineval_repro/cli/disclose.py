import sys
from pathlib import Path
from typing import Annotated

import typer

from fineval_repro.audit.openings import SAMPLE_CASES, pick_cases
from fineval_repro.errors import InputError


def disclose(
    archive: Annotated[Path, typer.Argument(help="The archive, whose run is in your store.")],
    case: Annotated[list[str] | None, typer.Option(help="A case to open. May be given many times.")] = None,
    nonce: Annotated[str | None, typer.Option(help="Open the sample that the auditor's text picks.")] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help=f"Cases in the nonce's sample. Default: {SAMPLE_CASES}.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A new file to write. Default: standard output.")] = None,
) -> None:
    """Hand over the question, key and parsed answers of some cases, for `verify --openings`."""
    from fineval_repro.audit.openings import disclose_cases
    from fineval_repro.audit.verify import open_archive
    from fineval_repro.files import write_file
    from fineval_repro.messages import counted, say
    from fineval_repro.store import Store

    if bool(case) == (nonce is not None) or (case and sample):
        raise InputError(
            "Say which cases to open.", hint="Give either --case ID, or --nonce TEXT [--sample N]."
        )
    if out and (out.exists() or out.resolve().is_relative_to(archive.resolve())):
        raise InputError(f"{out} exists, or is inside the archive.", hint="Name a new file outside it.")
    opened = open_archive(archive)
    cases = opened.results.roster.cases
    chosen = set(case or ()) if nonce is None else pick_cases(cases, opened.digest, nonce, sample)
    data = b"".join(line + b"\n" for line in disclose_cases(opened, Store.from_environment(), chosen))
    if out:
        write_file(out, data, mode=0o600, replace=False)
    else:
        sys.stdout.buffer.write(data)
    say(
        f"Opened {len(chosen):,} of {counted(len(cases), 'case')} of the archive {opened.digest}.\n"
        "These are withheld questions, keys and answers: for the auditor alone, and not for git."
    )
