"""Reading params.yaml as DVC reads it: YAML 1.2."""

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fineval_repro.errors import InputError
from fineval_repro.parsing import explain
from fineval_repro.records.settings import Settings


def parse_settings(params: bytes) -> Settings:
    try:
        return Settings.model_validate(YAML(typ="safe", pure=True).load(params) or {})
    except YAMLError as error:
        raise InputError(f"params.yaml is not valid YAML: {error}") from error
    except ValidationError as error:
        raise InputError(
            "params.yaml cannot be used.",
            problems=explain(error),
            hint="docs/pipeline.md lists every setting.",
        ) from error
