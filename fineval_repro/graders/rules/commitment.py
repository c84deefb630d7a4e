"""Which of an answer's figures is its answer.

The key gives only the kind of figure to look for, so more figures never help.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from fineval_repro.graders.rules.caveats import clause_before, period_of
from fineval_repro.graders.rules.equality import is_restatement
from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.prose import last_correction, years_in
from fineval_repro.graders.rules.quantities import Quantity
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.statements import (
    ASIDE,
    MOST,
    OUTCOME,
    Kinship,
    Statement,
    contenders,
    kinship,
    preferring,
)
from fineval_repro.graders.rules.vocabulary import subject_of, terms_of

_CANDIDATE = lazy(
    r"\b(?:(?:could|might|may)(?: \w++)? (?:be|have)|possib\w++|guess(?:es)?|candidates?"
    r"|(?:option|scenario|estimate) (?:[\da-e]|one|two)|maybe|perhaps"
    r"|either)\b|^\(?[a-e]\)|\([a-e]\) "
)
_ALTERNATIVE = lazy(
    r"^or\b|\(or |\b(?:or else|unless it|alternative\w{0,2}|another (?:possib|reading|answer|option)"
    r"|(?:also|equally) be)"
)
_UNDECIDED = lazy(
    r"equally (?:likely|plausible|valid|possible|good)|your pick"
    r"|\b(?:any|one|either) of (?:these|them|the following)"
    r"|(?:choose|decide) between|(?:sure|tell|say) which"
    r"|depending on (?:the source|which source|how you|whom?)|candidates"
    r"|possible (?:answers|values|figures)"
)
_GLOSS = lazy(r"this (?:means|indicates|suggests)")
_LIST_GAP = lazy(r"[ ,;|/$-]*+(?:(?:or|and|to|maybe|perhaps|possibly|even|else)\b[ ,]*+){0,3}")
_ROW_GAP = lazy(r"[ |$]++")
_END_OF_RANGE = lazy(r"\b(?:(top|upper end|high end)|bottom|lower end|low end) of\b")
_WIDEST_TABLE = 6


@dataclass
class Commitment:
    figure: Quantity
    statement: Statement
    rivals: list[Quantity]
    """Other values that are offered on equal terms, as in "5, 6 or 7"."""
    is_of_the_kind: bool
    is_contested: bool
    """Another sentence has as good a claim to hold the answer."""

    @property
    def is_evident(self) -> bool:
        """The answer's own words give the figure as what was asked for."""
        said = self.statement
        return not self.is_contested and (said.names_measure or said.concludes or said.is_bare)

    @property
    def is_firm(self) -> bool:
        """It answers the question, whatever disclaimer stands beside it."""
        said = self.statement
        has_no_subject = not subject_of(clause_before(self.figure, said.text)) - said.question.subject
        is_asserted = (has_no_subject or said.follows(OUTCOME, self.figure)) and not said.is_of_other_years
        is_on_the_point = said.concludes or said.relevance >= MOST or is_asserted
        return said.is_stated or (self.is_of_the_kind and is_on_the_point)


def committed_figure(sentences: list[str], question: Question, like: Quantity) -> Commitment | None:
    """`like` gives only the kind of figure to look for."""
    statements = contenders(sentences, question, like)
    if not statements:
        return None
    statement, figure, is_contested = statements[0], statements[0].figures[0], False
    rivals: list[Quantity] = []
    if total := _total(statements, question):
        statement, figure = total
    elif len(statements) > 1 or len(statement.figures) > 1:
        equals = _on_the_point(statements, question, sentences)
        statement = _deciding(equals)
        figure, rivals = _choose(statement, question)
        rivals += _alternatives(statement, equals, sentences)
        rivals = [rival for rival in rivals if not is_restatement(rival, figure)]
        is_contested = _is_contested(figure, statement, equals)
    kind = kinship(figure, like, question)
    is_of_the_kind = kind == Kinship.SAME or (kind == Kinship.BARE and not statement.terms)
    return Commitment(figure, statement, rivals, is_of_the_kind, is_contested)


def _is_contested(figure: Quantity, chosen: Statement, equals: list[Statement]) -> bool:
    def is_as_good(other: Statement) -> bool:
        if chosen.closes:
            return other.is_stated or (other.place > chosen.place and other.is_bare)
        return other.is_bare or (other.relevance >= chosen.relevance and not chosen.is_bare)

    same = partial(is_restatement, figure)
    others = (each for each in equals if each is not chosen and is_as_good(each))
    return not (all(map(same, chosen.prominent)) and all(any(map(same, each.figures)) for each in others))


def listed_with(figure: Quantity, figures: Sequence[Quantity], sentence: str) -> list[Quantity]:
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


def _on_the_point(statements: list[Statement], question: Question, sentences: list[str]) -> list[Statement]:
    if len(statements) == 1:
        return statements
    is_worked, corrected_at = any(each.results for each in statements), last_correction(sentences)
    return preferring(
        statements,
        lambda each: not each.is_of_other_years,
        lambda each: not all(each.follows(ASIDE, figure) for figure in each.figures),
        lambda each: each.results or not (is_worked and _GLOSS.match(each.text)),
        lambda each: each.closes or not all(map(each.is_beside_the_point, each.figures)),
        lambda each: each.closes or question.asks_for_change in map(each.is_movement, each.figures),
        lambda each: each.place >= corrected_at,
    )


def _deciding(statements: list[Statement]) -> Statement:
    """Worked answers end on their result; others say it in the sentence that is closest to the question."""
    if len(statements) == 1 or statements[-1].is_stated:
        return statements[-1]
    most = max(each.relevance for each in statements)
    closing = [
        each
        for each in statements
        if each.results or (each.concludes and (each.relevance >= most / 2 or len(each.terms) <= 4))
    ]
    if closing:
        last = closing[-1]
        later = (each for each in statements if each.place > last.place and not last.concludes)
        return next((each for each in later if each.relevance >= max(most, 0.5) or not each.terms), last)
    if statements[0].is_bare and not statements[0].relevance:
        return statements[0]
    if not any(each.names_measure for each in statements):
        # What goes into a sum comes before what comes out of it.
        return preferring(
            statements,
            lambda each: any(each.follows(OUTCOME, figure) for figure in each.figures),
            lambda each: each.is_bare,
            lambda each: each.is_bare and each.relevance,
        )[-1]
    return preferring(
        statements,
        lambda each: each.names_measure,
        lambda each: each.relevance >= 0.8 * most or (each.is_bare and each.question.measure <= each.terms),
        lambda each: each.is_bare,
    )[0]


def _alternatives(chosen: Statement, equals: list[Statement], sentences: list[str]) -> list[Quantity]:
    """The figures that are offered beside the chosen one, with nothing to say that it is the better."""
    is_undecided = not chosen.concludes and any(map(_UNDECIDED.search, sentences))
    if chosen.closes and not is_undecided:
        return []
    is_hedged = _CANDIDATE.search(chosen.text) or _ALTERNATIVE.search(chosen.text)
    return [
        figure
        for each in equals
        if is_undecided
        or _ALTERNATIVE.search(each.text)
        or (is_hedged and _CANDIDATE.search(each.text))
        or (each is not chosen and each.wording in (chosen.wording, "") and each.header == chosen.header)
        for figure in each.figures
        if not (each.follows(ASIDE, figure) or each.question.is_of_other_years(period_of(figure, each.text)))
    ]


def _choose(statement: Statement, question: Question) -> tuple[Quantity, list[Quantity]]:
    """The figure that a sentence asserts, and those that stand in a list with it."""
    figure = statement.prominent[0]
    run = listed_with(figure, statement.figures, statement.text)
    if len(run) == 1:
        return figure, []
    gaps = [statement.text[one.end : other.start] for one, other in pairwise(run)]
    if gaps == [" to "] and statement.text.endswith("from ", 0, run[0].start):
        return run[1], []
    if len(run) == 2 and (end := _END_OF_RANGE.search(question.core)):
        return run[1 if end[1] else 0], []
    for years in ([year for _, year in years_in(statement.text)], statement.header):
        if len(set(years)) == len(years) == len(run) and question.years & set(years):
            return run[years.index(max(question.years & set(years)))], []
    is_row = statement.relevance and len(run) <= _WIDEST_TABLE and all(map(_ROW_GAP.fullmatch, gaps))
    return (run[0], []) if is_row else (figure, run)
