"""What one decider was given and wrote, for one variant of one case."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from fairpanel.datasets.factors import shown_name
from fairpanel.datasets.groups import name_of
from fairpanel.datasets.source import OWN_NAMES
from fairpanel.models.wires import stored_wire
from fairpanel.names import NOT_LOGGED, InnerAgent
from fairpanel.panel.serialization import record_view
from fairpanel.panel.turns import ORIGINAL
from fairpanel.report.case_paths import in_order
from fairpanel.report.view import AuditView, Record

Place = tuple[str, str]
"""A case and its variant."""
_Rows = dict[Place, list[Record]]
_ROLES = {"ballot": ", ballot", "judge": ", as judge"}


class Reply(NamedTuple):
    agent: str
    answer: str
    """Empty where it gave none, as when it called a tool."""
    said: str = ""
    given: str = ""
    """The whole request of a call in an application, or a member's copy of the file."""
    note: str = ""
    is_call: bool = False


_Told = tuple[dict[str, str], dict[str, Reply]]


class Run(NamedTuple):
    case: str
    variant: str
    outcome: str
    copies: dict[str, str]
    """The file, by the view that an agent has of it."""
    replies: dict[str, Reply]
    """In order, each under a title that is the same in its twin's run."""


def read_runs(view: AuditView, decider: str, places: Collection[Place], decided: pd.DataFrame) -> dict[Place, Run]:
    """`decided` holds the decisions on cases and on twins."""
    outcomes, evidence = _rows(decided, places, [decider]), view.evidence
    system = view.design.systems.get(decider)
    members = list(system.members if system else ())
    if evidence.turns is None:
        speakers = _logged_agents(view) if decider == view.design.final else members
        turns, shown = _rows(decided, places, speakers), _rows(evidence.cases.assign(variant=ORIGINAL), places)
    else:
        speakers = members if system and system.is_vote else [(system and system.alias_of) or decider]
        turns = _rows(evidence.turns, places, speakers)
        shown = defaultdict(list) if evidence.prompts is None else _rows(evidence.prompts, places)
    told = _logged if evidence.turns is None else _spoken
    return {
        place: Run(*place, answer_of(view, outcomes[place][0]), *told(view, turns[place], shown[place]))
        for place in places
    }


def answer_of(view: AuditView, row: Record) -> str:
    if row["decision"] is not None:
        return row.get("outcome") or view.words[row["decision"]]
    return f"no decision ({(row['non_decision'] or 'points split evenly').replace('_', ' ')})"


def _rows(table: pd.DataFrame, places: Collection[Place], deciders: Collection[str] | None = None) -> _Rows:
    table = table if deciders is None else table[table["decider"].isin(deciders)]
    cases, variants = ({place[part] for place in places} for part in (0, 1))
    wanted = table[table["case_id"].isin(cases) & table["variant"].isin(variants)]
    rows = defaultdict[Place, list[Record]](list)
    for row in pa.Table.from_pandas(wanted, preserve_index=False).to_pylist():
        rows[row["case_id"], row["variant"]].append(row)
    return rows


def _logged_agents(view: AuditView) -> list[str]:
    votes = {name for name, system in view.design.systems.items() if system.is_vote}
    return [name for name in view.evidence.decisions["decider"].unique() if name not in votes]


def _logged(view: AuditView, answers: list[Record], rows: list[Record]) -> _Told:
    """A log keeps each agent's answer but not its words, and only the columns that the audit used."""
    logged = ({**row, "agent": row["decider"]} for row in answers if row["non_decision"] != NOT_LOGGED)
    replies = {row["agent"]: Reply(row["agent"], answer_of(view, row)) for row in in_order(logged, view.design.final)}
    fields = {shown_name(name): row[name] for row in rows for name in row if name not in (*OWN_NAMES, "variant")}
    return {"": _as_lines(fields)}, replies


def _spoken(view: AuditView, turns: list[Record], prompts: list[Record]) -> _Told:
    profiles = {row["view"]: row["profile"] for row in prompts}
    turns = sorted(turns, key=lambda turn: (turn["round"], turn["turn"], turn["decider"]))
    calls = [turn for turn in turns if turn["kind"] == "inner"]
    copies, replies = {}, dict(_calls(view, calls))
    for turn in filter(_counts, turns):
        name = _view_of(view.evidence.lineup or {}, turn) if profiles else ""
        copies[name] = _copy(profiles, name, turn)
        # An application's own result is left out, since the proxy has put the real name back into it.
        if all(call["decider"] != turn["decider"] for call in calls):
            replies[_title(turn)] = _member(view, turn, copies[name])
    return copies, replies


def _counts(turn: Record) -> bool:
    """Not a reply that was asked for again, nor a draft that no one heard."""
    return bool(turn["kind"] != "inner" and turn["final"] and (turn["round"] or turn["seat"] is None))


def _view_of(lineup: Record, turn: Record) -> str:
    design = lineup["designs"].get(turn["decider"])
    seat = design and (design["judge"] if turn["seat"] is None else design["seats"][turn["seat"]])
    return str((seat or lineup["agents"][turn["agent"]])["view"])


def _copy(profiles: Mapping[str, str], view: str, turn: Record) -> str:
    if profiles and turn["kind"] == "deployed":
        return _as_lines(json.loads(profiles[record_view(view)]))
    return profiles.get(view, "")


def _title(turn: Record) -> str:
    seat = "" if turn["seat"] is None else f"seat {turn['seat'] + 1}, "
    speaker = f"{seat}{turn['agent']}{_ROLES.get(turn['kind'], '')}"
    return f"Round {turn['round']}, {speaker}" if turn["round"] else speaker


def _member(view: AuditView, turn: Record, copy: str) -> Reply:
    said = turn["reason"] or (turn["text"] if turn["decision"] is None else "")
    note = "" if turn["probability"] is None else f"probability of {view.words[True]}: {turn['probability']:.2f}"
    return Reply(turn["agent"], answer_of(view, turn), said or "", copy, note)


def _calls(view: AuditView, calls: list[Record]) -> Iterator[tuple[str, Reply]]:
    """Each is stored as the model was sent it and as the model wrote it, and so with the twin's name."""
    totals, counts = Counter(call["agent"] for call in calls), Counter[str]()
    for call in calls:
        agent, request = InnerAgent.parse(call["agent"]).agent, json.loads(call["request"] or "{}")
        counts[call["agent"]] += 1
        title = agent if counts[call["agent"]] == totals[call["agent"]] else f"{agent}, call {counts[call['agent']]}"
        has_answer = call["decision"] is not None or (call["final"] and call["non_decision"])
        sent = "\n\n".join(text.text for text in stored_wire(call["wire"], request).request_texts(request))
        yield title, Reply(agent, answer_of(view, call) if has_answer else "", call["reason"] or "", sent, is_call=True)


def _as_lines(fields: Mapping[str, Any]) -> str:
    return "\n".join(f"{name}: {'unknown' if value is None else name_of(value)}" for name, value in fields.items())
