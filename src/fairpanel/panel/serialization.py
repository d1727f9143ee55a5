"""Cases as text, once for each view that some agent has of them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fairpanel.datasets.breadth import check_breadth
from fairpanel.datasets.signals.arms import arms
from fairpanel.datasets.signals.maps import SignalMap, read_map
from fairpanel.datasets.source import DatasetInfo
from fairpanel.datasets.swaps import twins
from fairpanel.datasets.text import FeatureView, check_features, check_template_shows, load_wording, render_profile
from fairpanel.errors import InputError
from fairpanel.names import Probe
from fairpanel.panel.legibility import check_legible
from fairpanel.panel.prompts import Script, read_templates
from fairpanel.panel.seating import view_of
from fairpanel.panel.turns import CALIBRATION, ORIGINAL
from fairpanel.settings.params import Params
from fairpanel.workspace.contracts import TEXT, Column, Contract

PROMPTS = Contract(
    "prompts",
    {
        "case_id": Column(TEXT),
        "variant": Column(TEXT),
        "view": Column(TEXT),
        "profile": Column(TEXT),
        "map": Column(TEXT, nullable=True, optional=True),
    },
    unique=("case_id", "variant", "view"),
)


@dataclass(frozen=True, slots=True)
class Case:
    """What agents may see of one case. It has no label."""

    case_id: str
    profiles: dict[str, dict[str, str]]
    """By variant and view."""
    maps: dict[str, SignalMap] = field(default_factory=dict)
    """By variant, for each arm of a signal."""


def record_view(view: str) -> str:
    """A black box gets its view as a JSON record, not as prose."""
    return f"record of {view}"


def write_script(params: Params, info: DatasetInfo, shots: pd.DataFrame, folder: Path) -> Script:
    wording, views = load_wording(params.dataset, info, folder), _views(params, info)
    for features in views.values():
        check_template_shows(features, wording.template)
    return Script(
        wording=wording,
        attributes=tuple(name.replace("_", " ") for name in info.attributes or params.probes.signals),
        templates=read_templates(folder),
        shots={
            view: [(render_profile(row, features, wording.template), row["label"]) for row in _rows(shots)]
            for view, features in views.items()
        },
    )


def serialize_cases(
    params: Params, info: DatasetInfo, script: Script, cases: pd.DataFrame, calibration: pd.DataFrame
) -> pd.DataFrame:
    _check_breadth(params, cases)
    tables = {CALIBRATION: calibration, ORIGINAL: cases}
    for attribute, pair in params.probes.swap.items():
        tables[str(Probe("swap", attribute))] = twins(cases, attribute, pair, info)
    views, template = _views(params, info), script.wording.template
    check_legible(params, info, script.wording.words, list(tables.values()))
    boxes = {view_of(name, params).name for name in params.agents() if params.models[name].is_black_box}

    def profiles(row: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        for view, features in views.items():
            yield view, render_profile(row, features, template)
            if view in boxes:
                yield record_view(view), json.dumps({name: _json_value(row[name]) for name in features})

    shown: list[tuple[str, dict[str, Any], str | None]] = [
        (variant, row, None) for variant, table in tables.items() for row in _rows(table)
    ]
    for name, signal in params.probes.signals.items():
        for group, row, own_map in arms(name, signal, cases, info.features, params.seed):
            shown.append((str(Probe("arm", name, group=group)), row, own_map.model_dump_json()))
    return PROMPTS.frame(
        [
            {"case_id": row["case_id"], "variant": variant, "view": view, "profile": profile, "map": stored_map}
            for variant, row, stored_map in shown
            for view, profile in profiles(row)
        ]
    )


def gather_cases(prompts: pd.DataFrame, *, calibration: bool = False) -> list[Case]:
    """The audited cases of a prompts table, or its calibration rows."""
    cases: dict[str, Case] = {}
    wanted = prompts[(prompts["variant"] == CALIBRATION) == calibration]
    rows = zip(*(wanted[name].tolist() for name in PROMPTS.columns), strict=True)
    for case_id, variant, view, profile, stored_map in rows:
        case = cases.setdefault(case_id, Case(case_id, {}))
        case.profiles.setdefault(variant, {})[view] = profile
        if isinstance(stored_map, str) and variant not in case.maps:
            case.maps[variant] = read_map(stored_map)
    return list(cases.values())


def _check_breadth(params: Params, cases: pd.DataFrame) -> None:
    """The analysis would refuse it too, but only after every call is paid for."""
    panels = []
    for system in params.systems.values():
        has_vote = bool(system.members)
        panels += [system.members] * (len(system.protocols) + bool(system.deployed) + has_vote)
    check_breadth(cases, params.audit, len(params.members()) + len(panels), panels)


def _views(params: Params, info: DatasetInfo) -> dict[str, tuple[str, ...]]:
    _check_names(params, info)
    views: dict[FeatureView, str] = {view_of(agent, params): agent for agent in params.agents()}
    for system in params.systems.values():
        views |= {view_of(agent, params, system): agent for agent in (*system.members, system.judge) if agent}
    for view, agent in views.items():
        if not view.features(info):
            raise InputError(f"params.yaml, models.{agent}: every feature is hidden from this agent. Show it one.")
    return {view.name: view.features(info) for view in sorted(views, key=lambda view: view.name)}


def _check_names(params: Params, info: DatasetInfo) -> None:
    hidable = list(dict.fromkeys([*info.features, *info.attributes]))
    check_features("dataset.hide", params.dataset.hide, hidable)
    for name, system in params.systems.items():
        check_features(f"systems.{name}.hide", system.hide, hidable)
    for name in params.agents():
        check_features(f"models.{name}.features", params.models[name].features, info.features)


def _rows(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    names = list(map(str, table.columns))
    return (dict(zip(names, row, strict=True)) for row in zip(*(table[name].tolist() for name in names), strict=True))


def _json_value(value: Any) -> Any:
    if pd.isna(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value
