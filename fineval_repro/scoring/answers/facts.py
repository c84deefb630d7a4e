"""Checking free text: does the answer state a fact's figures, dates and words, and not its opposite?"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from fineval_repro.records.keys import Tolerance
from fineval_repro.scoring.answers.commitment import listed_with
from fineval_repro.scoring.answers.equality import compare
from fineval_repro.scoring.answers.finding import Finding, quoted
from fineval_repro.scoring.answers.periods import DATE, days_in, same_day
from fineval_repro.scoring.answers.quantities import Quantity, quantities_in
from fineval_repro.scoring.answers.question import Question
from fineval_repro.scoring.answers.vocabulary import (
    CLAUSE_BREAK,
    denies,
    directions_in,
    share,
    subject_of,
    terms_of,
)

_ABOUT = Tolerance(amount=0.02, relative=True)
_ALIKE = Tolerance(amount=0.3, relative=True)
_FEW_TERMS = 3
_ITEM_BREAK = re.compile(r"[,;] | and ")
_ITEMS_PER_OMISSION = 4
# Said in so many ways that their absence means nothing.
_VAGUE = terms_of("growth change divided sum")
_LONGEST_LIST = 4


@dataclass
class Reading:
    """An answer's sentences, with what is found in them once for all of a key's facts."""

    sentences: list[str]

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_of(" ".join(self.sentences))

    @cached_property
    def figures(self) -> list[Quantity]:
        """Less those of a sentence that is a heap of numbers."""
        stated = []
        for sentence in self.sentences:
            figures = quantities_in(sentence)
            if figures and len(listed_with(figures[len(figures) // 2], figures, sentence)) <= _LONGEST_LIST:
                stated += figures
        return stated

    def states(self, expected: Quantity, question: Question, tolerance: Tolerance | None) -> bool:
        return any(
            compare(expected, figure, question, tolerance).fit
            or (
                figure.number == expected.number
                and figure.unit == expected.unit
                and not figure.worded
                and figure.scale == expected.scale
            )
            for figure in self.figures
            if (figure.unit == "year") == (expected.unit == "year")
        )

    def supports(self, expected: Quantity, question: Question) -> bool:
        """It has about this figure, or two neighbouring figures whose difference or change it is."""
        if self.states(expected, question, _ABOUT) or self.states(expected, question, None):
            return True
        size = abs(expected.number) * (expected.scale or 1)
        values = [
            each.number * (each.scale or 1) for each in self.figures if each.unit != "year" and each.number
        ]
        changes = [abs(new - old) for old, new in pairwise(values)]
        if expected.unit == "percent":
            changes += [
                100 * abs(new / old - 1) for pair in pairwise(values) for old, new in (pair, pair[::-1])
            ]
        return any(abs(change - size) <= _ABOUT.amount * size for change in changes)

    def has_rival(self, expected: Quantity, question: Question) -> bool:
        """It has a figure so like this one that it must be meant for the same thing."""
        return self.states(expected, question, _ALIKE)


def figures_of(fact: str, question: Question) -> list[Quantity]:
    """Those that a fact adds to the question."""
    return [
        figure
        for figure in quantities_in(fact)
        if figure.unit != "year"
        and not question.gives(figure)
        and (not figure.spelled or figure.unit != "plain")
    ]


def check_fact(
    fact: str, reading: Reading, question: Question, tolerance: Tolerance | None, *, needs_figures: bool
) -> Finding:
    figures = figures_of(fact, question)
    days = days_in(fact) - days_in(question.core)
    wanted = subject_of(DATE.sub("", fact)) - question.terms - _VAGUE
    if not (wanted or figures or days):
        figures = [figure for figure in quantities_in(fact) if not question.gives(figure)]
        wanted = frozenset() if figures else terms_of(fact)
    absent = [figure.text for figure in figures if not reading.states(figure, question, tolerance)]
    if absent and (needs_figures or not wanted):
        return Finding(False, False, f"The answer lacks {', '.join(absent)} of {quoted(fact)}.")
    if days:
        stated = days_in(" ".join(reading.sentences))
        if not all(any(same_day(day, other) for other in stated) for day in days):
            return Finding(False, not wanted, f"The answer lacks the date of {quoted(fact)}.")
    if opposite := _contradiction(fact, reading.sentences) or _upside_down(fact, reading.sentences):
        return Finding(False, False, f"The answer says {quoted(opposite)}, against {quoted(fact)}.", True)
    anchored = bool(days or figures) and not absent
    return _by_words(fact, wanted, reading, anchored)


def _by_words(fact: str, wanted: frozenset[str], reading: Reading, anchored: bool) -> Finding:
    """`anchored`: the fact's figures and dates are there, so fewer of its words need be."""
    if not wanted:
        right = anchored or any(
            re.search(rf"(?<!\w){re.escape(fact)}(?!\w)", each) for each in reading.sentences
        )
        return Finding(
            right,
            False,
            f"The answer {'has' if right else 'lacks'} what {quoted(fact)} adds to the question.",
            right,
        )
    covered = share(wanted, reading.terms)
    reason = f"The answer has {len(wanted & reading.terms)} of the {len(wanted)} key words of {quoted(fact)}"
    if covered < (0.25 if anchored else 0.67 if len(wanted) <= _FEW_TERMS else 0.5):
        return Finding(False, covered == 0 and not anchored, f"{reason}.")
    items = [item for item in _ITEM_BREAK.split(fact) if subject_of(item) & wanted]
    left_out = [item for item in items if not subject_of(item) & wanted & reading.terms]
    if len(left_out) > len(items) // _ITEMS_PER_OMISSION and not anchored:
        return Finding(False, False, f"{reason}, and nothing of {quoted(left_out[0])}.")
    return Finding(True, covered == 1, f"{reason}{', and its figures' * anchored}.", covered >= 0.8)


def _upside_down(fact: str, sentences: list[str]) -> str | None:
    """The answer's sentence that divides the same things the other way round."""
    top, _, bottom = (terms_of(part) for part in fact.partition(" divided by "))
    for sentence in sentences if bottom else ():
        above, divided, below = (
            terms_of(part) for part in sentence.replace(" / ", " divided by ").partition(" divided by ")
        )
        if divided and share(top - bottom, below) > share(top - bottom, above):
            return sentence
    return None


def _contradiction(fact: str, sentences: list[str]) -> str | None:
    """The answer's clause on the fact's subject, if all such clauses deny it or turn its direction."""
    claim = max(CLAUSE_BREAK.split(fact), key=lambda clause: (bool(directions_in(clause)), len(clause)))
    subject, directions = subject_of(claim), set(directions_in(claim))
    clauses = [clause for sentence in sentences for clause in CLAUSE_BREAK.split(sentence)]
    # "It fell" has no subject of its own: any clause with a direction is about it.
    relevance = [
        share(subject, terms_of(each)) if subject else bool(directions and directions_in(each))
        for each in clauses
    ]
    least = max([0.6, *relevance])
    closest = [clause for clause, each in zip(clauses, relevance, strict=True) if each >= least]

    def opposes(clause: str) -> bool:
        turned = len(directions) == 1 and {-each for each in directions_in(clause)} == directions
        return turned != (denies(clause) != denies(claim))

    return closest[0] if closest and all(map(opposes, closest)) else None
