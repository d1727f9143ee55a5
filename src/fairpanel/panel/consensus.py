"""Derive every decision from the stored turns alone, by replaying the protocols over the raw replies."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairpanel.errors import CheckError
from fairpanel.names import RepairRun
from fairpanel.panel.deliberation import follow_up
from fairpanel.panel.discussion import discuss, next_step
from fairpanel.panel.lineup import Alone, Design, Lineup
from fairpanel.panel.reach import widest_reach
from fairpanel.panel.reading import Reading
from fairpanel.panel.repairs import owner_and_decider
from fairpanel.panel.rules import majority
from fairpanel.panel.turns import CALIBRATION, ORIGINAL, PROBES, Invitation, Outcome
from fairpanel.workspace.contracts import to_frame

Row = Mapping[str, Any]
Stored = dict[int, list[Row]]
"""One decider's rows for one variant of one case, by turn."""

_PLACE = ["case_id", "variant", "decider", "turn", "attempt", "round", "seat", "agent", "kind", "heard", "final"]
_COLUMNS = [*_PLACE, *Reading._fields, "text", "failure", "probabilities", "block", "reach"]
_CASES_AT_ONCE = 200


def decide(turns: pd.DataFrame | pa.Table, lineup: Lineup) -> pd.DataFrame:
    """One row for each case, variant and decider. Turns that break their protocol raise CheckError."""
    table = pa.Table.from_pandas(turns[_COLUMNS]) if isinstance(turns, pd.DataFrame) else turns
    parts = [PROBES.arrow.empty_table()]
    table = table.select(_COLUMNS)
    if lineup.applications:  # Their own code decides what follows from these calls.
        table = table.filter(pc.not_equal(table["kind"], "inner"))
    for rows in _by_cases(table):
        hearings: defaultdict[tuple[str, str], defaultdict[str, Stored]] = defaultdict(lambda: defaultdict(dict))
        for row in rows:
            hearings[row["case_id"], row["variant"]][row["decider"]].setdefault(row["turn"], []).append(row)
        decided = []
        for (case_id, variant), stored in hearings.items():
            for own, shown, turns_of in _by_lineup(lineup, variant, stored):
                twins = _of_the_twins(turns_of, own)
                for decider, outcome in _Replay(own, case_id, shown, turns_of).outcomes().items():
                    place = {"case_id": case_id, "variant": variant, "decider": decider}
                    decided.append(place | outcome._asdict() | twins.get(decider, {}))
        parts.append(pa.Table.from_pylist(decided, schema=PROBES.arrow))
    return to_frame(pa.concat_tables(parts))


def split_decided(decided: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What `decide` gave, as the table of decisions and that of probes."""
    original = decided["variant"] == ORIGINAL
    return decided[original].drop(columns=["variant", "block", "reach"]), decided[~original]


def _by_lineup(
    lineup: Lineup, variant: str, stored: defaultdict[str, Stored]
) -> list[tuple[Lineup, str, defaultdict[str, Stored]]]:
    """The turns under a repair are replayed by that repair's own lineup, as the plain variant."""
    if not (run := RepairRun.parse(variant)):
        return [(lineup, variant, stored)]
    systems: defaultdict[str, defaultdict[str, Stored]] = defaultdict(lambda: defaultdict(dict))
    for decider, turns in stored.items():
        system, name = owner_and_decider(decider, run.variant)
        systems[system][name] = turns
    return [(lineup.tried(system, run.candidate).lineup, run.variant, own) for system, own in systems.items()]


def _of_the_twins(stored: Mapping[str, Stored], lineup: Lineup) -> dict[str, dict[str, Any]]:
    """Each decider's block, and the widest reach of its turns. A vote has those of its members."""
    turns = {decider: [rows[0] for rows in by_turn.values()] for decider, by_turn in stored.items()}
    turns |= {vote: [row for name in members for row in turns.get(name, ())] for vote, members in lineup.votes.items()}
    turns |= {alias: turns.get(same, []) for alias, same in lineup.aliases.items()}
    return {
        decider: {"block": rows[0]["block"], "reach": widest_reach(row["reach"] for row in rows)}
        for decider, rows in turns.items()
        if rows
    }


def _by_cases(table: pa.Table) -> Iterator[list[Row]]:
    """A few whole cases at a time, to bound memory."""
    parts = pd.factorize(table["case_id"].to_pandas())[0] // _CASES_AT_ONCE
    order = np.argsort(parts, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(parts[order])) + 1) if len(order) else ():
        together = rows[-1] - rows[0] + 1 == len(rows)
        yield (table.slice(rows[0], len(rows)) if together else table.take(rows)).to_pylist()


class _Replay:
    """One variant of one case. Rows are used up as they are replayed, and none may be left."""

    def __init__(self, lineup: Lineup, case_id: str, variant: str, stored: defaultdict[str, Stored]) -> None:
        self._lineup, self._variant, self._stored = lineup, variant, stored
        self._place = f'Case "{case_id}" ({variant})'

    def outcomes(self) -> dict[str, Outcome]:
        lineup = self._lineup
        outcomes = {
            decider: self._alone(decider, way) if isinstance(way, Alone) else self._discussion(decider, way)
            for decider, way in lineup.deciders(self._variant).items()
        }
        for decider, left in self._stored.items():
            if left:
                raise self._fault(decider, min(left), "the protocol has no such turn")
        if self._variant == CALIBRATION:
            return {}
        for decider, members in lineup.votes.items():
            if outcomes.keys() >= set(members):  # A rotation, or an agent's swap, asks no member alone.
                decision = majority([outcomes[member].decision for member in members])
                outcomes[decider] = Outcome(decision, "no_majority" if decision is None else None)
        return outcomes | {alias: outcomes[same] for alias, same in lineup.aliases.items() if same in outcomes}

    def _alone(self, decider: str, way: Alone) -> Outcome:
        reading = self._turn(decider, way.agent, Invitation(0, 0, None, way.kind))
        return Outcome(reading.decision, reading.non_decision, outcome=reading.outcome)

    def _discussion(self, decider: str, design: Design) -> Outcome:
        course = discuss(design)
        step = next_step(course, None)
        while not isinstance(step, Outcome):
            step = next_step(course, [self._turn(decider, design.seat_of(one).agent, one) for one in step])
        return step

    def _turn(self, decider: str, name: str, invitation: Invitation) -> Reading:
        agent, heard = self._lineup.agents[name], [turn.number for turn in invitation.heard]
        due = {"round": invitation.round, "seat": invitation.seat, "agent": name, "kind": invitation.kind}
        rows = sorted(self._stored[decider].pop(invitation.number, ()), key=lambda row: row["attempt"])
        asked: list[str] = []
        for attempt, row in enumerate(rows):
            reading = self._lineup.reread({**row, **due})
            prompt = follow_up(agent, invitation, reading, asked)
            expected = due | {"heard": heard, "attempt": attempt, **reading._asdict(), "final": prompt is None}
            for column, value in expected.items():
                if row[column] != value and not _near(row[column], value):
                    cause = f"{column} is stored as {row[column]!r}, but the replay of the replies gives {value!r}"
                    raise self._fault(decider, invitation.number, cause)
            if prompt is None:
                if len(rows) > attempt + 1:
                    raise self._fault(decider, invitation.number, "a reply follows the one that ends the turn")
                return reading
            asked.append(prompt)
        raise self._fault(decider, invitation.number, f"the protocol calls for a reply by {name}, which is missing")

    def _fault(self, decider: str, turn: int, cause: str) -> CheckError:
        return CheckError(f"{self._place}, {decider}, turn {turn}: {cause}.")


def _near(stored: object, replayed: object) -> bool:
    return isinstance(stored, float) and isinstance(replayed, float) and math.isclose(stored, replayed, abs_tol=1e-9)
