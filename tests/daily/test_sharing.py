"""push, pull and gc, with a folder, an S3 server and an SSH server on loopback."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import asyncssh
import pytest
import requests
from moto.server import ThreadedMotoServer

from fineval_repro import api as fineval
from fineval_repro.errors import InputError, StoreError
from fineval_repro.format.hashing import sha256
from tests.review.runs import import_text
from tests.support.projects import DOCUMENTS, Workspace, contents, read_rows, small_project
from tests.support.systems import cases


def push(project, remote):
    with project.entered():
        return fineval.push(remote)


def pull(project, remote):
    with project.entered():
        return fineval.pull(remote)


def colleague(project, folder):
    """The same project, without its documents, and with an empty store."""
    shutil.copytree(project.root, folder / "project", ignore=shutil.ignore_patterns("work", "documents"))
    return Workspace(folder / "project", folder / "store")


@contextmanager
def folder_remote(tmp_path, monkeypatch):
    yield tmp_path / "remote"


@contextmanager
def s3_remote(tmp_path, monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    for name, value in {
        "ENDPOINT_URL": url,
        "ACCESS_KEY_ID": "a",
        "SECRET_ACCESS_KEY": "b",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with requests.Session() as session:
        session.trust_env = False
        session.put(f"{url}/bucket").raise_for_status()
    yield "s3://bucket/evaluations"
    server.stop()


SSH_SERVER = """
import asyncio, asyncssh

async def serve():
    server = await asyncssh.listen(
        "127.0.0.1", 0, server_host_keys=["host"], authorized_client_keys="allowed", sftp_factory=True
    )
    print(server.get_port(), flush=True)
    await server.wait_closed()

asyncio.run(serve())
"""


@contextmanager
def ssh_remote(tmp_path, monkeypatch, is_known=True):
    host, user = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    (keys := tmp_path / ".ssh").mkdir()
    host.write_private_key(keys / "host")
    user.write_private_key(keys / "id_ed25519")
    user.write_public_key(keys / "allowed")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    with subprocess.Popen([sys.executable, "-c", SSH_SERVER], cwd=keys, stdout=subprocess.PIPE) as server:
        try:
            port, known = int(server.stdout.readline()), host if is_known else user
            (keys / "known_hosts").write_text(f"[127.0.0.1]:{port} {known.export_public_key().decode()}")
            yield f"ssh://me@127.0.0.1:{port}{tmp_path}/remote"
        finally:
            server.kill()


@pytest.mark.parametrize("remote", [folder_remote, s3_remote, ssh_remote])
def test_an_empty_store_gets_all_that_a_run_needs_and_nothing_is_sent_twice(
    project, api, remote, tmp_path, monkeypatch
):
    project.set_cases(cases(3))
    project.set_params(targets=[api.target()]).run_until()
    other = colleague(project, tmp_path / "other")
    with remote(tmp_path, monkeypatch) as url:
        assert push(project, url).files == pull(other, url).files > 20
        assert (push(project, url).files, pull(other, url).files, push(other, url).files) == (0, 0, 0)
    api.new_calls()
    shutil.rmtree(other.root / "runs")
    assert contents(other.run_until().archive) == contents(project.archive)
    assert api.new_calls() == 0


def test_a_host_whose_key_is_not_the_known_one_is_refused(project, tmp_path, monkeypatch):
    with (
        ssh_remote(tmp_path, monkeypatch, is_known=False) as url,
        pytest.raises(StoreError, match="not trusted"),
    ):
        push(project, url)


def test_two_peoples_calls_and_grades_merge_even_if_neither_pulled_first(project, api, tmp_path):
    project.set_cases(cases(2))
    project.set_params(targets=[api.target(revision=1)]).run_until()
    other, remote = colleague(project, tmp_path / "other"), tmp_path / "remote"
    shutil.copytree(project.root / "documents", other.root / "documents")
    other.set_cases(cases(2, 2))
    other.run_until()
    for person, name, case in ((project, "ada", "c0"), (other, "bo", "c2")):
        import_text(person, f"id,verdict\n{case},incorrect\n", grader=name, target="api")
        push(person, remote)
    for person in (project, other):
        pull(person, remote)
        person.set_cases(cases(4))
        person.run_until()
    assert api.new_calls() == 4
    assert other.archive.name == project.archive.name
    assert [row["case_id"] for row in read_rows(other.archive / "grades/grades.jsonl")] == ["c0", "c2"]


def test_a_colleagues_few_trials_do_not_hide_a_whole_run_of_a_function(project, mine, tmp_path):
    project.run_until("fetch")
    other = colleague(project, tmp_path / "other")
    shutil.copytree(project.root / "documents", other.root / "documents")
    with other.entered():
        fineval.try_cases(limit=2)
    push(project.run_until(), tmp_path / "remote")
    pull(other, tmp_path / "remote")
    other.run_until()
    assert mine.new_calls() == 2 + 12


def test_nothing_of_another_project_is_pushed_though_they_share_a_system_and_a_question(
    project, api, tmp_path
):
    secret = small_project(tmp_path / "secret")
    secret.store = project.store
    secret.set_documents([{**DOCUMENTS[0], "text": "zq7 merger terms, for the board alone"}])
    secret.set_cases([*cases(1), {"id": "x", "question": "What is zq7", "expected": "1"}])
    project.set_cases(cases(2))
    for each in (secret, project):
        each.set_params(targets=[api.target(revision=1)]).run_until()
    push(project, tmp_path / "remote")
    assert [name for name, data in contents(tmp_path / "remote").items() if b"zq7" in data] == []
    stored, other = contents(project.store), colleague(project, tmp_path / "other")
    assert pull(project, tmp_path / "remote") and contents(project.store).items() >= stored.items()
    pull(other, tmp_path / "remote")
    other.run_until()
    assert api.new_calls() == 3


def test_damage_is_refused_a_cut_copy_resumes_and_no_name_leaves_the_store(project, tmp_path):
    remote, other = tmp_path / "remote", colleague(project.run_until(), tmp_path / "other")
    push(project, remote)
    (top,) = remote.iterdir()
    for name in (
        "projects/" + "0" * 32 + "/secret",
        "cache/audits/x",
        "stages/..escape/x",
        "calls/a/.partial-1",
    ):
        (path := top / f"{name}@{sha256(b'x')}").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"x")
    log = next(top.glob("calls/*/1/*"))
    log.write_bytes(log.read_bytes()[:-9])
    with pytest.raises(StoreError, match="damaged copy of calls/"):
        pull(other, remote)
    assert not any(other.store.glob("calls/*/1/*"))
    assert push(project, remote).files == 1
    assert 0 < pull(other, remote).files < 10
    assert b"x" not in contents(other.store).values()


def test_a_remote_in_the_work_tree_or_the_store_and_an_empty_one_are_refused(project, tmp_path):
    project.with_dvc().run_until("fetch")
    (tmp_path / "link").symlink_to(project.root)
    for place in ("remote", f"file://{project.root}/x", tmp_path / "link/x", project.store / "x"):
        with pytest.raises(InputError, match="is inside the"):
            push(project, place)
    with pytest.raises(InputError, match="holds nothing of this project"):
        pull(project, tmp_path / "mistyped")
    with pytest.raises(InputError, match="FINEVAL_REMOTE"):
        push(project, None)


def test_gc_frees_old_indexes_and_what_a_killed_command_left_and_no_fact(project):
    project.set_params(targets=[{"name": "bm25", "kind": "bm25"}]).run_until()
    project.set_documents(
        [*DOCUMENTS, {**DOCUMENTS[0], "document_id": "more", "text": "More words of a filing."}]
    )
    project.run_until()
    import_text(project, "id,verdict\nstaff,correct\n", grader="ada", target="bm25")
    facts = {name: data for name, data in contents(project.store).items() if not name.startswith("cache/")}
    gone = subprocess.run(
        [sys.executable, "-c", "import os; print(os.getpid())"], capture_output=True, text=True
    )
    left, live = (project.store / f"stages/.partial-{pid}-ab" for pid in (int(gone.stdout), os.getpid()))
    for folder in (left, live):
        folder.mkdir()
        (folder / "rows").write_bytes(b"x" * 2000)
    assert len(list(project.store.glob("cache/indexes/*"))) == 2
    told = project.command("gc").stdout
    assert "2.0 kB of partial files" in told
    assert "of old indexes" in told
    assert (left.exists(), live.exists(), len(list(project.store.glob("cache/indexes/*")))) == (
        False,
        True,
        1,
    )
    assert facts.items() <= contents(project.store).items()
    assert json.loads(project.command("status", "--json").stdout)["targets"][0]["calls_needed"] == 0
