"""The words and figures of a whole answer, and what a check finds in them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from fineval_repro.format.keys import Tolerance
from fineval_repro.format.scores import Direction, ErrorSize
from fineval_repro.graders.rules.commitment import listed_with
from fineval_repro.graders.rules.equality import compare, is_restatement
from fineval_repro.graders.rules.layout import TITLE
from fineval_repro.graders.rules.prose import last_correction, retracts, stated_answer, years_in
from fineval_repro.graders.rules.quantities import Quantity, quantities_in
from fineval_repro.graders.rules.question import Question
from fineval_repro.graders.rules.vocabulary import share, terms_of

_LONGEST_QUOTE = 160


@dataclass(frozen=True, slots=True)
class Finding:
    right: bool
    certain: bool
    reason: str
    committed: bool = False
    """The answer takes a position of its own, so a disclaimer beside it does not make it a refusal."""
    sentence: str | None = None
    """The answer's sentence that decided."""
    is_deferred: bool = False
    """Only a model or a person can settle it."""
    direction: Direction | None = None
    scale_slip: bool = False
    error_size: ErrorSize | None = None


def quoted(text: str) -> str:
    half = _LONGEST_QUOTE // 2
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:half]} ... {text[-half:]}"'


_ABOUT = Tolerance(amount=0.02, relative=True)
_ALIKE = Tolerance(amount=0.3, relative=True)
_LONGEST_LIST = 4
_ON_THE_SUBJECT = 0.6
_NEIGHBOURS = 3


@dataclass
class Reading:
    """An answer's sentences, with what is found in them once for all of a key's facts."""

    sentences: list[str]
    is_extract: bool
    """It only copies passages, so nothing in it was put there as an answer."""
    case: str
    """The question and the whole key, in lower case."""

    @cached_property
    def standing(self) -> list[str]:
        """Its sentences, less those that the next one takes back."""
        return [each for each, after in pairwise([*self.sentences, ""]) if not retracts(after)]

    @cached_property
    def claims(self) -> list[list[str]]:
        """Where to look for a pick or a side, the best place first."""
        said = [each for each in self.standing if not each.startswith(TITLE)] or self.standing
        corrected = said[last_correction(said) :]
        places = [[stated] if (stated := stated_answer(corrected)) else [], corrected, said]
        return [
            place for place, before in zip(places, [[], *places], strict=False) if place and place != before
        ]

    def about(self, question: Question, least: float, sentences: list[str]) -> list[str]:
        """Of copied passages, only table headings and what has more than this share of the subject."""
        if not self.is_extract or len(sentences) == 1:
            return sentences
        return [
            sentence
            for sentence in sentences
            if share(question.subject, terms_of(sentence)) > least or len(years_in(sentence)) > 1
        ]

    def addresses(self, question: Question, sentence: str) -> bool:
        """Any passage has a "not" or a "fell" somewhere, so a copied one must be on the subject."""
        return not self.is_extract or share(question.subject, terms_of(sentence)) >= _ON_THE_SUBJECT

    def terms_among(self, wanted: frozenset[str]) -> frozenset[str]:
        """Those that it has. In copied passages they must stand together, or more text would score more."""
        if not self.is_extract:
            return wanted & self.terms
        found = [wanted & terms_of(sentence) for sentence in self.sentences]
        together = (frozenset().union(*found[start : start + _NEIGHBOURS]) for start in range(len(found)))
        return max(together, key=len, default=frozenset())

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_of(" ".join(self.standing))

    @cached_property
    def every_figure(self) -> list[Quantity]:
        return [
            each for sentence in self.sentences for each in quantities_in(sentence) if each.unit != "year"
        ]

    @cached_property
    def figures(self) -> list[Quantity]:
        """Less those of a sentence that is a heap of numbers, or a choice between them."""
        stated: list[Quantity] = []
        for sentence in self.standing:
            if figures := quantities_in(sentence):
                run = listed_with(figures[len(figures) // 2], figures, sentence)
                is_choice = " or " in sentence[run[0].end : run[-1].start] and not is_restatement(*run[-2:])
                stated += [] if is_choice or len(run) > _LONGEST_LIST else figures
        return stated

    def states(self, expected: Quantity, question: Question, tolerance: Tolerance | None) -> bool:
        return any(
            compare(expected, figure, question, tolerance).fit
            or (
                figure.number == expected.number
                and figure.unit == expected.unit
                and not figure.worded
                and figure.scale == expected.scale
            )
            for figure in self.figures
            if (figure.unit == "year") == (expected.unit == "year")
        )

    def supports(self, expected: Quantity, question: Question) -> bool:
        """It has about this figure, or two neighbouring figures whose difference or change it is."""
        if self.states(expected, question, _ABOUT) or self.states(expected, question, None):
            return True
        size = abs(expected.number) * (expected.scale or 1)
        values = [
            each.number * (each.scale or 1) for each in self.figures if each.unit != "year" and each.number
        ]
        changes = [abs(new - old) for old, new in pairwise(values)]
        if expected.unit == "percent":
            changes += [
                100 * abs(new / old - 1) for pair in pairwise(values) for old, new in (pair, pair[::-1])
            ]
        return any(abs(change - size) <= _ABOUT.amount * size for change in changes)

    def has_rival(self, expected: Quantity, question: Question) -> bool:
        """It has a figure so like this one that it must be meant for the same thing."""
        return self.states(expected, question, _ALIKE)


def figures_of(fact: str, question: Question) -> list[Quantity]:
    """Those that a fact adds to the question."""
    return [
        figure
        for figure in quantities_in(fact)
        if figure.unit != "year"
        and not question.gives(figure)
        and (not figure.spelled or figure.unit != "plain")
    ]
