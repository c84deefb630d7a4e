"""The pages say what the code does, and their commands for stock tools are run as written."""

import os
import re
import shutil
import subprocess

import pytest

from fineval_repro.audit.findings import CLAIMS
from fineval_repro.audit.openings import chances_of_catching
from fineval_repro.files import bundled
from fineval_repro.format.layout import PRIVATE_FILES, PUBLIC_FILES
from fineval_repro.limits import SAMPLE_CASES
from tests.audit.tamperings import RIGHT
from tests.support.publisher import SCORES

PAGE = bundled("docs/auditing.md").read_text()


def run_block(heading, folder, tools, **variables):
    if absent := [tool for tool in tools if not shutil.which(tool)]:
        pytest.skip(f"needs {' and '.join(absent)} on PATH")
    block = re.search(rf"### {heading}\n.*?```sh\n(.*?)```", PAGE, re.DOTALL)[1]
    environment = {**os.environ, "TMPDIR": str(folder.parent), **variables}
    return subprocess.run(["sh", "-c", block], cwd=folder, env=environment, capture_output=True, text=True)


def test_jq_and_sha256sum_accept_the_archive_and_print_its_digest(publication):
    done = run_block("Bytes", publication.archive, ["jq", "sha256sum"])
    assert done.returncode == 0, done.stderr
    assert publication.digest in done.stdout


@pytest.mark.parametrize("path", [SCORES, "unlisted.txt"])
def test_jq_and_sha256sum_name_a_changed_or_unlisted_file(forgery, path):
    forgery.write(path, b"")
    done = run_block("Bytes", forgery.root, ["jq", "sha256sum"])
    assert done.returncode != 0
    assert path in done.stdout + done.stderr


def test_cosign_accepts_the_seal_until_the_archive_is_remade(publication, forgery):
    key = str(publication.public_key)
    done = run_block("Seal", forgery.root, ["cosign"], PUBLIC_KEY=key)
    assert done.returncode == 0, done.stderr
    forgery.set(SCORES, "staff", **RIGHT)
    assert run_block("Seal", forgery.rehash(), ["cosign"], PUBLIC_KEY=key).returncode != 0


def test_jq_counts_the_passes(publication):
    assert "recorded: 2 of 4" in run_block("Passes", publication.archive, ["jq"]).stdout


def test_the_checks_read_the_same_in_the_page_and_the_code():
    code = bundled("fineval_repro/audit/verify.py").read_text()
    for check, claim in CLAIMS.items():
        assert f"| {check} | {claim} |" in PAGE
        assert f" {check}. {claim}." in code


@pytest.mark.parametrize("cases", [50, 150, 1000])
def test_the_table_of_chances_is_current(cases):
    chances = " | ".join(f"{chance:.1%}" for chance in chances_of_catching(cases, SAMPLE_CASES).values())
    assert f"| {cases:,} | {chances} |" in PAGE


def test_the_format_page_names_every_declared_file():
    page = bundled("docs/archive-format.md").read_text()
    for file in (PUBLIC_FILES | PRIVATE_FILES).values():
        assert re.search(rf"^\| `{file.stage}`.*`{file.name.removeprefix('private/')}`", page, re.MULTILINE)
