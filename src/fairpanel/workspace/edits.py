"""Keep the reports that a person has edited, which a run is about to replace. Their receipt is dvc.lock."""

import shutil
from pathlib import Path

from fairpanel.workspace import paths
from fairpanel.workspace.files import write_bytes, writing_to
from fairpanel.workspace.lock import dvc_hash, locked_hashes, locked_stages
from fairpanel.workspace.terminal import say


def keep_edited_reports() -> None:
    """A copy is named by its content, so no edit replaces another, and none is kept twice."""
    recorded = locked_hashes(locked_stages(Path()), "outs")
    for path in filter(Path.exists, (*paths.REPORT_FORMS, paths.CASES_PAGE, paths.TABLES)):
        with writing_to(paths.EDITED):
            digest = dvc_hash(path)
            copy = paths.EDITED / f"{path.stem}-{digest[:8]}{path.suffix}"
            if digest != recorded.get(path) and not copy.exists():
                if path.is_dir():
                    shutil.copytree(path, copy)
                else:
                    write_bytes(path.read_bytes(), copy)
                say(f"{path} is not as the last run left it. It is kept as {copy}.")
