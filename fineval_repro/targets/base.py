"""What every kind of target is given, and what it gives back."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from pydantic import Field

from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import TargetError
from fineval_repro.format.base import Record
from fineval_repro.format.calls import Answer, DocumentMap, ErrorKind, Failure, FinishReason, Slot, Usage
from fineval_repro.format.hashing import sha256
from fineval_repro.format.queries import Query
from fineval_repro.format.settings import RunSettings
from fineval_repro.format.target_settings import TargetSettings
from fineval_repro.store import Store
from fineval_repro.store.log import open_journal


class Outcome(Record):
    """One attempt at a call. It holds no secret, and nothing that JSON cannot carry."""

    request: Any
    response: Any = None
    latency_us: int | None
    answer: Answer = Field(default_factory=Answer)
    model: str | None = None
    """As it may be published: see `Capture.model`."""
    system_sha256: str | None = None
    finish_reason: FinishReason | None = None
    usage: Usage = Field(default_factory=Usage)
    problem: str | None = None
    """Why it failed, in our own words, so that it is safe to show."""
    down: bool = False
    """No further call can work until someone acts."""
    retry_after: float | None = None

    def failed(self, kind: ErrorKind, problem: str, status: int | None = None, **facts: Any) -> "Outcome":
        error = Failure(kind=kind, status=status)
        return self.with_answer(error=error).model_copy(update={"problem": problem, **facts})

    def with_answer(self, **changes: Any) -> "Outcome":
        return self.model_copy(update={"answer": self.answer.model_copy(update=changes)})


# Only `recorded` reads the slot. What any other system is told comes from the query alone.
Ask = Callable[[Query, Slot], Outcome]


class Target(Protocol):
    def ingest(self) -> DocumentMap:
        """Check all that can be checked without a call, and load the corpus. Safe to repeat."""

    def serving(self, loaded: DocumentMap, run: RunSettings) -> AbstractContextManager[Ask]:
        """The way to call it, from any thread. A failed call is an Outcome too."""


class NotLoadedError(TargetError):
    """The target is no longer as `ingest` left it."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(
            f"The target {name} is not as it was when the corpus was loaded: {reason}.",
            hint="No target was called. Run `dvc repro` again, which now starts from `ingest`.",
        )


@dataclass(frozen=True)
class Workbench:
    """What a target may use of the project."""

    root: Path
    store: Store
    corpus: Corpus


def sole_use(root: Path, store: Store) -> AbstractContextManager[object]:
    """Keeps out a second process that would load or call this project's targets."""
    path = store.place("journals", "projects", sha256(bytes(root.resolve())))
    return open_journal(path, "Another process is loading or calling this project's targets.")


_DRIVERS = {
    "lexical": ("built_in", "BuiltInTarget"),
    "bm25": ("built_in", "BuiltInTarget"),
    "http": ("http", "ApiTarget"),
    "openai": ("chat", "ModelTarget"),
    "python": ("function", "FunctionTarget"),
    "recorded": ("recorded", "RecordedTarget"),
}


def make_target(settings: TargetSettings, bench: Workbench) -> Target:
    module, name = _DRIVERS[settings.kind]
    target: Target = getattr(import_module(f"fineval_repro.targets.{module}"), name)(settings, bench)
    return target
