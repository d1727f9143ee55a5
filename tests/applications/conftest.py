import pytest

from tests.applications.bank import scripted
from tests.calls.conftest import empty_workspace  # noqa: F401
from tests.support.server import chat_server


@pytest.fixture
def server():
    with chat_server(scripted) as running:
        yield running
