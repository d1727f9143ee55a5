"""The settings of a log's audit as a YAML file: a preset, the user's own, or the one that a saved audit leaves."""

import os
from collections.abc import Mapping
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from fairpanel.errors import InputError, check_known
from fairpanel.logs.arguments import ABOUT, FLAGS, LogSettings, as_arguments, scoped
from fairpanel.settings.audit import by_metric
from fairpanel.settings.base import several
from fairpanel.settings.loading import read_yaml
from fairpanel.tables.spelling import name_key

SETTINGS = "settings.yaml"
KEYS = (*LogSettings.model_fields, "redact")
PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.yaml"))}
_HEADING = f"# Saved by fairpanel. To repeat this audit: fairpanel audit FILE --settings {SETTINGS}\n"
_NAMES_BY_FLAG = {one.flag: name for name, one in FLAGS.items()}
_OF_COLUMNS = ("reference", "bands", "values")


def layered(given: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """The arguments over the file over the preset that they name, and what to call them in a message."""
    given = {name: value for name, value in given.items() if value is not None}
    settings, preset = given.pop("settings", None), given.pop("preset", None)
    if preset is not None:
        check_known(preset, PRESETS, f'--preset: there is no preset "{preset}".')
    files = [*([PRESETS[preset]] if preset else []), *([] if settings is None else [Path(settings).expanduser()])]
    arguments: dict[str, Any] = {}
    for layer in (*map(_read, files), given):
        arguments = _over(arguments, layer)
    return arguments, "audit" if settings is None else f"audit with {files[-1].name}"


def settings_text(arguments: Mapping[str, Any], folder: Path) -> str:
    """A joined file is named from the folder, so that the two can be moved together. A joined frame has no name."""
    saved = {name: arguments[name] for name in KEYS if arguments.get(name) is not None}
    if isinstance(join := saved.pop("join", None), str | PathLike):
        saved["join"] = os.path.relpath(Path(join).expanduser().resolve(), folder.resolve())
    saved |= {name: text for name, text in saved.pop("about", {}).items() if text is not None}
    writer, text = YAML(typ="safe", pure=True), StringIO()
    writer.representer.sort_base_mapping_type_on_output = False
    writer.width = 1000
    writer.dump(saved, text)
    return _HEADING + text.getvalue()


def is_saved(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(_HEADING.strip().encode())


def asks_for_redaction(folder: Path) -> bool:
    return is_saved(folder / SETTINGS) and read_yaml(folder / SETTINGS).get("redact") is True


def _read(path: Path) -> dict[str, Any]:
    """A key is a flag without its dashes, or the name of an argument."""
    if not path.is_file():
        raise InputError(
            f"--settings: there is no file {path}. Name a YAML file, such as the {SETTINGS} that --out saves."
        )
    flags: dict[str, Any] = {}
    for key, value in read_yaml(path).items():
        name = str(key).lstrip("-").replace("-", "_")
        name = _NAMES_BY_FLAG.get(f"--{name.replace('_', '-')}", name)
        check_known(name, (*KEYS, *ABOUT), f"{path.name}, {key}: this key is not known.")
        if name in flags:
            raise InputError(f"{path.name}, {key}: another key already says this. Keep one of the two.")
        kind = {"join": str, "about": dict, "redact": bool}.get(name, object)
        if value is not None and not isinstance(value, kind):
            wanted = {str: "text, in quotes", dict: "keys and values", bool: "true or false"}[kind]
            raise InputError(f"{path.name}, {key}: {value!r} cannot be used. Write {wanted}.")
        flags[name] = value
    if flags.get("join"):
        flags["join"] = path.parent / Path(flags["join"]).expanduser()
    return as_arguments(flags)


def _over(under: Mapping[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    """A setting replaces the one beneath it, column by column where it names columns. Words for missing add up."""
    merged = {**under, **layer}
    for name in under.keys() & layer.keys():
        if name == "missing":
            merged[name] = [*scoped(under[name]), *scoped(layer[name])]
        elif name == "tolerance" and isinstance(under[name], Mapping) != isinstance(layer[name], Mapping):
            merged[name] = by_metric(under[name]) | by_metric(layer[name])
        elif isinstance(under[name], Mapping) and isinstance(layer[name], Mapping):
            own = {name_key(str(key)) for key in layer[name]}
            merged[name] = _without(under[name], own) | dict(layer[name])
    if "group" in under and "group" in layer:
        kept = _attributes([*several(layer["group"]), *several(merged.get("probabilities"))])
        for name in _OF_COLUMNS:
            if isinstance(under.get(name), Mapping) and isinstance(merged[name], Mapping):
                merged[name] = _without(merged[name], _attributes(under["group"]) - kept)
    return merged


def _without(by_column: Mapping[Any, Any], keys: set[str]) -> dict[Any, Any]:
    return {column: one for column, one in by_column.items() if name_key(str(column)) not in keys}


def _attributes(groups: Any) -> set[str]:
    return {name_key(part) for name in map(str, several(groups)) for part in (name, *name.split("*"))}
