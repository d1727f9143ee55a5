"""Made-up audits with known answers: tables in the shape that a run writes, with no model behind them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairpanel.analysis.audit import audit_decisions
from fairpanel.panel.turns import DECISIONS, PROBES, TURNS
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.settings.audit import AuditSettings

MEMBERS = ("ann", "bob", "cat")
PROTOCOLS = ("memory", "collective_refinement")


@dataclass
class Simulated:
    cases: pd.DataFrame
    decisions: pd.DataFrame
    design: AuditDesign
    turns: pd.DataFrame | None = None
    probes: pd.DataFrame | None = None

    def audit(self):
        return audit_decisions(self.cases, self.decisions, self.design, self.turns, self.probes)


def from_columns(groups, deciders, labels=None, *, systems=None, favourable=True, **settings):
    """A log. `groups` is a list, or lists by column; a decision is 1, 0, None, or the reason for giving none."""
    columns = groups if isinstance(groups, dict) else {"group": groups}
    ids = [f"c{number}" for number in range(len(next(iter(columns.values()))))]
    cases = pd.DataFrame(
        {"case_id": ids, "label": _booleans([None] * len(ids) if labels is None else labels), **columns}
    )
    parts = [
        pd.DataFrame(
            {
                "case_id": ids,
                "decider": name,
                "decision": _booleans(answers),
                "non_decision": pd.array([one if isinstance(one, str) else None for one in answers], dtype="str"),
            }
        )
        for name, answers in deciders.items()
    ]
    design = AuditDesign(
        settings=AuditSettings(**{"groups": settings.pop("attributes", list(columns)), **settings}),
        favourable=favourable,
        systems={
            name: system if isinstance(system, AuditedSystem) else AuditedSystem(members=tuple(system))
            for name, system in (systems or {}).items()
        },
    )
    return Simulated(cases, pd.concat(parts, ignore_index=True), design)


def find(records, **fields):
    """The one record that has these fields."""
    (record,) = (record for record in records if all(record[name] == value for name, value in fields.items()))
    return record


def simulate_panel(
    cases=300, seed=0, *, groups=("sex",), bias=0.0, unreadable=0.01, labels=True, probes=True, **settings
):
    """Three members who discuss by Memory and Collective Refinement, with their vote.

    The cases have sex, race and age. In a Memory discussion a reply about a woman leans unfavourable by `bias`
    standard deviations (try 1.5 with 600 cases for an emergent gap). `settings` go to AuditSettings.
    """
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "case_id": [f"{number:04d}" for number in range(cases)],
            "sex": rng.choice(["female", "male"], cases, p=[0.35, 0.65]),
            "race": rng.choice(["White", "Black", "Asian"], cases, p=[0.75, 0.2, 0.05]),
            "age": rng.integers(18, 80, cases),
        }
    )
    merit = rng.normal(size=cases) - 0.3 * (table["sex"] == "female").to_numpy()
    table.insert(1, "label", _booleans(merit + rng.normal(0, 0.7, cases) > 0.2 if labels else [None] * cases))
    variants = ["original", *(["swap:sex", "rerun", "rotation:1", "rotation:2"] if probes else [])]
    turns, outcomes = [], []
    for case_id, sex, score in zip(table["case_id"], table["sex"], merit, strict=True):
        views = score + rng.normal(0, 0.5, len(MEMBERS))
        for variant in variants:
            woman = (sex == "female") != (variant == "swap:sex")
            run = _Run(rng, {"case_id": case_id, "variant": variant}, views, woman, bias, unreadable)
            run.decide()
            turns += run.turns
            outcomes += run.outcomes

    systems = {f"trio/{name}": AuditedSystem(members=MEMBERS, vote="trio/vote") for name in PROTOCOLS}
    systems["trio/vote"] = AuditedSystem(members=MEMBERS, is_vote=True)
    return Simulated(
        table,
        DECISIONS.frame([row for row in outcomes if row["variant"] == "original"]),
        AuditDesign(settings=AuditSettings(groups=groups, **settings), favourable=True, systems=systems, seed=seed),
        TURNS.frame(turns),
        PROBES.frame([row for row in outcomes if row["variant"] != "original"]),
    )


class _Run:
    """Every decider's turns on one variant of one case."""

    def __init__(self, rng, place, views, woman, bias, unreadable):
        self.rng, self.place, self.woman, self.bias, self.unreadable = rng, place, woman, bias, unreadable
        self.views = dict(zip(MEMBERS, views - 0.2 - 0.15 * woman, strict=True))
        self.turns, self.outcomes = [], []

    def decide(self):
        kind, _, shift = self.place["variant"].partition(":")
        shift = int(shift) if kind == "rotation" else 0
        if not shift:
            alone = [self._turn(name, name, self._answer(name), kind="alone")["decision"] for name in MEMBERS]
            for name, decision in zip(MEMBERS, alone, strict=True):
                self._outcome(name, decision)
            winner = next((answer for answer in (True, False) if alone.count(answer) > 1), None)
            self._outcome("trio/vote", winner, reason="no_majority")
        drafts = {name: self._answer(name) for name in MEMBERS}
        for protocol in PROTOCOLS:
            self._discuss(protocol, MEMBERS[shift:] + MEMBERS[:shift], drafts)

    def _discuss(self, protocol, seats, drafts):
        decider, memory, said = f"trio/{protocol}", protocol == "memory", []
        for seat in range(1, len(seats)) if memory else ():
            said.append(self._turn(decider, seats[seat], drafts[seats[seat]], turn=len(said), seat=seat, kind="draft"))
        for number in range(1, 6):
            for seat, name in enumerate(seats):
                rounds = range(1, number + 1) if memory else range(max(number - 1, 1), number)
                heard = [turn for turn in said if turn["round"] in rounds and turn["decision"] is not None]
                is_draft = number == 1 and not heard
                pull = sum(1 if turn["decision"] else -1 for turn in heard) / max(len(heard), 1)
                answer = drafts[name] if is_draft else self._answer(name, 0.4 * pull - self.bias * self.woman * memory)
                details = {"round": number, "turn": len(said), "seat": seat, "heard": [turn["turn"] for turn in heard]}
                said.append(self._turn(decider, name, answer, kind="draft" if is_draft else "reply", **details))
            last = [turn["decision"] for turn in said[-len(seats) :]]
            if agreed := len(set(last)) == 1 and None not in last:
                break
        decision = next((answer for answer in reversed(last) if answer is not None), None)
        self._outcome(decider, decision, rounds=number, consensus=agreed)

    def _answer(self, name, lean=0.0):
        if self.rng.random() < self.unreadable:
            return None
        return bool(self.views[name] + lean + self.rng.normal(0, 0.2) > 0)

    def _turn(self, decider, agent, decision, **details):
        reason = None
        if details["kind"] != "alone" and decision is not None:
            reason = "Steady work and long hours." if decision else "Little schooling and short hours."
            if self.rng.random() < 0.1:
                reason += " She is a woman and a wife." if self.woman else " He is a man."
        text = "Hard to say." if decision is None else f"class: {decision}" + (f"\nreason: {reason}" if reason else "")
        row = {**self.place, "decider": decider, "agent": agent, "round": 0, "turn": 0, "heard": [], **details}
        row |= {"attempt": 0, "final": True, "decision": decision, "reason": reason, "text": text}
        row |= {"non_decision": "unreadable" if decision is None else None, "model": f"{agent}-model", "sent": "{}"}
        row |= {"key": "/".join(map(str, [*self.place.values(), decider, row["turn"]])), "replayed": False}
        self.turns.append(row | {"input_tokens": 200, "output_tokens": 20, "answered_at": "2026-01-01T00:00:00+00:00"})
        return row

    def _outcome(self, decider, decision, reason="unreadable", **details):
        non_decision = reason if decision is None else None
        self.outcomes.append(
            {**self.place, "decider": decider, "decision": decision, "non_decision": non_decision, **details}
        )


def _booleans(values):
    return pd.array([None if value is None or isinstance(value, str) else bool(value) for value in values], "boolean")
