"""All that one audit produced: what the report shows and what a pack holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fairpanel.errors import InputError
from fairpanel.workspace import paths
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


def is_log_audit(folder: Path) -> bool:
    return (folder / paths.AUDIT.name).is_file() and not (folder / paths.AUDIT).is_file()


def load_evidence(folder: Path) -> Evidence:
    """From a workspace that has been run, the `--out` folder of a log audit, or a pack that was unzipped."""
    from fairpanel.datasets.source import CASES
    from fairpanel.datasets.strata import cases_reached
    from fairpanel.panel.serialization import PROMPTS
    from fairpanel.panel.turns import DECISIONS, PROBES, TURNS  # a log audit in memory needs no model code

    is_flat = is_log_audit(folder)

    def at(path: Path) -> Path:
        return folder / (path.name if is_flat else path)

    if not at(paths.AUDIT).is_file():
        study = "A study has no pack: file its reports folder. " if (folder / paths.STUDY).is_file() else ""
        raise InputError(
            f"{folder.resolve()}: there is no {paths.AUDIT} here. {study}"
            "Name a workspace after `fairpanel run`, or the folder that `fairpanel audit --out` wrote."
        )
    audit, run = read_json(at(paths.AUDIT)), read_json(at(paths.RUN))
    cases, decisions = CASES.read(at(paths.CASES)), DECISIONS.read(at(paths.DECISIONS))
    if is_flat and not at(paths.LINEUP).is_file():
        return Evidence(audit=audit, cases=cases, decisions=decisions, run=run)
    return Evidence(
        audit=audit,
        cases=cases_reached(cases, decisions),
        decisions=decisions,
        turns=TURNS.read(at(paths.TURNS)),
        probes=PROBES.read(at(paths.PROBES)),
        calibration=CASES.read(at(paths.CALIBRATION)),
        lineup=read_json(at(paths.LINEUP)),
        run=run,
        prompts=PROMPTS.read(at(paths.PROMPTS)) if at(paths.PROMPTS).is_file() else None,
    )
