"""A function is asked again when anything that it used has changed, and only then."""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from fineval_repro.errors import TargetError
from fineval_repro.format.calls import SYSTEMS
from tests.support.projects import DOCUMENTS, Workspace
from tests.support.systems import Function, cases
from tests.targets.driving import answers, errors, files_holding

IMPORTS = "import glob, os, pathlib, sqlite3, subprocess, sys, tempfile\n"


def function_of(project, expression, head="", **settings):
    project.set_cases(cases(2))
    return Function(project, f"str({expression})", IMPORTS + head, **settings)


def calls(project, function):
    assert errors(project.run_until("run")) == [None] * len(answers(project))
    return function.new_calls()


def is_identified(project):
    return next(project.api.result("run").rows(SYSTEMS)).identified


def write(project, name, text="new"):
    (project.root / name).parent.mkdir(parents=True, exist_ok=True)
    (project.root / name).write_text(text)


@pytest.mark.parametrize(
    ("expression", "head", "changed"),
    [
        ("pathlib.Path('data/a.txt').read_text()", "", "data/a.txt"),
        ("open('../beside/a.txt').read()", "", "../beside/a.txt"),
        ("open('data/a.txt', 'r+').read()", "", "data/a.txt"),
        ("open('data/a.txt').read() if question.endswith('1') else 1", "", "data/a.txt"),
        ("os.path.exists('override.txt')", "", "override.txt"),
        ("pathlib.Path('override.txt').is_file()", "", "override.txt"),
        ("1", "try: open('override.txt')\nexcept OSError: pass", "override.txt"),
        ("1", "try: import override\nexcept ImportError: pass", "override.py"),
        ("1", "import colorsys", "colorsys.py"),
        ("__import__('data.late').late.__name__", "", "data/late.py"),
        ("len(glob.glob('data/*'))", "", "data/b.txt"),
        ("len(glob.glob('data/*'))", "", "data/README.md"),
        ("ctypes.CDLL(None).open('data/a.txt'.encode(), 0) > 0", "import ctypes", "data/a.txt"),
        ("len(list(pathlib.Path().rglob('*.txt')))", "", "data/deep/b.txt"),
    ],
)
def test_a_file_or_folder_that_it_used_is_part_of_it(project, expression, head, changed):
    for name in ("data/a.txt", "../beside/a.txt", "data/late.py"):
        write(project, name, "'old'")
    function = function_of(project, expression, head)
    assert calls(project, function) == 2
    write(project, "README.md")
    assert calls(project, function) == 0
    before = (path := project.root / changed).exists() and path.read_text()
    write(project, changed, "'new'")
    assert calls(project, function) == 2
    path.write_text(before) if before else shutil.rmtree(path.parent) if "deep" in changed else path.unlink()
    assert (calls(project, function), is_identified(project)) == (0, True)


@pytest.mark.parametrize(
    "expression",
    [
        "os.getenv('APP_TENANT')",
        "'APP_TENANT' in os.environ",
        "dict(os.environ).get('APP_TENANT')",
        "[v for k, v in os.environ.items() if k.startswith('APP_')]",
        "os.environ.setdefault('APP_TENANT', 'usual')",
    ],
)
def test_a_variable_that_it_read_is_part_of_it_and_a_secret_or_an_unread_one_is_not(
    project, monkeypatch, expression
):
    function = function_of(
        project, f"len(str(({expression}, os.getenv('API_KEY'), os.getenv('HUSH'))))", secrets=["HUSH"]
    )
    monkeypatch.setenv("HUSH", "first secret")
    assert calls(project, function) == 2
    for name in ("API_KEY", "HUSH", "UNRELATED", "SSH_CLIENT"):
        monkeypatch.setenv(name, "second secret")
    assert calls(project, function) == 0
    monkeypatch.setenv("APP_TENANT", "Quillon")
    assert calls(project, function) == 2
    assert files_holding("Quillon", project.store, project.root) == []


@pytest.mark.parametrize(
    "head",
    [
        "open('calls.log', 'a').write('x'); os.listdir()",
        "n = pathlib.Path('count'); n.write_text(str(int(n.read_text()) + 1 if n.exists() else 1))",
        "with tempfile.TemporaryDirectory() as d: open(d + '/a', 'w').close(); open(d + '/a'); os.listdir(d)",
        "os.makedirs('cache', exist_ok=True); open('cache/t', 'w').close(); os.replace('cache/t', 'cache/a')",
        "sqlite3.connect('own.db').executescript('create table if not exists t(a); insert into t values(1)')",
    ],
)
def test_what_it_wrote_itself_is_no_part_of_it(project, head):
    function = function_of(project, "1", head)
    assert calls(project, function) == 2
    for number in (3, 4):
        project.set_cases(cases(number))
        assert calls(project, function) == 1


def test_a_database_counts_as_the_function_left_it(project):
    def execute(statement):
        with closing(sqlite3.connect(project.root / "index.db")) as database:
            database.executescript(statement)

    execute("create table t(a)")
    function = function_of(
        project, "sqlite3.connect('index.db').executescript('insert into t values (1)') and 1"
    )
    assert (calls(project, function), calls(project, function)) == (2, 0)
    execute("delete from t")
    assert calls(project, function) == 2


def test_an_installed_library_is_known_by_its_version(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path / "user"))
    folder = tmp_path / f"user/lib/python3.{sys.version_info.minor}/site-packages"
    monkeypatch.setenv("PYTHONPATH", str(folder))

    def install(version, source):
        (folder / "ranker-1.dist-info").mkdir(parents=True, exist_ok=True)
        (folder / "ranker-1.dist-info/METADATA").write_text(f"Name: ranker\nVersion: {version}\n")
        (folder / "ranker-1.dist-info/RECORD").write_text("ranker.py,,\n")
        (folder / "ranker.py").write_text(f"import subprocess; subprocess.run('true'); {source}")
        return project.run_until("ingest").command("stage", "run").stderr

    function = function_of(project, "1", "try: import ranker\nexcept ImportError: pass")
    project.run_until("ingest").command("stage", "run")
    assert function.new_calls() == 2
    install("1.0", "")
    install("1.0", "# built again")
    assert (function.new_calls(), is_identified(project)) == (2, True)
    assert "since the library ranker changed" in install("1.1", "")
    assert function.new_calls() == 2


@pytest.mark.parametrize(("parameters", "asked"), [("question", 0), ("question, corpus", 2)])
def test_the_corpus_is_part_of_a_function_that_takes_it(project, parameters, asked):
    function = function_of(project, "1")
    source = project.root / "system.py"
    source.write_text(source.read_text().replace("answer(question)", f"answer({parameters})"))
    assert calls(project, function) == 2
    project.set_documents(DOCUMENTS[::-1])
    assert calls(project, function) == 0
    project.set_documents([*DOCUMENTS, {"document_id": "new", "text": "More words."}])
    assert calls(project, function) == asked


@pytest.mark.parametrize(
    ("expression", "head", "identified"),
    [
        ("subprocess.run('true').returncode", "", False),
        ("os.system('true')", "", False),
        ("1", "subprocess.run('true')", False),
        ("multiprocessing.get_context('spawn').Pool(1).apply(abs, [1])", "import multiprocessing", False),
        ("socket.create_connection(('localhost', PORT)).close()", "import socket", False),
        ("platform.processor() or 1", "import platform", True),
        ("asyncio.run(asyncio.sleep(0, 1))", "import asyncio", True),
    ],
)
def test_one_that_starts_a_process_or_connects_to_this_machine_is_unidentified(
    project, server, expression, head, identified
):
    function = function_of(project, expression.replace("PORT", str(server.server_port)), head)
    assert (calls(project, function), is_identified(project), calls(project, function)) == (2, identified, 0)
    project.set_cases(cases(3))
    assert calls(project, function) == (1 if identified else 3)


def test_a_revision_identifies_one_that_starts_a_process(project):
    function = function_of(project, "os.system('true')", revision=1)
    assert (calls(project, function), is_identified(project)) == (2, True)


def test_a_call_that_hung_is_asked_again_once_the_file_that_hung_it_is_mended(project):
    write(project, "wait.txt", "99")
    function = function_of(
        project, "question.endswith('1') and time.sleep(int(open('wait.txt').read())) or 1", "import time"
    )
    assert errors(project.set_params(run={"timeout": 0.5, "retries": 0}).run_until("run")) == [
        None,
        "timeout",
    ]
    write(project, "wait.txt", "0")
    assert calls(project, function) == 3 + 2


def test_answers_from_before_and_after_an_edit_in_mid_run_are_never_mixed(project):
    write(project, "prompt.txt", "old")
    edit = "os.system('echo new > prompt.txt') if question.endswith('1') else 0"
    function = function_of(project, f"({edit}) or open('prompt.txt').read().strip()", revision=1)
    with pytest.raises(TargetError, match=r"prompt\.txt changed while mine was being asked"):
        project.run_until("run")
    assert ([answer.text for answer in answers(project.run_until("run"))], function.new_calls()) == (
        ["new"] * 2,
        4,
    )


def test_a_copy_of_the_project_is_not_given_the_answers_of_the_code_beside_the_original(project, tmp_path):
    write(project, "../lib/helper.py", "TEXT = 'old'")
    head = "sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / 'lib')); import helper"
    assert calls(project, function_of(project, "helper.TEXT", head)) == 2
    copy = Workspace(Path(shutil.copytree(project.root, tmp_path / "copy/project")), project.store)
    write(copy, "../lib/helper.py", "TEXT = 'new'")
    assert answers(copy.run_until("run"))[0].text == "new"


@pytest.mark.parametrize(
    ("expression", "head"),
    [
        ("text", "p = pathlib.Path('old.txt'); text = p.read_text(); p.write_text(text + '.')"),
        ("p.read_text()", "p = pathlib.Path('made.txt'); p.exists() or p.write_text('usual')"),
        ("1", "p = pathlib.Path('made.txt'); p.read_text() if p.exists() else p.write_text('usual')"),
    ],
)
def test_a_file_that_it_once_wrote_counts_when_someone_else_changes_it(project, expression, head):
    write(project, "old.txt", "old")
    function = function_of(project, expression, head)
    assert (calls(project, function), calls(project, function)) == (2, 0)
    for text in ("mine", "mine again"):
        write(project, "old.txt" if "old" in head else "made.txt", text)
        assert (calls(project, function), calls(project, function)) == (2, 0)


def test_a_cache_that_another_version_of_it_wrote_to_is_still_its_own(project):
    head = "p = pathlib.Path('cache'); p.write_text((p.read_text() if p.exists() else '') + 'x')"
    assert calls(project, function_of(project, "1", head)) == 2
    assert calls(project, function_of(project, "2", head)) == 4
    assert calls(project, function_of(project, "1", head)) == 4


def test_a_change_to_a_database_that_is_still_open_is_seen(project):
    with closing(sqlite3.connect(project.root / "index.db")) as database:
        database.executescript("pragma journal_mode=wal; create table t(a)")
        function = function_of(project, "sqlite3.connect('index.db').execute('select * from t').fetchall()")
        project.run_until("ingest")
        # In processes of their own, since to read the file in this one would drop its locks.
        for statement, asked in [("", 2), ("", 0), ("insert into t values (1)", 2)]:
            database.executescript(statement)
            project.command("stage", "run")
            assert function.new_calls() == asked


def test_another_key_in_a_file_of_variables_is_not_another_system(project):
    function = function_of(project, "len(open('.env').read())")
    for text, asked in [("API_KEY=a\nMODE=x", 2), ("API_KEY=b\nMODE=x", 0), ("API_KEY=b\nMODE=y", 2)]:
        write(project, ".env", text)
        assert calls(project, function) == asked


@pytest.mark.parametrize(
    ("expression", "name", "value", "asked"),
    [
        ("os.getenv('SORT_KEY')", "SORT_KEY", "date", 2),
        ("len(os.getenv('COHERE_KEY', ''))", "COHERE_KEY", "co-81bd72ac", 0),
        ("len(dict(os.environ)) and 'rag'", "RAG__MODE", "bad", 2),
    ],
)
def test_a_setting_is_told_from_a_key_by_its_value(project, monkeypatch, expression, name, value, asked):
    function = function_of(project, expression)
    assert calls(project, function) == 2
    monkeypatch.setenv(name, value)
    assert calls(project, function) == asked
