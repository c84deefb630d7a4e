"""A spreadsheet cell as its format shows it: 0.125 under `0.0%` is 12.5%."""

import re
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

# Quoted text, an escaped character, a bracket, padding, the digits' pattern, or any one character.
_TOKEN = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].|[#0?][#0?,.]*|\.[#0?]+|.', re.DOTALL)
_DIGITS = re.compile(r"\.?[#0?]")
_ESCAPED_CONTROL = re.compile(r"_x00([01][0-9A-F])_")
_EVERY_DIGIT = Context(prec=1000, rounding=ROUND_HALF_UP)


def shown(value: Any, number_format: str | None) -> str:
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, int | float):
        # A spreadsheet keeps 15 digits, so 0.1 + 0.2 shows as 0.3.
        return _number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), number_format or "")
    return str(value)


def _number(value: Decimal, number_format: str) -> str:
    # The first section is for positive numbers. The sign is kept as a sign, since red does not survive.
    tokens = _TOKEN.findall(number_format)
    tokens = tokens[: tokens.index(";")] if ";" in tokens else tokens
    patterns = [token for token in tokens if _DIGITS.match(token)]
    if len(patterns) != 1:  # General, text, a fraction or an exponent.
        before, general, after = "".join(map(_literal, tokens)).partition("General")
        return f"{before}{value:f}{after}".strip() if general else f"{value:f}"
    figure = _figure(abs(value) * 100 ** tokens.count("%"), patterns[0])
    text = "".join(figure if token == patterns[0] else _literal(token) for token in tokens)
    return f"{'-' if value < 0 else ''}{text.strip()}"


def _figure(value: Decimal, pattern: str) -> str:
    digits = pattern.rstrip(",")
    whole, _, decimals = digits.partition(".")
    scaled = value / 1000 ** (len(pattern) - len(digits))
    rounded = scaled.quantize(Decimal(10) ** -len(decimals), context=_EVERY_DIGIT)
    before, _, after = format(rounded, ",f" if "," in whole else "f").partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return f"{before.zfill(whole.count('0'))}.{after}".removesuffix(".")


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency and its locale, as in [$€-407].
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "[_*" else token.strip('"').removeprefix("\\")
