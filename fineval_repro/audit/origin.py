"""Check 9, and the time stamp of check 13: the archive against what the auditor brings and trusts."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fineval_repro import limits
from fineval_repro.audit.files import SHA256, Files, converted_line_ends, load_json
from fineval_repro.audit.findings import Audit, Check
from fineval_repro.errors import InputError
from fineval_repro.format.names import SEAL
from fineval_repro.parsing import read_user_file

if TYPE_CHECKING:
    from fineval_repro.format.seal import PublicKey


def read_public_key(path: Path, archive: Path) -> "PublicKey":
    from fineval_repro.format.seal import load_public_key

    return load_public_key(_read_trusted("key", path, archive), str(path))


def read_roots(path: Path, archive: Path) -> list[Any]:
    from fineval_repro.format.stamp import load_roots

    return load_roots(_read_trusted("certificate", path, archive), str(path))


def _read_trusted(what: str, path: Path, archive: Path) -> bytes:
    # A link to the archive's key, and a link in the archive to any key, are both the publisher's choice.
    if any(place.is_relative_to(archive.resolve()) for place in (path.resolve(), path.parent.resolve())):
        raise InputError(
            f"The {what} {path} is inside the archive, so it proves nothing: whoever changed the archive "
            f"could have changed the {what} too.",
            hint="Get it from its owner by another way.",
        )
    return read_user_file(path, limits.MANIFEST_BYTES)


def check_stamp(files: Files, roots: list[Any], audit: Audit) -> datetime | None:
    from fineval_repro.format.stamp import stamped_at

    with audit.reading(Check.TIMES, SEAL):
        return stamped_at(load_json(files.read(SEAL, limits.MANIFEST_BYTES)), roots)
    return None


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


def plain_digest(text: str) -> str:
    digest = text.strip().lower().removeprefix("sha256:")
    if not SHA256.fullmatch(digest):
        raise InputError(f"The digest {text!r} is not 64 hexadecimal digits.", hint="Give the whole SHA-256.")
    return digest
