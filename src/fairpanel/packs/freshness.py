"""Whether a workspace's results still answer to its settings, prompts and data."""

import hashlib
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError
from fairpanel.evidence.lineage import locked_stages, prompt_files
from fairpanel.packs.differences import differing
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from fairpanel.workspace.fingerprints import fingerprints

_USER_FILES = {"inputs": "the data file", "plugins": "a plug-in's code", "published": "the file of published gaps"}


def stale_reasons(folder: Path) -> list[str]:
    """What has changed since the results were made. New library code does not count: it changes no past reply."""
    if not (folder / paths.PARAMS).is_file():
        return []
    params = load_params(folder / paths.PARAMS, Params)
    reasons = [*_against_run(folder, params), *_changed_user_files(folder, params)]
    return reasons or list(dict.fromkeys(_against_lock(folder)))


def _against_run(folder: Path, params: Params) -> Iterator[str]:
    if not (folder / paths.RUN).is_file():
        return
    run = read_json(folder / paths.RUN)
    for place, _, _ in differing(run["params"], params.model_dump(mode="json")):
        yield f"{place} has changed in params.yaml"
    then, now = ({p["path"]: p["sha256"] for p in found} for found in (run["lineage"]["prompts"], prompt_files(folder)))
    yield from (f"{name} has changed" for name in sorted(then | now) if then.get(name) != now.get(name))


def _changed_user_files(folder: Path, params: Params) -> list[str]:
    with chdir(folder), suppress(InputError):  # a colleague who pulled the results may not have the raw data
        now = fingerprints(params)
        return [
            f"{what} has changed"
            for name, what in _USER_FILES.items()
            if (saved := paths.FINGERPRINTS / name).is_file() and saved.read_text().strip() != now[name]
        ]
    return []


def _against_lock(folder: Path) -> Iterator[str]:
    """Finds a run that stopped half way, stages that were run singly, and files that were edited afterwards."""
    hashes: dict[Path, str] = {}
    for name, stage in locked_stages(folder).items():
        for entry in filter(_is_result, [*stage.get("deps", ()), *stage.get("outs", ())]):
            if (path := folder / entry["path"]).is_file():
                if path not in hashes:
                    with path.open("rb") as file:
                        hashes[path] = hashlib.file_digest(file, _md5).hexdigest()
                if hashes[path] != entry.get("md5"):
                    yield f"{entry['path']} has changed since the stage {name} ran"


def _is_result(entry: dict[str, Any]) -> bool:
    path = Path(entry["path"])
    is_code = path.is_relative_to(paths.FINGERPRINTS / "code")
    return not is_code and path.parts[0] in (paths.CASES.parent.name, paths.AUDIT.parent.name)


def _md5() -> "hashlib._Hash":
    return hashlib.md5(usedforsecurity=False)
