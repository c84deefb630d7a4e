import html
import json

import pytest

from fineval_repro.errors import CheckFailedError
from fineval_repro.format.calls import ANSWERS
from fineval_repro.format.layout import PRIVATE_FILES
from fineval_repro.publish.leaks import refuse_leaks
from fineval_repro.store.runs import StoredRun
from tests.support.projects import CASES, small_project

PROSE = "designs and sells hand tools to builders across the northern"
SECRET = 'sk-"live"<&>_12345'
ENCODINGS = {
    "a.json": json.dumps,
    "b.jsonl": lambda text: '"{}"'.format("".join(f"\\u{ord(c):04x}" for c in text)),
    "c.html": lambda text: f"<p>{html.escape(text)}</p>",
    "d.html": lambda text: "".join(f"&#{ord(c)};" for c in text),
    "e.md": lambda text: "".join(c if c.isalnum() or c == " " else f"\\{c}" for c in text),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = small_project(tmp_path_factory.mktemp("scored")).run_until("score").api
    return StoredRun.behind(project.result("score"))


def scan(folder, run, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    withheld = [
        path for path, file in PRIVATE_FILES.items() if file.stage in run.results and path not in files
    ]
    try:
        refuse_leaks(folder, run, withheld, {"the value of API_KEY": SECRET})
    except CheckFailedError as error:
        return str(error)
    return None


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize(
    ("text", "finding"),
    [
        (PROSE.upper(), "8 words from the document acme-2023"),
        (f"Bearer {SECRET}", "the value of API_KEY"),
        ("write to ir@acme.example", "an e-mail address"),
        ("loaded from /home/someone/data", "a path on someone's machine"),
        (r"loaded from C:\Users\someone", "a path on someone's machine"),
    ],
)
def test_a_leak_is_found_however_it_is_escaped(tmp_path, run, name, text, finding):
    message = scan(tmp_path, run, {name: ENCODINGS[name](text)})
    assert f"{name} holds {finding}" in message
    assert SECRET not in message


def test_a_withheld_salt_is_found(tmp_path, run):
    salt = next(run.results["run"].openings(ANSWERS)).salt
    assert "a salt from run/private/answers.jsonl" in scan(
        tmp_path, run, {"a.json": json.dumps({"id": salt})}
    )


def test_ordinary_labels_and_ids_are_not_leaks(tmp_path, run):
    labels = ["Acme Tools", "0123456789abcdef" * 2, "model@2025", "run/private/answers.jsonl", "debt/equity"]
    assert scan(tmp_path, run, {"a.json": json.dumps(labels)}) is None


def test_published_text_is_exempt_wherever_it_stands_but_a_secret_never_is(tmp_path, run):
    text = f"{PROSE}, says ir@acme.example"
    assert scan(tmp_path, run, {"keys/private/keys.jsonl": json.dumps(text), "report.html": text}) is None
    assert "API_KEY" in scan(tmp_path, run, {"keys/private/keys.jsonl": json.dumps(text + SECRET)})


def test_a_hit_stops_the_export_and_leaves_no_partial_archive(project):
    project.set_cases([case | {"note": PROSE} for case in CASES])
    project.set_params(labels=["note"])
    project.run_until("score")
    with pytest.raises(CheckFailedError, match=r"keys/cases\.jsonl holds 8 words from an answer"):
        project.stages("export")
    assert list((project.root / "runs").iterdir()) == []
