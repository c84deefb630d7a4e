import shutil

import pytest

from fineval_repro.errors import InputError
from fineval_repro.pipeline.scaffold import EXAMPLES, make_project
from tests.support.projects import Workspace, command, contents


@pytest.mark.parametrize("example", [None, *EXAMPLES])
def test_a_new_project_is_committed_and_has_valid_settings(tmp_path, example):
    make_project(tmp_path / "new", example)
    project = Workspace(tmp_path / "new", tmp_path / "store")
    plan = project.api.new_plan()
    assert plan.checkout.state == "clean"
    assert example or plan.settings.export.publish == ()


def test_a_folder_with_the_users_own_files_keeps_them_and_does_not_commit_them(tmp_path):
    own = {"suite.csv": b"id,question,expected\n", "filing.pdf": b"%PDF", ".gitignore": b"*.log"}
    for name, data in own.items():
        (tmp_path / name).write_bytes(data)
    make_project(tmp_path, None)
    assert all((tmp_path / name).read_bytes().startswith(data) for name, data in own.items())
    assert "*.log\n/work/\n" in (tmp_path / ".gitignore").read_text()
    assert "?? filing.pdf" in Workspace(tmp_path, tmp_path).git("status", "--short")


def test_an_existing_project_is_refused_and_left_as_it_was(project):
    before = contents(project.root)
    with pytest.raises(InputError, match=r"params\.yaml"):
        make_project(project.root, None)
    assert contents(project.root) == before


def test_an_unknown_example_is_refused_with_the_names_of_the_real_ones(tmp_path):
    with pytest.raises(InputError, match="demo, financebench"):
        make_project(tmp_path / "new", "../runs")
    assert not (tmp_path / "new").exists()


def test_the_financebench_example_takes_74_real_filings_to_the_published_result(tmp_path, real_data):
    make_project(tmp_path / "new", "financebench")
    project = Workspace(tmp_path / "new", tmp_path / "store")
    done = project.command("repro", env={"FINEVAL_MIRROR": str(real_data)})
    assert "is reproduced" in done.stdout
    assert "129" in project.command("verify", project.archive).stdout
    shutil.rmtree(project.store)


def test_a_project_inside_a_repository_joins_it_and_runs_with_no_advice_to_push(project):
    project.with_dvc().command("init", "evals/mine")
    inner = Workspace(project.root / "evals/mine", project.store)
    for name in ("params.yaml", "suite.csv", "sources.yaml"):
        shutil.copy(project.root / name, inner.root)
    shutil.copytree(project.root / "documents", inner.root / "documents")
    assert "evals/mine/params.yaml" in project.commit().git("ls-files")
    told = inner.command("repro").stdout
    assert ("Report: runs/" in told, "dvc push" in told) == (True, False)
    assert "only archives" in inner.command("history", "--out", "runs/x", expect=2).stderr
    inner.command("history")


def test_pinning_again_mends_the_copy_of_a_document_that_has_gone_back(tmp_path):
    command("init", root := tmp_path / "own")
    (original := tmp_path / "report.txt").write_text("First.")
    command("pin", original, cwd=root)
    [copy] = root.glob("documents/copies/*/report.txt")
    copy.write_text("Of another branch.")
    command("pin", original, cwd=root)
    assert copy.read_text() == "First."
