"""`latest`, `previous`, parts of IDs, and what a pull request needs."""

import csv
import json
import re
import shutil
import subprocess

import pytest

from fineval_repro import api as fineval
from fineval_repro.archives import find_archive
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.files import bundled
from tests.support.systems import cases


def edited(project, prompt):
    (project.root / "prompt.txt").write_text(prompt)
    return project.run_until()


def test_every_command_takes_a_run_by_any_of_its_names(project, mine, tmp_path):
    first, second = edited(project, "careful").archive, edited(project, "careless").archive
    with project.entered():
        digest = fineval.verify("previous").digest
        names = ("previous", first.name[-7:], digest[:10], f"runs/{first.name}")
        assert {find_archive(name).resolve() for name in names} == {first}
        with pytest.raises(InputError, match=f"(?s)2 runs.*{second.name}.*{first.name}"):
            find_archive("small")
    project.command("verify", "latest", "--originals")
    project.command("keygen", tmp_path / "k.key")
    project.command("sign", "previous", "--key", tmp_path / "k.key")
    assert "What is figure 1" in project.command("disclose", "latest", "--case", "c1").stdout
    assert f"{second.name}.zip" in project.command("export", "latest", "--zip").stdout
    assert "kind=arithmetic" in project.command("show", "previous").stdout
    assert "did you mean 'c11'" in project.command("show", "latest", "c111", expect=2).stderr


def test_a_failure_against_previous_is_not_cured_by_running_again(project, mine, capsys):
    project.set_params(gates=[{"against": "previous", "margin": 0.02}])
    good = edited(project, "careful").archive.name
    assert "no earlier run" in " ".join(capsys.readouterr().out.split())
    for prompt in ("careless", "careless", "still careless"):
        with pytest.raises(CheckFailedError, match="1 gate failed"):
            edited(project, prompt)
        assert f"worse than {good}" in " ".join(capsys.readouterr().out.split())
    edited(project, "careful again")


def test_added_cases_and_targets_pass_but_a_changed_key_or_a_renamed_target_does_not(project, mine, capsys):
    project.set_params(gates=[{"against": "previous"}]).run_until()
    (target,) = json.loads((project.root / "params.yaml").read_text())["targets"]
    project.set_cases([*mine.suite, *(case | {"expected": "5"} for case in cases(3, 20))])
    project.set_params(targets=[target, {"name": "lexical", "kind": "lexical"}]).run_until()
    assert "left out 3 cases" in " ".join(capsys.readouterr().out.split())
    assert "Left out 3 cases" in project.command("compare").stdout

    project.set_params(targets=[target | {"name": "renamed"}])
    with pytest.raises(CheckFailedError):
        project.run_until()
    project.set_params(targets=[target])
    project.set_cases([mine.suite[0] | {"expected": "8"}, *mine.suite[1:], *cases(4, 20)])
    with pytest.raises(CheckFailedError):
        project.run_until()
    assert "answer keys: changed for c0" in " ".join(capsys.readouterr().out.split())


def test_a_comment_holds_nothing_private_and_no_markup_of_a_label(project, mine):
    project.set_cases([case | {"kind": "@team <b>"} for case in mine.suite])
    edited(project, "careful"), edited(project, "careless")
    comment = project.command("compare", "--markdown").stdout
    assert "Went down: c0, c3, c6, c9" in comment
    assert r"\@team \<b\>" in comment
    assert not any(text in comment for text in ("987654", "What is", "prompt.txt"))
    project.command("compare", "--markdown", "--answers", expect=2)


def test_the_private_table_has_all_that_show_has_and_the_public_one_none_of_it(project, mine, tmp_path):
    edited(project, "careless")
    with project.entered():
        fineval.report("latest", tmp_path / "private", private=True)
        fineval.report("latest", tmp_path / "public")
    row = next(csv.DictReader((tmp_path / "private/cases.csv").read_text("utf-8-sig").splitlines()))
    assert (row["question"], row["expected"], row["answer"]) == ("What is figure 0", "0", "987654")
    assert json.loads(row["trace"])[0]["result"] == "three pages"
    for name in ("cases.csv", "report.html"):
        private, public = ((tmp_path / kind / name).read_text() for kind in ("private", "public"))
        assert [(t in private, t in public) for t in ("three pages", "Revenue for 2023 was")] == [
            (True, False)
        ] * 2
    assert (tmp_path / "private/cases.csv").stat().st_mode & 0o077 == 0


def test_actionlint_accepts_the_manuals_workflow(tmp_path):
    if not shutil.which("actionlint"):
        pytest.skip("needs actionlint on PATH")
    (workflow,) = re.findall(r"```yaml\n(# \.github.*?)```", bundled("docs/gates.md").read_text(), re.DOTALL)
    (tmp_path / "workflow.yml").write_text(workflow)
    done = subprocess.run(["actionlint", tmp_path / "workflow.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_history_ends_with_the_run_that_the_project_has_gone_back_to(project, mine):
    with pytest.raises(InputError, match="only one run"), edited(project, "careful").entered():
        find_archive("previous")
    careless, careful = edited(project, "careless").archive.name, edited(project, "careful").archive.name
    with project.entered():
        assert [run.archive_id for run in fineval.history().timelines[0].runs] == [careless, careful]


def test_a_stranger_is_shown_a_case_that_the_archive_publishes(project, mine, tmp_path):
    project.set_params(export={"publish": ["questions", "answer_keys", "answers"]}).run_until()
    shown = project.command("show", "latest", "c1", env={"FINEVAL_STORE": str(tmp_path / "empty")})
    assert "What is figure 1" in shown.stdout
