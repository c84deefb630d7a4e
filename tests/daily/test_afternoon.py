"""A builder's afternoon through the command line, with real DVC and git, and every call counted."""

import json
import os
import pty
import subprocess
import sys
import sysconfig

from tests.support.projects import read_rows


def test_try_run_edit_look_go_back_add_a_target_push_clone_pull_and_correct_a_key(project, mine, tmp_path):
    project.with_dvc()
    tried = project.command("try", "--limit", 5)
    assert (mine.new_calls(), project.git("status", "--porcelain")) == (5, "")
    assert "mine: 5 of 5 passed" in tried.stdout
    looked = project.command("status").stdout
    assert looked.startswith("mine: 5 of 12 calls stored, 7 to make for about $1.75")

    first = project.command("repro", "-m", "the careful prompt")
    assert mine.new_calls() == 7
    assert looked in first.stderr
    assert "Calls: 7 made, 5 reused" in first.stdout
    assert len(first.stdout.splitlines()) <= 24
    assert "stage" not in first.stdout + first.stderr
    careful = project.archive

    (project.root / "prompt.txt").write_text("careless")
    assert json.loads(project.command("status", "--json").stdout)["targets"] == [
        {
            "name": "mine",
            "calls_stored": 0,
            "calls_needed": 12,
            "cost_usd": 3,
            "because": "since prompt.txt changed",
        }
    ]
    assert "mine went down on c9" in project.command("try", "--case", "kind=arithmetic").stdout
    assert mine.new_calls() == 3
    second = project.command("repro", "-m", "shorter").stdout
    assert mine.new_calls() == 9
    assert "-33.3 (0 up, 4 down; within chance)" in second
    assert "prompt.txt changed" in second
    flipped = " ".join(project.command("compare", "previous", "latest", "--answers").stdout.split())
    assert "mine: prompt.txt changed" in flipped
    assert "c3 went down for mine Question What is figure 3 Key 3 Old 3 -> correct" in flipped
    assert "New 987654 -> incorrect" in flipped
    shown = " ".join(project.command("show", project.archive.name[-6:], "c0").stdout.split())
    assert "Source acme-2023, page 2 Revenue for 2023 was $410 million" in shown
    assert 'Tool 1 search {"for": "figures"} gave three pages' in shown

    (project.root / "prompt.txt").write_text("careful")
    project.command("repro")
    assert (mine.new_calls(), project.archive) == (0, careful)
    told = project.command("history").stdout
    assert "the careful prompt" in told
    assert "shorter" in told

    targets = json.loads((project.root / "params.yaml").read_text())["targets"]
    project.set_params(targets=[*targets, {"name": "bm25", "kind": "bm25"}])
    (tmp_path / "grades.csv").write_text("id,verdict,note\nc1,incorrect,look again\n")
    project.command(
        "review",
        "--import",
        tmp_path / "grades.csv",
        "--grader",
        "ada",
        "--target",
        "mine",
        "--run",
        careful.name,
    )
    assert "Calls: 12 made, 12 reused" in project.command("repro").stdout
    assert "private" in project.commit().command("push", tmp_path / "remote").stderr

    clone = project.clone(tmp_path / "elsewhere", tmp_path / "empty-store")
    assert "pull" in clone.command("show", "latest", "c1", expect=2).stderr
    clone.command("pull", env={"FINEVAL_REMOTE": str(tmp_path / "remote")})
    assert "incorrect, by ada: look again" in clone.command("show", "latest", "c1").stdout
    assert "Calls: 0 made, 24 reused" in clone.command("repro").stdout
    assert clone.archive.name == project.archive.name
    assert read_rows(clone.archive / "grades/grades.jsonl")[0]["verdict"] == "incorrect"

    clone.set_cases([mine.suite[0] | {"expected": "77"}, *mine.suite[1:]])
    assert "answer keys: changed for c0" in clone.command("repro").stdout
    assert "Calls: 0 made, 24 reused" in clone.command("repro").stdout
    assert mine.new_calls() == 0
    assert mine.questions().total() == 24


def at_a_terminal(project, *arguments, typed):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    try:
        return subprocess.run(
            [sys.executable, "-m", "fineval_repro", *arguments],
            cwd=project.root,
            env={**os.environ, "PATH": path, "FINEVAL_STORE": str(project.store)},
            stdin=theirs,
            capture_output=True,
            text=True,
            timeout=120,
        )
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_terminal_is_asked_before_a_dear_run_and_a_no_changes_nothing(project, mine):
    project.set_params(run={"repeats": 2}).with_dvc().run_until()
    assert mine.new_calls() == 24
    refused = at_a_terminal(project, "repro", "--fresh", "mine", typed=b"\n")
    assert (refused.returncode, mine.new_calls()) == (2, 0)
    assert "about $6.00. Make them?" in refused.stderr
    assert "0 to make" in project.command("status").stdout
    assert at_a_terminal(project, "try", "--fresh", typed=b"y\n").returncode == 0
    assert at_a_terminal(project, "repro", "--fresh", "mine", "--yes", typed=b"").returncode == 0
    assert mine.new_calls() == 48


def test_a_queued_sweep_keeps_each_archive_with_its_setting(project):
    project.set_params(targets=[{"name": "bm25", "kind": "bm25", "top_k": 3}]).with_dvc()
    project.run_until("fetch").commit()
    project.dvc("exp", "run", "--queue", "-S", "targets.0.top_k=1,2")
    project.dvc("exp", "run", "--run-all")
    (timeline,) = json.loads(project.command("history", "--json").stdout)["timelines"]
    assert [run["settings"] for run in timeline["runs"]] == [{"bm25": {"top_k": 1}}, {"bm25": {"top_k": 2}}]
    assert all(run["note"].startswith("experiment ") for run in timeline["runs"])
    assert "bm25: top_k (1 to 2)" in project.command("compare").stdout


def test_a_conflict_in_the_lock_is_settled_and_dvcs_own_faults_are_shown(project):
    project.with_dvc()
    (project.root / "dvc.lock").write_text("<<<<<<< HEAD\nschema: '2.0'\n=======\n>>>>>>> other\n")
    assert "merge conflict" in project.command("repro").stderr
    (project.root / "dvc.lock").write_text("[not a lock")
    assert "dvc.lock" in project.command("repro", expect=2).stderr
