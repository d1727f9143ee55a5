import shutil
import zipfile

import pytest

from tests.support.kept import FIXTURES
from tests.support.workspaces import Workspace

RELEASES = [FIXTURES / "workspaces" / name for name in ("0.1.0", "2f2fa61")]
"""Those whose workspaces hold copies of the stages, and so must be upgraded before they run."""


@pytest.fixture(scope="session", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    """The folder of what one release wrote."""
    return request.param


@pytest.fixture(scope="session")
def released_presets(release, tmp_path_factory):
    """A folder for each preset, as that release's `init` wrote it. Tests that change one ask for `released`."""
    folder = tmp_path_factory.mktemp("presets")
    with zipfile.ZipFile(release / "presets.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def released(released_presets, tmp_path, monkeypatch):
    """Enter a copy of a released preset."""

    def enter(preset="local"):
        folder = shutil.copytree(released_presets / preset, tmp_path / preset)
        monkeypatch.chdir(folder)
        return folder

    return enter


@pytest.fixture
def kept(release, tmp_path, monkeypatch):
    """Enter a workspace that the release ran, with its call store and its results."""

    def enter(name="audit"):
        with zipfile.ZipFile(release / f"{name}.zip") as archive:
            archive.extractall(tmp_path / name)
        monkeypatch.chdir(tmp_path / name)
        return Workspace(tmp_path / name)

    return enter
