"""From a stranger's archive to a project that reproduces it."""

import json
import re
import shutil

import pytest

from fineval_repro.errors import CheckFailedError
from fineval_repro.files import bundled
from tests.support.projects import Workspace, command, contents, small_project
from tests.support.publisher import publish

OPEN = ["questions", "answer_keys", "answers", "settings"]
LEXICAL = {"name": "lexical", "kind": "lexical"}
# It is right on the first case by chance, and leaves a file when it is imported.
RANDOM = """
import os, pathlib, random
pathlib.Path("imported").touch()
draw = random.Random(os.environ["SEED"])

def ask(question):
    return "$410 million" if draw.random() < float(os.environ["CHANCE"]) else "$7 million"
"""


def rebuilt(archive, folder, *options):
    project = Workspace(folder / "again", folder / "empty store")
    done = command(
        "init", project.root, "--from", archive, *options, env={"FINEVAL_STORE": str(project.store)}
    )
    return project, done.stdout


def test_the_published_demos_zip_and_its_documents_are_enough(tmp_path):
    [archive] = bundled("runs").glob("*-demo-*")
    project, told = rebuilt(shutil.make_archive(tmp_path / "demo", "zip", archive), tmp_path)
    assert "Lacking: 16 documents" in told
    assert not list(project.store.glob("calls/*"))
    done = project.command("repro", env={"FINEVAL_MIRROR": str(bundled("examples/demo/documents"))})
    assert f"The published run {archive.name} is reproduced" in done.stdout
    assert "Calls: 100 made" in done.stdout
    assert project.metrics == json.loads(bundled("metrics.json").read_text())


def test_a_default_archive_says_what_is_lacking(project, tmp_path):
    _, told = rebuilt(project.run_until("export").archive, tmp_path)
    assert "Lacking: the questions and answer keys. Ask whoever gave you the archive" in told


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    project = small_project(tmp_path_factory.mktemp("publisher")).with_dvc()
    project.set_cases(
        [{"id": f"c{n}", "question": f"Revenue {n}?", "expected": "$410 million"} for n in range(200)]
    )
    (project.root / "chance.py").write_text(RANDOM)
    targets = [{"name": "chance", "kind": "python", "function": "chance:ask"}, LEXICAL]
    project.set_params(targets=targets, export={"publish": OPEN})
    project.command("repro", env={"SEED": "1", "CHANCE": "0.93"})
    return project


def at_hand(project, published):
    shutil.copytree(published.root / "documents", project.root / "documents", dirs_exist_ok=True)
    shutil.copy(published.root / "chance.py", project.root)
    return project


def test_nothing_of_a_strangers_runs_without_consent(published, tmp_path):
    before = contents(published.archive)
    project, told = rebuilt(published.archive, tmp_path)
    assert 'runs the function "chance:ask"' in told
    assert "Not enabled: chance." in told
    text = " ".join(at_hand(project, published).command("repro").stdout.split())
    assert "is reproduced for 1 of its 2 targets" in text
    assert "Not tried, as params.yaml lacks them: chance." in text
    assert not (project.root / "imported").exists()
    assert contents(published.archive) == before


def test_a_random_target_gets_each_verdict_with_its_exit_code(published, tmp_path):
    project = at_hand(rebuilt(published.archive, tmp_path, "--allow", "chance")[0], published)
    for seed, chance, code, verdict in [
        (1, 0.93, 0, "identical"),
        (2, 0.93, 0, "consistent"),
        (2, 0.5, 1, "differs"),
    ]:
        done = project.command("repro", expect=code, env={"SEED": str(seed), "CHANCE": str(chance)})
        assert f"chance: {verdict}." in done.stdout
    params = project.root / "params.yaml"
    wanted = f"{{archive: runs/{published.archive.name}, margin: 0.01}}"
    params.write_text(re.sub("reproduces: .*", f"reproduces: {wanted}", params.read_text()))
    done = project.command("repro", expect=2, env={"SEED": "2", "CHANCE": "0.93"})
    assert "chance: inconclusive." in done.stdout


def test_an_archive_cannot_pass_a_function_off_as_a_baseline(tmp_path):
    forgery = publish(tmp_path, OPEN).copy(tmp_path)
    smuggled = {"kind": "python", "function": "shlex:quote"}
    forgery.edit("ingest/targets.jsonl", lambda rows: rows[1].update(settings=smuggled))
    project, _ = rebuilt(forgery.rehash(), tmp_path)
    assert '{"name": "lexical", "kind": "lexical"}' in (project.root / "params.yaml").read_text()


def test_an_archive_with_empty_files_is_copied_whole_and_damage_to_it_shows_before_any_call(
    project, tmp_path
):
    archive = project.set_params(sources=None, export={"publish": OPEN}).run_until("export").archive
    again, _ = rebuilt(archive, tmp_path)
    assert contents(again.root / "runs" / archive.name) == contents(archive)
    (again.root / "runs" / archive.name / "summary.md").unlink()
    with pytest.raises(CheckFailedError, match="does not verify"):
        again.stages("plan")
