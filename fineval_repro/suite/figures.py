"""An expected answer that is one figure, as a spreadsheet in another locale saves it: `1.577,5`, `12,5 %`."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

_FIGURE = re.compile(r"([^\w.,]*(?:[A-Z]{3} ?)?)(\d(?:[\d.,' ’]*\d)?)([^\d.,]{0,14})")
_DECIMAL_COMMA = re.compile(r"(?!\d{4},\d{4})(?:\d+|\d{1,3}(?:\.\d{3})+),\d+|\d{1,3}(?:\.\d{3}){2,}")
_GROUP_MARK = re.compile(r"(?<=\d)[' ’](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_EXPONENT = re.compile(r"-?\d(?:\.\d+)?[eE][+-]?\d\d?")


def has_decimal_commas(column: Iterable[str]) -> bool:
    return any(_has_decimal_comma(parts[1]) for text in column if (parts := _parts(text)))


def plain_figure(text: str, decimal_commas: bool) -> str:
    """With a decimal point, and its minus sign in front. Any other answer is left as it is."""
    if _EXPONENT.fullmatch(text):
        return f"{Decimal(text):f}"
    if not (parts := _parts(text)):
        return text
    before, digits, after = parts
    if decimal_commas and _EITHER_WAY.fullmatch(digits):
        raise ValueError(
            f"{text!r} is ambiguous, since other rows have decimal commas; "
            "write every figure with a decimal point and no thousands mark"
        )
    if _has_decimal_comma(digits):
        digits = digits.replace(".", "").replace(",", ".")
    return f"-{before}{digits}" if after == "-" else f"{before}{digits}{after}"


def _parts(text: str) -> tuple[str, str, str] | None:
    match = _FIGURE.fullmatch(unicodedata.normalize("NFKC", text))
    return (match[1], _GROUP_MARK.sub("", match[2]), match[3]) if match else None


def _has_decimal_comma(digits: str) -> bool:
    return bool(_DECIMAL_COMMA.fullmatch(digits)) and not _EITHER_WAY.fullmatch(digits)
