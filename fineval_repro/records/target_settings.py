"""The `targets:` section of params.yaml."""

from typing import Annotated, Literal

from pydantic import Field

from fineval_repro.records.base import Label, Ordinal, Record


class LexicalSettings(Record):
    name: Label
    kind: Literal["lexical"]


class Bm25Settings(Record):
    name: Label
    kind: Literal["bm25"]
    top_k: Ordinal = 3


TargetSettings = Annotated[LexicalSettings | Bm25Settings, Field(discriminator="kind")]


class JudgeSettings(Record):
    """The `judge:` section."""
