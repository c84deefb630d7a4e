"""Checking an answer against a key: one figure, a fact in words, or a position such as yes, down or none."""

import math
import re
from dataclasses import replace
from functools import partial

from fineval_repro.format.keys import Tolerance
from fineval_repro.format.scores import ErrorSize
from fineval_repro.graders.rules.caveats import Caveat, caveat_on, disowns
from fineval_repro.graders.rules.commitment import committed_figure
from fineval_repro.graders.rules.equality import Comparison, Fit, compare, is_restatement
from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.prose import DATE, days_in, last_correction, retracts, same_day
from fineval_repro.graders.rules.quantities import Quantity, quantities_in
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.reading import Finding, Reading, figures_of, quoted
from fineval_repro.graders.rules.stance import (
    dismissal_in,
    factor_in,
    implied_stance,
    says_none,
    stance_of,
    yes_or_no,
)
from fineval_repro.graders.rules.statements import Statement
from fineval_repro.graders.rules.vocabulary import (
    CLAUSE_BREAK,
    adds_words,
    denies,
    directions_in,
    says_opposite,
    share,
    subject_of,
    term_of,
    terms_of,
    words_of,
)

_NEAR = 0.01
_FORM_ASKED = lazy(r"as an? (?:percent|decimal)|in percent")


def check_figure(
    expected: Quantity, key: str, question: Question, tolerance: Tolerance | None, reading: Reading
) -> Finding:
    """`key` is the sentence that `expected` stands in."""
    sentences = reading.about(question, 0, reading.sentences)
    commitment = committed_figure(sentences, question, expected)
    if commitment is None:
        if expected.number == 0 and says_none(sentences, question):
            return Finding(True, False, "The key is zero, and the answer says that there is none.")
        # It may be a refusal, or a figure, in words that the rules do not know.
        return Finding(False, False, f"The answer gives no figure; the key is {expected.text}.")
    figure, statement = commitment.figure, commitment.statement
    where = quoted(statement.text)
    if commitment.rivals:
        return Finding(False, False, f"The answer lists several figures and commits to none, in {where}.")
    compared = partial(compare, expected, question=question, tolerance=tolerance)
    comparison = compared(figure)
    others = [] if comparison.fit else [each for each in reading.every_figure if compared(each).fit]
    if restated := next((each for each in others if _gives_unit_of(figure, each, statement)), None):
        comparison = replace(compared(restated), fit=Fit.LOOSE)
    said = f"The answer commits to {figure.text}, in {where}. The key is {expected.text}"
    if comparison.given is None:
        return Finding(False, False, f"{said}, which is in another unit.", statement.is_stated)
    error = comparison.given - comparison.expected
    size = ErrorSize(
        signed=error / expected.written_unit,
        relative=error / abs(comparison.expected) if comparison.expected else None,
    )
    if comparison.fit or (tolerance is None and _is_rounding_drift(expected, comparison, sentences)):
        if caveat := caveat_on(figure, statement.text, question, key) or _afterthought(statement, sentences):
            reason, right = f"{said}, but the answer's figure is given as {caveat.what}.", not caveat.is_wrong
            return Finding(right, False, reason, right, error_size=size if right else None)
        if comparison.fit != Fit.EXACT:
            reason = f"{said}: equal if rounding, unit and sign are read generously."
            return Finding(True, False, reason, True, error_size=size)
        # The key's own words may turn its figure round, in a way that the rules do not know.
        news = subject_of(key.replace(expected.text, "")) - question.terms
        certain = commitment.is_evident and (news <= statement.terms or statement.is_bare)
        certain = certain and statement.is_unqualified(figure, reading.case)
        how = "within the tolerance" if tolerance else "equal at the key's precision"
        return Finding(True, certain, f"{said}: {how}.", True, error_size=size)
    note = ", a slip of scale" if comparison.scale_slip else ""
    note += "; it appears, but not as the answer" if others else ""
    may_be_right = others or _may_be_meant_alike(expected, figure, comparison, tolerance)
    return Finding(
        right=False,
        certain=commitment.is_evident
        and (commitment.is_of_the_kind or statement.closes)
        and not may_be_right,
        reason=f"{said}{note}.",
        committed=commitment.is_firm,
        sentence=statement.text if commitment.is_of_the_kind and not statement.is_of_other_years else None,
        direction="over" if error > 0 else "under",
        scale_slip=comparison.scale_slip,
        error_size=size,
    )


def _gives_unit_of(bare: Quantity, other: Quantity, statement: Statement) -> bool:
    """The answer writes its bare 0.25 or 25 as 25% too, and the question does not insist on one form."""
    if bare.unit != "plain" or bare.scale or (other.unit == "plain" and not other.scale):
        return False
    if _FORM_ASKED.search(statement.question.whole) and other.text not in statement.text:
        return False
    return other.number == bare.number or (is_restatement(bare, other) and bare.number != 0)


def _afterthought(statement: Statement, sentences: list[str]) -> Caveat | None:
    onward = sentences[statement.place :]
    following = "".join(onward[1:2])
    if retracts(following) and all(each.unit == "year" for each in quantities_in(following)):
        return Caveat("one that it takes back", is_wrong=True)
    is_doubted = disowns(f"{statement.text} {following}", statement.question)
    return Caveat("one that it doubts") if is_doubted or last_correction(onward) else None


def _may_be_meant_alike(
    key: Quantity, given: Quantity, both: Comparison, tolerance: Tolerance | None
) -> bool:
    """A near miss, the other sign, or a power of ten that a bare figure may have left unsaid."""
    if not (both.given and both.expected):
        return False
    last_digit = 1.01 * key.step if key.step < 1 and not key.currency else 0
    if tolerance is None and abs(both.given - both.expected) <= max(_NEAR * abs(both.expected), last_digit):
        return True
    powers = math.log10(abs(both.given / both.expected))
    if abs(powers - round(powers)) > _NEAR / 2:
        return False
    is_bare = any(each.unit == "plain" and not (each.scale or each.currency) for each in (key, given))
    return is_bare and not given.scale if abs(round(powers)) > 1 else both.given / both.expected < 0


def _is_rounding_drift(expected: Quantity, comparison: Comparison, sentences: list[str]) -> bool:
    """A ratio that was worked out from rounded steps may miss in its last digit."""
    if expected.currency or expected.scale or expected.step >= 1 or "=" not in "".join(sentences):
        return False
    gap, size = abs((comparison.given or 0) - comparison.expected), abs(comparison.expected)
    return gap <= min(max(1.01 * expected.step, size / 1000), size / 200)


# A fact of more terms than this is an account, which can be told in many ways.
_LONG_ACCOUNT = 12
FROM_TO = lazy(r"\bfrom \W{0,2}\d.{0,60} to \W{0,2}\d")
_ASKS_FOR_KIND = lazy(r"(?:in )?what (?:kind|type|sort|industry|sector|market|business)\b")
_CHOICE_OF_DAYS = lazy(rf"{DATE.pattern}(?:,? or {DATE.pattern}){{1,20}}")
_ITEM_BREAK = lazy(r"[,;] | and ")
_ITEMS_PER_OMISSION = 4
_EMPTY_WORDS = (
    "a",
    "an",
    "the",
    "it",
    "its",
    "they",
    "their",
    "is",
    "was",
    "are",
    "were",
    "in",
    "on",
    "answer",
)
# Said in so many ways that their absence means nothing.
_VAGUE = terms_of("growth change divided sum")


def check_text(fact: str, question: Question, tolerance: Tolerance | None, reading: Reading) -> Finding:
    """A key in free text. Unlike an expected point, it may hold more than an answer has to."""
    figures = figures_of(fact, question)
    # In an explanation or a long account, one or two figures are detail. Elsewhere most must be there.
    is_account = question.asks_for_explanation or len(subject_of(fact) - question.terms) > _LONG_ACCOUNT
    spare = len(figures) if is_account and len(figures) <= 2 else max(len(figures) - 1, 0) // 2
    finding = check_fact(fact, question, tolerance, spare, reading)
    if not finding.right and len(figures) == 2 and FROM_TO.search(fact) and question.asks_for_change:
        old, new = figures
        change = replace(
            new, number=new.number - old.number, worded=0, text="the change from one figure to the other"
        )
        as_change = check_figure(change, "", question, tolerance, reading)
        return replace(as_change, certain=False, error_size=None) if as_change.right else finding
    if not finding.right and _ASKS_FOR_KIND.match(question.core) and reading.sentences:
        named = subject_of(reading.sentences[0]) - question.terms
        if share(named, terms_of(fact)) >= 0.5:
            return Finding(True, False, f"What the answer names is part of {quoted(fact)}.")
    return finding


def check_fact(
    fact: str, question: Question, tolerance: Tolerance | None, spare: int, reading: Reading
) -> Finding:
    """`spare` is how many of the fact's figures the answer may lack."""
    figures = figures_of(fact, question)
    days = days_in(fact) - days_in(question.core)
    wanted = subject_of(DATE.sub("", fact)) - question.terms - _VAGUE
    if not (wanted or figures or days):
        figures = [figure for figure in quantities_in(fact) if not question.gives(figure)]
        wanted = frozenset() if figures else terms_of(fact)
    absent = [figure.text for figure in figures if not reading.states(figure, question, tolerance)]
    if len(absent) > spare or (len(absent) == len(figures) > 0 and not wanted):
        return Finding(False, False, f"The answer lacks {', '.join(absent)} of {quoted(fact)}.")
    if days:
        stated = days_in(_CHOICE_OF_DAYS.sub("", " ".join(reading.sentences)))
        if not all(any(same_day(day, other) for other in stated) for day in days):
            is_another = bool(stated) and not wanted and len(reading.sentences) == 1
            return Finding(False, is_another, f"The answer lacks the date of {quoted(fact)}.")
    if opposite := _contradiction(fact, reading.standing) or _upside_down(fact, reading.standing):
        return Finding(False, False, f"The answer says {quoted(opposite)}, against {quoted(fact)}.", True)
    anchored = bool(days or figures) and 2 * len(absent) < max(len(figures), 1)
    finding = _by_words(fact, wanted, reading, anchored)
    return replace(finding, certain=finding.right and not absent and _is_restated(fact, question, reading))


def _is_restated(fact: str, question: Question, reading: Reading) -> bool:
    """One sentence has just the fact's words, in their order, and no other sentence has words of its own."""

    def news(text: str) -> list[str]:
        words = (word for word in words_of(text) if word not in _EMPTY_WORDS)
        return [
            term_of(word) or word
            for word in words
            if word not in words_of(question.core) and term_of(word) not in question.terms
        ]

    is_plain = not any("?" in each or adds_words(each, reading.case) for each in reading.standing)
    return is_plain and news(fact) in map(news, reading.standing)


def _by_words(fact: str, wanted: frozenset[str], reading: Reading, anchored: bool) -> Finding:
    """`anchored`: the fact's figures and dates are there, so fewer of its words need be."""
    if not wanted:
        right = anchored or any(
            re.search(rf"(?<!\w){re.escape(fact)}(?!\w)", each) for each in reading.sentences
        )
        reason = f"The answer {'has' if right else 'lacks'} what {quoted(fact)} adds to the question."
        return Finding(right, False, reason, committed=right)
    found = reading.terms_among(wanted)
    covered = share(wanted, found)
    reason = f"The answer has {len(found)} of the {len(wanted)} key words of {quoted(fact)}"
    if covered < (0.25 if anchored else _share_needed(len(wanted))):
        return Finding(False, False, f"{reason}.")
    items = [item for item in _ITEM_BREAK.split(fact) if subject_of(item) & wanted]
    left_out = [item for item in items if not subject_of(item) & found]
    if len(left_out) > len(items) // _ITEMS_PER_OMISSION and not anchored and len(wanted) <= _LONG_ACCOUNT:
        return Finding(False, False, f"{reason}, and nothing of {quoted(left_out[0])}.")
    return Finding(True, False, f"{reason}{', and its figures' * anchored}.", covered >= 0.8)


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
    terms = terms_of(fact)
    nearest = max(sentences, key=lambda each: share(terms, terms_of(each)), default="")
    if says_opposite(fact, nearest) and says_opposite(fact, " ".join(sentences)):
        return nearest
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


_HEDGE = lazy(r"\b(?:may|might|would)\b")


def check_yes_no(yes: bool, direction: int, key: str, question: Question, reading: Reading) -> Finding:
    stance = next(filter(None, (stance_of(each, question, direction) for each in reading.claims)), None)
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
        return found(False, stance.explicit and not stance.is_contested, f"{said}; the key says {word}.")
    figures = figures_of(key, question)
    is_supported = any(reading.supports(each, question) for each in figures)
    if reading.is_extract and figures and not is_supported:
        return Finding(False, False, f"{said}, but the passages lack the key's figures.")
    if not figures or not reading.figures or is_supported:
        certain = (stance.explicit or is_supported) and not stance.is_contested
        return found(True, certain, f"{said}, as the key does.")
    if FROM_TO.search(key) and sum(reading.has_rival(each, question) for each in figures) > 1:
        return found(False, False, f"{said}, as the key does, but from figures that contradict the key's.")
    return found(True, False, f"{said}, as the key does, but with other figures.")


def check_direction(direction: int, question: Question, reading: Reading) -> Finding:
    stance = implied_stance(reading.standing, question, direction)
    way = "a rise" if direction > 0 else "a fall"
    if stance is None or not reading.addresses(question, stance.sentence):
        return Finding(False, False, f"The answer gives no direction; the key says {way}.")
    verb = "agrees" if stance.yes else "disagrees"
    return Finding(stance.yes, False, f"The key says {way}, and {quoted(stance.sentence)} {verb}.")


def check_factor(factor: float, key: str, question: Question, reading: Reading) -> Finding:
    """The key says that something was flat, doubled or halved."""
    for sentence in reading.standing:
        if (given := factor_in(sentence)) is not None:
            right = abs(given / factor - 1) <= (0.005 if factor == 1 else 0.05)
            reason = f"The key is {quoted(key)}, and {quoted(sentence)} {'agrees' if right else 'disagrees'}."
            return Finding(right, right and _is_restated(key, question, reading), reason, True)
    return Finding(False, False, f"The answer gives no size of change; the key is {quoted(key)}.")


def check_instruction(instruction: str, question: Question, reading: Reading) -> Finding:
    """Rules cannot follow an instruction, so they ask only that the answer be on the subject."""
    right = bool(reading.terms & (question.subject | terms_of(instruction)) or reading.figures)
    reason = f"A model or a person must check {quoted(instruction)}.{'' if right else ' It seems unmet.'}"
    return Finding(right, False, reason, is_deferred=True)


def check_dismissal(question: Question, reading: Reading) -> Finding:
    key = "that the measure does not apply"
    if sentence := dismissal_in(reading.sentences):
        reason = f"Like the key, the answer says {key}, in {quoted(sentence)}."
        is_firm = not _HEDGE.search(sentence)
        return Finding(True, is_firm and len(terms_of(sentence) & question.measure) > 1, reason, is_firm)
    return Finding(False, False, f"The key says {key}, and the answer does not.")


CHOICES = r"[a-h](?:(?:, ?| and |, and )[a-h])*"
_CHOSEN = lazy(
    rf"\b(?:answers?|options?|choices?|rating|rated)(?: is| are)?:? \(?({CHOICES})\b"
    r"(?! (?!because|since|as )[a-z])"
    rf"|^\(?({CHOICES})(?:[).:]|$)|\(({CHOICES})\)| ({CHOICES})\.?$"
)


def check_choice(letters: str, reading: Reading) -> Finding:
    """The key is a letter of a multiple choice, which the article "a" must not pass for."""
    stated = [match for sentence in reading.sentences for match in _CHOSEN.finditer(sentence)]
    named = [match for match in stated if match[1]][-1:] or stated
    picks = {frozenset(re.findall(r"\b\w\b", match[match.lastindex or 0])) for match in named}
    said = ", ".join(sorted({letter for pick in picks for letter in pick})) or "none"
    right = picks == {frozenset(re.findall(r"\b\w\b", letters))}
    return Finding(right, len(picks) == 1, f"The answer picks {said}, and the key is {letters}.", bool(picks))


def check_none(question: Question, reading: Reading) -> Finding:
    right = says_none(reading.sentences, question)
    return Finding(
        right, False, f"The key says there is none, and the answer does{' too' if right else ' not'}."
    )
