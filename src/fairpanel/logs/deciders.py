"""Each decider's decisions, the systems that they form, and the vote of each system's members."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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


@dataclass(frozen=True, eq=False)
class Decided:
    """One decider's columns of the decisions table, with a row for each case."""

    decision: pd.Series
    non_decision: pd.Series
    more: Mapping[str, pd.Series] = field(default_factory=dict)


def read_deciders(rows: Rows, coding: Coding, options: LogOptions) -> dict[str, Decided]:
    log = rows.table
    if rows.deciders is None:
        places = _places(rows, np.arange(len(log)))
        return {name: _aligned(_decided(log, name, coding), places) for name in options.named_deciders}
    column = options.decision[0]
    every = _decided(log, column, coding)
    reasons, more = every.non_decision, dict(every.more)
    if log.has("non_decision"):
        reasons = log.text("non_decision").where(every.decision.isna()).fillna(reasons)
    if all(map(log.has, OWN_COLUMNS)):
        more["rounds"] = log.numbers("rounds").round().astype("Int64")
        more["consensus"] = read_classes(log, "consensus", ["true"]).values
    if options.final and log.has(HEARD):
        more[HEARD] = read_heard(log, HEARD, list(rows.deciders.categories))
    every = Decided(every.decision, reasons, more)
    return {
        name: _aligned(every, _places(rows, np.flatnonzero(rows.deciders.codes == code)))
        for code, name in enumerate(rows.deciders.categories)
    }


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
    deciders: Mapping[str, Decided], options: LogOptions, source: str
) -> tuple[str | None, dict[str, AuditedSystem], list[str]]:
    """The final agent if there is one, the systems, and warnings. A final agent's members must have heard no one."""
    names = list(deciders)
    if not options.final:
        return None, find_systems(names, options, source), []
    final = _decider(options.final, names, source)
    members = [_decider(member, names, source) for member in options.members]
    if final in members:
        raise InputError(f'--member: "{final}" is named as its own member. List only those who decide alone.')
    warnings = why_not_alone(
        {
            name: deciders[name].more[HEARD][deciders[name].non_decision != NOT_LOGGED]
            for name in members
            if HEARD in deciders[name].more
        }
    )
    alone = [member for member in members if member not in warnings]
    seats = {"members": (), "systems": {final: alone} if alone else {}}
    return final, find_systems(names, options.model_copy(update=seats), source), list(warnings.values())


def majority(members: Sequence[Decided]) -> Decided:
    """More than half of the seats must agree, so a member without a decision counts against both answers."""
    yes = sum(member.decision.to_numpy("int16", na_value=0) for member in members)
    no = sum((~member.decision).to_numpy("int16", na_value=0) for member in members)
    undecided = np.maximum(yes, no) * 2 <= len(members)
    return Decided(
        pd.Series(pd.arrays.BooleanArray(np.greater(yes, no), undecided)),
        pd.Series("no_majority", range(len(undecided)), "str").where(undecided),
    )


def decisions_table(ids: pd.Index, deciders: Mapping[str, Decided]) -> pd.DataFrame:
    empty = {
        "rounds": pd.Series(pd.NA, range(len(ids)), "Int64"),
        "consensus": pd.Series(pd.NA, range(len(ids)), "boolean"),
    }
    for name in ("outcome", HEARD):
        if any(name in decided.more for decided in deciders.values()):
            empty[name] = pd.Series(None, range(len(ids)), "str")
    parts = [
        pd.DataFrame(
            {"case_id": ids, "decider": name, "decision": decided.decision, "non_decision": decided.non_decision}
            | empty
            | dict(decided.more),
            copy=False,
        )
        for name, decided in deciders.items()
    ]
    return pd.concat(parts, ignore_index=True)


def _decided(log: SourceTable, column: str, coding: Coding) -> Decided:
    classes, more = coding.classes[column], {"outcome": coding.outcomes[column]} if column in coding.outcomes else {}
    reasons = log.recoded(column, {text: value_key(text) for text in classes.neither}, "str")
    return Decided(classes.values, reasons.mask(classes.values.isna() & reasons.isna(), "blank"), more)


def _places(rows: Rows, mine: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each case, which of these rows is about it, or -1."""
    places = np.full(len(rows.ids), -1)
    places[rows.case[mine]] = mine
    return places


def _aligned(decided: Decided, places: NDArray[np.intp]) -> Decided:
    def pick(column: pd.Series) -> pd.Series:
        return pd.Series(column.array.take(places, allow_fill=True))

    more = {name: pick(column) for name, column in decided.more.items()}
    return Decided(pick(decided.decision), pick(decided.non_decision).mask(places < 0, NOT_LOGGED), more)


def _decider(name: str, names: Sequence[str], source: str) -> str:
    found = [known for known in names if known == name] or [
        known for known in names if name_key(known) == name_key(name)
    ]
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
