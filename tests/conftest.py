"""Every test gets its own store and DVC state, so none touches the user's."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings

from tests.support import warm_stages
from tests.support.projects import Workspace, small_project
from tests.support.servers import serving
from tests.support.systems import Api

pytest_plugins = ["tests.support.browser"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolated_session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("session")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("FINEVAL_MIRROR", "FINEVAL_CONTACT", "FINEVAL_DASK_SCHEDULER"):
            patch.delenv(name, raising=False)
        patch.setenv("FINEVAL_STORE", str(folder / "store"))
        patch.setenv("DVC_SITE_CACHE_DIR", str(folder / "dvc"))
        patch.setenv("DVC_NO_ANALYTICS", "1")
        # Looking for plugins among the development packages is a tenth of each process's start.
        patch.setenv("PYDANTIC_DISABLE_PLUGINS", "1")
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
        yield


@pytest.fixture(autouse=True)
def _own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("FINEVAL_STORE", str(tmp_path / "store"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party filings and labels."""
    if not os.environ.get("FINEVAL_TEST_DATA"):
        pytest.skip("needs real filings: set FINEVAL_TEST_DATA to their folder")
    return Path(os.environ["FINEVAL_TEST_DATA"]).resolve()


@pytest.fixture
def project(tmp_path) -> Workspace:
    """Three short documents, four cases and the lexical baseline, not yet run."""
    return small_project(tmp_path)


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def api(server):
    return Api(server)


@pytest.fixture(scope="session")
def _warm_command(_isolated_session):
    # A socket's path must be short.
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-P", warm_stages.__file__, f"{folder}/socket"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            server.stdout.readline()
            yield shlex.join(command)


@pytest.fixture
def warm(_warm_command, monkeypatch):
    """For tests that run real DVC many times over. Those of the real command start each stage cold."""
    monkeypatch.setattr(Workspace, "stage_command", _warm_command)
