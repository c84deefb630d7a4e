"""params.yaml. It is treated as published, so it names secrets and never holds them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, ValidationError, field_validator, model_validator

from fineval_repro.errors import InputError
from fineval_repro.format.base import Count, Label, Ordinal, PublishOption, Record, Sha256, Share
from fineval_repro.format.scores import MeasureName
from fineval_repro.format.target_settings import ChatEndpoint, FunctionName, TargetSettings
from fineval_repro.messages import some
from fineval_repro.parsing import explain


class Gate(Record):
    measure: Label | None = None
    """If left out, `best_passed` where there are grades, and else `passed`."""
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


class Location(Record):
    """A file in the project, or one pinned by URL and hash. Plain text stands for `path`."""

    path: str | None = None
    url: str | None = None
    sha256: Sha256 | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_one_pinned_place(self) -> Self:
        if (self.path is None) == (self.url is None) or (self.url and not self.sha256):
            raise ValueError("give a path, or both url and sha256")
        return self


class SuiteLocation(Location):
    only_covered: bool = False
    """Leave out the cases whose documents are not in the sources, where that would be an error."""
    columns: dict[Label, Label] = Field(default_factory=dict)
    """From our name for a column to the file's. Dots lead into nested entries."""


class RunSettings(Record):
    repeats: Ordinal = 1
    retries: Count = 2
    timeout: PositiveFloat = 120
    """Seconds for one attempt, from start to last byte."""
    concurrency: Annotated[int, Field(ge=1, le=256)] = 1
    rate: PositiveFloat | None = None
    """Calls a second."""
    max_calls: Count | None = None
    max_cost: PositiveFloat | None = None


class AskedModel(ChatEndpoint):
    """A model that is asked for verdicts."""

    revision: Label | int | None = None
    """Change it to ask the same model afresh."""
    keep_going: bool = False


class GraderSettings(AskedModel):
    cases: Literal["uncertain", "all"] = "uncertain"
    run: RunSettings | None = None
    """Its pace and budgets. Null takes those of the targets."""


class FunctionSettings(Record):
    """Plain text stands for `function`."""

    function: FunctionName
    better: Literal["higher", "lower"] = "higher"

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"function": value} if isinstance(value, str) else value


class ImportedSettings(Record):
    """Of the `scores` in a recorded target's file."""

    harness: Label
    verdict: MeasureName | None = None
    """The score that is 1 where the harness passed an answer."""
    printed: dict[MeasureName, float] = Field(default_factory=dict)
    """The harness's own totals."""
    lower_is_better: tuple[MeasureName, ...] = ()


class ScoreSettings(Record):
    k: Ordinal = 3
    """How many of a target's passages count in the rank measures."""
    model: GraderSettings | None = None
    functions: dict[MeasureName, FunctionSettings] = Field(default_factory=dict)
    imported: dict[Label, ImportedSettings] = Field(default_factory=dict)
    """By target."""


class JudgeSettings(AskedModel):
    answers: Literal["own", "written"] | None = None
    """The targets' own, or ones that the model writes from their passages. Null: own, if all have them."""
    pairs: tuple[tuple[Label, Label], ...] = ()
    """None means the first target against each other one."""
    criteria: str | None = None
    """Replaces what the judge is told makes an answer better."""
    run: RunSettings = Field(default_factory=RunSettings)


class ExportSettings(Record):
    publish: tuple[PublishOption, ...] = ()


class Reproduces(Record):
    """Plain text stands for `archive`."""

    archive: str
    margin: Share = 0.1
    """How far the headline of a system that varies may move, and still be consistent."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"archive": value} if isinstance(value, str) else value


class Settings(Record):
    name: Annotated[str, Field(max_length=80, coerce_numbers_to_str=True)]
    sources: Location | None = None
    suite: SuiteLocation
    labels: tuple[Label, ...] = ()
    targets: Annotated[tuple[TargetSettings, ...], Field(min_length=1)]
    run: RunSettings = Field(default_factory=RunSettings)
    score: ScoreSettings = Field(default_factory=ScoreSettings)
    judge: JudgeSettings | None = None
    export: ExportSettings = Field(default_factory=ExportSettings)
    gates: tuple[Gate, ...] = ()
    reproduces: Reproduces | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_empty_sections(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.get("targets", ()) is None:
            raise ValueError("`targets` names none: add one, or take the # from the line of one")
        return (
            {name: part for name, part in value.items() if part is not None}
            if isinstance(value, dict)
            else value
        )

    @field_validator("name")
    @classmethod
    def _can_name_a_folder(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", name):
            raise ValueError("it goes into a folder's name, so use only A-Z, a-z, digits, `.`, `_` and `-`")
        return name

    @field_validator("targets")
    @classmethod
    def _have_distinct_names(cls, targets: tuple[TargetSettings, ...]) -> tuple[TargetSettings, ...]:
        repeated = [name for name, uses in Counter(target.name for target in targets).items() if uses > 1]
        if repeated:
            raise ValueError(f"each target needs its own name, and {repeated[0]!r} is used twice")
        return targets

    def require_targets(self, names: Iterable[str]) -> None:
        known = [target.name for target in self.targets]
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"There is no target {unknown[0]!r}.", hint=f"There are {some(known)}.")


def parse_settings(params: bytes) -> Settings:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        value = YAML(typ="safe", pure=True).load(params) or {}
    except (YAMLError, ValueError) as error:
        raise InputError(f"params.yaml is not valid YAML: {error}") from error
    if dates := list(_dates_in(value, "")):
        raise InputError(
            "params.yaml has a date without quotes, which DVC cannot read.",
            problems=dates,
            hint='Put quotes around it, as in "2024-06-30".',
        )
    return checked_settings(value, "params.yaml")


def _dates_in(value: Any, place: str) -> Iterator[str]:
    if isinstance(value, date):
        yield f"{place[1:]}: {value}"
    elif isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _dates_in(part, f"{place}.{name}")


def checked_settings(value: Any, where: str) -> Settings:
    try:
        return Settings.model_validate(value)
    except ValidationError as error:
        raise InputError(
            f"{where} cannot be used.", problems=explain(error), hint="docs/pipeline.md lists every setting."
        ) from error
