import shutil

import pytest

from tests.review.runs import scored_project
from tests.support.projects import Workspace


@pytest.fixture(scope="session")
def _scored_once(tmp_path_factory):
    return scored_project(tmp_path_factory.mktemp("scored")).root.parent


@pytest.fixture
def scored(_scored_once, tmp_path):
    """Two recorded targets' answers to the small project, scored and not yet graded."""
    copy = shutil.copytree(_scored_once, tmp_path / "scored")
    return Workspace(copy / "project", copy / "store")
