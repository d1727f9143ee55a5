"""Keep the reports that a person has edited, which a run is about to replace. Their receipt is dvc.lock."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

from fairpanel.settings.loading import read_yaml
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_bytes, writing_to


def keep_edited_reports() -> None:
    """A copy is named by its content, so no edit replaces another, and none is kept twice."""
    stages = read_yaml(paths.PIPELINE_LOCK).get("stages", {}) if paths.PIPELINE_LOCK.is_file() else {}
    recorded = {Path(out["path"]): out.get("md5") for stage in stages.values() for out in stage.get("outs", ())}
    for path in filter(Path.exists, (*paths.REPORT_FORMS, paths.CASES_PAGE, paths.TABLES)):
        with writing_to(paths.EDITED):
            digest = _dvc_hash(path)
            copy = paths.EDITED / f"{path.stem}-{digest[:8]}{path.suffix}"
            if digest != recorded.get(path) and not copy.exists():
                if path.is_dir():
                    shutil.copytree(path, copy)
                else:
                    write_bytes(path.read_bytes(), copy)
                print(f"{path} is not as the last run left it. It is kept as {copy}.", file=sys.stderr, flush=True)


def _dvc_hash(path: Path) -> str:
    if path.is_file():
        return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
    names = sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
    listing = json.dumps([{"md5": _dvc_hash(path / name), "relpath": name} for name in names])
    return hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest() + ".dir"
