import pytest

from fineval_repro.audit.verify import open_archive
from fineval_repro.publish.signing import disclose_cases
from fineval_repro.store import Store
from tests.support.publisher import publish

EVERYTHING = ["questions", "answer_keys", "source_urls", "error_sizes", "answer_hashes", "settings"]


@pytest.fixture(scope="session")
def publication(tmp_path_factory):
    """With the default policy. Tests change only copies of it."""
    return publish(tmp_path_factory.mktemp("publication"))


@pytest.fixture(scope="session")
def open_publication(tmp_path_factory):
    """With all that a policy can publish but the answers, with which every score is checked."""
    return publish(tmp_path_factory.mktemp("open-publication"), EVERYTHING)


@pytest.fixture(scope="session")
def all_openings(publication, tmp_path_factory):
    archive, path = open_archive(publication.archive), tmp_path_factory.mktemp("openings") / "openings.jsonl"
    lines = disclose_cases(archive, Store(publication.project.store), archive.roster.cases)
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path


@pytest.fixture
def forgery(publication, tmp_path):
    return publication.copy(tmp_path)
