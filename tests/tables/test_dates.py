from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.dates import parse_date, shows_day_first

SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%B %d, %Y", "%d %b %Y", "%d-%b-%y", "%A, %d %B %Y"]


@given(st.dates(date(1970, 1, 1), date(2068, 1, 1)), st.sampled_from(SPELLINGS))
def test_every_plain_spelling_gives_the_same_day(day, spelling):
    assert parse_date(day.strftime(spelling)) == day


@pytest.mark.parametrize(
    "text", ["31/01/2025", "1/31/2025 11:30 PM", "31.1.2025", "Jan. 31st, 2025", "2025-01-31T23:59:00-08:00"]
)
def test_the_day_is_taken_as_written_whatever_the_time_and_zone(text):
    assert parse_date(text) == date(2025, 1, 31)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2025", "may be 3 April or 4 March"),
        ("13/04/25", "which part is the year"),
        ("45720", "day count"),
        ("2025-02-30", "not a day of the calendar"),
        ("March 2025", "a day, a month and a year"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_date(text)


def test_a_column_settles_the_order_only_if_its_dates_agree():
    assert shows_day_first(["03/04/2025", "31/01/2025"]) is True
    assert shows_day_first(["03/04/2025", "01/31/2025"]) is False
    assert shows_day_first(["31/01/2025", "01/31/2025"]) is None
    assert shows_day_first(["03/04/2025", "2025-01-31"]) is None
