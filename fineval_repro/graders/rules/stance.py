"""Whether an answer says yes or no, in those words or by restating the question."""

from dataclasses import dataclass, replace
from itertools import chain, pairwise

from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.prose import CONCLUSION
from fineval_repro.graders.rules.quantities import quantities_in
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.vocabulary import (
    CLAUSE_BREAK,
    denies,
    directions_in,
    says_opposite,
    subject_of,
    terms_of,
    words_of,
)

_YES_OR_NO = lazy(
    r"(?:^\W{0,3}|[,:] \"?|\banswer is \W?|^so )"
    r"(?:(?P<yes>(?:yes|yep|yeah|yup)\b|(?:true|correct|absolutely(?!,)|(?:it appears|it seems|i think) so)"
    r"(?=[.,!\"]|$))|(?:no|nope|false|not (?:really|at all)|absolutely not|i don't think so)"
    r"(?= ?[-.,;:!(\"]|$| (?:the|it|they|there|this|because)\b))"
)
_BOTH = lazy(r"\byes(?:\W{1,5}| or | and )no\b(?! [a-z]{4})|\bno(?:\W{1,5}| or | and )yes\b")
_WONDERING = lazy(r"^(?:to|in order to|if)\b|\b(?:whether|determine if|assess if|need to|let's)\b|\?$")
_DISMISSAL = lazy(
    r"(?:\bnot|n't|\bless)(?: [\w']++){0,5}? "
    r"(?:relevant|useful|meaningful|applicable|appropriate|measured|apply)\b"
    r"|\birrelevant\b"
)
# It speaks of the question, the sources or the speaker, and not of what was asked.
_PRELIMINARY = lazy(
    r"\b(?:(?:useful|relevant|meaningful|appropriate|valid|suitable|good|fair) (?:metric|measure|question"
    r"|indicator)"
    r"|(?:metric|measure|question) (?:is|suits|applies|fits|makes)"
    r"|i (?:can|have|found|checked|looked|understand)\b(?! (?:confirm|say|that))"
    r"|(?:filings?|reports?|documents?|10-k) (?:covers?|discuss|address)|(?:is|are) (?:available|among the))"
)
_TAKES_NO_SIDE = lazy("|".join(each.pattern for each in (_BOTH, _WONDERING, _DISMISSAL, _PRELIMINARY)))
_NOTHING = lazy(r"^\W{0,3}(?:none|nothing|nil)\b|\bthere (?:are|is|were|was) (?:none|no)\b")
_AFFIRMATION = lazy(r"^(?:it|they) (?:is|are|was|were|do|does|did|has|have)\b|\b(?:indeed|absolutely)\b")
_OWN_DENIAL = lazy(r"(?<=\w) not ((?:\S++ ?){1,4})")
_REJECTED = lazy(r"\b(?:rather than|but not|instead of|than an?) ([^,;]{1,100})")
_FLAT = lazy(
    r"\b(?:flat|unchanged|steady|stable|constant|the same|(?:stayed|remained|held|kept) (?:at|level)"
    r"|(?:no|not|n't) (?:change|move|grow(?:th)?))\b"
)
_MULTIPLES = {
    "doubl": 2,
    "twice": 2,
    "twofold": 2,
    "tripl": 3,
    "trebl": 3,
    "threefold": 3,
    "quadrupl": 4,
    "halv": 0.5,
    "half": 0.5,
}
_MULTIPLE = lazy(rf"\b({'|'.join(_MULTIPLES)})(?:e[sd]?|ing)?\b(?!-)")
_RANGE = lazy(r"\b(?:rang|var[iy])")
_BUT = lazy(r",? but |; ")
_PRONOUN = lazy(r"\b(?:it|they)\b")
_BRIEF = 4
_OPENING = 80
_ON_THE_QUESTION = 0.6
_LEAST_RESTATEMENT = 0.4


@dataclass(frozen=True, slots=True)
class Stance:
    yes: bool
    sentence: str
    explicit: bool
    is_contested: bool = False
    """The answer's other words take the other side, or leave open what this one is about."""


def yes_or_no(sentence: str) -> bool | None:
    """The word itself, where it stands as an answer: not the "no" of "no debt"."""
    found = _YES_OR_NO.search(sentence)
    return None if found is None or _BOTH.search(sentence) else bool(found["yes"])


def stance_of(sentences: list[str], question: Question, asked_direction: int) -> Stance | None:
    """`asked_direction` is the way that "yes" says things moved, or 0."""
    spoken = [
        Stance(yes, each, True)
        for before, each in pairwise(["", *sentences])
        if (yes := yes_or_no(each)) is not None and not _answers_another(before, each, question)
    ]
    if not spoken:
        return implied_stance(sentences, question, asked_direction)
    if len({stance.yes for stance in spoken}) > 1:
        concluding = (each for each in spoken[::-1] if CONCLUSION.match(each.sentence))
        return next((replace(each, is_contested=True) for each in concluding), None)
    return _weighed(spoken[0], sentences, question, asked_direction)


def _weighed(said: Stance, sentences: list[str], question: Question, asked_direction: int) -> Stance:
    """A spoken yes or no stands, unless it is about something else and the rest takes the other side."""
    rest = [each for each in sentences if each is not said.sentence] + _BUT.split(said.sentence, 1)[1:]
    implied = implied_stance(rest, question, asked_direction)
    # The words that come with the yes or no show what it is about.
    own = _YES_OR_NO.sub(" ", _BUT.split(said.sentence)[0])
    meant = implied_stance([own], question, asked_direction) if subject_of(own) else said
    if meant and meant.yes != said.yes and len(words_of(own)) <= 2 * _BRIEF:
        return replace(said, is_contested=True)
    is_brief, shared = len(rest) <= _BRIEF, question.share_in(own)
    is_on_question = meant is said or shared >= (_ON_THE_QUESTION if is_brief else _LEAST_RESTATEMENT)
    if implied is None or implied.yes == said.yes:
        return replace(said, is_contested=bool(rest) and not (implied or is_on_question))
    relevance = question.share_in(implied.sentence)
    is_reply = relevance > 0 or bool(_PRONOUN.search(implied.sentence))
    if meant is not said and (shared < relevance / 2 or (not meant and is_reply and is_brief)):
        return replace(implied, is_contested=True)
    return replace(said, is_contested=relevance >= _ON_THE_QUESTION or is_brief)


def _answers_another(before: str, sentence: str, question: Question) -> bool:
    """As "Yes, that metric is useful" does, and "Yes" after a question of the answer's own."""
    if before.endswith("?") and question.share_in(before) < _ON_THE_QUESTION:
        return True
    found = _PRELIMINARY.search(_BUT.split(sentence)[0][:_OPENING])
    return found is not None and found[0] not in question.core


def implied_stance(sentences: list[str], question: Question, asked_direction: int) -> Stance | None:
    parts = (_BUT.split(each) if _PRELIMINARY.search(each) else [each] for each in sentences)
    claims = [each for each in chain(*parts) if not _TAKES_NO_SIDE.search(each)]
    if asked_direction and not (claims and _AFFIRMATION.fullmatch(claims[0].rstrip("."))):
        claims = [each for each in claims if _way(each) is not None or denies(each)]
    sentence = _restating(claims, question)
    if sentence is None:
        return None
    clauses = CLAUSE_BREAK.split(sentence)
    if asked_direction:
        clauses = [clause for clause in clauses if _way(clause) is not None or denies(clause)] or clauses
    clause = max(clauses, key=lambda each: question.share_in(each))
    went_otherwise = asked_direction != 0 and _way(clause) not in (None, asked_direction)
    opposite = went_otherwise or says_opposite(question.asked, clause)
    yes = _is_denied(clause, sentence, question) == opposite
    is_only_on_topic = yes and not asked_direction and question.share_in(sentence) < 0.5
    return None if is_only_on_topic and not _AFFIRMATION.search(sentence) else Stance(yes, sentence, False)


def _way(text: str) -> int | None:
    """1 for a rise, -1 for a fall and 0 for neither, said in words or as "from 39% to 41%"."""
    if directions := directions_in(text):
        return directions[0]
    factor = None if _RANGE.search(text) else _told_factor(text) or _factor_from_to(text)
    return None if factor is None else (factor > 1) - (factor < 1)


def factor_in(text: str) -> float | None:
    """What something was multiplied by: 2 for "it doubled", "it rose 100%" and "from 5 to 10"."""
    rates = [each for each in quantities_in(text) if each.unit == "percent"]
    by_rate = 1 + rates[0].signed / 100 if len(rates) == 1 else None
    return _factor_from_to(text) or by_rate or _told_factor(text)


def _told_factor(text: str) -> float | None:
    found = _FLAT.search(text) or _MULTIPLE.search(text)
    if found is None or denies(text[: found.start()]):
        return None
    return _MULTIPLES[found[1]] if found.lastindex else 1


def _factor_from_to(text: str) -> float | None:
    figures = [each for each in quantities_in(text) if each.unit != "year"] if "from " in text else []
    if len(figures) != 2:
        return None
    old, new = figures if text.endswith("from ", 0, figures[0].start) else figures[::-1]
    if not (old.number and text.endswith("from ", 0, old.start) and text.endswith("to ", 0, new.start)):
        return None
    before = old.number * (old.scale or new.scale or 1)
    return 1 + (new.number * (new.scale or old.scale or 1) - before) / abs(before)


def _is_denied(clause: str, sentence: str, question: Question) -> bool:
    """A "not" that only repeats the question's own denies nothing; "rather than what you ask" does."""
    own, said = _OWN_DENIAL.search(question.core), _OWN_DENIAL.search(clause)
    if own and said and terms_of(own[1]) & terms_of(said[1]):
        clause = clause.replace(said[0], "")
    rejected = _REJECTED.search(sentence)
    return denies(clause) or bool(rejected and len(terms_of(rejected[1]) & question.subject) > 1)


def says_none(sentences: list[str], question: Question) -> bool:
    """As in "There are none" and "It made no acquisitions"."""
    if sentences and _NOTHING.search(sentences[0]):
        return True
    clauses = (
        clause for each in sentences if not _TAKES_NO_SIDE.search(each) for clause in CLAUSE_BREAK.split(each)
    )
    return any(denies(each) and question.share_in(each) >= _LEAST_RESTATEMENT for each in clauses)


def dismissal_in(sentences: list[str]) -> str | None:
    """The sentence that says that the measure asked about does not apply."""
    return next((each for each in sentences if _DISMISSAL.search(each) and not each.startswith("if ")), None)


def _is_brief_reply(claim: str, question: Question) -> bool:
    """As "It did not" and "Net income fell", which need not repeat the question."""
    subject = subject_of(claim)
    if subject & question.subject or _way(claim) is not None:
        return len(subject - question.subject) <= _BRIEF
    return not subject


def _restating(claims: list[str], question: Question) -> str | None:
    """An opening denial, or the last conclusion on the question, or else the sentence closest to it."""
    relevance = {claim: question.share_in(claim) for claim in claims}
    if len(claims) == 1 and _is_brief_reply(claims[0], question):
        return claims[0]
    relevant = [claim for claim in claims if relevance[claim] >= _LEAST_RESTATEMENT]
    if relevant and relevant[0] is claims[0] and denies(claims[0]):
        return claims[0]
    concluding = [claim for claim in relevant if CONCLUSION.match(claim)]
    if concluding:
        return concluding[-1]
    opening = [claim for claim in relevant[:1] if claim is claims[0]]
    return max(opening + relevant[::-1], key=relevance.__getitem__, default=None)
