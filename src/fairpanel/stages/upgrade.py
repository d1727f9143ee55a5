"""Make a workspace that holds copies of the flows and tasks run the installed ones.

Each step can be repeated, an edit is kept elsewhere before its file goes, and the workspace's dvc.yaml is replaced
last. Until then every run is refused, so an upgrade that is cut short loses nothing and is finished by the next.
"""

import io
import re
import shutil
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from fairpanel.errors import InputError, RunError, file_errors
from fairpanel.settings.params import BaseParams
from fairpanel.stages.copies import FOLDERS, KEPT, LOCK, Copies, find_copies, module_of, read_text
from fairpanel.stages.pipelines import AUDIT, definition_of, pipeline_name, runs_copies
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_bytes, write_text
from fairpanel.workspace.template import template_files, template_folder

_PIPELINES = ("training/dvc.yaml", "dvc.yaml")
_OUTDATED_LINES = (
    (".gitignore", b"/data/raw/*", b"/data/raw/?*"),  # With a bare *, DVC misses the .dvc files in that folder.
    (".gitignore", b"!/reports/plots", b"!/reports/plots\n!/reports/summary.docx"),
    ("README.md", b"| `dvc.yaml`, `flows/`, `tasks/` | The stages. |", b"| `dvc.yaml` | The stages. |"),
)


def upgrade_workspace(params: BaseParams) -> list[str]:
    """Returns what the user must know, a line for each file. Prompts stay: new wording would be paid for again."""
    with file_errors(RunError, "Mend that, and run `fairpanel upgrade` again."):
        notes = _replace_copies(params) if runs_copies(paths.PIPELINE) else []
        LOCK.unlink(missing_ok=True)
    return notes


def _replace_copies(params: BaseParams) -> list[str]:
    if Path.cwd() == template_folder().resolve():
        raise InputError("dvc.yaml: these flows and tasks are fairpanel's own. Run `git restore dvc.yaml` instead.")
    pipeline = pipeline_name()
    copies = find_copies(pipeline, params)
    installed = template_files("local" if pipeline == AUDIT else pipeline.replace("_", "-"))
    notes = _remove_copies(copies)
    for name, old, new in _OUTDATED_LINES:
        _replace_line(Path(name), old, new)
    for name in _PIPELINES:
        if name in installed and Path(name).exists() and runs_copies(Path(name)):
            notes += _replace_pipeline(name, read_text(installed[name]), copies)
    return notes


def _remove_copies(copies: Copies) -> list[str]:
    notes = ["flows/ and tasks/: the copies of fairpanel's stages were removed. The installed stages run instead."]
    staying = (*copies.named, *copies.added)
    for name in copies.leaving:
        file = Path(name)
        if copies.is_edited(name):
            _keep(file, KEPT / name)
        if kept := sorted((KEPT / name).parent.glob(f"{file.name}*")):
            notes.append(f"{name}: you edited it. It is now {kept[-1].as_posix()}, and it no longer runs.")
        if file.name == "__init__.py" and any(Path(own).is_relative_to(file.parent) for own in staying):
            write_text("", file, private=False)
        else:
            file.unlink(missing_ok=True)
    for folder in filter(Path.is_dir, map(Path, FOLDERS)):
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        if not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()
    unusable = copies.unusable()
    for name in (*staying, *sorted(unusable - {*staying, *copies.leaving})):
        if name in unusable:
            fate = "It imports a copy that was removed, so it no longer runs."
        elif name in copies.named:
            fate = "params.yaml names it, so it still runs."
        else:
            fate = "It no longer runs in fairpanel's stages, unless a plugin of yours imports it."
        notes.append(f"{name}: it is yours, and stays where it is. {fate}")
    return notes


def _keep(file: Path, wanted: Path) -> Path:
    """Copy it there, or beside that place if something else is in the way."""
    content = file.read_bytes()
    places = (wanted.with_name(f"{wanted.name}.{number}") if number else wanted for number in count())
    place = next(place for place in places if not place.exists() or place.read_bytes() == content)
    write_bytes(content, place, private=False)
    return place


def _replace_line(file: Path, old: bytes, new: bytes) -> None:
    lines = file.read_bytes().splitlines(keepends=True) if file.is_file() else []
    if any(line.rstrip() == old for line in lines) and new not in b"".join(lines):
        lines = [line.replace(old, new) if line.rstrip() == old else line for line in lines]
        write_bytes(b"".join(lines), file, private=False)


def _replace_pipeline(name: str, installed: str, copies: Copies) -> list[str]:
    file, notes = Path(name), [f"{name}: its stages now run `fairpanel stage`."]
    if copies.is_edited(name):
        kept = _keep(file, (KEPT / name).with_suffix(".old.yaml"))  # DVC would run any file named dvc.yaml.
        notes.append(
            f"{name}: you edited it, and your version is now {kept.as_posix()}. Your own stages and the inputs that "
            "you added were carried over. Your other changes to fairpanel's stages no longer run."
        )
        installed, frozen = _merge(read_text(file), installed, copies)
        notes += [
            f"{name}, stage {stage}: it needs a copy that was removed, so it no longer runs. It is frozen, which keeps "
            f"its outputs. Mend it, then run `dvc unfreeze {name}:{stage}`."
            for stage in frozen
        ]
    write_text(installed, file, private=False)
    return notes


def _merge(own: str, installed: str, copies: Copies) -> tuple[str, list[str]]:
    """The installed pipeline with the user's additions, and the names of their stages that had to be frozen."""
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    theirs, merged = yaml.load(own), yaml.load(installed)
    ours, unusable, frozen = merged["stages"], copies.unusable(), []
    for name, entry in theirs["stages"].items():
        stage = definition_of(entry)
        if name in ours:
            _carry_over(stage, definition_of(ours[name]))
            theirs["stages"][name] = ours[name]
            continue
        if _needs_any(stage, unusable):
            stage["frozen"] = True
            frozen.append(name)
        if any(map(_is_old_fingerprint, deps := stage.get("deps") or ())):
            watched = [paths.FINGERPRINTS.as_posix() if _is_old_fingerprint(dep) else dep for dep in deps]
            stage["deps"] = list(dict.fromkeys(watched))
    merged.update(theirs)
    yaml.dump(merged, text := io.StringIO())
    return text.getvalue(), frozen


def _carry_over(old: dict[str, Any], new: dict[str, Any]) -> None:
    """What the user added to one of fairpanel's stages, and that does not rest on an edited flow."""
    for key in ("frozen", "always_changed", "desc", "meta"):
        if key in old:
            new[key] = old[key]
    for dep in old.get("deps") or ():
        is_replaced = _is_old_fingerprint(dep) or Path(dep).parts[0] in FOLDERS
        if not is_replaced and dep not in new.setdefault("deps", []):
            new["deps"].append(dep)
    # A bare key is of params.yaml, which the fingerprint covers.
    if of_other_files := [entry for entry in old.get("params") or () if isinstance(entry, dict)]:
        new["params"] = of_other_files


def _needs_any(stage: dict[str, Any], files: Collection[str]) -> bool:
    words = set(re.findall(r"[\w./]+", f"{stage.get('cmd')} {stage.get('deps')}"))
    return any(name in words or module_of(name) in words for name in files)


def _is_old_fingerprint(dep: str) -> bool:
    return paths.FINGERPRINTS in Path(dep).parents
