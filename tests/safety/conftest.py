import os

import pytest


@pytest.fixture(autouse=True)
def _in_a_scratch_folder_with_the_usual_umask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    yield
    os.umask(before)
