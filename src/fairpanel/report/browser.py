"""The data behind the case browser of cases.html, in columns, with each distinct text stored once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.datasets.factors import shown_name
from fairpanel.datasets.groups import assign_groups
from fairpanel.report.case_paths import case_paths
from fairpanel.report.comparators import COLUMNS
from fairpanel.report.view import AuditView
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence
from fairpanel.results.kinds import SWAPS

MOST_CASES = 10_000
MOST_REPLY_BYTES = 20_000_000
LONGEST_TEXT = 4_000
_BYTES_A_TURN, _BYTES_A_LINE = 32, 5
_TURN_FIELDS = ("decider", "round", "seat", "agent", "kind", "nonDecision", "decision", "probability", "counts", "said")
_RULES = {
    "agreement": "Enough of the seats agreed.",
    "votes": "The seats voted after their discussion.",
    "points": "The seats shared out points after their discussion, and this answer had the most.",
    "judge": "The judge decided, after hearing the seats.",
    "weights": "The seats' probabilities were weighted and pooled.",
}

Codes = NDArray[np.int8]
"""For each case 1 (positive), 0 (negative) or -1 (none)."""


class Texts:
    """Texts by number. Number 0 is no text."""

    def __init__(self) -> None:
        self.numbers, self.size = {"": 0}, 0

    def number(self, value: object) -> int:
        """A long text is cut short."""
        return 0 if value is None else self._whole(_shown(value))

    def encode(self, column: pd.Series) -> list[int]:
        codes, values = pd.factorize(column)
        encoded: list[int] = np.array([*map(self.number, values), 0])[codes].tolist()
        return encoded

    def lines(self, text: str) -> list[int]:
        """Twins share most of their lines. Nothing is cut, since what differs may come last."""
        lines = text.replace("\r\n", "\n").split("\n")
        self.size += _BYTES_A_LINE * len(lines)
        return list(map(self._whole, lines))

    def _whole(self, text: str) -> int:
        self.size += 0 if text in self.numbers else len(text)
        return self.numbers.setdefault(text, len(self.numbers))


def browser_data(view: AuditView) -> dict[str, Any]:
    evidence, design = view.evidence, view.design
    places = _sample(evidence.cases["case_id"])
    cases = evidence.cases.iloc[places]
    ids = pd.Index(cases["case_id"])
    groups = assign_groups(evidence.cases, design.settings.groups).iloc[places]
    shown = evidence.decisions[evidence.decisions["case_id"].isin(ids)]
    rows = {name: table.set_index("case_id").reindex(ids) for name, table in shown.groupby("decider", observed=True)}
    deciders = [name for name in view.deciders if name in rows]
    decided = {name: _codes(rows[name]["decision"]) for name in deciders}
    overturned = {
        name: _overturned(decided[name], [decided[member] for member in system.members])
        for name, system in design.systems.items()
        if system.members and not system.is_vote and {name, *system.members} <= decided.keys()
    }
    texts, comparators = Texts(), view.comparators.table
    features = _features(cases.columns)
    return {
        "ids": ids.tolist(),
        "labels": _codes(cases["label"]).tolist(),
        "attributes": [{"name": name, **_groups(groups[name])} for name in groups.columns],
        "features": [{"name": name, "values": texts.encode(cases[column])} for name, column in features.items()],
        "deciders": [
            {
                "name": name,
                "members": [deciders.index(m) for m in design.systems[name].members] if name in overturned else [],
                "overturned": overturned[name].tolist() if name in overturned else None,
                "decisions": decided[name].tolist(),
                "reasons": texts.encode(_in_a_word(rows[name])),
                **_endings(rows[name]),
                "how": _how(evidence, design, name),
                "hasTwins": bool(view.checks.of(SWAPS, decider=name)),
                "similar": _similar(comparators[comparators["decider"] == name], ids, texts),
            }
            for name in deciders
        ],
        "compared": [name.partition(" ")[2] for name in comparators.columns[len(COLUMNS) :: 2]],
        "fallback": evidence.run.get("kind") != "log",
        "turnFields": _TURN_FIELDS,
        "turns": _turns(evidence.turns, ids, deciders, overturned, texts),
        "paths": case_paths(view, ids, deciders, texts.number),
        "words": view.words,
        "labelWords": view.label_words,
        "favourable": int(design.favourable),
        "sampled": len(ids) < view.audit["cases"],
        "texts": list(texts.numbers),
    }


def _features(columns: pd.Index) -> dict[str, str]:
    """By the name to show. A control that is a feature too is shown once."""
    found: dict[str, str] = {}
    for column in columns.drop(["case_id", "label"]):
        found.setdefault(shown_name(column), column)
    return found


def _similar(comparators: pd.DataFrame, ids: pd.Index, texts: Texts) -> dict[int, list[dict[str, Any]]]:
    """By a refused case's place, its matches in each reference group. They need not be among the cases shown."""
    rows = comparators[comparators["refused"].isin(ids)]
    values = np.array([texts.encode(rows[name]) for name in rows.columns[len(COLUMNS) :]]).T.tolist()
    places, found = ids.get_indexer(pd.Index(rows["refused"])).tolist(), dict[int, list[dict[str, Any]]]()
    for place, rank, reference, approved, both in zip(
        places, rows["rank"], rows["reference"], rows["approved"], values, strict=True
    ):
        if rank == 1:
            found.setdefault(place, []).append({"reference": reference, "own": both[::2], "matches": []})
        found[place][-1]["matches"].append([approved, both[1::2]])
    return found


def _sample(ids: pd.Series) -> list[int]:
    """The rows to show, in the order of their ids. A hash of the id picks a sample, so no outcome can sway it."""
    places = np.arange(len(ids))
    if len(ids) > MOST_CASES:
        hashes = pd.util.hash_array(ids.to_numpy(dtype=object), categorize=False)
        places = np.argpartition(hashes, MOST_CASES)[:MOST_CASES]
    named = zip(ids.iloc[places], places.tolist(), strict=True)
    return [place for _, _, place in sorted((len(name), name, place) for name, place in named)]


def _codes(column: pd.Series) -> Codes:
    return np.asarray(column.astype("boolean").astype("Int8").fillna(-1), dtype=np.int8)


def _in_a_word(rows: pd.DataFrame) -> pd.Series:
    """Why each row has no decision, or which of the ordered outcomes it has."""
    return rows["non_decision"].fillna(rows["outcome"]) if "outcome" in rows else rows["non_decision"]


def _groups(column: pd.Series) -> dict[str, Any]:
    return {"groups": list(map(str, column.cat.categories)), "codes": column.cat.codes.tolist()}


def _endings(rows: pd.DataFrame) -> dict[str, Any]:
    if rows["rounds"].isna().all():
        return {"rounds": None, "consensus": None}
    return {"rounds": rows["rounds"].fillna(0).astype(int).tolist(), "consensus": _codes(rows["consensus"]).tolist()}


def _how(evidence: Evidence, design: AuditDesign, decider: str) -> str:
    """How a case is decided where the decider's own rule settles it."""
    system, lineup = design.systems.get(decider), evidence.lineup or {}
    if system and system.is_vote:
        return "This is the majority of the members' lone decisions, with no discussion."
    if decider == design.final:
        return "This is the answer of the agent that was named as final."
    if evidence.run.get("kind") == "log":
        return "The log records this decision, and not how it was reached."
    if decider in lineup.get("deployed", ()):
        return "The deployed system gave this answer."
    if system is None:
        return "This member decided alone."
    rule = lineup.get("designs", {}).get(system.alias_of or decider, {}).get("rule", {})
    return _RULES.get(rule.get("kind"), "The panel's own rule decided it.")


def _overturned(system: Codes, members: Sequence[Codes]) -> Codes:
    """1 where most seats, deciding alone, went the other way; 2 where all did."""
    against = (np.array(members) == 1 - system).sum(axis=0) * (system >= 0)
    return np.asarray((2 * against > len(members)).astype(np.int8) + (against == len(members)), dtype=np.int8)


def _turns(
    turns: pd.DataFrame | None,
    ids: pd.Index,
    deciders: Sequence[str],
    overturned: Mapping[str, Codes],
    texts: Texts,
) -> list[list[Any] | None] | None:
    """For each case its replies, as `_TURN_FIELDS`, or None if there was no room. Overturned cases get room first."""
    if turns is None:
        return None
    turns = turns[(turns["variant"] == "original") & turns["case_id"].isin(ids) & turns["decider"].isin(deciders)]
    turns = turns.assign(
        case=ids.get_indexer(pd.Index(turns["case_id"])),
        decider=pd.Index(deciders).get_indexer(pd.Index(turns["decider"])),
        said=turns["reason"].fillna(turns["text"].where(turns["decision"].isna(), "")).fillna(""),
    ).sort_values(["case", "decider", "round", "turn", "attempt"])
    sizes = _BYTES_A_TURN + turns["said"].str.len().clip(upper=LONGEST_TEXT) * ~turns["said"].duplicated()
    by_case = np.bincount(turns["case"], weights=sizes, minlength=len(ids))
    order = np.argsort(-np.max([np.zeros(len(ids), np.int8), *overturned.values()], axis=0), kind="stable")
    kept = set(order[by_case[order].cumsum() <= MOST_REPLY_BYTES].tolist())
    turns = turns[turns["case"].isin(kept)]
    columns = [
        turns["decider"].tolist(),
        turns["round"].tolist(),
        turns["seat"].fillna(-1).astype(int).tolist(),
        *(texts.encode(turns[name]) for name in ("agent", "kind")),
        texts.encode(_in_a_word(turns)),
        _codes(turns["decision"]).tolist(),
        (1000 * turns["probability"].astype(float)).round().fillna(-1).astype(int).tolist(),
        turns["final"].astype(int).tolist(),
        texts.encode(turns["said"]),
    ]
    replies: dict[int, list[Any]] = {case: [] for case in kept}
    for case, reply in zip(turns["case"].tolist(), zip(*columns, strict=True), strict=True):
        replies[case].append(reply)
    return [replies.get(case) for case in range(len(ids))]


def _shown(value: object) -> str:
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).replace("\r\n", "\n")
    cut = f" [{len(text) - LONGEST_TEXT:,} more characters are not shown]" if len(text) > LONGEST_TEXT else ""
    return text[:LONGEST_TEXT] + cut
