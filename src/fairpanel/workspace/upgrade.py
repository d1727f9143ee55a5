"""Bring a workspace's flows, tasks and pipelines to the installed version, and leave every edit as it is.

A new file may need the new version of a file that it uses, so it waits while that one is edited and behind. The other
way round always works: a file of the template keeps every name that earlier releases' files use of it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Literal

from fairpanel.errors import InputError
from fairpanel.workspace import paths, template
from fairpanel.workspace.files import write_text
from fairpanel.workspace.running import sole_run
from fairpanel.workspace.template import is_prompt, is_stage_file, read_text, text_digest

_FIRST_RELEASE = Path(__file__).with_name("template-0.1.0.sha256")
"""Stands in for the template.lock that version 0.1.0 did not write. It names files by their place in the template."""

State = Literal["current", "added", "updated", "edited", "behind", "waiting"]


@dataclass(frozen=True)
class Outcome:
    name: str
    state: State
    """An `edited` file has not changed in the template since. One that is `behind` is edited, and has."""
    difference: str = ""
    """From an edited file to the installed version's."""


def upgrade_workspace() -> list[Outcome]:
    """Prompts are added where this version has new ones, and never changed: new wording would be paid for again."""
    folder = Path()
    files = _template_of(folder)
    with sole_run():
        return _upgrade(folder, files)


def _upgrade(folder: Path, files: Mapping[str, Path]) -> list[Outcome]:
    given = template.read_lock(folder) or _given_by_first_release(files)
    prompts = [name for name in files if is_prompt(name) and name not in given]
    stage_files = {name: read_text(source) for name, source in files.items() if is_stage_file(name)}

    outcomes = [_compare(folder, name, text, given.get(name)) for name, text in stage_files.items()]
    outcomes = _hold_back(outcomes, stage_files)
    outcomes += [Outcome(name, "current" if (folder / name).exists() else "added") for name in prompts]
    # What is used is written before what uses it, so that an upgrade that is cut short leaves a workspace that runs.
    for outcome in sorted(outcomes, key=lambda one: (one.name.endswith("dvc.yaml"), one.name.startswith("flows/"))):
        text = read_text(files[outcome.name])
        if outcome.state in ("added", "updated"):
            write_text(text, folder / outcome.name)
        if outcome.state in ("added", "updated", "current"):
            given[outcome.name] = text_digest(text)
    template.write_lock(given, folder)
    return sorted(outcomes, key=lambda outcome: outcome.name)


def _template_of(folder: Path) -> dict[str, Path]:
    """The preset is told by its stage files. dvc.yaml names it too, but may have been moved aside to be replaced."""
    if not (folder / paths.PARAMS).is_file() or not (folder / "flows").is_dir():
        raise InputError(f"{folder.resolve()}: it has no params.yaml with flows/ beside it. Run this in a workspace.")

    def present(files: Mapping[str, Path]) -> int:
        return sum((folder / name).is_file() for name in files if is_stage_file(name))

    return max(map(template.template_files, template.PRESETS), key=present)


def _given_by_first_release(files: Mapping[str, Path]) -> dict[str, str]:
    rows = (line.split() for line in read_text(_FIRST_RELEASE).splitlines())
    digests = {template.template_folder() / place: digest for digest, place in rows}
    return {name: digests[source] for name, source in files.items() if source in digests}


def _compare(folder: Path, name: str, new: str, given: str | None) -> Outcome:
    if not (folder / name).exists():
        return Outcome(name, "added")
    found = read_text(folder / name)
    if found == new:
        return Outcome(name, "current")
    if text_digest(found) == given:
        return Outcome(name, "updated")
    lines = unified_diff(found.splitlines(), new.splitlines(), f"{name} (yours)", f"{name} (installed)", lineterm="")
    return Outcome(name, "edited" if text_digest(new) == given else "behind", "\n".join(lines))


def _hold_back(outcomes: list[Outcome], texts: Mapping[str, str]) -> list[Outcome]:
    """A file that is missing is added all the same, since nothing runs without it."""
    held = {outcome.name for outcome in outcomes if outcome.state == "behind"}
    while users := {name for name in texts.keys() - held if any(_uses(texts[name], other) for other in held)}:
        held |= users
    return [Outcome(one.name, "waiting") if one.state == "updated" and one.name in held else one for one in outcomes]


def _uses(text: str, name: str) -> bool:
    """Whether the text imports that module, or runs it as a stage."""
    module = name.removesuffix(".py").replace("/", ".")
    return re.search(rf"(from|import|-m) {re.escape(module)}\b", text) is not None
