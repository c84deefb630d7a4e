"""The manual's commands exist, its links lead somewhere, and its first walk-through works as written."""

import os
import re
import shlex
import subprocess
import sysconfig

import pytest
import typer

from fineval_repro.cli.main import _app
from fineval_repro.files import bundled

PAGES = [bundled("README.md"), bundled("CHANGELOG.md"), *sorted(bundled("docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_every_command_and_option_that_a_page_names_exists(page):
    commands = typer.main.get_command(_app([])).commands
    for name, rest in re.findall(
        r"(?m)(?:^\s*(?:\$ )?|`|&& )fineval-repro ([a-z]+)\b([^`\n#|&]*)", page.read_text()
    ):
        known = {option for parameter in commands[name].params for option in parameter.opts}
        # `repro` hands what it does not know to DVC.
        assert name == "repro" or set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= known | {"--help"}, (
            name,
            rest,
        )


@each_page
def test_every_link_leads_to_a_page_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        there = page.parent / path if path else page
        assert there.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", there.read_text()) if anchor else ()
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_first_evaluation_works_as_written(tmp_path, server):
    text = bundled("docs/first-evaluation.md").read_text()
    (tmp_path / "filings").mkdir()
    (tmp_path / "filings/acme-10k-2024.txt").write_text("Acme had revenue of $410 million in 2024.")
    server.respond = lambda _: {"answer": "$410 million", "build": "1"}
    target = re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1].replace("http://127.0.0.1:8766", server.url)
    by_hand = (
        'echo "revenue,What was revenue in 2024?,410 million" >> suite.csv\n'
        f"printf %s {shlex.quote(target)} > target && sed -i '/^targets:/r target' params.yaml && rm target\n"
    )
    install, pin, run, read = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    # The tool is installed already, and `review` would wait for a person.
    script = re.sub(r"(?m)^(pipx|fineval-repro review) .*", "", "".join([install, pin, by_hand, run, read]))
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"HOME": str(tmp_path), "PATH": path}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"my-api +100%", done.stdout)
    assert "$410 million" in (tmp_path / "private-report/report.html").read_text()
