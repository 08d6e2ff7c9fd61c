import pytest

from tests.servers import serving


@pytest.fixture(scope="session")
def server():
    """One `foldwise serve` without keys, shared by every test that neither harms it nor needs other settings."""
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def api(server):
    """An httpx client for that server, with `submit`, `job`, `result` and `run`."""
    return server.api
