"""Writes schemas/ from the models, or with --check says whether it is current."""

import json
import sys

from pydantic import BaseModel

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


def _render(model: type[BaseModel]) -> bytes:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()}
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
