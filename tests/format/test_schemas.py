"""The shipped schemas, under another validator than the one that wrote them."""

import json

import pytest
from jsonschema import Draft202012Validator

from fineval_repro.files import bundled
from tests.fixtures import format_1
from tests.support.projects import read_rows

NAMES = {"PUBLIC_EXPORT.json": "export", "summary.json": "summary"}
ARCHIVES = [*format_1.FOLDER.glob("*-demo-*"), *bundled("runs").glob("*-demo-*/")]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_every_record_of_an_archive_matches_its_schema(archive):
    paths = [*archive.glob("*/**/*.json*"), *(archive / name for name in NAMES)]
    assert len(paths) > 15
    for path in paths:
        stage = path.relative_to(archive).parts[0]
        name = NAMES.get(path.name) or ("manifest" if path.stem == "manifest" else f"{stage}-{path.stem}")
        validator = Draft202012Validator(json.loads(bundled(f"schemas/{name}.schema.json").read_bytes()))
        for record in read_rows(path) if path.suffix == ".jsonl" else [json.loads(path.read_bytes())]:
            validator.validate(record)
