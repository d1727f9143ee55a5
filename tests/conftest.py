import gc
import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

from fairpanel.workspace.server import stage_environment
from fairpanel.workspace.telemetry import NO_TELEMETRY

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
gc.set_threshold(100_000)  # At its default pace, the collector keeps searching libraries that are never freed.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# A job in the background ignores SIGINT, and so would every process that a test starts and then interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

SECONDS_FOR_A_TEST = 900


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


@contextmanager
def deadline():
    """Ends whatever a test or a fixture waits for. It rings again, should the cleaning up wait as well."""

    def ring(*_):
        pytest.fail(f"It did not end within {SECONDS_FOR_A_TEST} seconds.")

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, SECONDS_FOR_A_TEST, SECONDS_FOR_A_TEST / 20)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with deadline():
        return (yield)


pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call
