import os
import sys
from pathlib import Path
from typing import Annotated

import typer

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
