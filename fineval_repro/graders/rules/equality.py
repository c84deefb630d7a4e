"""Whether two figures say the same, and if not, how they differ."""

import math
import re
from dataclasses import dataclass
from enum import IntEnum

from fineval_repro.format.keys import Tolerance
from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.quantities import Quantity
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.units import same_currency
from fineval_repro.graders.rules.vocabulary import directions_in

# Statements print these as negative, and people quote them either way.
_OUTFLOW = lazy(
    r"\b(?:capex|expenditures?|paid|pay|payments?|spen[dt]\w{0,3}|costs?|cogs|expenses?|dividends"
    r"|repurchas\w{1,3}"
    r"|buybacks?|purchases|outflows?|used?|loss(?:es)?|lose|deficit)\b"
)
_FLOAT_ERROR = 1 + 1e-9
_COARSEST_ROUNDING = 0.02


class Fit(IntEnum):
    NONE = 0
    LOOSE = 1
    """Equal only on a generous reading, which a person should confirm."""
    EXACT = 2


@dataclass(frozen=True, slots=True)
class Comparison:
    fit: Fit
    expected: float
    given: float | None
    """In the units of the expected figure; None if it measures something else."""

    @property
    def scale_slip(self) -> bool:
        """A thousand, a million or a billion times off."""
        if self.fit or not self.given or not self.expected:
            return False
        thousands = math.log10(abs(self.given / self.expected)) / 3
        return round(thousands) != 0 and abs(thousands - round(thousands)) < 0.003


def compare(
    expected: Quantity, given: Quantity, question: Question, tolerance: Tolerance | None = None
) -> Comparison:
    readings = _readings(expected, given, question)
    wanted, stated, sign_fit = _signed(expected, given, question)
    currency_fit = _currency_fit(expected, given, question)
    if not (readings and currency_fit):
        return Comparison(Fit.NONE, wanted, None)
    for factor, unit_fit in readings:
        if tolerance is None:
            fit = _rounding_fit(wanted, stated * factor, given.step * factor, expected, question)
        else:
            allowed = tolerance.amount * (abs(wanted) if tolerance.relative else expected.written_unit)
            fit = Fit.EXACT if abs(stated * factor - wanted) <= allowed + abs(wanted) * 1e-12 else Fit.NONE
        if fit:
            return Comparison(min(fit, unit_fit, sign_fit, currency_fit), wanted, stated * factor)
    return Comparison(Fit.NONE, wanted, stated * readings[0][0])


def is_restatement(one: Quantity, other: Quantity) -> bool:
    """As in "$1,577 million, or $1.6 billion" and "0.80 or 80%"."""
    (first, first_step), (second, second_step) = (
        (figure.number * _size(figure), figure.step * _size(figure)) for figure in (one, other)
    )
    return abs(first - second) <= max(first_step, second_step) / 2 * _FLOAT_ERROR


def _size(figure: Quantity) -> float:
    return 0.01 if figure.unit in ("percent", "points") else figure.scale or 1


def _currency_fit(expected: Quantity, given: Quantity, question: Question) -> Fit:
    wanted = (expected.currency != "$" and expected.currency) or question.currency or expected.currency
    same = same_currency(wanted, given.currency) if wanted and given.currency else True
    return Fit.LOOSE if same is None else Fit.EXACT if same else Fit.NONE


def _readings(expected: Quantity, given: Quantity, question: Question) -> list[tuple[float, Fit]]:
    """The factors that could turn the given figure into the expected one's units, the likeliest first."""
    if expected.span and given.span and expected.span != given.span:
        return []
    if {expected.unit, given.unit} & {"percent", "points"}:
        return _percent_readings(expected, given, question)
    scale = expected.scale or question.scale
    if given.scale and scale:
        return [(given.scale / scale, Fit.EXACT)]
    if given.scale:
        # A key of "1577" leaves its scale unsaid, but one of "5" or "$6.11" has none.
        unsaid = abs(expected.number) >= 100 or (expected.step < 1 and not expected.currency)
        return [(given.scale, Fit.EXACT)] + [(1, Fit.LOOSE)] * unsaid
    if scale:
        as_asked = ((question.scale or scale) / scale, Fit.EXACT if question.scale else Fit.LOOSE)
        in_full = (1 / scale, Fit.EXACT)
        return [in_full] if abs(given.number) >= scale * max(abs(expected.number), 1e-3) / 30 else [as_asked]
    return [(1, Fit.EXACT)]


def _percent_readings(expected: Quantity, given: Quantity, question: Question) -> list[tuple[float, Fit]]:
    if expected.currency or given.currency or expected.scale or given.scale or question.scale:
        return []
    if expected.unit == given.unit:
        return [(1, Fit.EXACT)]
    if {expected.unit, given.unit} == {"percent", "points"}:
        # Analysts say that a margin "fell 2%" when it fell two points; of revenue they never do.
        of_a_rate = re.search(r"\b(?:margins?|rates?|yield|ratio|points)\b", question.core)
        in_basis_points = expected.written_unit < 1 or given.written_unit < 1
        loosely = of_a_rate and (expected.unit == "percent" or "points" in question.core)
        return [(1, Fit.LOOSE)] if in_basis_points or (loosely and question.asks_for_change) else []
    if "times" in (expected.unit, given.unit):
        return []
    if expected.unit in ("percent", "points"):
        return [(expected.written_unit, Fit.LOOSE), (100, Fit.LOOSE)]
    if "basis points" in question.core:
        return [(100, Fit.EXACT)]
    as_written, as_fraction = (1, Fit.EXACT), (0.01, Fit.EXACT)
    if question.asks_for_ratio and not re.search("%|percent", question.core):
        return [as_fraction, (1, Fit.LOOSE)] if abs(expected.number) > 1 else [as_fraction]
    if not question.asks_for_percent:
        return [] if question.asks_for_count else [(0.01, Fit.LOOSE), (1, Fit.LOOSE)]
    return [as_written, (0.01, Fit.LOOSE)] if abs(expected.number) > 1 else [as_fraction, (1, Fit.LOOSE)]


def _signed(expected: Quantity, given: Quantity, question: Question) -> tuple[float, float, Fit]:
    """Both figures with their signs, which are dropped where the question has already said "minus"."""
    wanted, stated = expected.signed, given.signed
    asks_for_fall = set(directions_in(question.core)) == {-1}
    if asks_for_fall and given.worded > 0 and not expected.worded:
        return abs(wanted), -abs(stated), Fit.EXACT
    if wanted * stated >= 0:
        return wanted, stated, Fit.EXACT
    positive = expected if wanted > 0 else given
    asks_for_outflow = not question.asks_for_change and expected.unit == "plain" and expected.number > 0
    if positive.worded <= 0 and (asks_for_fall or (asks_for_outflow and _OUTFLOW.search(question.core))):
        return abs(wanted), abs(stated), Fit.EXACT if given.worded else Fit.LOOSE
    return wanted, stated, Fit.EXACT


def _rounding_fit(wanted: float, stated: float, stated_step: float, key: Quantity, question: Question) -> Fit:
    gap = abs(stated - wanted) / _FLOAT_ERROR
    if gap <= min(key.step, question.step or key.step) / 2:
        return Fit.NONE if stated and not wanted else Fit.LOOSE if gap > abs(wanted) / 10 else Fit.EXACT
    # "$8.70" for a figure in billions is a spreadsheet's way to write 8.7.
    is_padded = (
        question.scale and not (key.scale or question.step) and key.step < 1 and key.text.endswith("0")
    )
    if is_padded and gap <= min(0.5 if wanted.is_integer() else 5 * key.step, 0.05 * abs(wanted)):
        return Fit.EXACT
    is_rounder = gap <= stated_step / 2 and gap <= _COARSEST_ROUNDING * abs(wanted)
    return Fit.LOOSE if is_rounder else Fit.NONE
