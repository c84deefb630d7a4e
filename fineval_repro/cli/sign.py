import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from fineval_repro.cli.keygen import PASSPHRASE_VARIABLE
from fineval_repro.errors import InputError


def sign(
    archive: Annotated[Path, typer.Argument(help="The archive's folder.")],
    key: Annotated[Path, typer.Option(help="The private key that keygen wrote.")],
) -> None:
    """Verify an archive, then seal it. A passphrase is asked for, or read from FINEVAL_KEY_PASSPHRASE."""
    from fineval_repro.format.names import SEAL
    from fineval_repro.publish.signing import sign_archive

    digest, fingerprint = sign_archive(archive, key, _passphrase)
    print(f"Seal:   {archive / SEAL}\nDigest: {digest}\nKey:    {fingerprint}")


def _passphrase() -> str:
    if PASSPHRASE_VARIABLE in os.environ:
        return os.environ[PASSPHRASE_VARIABLE]
    if not sys.stdin.isatty():
        raise InputError("The key has a passphrase.", hint=f"Set {PASSPHRASE_VARIABLE}, or use a terminal.")
    return str(typer.prompt("Passphrase", hide_input=True))
