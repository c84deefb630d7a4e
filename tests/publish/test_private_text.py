"""No command puts private text where git picks it up, and no public hash gives away what can be guessed."""

import json
import shutil

import pytest

from fineval_repro.analysis.comparison import compare_runs
from fineval_repro.audit.verify import open_archive, verify
from fineval_repro.errors import CheckFailedError, InputError
from fineval_repro.format.hashing import fingerprint, sha256
from fineval_repro.format.settings import parse_settings
from tests.support.projects import Workspace, command, small_project
from tests.targets.driving import files_holding, use_api


def staged(project):
    project.git("add", ".")
    return project.git("diff", "--cached", "--name-only").splitlines()


def test_a_private_report_never_replaces_a_tracked_page_and_is_never_staged(project):
    archive = project.with_dvc().run_until().archive
    project.command("report", archive, "--out", "site")
    public = (project.commit().root / "site/report.html").read_bytes()
    assert "git tracks" in project.command("report", archive, "--private", "--out", "site", expect=2).stderr
    assert (project.root / "site/report.html").read_bytes() == public
    project.command("report", archive, "--private", "--out", "documents")
    assert "documents/report.html" not in staged(project)


def test_the_tutorials_git_add_stages_the_suite_and_nothing_else_that_is_private(tmp_path):
    assert "git rm --cached suite.csv" in command("init", tmp_path / "new").stdout
    project = Workspace(tmp_path / "new", tmp_path / "store")
    (project.root / "10-K [final].txt").write_text("Revenue was $5 million.")
    (project.root / ".env").write_text("API_KEY=hush")
    assert "git add -f" in project.command("pin", "10-K [final].txt").stderr
    project.set_cases([{"id": "a", "question": "What was revenue?", "expected": "$5 million"}])
    project.command("disclose", project.run_until().archive, "--case", "a", "--out", "for the auditor.jsonl")
    names = {name for name in staged(project) if not name.startswith(("runs/", ".fineval/"))}
    assert names == {"suite.csv", "sources.yaml", "metrics.json"}


def settings_with(**target):
    kinds = {"python": {"function": "a:b"}, "http": {"url": "https://rag.example/ask"}}
    kind = "python" if "options" in target else "http"
    targets = [{"name": "a", "kind": kind, **kinds[kind], **target}]
    params = {"name": "n", "sources": "s.yaml", "suite": "s.csv", "targets": targets}
    return parse_settings(json.dumps(params).encode())


@pytest.mark.parametrize(
    "target",
    [
        {"request": {"question": "{question}", "auth": {"api_key": "hush-hush"}}},
        {"request": {"question": "{question}", "user": "sk-hush0123456789abcdefgh"}},
        {"options": {"password": "hush"}},
        {"options": {"dsn": "postgresql://bob:hush@db/x"}},
        {"options": {"api_key_openai": "hush81bd72ac09"}},
        {"request": {"callback": "https://rag.example/x?sig=hush81bd72ac09"}},
        {"headers": {"X-Auth-Header": "hush81bd72ac09"}},
        {"headers": {"X-Auth": "hush"}},
        {"url": "https://rag.example/ask?code=hush0Zx81Kq=="},
        {"url": "https://rag.example/ask?sig=hush"},
        {"version": {"path": "/health?token=hush", "field": "build"}},
        {"url": "http://127.0.0.1:{port}", "start": ["serve", "{port}", "--api-key", "hush"]},
        {"url": "http://127.0.0.1:{port}", "start": ["serve", "{port}", "--token=hush"]},
    ],
)
def test_a_literal_secret_is_refused_and_not_repeated(target):
    with pytest.raises(InputError, match="looks like a secret") as raised:
        settings_with(**target)
    assert "hush" not in str(raised.value)


def test_a_setting_that_only_sounds_like_a_secret_is_accepted():
    request = {"key": "{question}", "sort_key": "date", "max_token": 5, "use_auth": "false"}
    request |= {"partition_key": "acme-10k-2023", "unk_token": "<unk>", "credentials": "include"}
    assert (
        settings_with(request=request, url="https://rag.example/ask?code=0700.HK").targets[0].request
        == request
    )


def yes_no_project(folder, keys, **sections):
    project = small_project(folder)
    project.set_cases([{"id": f"c{n}", "question": f"Is it {n}?", "expected": k} for n, k in enumerate(keys)])
    (project.root / "a.csv").write_text("id,answer\n" + "".join(f"c{n},yes\n" for n in range(len(keys))))
    targets = [{"name": "r", "kind": "recorded", "path": "a.csv"}]
    return project.set_params(targets=targets, export={"publish": ["questions"]}, **sections)


def test_no_hash_that_two_stores_agree_on_depends_on_guessable_keys_or_answers(tmp_path):
    one, other = (yes_no_project(tmp_path / name, ["yes", "no"] * 9).run_until() for name in "ab")
    assert json.loads((one.archive / "keys/fingerprint.json").read_text())["sha256"] is None
    plain = fingerprint({"answers": sha256((one.root / "a.csv").read_bytes())})
    assert (files_holding(plain, one.root), verify(one.archive).ok) == ([], True)
    (other.root / ".fineval/project").write_bytes((one.root / ".fineval/project").read_bytes())
    cues = [(each.stages("plan").root / "work/plan/suite").read_text() for each in (one, other)]
    assert cues[0] != cues[1], "dvc.lock holds a hash of this file"


def test_across_stores_what_cannot_be_told_is_neither_claimed_nor_denied(tmp_path, capsys):
    published = yes_no_project(tmp_path / "a", ["yes", "no"] * 9).run_until().archive
    project = yes_no_project(tmp_path / "b", ["yes", "no"] * 9, reproduces="published")
    shutil.copytree(published, project.root / "published")
    comparison = compare_runs(open_archive(published), open_archive(project.run_until().archive))
    assert "r: identical." in capsys.readouterr().out
    assert comparison.comparable
    assert {c.kind: c.is_certain for c in comparison.differences} == {
        "answer keys": False,
        "target commit": False,
    }
    with pytest.raises(CheckFailedError, match="1 gate failed"):
        project.set_params(gates=[{"against": "published"}]).run_until()


def test_in_one_project_a_changed_guessable_key_is_still_named(tmp_path):
    project = yes_no_project(tmp_path, ["yes", "no"])
    before = open_archive(project.run_until().archive)
    (project.root / "suite.csv").write_text((project.root / "suite.csv").read_text().replace("no", "yes"))
    differences = compare_runs(before, open_archive(project.run_until().archive)).differences
    assert list(map(str, differences)) == ["answer keys: changed for c1"]


def test_no_hash_confirms_a_withheld_models_name(project, server):
    server.respond = lambda _: {"answer": "7", "model": "gpt-9", "build": "fp_1"}
    use_api(project, server, response={"system_fingerprint": "build"}).run_until()
    assert [files_holding(sha256(name), project.root) for name in (b"gpt-9", b"fp_1")] == [[], []]


def test_a_clone_without_the_ignored_documents_runs_and_ignores_those_that_are_copied_in(project, tmp_path):
    project.with_dvc().git("rm", "--cached", "-r", "documents")
    clone = project.run_until().commit().clone(tmp_path / "clone").run_until()
    shutil.copytree(project.root / "documents", clone.root / "documents")
    assert [name for name in staged(clone) if name.startswith("documents")] == []
