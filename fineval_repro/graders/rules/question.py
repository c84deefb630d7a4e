"""What a question asks for, as far as it decides how an answer is read."""

from dataclasses import dataclass
from functools import cached_property

from fineval_repro.graders.rules.patterns import lazy
from fineval_repro.graders.rules.prose import sentences_of, years_in
from fineval_repro.graders.rules.quantities import Quantity, quantities_in
from fineval_repro.graders.rules.units import units_named
from fineval_repro.graders.rules.vocabulary import DOWN, UP, share, subject_of, terms_of

_DECIMALS = lazy(r"\b(one|two|three|four|\d) decimal")
_POLAR = lazy(
    r"(?:^|, )(?:is|are|was|were|do|does|did|has|have|had|will|can|could|should|would)\b(?! you)|yes or no"
)
_OPEN = lazy(r"(?:^|[,:] |\b(?:by|in|for|of|on) )(?:what|which|who|how|why|when|where)\b")
_PERCENT = lazy(
    r"%|\b(?:percent\w{0,3}|margins?|rate|growth|yield|cagr|return on|share of"
    r"|(?:total|expected|annual) return)\b"
)
_RATIO = lazy(r"\b(?:ratio|turnover|times|multiple|days|return on|coverage)\b")
_CHANGE = lazy(rf"\b(?:{UP}|{DOWN}|chang(?:e[sd]?|ing)|growth|differ\w{{0,4}}|cagr|exceed|more|less)\b")
_AMOUNT = lazy(
    r"\bhow (?:much|many|large|big|long|fast|high)\b|\bwhat (?:is|was|were|are)\b|^(?:calculate|compute)"
    r"|\b(?:amount|quantity|number|percent|percentage)\b"
)
_INSTRUCTION = lazy(
    r"^.{40,400}[,:] (?=what |how )|\b(?:based on|basing|according to|using only)\b[^,?]*+"
    r"|\((?:in|as|using) [^)]{1,100}\)|\bin (?:usd|eur|gbp)\b"
)
_NAME = lazy(r"(?<=[a-z,] )[A-Z][a-z]++(?: [A-Z][a-z]++)*+")
_OF_A_THING = lazy(r"(?<=\w{3}) (?:of|on|for) (?:the|this|an?) .*+")
_DURATION = lazy(
    r"\b(?:how long|when|days|weeks|months|years|duration|maturity|period|term|life|dpo|ds[io])\b"
)
_EXPLANATION = lazy(r"\b(?:why|drove|drivers?|reasons?|caused?|factors?|nature|purpose)\b")


@dataclass(frozen=True)
class Question:
    core: str
    """The sentence that asks, without the instructions around it."""
    whole: str
    written: str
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
    def names(self) -> frozenset[str]:
        """The terms of its capitalised words."""
        return terms_of(" ".join(_NAME.findall(self.written)).lower())

    @cached_property
    def asked(self) -> str:
        """The core, less its instructions and a closing phrase such as "of the Acme bond"."""
        return _OF_A_THING.sub("", _INSTRUCTION.sub("", self.core))

    @cached_property
    def measure(self) -> frozenset[str]:
        """The terms of what is asked for, and not of whose it is."""
        return subject_of(self.asked.rpartition("'s ")[2]) - self.names or self.subject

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

    @cached_property
    def asks_for_count(self) -> bool:
        return "how many" in self.core or "number of" in self.asked

    @cached_property
    def asks_for_duration(self) -> bool:
        return bool(_DURATION.search(self.core))

    def share_in(self, text: str) -> float:
        """How much of the subject the text has. It need not repeat the names."""
        terms = terms_of(text)
        return max(share(self.subject, terms), share(self.subject - self.names, terms))

    def is_of_other_years(self, text: str) -> bool:
        years = {year for _, year in years_in(text)} if self.years else set()
        return bool(years) and not years & self.years

    def gives(self, figure: Quantity) -> bool:
        """It holds the figure itself, so an answer may repeat that without committing to it."""
        return figure.text in self.core and figure.text in self._figures


def read_question(text: str) -> Question:
    sentences = sentences_of(text) or [""]
    whole = " ".join(sentences)
    core = next((sentence for sentence in sentences if "?" in sentence), sentences[0])
    # A currency in the text before the question may be that of an input.
    before, _, after = whole.rpartition(core) if core else ("", "", "")
    units = units_named(core + after)
    decimals = _DECIMALS.search(whole)
    return Question(
        core=core,
        whole=whole,
        written=text,
        years=frozenset(year for _, year in years_in(core)),
        scale=units.scale or units_named(before).scale,
        currency=units.currency,
        step=10.0 ** -quantities_in(decimals[1])[0].number if decimals else None,
    )
