"""The `gates:` section of params.yaml."""

from fineval_repro.records.base import Label, Record


class Gate(Record):
    measure: Label = "passed"
    target: Label | None = None
    segment: Label | None = None
    at_least: float | None = None
    at_most: float | None = None
    against: str | None = None
    """The archive that a regression is measured against."""
