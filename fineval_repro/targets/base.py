"""What every kind of target is given, and what its attempts come to."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError, TargetError
from fineval_repro.format.calls import Answer, CallId, ErrorKind, Failure, FinishReason, Query, Usage
from fineval_repro.format.settings import RunSettings
from fineval_repro.messages import counted, some
from fineval_repro.store import Store
from fineval_repro.store.calls import Attempt
from fineval_repro.store.uses import Uses

# Only `recorded` reads the call's ID. What any other system is told comes from the query alone.
Ask = Callable[[Query, CallId], Attempt]

_LITTER = ("__pycache__", ".git", ".DS_Store")


@dataclass(frozen=True)
class Context:
    """What a target may use of the project."""

    root: Path
    project: str
    """Its ID."""
    secret: bytes
    store: Store
    run: RunSettings
    own_files: frozenset[Path]
    """The evaluation's files and folders, such as the suite and runs/, and those that are for people."""
    load_corpus: Callable[[], Corpus]
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    """By target, those that `evaluate` was handed."""
    measures: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    """Likewise the user's own measures, by name."""

    @property
    def corpus(self) -> Corpus:
        return self.load_corpus()

    @cached_property
    def uses(self) -> Uses:
        return Uses(self.store, self.project)

    def is_no_part_of_system(self, path: Path) -> bool:
        """Whether a file may come, go or change in a system's folder and leave the system as it is."""
        is_ours = path in self.own_files or not self.own_files.isdisjoint(path.parents)
        return is_ours or path.name in _LITTER or path.suffix == ".pyc"


@dataclass(frozen=True, slots=True)
class Outcome:
    """An attempt as today's settings read it."""

    attempt: Attempt
    answer: Answer = field(default_factory=Answer)
    model: str | None = None
    is_model_public: bool = False
    """The user has named that model in the settings."""
    system_fingerprint: str | None = None
    finish_reason: FinishReason | None = None
    usage: Usage = field(default_factory=Usage)
    problem: str | None = None
    """Why it failed, in our own words, so that it is safe to show."""
    down: bool = False
    """No further call can work until someone acts."""

    def failed(self, kind: ErrorKind, problem: str, *, down: bool = False) -> "Outcome":
        error = Failure(kind=kind, status=self.attempt.status)
        return replace(self.with_answer(error=error), problem=problem, down=down)

    def with_answer(self, **changes: Any) -> "Outcome":
        return replace(self, answer=self.answer.model_copy(update=changes))


def refuse_dropping(name: str, queries: Mapping[str, Query], taken: Collection[str], remedy: str) -> None:
    """Raise if cases have a context or history that the target would never see. `remedy` may use {part}."""
    for part in ("context", "history"):
        if part not in taken and (cases := [case for case, query in queries.items() if getattr(query, part)]):
            which, how = f"{counted(len(cases), 'case')}: {some(cases, 3)}", remedy.format(part=part)
            raise InputError(
                f"The target {name} would not be given the {part} of {which}.",
                hint=f"No target was called. {how}, or take the {part} out of the suite.",
            )


class NotLoadedError(TargetError):
    """The target is no longer as `ingest` left it."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(
            f"The target {name} is not as it was when the corpus was loaded: {reason}.",
            hint="No target was called. Run `dvc repro` again, which now starts from `ingest`.",
        )
