"""From a target's settings to the code that drives it. Only the kinds in use are imported."""

from importlib import import_module

from fineval_repro.records.target_settings import TargetSettings
from fineval_repro.targets.protocol import Target, Workbench

_DRIVERS = {
    "lexical": ("built_in", "BuiltInTarget"),
    "bm25": ("built_in", "BuiltInTarget"),
    "http": ("api.target", "ApiTarget"),
    "openai": ("model", "ModelTarget"),
    "python": ("function", "FunctionTarget"),
    "recorded": ("recorded", "RecordedTarget"),
}


def make_target(settings: TargetSettings, bench: Workbench) -> Target:
    module, name = _DRIVERS[settings.kind]
    target: Target = getattr(import_module(f"fineval_repro.targets.{module}"), name)(settings, bench)
    return target
