"""What released code wrote, as it is kept in tests/fixtures."""

import zipfile
from pathlib import Path

from tests.support.workspaces import Workspace

FIXTURES = Path(__file__).parents[1] / "fixtures"


def unpack_workspace(path, folder):
    """A kept workspace as a git repository in `folder`, which is how DVC needs it."""
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
    workspace = Workspace(folder)
    workspace.run("git", "init")
    return workspace


def forget_turns(workspace):
    """Leave the call store as the only source of replies, since a stage refills it from the last turns."""
    for made in ("data/turns.parquet", "dvc.lock"):
        (workspace.path / made).unlink()


def send_calls_to(workspace, server):
    """The endpoint is part of a call's key and a proxy is not, so any call that is sent arrives at `server`."""
    served = [name for name, entry in workspace.params()["models"].items() if "base_url" in entry]
    workspace.edit_params({f"models.{name}.proxy": server.url.removesuffix("/v1") for name in served})
