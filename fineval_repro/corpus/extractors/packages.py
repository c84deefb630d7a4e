"""The zip file around a DOCX or XLSX document: which of them it is, and whether it is safe to unpack."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from fineval_repro import limits
from fineval_repro.errors import InputError

# The XML of real documents packs to between a fifth and a fiftieth.
_MOST_RATIO = 200
_ANY_RATIO_BYTES = 16 * limits.MIB
_DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, OSError, SyntaxError, TypeError)


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, ValueError) as error:
        raise InputError("it is damaged or cut short; open it and save it again") from error


def package_kind(data: bytes) -> Literal["docx", "xlsx"] | None:
    """None for a zip file of another kind. Raises if it is damaged or unpacks to too much."""
    with refusing_damage(), ZipFile(BytesIO(data)) as package:
        parts = package.infolist()
        if "[Content_Types].xml" not in package.namelist():
            return None
        # Other methods, which Office does not write, unpack with no regard to the stated size.
        if any(part.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for part in parts):
            return None
        size = sum(part.file_size for part in parts)
        most = min(limits.DOCUMENT_BYTES, max(_ANY_RATIO_BYTES, _MOST_RATIO * len(data)))
        if size > most:
            raise InputError(
                f"it unpacks to {size // limits.MIB:,} MiB, and the limit for a file of its size is "
                f"{most // limits.MIB} MiB; split it, or pin a PDF of it"
            )
        # This stops at each part's stated size, and so finds one that is larger than it says.
        if package.testzip():
            raise BadZipFile
        types = package.read("[Content_Types].xml")
    if b"wordprocessingml.document.main" in types:
        return "docx"
    return "xlsx" if b"spreadsheetml.sheet.main" in types or b"sheet.macroEnabled.main" in types else None
