"""What a publisher gives an auditor besides the archive: a seal, and the withheld lines of some cases."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from fineval_repro import limits
from fineval_repro.audit.files import load_json
from fineval_repro.audit.openings import case_lines
from fineval_repro.audit.verify import open_archive, verify
from fineval_repro.errors import FinevalError, InputError
from fineval_repro.files import write_file
from fineval_repro.format import seal
from fineval_repro.format.names import INVENTORY, SEAL
from fineval_repro.format.run import Archive
from fineval_repro.messages import say
from fineval_repro.parsing import read_user_file
from fineval_repro.store import Store
from fineval_repro.store.runs import StoredRun


def create_key(private: Path, passphrase: Callable[[], str]) -> tuple[Path, str]:
    """Returns the public key's path and fingerprint. `passphrase` is called only if the place is fit."""
    if private.is_dir() or private.suffix == ".pub":
        raise InputError(f"{private} cannot be a private key.", hint="Give a file name such as signing.key.")
    public = private.with_suffix(".pub")
    for folder in private.resolve().parents:
        if (folder / ".git").exists():
            raise InputError(
                f"{private} is inside the git work tree {folder}, where one `git add` would publish it.",
                hint="Give a path outside it.",
            )
    for path in (private, public):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists, and a key is never overwritten.", hint="Give another path.")
    private_pem, public_pem = seal.new_key_pair(passphrase())
    private.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_file(private, private_pem, mode=0o600, replace=False)
    write_file(public, public_pem, replace=False)
    return public, seal.key_id(seal.load_public_key(public_pem, str(public)))


def sign_archive(
    folder: Path, key_path: Path, passphrase: Callable[[], str], authority: str | None = None
) -> tuple[str, str]:
    """Returns the digest and the key's fingerprint. Signing again with that key only adds a time stamp."""
    if folder.is_file():
        raise InputError(f"{folder} is not a folder.", hint="Sign the archive's folder, then zip it.")
    audit = verify(folder)
    if audit.findings or not audit.archive:
        open_archive(folder)
        audit.require_ok(f"The archive {folder} does not verify.")
    digest, path = audit.digest or "", folder / SEAL
    key = seal.load_private_key(read_user_file(key_path, limits.MANIFEST_BYTES), str(key_path), passphrase)
    if (exists := path.exists()) and _digest_sealed(path, key.public_key()) != digest:
        raise InputError(
            f"{path} exists, and is not this key's seal of this archive.",
            hint="An archive has one seal. Remove that one if this key should replace it.",
        )
    bundle = json.loads(path.read_bytes() if exists else seal.make_seal(INVENTORY, digest, key))
    if (authority and _stamp(bundle, authority)) or not exists:
        write_file(path, json.dumps(bundle, indent=2).encode() + b"\n", replace=exists)
    return digest, seal.key_id(key.public_key())


def _stamp(bundle: Any, authority: str) -> bool:
    """Whether one was added. An earlier stamp says more than a later one, and stays."""
    from fineval_repro.format.stamp import add_stamp, has_stamp
    from fineval_repro.web import Client, WebError

    def send(request: bytes) -> bytes:
        try:
            with Client() as client:
                kind = {"content-type": "application/timestamp-query"}
                reply = client.send(
                    "POST",
                    authority,
                    timeout=60,
                    headers=kind,
                    body=request,
                    limit=limits.MANIFEST_BYTES // 2,
                )
        except WebError as error:
            raise InputError(
                f"The authority gave no time stamp: {error}.", hint="Nothing was written."
            ) from None
        if not reply.ok:
            raise InputError(
                f"The authority gave no time stamp: HTTP {reply.status}.", hint="Nothing was written."
            )
        return reply.body

    if has_stamp(bundle):
        say("note: the seal has a time stamp already, and keeps it.")
        return False
    say(f"The authority stamped it at {add_stamp(bundle, send):%Y-%m-%d %H:%M:%S} UTC.")
    return True


def _digest_sealed(path: Path, key: seal.PublicKey) -> str | None:
    try:
        return seal.sealed_digest(load_json(read_user_file(path, limits.MANIFEST_BYTES)), INVENTORY, key)
    except FinevalError:
        return None


def disclose_cases(archive: Archive, store: Store, chosen: Collection[str]) -> Iterator[bytes]:
    """The question, the key and the parsed answers of each chosen case, as stored."""
    cases = archive.roster.cases
    if unknown := sorted(set(chosen) - set(cases)):
        raise InputError(
            "The archive has no such case.", problems=map(repr, unknown), hint="See run/roster.json."
        )
    lines_of = case_lines(archive, StoredRun.of(archive, store))
    for case in (lines_of(place) for place, case_id in enumerate(cases) if case_id in chosen):
        yield from filter(None, (case.question, case.key, *case.answers))
