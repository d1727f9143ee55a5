"""All that one audit produced: what the report shows and what a pack holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fairpanel.errors import InputError
from fairpanel.workspace import paths
from fairpanel.workspace.contracts import Contract
from fairpanel.workspace.files import read_json


@dataclass(frozen=True, eq=False)
class Evidence:
    audit: Mapping[str, Any]
    cases: pd.DataFrame
    """Without those of the looks that the run never came to."""
    decisions: pd.DataFrame
    turns: pd.DataFrame | None = None
    """None for a log audit, as are the probes, the calibration rows and the lineup."""
    probes: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    lineup: dict[str, Any] | None = None
    run: dict[str, Any] = field(default_factory=dict)
    """run.json: how the decisions came about."""
    prompts: pd.DataFrame | None = None
    """Each case and twin as the agents were shown it. No figure needs it, and redacted evidence has none."""

    @property
    def is_redacted(self) -> bool:
        """Whether `report.privacy.redaction` made it, and its amounts have thus lost their origin."""
        return bool(self.run.get("redacted"))


def is_flat(folder: Path) -> bool:
    """Whether the evidence lies in the folder itself, as a log audit's and an unzipped pack's does."""
    return (folder / paths.AUDIT.name).is_file() and not (folder / paths.AUDIT).is_file()


def place_in(folder: Path, path: Path) -> Path:
    """Where this folder keeps the file that a workspace has at `path`."""
    return folder / (path.name if is_flat(folder) else path)


def load_evidence(folder: Path) -> Evidence:
    """From a workspace that has been run, the `--out` folder of a log audit, or a pack that was unzipped."""
    at = partial(place_in, folder)
    if not at(paths.AUDIT).is_file():
        study = "A study has no pack: file its reports folder. " if (folder / paths.STUDY).is_file() else ""
        raise InputError(
            f"{folder.resolve()}: there is no {paths.AUDIT} here. {study}"
            "Name a workspace after `fairpanel run`, or the folder that `fairpanel audit --out` wrote."
        )
    return read_evidence(
        lambda path: read_json(at(path)),
        lambda contract, path: contract.read(at(path)),
        has_prompts=at(paths.PROMPTS).is_file(),
    )


def read_evidence(
    json: Callable[[Path], dict[str, Any]], table: Callable[[Contract, Path], pd.DataFrame], *, has_prompts: bool
) -> Evidence:
    """From a folder or a pack. Each of the two readers is given a file's path in a workspace."""
    from fairpanel.datasets.source import CASES
    from fairpanel.datasets.strata import cases_reached
    from fairpanel.panel.serialization import PROMPTS
    from fairpanel.panel.turns import DECISIONS, PROBES, TURNS  # a log audit in memory needs no model code

    run, cases, decisions = json(paths.RUN), table(CASES, paths.CASES), table(DECISIONS, paths.DECISIONS)
    evidence = Evidence(json(paths.AUDIT), cases_reached(cases, decisions), decisions, run=run)
    if run.get("kind") == "log":
        return evidence
    return replace(
        evidence,
        turns=table(TURNS, paths.TURNS),
        probes=table(PROBES, paths.PROBES),
        calibration=table(CASES, paths.CALIBRATION),
        lineup=json(paths.LINEUP),
        prompts=table(PROMPTS, paths.PROMPTS) if has_prompts else None,
    )
