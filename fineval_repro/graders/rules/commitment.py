"""Which of an answer's figures is its answer, and the words around it that can make it another question's.

The key's value plays no part in the choice, so more figures never help.
"""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

from fineval_repro.graders.rules.equality import is_restatement
from fineval_repro.graders.rules.prose import CONCLUSION, DATE, years_in
from fineval_repro.graders.rules.quantities import Quantity, quantities_in
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.vocabulary import share, subject_of, terms_of, words_of

_DATED = re.compile(r" (?:in|for|at|as of|during) [a-z ]{0,25}(?:\d\d?, )?\d{2,4}")
_NEXT_ITEM = re.compile(r"[;,] (?!\d{4})| (?:and|while|but) ")
# A fiscal year can end in the next calendar year, and a filing reports on earlier years too.
_DATES_NOTHING = re.compile(
    rf"{DATE.pattern}|\b(?:end\w{{0,3}}|from|than|versus|vs|compared|over|since|on)\b[a-z. ]{{1,20}}\d++"
    r"|\d{2,4}(?:[-/]\d{2,4}| (?:form|10-?[kq]|annual|report|filing|proxy|earnings|call))"
)
_CEILING = r"(?<!just )(?<!slightly )(?<!little )(?:less than|lower than|fewer than|below|under)"
_BOUND = re.compile(
    rf"\b(?:({_CEILING})|more than|greater than|higher than|above|over|exceed(?:s|ed)|at (?:least|most)) $"
    r"|(?<![-=])[<>≤≥] ?$"
)
_ANY_BOUND = re.compile(r"\b(?:than|below|under|above|over|exceed\w{0,3}|at (?:least|most))\b|[<>≤≥]")
# Each is another version of a measure than the plain one, unless the case speaks of that version too.
_VERSIONS = {
    "a forecast": r"target\w{0,3}|guid\w{1,4}|forecast\w{0,3}|outlook|expect\w{0,6}|project(?:ed|ions?)"
    r"|budget\w{0,2}|consensus|will",
    "a superseded figure": r"original(?:ly)?|initially|previously|at first",
    "part of a year": r"q[1-4]|[1-4]q\d{0,4}|h[12]|quarter(?:ly)?|(?:three|six|nine) months",
}
_VERSION = {name: re.compile(rf"\b(?:{words})\b") for name, words in _VERSIONS.items()}
_ANY_VERSION = re.compile(rf"\b(?:{'|'.join(_VERSIONS.values())})\b")
_MEASURES = terms_of(
    "revenue income cost margin assets liabilities equity debt dividends tax interest inventory receivable "
    "payable gross deferred adjusted ebitda backlog"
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
    if is_of_other_years(sentence, question) and not question.asks_for_change:
        period = period_of(figure, _DATES_NOTHING.sub(lambda found: "_" * len(found[0]), sentence))
        if is_of_other_years(period, question) and not is_of_other_years(key, question):
            return Caveat("another year's", is_wrong=True)
    if (bound := _BOUND.search(clause[-30:])) and not _ANY_BOUND.search(case):
        # Filings round down, as in "over 5,000 employees", but they do not round up.
        return Caveat("a bound", is_wrong=bool(bound[1]))
    if version := other_version(figure, sentence, case):
        return Caveat(version)
    unasked = (terms_of(clause) & _MEASURES) - question.terms
    if unasked and unasked - terms_of(key) and "=" not in sentence:
        return Caveat("what may be another measure")
    return None


def other_version(figure: Quantity, sentence: str, case: str) -> str | None:
    """As in "guidance was 5", "the 5 target" and "originally 5"."""
    next_word = sentence[figure.end : figure.end + 20].split(" ")[:2]
    words = " ".join([clause_before(figure, sentence), *next_word])
    if not _ANY_VERSION.search(words):
        return None
    return next(
        (name for name, each in _VERSION.items() if each.search(words) and not each.search(case)), None
    )


def is_of_other_years(text: str, question: Question) -> bool:
    years = {year for _, year in years_in(text)}
    return bool(years and question.years) and not years & question.years


def period_of(figure: Quantity, sentence: str) -> str:
    """The words that date a figure: "in 2021" just after it, or else its clause."""
    after = _DATED.match(sentence, figure.end)
    return after[0] if after else clause_before(figure, sentence)


def clause_before(figure: Quantity, sentence: str) -> str:
    return _NEXT_ITEM.split(sentence[max(0, figure.start - _LONGEST_CLAUSE) : figure.start])[-1]


_ABOUT = r"(?:(?:about|approximately|around|roughly|the|a) |~)?\(?"
_OPERATOR_BEFORE = re.compile(
    r"(?:[\w)\]%](?:[*^÷]| [*/^÷x] )|[\d)]/|\b(?:divid|multipl)\w{1,4} [^.,]{0,40}?by )\(*+$"
)
_OPERATOR_AFTER = re.compile(r"\)*+(?: ?[*^÷] ?| / |/(?=\d)| x | (?:divided|multiplied) by )[\[($\w]")
_SIGN_BEFORE = re.compile(r"[\w)%] ?(?:\+| -) ?\(*+$")
_SIGN_AFTER = re.compile(r"\)*+ ?(?:\+|- |minus|plus) ?[($\d]")
_RESULT = re.compile(rf"(?:=|\bequals|\bgives(?: us)?|\bwe get:?) ?{_ABOUT}$")
_ASIDE = re.compile(rf"\b(?:from|than|versus|vs\.?|against|compared (?:to|with)|per|every) {_ABOUT}$")
_COMPARISON = re.compile(r"\b(?:than|versus|vs|compared (?:to|with))\b[^,;\d]{0,30}$")
_REJECTED = re.compile(rf"(?:\b(?:not|instead of|rather than|missed|short of)|n't) {_ABOUT}$")
_YARDSTICK = re.compile(r"\b(?:below|above|than|under|over|every|each|per) $")
_GLOSS = re.compile(r"this (?:means|indicates|suggests)")
_MOVEMENT = re.compile(
    rf"\b(?:by|(?:increase|decrease|change|difference|decline|growth) of|up|down) {_ABOUT}$"
)
_LIST_GAP = re.compile(r"[ ,;|/$-]*+(?:(?:or|and|to|maybe|perhaps|possibly|even|else)\b[ ,]*+){0,3}")
_ROW_GAP = re.compile(r"[ |$]++")
_SUPPOSING = re.compile(
    r"\b(?:for (?:example|instance)|hypothetical\w{0,2}|let's (?:say|assume)|suppose)\b|^(?:note: )?if "
)
_END_OF_RANGE = re.compile(r"\b(?:(top|upper end|high end)|bottom|lower end|low end) of\b")
_CORRECTION = re.compile(
    r"^wait\b|\b(?:i mis(?:read|spoke|stated)|my mistake|i made an? (?:error|mistake)"
    r"|correct(?:ed)? (?:figure|number|value|amount|answer) is)"
)
_WIDEST_TABLE = 6
_CONTEXT = 30


class _Kinship(IntEnum):
    ONLY_A_WORD = 0
    OTHER = 1
    BARE = 2
    SAME = 3


@dataclass
class Statement:
    """A sentence, with those of its figures that could answer the question."""

    text: str
    figures: list[Quantity]
    question: Question
    header: list[int]
    """The years of the nearest line above that holds several and no figures."""

    @cached_property
    def relevance(self) -> float:
        return share(self.question.subject, terms_of(self.text))

    def before(self, figure: Quantity) -> str:
        return self.text[max(0, figure.start - _CONTEXT) : figure.start]

    def is_movement(self, figure: Quantity) -> bool:
        """As in "rose by 5", and not "rose to 5"."""
        return bool(_MOVEMENT.search(self.before(figure)))

    @cached_property
    def wording(self) -> str:
        """What is left without the figures. Sentences that differ in nothing else are a list."""
        edges = [0, *(edge for figure in self.figures for edge in (figure.start, figure.end)), len(self.text)]
        rest = " ".join(self.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        return " ".join(
            word for word in words_of(rest) if word not in ("or", "and", "also", "maybe", "perhaps")
        )

    @property
    def has_movement(self) -> bool:
        return any(figure.worded or self.is_movement(figure) for figure in self.figures)

    @property
    def only_compares(self) -> bool:
        """As in "Overall, that is good compared with the industry's 10%"."""
        return all(_COMPARISON.search(clause_before(figure, self.text)) for figure in self.figures)

    @cached_property
    def results(self) -> list[Quantity]:
        return [figure for figure in self.figures if _RESULT.search(self.before(figure))]


@dataclass(slots=True)
class Commitment:
    figure: Quantity
    statement: Statement
    rivals: list[Quantity]
    """Other values that are offered on equal terms, as in "5, 6 or 7"."""
    statements: list[Statement]

    def concludes(self, like: Quantity) -> bool:
        """It is of the kind asked for, in a conclusion or a sentence that restates the question."""
        return _kinship(self.figure, like, self.statement.question) == _Kinship.SAME and bool(
            CONCLUSION.match(self.statement.text) or self.statement.relevance >= 0.6
        )

    @property
    def worked(self) -> bool:
        return any(each.results for each in self.statements)

    @property
    def others(self) -> list[Quantity]:
        return [other for each in self.statements for other in each.figures if other is not self.figure]


def committed_figure(sentences: list[str], question: Question, like: Quantity) -> Commitment | None:
    """`like` gives only the kind of figure to look for."""
    statements = _statements(sentences, question, like)
    if not statements:
        return None
    if len(statements) == len(statements[0].figures) == 1:
        return Commitment(statements[0].figures[0], statements[0], [], statements)
    standing = _standing(statements, sentences)
    rivals: list[Quantity] = []
    if total := _total(standing, question):
        statement, figure = total
    else:
        statement = _deciding(standing, question)
        figure, rivals = _choose(statement, question)
    if not (statement.results or CONCLUSION.match(statement.text)):
        others = (other for other in standing if other is not statement)
        rivals += [other.figures[0] for other in others if other.wording in (statement.wording, "")]
    rivals = [rival for rival in rivals if not is_restatement(rival, figure)]
    return Commitment(figure, statement, rivals, statements)


def listed_with(figure: Quantity, figures: list[Quantity], sentence: str) -> list[Quantity]:
    """The run of figures around this one that only commas, "or" and the like keep apart."""
    run = [figures[0]]
    for previous, current in pairwise(figures):
        if _LIST_GAP.fullmatch(sentence, previous.end, current.start) and previous.unit == current.unit:
            run.append(current)
        elif previous.start >= figure.start:
            break
        else:
            run = [current]
    return run


def _statements(sentences: list[str], question: Question, like: Quantity) -> list[Statement]:
    statements = []
    header: list[int] = []
    for sentence in sentences:
        figures = [
            figure
            for figure in quantities_in(sentence)
            if (figure.unit != "year" or like.unit == "year" or len(sentence) <= 5)
            and (not figure.spelled or _may_be_spelled(figure, like, question))
            and not _is_set_aside(figure, sentence)
            and (not question.gives(figure) or len(figure.text) + 1 >= len(sentence))
        ]
        if figures and not _SUPPOSING.search(sentence):
            statements.append(Statement(sentence, figures, question, header))
        elif len(years := years_in(sentence)) > 1:
            header = [year for _, year in years]
    if sum(len(statement.figures) for statement in statements) <= 1:
        return statements
    best = max(_kinship(each, like, question) for s in statements for each in s.figures)
    for statement in statements:
        statement.figures = [each for each in statement.figures if _kinship(each, like, question) == best]
    return [statement for statement in statements if statement.figures]


def _standing(statements: list[Statement], sentences: list[str]) -> list[Statement]:
    """Those from the answer's last correction of itself on, if it gives a figure there."""
    last = max((index for index, each in enumerate(sentences) if _CORRECTION.search(each)), default=0)
    later = set(sentences[last:])
    return [each for each in statements if each.text in later] or statements


def _total(statements: list[Statement], question: Question) -> tuple[Statement, Quantity] | None:
    """The total that closes a breakdown, unless the question names one of its parts."""
    *parts, (last, total) = [(each, figure) for each in statements for figure in each.figures]
    if len(parts) < 2 or "total" not in (label := clause_before(total, last.text)):
        return None
    if abs(sum(figure.number for _, figure in parts) - total.number) > len(parts) * total.step / 2:
        return None
    named = [terms_of(clause_before(figure, each.text)) & question.subject for each, figure in parts]
    singled_out = frozenset.union(*named) - frozenset.intersection(*named) - terms_of(label)
    return None if singled_out else (last, total)


def _may_be_spelled(figure: Quantity, like: Quantity, question: Question) -> bool:
    """The word "two" can answer "how many", but in "we need two figures" it answers nothing."""
    is_count = like.step == 1 and like.unit == "plain" and not (like.currency or like.scale or question.scale)
    return is_count or figure.unit != "plain" or bool(figure.scale or figure.currency) or figure.number == 0


def _is_set_aside(figure: Quantity, sentence: str) -> bool:
    """It only goes into a sum, is what the answer is not, or is the 1 of "a ratio below 1"."""
    before = sentence[max(0, figure.start - 2 * _CONTEXT) : figure.start]
    if _REJECTED.search(before) or (figure.number == 1 and _YARDSTICK.search(before)):
        return True
    if _OPERATOR_AFTER.match(sentence, figure.end) or _OPERATOR_BEFORE.search(before):
        return True
    # Away from an equals sign, a dash is only punctuation.
    in_sum = "=" in sentence[max(0, figure.start - 200) : figure.end + 200]
    return in_sum and bool(_SIGN_AFTER.match(sentence, figure.end) or _SIGN_BEFORE.search(before))


def _kinship(figure: Quantity, like: Quantity, question: Question) -> _Kinship:
    """How well a figure's kind suits: where a margin is asked for, any percentage comes before money."""
    is_rate = figure.unit in ("percent", "points")
    is_money = bool(figure.currency or figure.scale)
    if figure.spelled and not (is_rate or is_money):
        return _Kinship.ONLY_A_WORD
    if like.unit in ("percent", "points"):
        return _Kinship.SAME if is_rate else _Kinship.OTHER if is_money else _Kinship.BARE
    if like.currency or like.scale or question.scale:
        return _Kinship.SAME if is_money else _Kinship.OTHER if is_rate else _Kinship.BARE
    if like.unit == "times" or question.asks_for_ratio or question.asks_for_percent:
        return _Kinship.OTHER if is_money else _Kinship.SAME
    is_other = is_rate or (figure.currency and "how many" in question.core)
    return _Kinship.OTHER if is_other else _Kinship.SAME


def _deciding(statements: list[Statement], question: Question) -> Statement:
    """Worked answers end on their result; others say it in the sentence that is closest to the question."""
    if len(statements) == 1:
        return statements[0]
    in_period = [each for each in statements if not is_of_other_years(each.text, question)] or statements
    in_period = [each for each in in_period if not each.only_compares] or in_period
    if any(each.results for each in in_period):
        in_period = [each for each in in_period if each.results or not _GLOSS.match(each.text)]
    if question.asks_for_change and any(each.has_movement for each in in_period):
        in_period = [
            each for each in in_period if each.has_movement or each.results or CONCLUSION.match(each.text)
        ]
    most = max(each.relevance for each in in_period)
    closing = [
        each
        for each in in_period
        if (CONCLUSION.match(each.text) and (each.relevance >= most / 2 or len(terms_of(each.text)) <= 4))
        or each.results
    ]
    if closing:
        later = in_period[next(i for i, each in enumerate(in_period) if each is closing[-1]) :]
        if CONCLUSION.match(closing[-1].text):
            return closing[-1]
        return next((each for each in later[1:] if each.relevance >= max(most, 0.5)), closing[-1])
    first = in_period[0]
    if not subject_of(first.text) - question.subject:
        return first
    return next(each for each in in_period if each.relevance >= 0.8 * most)


def _choose(statement: Statement, question: Question) -> tuple[Quantity, list[Quantity]]:
    """The figure that a sentence asserts, and those that stand in a list with it."""
    if len(statement.figures) == 1:
        return statement.figures[0], []
    if results := statement.results:
        figure = results[-1]
    else:
        figure = max(statement.figures, key=lambda each: _prominence(each, statement, question))
    run = listed_with(figure, statement.figures, statement.text)
    if len(run) == 1:
        return figure, []
    gaps = [statement.text[one.end : other.start] for one, other in pairwise(run)]
    if gaps == [" to "] and statement.before(run[0]).endswith("from "):
        return run[1], []
    if len(run) == 2 and (end := _END_OF_RANGE.search(question.core)):
        return run[1 if end[1] else 0], []
    for years in ([year for _, year in years_in(statement.text)], statement.header):
        if len(set(years)) == len(years) == len(run) and question.years & set(years):
            return run[years.index(max(question.years & set(years)))], []
    is_row = statement.relevance and len(run) <= _WIDEST_TABLE and all(map(_ROW_GAP.fullmatch, gaps))
    return (run[0], []) if is_row else (figure, run)


def _prominence(figure: Quantity, statement: Statement, question: Question) -> tuple[bool, ...]:
    before = statement.before(figure)
    is_movement = statement.is_movement(figure) or (figure.worded != 0 and question.asks_for_change)
    clause = clause_before(figure, statement.text)
    return (
        not _ASIDE.search(before),
        not other_version(figure, statement.text, question.core),
        bool(_CORRECTION.search(clause)),
        is_movement == question.asks_for_change,
        not is_of_other_years(period_of(figure, statement.text), question),
        share(question.subject, terms_of(clause)) >= statement.relevance > 0,
    )
