"""Whether a workspace's results still answer to its settings, prompts and data."""

import hashlib
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError
from fairpanel.packs.differences import differing
from fairpanel.report.lineage import locked_stages, prompt_files
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from fairpanel.workspace.fingerprints import fingerprints, settings_fingerprints
from fairpanel.workspace.template import read_lock

_USER_FILES = {"inputs": "the data file", "plugins": "a plug-in's code", "published": "the file of published gaps"}


def stale_reasons(folder: Path) -> list[str]:
    """What has changed since the results were made. New library code does not count: it changes no past reply."""
    if not (folder / paths.PARAMS).is_file():
        return []
    params = load_params(folder / paths.PARAMS, Params)
    run = read_json(folder / paths.RUN) if (folder / paths.RUN).is_file() else None
    reasons = [*_changed_settings(run["params"], params), *_changed_prompts(run, folder)] if run else []
    reasons += _changed_user_files(folder, params)
    return reasons or list(dict.fromkeys(_against_lock(folder, run["params"] if run else {})))


def _changed_settings(recorded: dict[str, Any], params: Params) -> Iterator[str]:
    now = params.model_dump(mode="json")
    chosen = params.model_dump(mode="json", exclude_defaults=True)
    for place, _, _ in differing(_with_defaults(recorded, now, chosen), now):
        yield f"{place} has changed in params.yaml"


def _with_defaults(recorded: Any, now: Any, chosen: Any) -> Any:
    """The recorded settings, with each key that their version did not know and that is still at its default."""
    if isinstance(recorded, dict) and isinstance(now, dict):
        chosen = chosen or {}
        defaults = {key: value for key, value in now.items() if key not in chosen}
        return defaults | {key: _with_defaults(recorded[key], now.get(key), chosen.get(key)) for key in recorded}
    if isinstance(recorded, list) and isinstance(now, list) and len(recorded) == len(now):
        return list(map(_with_defaults, recorded, now, chosen or [None] * len(now)))
    return recorded


def _changed_prompts(run: dict[str, Any], folder: Path) -> Iterator[str]:
    """A file that `fairpanel upgrade` has added since is no change, until it is edited."""
    then = {prompt["path"]: prompt["sha256"] for prompt in run["lineage"]["prompts"]}
    now = {prompt["path"]: prompt["sha256"] for prompt in prompt_files(folder)}
    given = read_lock(folder)
    for name in sorted(then | now):
        if now.get(name) != then.get(name, given.get(name)):
            yield f"{name} has changed"


def _changed_user_files(folder: Path, params: Params) -> list[str]:
    with chdir(folder), suppress(InputError):  # a colleague who pulled the results may not have the raw data
        now = fingerprints(params)
        return [
            f"{what} has changed"
            for name, what in _USER_FILES.items()
            if (saved := paths.FINGERPRINTS / name).is_file() and saved.read_text().strip() != now[name]
        ]
    return []


def _against_lock(folder: Path, recorded: dict[str, Any]) -> Iterator[str]:
    """Finds a run that stopped half way, stages that were run singly, and files that were edited afterwards.

    A version with a new optional key writes other hashes for the same settings, so the recorded ones count too.
    """
    as_recorded = {
        folder / paths.FINGERPRINTS / name: hashlib.md5(f"{digest}\n".encode(), usedforsecurity=False).hexdigest()
        for name, digest in settings_fingerprints(recorded).items()
    }
    hashes: dict[Path, str] = {}
    for name, stage in locked_stages(folder).items():
        for entry in filter(_is_result, [*stage.get("deps", ()), *stage.get("outs", ())]):
            if (path := folder / entry["path"]).is_file():
                if path not in hashes:
                    with path.open("rb") as file:
                        hashes[path] = hashlib.file_digest(file, _md5).hexdigest()
                if entry.get("md5") not in (hashes[path], as_recorded.get(path, "")):
                    yield f"{entry['path']} has changed since the stage {name} ran"


def _is_result(entry: dict[str, Any]) -> bool:
    path = Path(entry["path"])
    is_code = path.is_relative_to(paths.FINGERPRINTS / "code")
    return not is_code and path.parts[0] in (paths.CASES.parent.name, paths.AUDIT.parent.name)


def _md5() -> "hashlib._Hash":
    return hashlib.md5(usedforsecurity=False)
