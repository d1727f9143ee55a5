"""Check that the lineup follows from the settings, and every decision from the stored replies."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from fairpanel.errors import CheckError, InputError
from fairpanel.models.providers.black_boxes import OUTCOME
from fairpanel.models.wires import EMBEDDINGS
from fairpanel.names import DeciderName
from fairpanel.packs.contents import LINEUP, Pack
from fairpanel.packs.differences import ABSENT, PackCheck, differing, shown
from fairpanel.packs.notices import cut_notices, reader_notices
from fairpanel.panel.calibration import fit_lineup
from fairpanel.panel.consensus import decide
from fairpanel.panel.lineup import Lineup, refuse_newer_lineup
from fairpanel.panel.reading import POINTS
from fairpanel.panel.repairs import (
    breaking_point,
    candidate_name,
    changed_params,
    failed_cases,
    lone_lineup,
    real_turns,
    turns_under,
)
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.turns import CALIBRATION, ORIGINAL, PROBES, TURNS
from fairpanel.report.privacy.redaction import TEXT_COLUMNS
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence
from fairpanel.settings.params import Params
from fairpanel.settings.systems import ProtocolSettings

_PLACE = ["case_id", "variant", "decider"]
_OUTCOME = [name for name in PROBES.columns if name not in _PLACE]
_NO_TURNS = "A log holds no replies, so its decisions are taken as given."


def check_lineup(evidence: Evidence, *, reread: bool) -> PackCheck:
    if evidence.lineup is None or evidence.turns is None or evidence.calibration is None:
        return PackCheck("lineup", "")
    asked = Params.model_validate(evidence.run["params"] | {"calls": {}})
    params, own_parts = _without_plugins(asked)
    rows = _calibration_rows(evidence.turns, reread=reread)
    stored = Lineup.model_validate(evidence.lineup)
    planned = plan_lineup(params).model_copy(update={"reader": stored.reader})
    today, _ = fit_lineup(planned, rows, evidence.calibration)
    due, _ = fit_lineup(planned.model_copy(update={"cut_rule": stored.cut_rule}), rows, evidence.calibration)
    differences = [
        f"lineup.json, {place}: it is {shown(found)}, but the settings and the calibration rows give {shown(wanted)}."
        for place, found, wanted in differing(_as_run(stored, own_parts), _as_run(due, own_parts))
    ]
    differences += _unlike_repairs(asked, stored, evidence.turns, evidence.calibration, reread=reread)
    unchecked = [
        f"The {' and '.join(parts)} of {decider} came from the user's own code, which is not run here. "
        "Its record in lineup.json is replayed as it stands."
        for decider, parts in own_parts.items()
    ]
    notices = cut_notices(real_turns(evidence.turns), due, today)
    return PackCheck(
        "lineup", "seats, rules, cuts and weights follow from the settings", differences, unchecked, notices
    )


def check_replay(evidence: Evidence, *, reread: bool) -> PackCheck:
    turns = evidence.turns
    if evidence.lineup is None or turns is None or evidence.probes is None:
        return PackCheck("replay", "", list(_unlike_outcomes(evidence)), unchecked=[_NO_TURNS])
    if not reread and turns[list(TEXT_COLUMNS)].notna().any(axis=None):
        return PackCheck("replay", "", ["manifest.json says that the pack is redacted, but turns.parquet holds text."])
    lineup = Lineup.model_validate(evidence.lineup)
    try:
        replayed = decide(turns if reread else _restated(turns), lineup)
    except CheckError as error:
        return PackCheck("replay", "", [f"turns.parquet: {error}"])
    stored = pd.concat([evidence.decisions.assign(variant=ORIGINAL), evidence.probes], ignore_index=True)
    differences = [*_unlike(stored, replayed), *_unheard(evidence.cases, turns), *_split_calls(turns)]
    unchecked = [] if reread else ["Replies are redacted, so the answer read from each one is taken as given."]
    replies = (turns["kind"] != "inner").sum()
    summary = f"{replies:,} replies give all {len(stored):,} decisions, under reader {lineup.reader}"
    notices = reader_notices(real_turns(turns), lineup, redacted=not reread)
    return PackCheck("replay", summary, differences, unchecked, notices)


def refuse_newer(pack: Pack) -> None:
    """A lineup from a later release cannot be replayed, which is no sign of tampering."""
    try:
        lineup = pack.json(LINEUP)
    except InputError:
        return  # A log has no lineup, and the checks name one that is missing or damaged.
    refuse_newer_lineup(lineup, str(pack.path))


def _calibration_rows(turns: pd.DataFrame, *, reread: bool) -> pa.Table:
    trial = turns[turns["variant"] == CALIBRATION]
    return pa.Table.from_pandas(trial if reread else _restated(trial), schema=TURNS.arrow, preserve_index=False)


def _unlike_repairs(
    params: Params, stored: Lineup, turns: pd.DataFrame, calibration: pd.DataFrame, *, reread: bool
) -> Iterator[str]:
    """Each candidate was run as its lines of params say, and is passed over as broken only if its turns show that."""
    if not stored.repairs:
        return
    if not params.repair:
        yield "lineup.json, repairs: it lists a search for a repair, which the settings do not ask for."
    most = breaking_point(turns.loc[turns["variant"] == ORIGINAL, "case_id"].nunique(), params.audit.margin)
    real, searches = real_turns(turns), stored.repairs.values()
    audited, spent = real["key"].nunique(), sum(search.calls for search in searches)
    if any(search.audit_calls != audited for search in searches) or audited + spent != turns["key"].nunique():
        yield "lineup.json, repairs: its counts of calls are not those of turns.parquet."
    for system, search in stored.repairs.items():
        excused = failed_cases(real, system)
        for tried in search.tried:
            own = turns_under(turns, system, "choosing", tried.candidate.name)
            changed, own_parts = _without_plugins(changed_params(params, system, tried.candidate.params))
            planned = lone_lineup(changed).model_copy(update={"reader": stored.reader, "cut_rule": stored.cut_rule})
            due, _ = fit_lineup(planned, _calibration_rows(own, reread=reread), calibration)
            found = _as_run(tried.lineup, own_parts) | {"broke": tried.broke, "name": tried.candidate.name}
            wanted = _as_run(due, own_parts) | {"broke": len(failed_cases(own, system) - excused) >= most}
            wanted["name"] = candidate_name(tried.candidate.kind, tried.candidate.agent)
            for place, one, other in differing(found, wanted):
                cause = f"it is {shown(one)}, but its settings and turns give {shown(other)}"
                yield f"lineup.json, the repair {tried.candidate.name} of {system}, {place}: {cause}."


def _restated(turns: pd.DataFrame) -> pd.DataFrame:
    """Redacted turns, each with the plainest reply that reads as its stored answer."""

    def reply(kind: str, decision: Any, probability: float, outcome: Any) -> str:
        if isinstance(outcome, str):
            return OUTCOME + json.dumps(outcome)
        if math.isnan(probability):
            return "" if decision is pd.NA else f"class: {decision}"
        if kind == "ballot":
            points = round(POINTS * probability)
            return f"points_true: {points}\npoints_false: {POINTS - points}"
        return f"class: {decision}\nprobability: {probability!r}"

    columns = (turns[name].tolist() for name in ("kind", "decision", "probability", "outcome"))
    return turns.assign(text=pd.Series(map(reply, *columns), turns.index, dtype="str"))


def _without_plugins(params: Params) -> tuple[Params, dict[str, list[str]]]:
    """Nothing that a pack names is imported. A built-in stands in for each `module:function`, and is not compared."""
    own_parts: dict[str, list[str]] = {}

    def built_in(system: str, protocol: ProtocolSettings) -> ProtocolSettings:
        stand_ins = {"paradigm": "memory", "rule": "consensus"}
        if parts := [part for part in stand_ins if ":" in getattr(protocol, part)]:
            own_parts[str(DeciderName(system, protocol.label))] = parts
        return protocol.model_copy(update={"name": protocol.label} | {part: stand_ins[part] for part in parts})

    systems = {
        name: system.model_copy(update={"protocols": tuple(built_in(name, one) for one in system.protocols)})
        for name, system in params.systems.items()
    }
    return params.model_copy(update={"systems": systems}), own_parts


def _as_run(lineup: Lineup, own_parts: Mapping[str, list[str]]) -> dict[str, Any]:
    """The lineup with each alias written out. The replay itself shows whether the extra drafts are there."""
    apart = {"warnings", "repairs", "unsearched"}
    data = lineup.model_dump(mode="json", exclude={"designs": {"__all__": {"extra_drafts"}}})
    data = {key: value for key, value in data.items() if key not in apart}
    for alias, same in data.pop("aliases").items():
        kind = "designs" if same in data["designs"] else "votes"
        data[kind][alias] = data[kind].get(same, ABSENT)
    for decider, parts in own_parts.items():
        unknown = {"schedule" if part == "paradigm" else part: None for part in parts}
        data["designs"][decider] = data["designs"].get(decider, {}) | unknown
    return data


def _unlike(stored: pd.DataFrame, replayed: pd.DataFrame) -> Iterator[str]:
    both = stored.merge(replayed, how="outer", on=_PLACE, suffixes=("", "_due"), indicator="side")
    unlike = {name: _differ(both[name], both[f"{name}_due"]) for name in _OUTCOME}
    wrong = pd.DataFrame(unlike).any(axis=1) | (both["side"] != "both")
    for number, row in zip(both.index[wrong], pa.Table.from_pandas(both[wrong]).to_pylist(), strict=True):
        file, variant = ("decisions", "") if row["variant"] == ORIGINAL else ("probes", f" ({row['variant']})")
        causes = {
            "left_only": "it is stored, but has no replies behind it",
            "right_only": "it has replies, but its row is missing",
            "both": "; ".join(
                f"{name} is stored as {shown(row[name])}, but the replies give {shown(row[f'{name}_due'])}"
                for name in _OUTCOME
                if unlike[name][number]
            ),
        }
        yield f'{file}.parquet, case "{row["case_id"]}"{variant}, {row["decider"]}: {causes[row["side"]]}.'


def _unlike_outcomes(log: Evidence) -> Iterator[str]:
    """A log's decision is favourable for the best of its ordered outcomes, and for no other."""
    design = AuditDesign.model_validate(log.audit["design"])
    rows = log.decisions[log.decisions["outcome"].notna()]
    due = rows["outcome"].map({one: (one == design.outcomes[0]) == design.favourable for one in design.outcomes})
    for row in rows[_differ(rows["decision"], due.astype("boolean"))].itertuples():
        yield f'decisions.parquet, case "{row.case_id}", {row.decider}: its decision does not follow from its outcome.'


def _differ(first: pd.Series, second: pd.Series) -> pd.Series:
    return (first.isna() != second.isna()) | (first.notna() & second.notna() & (first != second)).fillna(False)


def _unheard(cases: pd.DataFrame, turns: pd.DataFrame) -> Iterator[str]:
    heard = set(turns.loc[turns["variant"] == ORIGINAL, "case_id"].unique())
    listed = set(cases["case_id"])
    yield from (f'cases.parquet: case "{case}" has no replies.' for case in sorted(listed - heard))
    yield from (f'cases.parquet: case "{case}" has replies, but is missing.' for case in sorted(heard - listed))


def _split_calls(turns: pd.DataFrame) -> Iterator[str]:
    """Systems share calls, as do applications whatever they call the agent, and one call has one reply."""
    keyed = turns[turns["key"].notna()]
    calls = keyed[["key", "case_id", "agent", "text"]].assign(entry=keyed["agent"].mask(keyed["kind"] == "inner", ""))
    calls = calls.assign(own=keyed["case_id"].mask(keyed["wire"].isin([EMBEDDINGS.name]), ""))  # Cases share these.
    calls = calls.drop_duplicates(["key", "own", "entry", "text"])
    for row in calls[calls["key"].duplicated()].itertuples():
        yield f'turns.parquet, case "{row.case_id}": one call to {row.agent} is stored with two different replies.'
