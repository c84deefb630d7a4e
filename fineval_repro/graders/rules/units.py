"""Scales and currencies, as they stand beside a figure or in a question or a header."""

import re
from typing import NamedTuple

from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.vocabulary import words_of

SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12, "lakh": 1e5, "crore": 1e7}
SHORT_SCALES = {
    "k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "mln": 1e6, "mil": 1e6, "mio": 1e6, "b": 1e9, "bn": 1e9,
    "bln": 1e9, "t": 1e12, "tn": 1e12, "trn": 1e12, "cr": 1e7,
}  # fmt: skip
SCALE = "|".join(SCALES)

# Each currency's code, its signs, and after the colon its names.
_TABLE = """usd us$ u.s.$:us dollar,u.s. dollar|eur €:euro|gbp £:pounds sterling,british pound,pound,sterling
|jpy jp¥:japanese yen,yen|cny rmb cn¥:chinese yuan,yuan,renminbi|chf sfr:swiss franc,franc
|cad c$ ca$:canadian dollar|aud a$ au$:australian dollar|nzd nz$:new zealand dollar|hkd hk$:hong kong dollar
|sgd s$:singapore dollar|twd nt$:taiwan dollar|mxn mx$:mexican peso|brl r$:brazilian real,reais
|inr ₹ rs rs.:indian rupee,rupee|krw ₩:korean won,won|sek skr:swedish krona,swedish kronor,kronor
|nok nkr:norwegian krone,norwegian kroner|dkk dkr:danish krone,danish kroner|myr rm:ringgit|idr rp:rupiah
|zar r:south african rand,rand|pln zł:zloty|rub ₽:ruble,rouble|try ₺:lira|thb ฿:baht|php ₱:|ils ₪ nis:shekel
|ngn ₦:naira|vnd ₫:dong|aed:dirham|sar:riyal|czk:koruna|huf:forint|uah ₴:hryvnia
|$:dollar,cent,¢|¥:|kr kr.:krone,kroner,krona|peso:peso"""
_OTHER_CODES = "ars bdt bgn bhd clp cop egp ghs isk jod kes kwd kzt lkr mad omr pen pkr qar ron"
_ROWS = [row.split(":") for row in _TABLE.replace("\n", "").split("|")] + [
    [code, ""] for code in _OTHER_CODES.split()
]
_SIGNS = {sign: signs.split()[0] for signs, _ in _ROWS for sign in signs.split()}
_NAMES = {name: signs.split()[0] for signs, names in _ROWS for name in names.split(",") if name}
_SHARED_SIGNS = {
    "$": ("usd", "cad", "aud", "nzd", "hkd", "sgd", "twd", "mxn", "ars", "clp", "cop"),
    "¥": ("jpy", "cny"),
    "peso": ("mxn", "php", "ars", "clp", "cop"),
    "kr": ("sek", "nok", "dkk", "isk"),
}


def _any_of(words: list[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


SYMBOLS = "".join(sign for sign in _SIGNS if len(sign) == 1 and not sign.isalpha())
_LETTERED = _any_of([sign for sign in _SIGNS if sign[0].isalpha() and sign != "r"])
# The rand's R counts only before an amount, since R1 and R2 are names in formulas.
CURRENCY = rf"[{SYMBOLS}]|\b(?:{_LETTERED}|r(?=\d{{1,3}}(?:,\d{{3}}|(?:\.\d++)? ?[mb])))"
CURRENCY_NAME = rf"(?:{_any_of(list(_NAMES))})s?(?![a-z])|(?!try)(?:[{SYMBOLS}]|{_LETTERED})(?![a-z])"

_ANY_SCALE = rf"(?:{SCALE}|mm|mn|bn|m)s?\b"
_NAMED_SCALE = lazy(
    rf"(?:\bin (?:units of )?|\()({_ANY_SCALE}|[bk]\b(?<=in .)|'?000s?(?=\)))"
    rf"|(?:{CURRENCY}) ?({_ANY_SCALE}|[bk]\b|'?000s?\b)|\b((?:{SCALE})s|bn|mn)(?=[:)])"
)
_NAMED_CURRENCY = lazy(
    rf"(?:\bin |\()(?:{_ANY_SCALE} (?:of )?)?({CURRENCY_NAME})(?! ?[(.]?[1-9])"
    rf"|({CURRENCY}) ?(?:{_ANY_SCALE}|[bk]\b|'?000)"
)
_UNIT_WORDS = frozenset(
    word + plural
    for name in (*SCALES, *SHORT_SCALES, *_SIGNS, *_NAMES, "000")
    for word in words_of(name)[-1:]
    for plural in ("", "s")
)


class Units(NamedTuple):
    scale: float | None = None
    currency: str | None = None

    @property
    def words(self) -> str:
        scale = [name for name, size in SCALES.items() if size == self.scale]
        return " ".join(f"(in {each})" for each in (*scale, self.currency) if each)


def units_named(text: str) -> Units:
    """Those that a text names with no figure, as "in USD millions" and "(€bn)" do. The last counts."""
    if text.isascii() and "$" not in text and _UNIT_WORDS.isdisjoint(words_of(text)):
        return Units()
    scales = ["".join(found).rstrip("s") for found in _NAMED_SCALE.findall(text)]
    currencies = ["".join(found) for found in _NAMED_CURRENCY.findall(text)]
    return Units(
        SCALES.get(scales[-1]) or SHORT_SCALES.get(scales[-1], 1e3) if scales else None,
        currency_of(currencies[-1]) if currencies else None,
    )


def currency_of(written: str) -> str:
    """A code, or the sign itself where several currencies share it."""
    return _SIGNS.get(written) or _NAMES.get(written) or _NAMES[written.removesuffix("s")]


def same_currency(wanted: str, given: str) -> bool | None:
    """None where a shared sign leaves it open. A key's plain dollars are US dollars."""
    if wanted == given or {wanted, given} in ({"$", "usd"}, {"¥", "jpy"}):
        return True
    is_open = wanted in _SHARED_SIGNS.get(given, ()) or (
        wanted != "$" and given in _SHARED_SIGNS.get(wanted, ())
    )
    return None if is_open else False
