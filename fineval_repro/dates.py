"""Dates as people and spreadsheets write them. What could mean two days is refused."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
    "november", "december",
)  # fmt: skip
# A date is the calendar day as written, so a time and its zone are dropped, never converted.
_TIME = re.compile(r"(?:t|,? +)\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?\d*)?$")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ](\d\d?)[-/. ](\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})")
_DAY, _NAME, _GAP = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})", r"[-/., ]+"
_NAMED = (
    re.compile(rf"{_DAY}[-/. ]*{_NAME}[-/., ]*(?P<year>\d{{4}})"),
    re.compile(rf"{_NAME}{_GAP}{_DAY}{_GAP}(?P<year>\d{{4}})"),
    re.compile(rf"(?P<year>\d{{4}}){_GAP}{_NAME}{_GAP}{_DAY}"),
    re.compile(rf"{_DAY}-{_NAME}-(?P<year>\d\d)"),  # Excel's own d-mmm-yy.
)
_ADVICE = "write it as YYYY-MM-DD"


@lru_cache(maxsize=4096)
def parse_date(text: str, day_first: bool | None = None) -> date:
    """Raises a ValueError that names the cause. `day_first` settles a date such as 03/04/2025."""
    year, month, day = _parts(text, day_first)
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError(f"{text!r} is not a day of the calendar; {_ADVICE}") from None


def shows_day_first(column: Iterable[str]) -> bool | None:
    """The order that dates such as 31/01/2025 give away, or None if none does or they disagree."""
    matches = filter(None, (_YEAR_LAST.fullmatch(_plain(text)) for text in set(column)))
    orders = {int(match[1]) > 12 for match in matches if max(int(match[1]), int(match[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


def _plain(text: str) -> str:
    return _WEEKDAY.sub("", _TIME.sub("", " ".join(text.lower().split())))


def _parts(text: str, day_first: bool | None) -> tuple[int, int, int]:
    plain = _plain(text)
    if match := _YEAR_FIRST.fullmatch(plain):
        year, month, day = (int(part) for part in match.groups() if part)
        return year, month, day
    if match := _YEAR_LAST.fullmatch(plain):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        return (
            (year, second, first) if _is_day_first(text, first, second, day_first) else (year, first, second)
        )
    for pattern in _NAMED:
        if match := pattern.fullmatch(plain):
            for month, name in enumerate(_MONTHS, 1):
                if name.startswith(match["month"]):
                    return _full_year(int(match["year"])), month, int(match["day"])
    if re.fullmatch(r"\d\d?[-/.]\d\d?[-/.]\d\d", plain):
        raise ValueError(f"{text!r} is ambiguous: it does not show which part is the year; {_ADVICE}")
    if re.fullmatch(r"\d{5}(\.\d+)?", plain):
        raise ValueError(f"{text!r} looks like a spreadsheet's day count; format it as a date or {_ADVICE}")
    raise ValueError(f"{text!r:.60} is not a date with a day, a month and a year; {_ADVICE}")


def _is_day_first(text: str, first: int, second: int, stated: bool | None) -> bool:
    if first == second or not (0 < first <= 12 and 0 < second <= 12):
        return first > 12
    if stated is None:
        raise ValueError(
            f"{text!r} is ambiguous: it may be {first} {_MONTHS[second - 1].title()} "
            f"or {second} {_MONTHS[first - 1].title()}; {_ADVICE}"
        )
    return stated


def _full_year(year: int) -> int:
    return year if year > 99 else year + (2000 if year < 69 else 1900)
