"""What kind of answer a key's `expected` is, and the check that goes with it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from fineval_repro.records.keys import Tolerance
from fineval_repro.records.scores import Method
from fineval_repro.scoring.answers.facts import check_text
from fineval_repro.scoring.answers.figures import check_figure
from fineval_repro.scoring.answers.finding import Finding
from fineval_repro.scoring.answers.names import asks_for_name, check_name, name_in, ranks
from fineval_repro.scoring.answers.positions import check_direction, check_dismissal, check_none, check_yes_no
from fineval_repro.scoring.answers.prose import sentences_of
from fineval_repro.scoring.answers.quantities import Quantity, quantities_in
from fineval_repro.scoring.answers.question import Question
from fineval_repro.scoring.answers.reading import Reading, figures_of
from fineval_repro.scoring.answers.stance import (
    dismissal_in,
    implied_stance,
    says_none,
    yes_or_no,
)
from fineval_repro.scoring.answers.vocabulary import directions_in, subject_of, terms_of

_NAMES_A_YEAR = re.compile(r"\b(?:when|(?:what|which)(?: \w++)? year)")
_NAMES_A_THING = re.compile(r"\b(?:which|who)\b")
_ASIDE = re.compile(r" \([^)]{0,100}[a-z]{3}[^)]{0,100}\)")
_NEXT_ITEM = re.compile(r"; | and |, (?=\D{1,40}(?:,| and))")


@dataclass(frozen=True, slots=True)
class Expectation:
    method: Method
    check: Callable[[Reading], Finding]


def expectation_of(expected: str, question: Question, tolerance: Tolerance | None) -> Expectation:
    """A key's first sentence is the answer; what follows supports it."""
    sentences = sentences_of(expected) or [expected]
    head, whole = sentences[0], " ".join(sentences)
    yes = yes_or_no(head)
    if yes is None and question.is_polar and head.startswith("no "):
        yes = False
    if yes is None and (figure := _sole_figure(head, question)):
        return Expectation(
            "number",
            lambda reading: check_figure(figure, head, reading.about(question, 0), question, tolerance),
        )
    asked = directions_in(question.core)
    direction = asked[0] if asked else 0
    if yes is not None:
        return Expectation("yes_no", partial(check_yes_no, yes, direction, whole, question))
    if dismissal_in([head]):
        return Expectation("text", check_dismissal)
    if question.is_polar and len(set(asked)) == 2 and (moved := directions_in(head)):
        return Expectation("text", partial(check_direction, moved[0], question))
    if (
        question.is_polar
        and " or " not in question.core
        and (stance := implied_stance([head], question, direction))
    ):
        return Expectation("yes_no", partial(check_yes_no, stance.yes, direction, whole, question))
    if says_none([head], question) and len(subject_of(head) - question.terms) <= 1:
        return Expectation("text", partial(check_none, question))
    # One "and" may be part of the name of whatever ranks first.
    is_list = ":" in head or len(_NEXT_ITEM.findall(head.partition("(")[0])) > ranks(question.core)
    if asks_for_name(question) and not is_list and (name := name_in(head, question)):
        return Expectation("text", lambda reading: check_name(name, reading.about(question, 0.5), question))
    fact = whole if ":" in head else head
    return Expectation("text", partial(check_text, fact, question, tolerance))


def _sole_figure(head: str, question: Question) -> Quantity | None:
    """The figure of a key that is a figure, alone or in a sentence that otherwise repeats the question."""
    every = quantities_in(head)
    if len(every) == 1 and not terms_of(head[: every[0].start] + " " + head[every[0].end :]):
        return None if every[0].unit == "year" and _NAMES_A_YEAR.search(question.core) else every[0]
    figures = figures_of(_ASIDE.sub("", head), question) or [
        figure for figure in every if figure.spelled and (figure.number == 0 or "how many" in question.core)
    ]
    if len(figures) != 1:
        return None
    news = subject_of(head.replace(figures[0].text, " ")) - question.terms
    if _NAMES_A_THING.search(question.core) and not question.asks_for_amount:
        return None
    if question.asks_for_amount and not (asks_for_name(question) and news):
        return figures[0] if len(news) <= 4 else None
    return figures[0] if not news and not question.is_polar else None
