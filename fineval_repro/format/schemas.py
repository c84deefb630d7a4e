"""Writes schemas/ from the models, or with --check says whether it is current."""

import ast
import inspect
import json
import sys
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from fineval_repro.files import bundled, write_file
from fineval_repro.format.base import Opening
from fineval_repro.format.layout import PRIVATE_FILES, PUBLIC_FILES
from fineval_repro.format.manifest import Manifest, PublicExport
from fineval_repro.format.settings import Settings
from fineval_repro.format.summary import Summary


def generate() -> dict[str, bytes]:
    """Each schema by its file name. That of a .jsonl file describes one line."""
    models: dict[str, type[BaseModel]] = {"manifest": Manifest, "export": PublicExport, "summary": Summary}
    models["params"] = Settings
    models |= {_name(path): file.model for path, file in PUBLIC_FILES.items()}
    models |= {_name(path): Opening.of(file.model) for path, file in PRIVATE_FILES.items()}
    return {f"{name}.schema.json": _render(model) for name, model in models.items()}


def _name(path: str) -> str:
    return path.rpartition(".")[0].replace("/private/", "/").replace("/", "-")


class _Described(GenerateJsonSchema):
    """With each field's docstring. Pydantic's own setting for that would read the source at every start."""

    def model_schema(self, schema: ModelSchema) -> dict[str, Any]:
        described = super().model_schema(schema)
        for name, text in _docstrings(schema["cls"]).items():
            if name in described.get("properties", ()):
                described["properties"][name] = described["properties"][name] | {"description": text}
        return described


def _docstrings(model: type) -> dict[str, str]:
    found = {}
    for owner in reversed(model.__mro__):
        if owner.__module__.startswith("fineval_repro") and "[" not in owner.__name__:
            for pair in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):  # type: ignore[attr-defined]
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = text
    return found


def _render(model: type[BaseModel]) -> bytes:
    described = model.model_json_schema(schema_generator=_Described)
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **described}
    return json.dumps(schema, indent=2).encode() + b"\n"


def main() -> None:
    folder, wanted = bundled("schemas"), generate()
    found = {path.name: path.read_bytes() for path in folder.glob("*.json")}
    stale = sorted(name for name in wanted | found if wanted.get(name) != found.get(name))
    if stale and "--check" in sys.argv:
        sys.exit(f"schemas/ does not match the models: {', '.join(stale)}. Run `make schemas`.")
    for name in stale:
        if name in wanted:
            write_file(folder / name, wanted[name])
        else:
            (folder / name).unlink()


if __name__ == "__main__":
    main()
