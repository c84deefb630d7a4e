"""What a question asks for, as far as it decides how an answer is read."""

import re
from dataclasses import dataclass
from functools import cached_property

from fineval_repro.graders.rules.prose import SCALES, sentences_of, years_in
from fineval_repro.graders.rules.quantities import SHORT_SCALES, Quantity, quantities_in
from fineval_repro.graders.rules.vocabulary import DOWN, UP, subject_of, terms_of

_SCALE = re.compile(
    rf"(?:\bin |[($€£]|\busd )(?:(?:usd|eur|gbp|us\$|\$|units of) ?)?({'|'.join(SCALES)}|m|mm|bn)s?\b"
)
_CURRENCY = re.compile(r"\bin (usd|eur|gbp|jpy)\b")
_DECIMALS = re.compile(r"\b(one|two|three|four|\d) decimal")
_POLAR = re.compile(
    r"(?:^|, )(?:is|are|was|were|do|does|did|has|have|had|will|can|could|should|would)\b(?! you)|yes or no"
)
_OPEN = re.compile(r"(?:^|[,:] |\b(?:by|in|for|of|on) )(?:what|which|who|how|why|when|where)\b")
_PERCENT = re.compile(r"%|\b(?:percent\w{0,3}|margins?|rate|growth|yield|cagr|return on|share of)\b")
_RATIO = re.compile(r"\b(?:ratio|turnover|times|multiple|days|return on|coverage)\b")
_CHANGE = re.compile(rf"\b(?:{UP}|{DOWN}|chang(?:e[sd]?|ing)|growth|differ\w{{0,4}}|cagr|exceed|more|less)\b")
_AMOUNT = re.compile(
    r"\bhow (?:much|many|large|big|long|fast|high)\b|\bwhat (?:is|was|were|are)\b|^(?:calculate|compute)"
    r"|\b(?:amount|quantity|number|percent|percentage)\b"
)
_INSTRUCTION = re.compile(
    r"^.{40,400}[,:] (?=what |how )|\b(?:based on|basing|according to|using only)\b[^,?]*+"
    r"|\((?:in|as|using) [^)]{1,100}\)|\bin (?:usd|eur|gbp)\b"
)
_EXPLANATION = re.compile(r"\b(?:why|drove|drivers?|reasons?|caused?|factors?|nature|purpose)\b")


@dataclass(frozen=True)
class Question:
    core: str
    """The sentence that asks, without the instructions around it."""
    whole: str
    years: frozenset[int]
    scale: float | None
    """As in "in USD millions"."""
    currency: str | None
    step: float | None
    """As in "round to two decimal places"."""

    @cached_property
    def subject(self) -> frozenset[str]:
        return subject_of(_INSTRUCTION.sub("", self.core))

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_of(self.whole)

    @cached_property
    def _figures(self) -> set[str]:
        return {figure.text for figure in quantities_in(self.core)}

    @cached_property
    def is_polar(self) -> bool:
        return bool(_POLAR.search(self.core)) and not _OPEN.search(self.core)

    @cached_property
    def asks_for_explanation(self) -> bool:
        return bool(_EXPLANATION.search(self.core))

    @cached_property
    def asks_for_amount(self) -> bool:
        return bool(_AMOUNT.search(self.core)) and not self.asks_for_explanation

    @cached_property
    def asks_for_percent(self) -> bool:
        return bool(_PERCENT.search(self.core))

    @cached_property
    def asks_for_ratio(self) -> bool:
        return bool(_RATIO.search(self.core))

    @cached_property
    def asks_for_change(self) -> bool:
        return bool(_CHANGE.search(self.core))

    def gives(self, figure: Quantity) -> bool:
        """It holds the figure itself, so an answer may repeat that without committing to it."""
        return figure.text in self.core and figure.text in self._figures


def read_question(text: str) -> Question:
    sentences = sentences_of(text) or [""]
    whole = " ".join(sentences)
    core = next((sentence for sentence in sentences if "?" in sentence), sentences[0])
    scale = _SCALE.search(whole)
    decimals = _DECIMALS.search(whole)
    return Question(
        core=core,
        whole=whole,
        years=frozenset(year for _, year in years_in(core)),
        scale=(SCALES | SHORT_SCALES)[scale[1]] if scale else None,
        currency=named[1].upper() if (named := _CURRENCY.search(whole)) else None,
        step=10.0 ** -quantities_in(decimals[1])[0].number if decimals else None,
    )
