"""dvc.lock, which has the hash of each file as its stage last read it or wrote it."""

import hashlib
import json
from functools import partial
from pathlib import Path
from typing import Any

from fairpanel.settings.loading import read_yaml
from fairpanel.workspace import paths

_MD5 = partial(hashlib.md5, usedforsecurity=False)


def locked_stages(folder: Path) -> dict[str, Any]:
    lock = folder / paths.PIPELINE_LOCK
    return dict(read_yaml(lock).get("stages", {})) if lock.is_file() else {}


def locked_hashes(stages: dict[str, Any], side: str) -> dict[Path, str | None]:
    """Of the stages' `deps` or `outs`."""
    return {Path(entry["path"]): entry.get("md5") for stage in stages.values() for entry in stage.get(side, ())}


def dvc_hash(content: bytes | Path) -> str:
    """Of a file's bytes, a file or a folder."""
    if isinstance(content, bytes):
        return _MD5(content).hexdigest()
    if content.is_file():
        with content.open("rb") as file:
            return hashlib.file_digest(file, _MD5).hexdigest()
    names = sorted(file.relative_to(content).as_posix() for file in content.rglob("*") if file.is_file())
    listing = [{"md5": dvc_hash(content / name), "relpath": name} for name in names]
    return f"{dvc_hash(json.dumps(listing).encode())}.dir"
