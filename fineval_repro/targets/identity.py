"""What makes a target the same target from one run to the next. `plan` calls this, so it imports little."""

from pathlib import Path

from fineval_repro import versions
from fineval_repro.archive.hashing import fingerprint
from fineval_repro.records.captures import TargetFacts
from fineval_repro.records.target_settings import TargetSettings


def describe_target(settings: TargetSettings, root: Path) -> TargetFacts:
    return TargetFacts(
        name=settings.name,
        kind=settings.kind,
        timing="in_process",
        gives_answers=True,
        settings_sha256=fingerprint(settings.model_dump(mode="json")),
        code_sha256=fingerprint(versions.BUILT_IN_TARGETS[settings.kind]),
    )
