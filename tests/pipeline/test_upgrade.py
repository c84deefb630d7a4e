"""What 0.1.0 wrote opens whole, with the dvc.yaml that it wrote, and nothing is paid for again."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile

import pytest
from filelock import FileLock

from fineval_repro.audit.verify import verify
from tests.fixtures import format_1
from tests.support.projects import Workspace, contents, read_rows
from tests.support.servers import serving

# Runs the stages that take over, and kills itself just before its Nth write to disk.
KILLED_AT = """
import os, sys
from fineval_repro.api.projects import run_stage
from fineval_repro.files import STAGES
left = int(sys.argv[1])
def count(event, facts):
    global left
    is_write = event in ("os.rename", "os.link") or (event == "open" and facts[2] & os.O_APPEND)
    if is_write and any(part in str(facts) for part in ("format-1", "/projects/", "generations", ".fineval")):
        left -= 1
        if not left:
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
for stage in STAGES[: STAGES.index("score")]:
    run_stage(stage)
"""


@pytest.fixture
def old_server(tmp_path_factory):
    with (
        FileLock(tmp_path_factory.getbasetemp().parent / "port.lock"),
        serving(format_1.respond, format_1.PORT) as server,
    ):
        yield server


def unpack(folder, name):
    with tarfile.open(format_1.FOLDER / "projects.tar.gz") as packed:
        packed.extractall(folder, filter="tar")
    project = Workspace(folder / name, folder / "store")
    project.git("init", "--quiet")
    return project.commit()


def signed_archive(project):
    [seal] = project.root.glob("runs/*/seal.sigstore.json")
    return seal.parent


def verdicts(archive):
    names = (
        "grades/grades.jsonl",
        "grades/reviews.jsonl",
        "grades/preferences.jsonl",
        "judge/judgements.jsonl",
    )
    return [[{"by": "person"} | row for row in read_rows(archive / name)] for name in names]


def calls(archive):
    """All of each capture but its salted commitments."""
    rows = read_rows(archive / "run/captures.jsonl")
    return [{name: value for name, value in row.items() if not name.endswith("_opening")} for row in rows]


@pytest.mark.parametrize("archive", sorted(format_1.FOLDER.glob("20*")), ids=lambda path: path.name)
def test_the_published_archives_of_format_1_verify(archive):
    assert verify(archive).ok


def test_the_old_run_is_found_by_every_command_that_needs_its_originals(tmp_path):
    project = unpack(tmp_path, "finished")
    archive, openings = signed_archive(project), tmp_path / "openings.jsonl"
    checked = project.command(
        "verify", archive, "--key", tmp_path / "signing.pub", "--openings", openings, "--originals"
    )
    assert checked.stdout.count("not run") == 1
    assert "other report code drew them" in " ".join(checked.stdout.split())
    assert project.command("disclose", archive, "--case", "c0", "--case", "c1").stdout == openings.read_text()
    project.command("report", archive, "--private", "--out", tmp_path / "private")
    assert '["7.0",' in (tmp_path / "private/report.html").read_text()
    run = json.loads((archive / "run/manifest.json").read_text())["digest"]
    exported = project.root / project.command("export", run[:8]).stdout.split()[1]
    assert (exported != archive, verdicts(exported)) == (True, verdicts(archive))
    project.command("verify", exported, "--originals")


@pytest.mark.parametrize("is_clone", [False, True])
def test_repro_calls_nothing_and_keeps_every_grade_also_after_a_corrected_key(tmp_path, old_server, is_clone):
    project = unpack(tmp_path, "finished")
    project = project.clone(tmp_path / "clone") if is_clone else project
    old, before = signed_archive(project), contents(project.store)
    project.command("repro")
    assert (calls(project.archive), verdicts(project.archive)) == (calls(old), verdicts(old))
    systems = read_rows(project.archive / "run/systems.jsonl")
    assert [system["identified"] for system in systems] == [False, False, False, True]

    suite = project.root / "suite.csv"
    suite.write_text(suite.read_text().replace("figure 7?,7", "figure 7?,77"))
    project.command("repro")
    project.command("judge")
    assert (project.metrics["api"]["passed"], verdicts(project.archive)) == (7 / 8, verdicts(old))
    assert old_server.requests == []
    assert before.items() <= contents(project.store).items()
    [timeline] = json.loads(project.command("history", "--json").stdout)["timelines"]
    assert [(run["archive_id"], run["exports"]) for run in timeline["runs"]] == [(project.archive.name, 4)]


@pytest.mark.parametrize("has_work", [True, False])
def test_repro_finishes_the_unfinished_run(tmp_path, old_server, has_work):
    project = unpack(tmp_path, "unfinished")
    if not has_work:
        shutil.rmtree(project.root / "work")
    suite = project.root / "suite.csv"
    suite.write_text(suite.read_text().replace("figure 100?,100", "figure 100?,1"))
    project.set_params(gates=[{"at_least": 0.8}]).command("repro")
    assert old_server.questions == [f"What is figure {n}?" for n in (105, 106, 107)]
    assert (project.metrics["api"]["passed"], project.metrics["api"]["page_valid"]) == (7 / 8, 1)


def test_a_new_project_on_the_old_store_takes_over_nothing(tmp_path, old_server):
    old = unpack(tmp_path, "unfinished")
    old.command("init", tmp_path / "new")
    for name in ("params.yaml", "suite.csv", "sources.yaml", "report.txt"):
        shutil.copy(old.root / name, tmp_path / "new")
    Workspace(tmp_path / "new", old.store).run_until("run")
    assert len(old_server.questions) == format_1.CASES


def test_a_kill_before_any_write_of_the_upgrade_loses_and_repeats_nothing(tmp_path, old_server):
    for write in range(1, 100):
        project = unpack(tmp_path / str(write), "finished")
        old, before = signed_archive(project), contents(project.store)
        environment = os.environ | {"FINEVAL_STORE": str(project.store)}
        command = [sys.executable, "-c", KILLED_AT, str(write)]
        code = subprocess.run(command, cwd=project.root, env=environment, capture_output=True).returncode
        archive = project.run_until("export").archive
        assert (calls(archive), verdicts(archive), old_server.requests) == (calls(old), verdicts(old), [])
        assert before.items() <= contents(project.store).items()
        if code != -signal.SIGKILL:
            break
    assert (code, write > 10) == (0, True)
