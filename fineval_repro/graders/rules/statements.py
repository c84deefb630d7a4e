"""The sentences of an answer whose figures could answer the question, and the part that each figure plays."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, partial
from typing import TypeVar

from fineval_repro.graders.rules.caveats import clause_before, other_measures, other_version, period_of
from fineval_repro.graders.rules.layout import TITLE
from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.prose import (
    CONCLUSION,
    SUPPOSING,
    answer_mark,
    last_correction,
    retracts,
    years_in,
)
from fineval_repro.graders.rules.quantities import Quantity, quantities_in
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.vocabulary import adds_words, share, subject_of, terms_of, words_of

T = TypeVar("T")

_ABOUT = r"(?:(?:about|approximately|around|roughly|the|a) |~)?\(?"
_OPERATOR_BEFORE = lazy(
    r"(?:[\w)\]%](?:[*^÷]| [*/^÷x] )|[\d)]/|\b(?:divid|multipl)\w{1,4} [^.,]{0,40}?by )\(*+$"
)
_OPERATOR_AFTER = lazy(r"\)*+(?: ?[*^÷] ?| / |/(?=\d)| x | (?:divided|multiplied) by )[\[($\w]")
_SIGN_BEFORE = lazy(r"[\w)%] ?(?:\+| -) ?\(*+$")
_SIGN_AFTER = lazy(r"\)*+ ?(?:\+|- |minus|plus) ?[($\d]")
_RESULT = lazy(rf"(?:=|\bequals|\bgives(?: us)?|\bwe get:?) ?{_ABOUT}$")
OUTCOME = lazy(
    r"\b(?:(?:c[oa]mes?|works?|worked|adds?)(?: \w++)? (?:to|at)|get|gives|leaves|yields|makes|predicts"
    r"|implies"
    rf"|worth|returns|results? (?:in|is)|arrive at) {_ABOUT}$"
)
ASIDE = lazy(
    rf"\b(?:from|against|per|every|on) {_ABOUT}$|\b(?:than|versus|vs|compared (?:to|with))\b[^,;\d]{{0,30}}$"
)
# A heading, or a sentence that says that it is beside the point.
_DIGRESSION = lazy(
    rf"{TITLE}|earlier|(?:for|by|in|as an?) (?:context|comparison|reference|contrast"
    rf"|(?:cross-|sanity )?check)"
)
_INPUT = lazy(
    r"\b(?:(?:face|par|nominal) (?:value|amount)|principal|notional|size|(?<!-)term|maturity|horizon|strike"
    r"|coupon"
    r"|initial|outlay|investment|up ?front|(?:tax|discount) rate|volatility|confidence)\b"
)
_ASSERTED = lazy(rf"(?::|\b(?:is|was|are|were|totall?ed)(?: an? [a-z]++ of)?) {_ABOUT}$")
# Asides and the "net" of net sales change nothing, and the caveats judge owners and forecasts.
_PASSED_OVER = lazy(r"(?:[\w.&]++[ -]){0,3}[\w.]++'s |\([^()]{1,40}\)|expected|net(?= sales)")
_COUNTED = lazy(r" (?:[a-z]{3,12}(?:ly|al) )?([a-z]{3,20}s)\b")
_REJECTED = lazy(rf"(?:\b(?:not|instead of|rather than|missed|short of)|n't) {_ABOUT}$")
_YARDSTICK = lazy(r"\b(?:below|above|than|under|over|every|each|per|a ratio of) $")
_MOVEMENT = lazy(rf"\b(?:by|(?:increase|decrease|change|difference|decline|growth) of|up|down) {_ABOUT}$")
_OF_A_LIST = ("or", "and", "also", "maybe", "perhaps")
MOST = 0.6
_SPANS = terms_of("days weeks months")
_CONTEXT = 40
_LARGEST_RATE = 200


class Kinship(IntEnum):
    ONLY_A_WORD = 0
    OTHER = 1
    BARE = 2
    SAME = 3


@dataclass
class Statement:
    """A sentence, with those of its figures that could answer the question."""

    text: str
    place: int
    figures: list[Quantity]
    question: Question
    header: list[int]
    """The years of the nearest line above that holds several, or of the heading above."""
    is_stated: bool = False
    """Its figures follow words such as "the answer is"."""

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_of(self.text)

    @cached_property
    def relevance(self) -> float:
        return share(self.question.subject, self.terms)

    @property
    def names_measure(self) -> bool:
        return not self.terms.isdisjoint(self.question.measure)

    @cached_property
    def is_bare(self) -> bool:
        """It has no subject of its own, as "It was 5" has none."""
        known = self.question.subject | _SPANS
        return self.terms <= known or subject_of(self.wording) <= known

    @cached_property
    def wording(self) -> str:
        """What is left without the figures. Sentences that differ in nothing else are a list."""
        edges = [0, *(edge for figure in self.figures for edge in (figure.start, figure.end)), len(self.text)]
        rest = " ".join(self.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        return " ".join(word for word in words_of(rest) if len(word) > 1 and word not in _OF_A_LIST)

    @cached_property
    def results(self) -> list[Quantity]:
        return [figure for figure in self.figures if self.follows(_RESULT, figure)]

    @cached_property
    def concludes(self) -> bool:
        return self.is_stated or bool(CONCLUSION.match(self.text)) or retracts(self.text)

    @cached_property
    def prominent(self) -> list[Quantity]:
        """The figures that have the best claim to be what the sentence asserts."""
        question = self.question

        def names(terms: frozenset[str], figure: Quantity) -> bool:
            return terms & self.terms <= terms_of(clause_before(figure, self.text))

        return (len(self.figures) > 1 and self.results[-1:]) or preferring(
            self.figures,
            lambda each: not self.follows(ASIDE, each),
            lambda each: not (other_version(each, self.text, question.core) or self.is_input(each)),
            lambda each: self.is_movement(each) == question.asks_for_change,
            lambda each: not question.is_of_other_years(period_of(each, self.text)),
            partial(self.follows, OUTCOME),
            lambda each: not other_measures(clause_before(each, self.text), question),
            partial(names, question.subject),
            partial(names, question.measure),
            partial(self.follows, _ASSERTED),
        )

    @property
    def closes(self) -> bool:
        return self.concludes or bool(self.results)

    @property
    def is_of_other_years(self) -> bool:
        if len(self.header) == 1 and self.question.years and not years_in(self.text):
            return self.header[0] not in self.question.years
        return self.question.is_of_other_years(self.text)

    def follows(self, words: re.Pattern[str], figure: Quantity) -> bool:
        return words.search(self.text, max(0, figure.start - _CONTEXT), figure.start) is not None

    def is_movement(self, figure: Quantity) -> bool:
        """As in "rose by 5", and not "rose to 5"."""
        return self.follows(_MOVEMENT, figure) or (
            figure.worded != 0 and (self.question.asks_for_change or figure.unit == "percent")
        )

    def is_input(self, figure: Quantity) -> bool:
        """It is a term, a size or a count of something that the question does not ask for."""
        question = self.question
        if figure.span:
            return not question.asks_for_duration
        counted = _COUNTED.match(self.text, figure.end)
        if counted and not (figure.scale or figure.currency) and figure.unit == "plain" and figure.step == 1:
            return bool(terms_of(counted[1]) - question.terms) or not question.asks_for_count
        around = clause_before(figure, self.text) + self.text[figure.end : figure.end + 12].partition(",")[0]
        return any(word not in question.asked for word in _INPUT.findall(around))

    def is_unqualified(self, figure: Quantity, case: str) -> bool:
        """It is the stated answer or the end of a sum, or only the case's own words lead up to it."""
        if (
            self.is_stated
            or len(self.text) <= len(figure.text) + 1
            or ("=" in self.text and figure in self.results)
        ):
            return True
        # The more of the question it repeats, the less a word of its own can change.
        spare = max(len(self.terms & self.question.terms) // 2 - 1, 0)
        lead = _PASSED_OVER.sub("", clause_before(figure, self.text))
        is_other_movement = (
            figure.unit == "plain" and self.follows(_MOVEMENT, figure) and not self.question.asks_for_change
        )
        return not (self.text.endswith("?") or is_other_movement or adds_words(lead, case, spare))

    def is_beside_the_point(self, figure: Quantity) -> bool:
        return bool(
            other_version(figure, self.text, self.question.core)
            or self.is_input(figure)
            or other_measures(clause_before(figure, self.text), self.question)
        )


def preferring(items: list[T], *tests: Callable[[T], object]) -> list[T]:
    """Those that pass each test in turn. A test that none passes is skipped."""
    for test in tests:
        if len(items) > 1:
            items = list(filter(test, items)) or items
    return items


def contenders(sentences: list[str], question: Question, like: Quantity) -> list[Statement]:
    """The stated answers and any correction of them, or else all that hold a figure of the best kind."""
    stated = [
        Statement(sentence, place, figures, question, [], is_stated=True)
        for place, sentence in enumerate(sentences)
        # A plain "Answer:" before a sum may only open the working.
        if (mark := answer_mark(sentence)) and (mark[1] or "=" not in sentence[mark.end() :])
        if (figures := _candidates(sentence, mark.end(), question, like))
        if mark[1] or not all(other_measures(clause_before(each, sentence), question) for each in figures)
    ]
    statements = stated.copy()
    start = stated[-1].place if stated else 0
    if not stated or (start := start + last_correction(sentences[start:])) > stated[-1].place:
        header: list[int] = []
        for place, sentence in enumerate(sentences[start:], start):
            if (figures := _candidates(sentence, 0, question, like)) and not SUPPOSING.search(sentence):
                statements.append(Statement(sentence, place, figures, question, header))
            elif len(years := years_in(sentence)) > 1 or sentence.startswith(TITLE):
                header = [year for _, year in years]
    statements = preferring(statements, lambda each: not _DIGRESSION.match(each.text))
    if sum(len(each.figures) for each in statements) > 1:
        _keep_best_kind(statements, like)
    return [each for each in statements if each.figures]


def _candidates(sentence: str, start: int, question: Question, like: Quantity) -> list[Quantity]:
    return [
        figure
        for figure in quantities_in(sentence)
        for is_alone in [len(figure.text) + 2 >= len(sentence) - start]
        if figure.start >= start
        and (figure.unit != "year" or like.unit == "year" or is_alone)
        and (not figure.spelled or _may_be_spelled(figure, like, question))
        and (is_alone or not (question.gives(figure) or _is_set_aside(figure, sentence)))
    ]


def _keep_best_kind(statements: list[Statement], like: Quantity) -> None:
    """A figure that is plainly given as the answer may leave its unit unsaid, and so may a bare key."""
    question, last = statements[0].question, statements[-1]
    is_open = like.unit == "plain" and not (like.currency or like.scale or question.scale)

    def suitability(figure: Quantity, said: Statement) -> Kinship:
        kind = kinship(figure, like, question)
        may_rise = kind == Kinship.BARE or (kind == Kinship.OTHER and is_open and len(said.figures) == 1)
        if not may_rise or said.figures[0].unit != said.figures[-1].unit or said.is_input(figure):
            return kind
        ends = (said is last and (said.closes or not said.terms)) or (said.concludes and said.is_bare)
        is_named = said.follows(_ASSERTED, figure) and share(question.measure, said.terms) >= MOST
        return Kinship.SAME if said.is_stated or ends or (is_named and kind == Kinship.BARE) else kind

    best = max(suitability(figure, each) for each in statements for figure in each.figures)
    for each in statements:
        each.figures = [figure for figure in each.figures if suitability(figure, each) == best]


def _may_be_spelled(figure: Quantity, like: Quantity, question: Question) -> bool:
    """The word "two" can answer "how many", but in "we need two figures" it answers nothing."""
    is_count = like.step == 1 and like.unit == "plain" and not (like.currency or like.scale or question.scale)
    return is_count or figure.unit != "plain" or bool(figure.scale or figure.currency) or figure.number == 0


def _is_set_aside(figure: Quantity, sentence: str) -> bool:
    """It only goes into a sum, is what the answer is not, or is the 1 of "a ratio below 1"."""
    before = sentence[max(0, figure.start - 2 * _CONTEXT) : figure.start]
    if _REJECTED.search(before[-_CONTEXT:]) or (figure.number == 1 and _YARDSTICK.search(before)):
        return True
    near = before if "by " in before else before[-12:]
    if _OPERATOR_AFTER.match(sentence, figure.end) or _OPERATOR_BEFORE.search(near):
        return True
    # Away from an equals sign, a dash is only punctuation.
    in_sum = "=" in sentence[max(0, figure.start - 200) : figure.end + 200]
    return in_sum and bool(_SIGN_AFTER.match(sentence, figure.end) or _SIGN_BEFORE.search(before))


def kinship(figure: Quantity, like: Quantity, question: Question) -> Kinship:
    """How well a figure's kind suits: where a margin is asked for, any percentage comes before money."""
    is_rate = figure.unit in ("percent", "points")
    is_money = bool(figure.currency or figure.scale)
    if figure.spelled and not (is_rate or is_money):
        return Kinship.ONLY_A_WORD
    is_amount = like.currency or like.scale or question.scale
    asks_for_rate = question.asks_for_percent and not (is_amount or question.asks_for_ratio)
    if like.unit in ("percent", "points") or asks_for_rate:
        return Kinship.SAME if is_rate else Kinship.OTHER if is_money else Kinship.BARE
    if is_amount:
        return Kinship.SAME if is_money else Kinship.OTHER if is_rate else Kinship.BARE
    if like.unit == "times" or question.asks_for_ratio:
        return Kinship.OTHER if is_money else Kinship.SAME
    if question.asks_for_count:
        return Kinship.OTHER if is_rate or figure.currency else Kinship.SAME
    return Kinship.OTHER if is_rate and abs(like.number) > _LARGEST_RATE else Kinship.SAME
