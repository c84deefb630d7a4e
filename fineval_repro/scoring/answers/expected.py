"""What kind of answer a key's `expected` is, and the check that goes with it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from fineval_repro.records.keys import Tolerance
from fineval_repro.records.scores import Method
from fineval_repro.scoring.answers.facts import Reading, check_fact, figures_of
from fineval_repro.scoring.answers.figures import check_figure
from fineval_repro.scoring.answers.finding import Finding, quoted
from fineval_repro.scoring.answers.names import asks_for_name, check_name, name_in, ranks
from fineval_repro.scoring.answers.prose import sentences_of
from fineval_repro.scoring.answers.quantities import Quantity, quantities_in
from fineval_repro.scoring.answers.question import Question
from fineval_repro.scoring.answers.stance import (
    dismissal_in,
    implied_stance,
    says_none,
    stance_of,
    yes_or_no,
)
from fineval_repro.scoring.answers.vocabulary import directions_in, share, subject_of, terms_of

_LONG_ACCOUNT = 12
_HEDGE = re.compile(r"\b(?:may|might|would)\b")
_FROM_TO = re.compile(r"\bfrom \W{0,2}\d.{0,60} to \W{0,2}\d")


@dataclass(frozen=True, slots=True)
class Expectation:
    method: Method
    check: Callable[[Reading], Finding]


def expectation_of(expected: str, question: Question, tolerance: Tolerance | None) -> Expectation:
    """A key's first sentence is the answer; what follows supports it."""
    sentences = sentences_of(expected) or [expected]
    head, whole = sentences[0], " ".join(sentences)
    asked = directions_in(question.core)
    yes = yes_or_no(head)
    if yes is None and question.is_polar and head.startswith("no "):
        yes = False
    if yes is not None:
        return Expectation("yes_no", partial(_check_yes_no, yes, asked[0] if asked else 0, whole, question))
    if figure := _sole_figure(head, question):
        return Expectation(
            "number", lambda reading: check_figure(figure, reading.sentences, question, tolerance)
        )
    if dismissal_in([head]):
        return Expectation("text", _check_dismissal)
    if question.is_polar and len(set(asked)) == 2 and (moved := directions_in(head)):
        return Expectation("text", partial(_check_direction, moved[0], question))
    if question.is_polar and " or " not in question.core:
        direction = asked[0] if asked else 0
        if stance := implied_stance([head], question, direction):
            return Expectation("yes_no", partial(_check_yes_no, stance.yes, direction, whole, question))
    if says_none([head], question) and len(subject_of(head) - question.terms) <= 1:
        return Expectation("text", partial(_check_none, question))
    is_list = (
        len(re.findall(r"; | and |, (?=\D{1,40}(?:,| and))", head.partition("(")[0]))
        >= (2 if ranks(question.core) else 1)
        or ":" in head
    )
    if asks_for_name(question) and not is_list and (name := name_in(head, question)):
        return Expectation("text", lambda reading: check_name(name, reading.sentences, question))
    fact = whole if ":" in head else head
    return Expectation("text", partial(_check_text, fact, question, tolerance))


def _check_text(fact: str, question: Question, tolerance: Tolerance | None, reading: Reading) -> Finding:
    figures = figures_of(fact, question)
    # In an explanation or a long account, one or two figures are detail.
    is_account = question.asks_for_explanation or len(subject_of(fact) - question.terms) > _LONG_ACCOUNT
    finding = check_fact(fact, reading, question, tolerance, needs_figures=not is_account or len(figures) > 2)
    if not finding.right and len(figures) == 2 and _FROM_TO.search(fact) and question.asks_for_change:
        old, new = figures
        change = replace(
            new, number=new.number - old.number, worded=0, text="the change from one figure to the other"
        )
        as_change = check_figure(change, reading.sentences, question, tolerance)
        return replace(as_change, certain=False, error_size=None) if as_change.right else finding
    return finding


def _sole_figure(head: str, question: Question) -> Quantity | None:
    """The figure of a key that is a figure, alone or in a sentence that otherwise repeats the question."""
    every = quantities_in(head)
    if len(every) == 1 and not terms_of(head[: every[0].start] + " " + head[every[0].end :]):
        names_a_year = every[0].unit == "year" and re.search(
            r"\b(?:when|(?:what|which)( \w+)? year)", question.core
        )
        return None if names_a_year else every[0]
    figures = figures_of(re.sub(r" \([^)]*[a-z]{3}[^)]*\)", "", head), question) or [
        figure for figure in every if figure.spelled and (figure.number == 0 or "how many" in question.core)
    ]
    if len(figures) != 1:
        return None
    news = subject_of(head.replace(figures[0].text, " ")) - question.terms
    if re.search(r"\b(?:which|who)\b", question.core) and not question.asks_for_amount:
        return None
    if question.asks_for_amount and not (asks_for_name(question) and news):
        return figures[0] if len(news) <= 4 else None
    return figures[0] if not news and not question.is_polar else None


def _check_yes_no(yes: bool, direction: int, key: str, question: Question, reading: Reading) -> Finding:
    stance = stance_of(reading.sentences, question, direction)
    word = "yes" if yes else "no"
    if stance is None:
        grounds = subject_of(key) - question.terms
        if (
            len(grounds) > 3
            and share(grounds, reading.terms) >= 0.7
            and not any(map(yes_or_no, reading.sentences))
        ):
            return Finding(
                True, False, f"The answer does not say {word}, but gives the key's grounds for it."
            )
        return Finding(False, False, f"The answer says neither yes nor no; the key says {word}.")
    verb = "says" if stance.explicit else "implies"
    said = f"The answer {verb} {'yes' if stance.yes else 'no'}, in {quoted(stance.sentence)}"
    found = partial(Finding, committed=stance.explicit, sentence=stance.sentence)
    if stance.yes != yes:
        return found(False, stance.explicit, f"{said}; the key says {word}.")
    figures = figures_of(key, question)
    if not figures or not reading.figures or any(reading.supports(each, question) for each in figures):
        return found(True, stance.explicit or bool(figures and reading.figures), f"{said}, as the key does.")
    if _FROM_TO.search(key) and sum(reading.has_rival(each, question) for each in figures) > 1:
        return found(False, False, f"{said}, as the key does, but from figures that contradict the key's.")
    return found(True, False, f"{said}, as the key does, but with other figures.")


def _check_direction(direction: int, question: Question, reading: Reading) -> Finding:
    stance = implied_stance(reading.sentences, question, direction)
    way = "a rise" if direction > 0 else "a fall"
    if stance is None:
        return Finding(False, False, f"The answer gives no direction; the key says {way}.")
    verb = "agrees" if stance.yes else "disagrees"
    return Finding(stance.yes, False, f"The key says {way}, and {quoted(stance.sentence)} {verb}.")


def _check_dismissal(reading: Reading) -> Finding:
    key = "that the measure does not apply"
    if sentence := dismissal_in(reading.sentences):
        return Finding(
            True,
            False,
            f"Like the key, the answer says {key}, in {quoted(sentence)}.",
            not _HEDGE.search(sentence),
        )
    return Finding(False, False, f"The key says {key}, and the answer does not.")


def _check_none(question: Question, reading: Reading) -> Finding:
    right = says_none(reading.sentences, question)
    return Finding(
        right, False, f"The key says there is none, and the answer does{' too' if right else ' not'}."
    )
