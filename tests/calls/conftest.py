import pytest

from fairpanel.models.calls import retries
from tests.support.postgres import new_database, postgres_server
from tests.support.server import chat_server


@pytest.fixture(autouse=True)
def empty_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(retries, "LONGEST_WAIT", 0.01)
    monkeypatch.setattr(retries, "_UNPROVEN_WAIT", 0.01)


@pytest.fixture
def server():
    with chat_server() as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as address:
        yield address


@pytest.fixture
def postgres_store(postgres, monkeypatch):
    """The `calls` settings for an empty PostgreSQL store."""
    monkeypatch.setenv("CALL_STORE", new_database(postgres))
    return {"store_env": "CALL_STORE"}


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def store(request):
    """The `calls` settings for an empty store of each kind."""
    return request.getfixturevalue("postgres_store") if request.param == "postgres" else {}


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Writes a module into the workspace, and gives its name."""
    name = f"plugin_{abs(hash(tmp_path))}"
    monkeypatch.syspath_prepend(tmp_path)

    def write(source):
        (tmp_path / f"{name}.py").write_text(source)
        return name

    return write
