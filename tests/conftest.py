import os
from pathlib import Path

import pytest
from hypothesis import settings

from fairpanel.workspace import NO_TELEMETRY, stage_environment

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def prefect_api(tmp_path_factory):
    """One real server for the tests of this process, or the one in PREFECT_API_URL."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DVC_ROOT", str(tmp_path_factory.mktemp("prefect")))
        return NO_TELEMETRY | stage_environment()


@pytest.fixture
def prefect_server(prefect_api, monkeypatch):
    """Point the commands that a test starts at that server, and give its API address."""
    for name, value in prefect_api.items():
        monkeypatch.setenv(name, value)
    return prefect_api["PREFECT_API_URL"]


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that both workers finish at about the same time."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)
