"""Users' files, from bytes to plain values."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from fineval_repro import limits
from fineval_repro.errors import InputError

if TYPE_CHECKING:
    from pydantic import ValidationError


def read_user_file(path: Path, limit: int = limits.USER_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit // limits.MIB} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", hint="Check the path.") from error


def decode_text(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise InputError(f"{name} is not text in a known encoding.", hint="Save it as UTF-8.")
    return str(match)


def load_yaml(text: str, name: str) -> Any:
    """YAML with every scalar left as text, so that a field's declared type decides what `ON` or `007` is."""
    import yaml

    try:
        return yaml.load(text, Loader=yaml.CBaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not valid YAML: {error}") from error


def explain(error: "ValidationError") -> list[str]:
    """One line per bad field. Values are left out, since a misplaced one may be a secret."""
    lines = []
    for detail in error.errors(include_url=False, include_input=False):
        field = ".".join(str(part) for part in detail["loc"])
        reason = "not a known field" if detail["type"] == "extra_forbidden" else detail["msg"]
        lines.append(f"{field}: {reason.removeprefix('Value error, ')}".removeprefix(": "))
    return lines
