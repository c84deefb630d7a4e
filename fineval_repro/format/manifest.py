"""The manifest of a stage's folder, checked against the shipped schema whenever it is read or written."""

import json
from functools import cache
from typing import TYPE_CHECKING, Annotated, Final, Literal, TypeVar

from pydantic import AwareDatetime, StringConstraints, ValidationError

from fineval_repro.errors import InputError
from fineval_repro.files import bundled
from fineval_repro.format.base import Label, PublishOption, Record, Sha256, StageName
from fineval_repro.format.hashing import stage_digest
from fineval_repro.parsing import explain

FORMAT: Final = "fineval-repro/1"

GitId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$", max_length=64)]
# Free text, such as a URL, a prompt or a command, is recorded only as a fingerprint.
Setting = bool | int | float | Label | None


class Checkout(Record):
    state: Literal["clean", "dirty", "unavailable"]
    commit: GitId | None = None
    tree: GitId | None = None
    changes_sha256: Sha256 | None = None
    """Of the uncommitted changes, so that two dirty states can be told apart."""


class Manifest(Record):
    format: Literal["fineval-repro/1"]
    stage: StageName
    digest: Sha256
    """The RFC 8785 fingerprint of `stage`, `files` and `inputs`."""
    files: dict[str, Sha256]
    inputs: dict[StageName, Sha256]
    settings: dict[Label, Setting]
    versions: dict[Label, Label]
    started_at: AwareDatetime
    finished_at: AwareDatetime
    project: Checkout
    checkouts: dict[Label, Checkout]
    """Of the targets that name one."""


class PublicExport(Manifest):
    """Export's manifest. Its files are the summary and the original inventory; its inputs, every stage."""

    archive_id: Label
    name: Label
    published: tuple[PublishOption, ...]
    withheld: tuple[str, ...]
    """The paths that are in the original inventory and not in the archive."""


if TYPE_CHECKING:
    from jsonschema.protocols import Validator

M = TypeVar("M", bound=Manifest)


def dump_manifest(manifest: Manifest) -> bytes:
    data = manifest.as_file()
    load_manifest(data, type(manifest), f"the new {manifest.stage} manifest")
    return data


def load_manifest(data: bytes, model: type[M], where: str) -> M:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON: {error}.") from error
    if isinstance(value, dict) and value.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{where} has the format {value['format']!r:.60}, and this version reads {FORMAT!r}.",
            hint="Use the version of fineval-repro that wrote it, or a later one.",
        )
    schema = _validator("export" if issubclass(model, PublicExport) else "manifest")
    problems = [f"{error.json_path}: {error.message:.200}" for error in schema.iter_errors(value)]
    if problems:
        raise InputError(f"{where} does not match its schema.", problems=problems)
    try:
        manifest = model.model_validate_json(data)
    except ValidationError as error:
        raise InputError(f"{where} does not match its schema.", problems=explain(error)) from error
    if manifest.digest != stage_digest(manifest.stage, manifest.files, manifest.inputs):
        raise InputError(f"{where} has a digest that does not follow from its files and inputs.")
    return manifest


@cache
def _validator(name: str) -> "Validator":
    from jsonschema import Draft202012Validator

    return Draft202012Validator(json.loads(bundled(f"schemas/{name}.schema.json").read_bytes()))
