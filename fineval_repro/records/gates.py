"""The `gates:` section of params.yaml."""

from typing import Self

from pydantic import NonNegativeFloat, model_validator

from fineval_repro.records.base import Label, Record


class Gate(Record):
    measure: Label = "passed"
    target: Label | None = None
    """Every target if left out."""
    segment: str | None = None
    """`kind=arithmetic`, or `kind=*` for each kind in turn. All cases if left out."""
    at_least: float | None = None
    at_most: float | None = None
    against: str | None = None
    """The archive that a regression is measured against."""
    margin: NonNegativeFloat = 0
    """How much worse than that archive is still fine, in the measure's own unit."""
    only_significant: bool = False
    """Fail only on a regression that chance does not explain."""
    common: bool = False
    """Compare the common cases even if the cases, keys, scorer or corpus differ."""

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.at_least is None and self.at_most is None and not self.against:
            raise ValueError("a gate needs at_least, at_most or against")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most")
        if not self.against and (self.margin or self.only_significant or self.common):
            raise ValueError("margin, only_significant and common need against")
        return self
