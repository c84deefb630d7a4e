"""Quantities as finance writes them."""

import re
from dataclasses import dataclass
from typing import Literal

from fineval_repro.graders.rules.prose import DATE, IN_WORDS, NUMBER_WORD, ONE_TO_NINE, SCALES, digits_of
from fineval_repro.graders.rules.vocabulary import DOWN, UP

Unit = Literal["plain", "percent", "points", "times", "year"]

SHORT_SCALES = {
    "k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "mln": 1e6, "mil": 1e6, "b": 1e9, "bn": 1e9, "bln": 1e9,
    "t": 1e12, "tn": 1e12, "trn": 1e12,
}  # fmt: skip
_CURRENCIES = {
    "$": "USD", "us$": "USD", "usd": "USD", "dollar": "USD", "cent": "USD", "€": "EUR", "eur": "EUR",
    "euro": "EUR", "£": "GBP", "gbp": "GBP", "¥": "JPY", "jpy": "JPY", "yen": "JPY", "chf": "CHF",
    "c$": "CAD", "cad": "CAD", "a$": "AUD", "aud": "AUD", "₹": "INR", "inr": "INR",
}  # fmt: skip
_CURRENCY = r"(?:\b(?:us|c|a))?\$|[€£¥₹]|\b(?:usd|eur|gbp|jpy|chf|cad|aud|inr)"

_MAY_HOLD_ONE = re.compile(rf"\d|{NUMBER_WORD}")

_CITATION_MARK = r"\[[\d, -]{1,20}\]|【[^】]{0,40}】|https?://\S++"
_NUMBERED_THING = (
    r"(?:pages?|pp?\.|notes?|items?|forms?|sections?|part|exhibit|table|step|level|tier|asc|asu|topic|rule"
    r"|ifrs|fy|fiscal|quarter|source|s&p) \d{1,4}(?:-\d{1,4}|[a-z])?(?![.,]?\d|%| [mb]illion| percent)"
)
_FORM = r"(?:10|8|20|40|6|11)[ -][kqf]|(?<![$€£])10[kq]"
_PERIOD = (
    rf"(?:\d\d?|{ONE_TO_NINE}|twelve)(?:-(?:year|month|week|day)| year| decimals?| (?:month|week)s ended)"
    r"|[1-4]q\d{0,4}|(?:19|20)\d\d[-/]\d\d(?![\d.,%-])"
)
_NOT_A_QUANTITY = re.compile(rf"{_CITATION_MARK}|\b(?:{_NUMBERED_THING}|{_FORM}|{_PERIOD}|{DATE.pattern})\b")

_SIGNS = rf"(?P<before>(?:\(|(?<![\w)%])-|\+|(?:{_CURRENCY}) ?){{0,4}})"
_DIGITS = (
    r"(?<![\d.])(?:(?<![a-z])|(?<=usd|eur|gbp))(?<![a-z]-)"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,21}+)(?:\.\d{1,21}+)?+|\.\d{1,21}+)(?!\.?\d)"
    r"(?:e(?P<exponent>[-+]?\d\d?))?"
)
_IN_WORDS = rf"(?<![\w-])(?P<spelled>{IN_WORDS})\b(?!-| of)"
_SCALE = (
    rf"(?: |-| \(?in )?(?P<scale>{'|'.join(SCALES)})s?\b| ?(?P<short>{'|'.join(SHORT_SCALES)})\b(?![&'-])"
)
_UNIT = (
    r"(?P<basis>basis points?|bps?)|(?P<points>(?:percent(?:age)?|%)[ -]points?|p\.?p|ppts?|pts?|points?)"
    r"|(?P<percent>%|per ?cent|pct)|(?P<times>(?:x|times)(?! ?[\d($])|:1|to 1(?![.,]?\d))"
    r"|(?:u\.?s\.? )?(?P<named>dollar|cent|euro|yen|usd|eur|gbp)s?(?! ?\d)"
)
_QUANTITY = re.compile(
    r"(?:\b|(?=[-+($€£¥₹.]))"  # Adds nothing but speed.
    rf"{_SIGNS}(?:{_DIGITS}|{_IN_WORDS})(?P<closed> ?\))?\$?(?:{_SCALE})?(?:[ -]?(?:{_UNIT}))?"
    r"(?!\w)(?P<closed_after>\))?"
)
_SYMBOL = re.compile(_CURRENCY)
_ABOUT = r"(?:(?:about|approximately|around|roughly|nearly|almost|some|just|only|over) |~)?"
_LEAD = re.compile(
    rf"\b(?:(?P<minus>negative|minus)(?: [a-z]++){{0,3}}?"
    rf"|(?P<down>{DOWN}|loss|lost|deficit|outflow|used|burn(?:ed|t)?)|(?P<up>{UP}|growth|gain))"
    rf"(?: (?:in|per|for) [\w' &]{{1,30}}?)?(?: slightly| sharply)?(?: of| by| was|:)? {_ABOUT}$"
)
_TRAIL = re.compile(
    rf" (?:net |year-over-year )?(?:({DOWN}|loss|deficit|outflow|less)|{UP}|growth|gain)\b"
    r"(?! from| of| by| \$?\d)"
)
_SPAN = re.compile(r" (day|week|month|quarter|year)s\b")
_STATES_A_VALUE = re.compile(r"(?:^|[:=|/*(]|\b(?:was|were|is|are|of|to|at|from|be|approximately|and|or))$")
_YEAR = re.compile(r"\(?(?:19|20)\d\d\)?")
_IN_HUNDREDTHS = re.compile(r"bp|basis|(?<!per)(?<!per )cent")
_LEAD_CHARACTERS = 50


@dataclass(slots=True)
class Quantity:
    number: float
    """As written, with its sign. Basis points are held as percentage points, and cents as dollars."""
    step: float
    """What its last digit is worth."""
    scale: float | None
    unit: Unit
    currency: str | None
    span: str | None
    """"month" in "14 months"."""
    worded: int
    """-1 after words such as "fell by" or "a loss of", 1 after "rose by", else 0."""
    spelled: bool
    start: int
    end: int
    text: str

    @property
    def written_unit(self) -> float:
        """What 1 is worth as the figure was written: 0.01 for basis points and cents."""
        return 0.01 if _IN_HUNDREDTHS.search(self.text) else 1

    @property
    def signed(self) -> float:
        return -abs(self.number) if self.worded < 0 else self.number


def quantities_in(sentence: str) -> list[Quantity]:
    """In order. Dates, form names, page numbers and citation marks are left out; years are marked."""
    if not _MAY_HOLD_ONE.search(sentence):
        return []
    readable = _NOT_A_QUANTITY.sub(lambda found: "_" * len(found[0]), sentence)
    return [_read(found, sentence) for found in _QUANTITY.finditer(readable) if not _is_list_mark(found)]


def _is_list_mark(found: re.Match[str]) -> bool:
    if not (found["before"] == "(" and len(found[0]) == 3 and found["closed"]):
        return False
    return found.string[found.end() : found.end() + 2].strip().isalpha()


def _read(found: re.Match[str], sentence: str) -> Quantity:
    scale = SCALES.get(found["scale"]) or SHORT_SCALES.get(found["short"])
    digits = digits_of(found["spelled"], scale) if found["spelled"] else found["digits"].replace(",", "")
    number = float(digits)
    step = 10.0 ** -len(digits.partition(".")[2])
    if found["exponent"]:  # Programs and spreadsheets write 1.577e9.
        number, step = float(f"{digits}e{found['exponent']}"), step * 10.0 ** int(found["exponent"])
    if found["basis"] or found["named"] == "cent":
        number, step = number / 100, step / 100
    symbol = found["before"] and _SYMBOL.search(found["before"])
    before = sentence[max(0, found.start() - _LEAD_CHARACTERS) : found.start()]
    lead = _LEAD.search(before)
    negative = "-" in found["before"] or _in_accounting_brackets(found, before) or (lead and lead["minus"])
    written = found[0].strip()
    return Quantity(
        number=-number if negative and number else number,
        step=step,
        scale=scale,
        unit=_unit(found),
        currency=_CURRENCIES.get(symbol[0] if symbol else found["named"]),
        span=span[1] if (span := _SPAN.match(sentence, found.end())) else None,
        worded=_worded(lead, _TRAIL.match(sentence, found.end())),
        spelled=bool(found["spelled"]),
        start=found.start(),
        end=found.end(),
        text=written if written.count("(") == written.count(")") else written.strip("()"),
    )


def _unit(found: re.Match[str]) -> Unit:
    if found["basis"] or found["points"]:
        return "points"
    if found["percent"]:
        return "percent"
    if found["times"]:
        return "times"
    return "year" if _YEAR.fullmatch(found[0]) else "plain"


def _worded(lead: re.Match[str] | None, trail: re.Match[str] | None) -> int:
    if lead:
        return 1 if lead["up"] else -1
    return 0 if trail is None else -1 if trail[1] else 1


def _in_accounting_brackets(found: re.Match[str], before: str) -> bool:
    """Tells "$(0.09)" and "was (3.4%)" from an aside, as in "operations ($1.8 billion)"."""
    if "(" not in found["before"] or not (found["closed"] or found["closed_after"]) or found["spelled"]:
        return False
    if _unit(found) == "year":
        return False
    if found["closed"] and not _SYMBOL.search(found["before"].partition("(")[2]):
        return True
    return _STATES_A_VALUE.search(before.rstrip()) is not None
