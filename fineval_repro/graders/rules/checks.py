"""Checking an answer against a key: one figure, a fact in words, or a position such as yes, down or none."""

import re
from dataclasses import replace
from functools import partial

from fineval_repro.format.keys import Tolerance
from fineval_repro.format.scores import ErrorSize
from fineval_repro.graders.rules.commitment import Commitment, caveat_on, committed_figure
from fineval_repro.graders.rules.equality import Comparison, Fit, compare
from fineval_repro.graders.rules.prose import DATE, days_in, same_day
from fineval_repro.graders.rules.quantities import Quantity, quantities_in
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.reading import Finding, Reading, figures_of, quoted
from fineval_repro.graders.rules.stance import dismissal_in, implied_stance, says_none, stance_of, yes_or_no
from fineval_repro.graders.rules.vocabulary import (
    CLAUSE_BREAK,
    denies,
    directions_in,
    share,
    subject_of,
    terms_of,
)

_NEAR = 0.01


def check_figure(
    expected: Quantity, key: str, sentences: list[str], question: Question, tolerance: Tolerance | None
) -> Finding:
    """`key` is the sentence that `expected` stands in."""
    commitment = committed_figure(sentences, question, expected)
    if commitment is None:
        if expected.number == 0 and says_none(sentences, question):
            return Finding(True, False, "The key is zero, and the answer says that there is none.")
        # It may be a refusal, or a figure, in words that the rules do not know.
        return Finding(False, False, f"The answer gives no figure; the key is {expected.text}.")
    figure, sentence = commitment.figure, commitment.statement.text
    where = quoted(sentence)
    if commitment.rivals:
        return Finding(False, False, f"The answer lists several figures and commits to none, in {where}.")
    comparison = compare(expected, figure, question, tolerance)
    said = f"The answer commits to {figure.text}, in {where}. The key is {expected.text}"
    if comparison.given is None:
        return Finding(False, False, f"{said}, which is in another unit.")
    error = comparison.given - comparison.expected
    size = ErrorSize(
        signed=error / expected.written_unit,
        relative=error / abs(comparison.expected) if comparison.expected else None,
    )
    if comparison.fit and (caveat := caveat_on(figure, sentence, question, key)):
        reason = f"{said}, but the answer's figure is given as {caveat.what}."
        if caveat.is_wrong:
            return Finding(False, False, reason)
        return Finding(True, False, reason, True, error_size=size)
    if comparison.fit == Fit.EXACT:
        how = "within the tolerance" if tolerance else "equal at the key's precision"
        return Finding(True, True, f"{said}: {how}.", True, error_size=size)
    if comparison.fit or (tolerance is None and _is_rounding_drift(expected, commitment, comparison)):
        how = "equal if rounding, unit and sign are read generously"
        return Finding(True, False, f"{said}: {how}.", True, error_size=size)
    mentioned = any(compare(expected, other, question, tolerance).fit for other in commitment.others)
    near = tolerance is None and abs(error) <= _NEAR * abs(comparison.expected)
    note = ", a slip of scale" if comparison.scale_slip else ""
    note += "; it appears, but not as the answer" if mentioned else ""
    return Finding(
        right=False,
        certain=not (mentioned or near),
        reason=f"{said}{note}.",
        committed=commitment.concludes(expected),
        direction="over" if error > 0 else "under",
        scale_slip=comparison.scale_slip,
        error_size=size,
    )


def _is_rounding_drift(expected: Quantity, commitment: Commitment, comparison: Comparison) -> bool:
    """A ratio that was worked out from rounded steps may miss in its last digit."""
    if expected.currency or expected.scale or expected.step >= 1 or not commitment.worked:
        return False
    gap, size = abs((comparison.given or 0) - comparison.expected), abs(comparison.expected)
    return gap <= min(max(1.01 * expected.step, size / 1000), size / 200)


# A fact of more terms than this is an account, which can be told in many ways.
_LONG_ACCOUNT = 12
FROM_TO = re.compile(r"\bfrom \W{0,2}\d.{0,60} to \W{0,2}\d")
_ASKS_FOR_KIND = re.compile(r"(?:in )?what (?:kind|type|sort|industry|sector|market|business)\b")
_CHOICE_OF_DAYS = re.compile(rf"{DATE.pattern}(?:,? or {DATE.pattern}){{1,20}}")
_ITEM_BREAK = re.compile(r"[,;] | and ")
_ITEMS_PER_OMISSION = 4
# Said in so many ways that their absence means nothing.
_VAGUE = terms_of("growth change divided sum")


def check_text(fact: str, question: Question, tolerance: Tolerance | None, reading: Reading) -> Finding:
    """A key in free text. Unlike an expected point, it may hold more than an answer has to."""
    figures = figures_of(fact, question)
    # In an explanation or a long account, one or two figures are detail.
    is_account = question.asks_for_explanation or len(subject_of(fact) - question.terms) > _LONG_ACCOUNT
    finding = check_fact(fact, reading, question, tolerance, needs_figures=not is_account or len(figures) > 2)
    if not finding.right and len(figures) == 2 and FROM_TO.search(fact) and question.asks_for_change:
        old, new = figures
        change = replace(
            new, number=new.number - old.number, worded=0, text="the change from one figure to the other"
        )
        as_change = check_figure(change, fact, reading.sentences, question, tolerance)
        return replace(as_change, certain=False, error_size=None) if as_change.right else finding
    if not finding.right and _ASKS_FOR_KIND.match(question.core) and reading.sentences:
        named = subject_of(reading.sentences[0]) - question.terms
        if share(named, terms_of(fact)) >= 0.5:
            return Finding(True, False, f"What the answer names is part of {quoted(fact)}.")
    return finding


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
        stated = days_in(_CHOICE_OF_DAYS.sub("", " ".join(reading.sentences)))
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
        reason = f"The answer {'has' if right else 'lacks'} what {quoted(fact)} adds to the question."
        return Finding(right, anchored and len(reading.sentences) == 1, reason, committed=right)
    found = reading.terms_among(wanted)
    covered = share(wanted, found)
    reason = f"The answer has {len(found)} of the {len(wanted)} key words of {quoted(fact)}"
    if covered < (0.25 if anchored else _share_needed(len(wanted))):
        return Finding(False, covered == 0 and not anchored, f"{reason}.")
    items = [item for item in _ITEM_BREAK.split(fact) if subject_of(item) & wanted]
    left_out = [item for item in items if not subject_of(item) & found]
    if len(left_out) > len(items) // _ITEMS_PER_OMISSION and not anchored and len(wanted) <= _LONG_ACCOUNT:
        return Finding(False, False, f"{reason}, and nothing of {quoted(left_out[0])}.")
    return Finding(True, covered == 1, f"{reason}{', and its figures' * anchored}.", covered >= 0.8)


def _share_needed(terms: int) -> float:
    return 1 if terms <= 3 else 0.5 if terms <= 6 else 0.4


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
