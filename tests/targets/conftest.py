import pytest

from tests.targets.servers import serving


@pytest.fixture
def server():
    with serving() as running:
        yield running
