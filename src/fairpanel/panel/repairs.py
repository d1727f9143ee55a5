"""A system under a candidate repair: its params, its lineup, and the names that its turns are stored under."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from fairpanel.names import DEPLOYED, DeciderName, Half, RepairKind, RepairRun
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.turns import CALIBRATION
from fairpanel.settings.params import Params
from fairpanel.settings.systems import SystemSettings

MOST_CANDIDATES = 6
MOST_TIMES_THE_AUDIT = 3
"""The calls of all searches together, in those of the audit."""


def changeable(lineup: Lineup) -> list[str]:
    """The panels, and the applications. What any other black box does with a case cannot be changed from outside."""
    return [*lineup.designs, *(decider for decider, name in lineup.deployed.items() if name in lineup.applications)]


def candidate_name(kind: RepairKind, agent: str | None) -> str:
    return f"{kind}-{agent}" if agent else "instruct_all" if kind == "instruct" else kind


def changed_params(params: Params, decider: str, changes: Mapping[str, Any]) -> Params:
    """Params that hold this decider alone, once these dotted keys are set."""
    name, models = DeciderName.parse(decider), dict(params.models)
    fields = params.systems[name.system].model_dump()
    for place, value in changes.items():
        section, _, rest = place.partition(".")
        entry, _, key = rest.rpartition(".")
        if section == "models":
            models[entry] = models[entry].model_copy(update={key: tuple(value) if key == "features" else value})
        else:
            fields[key] = value
    system = SystemSettings.model_validate(fields)
    if name.protocol == DEPLOYED:
        system = SystemSettings(deployed=system.deployed)
    else:
        own = tuple(protocol for protocol in system.protocols if protocol.label == name.protocol)
        judge = system.judge if own[0].rule == "judge" else None
        system = system.model_copy(update={"protocols": own, "judge": judge, "deployed": None})
    probes = params.probes.model_copy(update=dict.fromkeys(("swap_by_agent", "rotate_seats", "drafts"), False))
    return params.model_copy(update={"systems": {name.system: system}, "models": models, "probes": probes})


def lone_lineup(changed: Params) -> Lineup:
    """A repair is judged on the system's own decisions, so no member is asked alone."""
    return plan_lineup(changed).model_copy(update={"members": (), "votes": {}, "warnings": ()})


def under_repair(turns: pa.Table, system: str, half: Half, candidate: str) -> pa.Table:
    """A lone lineup's turns, named so that they can stand beside the audit's."""
    variants, deciders = turns["variant"].to_pylist(), turns["decider"].to_pylist()
    names = {
        "variant": [str(RepairRun(half, candidate, variant)) for variant in variants],
        "decider": [
            f"{system}/{decider}" if variant == CALIBRATION else decider
            for variant, decider in zip(variants, deciders, strict=True)
        ],
    }
    for name, values in names.items():
        field = turns.schema.field(name)
        turns = turns.set_column(turns.schema.get_field_index(name), field, pa.array(values, field.type))
    return turns


def owner_and_decider(stored: str, variant: str) -> tuple[str, str]:
    """Undoes `under_repair`, which names a calibration turn by its system and its agent."""
    system, _, agent = stored.rpartition("/")
    return (system, agent) if variant == CALIBRATION else (stored, stored)


def real_turns(turns: pd.DataFrame) -> pd.DataFrame:
    return turns[~turns["variant"].isin([variant for variant in turns["variant"].unique() if RepairRun.parse(variant)])]


def turns_under(turns: pd.DataFrame, system: str, half: Half, candidate: str) -> pd.DataFrame:
    """The stored turns of one candidate on one half, under their plain variants."""
    runs = {variant: run for variant in turns["variant"].unique() if (run := RepairRun.parse(variant))}
    plain = {variant: run.variant for variant, run in runs.items() if (run.half, run.candidate) == (half, candidate)}
    own = turns[turns["variant"].isin(plain)]
    own = own[(own["decider"] == system) | own["decider"].str.startswith(f"{system}/")]
    return own.assign(variant=own["variant"].astype("str").map(plain).astype("str"))


def failed_cases(turns: pd.DataFrame, system: str) -> set[str]:
    return set(turns.loc[(turns["decider"] == system) & (turns["failure"] == "failed"), "case_id"])


def breaking_point(cases: int, margin: float) -> int:
    """A candidate has broken the system once it fails anew on so many of the half. Fewer count as non-decisions."""
    return max(1, math.ceil(margin * cases / 2))
