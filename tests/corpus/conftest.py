import pytest

from tests.corpus.support import file_server


@pytest.fixture
def server():
    with file_server() as running:
        yield running
