"""Checking an answer against a key that takes a position: yes or no, up or down, none, does not apply."""

import re
from functools import partial

from fineval_repro.scoring.answers.facts import FROM_TO
from fineval_repro.scoring.answers.finding import Finding, quoted
from fineval_repro.scoring.answers.question import Question
from fineval_repro.scoring.answers.reading import Reading, figures_of
from fineval_repro.scoring.answers.stance import dismissal_in, implied_stance, says_none, stance_of, yes_or_no
from fineval_repro.scoring.answers.vocabulary import share, subject_of

_HEDGE = re.compile(r"\b(?:may|might|would)\b")


def check_yes_no(yes: bool, direction: int, key: str, question: Question, reading: Reading) -> Finding:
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
    is_supported = any(reading.supports(each, question) for each in figures)
    if reading.is_extract and figures and not is_supported:
        return Finding(False, False, f"{said}, but the passages lack the key's figures.")
    if not figures or not reading.figures or is_supported:
        return found(True, stance.explicit or bool(figures and reading.figures), f"{said}, as the key does.")
    if FROM_TO.search(key) and sum(reading.has_rival(each, question) for each in figures) > 1:
        return found(False, False, f"{said}, as the key does, but from figures that contradict the key's.")
    return found(True, False, f"{said}, as the key does, but with other figures.")


def check_direction(direction: int, question: Question, reading: Reading) -> Finding:
    stance = implied_stance(reading.sentences, question, direction)
    way = "a rise" if direction > 0 else "a fall"
    if stance is None or not reading.addresses(question, stance.sentence):
        return Finding(False, False, f"The answer gives no direction; the key says {way}.")
    verb = "agrees" if stance.yes else "disagrees"
    return Finding(stance.yes, False, f"The key says {way}, and {quoted(stance.sentence)} {verb}.")


def check_dismissal(reading: Reading) -> Finding:
    key = "that the measure does not apply"
    if sentence := dismissal_in(reading.sentences):
        return Finding(
            True,
            False,
            f"Like the key, the answer says {key}, in {quoted(sentence)}.",
            not _HEDGE.search(sentence),
        )
    return Finding(False, False, f"The key says {key}, and the answer does not.")


def check_none(question: Question, reading: Reading) -> Finding:
    right = says_none(reading.sentences, question)
    return Finding(
        right, False, f"The key says there is none, and the answer does{' too' if right else ' not'}."
    )
