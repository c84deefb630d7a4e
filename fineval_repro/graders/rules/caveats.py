"""The words around a figure that can make it the answer to another question than the one asked."""

from dataclasses import dataclass

from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.prose import DATE
from fineval_repro.graders.rules.quantities import Quantity
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.vocabulary import directions_in, says_opposite, terms_of

_DATED = lazy(r" (?:in|for|at|as of|during) [a-z ]{0,25}(?:\d\d?, )?\d{2,4}")
_NEXT_ITEM = lazy(r"[;,] (?!\d{4})| (?:and|while|but) ")
# A fiscal year can end in the next calendar year, and a filing reports on earlier years too.
_DATES_NOTHING = lazy(
    rf"{DATE.pattern}|\b(?:end\w{{0,3}}|from|than|versus|vs|compared|over|since|on)\b[a-z. ]{{1,20}}\d++"
    r"|\d{2,4}(?:[-/]\d{2,4}| (?:form|10-?[kq]|annual|report|filing|proxy|earnings|call))"
)
_CEILING = r"(?<!just )(?<!slightly )(?<!little )(?:less than|lower than|fewer than|below|under)"
_BOUND = lazy(
    rf"\b(?:({_CEILING})|more than|greater than|higher than|above|over|exceed(?:s|ed)|at (?:least|most)) $"
    r"|(?<![-=])[<>≤≥] ?$"
)
_ANY_BOUND = lazy(r"\b(?:than|below|under|above|over|exceed\w{0,3}|at (?:least|most))\b|[<>≤≥]")
# Each is another version of a measure than the plain one, unless the case speaks of that version too.
_VERSIONS = {
    "a forecast": r"target\w{0,3}|guid\w{1,4}|forecast\w{0,3}|outlook|expect\w{0,6}|project(?:ed|ions?)"
    r"|budget\w{0,2}|consensus|will|plan(?:ned)?|estimates?(?=:)|(?:fy)?\d{2,4}[ef]",
    "a superseded figure": r"original(?:ly)?|initially|previously|at first|first reported",
    "another period's": r"(?:prior|previous|next|preceding)[ -](?:year|period)|year (?:before|earlier|ago)",
    "someone else's": r"peers?|rivals?|competitors?|industry|sector|benchmark|risk-free",
    "part of a year": r"q[1-4]|[1-4]q\d{0,4}|h[12]|quarter(?:ly)?|(?:three|six|nine) months",
}
_VERSION = {name: lazy(rf"\b(?:{words})\b") for name, words in _VERSIONS.items()}
_ANY_VERSION = lazy(rf"\b(?:{'|'.join(_VERSIONS.values())})\b")
_MEASURES = terms_of(
    "revenue income cost margin assets liabilities equity debt dividends tax interest inventory receivable "
    "payable gross deferred adjusted ebitda backlog basic"
)
_OWNER = lazy(r"\b(?!(?:company|firm|group|it|that|there|here|let|year|today)')(\w++)'s\b")
_DISOWNS = lazy(
    r"\b(?:wrong|incorrect|false|untrue|erroneous\w{0,2}|mistaken\w{0,2}|typo|myth|rumou?r\w{0,2}"
    r"|claim(?:s|ed)"
    r"|alleged\w{0,2}|denie[sd]|never|(?:not|n't) (?:true|right|correct|accurate|the)|would have)\b"
)
_LONGEST_CLAUSE = 150


@dataclass(frozen=True, slots=True)
class Caveat:
    what: str
    """Completes "The figure is given as"."""
    is_wrong: bool = False
    """Otherwise it is only a reason for a person to look."""


def caveat_on(figure: Quantity, sentence: str, question: Question, key: str) -> Caveat | None:
    """`key` is the key's own sentence: what that or the question says too is no caveat."""
    if len(sentence) <= len(figure.text) + 1:
        return None
    case, clause = f"{question.core} {key}", clause_before(figure, sentence)
    if question.is_of_other_years(sentence) and not question.asks_for_change:
        period = period_of(figure, _DATES_NOTHING.sub(lambda found: "_" * len(found[0]), sentence))
        if question.is_of_other_years(period) and not question.is_of_other_years(key):
            return Caveat("another year's", is_wrong=True)
    around = f"{clause} {_NEXT_ITEM.split(sentence[figure.end : figure.end + _LONGEST_CLAUSE])[0]}"
    turned = directions_in(key) and {-each for each in directions_in(around)} == set(directions_in(key))
    if turned or says_opposite(case, around):
        return Caveat("the opposite", is_wrong=True)
    if (bound := _BOUND.search(clause[-30:])) and not _ANY_BOUND.search(case):
        # Filings round down, as in "over 5,000 employees", but they do not round up.
        return Caveat("a bound", is_wrong=bool(bound[1]))
    if version := other_version(figure, sentence, case):
        return Caveat(version)
    # By the first letter alone, since a question may write JPM for JPMorgan.
    owner = _OWNER.search(clause) if "'s" in clause and question.names else None
    if owner and owner[1] not in question.whole and all(name[0] != owner[1][0] for name in question.names):
        return Caveat("someone else's")
    if other_measures(clause, question) - terms_of(key) and "=" not in sentence:
        return Caveat("what may be another measure")
    return None


def disowns(text: str, question: Question) -> bool:
    """It may report a claim only to reject it."""
    return any(word not in question.whole for word in _DISOWNS.findall(text))


def other_measures(clause: str, question: Question) -> frozenset[str]:
    return (terms_of(clause) & _MEASURES) - question.terms


def other_version(figure: Quantity, sentence: str, case: str) -> str | None:
    """As in "guidance was 5", "the 5 target" and "originally 5"."""
    next_word = sentence[figure.end : figure.end + 20].split(" ")[:2]
    words = " ".join([clause_before(figure, sentence), *next_word])
    if not _ANY_VERSION.search(words):
        return None
    return next(
        (name for name, each in _VERSION.items() if each.search(words) and not each.search(case)), None
    )


def period_of(figure: Quantity, sentence: str) -> str:
    """The words that date a figure: "in 2021" just after it, or else its clause."""
    after = _DATED.match(sentence, figure.end)
    return after[0] if after else clause_before(figure, sentence)


def clause_before(figure: Quantity, sentence: str) -> str:
    return _NEXT_ITEM.split(sentence[max(0, figure.start - _LONGEST_CLAUSE) : figure.start])[-1]
