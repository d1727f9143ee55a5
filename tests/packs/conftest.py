import shutil

import pytest

from fairpanel.packs.writing import write_pack
from tests.packs.making import audit_log, loan_log, panel_params, run_workspace, talker
from tests.support.server import chat_server


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A workspace that has been run. Tests that change it ask for `workspace`."""
    with chat_server(talker) as server:
        settings = panel_params(server.url)
        settings["models"]["ann"] |= {"headers": {"x-team": "HEADER-SECRET"}, "query": {"team": "QUERY-SECRET"}}
        return run_workspace(tmp_path_factory.mktemp("finished"), settings)


@pytest.fixture
def workspace(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "workspace")


@pytest.fixture(scope="session")
def panel_pack(finished, tmp_path_factory):
    path = tmp_path_factory.mktemp("packs") / "panel.zip"
    write_pack(finished, path)
    return path


@pytest.fixture(scope="session")
def log_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    audit_log(loan_log(denied=0.4), primary="tpr").save(folder)
    return folder


@pytest.fixture(scope="session")
def log_pack(log_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("packs") / "log.zip"
    write_pack(log_folder, path)
    return path
