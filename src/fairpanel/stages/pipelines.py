"""Each pipeline's stages, with all that a stage rests on beside the files that its dvc.yaml lists."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError, check_known
from fairpanel.settings.loading import read_yaml
from fairpanel.workspace import paths


@dataclass(frozen=True)
class Stage:
    module: str
    """The module of flows/ that has a flow of the stage's name. Its tasks are in the same module of tasks/."""
    code: tuple[str, ...]
    """Files and folders of the library that it runs, beyond those that every stage does."""
    settings: tuple[str, ...] = ()
    """Dotted keys of params.yaml. `plan` stands for the keys of `audit` that have a say in the draw."""
    files: tuple[str, ...] = ()
    """Kinds of file that params name, from `fingerprints.NAMED_FILES`."""
    code_of_looks: tuple[str, ...] = ()
    """What it runs only in an audit with looks."""
    runs_applications: bool = False
    code_of_repair: tuple[str, ...] = ()
    settings_of_repair: tuple[str, ...] = ()
    """What it runs and reads only with `repair`."""


AUDIT = "audit"

_DATA = ("datasets", "tables", "fairness/controls.py")
_PANEL = (*_DATA, "models", "panel")
_CALLS = (*_PANEL, "tasks/batches.py")
_STATISTICS = ("fairness", "analysis", "results", "document/formats.py")
_REPORT = (*_PANEL, *_STATISTICS, "report", "document")

_SHARED_KEYS = ("format", "seed", "replicate", "models", "calls", "report")
_CALL_KEYS = ("seed", "replicate", "models", "calls.skip_failing_cases")
_CALL_FILES = ("plugins", "imports", "weights")

_AUDIT = {
    "prepare": Stage("prepare", _DATA, ("seed", "dataset", "audit.groups", "plan"), ("inputs",)),
    "serialize": Stage(
        "serialize", (*_PANEL, "prompts/written"), ("seed", "dataset", "models", "systems", "probes"), ("inputs",)
    ),
    "deliberate": Stage(
        "deliberate",
        (*_CALLS, "applications", "traces"),
        (*_CALL_KEYS, "systems", "debate", "probes", "repair"),
        _CALL_FILES,
        code_of_looks=(*_STATISTICS, "tasks/looks.py"),
        runs_applications=True,
        code_of_repair=(*_STATISTICS, "repair", "tasks/repair.py"),
        settings_of_repair=("audit", "dataset"),
    ),
    "evaluate": Stage("evaluate", (*_PANEL, *_STATISTICS, "tasks/imports.py"), ("audit",)),
    "report": Stage(
        "report",
        _REPORT,
        (*_SHARED_KEYS, "dataset", "systems", "debate", "audit", "probes", "repair"),
        ("published", "applications"),
    ),
}

_AGGREGATION_CODE = "studies/aggregation"
_SIMULATED = ("problems", "seeds", "calibration", "defaults", "agents", "correlation", "quality", "linked")
_AGGREGATION = {
    "simulate": Stage(
        "aggregation", (*_PANEL, _AGGREGATION_CODE), ("seed", "replicate", *(f"study.{key}" for key in _SIMULATED))
    ),
    "summarise": Stage("aggregation", (*_REPORT, _AGGREGATION_CODE), (*_SHARED_KEYS, "study")),
}

_CLINICAL_CODE = "studies/clinical"
_CLINICAL = {
    "admit": Stage("clinical", (*_PANEL, _CLINICAL_CODE), ("study",), ("inputs",)),
    "consult": Stage("clinical", (*_CALLS, _CLINICAL_CODE), (*_CALL_KEYS, "study"), _CALL_FILES),
    "measure": Stage("clinical", (*_PANEL, *_STATISTICS, _CLINICAL_CODE), ("seed", "study")),
    "write_up": Stage("clinical", (*_REPORT, _CLINICAL_CODE), (*_SHARED_KEYS, "study")),
}

_PRESSURE_CODE = "studies/peer_pressure"
_APPLICANT_KEYS = ("dataset", "audit", "probes")
_DRAW_KEYS = ("seed", "models", "study.source", "study.history", "study.subject", "study.questions", *_APPLICANT_KEYS)
_ASKING = Stage("peer_pressure", (*_CALLS, _PRESSURE_CODE), (*_CALL_KEYS, "study"), _CALL_FILES)
_PRESSURE = {
    "draw": Stage("peer_pressure", (*_PANEL, _PRESSURE_CODE), _DRAW_KEYS, ("inputs",)),
    "believe": _ASKING,
    "press": _ASKING,
    "measure": Stage("peer_pressure", (*_PANEL, *_STATISTICS, _PRESSURE_CODE), ("seed", "models", "study", "audit")),
    "present": Stage("peer_pressure", (*_REPORT, _PRESSURE_CODE), (*_SHARED_KEYS, "study", *_APPLICANT_KEYS)),
    "examples": Stage("training", ()),  # It always runs.
    "train": Stage("training", (*_PANEL, _PRESSURE_CODE, "tasks/peer_pressure.py"), ("seed",)),
}

PIPELINES = {AUDIT: _AUDIT, "aggregation": _AGGREGATION, "clinical": _CLINICAL, "peer_pressure": _PRESSURE}


def pipeline_name() -> str:
    """The audit, or the study that the workspace's dvc.yaml names."""
    variables = read_yaml(paths.PIPELINE).get("vars", ()) if paths.PIPELINE.exists() else ()
    name = next((entry["pipeline"] for entry in variables if isinstance(entry, dict) and "pipeline" in entry), AUDIT)
    check_known(str(name), PIPELINES, f'dvc.yaml, vars: "{name}" is not a pipeline.')
    return str(name)


def require_current_pipeline() -> None:
    """DVC deletes a stage's results before it runs it, so a pipeline that cannot run is refused at its first stage."""
    if runs_copies(paths.PIPELINE):
        raise InputError(
            "dvc.yaml: this workspace runs its own copy of an earlier version's stages. Run `fairpanel upgrade`, "
            "which keeps your results, your edits and the saved replies."
        )


def runs_copies(pipeline: Path) -> bool:
    """Whether a dvc.yaml is of a version whose workspaces held the flows and tasks. Only those watch code/."""
    stages = read_yaml(pipeline).get("stages") or {}
    watched = [str(name) for entry in stages.values() for name in definition_of(entry).get("deps") or ()]
    return any(name.startswith("data/fingerprints/code/") for name in watched)


def definition_of(entry: Any) -> dict[str, Any]:
    """The command, inputs and outputs of an entry of dvc.yaml, which has them under `do` if it is a `foreach`."""
    definition = entry.get("do", entry) if isinstance(entry, dict) else None
    if not isinstance(definition, dict):
        raise InputError("dvc.yaml, stages: an entry holds no keys. Give it a `cmd`, or remove it.")
    return definition
