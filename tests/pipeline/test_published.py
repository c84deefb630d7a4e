"""What this repository publishes, as a stranger meets it."""

import json
import shutil

import pytest

from fineval_repro.audit.verify import open_archive
from fineval_repro.files import bundled
from tests.support.projects import Workspace

PUBLISHED = sorted(path.parent for path in bundled("runs").glob("*/SHA256SUMS.json"))
PROJECT_FILES = (
    ".dvcignore",
    ".gitattributes",
    ".gitignore",
    "dvc.lock",
    "dvc.yaml",
    "metrics.json",
    "params.yaml",
)


@pytest.fixture
def unpacked(tmp_path):
    """The part of the source tree that `dvc repro` reads, without git."""
    root = tmp_path / "source tree"
    for folder in ("examples/demo", "runs"):
        shutil.copytree(bundled(folder), root / folder)
    (root / ".dvc").mkdir()
    for name in (*PROJECT_FILES, ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(bundled(name), root / name)
    return Workspace(root, tmp_path / "empty store")


def reproduce(project):
    """The manifest of the fresh run."""
    assert "is reproduced" in project.command("repro").stdout
    assert project.archive.name not in [archive.name for archive in PUBLISHED]
    return json.loads((project.archive / "run/manifest.json").read_text())


@pytest.mark.parametrize("archive", PUBLISHED, ids=lambda path: path.name)
def test_every_published_archive_verifies(archive):
    assert open_archive(archive).export.archive_id == archive.name


def test_a_source_tarball_reproduces_the_demo(unpacked):
    assert reproduce(unpacked)["project"]["state"] == "unavailable"


def test_a_shallow_clone_with_windows_line_ends_and_spaces_in_its_path_reproduces_the_demo(
    unpacked, tmp_path
):
    unpacked.git("init", "--quiet")
    unpacked.git("add", ".")
    for message in ("First", "Second"):
        unpacked.git("commit", "--quiet", "--allow-empty", "--message", message)
    clone = Workspace(tmp_path / "my clone", unpacked.store)
    unpacked.git("clone", "--depth=1", "--config=core.autocrlf=true", unpacked.root.as_uri(), clone.root)
    checkout = reproduce(clone)["project"]
    assert (checkout["state"], checkout["commit"]) == ("clean", clone.git("rev-parse", "HEAD").strip())
