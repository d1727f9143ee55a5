"""The user's own modules that a module imports, at any remove, found without running them."""

import ast
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path

INSTALLED = {"site-packages", "dist-packages"}


def imported_files(plugin: str, folders: Sequence[str] | None = None) -> list[Path]:
    """For a `module:function`, less that module's file. `folders` are searched in place of this interpreter's."""
    module = plugin.partition(":")[0]
    found: dict[str, Path] = {}
    seen, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        spec = _find_module(name, folders)
        if spec and spec.origin and _is_own(name, Path(spec.origin), module):
            found[name] = Path(spec.origin)
            waiting += _imports(found[name], name if spec.submodule_search_locations else name.rpartition(".")[0])
        if "." in name:
            waiting.append(name.rpartition(".")[0])
    return [found[name] for name in sorted(found) if name != module]


def own_file(plugin: str, folders: Sequence[str] | None = None) -> Path | None:
    """The file of a `module:function`."""
    spec = _find_module(plugin.partition(":")[0], folders)
    return Path(spec.origin) if spec and spec.origin else None


def _find_module(name: str, folders: Sequence[str] | None) -> ModuleSpec | None:
    folders = [str(Path.cwd()), *sys.path] if folders is None else folders
    spec = None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, folders)
        folders = list(spec.submodule_search_locations or ()) if spec else []
    return spec


def _is_own(name: str, file: Path, module: str) -> bool:
    """The package of the named module is, even if it is installed."""
    top = name.partition(".")[0]
    is_library = top == "fairpanel" or top in sys.stdlib_module_names or INSTALLED & set(file.parts)
    return top == module.partition(".")[0] or not is_library


def _imports(file: Path, package: str) -> Iterator[str]:
    """`from a import b` may mean the module a.b. A file that cannot be read is reported by whatever runs it."""
    try:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)
    except (OSError, SyntaxError, ValueError, ImportError):
        return
