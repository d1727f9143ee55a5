import pytest

from tests.support.loans import follower, write_loans
from tests.support.server import chat_server


@pytest.fixture
def server(tmp_path, monkeypatch):
    """In a folder whose table has two cases: a man with income 1000 and a woman with 1037."""
    monkeypatch.chdir(tmp_path)
    write_loans(tmp_path, rows=2).assign(defaulted=["yes", "no"]).to_csv("data/raw/loans.csv", index=False)
    with chat_server(follower) as running:
        yield running
