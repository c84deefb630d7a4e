"""What all records share, and how a stage's files are declared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import not_
from typing import Annotated, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints

# max_length too, because `$` lets a trailing newline through in JSON Schema validators.
Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$", max_length=64)]
GitId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$", max_length=64)]
# An ID or label that the publisher chose, on one line.
Label = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f]+$", max_length=200)]
# RFC 8785 has no integers from 2^53.
Count = Annotated[int, Field(ge=0, lt=2**53)]
Ordinal = Annotated[int, Field(ge=1, lt=2**53)]
Share = Annotated[float, Field(ge=0, le=1)]

StageName = Literal[
    "fetch", "normalize", "queries", "keys", "ingest", "run", "score", "grades", "judge", "export"
]
PublishOption = Literal[
    "questions", "answer_keys", "source_urls", "error_sizes", "answer_hashes", "answers", "settings"
]
# What an opening is about, such as ("answer", case ID, target, repeat).
Address = tuple[str | int, ...]


class Record(BaseModel):
    # Building a validator costs start-up time in every stage, so it waits for first use.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parser(cls) -> Callable[..., Self]:
        """`model_validate_json`, less the cost of its wrapper, for files of many rows."""
        if not cls.__pydantic_complete__:
            cls.model_rebuild()
        return cls.__pydantic_validator__.validate_json

    def as_line(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self)

    def as_file(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"


R = TypeVar("R", bound=Record)
T = TypeVar("T")

# A field that is written only where it has a value, so that other records keep the bytes of format 1.
Added = Annotated[T, Field(exclude_if=not_)]


class GivenSettings(Record):
    """A part of params.yaml, without the defaults."""

    settings: dict[str, JsonValue]


class Opening(Record, Generic[R]):
    """One private line. Its SHA-256 can be public, because the salt defeats guessing."""

    salt: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$", max_length=32)]
    address: Address
    value: R

    @staticmethod
    def of(model: type[R]) -> "type[Opening[R]]":
        return Opening[model]  # type: ignore[valid-type]


@dataclass(frozen=True)
class StageFile(Generic[R]):
    stage: StageName
    name: str
    model: type[R]

    @property
    def path(self) -> str:
        """Where it stands in an archive."""
        return f"{self.stage}/{self.name}"

    @property
    def has_rows(self) -> bool:
        """Whether it has one record a line. Otherwise it is one record."""
        return self.name.endswith(".jsonl")


@dataclass(frozen=True)
class PublicFile(StageFile[R]):
    """In every archive whose stage has the format `since` or a later one."""

    since: int = 1
    is_optional: bool = False


@dataclass(frozen=True)
class PrivateFile(StageFile[R]):
    """One opening a line, under private/. Withheld unless `export.publish` lists `published_by`."""

    published_by: PublishOption | None = None

    def open(self, line: bytes) -> Opening[R]:
        return self.parse(line)

    @cached_property
    def parse(self) -> Callable[..., Opening[R]]:
        return Opening.of(self.model).parser()


def by_case(openings: Iterable[Opening[R]]) -> dict[str, R]:
    """By the case or the target that each is of, in the file's order."""
    return {str(opening.address[1]): opening.value for opening in openings}
