"""The manual's examples print what it shows, its other commands exist, and its links lead somewhere.

docs/development.md says how to write an example.
"""

import doctest
import os
import re
import shutil
import subprocess
import sysconfig
from contextlib import chdir
from pathlib import Path

import pytest
import typer
import yaml
from filelock import FileLock

from fineval_repro.cli.main import _app
from fineval_repro.files import bundled

MANUAL = sorted(bundled("docs").glob("*.md"))
PAGES = [bundled("README.md"), bundled("CHANGELOG.md"), *MANUAL, *sorted(bundled("examples").glob("*/*.md"))]
FIRST = bundled("docs/first-evaluation.md")
# Their examples are the benchmarks and this test suite.
NOT_RUN = ("speed.md", "development.md")
MOST_WORDS = 19_600

BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# An archive's date, hashes and salts, and a key's fingerprint.
VARIES = re.compile(r"\d{4}-\d\d-\d\d(?=-)|\b[0-9a-f]{12,}\b|SHA256:\S+")
# The API that docs/targets.md supposes.
API = "http://127.0.0.1:8766"
REPLY = {"text": "$3,412 million", "sources": [{"file": "hrwm-10k-2024.html", "page": 2}]}


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(bundled(""))))


def shows(shown, printed):
    """Whether that was printed, whatever the spacing. `...` stands for any text."""
    shown, printed = (" ".join(VARIES.sub("#", text).split()) for text in (shown, printed))
    return re.fullmatch(".*".join(re.escape(part.strip()) for part in shown.split("...")), printed)


class Reader:
    """Follows a page's examples, with a store of its own under `home`."""

    def __init__(self, home, folder):
        self.home, self.folder = home, folder
        self.environment = os.environ | {
            "COLUMNS": "100",  # The width at which the pages show the output.
            "FINEVAL_STORE": str(home / "store"),
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
            "PYTHONUNBUFFERED": "1",  # Keeps the two streams in the order that a terminal shows.
        }

    def follow(self, blocks):
        for language, file, text in blocks:
            if file:
                self.save(self.folder / file, text)
            elif language == "console":
                self.type_in(text)
            elif language == "pycon":
                self.run_python(text)

    def save(self, path, text):
        if path.name == "params.yaml":
            text = yaml.safe_dump(yaml.safe_load(path.read_text()) | yaml.safe_load(text), sort_keys=False)
        path.write_text(text)

    def type_in(self, text):
        code = 0
        for command, shown in COMMAND.findall(text):
            if command == "echo $?":
                printed, code = str(code), 0
            else:
                assert code == 0, f"The command before `{command}` failed."
                printed, code = self.run(command)
            assert shows(shown, printed), f"$ {command}\n{printed}\nThe page shows:\n{shown}"
        assert code == 0, printed

    def run(self, command):
        note = self.home / "folder"
        done = subprocess.run(
            ["sh", "-c", f'exec 2>&1; {command}; code=$?; pwd > "$0"; exit $code', note],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.folder = Path(note.read_text().removesuffix("\n"))
        return done.stdout, done.returncode

    def run_python(self, text):
        example = doctest.DocTestParser().get_doctest(text, {}, "example", None, 0)
        with chdir(self.folder):
            assert not doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(example).failed


@pytest.fixture(scope="module")
def after_the_demo(tmp_path_factory):
    """The project and store that the manual's first example leaves. All of xdist's workers share them."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "manual"
    with FileLock(f"{home}.lock"):
        if not (home / "ready").exists():
            shutil.rmtree(home, ignore_errors=True)
            home.mkdir()
            Reader(home, home).follow(examples(FIRST.read_text())[:1])
            (home / "ready").touch()
    return home


def examples(text):
    return [block for block in BLOCK.findall(text) if block[1] or block[0] in ("console", "pycon")]


@for_each([page for page in MANUAL if page.name not in NOT_RUN])
def test_the_examples_print_what_the_page_shows(page, after_the_demo, tmp_path, server):
    shutil.copytree(after_the_demo, tmp_path, dirs_exist_ok=True)
    server.respond = lambda _: REPLY
    blocks = examples(page.read_text().replace(API, server.url))
    assert blocks, "Each page opens with a worked example."
    Reader(tmp_path, tmp_path / "demo").follow(blocks[1:] if page == FIRST else blocks)


def test_output_that_differs_or_is_left_out_unmarked_does_not_match():
    printed = "Result\n  mine  2/3\nruns/2027-01-04-demo-08769a4b01bd\n"
    assert shows("...\nmine 2/3\nruns/2030-12-31-demo-6110858cb7bf\n", printed)
    assert not shows("...\nmine 1/3\n...\n", printed)
    assert not shows("Result\nmine 2/3\n", printed)


@for_each(PAGES)
def test_every_command_and_option_that_a_page_names_exists(page):
    commands = typer.main.get_command(_app([])).commands
    text = page.read_text()
    named = re.findall(
        r"(?m)(?:^\s*(?:\$ )?(?:\w+=\S+ )*|`|&& |run: )fineval-repro ([a-z]+)\b([^`\n#|&]*)", text
    )
    for name, rest in named + re.findall(rf"`({'|'.join(commands)}) ([^`]*)`", text):
        known = {option for parameter in commands[name].params for option in parameter.opts}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= known | {"--help"}, (name, rest)


@for_each(PAGES)
def test_every_link_leads_to_a_page_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        there = page.parent / path if path else page
        assert there.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", there.read_text()) if anchor else ()
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page_and_the_code_names_no_other():
    pages = {page.name for page in MANUAL}
    assert set(re.findall(r"docs/([\w-]+\.md)", bundled("README.md").read_text())) == pages
    for module in bundled("fineval_repro").rglob("*.py"):
        assert set(re.findall(r"docs/([\w-]+\.md)", module.read_text())) <= pages, module


def test_the_manual_keeps_to_its_length():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= MOST_WORDS
