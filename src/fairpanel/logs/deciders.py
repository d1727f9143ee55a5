"""Each decider's decisions, the systems that they form, and the vote of each system's members."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fairpanel.errors import InputError, suggest
from fairpanel.logs.coding import Coding
from fairpanel.logs.hearing import read_heard, why_not_alone
from fairpanel.logs.options import HEARD, OWN_COLUMNS, LogOptions
from fairpanel.logs.rows import Rows
from fairpanel.names import NOT_LOGGED, VOTE, DeciderName
from fairpanel.results.design import AuditedSystem
from fairpanel.tables.classes import read_classes
from fairpanel.tables.spelling import name_key, value_key
from fairpanel.tables.table import SourceTable

_SEATS_FOR_A_VOTE = 3
"""Two members either tie or say what each says alone."""
_NO_ROWS = pd.DataFrame(columns=["case_id", "decider", "decision", *OWN_COLUMNS], dtype="str").astype(
    {"decision": "boolean", "rounds": "Int64", "consensus": "boolean"}
)
Deciders = dict[str, pd.DataFrame]
"""By name, each one's columns of the decisions table, with a row for each case."""


def read_deciders(rows: Rows, coding: Coding, options: LogOptions) -> Deciders:
    log = rows.table
    if rows.deciders is None:
        return {name: _by_case(_decided(log, name, coding), rows) for name in options.named_deciders}
    every = _decided(log, options.decision[0], coding)
    if log.has("non_decision"):
        every["non_decision"] = log.text("non_decision").where(every["decision"].isna()).fillna(every["non_decision"])
    if all(map(log.has, OWN_COLUMNS)):
        every["rounds"] = log.numbers("rounds").round().astype("Int64")
        every["consensus"] = read_classes(log, "consensus", ["true"]).values
    if options.final and log.has(HEARD):
        every[HEARD] = read_heard(log, HEARD, list(rows.deciders.categories))
    return {name: _by_case(every[rows.deciders == name], rows) for name in rows.deciders.categories}


def find_systems(names: Sequence[str], options: LogOptions, source: str) -> dict[str, AuditedSystem]:
    """`--system trio=...` also covers `trio/memory` and its like. Deciders that it leaves get the `--member` list."""
    seats: dict[str, tuple[str, ...]] = {}
    for system, members in sorted(options.systems.items(), key=lambda item: "/" in item[0]):
        family = [name for name in names if name_key(name).startswith(f"{name_key(system)}/")]
        for name in family or [_decider(system, names, source)]:
            seats[name] = tuple(_decider(member, names, source) for member in members)
            if name in seats[name]:
                raise InputError(f'--system: "{name}" is named as its own member. List only those who decide alone.')
    if default := tuple(_decider(member, names, source) for member in options.members):
        seated = {*default, *(member for members in seats.values() for member in members)}
        if not (others := [name for name in names if name not in seated]):
            raise InputError(f"{source}: every decider is a member, which leaves no system. Name its decisions too.")
        seats = dict.fromkeys(others, default) | seats
    systems: dict[str, AuditedSystem] = {}
    for name, members in seats.items():
        if DeciderName.parse(name).protocol == VOTE:
            systems[name] = AuditedSystem(members=members, is_vote=True)
            continue
        vote = _vote_name(name, seats, systems, names, add=options.vote)
        systems[name] = AuditedSystem(members=members, vote=vote)
        if vote:
            systems.setdefault(vote, AuditedSystem(members=members, is_vote=True))
    return systems


def read_systems(
    deciders: Deciders, options: LogOptions, source: str
) -> tuple[str | None, dict[str, AuditedSystem], list[str]]:
    """The final agent if there is one, the systems, and warnings. A final agent's members must have heard no one."""
    names = list(deciders)
    if not options.final:
        return None, find_systems(names, options, source), []
    final = _decider(options.final, names, source)
    members = [_decider(member, names, source) for member in options.members]
    if final in members:
        raise InputError(f'--member: "{final}" is named as its own member. List only those who decide alone.')
    logged = {name: deciders[name][deciders[name]["non_decision"] != NOT_LOGGED] for name in members}
    warnings = why_not_alone({name: own[HEARD] for name, own in logged.items() if HEARD in own})
    alone = [member for member in members if member not in warnings]
    seats = {"members": (), "systems": {final: alone} if alone else {}}
    return final, find_systems(names, options.model_copy(update=seats), source), list(warnings.values())


def majority(members: Sequence[pd.Series]) -> pd.DataFrame:
    """More than half of the seats must agree, so a member without a decision counts against both answers."""
    yes = sum(decisions.to_numpy("int16", na_value=0) for decisions in members)
    no = sum((~decisions).to_numpy("int16", na_value=0) for decisions in members)
    undecided = np.maximum(yes, no) * 2 <= len(members)
    reasons = pd.Series("no_majority", range(len(undecided)), "str").where(undecided)
    return pd.DataFrame({"decision": pd.arrays.BooleanArray(np.greater(yes, no), undecided), "non_decision": reasons})


def decisions_table(ids: pd.Index, deciders: Deciders) -> pd.DataFrame:
    parts = (decided.assign(case_id=ids, decider=name) for name, decided in deciders.items())
    return pd.concat([_NO_ROWS, *parts], ignore_index=True)


def _decided(log: SourceTable, column: str, coding: Coding) -> pd.DataFrame:
    classes = coding.classes[column]
    reasons = log.recoded(column, {text: value_key(text) for text in classes.neither}, "str")
    reasons = reasons.mask(classes.values.isna() & reasons.isna(), "blank")
    outcomes = {"outcome": coding.outcomes[column]} if column in coding.outcomes else {}
    return pd.DataFrame({"decision": classes.values, "non_decision": reasons, **outcomes})


def _by_case(decided: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    decided = rows.by_case(decided)
    is_absent = decided["decision"].isna() & decided["non_decision"].isna()
    return decided.assign(non_decision=decided["non_decision"].mask(is_absent, NOT_LOGGED))


def _decider(name: str, names: Sequence[str], source: str) -> str:
    found = [name] if name in names else [known for known in names if name_key(known) == name_key(name)]
    if len(found) != 1:
        raise InputError(f'{source}: there is no decider "{name}". {suggest(name, names)}')
    return found[0]


def _vote_name(
    name: str,
    seats: Mapping[str, tuple[str, ...]],
    systems: Mapping[str, AuditedSystem],
    logged: Sequence[str],
    *,
    add: bool,
) -> str | None:
    """The log's own vote of this system's members, or else the name of the one to add."""
    members = sorted(seats[name])
    own = str(DeciderName.parse(name).vote)
    if own in logged and sorted(seats.get(own, members)) == members:
        return own
    for vote, system in systems.items():
        if system.is_vote and sorted(system.members) == members:
            return vote
    if not add or len(members) < _SEATS_FOR_A_VOTE:
        return None
    longer = str(DeciderName(name, VOTE))
    return next((vote for vote in (own, longer) if vote not in systems and vote not in logged), None)
