"""Whether an answer says yes or no, in those words or by restating the question."""

import re
from dataclasses import dataclass

from fineval_repro.graders.rules.prose import CONCLUSION
from fineval_repro.graders.rules.quantities import quantities_in
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.vocabulary import (
    CLAUSE_BREAK,
    denies,
    directions_in,
    has_opposite,
    share,
    subject_of,
    terms_of,
)

_YES_OR_NO = re.compile(
    r"(?:^\W{0,3}|[,:] \"?|\banswer is \W?|^so )"
    r"(?:(?P<yes>(?:yes|yep|yeah|yup)\b|(?:true|correct|absolutely(?!,)|(?:it appears|it seems|i think) so)"
    r"(?=[.,!\"]|$))|(?:no|nope|false|not (?:really|at all)|absolutely not|i don't think so)"
    r"(?= ?[-.,;:!(\"]|$| (?:the|it|they|there|this|because)\b))"
)
_BOTH = re.compile(r"\byes(?:\W{1,5}| or | and )no\b(?! [a-z]{4})|\bno(?:\W{1,5}| or | and )yes\b")
_WONDERING = re.compile(r"^(?:to|in order to|if)\b|\b(?:whether|determine if|assess if|need to|let's)\b|\?$")
_DISMISSAL = re.compile(
    r"(?:\bnot|n't|\bless)(?: [\w']++){0,5}? "
    r"(?:relevant|useful|meaningful|applicable|appropriate|measured|apply)\b"
    r"|\birrelevant\b"
)
_TAKES_NO_SIDE = re.compile("|".join(each.pattern for each in (_BOTH, _WONDERING, _DISMISSAL)))
_NOTHING = re.compile(r"^\W{0,3}(?:none|nothing|nil)\b|\bthere (?:are|is|were|was) (?:none|no)\b")
_AFFIRMATION = re.compile(
    r"^(?:it|they) (?:is|are|was|were|do|does|did|has|have)\b|\b(?:indeed|absolutely)\b"
)
_OWN_DENIAL = re.compile(r"(?<=\w) not ((?:\S++ ?){1,4})")
_REJECTED = re.compile(r"\b(?:rather than|but not|instead of|than an?) ([^,;]{1,100})")
_FLAT = re.compile(r"\b(?:flat|unchanged|(?:stayed|remained) the same)\b")
_RANGE = re.compile(r"\b(?:rang|var[iy])")
_BRIEF = 4
_LEAST_RESTATEMENT = 0.4


@dataclass(frozen=True, slots=True)
class Stance:
    yes: bool
    sentence: str
    explicit: bool


def yes_or_no(sentence: str) -> bool | None:
    """The word itself, where it stands as an answer: not the "no" of "no debt"."""
    found = _YES_OR_NO.search(sentence)
    return None if found is None or _BOTH.search(sentence) else bool(found["yes"])


def stance_of(sentences: list[str], question: Question, asked_direction: int) -> Stance | None:
    """`asked_direction` is the way that "yes" says things moved, or 0."""
    spoken = [Stance(yes, each, True) for each in sentences if (yes := yes_or_no(each)) is not None]
    if len({stance.yes for stance in spoken}) == 1:
        return spoken[0]
    if spoken:
        return next((each for each in spoken[::-1] if CONCLUSION.match(each.sentence)), None)
    return implied_stance(sentences, question, asked_direction)


def implied_stance(sentences: list[str], question: Question, asked_direction: int) -> Stance | None:
    claims = [each for each in sentences if not _TAKES_NO_SIDE.search(each)]
    if asked_direction and not (claims and _AFFIRMATION.fullmatch(claims[0].rstrip("."))):
        claims = [each for each in claims if _way(each) is not None or denies(each)]
    sentence = _restating(claims, question)
    if sentence is None:
        return None
    clauses = CLAUSE_BREAK.split(sentence)
    if asked_direction:
        clauses = [clause for clause in clauses if _way(clause) is not None or denies(clause)] or clauses
    clause = max(clauses, key=lambda each: share(question.subject, terms_of(each)))
    went_otherwise = asked_direction != 0 and _way(clause) not in (None, asked_direction)
    opposite = went_otherwise or has_opposite(question.subject, clause)
    yes = _is_denied(clause, sentence, question) == opposite
    is_only_on_topic = yes and not asked_direction and share(question.subject, terms_of(sentence)) < 0.5
    return None if is_only_on_topic and not _AFFIRMATION.search(sentence) else Stance(yes, sentence, False)


def _way(text: str) -> int | None:
    """1 for a rise, -1 for a fall and 0 for neither, said in words or as "from 39% to 41%"."""
    if directions := directions_in(text):
        return directions[0]
    if _FLAT.search(text):
        return 0
    figures = [each for each in quantities_in(text) if each.unit != "year"] if " from " in text else []
    if len(figures) != 2 or _RANGE.search(text):
        return None
    old, new = figures
    if not (text.endswith("from ", 0, old.start) and text.endswith(" to ", 0, new.start)):
        return None
    change = new.number * (new.scale or 1) - old.number * (old.scale or new.scale or 1)
    return (change > 0) - (change < 0)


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
    return any(
        denies(each) and share(question.subject, terms_of(each)) >= _LEAST_RESTATEMENT for each in clauses
    )


def dismissal_in(sentences: list[str]) -> str | None:
    """The sentence that says that the measure asked about does not apply."""
    return next((each for each in sentences if _DISMISSAL.search(each) and not each.startswith("if ")), None)


def _is_brief_reply(claim: str, question: Question) -> bool:
    """As "It did not" and "Net income fell", which need not repeat the question."""
    subject = subject_of(claim)
    if subject & question.subject or directions_in(claim):
        return len(subject - question.subject) <= _BRIEF
    return not subject


def _restating(claims: list[str], question: Question) -> str | None:
    """An opening denial, or the last conclusion on the question, or else the sentence closest to it."""
    relevance = {claim: share(question.subject, terms_of(claim)) for claim in claims}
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
