"""What makes a target the same target from one run to the next. `plan` calls this, so it imports little."""

import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from fineval_repro import versions
from fineval_repro.errors import InputError
from fineval_repro.format.calls import TargetFacts
from fineval_repro.format.hashing import fingerprint, sha256, sha256_file
from fineval_repro.format.manifest import Checkout
from fineval_repro.format.target_settings import (
    HttpSettings,
    OpenAiSettings,
    PythonSettings,
    RecordedSettings,
    TargetSettings,
)
from fineval_repro.parsing import read_user_file
from fineval_repro.targets.checkouts import PIPELINE_OUTPUTS, describe_checkout
from fineval_repro.targets.wire import address_from_environment

_TIMING: dict[str, Literal["http", "recorded"]] = {"http": "http", "openai": "http", "recorded": "recorded"}
_SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh")


def describe_target(settings: TargetSettings, root: Path) -> TargetFacts:
    # Without the nulls, a later version can add a setting and leave every fingerprint as it is.
    chosen = settings.model_dump(mode="json", exclude={"keep_going", "start_timeout"}, exclude_none=True)
    code = {name: part for name, part in code_behind(settings, root).items() if part}
    if version := _built_in_version(settings):
        code["built_in"] = version
    try:
        settings_sha256 = fingerprint(chosen)
    except ValueError as error:
        raise InputError(f"The settings of {settings.name} cannot be written as JSON: {error}.") from error
    return TargetFacts(
        name=settings.name,
        kind=settings.kind,
        timing=_TIMING.get(settings.kind, "in_process"),
        gives_answers=not isinstance(settings, HttpSettings | PythonSettings)
        or bool(settings.response.answer),
        settings_sha256=settings_sha256,
        code_sha256=fingerprint(code) if code else None,
    )


def _built_in_version(settings: TargetSettings) -> str | None:
    """Of the part of the target that this tool provides."""
    if isinstance(settings, OpenAiSettings):
        return f"{versions.TARGET_PROMPTS}.{versions.BUILT_IN_TARGETS.get(settings.retriever or '', '0')}"
    return versions.BUILT_IN_TARGETS.get(settings.kind)


def code_behind(settings: TargetSettings, root: Path) -> dict[str, Any]:
    """What the user can change without changing the settings."""
    code: dict[str, Any] = {}
    for checkout in checkouts([settings], root).values():
        # The tree, not the commit: a target kept inside the project is not changed by a commit beside it.
        code["checkout"] = [checkout.tree, checkout.changes_sha256]
    if isinstance(settings, HttpSettings | OpenAiSettings):
        code["address"] = address_from_environment(settings.url)
    if isinstance(settings, HttpSettings):
        scripts = [root / str(word) for word in settings.start if str(word).endswith(_SCRIPTS)]
        code["scripts"] = [sha256_file(script) for script in scripts if script.is_file()]
    if isinstance(settings, PythonSettings):
        code["source"] = sha256_file(source_file(settings, root))
    if isinstance(settings, RecordedSettings):
        code["answers"] = sha256(read_user_file(root / settings.path))
    return code


def checkouts(targets: Iterable[TargetSettings], root: Path) -> dict[str, Checkout]:
    """Of the targets that name one."""
    found = {}
    for target in targets:
        if isinstance(target, HttpSettings | PythonSettings) and target.checkout:
            folder = root / target.checkout
            ignored = (*PIPELINE_OUTPUTS, "*.pyc")
            if not folder.is_dir() or not (checkout := describe_checkout(folder, ignored)).commit:
                raise InputError(
                    f"The checkout {target.checkout} of {target.name} is no folder with a git commit.",
                    hint="Clone or commit it there, or remove `checkout:` from params.yaml.",
                )
            found[target.name] = checkout
    return found


def source_file(settings: PythonSettings, root: Path) -> Path:
    """Found as `import` would find it from the project's folder, but with none of its code run."""
    module = settings.function.partition(":")[0]
    top, *inner = module.split(".")
    PathFinder.invalidate_caches()
    spec = PathFinder.find_spec(top, [str(root), *sys.path]) or find_spec(top)
    for name in inner:
        spec = spec and PathFinder.find_spec(name, list(spec.submodule_search_locations or ()))
    if not spec or not spec.origin or not spec.has_location:
        raise InputError(
            f"The target {settings.name} names the module {module}, which cannot be found.",
            hint=f"Put {module.replace('.', '/')}.py beside params.yaml, or install it beside fineval-repro.",
        )
    return Path(spec.origin)
