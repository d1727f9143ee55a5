"""Hashes of what DVC cannot watch by itself: library code, optional params, and files that params name."""

import hashlib
import json
import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from pathlib import Path

from fairpanel.errors import InputError
from fairpanel.settings.params import BaseParams
from fairpanel.workspace import paths

_PACKAGE = Path(__file__).parents[1]
_CODE = {
    "core": ("errors.py", "names.py", "phrases.py", "settings", "workspace"),
    "datasets": ("datasets", "tables"),
    "models": ("models",),
    "panel": ("panel",),
    "fairness": ("fairness",),
    "analysis": ("analysis",),
    "evidence": ("evidence",),
}
"""Every released dvc.yaml watches these names, so code that moves must stay under the name that covered it."""


def fingerprints(params: BaseParams) -> dict[str, str]:
    """By path under data/fingerprints."""
    code = {
        **{name: [_PACKAGE / part for part in parts] for name, parts in _CODE.items()},
        **{init.parent.name: [init.parent] for init in _PACKAGE.glob("studies/*/__init__.py")},
    }
    settings = params.model_dump(mode="json")
    settings |= {f"study.{key}": value for key, value in settings.get("study", {}).items()}
    return {
        **{f"code/{name}": _hash_files(parts) for name, parts in code.items()},
        **{f"params/{key}": hashlib.sha256(json.dumps(value).encode()).hexdigest() for key, value in settings.items()},
        "inputs": _hash_files(map(_input_file, params.input_files())),
        "published": _hash_files(_published_files(params.report.published)),
        "plugins": _hash_files(filter(None, map(_source_of, params.plugins()))),
    }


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
