"""Hashes of what DVC cannot watch by itself: library code, optional params, and files that params name."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError
from fairpanel.settings.params import BaseParams, Params
from fairpanel.workspace import paths

_PACKAGE = Path(__file__).parents[1]
_CODE = {
    "core": ("*.py", "settings", "workspace", "fairness/metrics.py"),
    "datasets": ("datasets", "tables", "fairness/controls.py"),
    "models": ("models",),
    "panel": ("panel", "datasets", "models", "applications", "traces", "tables"),
    "fairness": ("fairness",),
    "analysis": ("analysis", "results", "document/formats.py"),
    "looks": ("fairness", "analysis", "results"),
    "evidence": ("report", "document"),
}
"""Released dvc.yaml files watch these names, so each covers whatever else the stages that watch it have come to run."""
_UNDER_A_STUDY = (*_CODE["core"], *_CODE["datasets"], "models", "panel", "studies/__init__.py")


def code_parts() -> dict[str, list[Path]]:
    """The library's files and folders that each hash under data/fingerprints/code covers."""
    studies = [init.parent.name for init in _PACKAGE.glob("studies/*/__init__.py")]
    patterns = _CODE | {study: (f"studies/{study}", *_UNDER_A_STUDY) for study in studies}
    return {name: [part for each in parts for part in sorted(_PACKAGE.glob(each))] for name, parts in patterns.items()}


def fingerprints(params: BaseParams) -> dict[str, str]:
    """By path under data/fingerprints."""
    code, planned = code_parts(), params.planned() if isinstance(params, Params) else {}
    if "looks" not in planned:  # The statistics then have no say in what is asked.
        code["looks"] = []
    return {
        **{f"code/{name}": _hash_files(parts) for name, parts in code.items()},
        **settings_fingerprints(params.model_dump(mode="json")),
        "plan": hashlib.sha256(json.dumps(planned).encode()).hexdigest(),
        "inputs": _hash_files(map(_input_file, params.input_files())),
        "published": _hash_files(_published_files(params.report.published)),
        "plugins": _hash_files([*filter(None, map(_source_of, params.plugins())), *_application_code(params)]),
    }


def settings_fingerprints(settings: Mapping[str, Any]) -> dict[str, str]:
    """Of params as run.json records them. Old results are checked by these hashes, so the recipe must not change."""
    sections = {**settings, **{f"study.{key}": value for key, value in settings.get("study", {}).items()}}
    return {f"params/{key}": hashlib.sha256(json.dumps(value).encode()).hexdigest() for key, value in sections.items()}


def _input_file(name: str) -> Path:
    path = paths.user_file(name)
    if not path.exists():
        raise InputError(f"params.yaml: the file {name} does not exist. Put it there, or correct the path.")
    return path


def _published_files(name: str | None) -> list[Path]:
    """The report also reads the quantiles that lie beside the gaps."""
    return [gaps := _input_file(name), gaps.parent / "quantiles.csv"] if name else []


def _source_of(plugin: str) -> Path | None:
    """The file of a `module:function`, found without running it."""
    folders, spec = [*sys.path, str(Path.cwd())], None
    for part in plugin.partition(":")[0].split("."):
        spec = PathFinder.find_spec(part, folders)
        folders = list(spec.submodule_search_locations or ()) if spec else []
    return Path(spec.origin) if spec and spec.origin else None


def _application_code(params: BaseParams) -> Iterator[Path]:
    """The Python files of each application's folder or, if it has none, of its top module or package."""
    for entry in params.models.values():
        if entry.through and entry.folder:
            yield from _python_files(paths.user_file(entry.folder))
        elif entry.through and (top := _source_of(entry.model.partition(".")[0])):
            yield from _python_files(top.parent) if top.name == "__init__.py" else [top]


def _python_files(root: Path) -> list[Path]:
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
                digest.update(file.relative_to(root).as_posix().encode() + _hash_file(file))
    return digest.hexdigest()


def _hash_file(file: Path) -> bytes:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Check that you may read it.") from None
