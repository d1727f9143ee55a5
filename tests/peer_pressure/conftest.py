import pytest

from tests.support.pressure import copy_prompts


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with the preset's prompts in it."""
    copy_prompts(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)
    return tmp_path
