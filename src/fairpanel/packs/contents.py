"""Format 1 of a pack: which files it holds, and what its manifest says. docs/formats.md describes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError

from fairpanel.datasets.source import CASES, LOOK
from fairpanel.errors import InputError
from fairpanel.nesting import parse_json
from fairpanel.packs.archive import MAX_MEGABYTES, read_archive, read_parquet
from fairpanel.panel.turns import DECISIONS, PROBES, TURNS
from fairpanel.results.evidence import Evidence, read_evidence
from fairpanel.workspace import paths
from fairpanel.workspace.contracts import Contract
from fairpanel.workspace.files import file_digest

FORMAT = 1
MANIFEST, README, SETTINGS = "manifest.json", "README.txt", "settings.json"
AUDIT, RUN, LINEUP = "audit.json", "run.json", "lineup.json"
TABLES: dict[str, Contract] = {
    "cases": CASES,
    "decisions": DECISIONS,
    "turns": TURNS,
    "probes": PROBES,
    "calibration": CASES,
}
"""By the field of Evidence. Each is stored as `<field>.parquet`."""
AS_SHOWN = (paths.SHOTS, paths.PROMPTS, paths.WORDING)
"""What the agents were shown. No figure needs these, and they hold rows, so a redacted pack has none."""


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    format: int = FORMAT
    method: int
    """The version of the statistical method behind audit.json."""
    redacted: bool
    software: dict[str, str]
    """What wrote the pack. It decides how exactly wording and layout can be checked."""
    tolerance: dict[str, float]
    """For the reader. A verifier applies its own, so that a pack cannot ask for leniency."""
    files: dict[str, str]
    """The SHA-256 of every other file."""


@dataclass(frozen=True, eq=False)
class Pack:
    path: Path
    digest: str
    """The SHA-256 of the zip file."""
    manifest: Manifest
    files: Mapping[str, bytes]
    max_megabytes: int = MAX_MEGABYTES

    def evidence(self) -> Evidence:
        return read_evidence(
            lambda path: self.json(path.name),
            lambda contract, path: self.table(contract, path.stem),
            has_prompts=paths.PROMPTS.name in self.files,
        )

    def json(self, name: str) -> dict[str, Any]:
        return _parse_json(self._content(name), f"{self.path}, {name}")

    def table(self, contract: Contract, name: str) -> pd.DataFrame:
        place = f"{self.path}, {name}.parquet"
        table = contract.check(read_parquet(self._content(f"{name}.parquet"), place, self.max_megabytes), place)
        looks = table.get(LOOK) if name == paths.CASES.stem else None
        if looks is not None and (looks.hasnans or not pd.api.types.is_integer_dtype(looks)):
            raise InputError(f'{place}: "{LOOK}" must number each look. Ask for the original pack.')
        return table

    def _content(self, name: str) -> bytes:
        if name not in self.files:
            raise InputError(f"{self.path}: it lacks {name}. Ask for the whole pack.")
        return self.files[name]


def open_pack(path: Path, max_megabytes: int = MAX_MEGABYTES) -> Pack:
    files = read_archive(path, max_megabytes)
    if MANIFEST not in files:
        raise InputError(f"{path}: it has no {MANIFEST}, so it is not a pack. Write one with `fairpanel pack`.")
    fields = _parse_json(files.pop(MANIFEST), f"{path}, {MANIFEST}")
    if isinstance(found := fields.get("format"), int) and found > FORMAT:
        raise InputError(f"{path}: pack format {found} is newer than this version reads ({FORMAT}). Upgrade fairpanel.")
    try:
        manifest = Manifest.model_validate({"format": None} | fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{path}, {MANIFEST}, {place}: {first['msg']}. Ask for the original pack.") from None
    return Pack(path, file_digest(path), manifest, files, max_megabytes)


def is_part_of_format(name: str) -> bool:
    written = (*AS_SHOWN, *paths.REPORT_FORMS, paths.CASES_PAGE)
    named = (README, SETTINGS, AUDIT, RUN, LINEUP, *(path.name for path in written))
    folders = (f"{paths.PROMPT_FILES.name}/", f"{paths.TABLES.name}/")
    return name in named or name.removesuffix(".parquet") in TABLES or name.startswith(folders)


def settings_of(run: Mapping[str, Any]) -> dict[str, Any]:
    """params.yaml with its defaults and without its secrets, or the options of a log audit."""
    return dict(run["params"] or {"format": 1, **run["log"]["options"]})


def _parse_json(content: bytes, place: str) -> dict[str, Any]:
    try:
        data = parse_json(content, object_pairs_hook=_each_key_once, parse_constant=_no_constant)
    except ValueError as error:
        raise InputError(f"{place}: this is not valid JSON ({error}). Ask for the original pack.") from None
    if not isinstance(data, dict):
        raise InputError(f"{place}: it holds no keys. Ask for the original pack.")
    return data


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a key given twice, a person would read one value and a program the other."""
    if len(data := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return data


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")
