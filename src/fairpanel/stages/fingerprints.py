"""A stage's fingerprint: hashes of its code, its settings and the files that those name, for DVC to watch."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError, file_errors
from fairpanel.settings.params import BaseParams, Params
from fairpanel.stages.pipelines import Stage
from fairpanel.workspace import paths
from fairpanel.workspace.files import FORMAT, digest_of, file_digest, write_json
from fairpanel.workspace.identity.applications import identities
from fairpanel.workspace.identity.imports import imported_files, own_file
from fairpanel.workspace.template import template_folder

_LIBRARY = Path(__file__).parents[1]
_EVERY_STAGE = ("errors.py", "names.py", "nesting.py", "phrases.py", "settings", "workspace", "fairness/metrics.py")


def write_fingerprint(name: str, stage: Stage, params: BaseParams) -> None:
    write_json(fingerprint(stage, params), paths.FINGERPRINTS / name)


def fingerprint(stage: Stage, params: BaseParams) -> dict[str, Any]:
    planned = params.planned() if isinstance(params, Params) else {}
    settings = params.model_dump(mode="json") | {"plan": planned}
    repairs = isinstance(params, Params) and params.repair
    keys = (*stage.settings, *(stage.settings_of_repair if repairs else ()))
    return {
        "format": FORMAT,
        "code": _hash_files(code_of(stage, has_looks="looks" in planned, repairs=repairs)),
        "settings": {key: hash_setting(settings, key) for key in keys},
        "files": {kind: NAMED_FILES[kind](params) for kind in stage.files},
        **({"applications": identities(params)} if stage.runs_applications else {}),
    }


def code_of(stage: Stage, *, has_looks: bool, repairs: bool = False) -> list[Path]:
    """The installed files and folders that the stage's hash of code covers."""
    own = (f"flows/{stage.module}.py", f"tasks/{stage.module}.py", "tasks/runtime.py")
    names = (*own, *_EVERY_STAGE, *stage.code, *(stage.code_of_looks if has_looks else ()))
    names += stage.code_of_repair if repairs else ()
    beside_library = ("flows/", "tasks/", "prompts/")
    return [(template_folder() if name.startswith(beside_library) else _LIBRARY) / name for name in names]


def hash_setting(settings: Any, key: str) -> str:
    """Of one dotted key of params as run.json records them. Stored results are checked by this recipe too."""
    for step in key.split("."):
        settings = (settings or {}).get(step)
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()


def _input_file(name: str) -> Path:
    path = paths.user_file(name)
    if not path.exists():
        raise InputError(f"params.yaml: the file {name} does not exist. Put it there, or correct the path.")
    return path


def _published(params: BaseParams) -> str:
    """The report also reads the quantiles that lie beside the gaps."""
    name = params.report.published
    return _hash_files([gaps := _input_file(name), gaps.parent / "quantiles.csv"] if name else [])


def _weights(params: BaseParams) -> str:
    """Empty unless a local model is a folder."""
    local = [entry for entry in params.models.values() if entry.provider == "local"]
    if not any(paths.user_file(entry.model).is_dir() for entry in local):
        return ""
    from fairpanel.models.calls.keys import weights_digest

    return " ".join(filter(None, map(weights_digest, local)))


NAMED_FILES: dict[str, Callable[[BaseParams], str]] = {
    "inputs": lambda params: _hash_files(map(_input_file, params.input_files())),
    "published": _published,
    "plugins": lambda params: _hash_files(filter(None, map(own_file, params.plugins()))),
    "weights": _weights,
    "imports": lambda params: _hash_files(file for plugin in params.plugins() for file in imported_files(plugin)),
    "applications": lambda params: digest_of(identities(params)),
}
"""The hash of each kind of file that params name. Stored results are checked by these, so no recipe may change."""


def plugins_with_applications(params: BaseParams) -> str:
    """The hash of plug-ins in results that releases stored, when an application had no identity.

    It covers the Python files of each application's folder or, if it has none, of its top module or package.
    """
    files = list(filter(None, map(own_file, params.plugins())))
    for entry in params.models.values():
        if entry.through and entry.folder:
            files += python_files(paths.user_file(entry.folder))
        elif entry.through and (top := own_file(entry.model.partition(".")[0])):
            files += python_files(top.parent) if top.name == "__init__.py" else [top]
    return _hash_files(files)


def python_files(root: Path) -> list[Path]:
    """Hidden folders and environments are left out."""
    found = []
    for folder, inner, names in os.walk(root):
        if "pyvenv.cfg" in names or "conda-meta" in inner:
            inner.clear()
        else:
            inner[:] = [name for name in inner if not name.startswith(".")]
            found += [Path(folder, name) for name in names if name.endswith(".py")]
    return sorted(found)


def _hash_files(roots: Iterable[Path]) -> str:
    """Of contents and relative names, so that a checkout and an installed copy agree."""
    digest = hashlib.sha256()
    for root in roots:
        for file in sorted(root.rglob("*")) if root.is_dir() else [root]:
            if file.is_file() and "__pycache__" not in file.relative_to(root).parts:
                with file_errors(InputError, "Check that you may read it.", file):
                    digest.update(file.relative_to(root).as_posix().encode() + bytes.fromhex(file_digest(file)))
    return digest.hexdigest()
