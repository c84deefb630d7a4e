"""Manifests to and from bytes, checked both ways against the shipped schema and their own digest."""

import json
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from fineval_repro.archive.hashing import stage_digest
from fineval_repro.errors import InputError
from fineval_repro.files import bundled
from fineval_repro.parsing import explain
from fineval_repro.records.manifest import FORMAT, Manifest, PublicExport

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
