"""Quantities as finance writes them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from fineval_repro.graders.rules.numerals import IN_WORDS, NUMBER_WORD, ONE_TO_NINE, digits_of
from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.prose import DATE
from fineval_repro.graders.rules.units import (
    CURRENCY,
    CURRENCY_NAME,
    SCALE,
    SCALES,
    SHORT_SCALES,
    SYMBOLS,
    Units,
    currency_of,
    units_named,
)
from fineval_repro.graders.rules.vocabulary import DOWN, UP

Unit = Literal["plain", "percent", "points", "times", "year"]

# A result of zero, unless it is the break-even point that is meant.
_BREAK_EVEN = r"broke even|break-?even(?=[.,]|$)"
_MAY_HOLD_ONE = lazy(rf"\d|\b(?:{NUMBER_WORD}|even|breakeven)\b")

_NUMBERED_THING = (
    r"(?:pages?|pp?\.|notes?|items?|forms?|sections?|part|exhibit|table|step|level|tier|asc|asu|topic|rule"
    r"|ifrs|fy|fiscal|quarter|source|option|method|s&p) \d{1,4}(?:-\d{1,4}|[a-z])?(?![.,]?\d|%| [mb]illion"
    r"| percent)"
    r"|(?:section|table|note|exhibit) \d\d?(?:\.\d\d?){1,3}"
)
_FORM = r"(?:10|8|20|40|6|11)[ -][kqf]|(?<![$€£])10[kq]"
_PERIOD = (
    rf"(?:\d\d?|{ONE_TO_NINE}|twelve)(?<!\.\d)(?<!\.\d\d)(?:-(?:year|month|week|day)| year| decimals?"
    rf"| (?:month|week)s ended)"
    r"|[1-4]q\d{0,4}|(?:19|20)\d\d[-/]\d\d(?![\d.,%-])"
)
_NOT_A_QUANTITY = lazy(
    rf"\b(?=\d|[a-z.&]{{1,9}}+[ -]?\d|http|(?:{ONE_TO_NINE}|twelve)[ -])"  # Adds nothing but speed.
    rf"(?:https?://\S++|(?<=[('$€£])000s?|{_NUMBERED_THING}|{_FORM}|{_PERIOD}|{DATE.pattern})\b"
)

_SIGNS = rf"(?P<before>(?:\(|(?<![\w)%])-|\+|(?:{CURRENCY})[ -]?){{1,4}})?"
_DIGITS = (
    r"(?(before)|(?<![a-z.])(?<![a-z]-))(?<!\d)(?!(?<=\d,)\d{3})"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,21}+)(?:\.\d{1,21}+)?+|\.\d{1,21}+)(?!\.?\d)"
    r"(?:e(?P<exponent>[-+]?\d\d?))?"
)
_IN_WORDS = rf"(?<![\w-])(?P<spelled>{IN_WORDS}|{_BREAK_EVEN})\b(?!-| of)"
_SCALE = (
    rf"(?: |-| \(?in )?(?P<scale>{SCALE})(?:s|\d)?\b"
    rf"| ?(?P<short>{'|'.join(SHORT_SCALES)})\b(?![&'-])(?:(?<=mio)\.)?"
)
_UNIT = (
    r"(?P<basis>basis points?|bps?)|(?P<points>(?:percent(?:age)?|%)[ -]points?|p\.?p|ppts?|pts?|points?)"
    r"|(?P<percent>%|per ?cent|pct)|(?P<times>(?:x|times)(?! ?[\d($])|:1|to 1(?![.,]?\d))"
    rf"|(?:in |of |\((?:in )?(?=[a-z .]{{3,25}}\)))?(?P<named>{CURRENCY_NAME})(?! ?\(?\d)"
)
_QUANTITY = lazy(
    rf"(?=[-+(.\d{SYMBOLS}]|\b(?:[a-z.]{{1,4}}[$¥]? ?[-(\d$]|{NUMBER_WORD}|br))"  # Adds nothing but speed.
    rf"{_SIGNS}(?:{_DIGITS}|{_IN_WORDS})(?P<closed> ?\))?(?:{_SCALE})?(?:[ -]?(?:{_UNIT}))?"
    rf"(?(named)(?: (?P<late_scale>{SCALE})s?)?)"
    r"(?!\w)(?P<closed_after>\))?"
)
_SYMBOL = lazy(CURRENCY)
_ABOUT = r"(?:(?:about|approximately|around|roughly|nearly|almost|some|just|only|over) |~)?"
_LEAD = lazy(
    rf"\b(?:(?P<minus>negative|minus)(?: [a-z]++){{0,3}}?"
    rf"|(?P<down>{DOWN}|loss|lost|deficit|outflow|used|burn(?:ed|t)?)|(?P<up>{UP}|growth|gain))"
    rf"(?: (?:in|per|for) [\w' &]{{1,30}}?)?(?: slightly| sharply)?(?: of| by| was|:)? {_ABOUT}$"
)
_TRAIL = lazy(
    rf" (?:net |year-over-year )?(?:({DOWN}|loss|deficit|outflow|less)|{UP}|growth|gain)\b"
    r"(?! from| of| by| \$?\d)"
)
_SPAN = lazy(r" (day|week|month|quarter|year)(?:s\b|$|\.)")
_STATES_A_VALUE = lazy(r"(?:^|[:=|/*(]|\b(?:was|were|is|are|of|to|at|from|be|approximately|and|or))$")
_YEAR = lazy(r"\(?(?:19|20)\d\d\)?")
_IN_HUNDREDTHS = lazy(r"bp|basis|(?<!per)(?<!per )cent|¢")
_RATE_LABEL = lazy(r"\((?:in )?(?:(%|percent(?:age)?)|bps|basis points)\)")
_UNSCALED = lazy(
    r"(?<!except )\bper share|\b(?:eps|ratio|margin|employees|headcount|number|count|convert\w*+|from)\b"
)
_IN_FULL = 1e8
_LONGEST_LABEL = 180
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


@lru_cache(maxsize=256)  # Several checks read the same sentence.
def quantities_in(sentence: str) -> tuple[Quantity, ...]:
    """In order. Dates, form names, page numbers and citation marks are left out; years are marked."""
    if not _MAY_HOLD_ONE.search(sentence):
        return ()
    readable = _NOT_A_QUANTITY.sub(lambda found: "_" * len(found[0]), sentence)
    figures = [_read(found, sentence) for found in _QUANTITY.finditer(readable) if not _is_list_mark(found)]
    if first := next((each for each in figures if each.unit != "year"), None):
        _take_units(first, sentence[max(0, first.start - _LONGEST_LABEL) : first.start])
    return tuple(figures)


def _take_units(figure: Quantity, label: str) -> None:
    """Gives a figure the units that its label names, as in "Sales (EUR millions): 5"."""
    if figure.unit != "plain" or figure.spelled or not label.endswith((": ", " was ", " is ", " were ")):
        return
    if (rate := _RATE_LABEL.search(label)) and not (figure.scale or figure.currency):
        figure.unit, size = ("percent", 1) if rate[1] else ("points", 100)
        figure.number, figure.step = figure.number / size, figure.step / size
    elif (named := units_named(label)) != Units() and not _UNSCALED.search(label):
        figure.scale = figure.scale or (named.scale if abs(figure.number) < _IN_FULL else None)
        if figure.currency in (None, "$"):
            figure.currency = named.currency or figure.currency


def _is_list_mark(found: re.Match[str]) -> bool:
    if not (found["before"] == "(" and len(found[0]) == 3 and found["closed"]):
        return False
    return found.string[found.end() : found.end() + 2].strip().isalpha()


def _read(found: re.Match[str], sentence: str) -> Quantity:
    scale = SCALES.get(found["scale"] or found["late_scale"]) or SHORT_SCALES.get(found["short"])
    digits = digits_of(found["spelled"], scale) if found["spelled"] else found["digits"].replace(",", "")
    number = float(digits)
    step = 10.0 ** -len(digits.partition(".")[2])
    if found["exponent"]:  # Programs and spreadsheets write 1.577e9.
        number, step = float(f"{digits}e{found['exponent']}"), step * 10.0 ** int(found["exponent"])
    if found["basis"] or found["named"] in ("cent", "cents", "¢"):
        number, step = number / 100, step / 100
    signs, unit = found["before"] or "", _unit(found)
    symbol = _SYMBOL.search(found[0]) if signs else None
    # In "$5 million CAD", the name says which dollar it is.
    currency = symbol[0] if symbol and not (symbol[0] == "$" and found["named"]) else found["named"]
    start = max(0, found.start() - _LEAD_CHARACTERS)
    before = sentence[start : found.start()]
    # In the sentence itself, since the end of a word that is cut in two could pass for another.
    lead = None if unit == "year" else _LEAD.search(sentence, start, found.start())
    negative = "-" in signs or _in_accounting_brackets(found, before) or (lead and lead["minus"])
    written = found[0].strip()
    return Quantity(
        number=-number if negative and number else number,
        step=step,
        scale=scale,
        unit=unit,
        currency=currency_of(currency) if currency and unit == "plain" else None,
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
    if "(" not in (found["before"] or "") or not (found["closed"] or found["closed_after"]):
        return False
    if found["spelled"] or _unit(found) == "year":
        return False
    if found["closed"] and not _SYMBOL.search(found["before"].partition("(")[2]):
        return True
    return _STATES_A_VALUE.search(before.rstrip()) is not None
