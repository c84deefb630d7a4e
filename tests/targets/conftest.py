import pytest

from tests.support.servers import serving


@pytest.fixture
def server():
    with serving() as running:
        yield running
