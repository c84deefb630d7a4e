"""From a target's settings to the code that drives it. Only the kinds in use are imported."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any, Protocol

from fineval_repro.format.calls import DocumentMap
from fineval_repro.format.target_settings import HttpSettings, TargetSettings
from fineval_repro.store.calls import Attempt
from fineval_repro.targets.base import Ask, Context, Outcome
from fineval_repro.targets.systems import Queries, System, system_key

_DRIVERS = {
    "lexical": ("built_in", "BuiltInTarget"),
    "bm25": ("built_in", "BuiltInTarget"),
    "http": ("http", "HttpTarget"),
    "openai": ("chat", "ModelTarget"),
    "python": ("function", "FunctionTarget"),
    "recorded": ("recorded", "RecordedTarget"),
}


class Target(Protocol):
    def ingest(self) -> DocumentMap:
        """Load the corpus. It is safe to repeat."""

    def serving(self, loaded: DocumentMap, system: System) -> AbstractContextManager[Ask]:
        """The way to call it, from any thread. A failed call is an Attempt too."""

    def read(self, attempt: Attempt) -> Outcome:
        """What an attempt comes to, whenever it was made. It calls nothing."""


def make_target(settings: TargetSettings, context: Context) -> Target:
    """Raises for any fault in the settings that can be found without a call."""
    module, name = ("live", "LiveTarget") if settings.name in context.functions else _DRIVERS[settings.kind]
    target: Target = getattr(import_module(f"fineval_repro.targets.{module}"), name)(settings, context)
    return target


def find_systems(targets: Sequence[TargetSettings], context: Context, queries: Queries) -> list[System]:
    """The systems behind the targets as they are now. A server that has a `version` is asked for it."""
    found: dict[str, tuple[Any, list[TargetSettings]]] = {}
    for settings in targets:
        version = None
        if isinstance(settings, HttpSettings) and settings.version:
            from fineval_repro.targets.http import HttpTarget

            version = HttpTarget(settings, context).version()
        found.setdefault(system_key(settings, context, version), (version, []))[1].append(settings)
    return [System(key, version, twins, context, queries) for key, (version, twins) in found.items()]
