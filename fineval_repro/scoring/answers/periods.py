"""The years and days that a sentence names."""

import re
from contextlib import suppress

from fineval_repro.dates import parse_date

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_YEAR = r"(?:19|20)\d\d"
DATE = re.compile(
    rf"\b(?:(?:{_MONTH} {_DAY}(?![.,]?\d{{1,3}}\b|%)|{_DAY}[ -](?:of )?{_MONTH})(?:,?[ -]?{_YEAR})?"
    rf"|{_YEAR}-\d\d-\d\d|\d{{1,2}}/\d{{1,2}}/{_YEAR})\b"
)
_NAMED_YEAR = re.compile(rf"(?<![\d.$]){_YEAR}(?![\d%]|[.,]\d)|fy ?'?\d\d(?!\d)")
_LEAP_YEAR = 2000

# Month, day, and the year if it is given.
Day = tuple[int, int, int | None]


def years_in(sentence: str) -> list[tuple[int, int]]:
    """Where each year stands, and its last two digits, so that FY22 is 2022."""
    return [(found.start(), int(found[0][-2:])) for found in _NAMED_YEAR.finditer(sentence)]


def days_in(sentence: str) -> set[Day]:
    days: set[Day] = set()
    for found in DATE.finditer(sentence):
        has_year = re.search(_YEAR, found[0])
        with suppress(ValueError):  # No such day, or two of them, as in 03/04/2024.
            day = parse_date(found[0].replace(" of ", " ") + ("" if has_year else f" {_LEAP_YEAR}"))
            days.add((day.month, day.day, day.year if has_year else None))
    return days


def same_day(one: Day, other: Day) -> bool:
    return one[:2] == other[:2] and (one[2] == other[2] or None in (one[2], other[2]))
