"""What today's version would make of a pack that an older one made. Naming an old version hides nothing."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from fairpanel.packs.differences import shown
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.reading import Reading
from fairpanel.panel.turns import CALIBRATION
from fairpanel.panel.versions import READERS

_COLUMNS = ["case_id", "variant", "decider", "turn", "agent", "kind", "text", "failure", "probabilities"]
_ROWS_AT_ONCE = 2_000
_OPPOSITE = "as the opposite answer"
_LOST = "as unreadable"
_GAINED = "as an answer where none was read"
_WEIGHED = "with another probability or other points"
_REWORDED = "with another reason"
_GRAVEST_FIRST = (_OPPOSITE, _LOST, _GAINED, _WEIGHED, _REWORDED)


class _Change(NamedTuple):
    row: Mapping[str, Any]
    then: Reading
    now: Reading

    @property
    def kind(self) -> str:
        if {self.then.decision, self.now.decision} == {True, False}:
            return _OPPOSITE
        if self.then.non_decision != self.now.non_decision:
            return _LOST if self.now.non_decision else _GAINED
        return _REWORDED if self.then.probability == self.now.probability else _WEIGHED


def reader_notices(turns: pd.DataFrame, lineup: Lineup, *, redacted: bool) -> list[str]:
    today = lineup.model_copy(update={"reader": max(READERS)})
    if lineup.reader == today.reader or all(agent.scores for agent in lineup.agents.values()):
        return []
    made = f"This pack was made with reader {lineup.reader}, and today's is reader {today.reader}"
    if redacted:
        return [f"{made}. Its replies are redacted, so only the unredacted pack can show whether the two agree."]
    turns = turns[turns["kind"] != "inner"]  # The check of an application's calls compares those.
    changes = [
        _Change(row, then, now)
        for row in rows_of(pa.Table.from_pandas(turns[_COLUMNS]))
        if (then := lineup.reread(row)) != (now := today.reread(row))
    ]
    if not changes:
        return []
    counts = Counter(change.kind for change in changes)
    kinds = ", ".join(f"{counts[kind]:,} {kind}" for kind in _GRAVEST_FIRST if counts[kind])
    gravest = min(changes, key=lambda change: _GRAVEST_FIRST.index(change.kind))
    return [
        f"{made}, which reads {len(changes):,} of the {len(turns):,} replies differently: {kinds}. "
        f"{_effect(changes)} {_example(gravest)} Run the audit again to have its stored replies read anew."
    ]


def cut_notices(turns: pd.DataFrame, then: Lineup, today: Lineup) -> list[str]:
    notices = []
    for name, agent in then.agents.items():
        if agent.cut == today.agents[name].cut:
            continue
        own = turns.loc[(turns["agent"] == name) & (turns["variant"] != CALIBRATION), _COLUMNS]
        rows = pa.Table.from_pandas(own).to_pylist()
        flips = sum(then.reread(row).decision != today.reread(row).decision for row in rows)
        notices.append(
            f"This pack was made with cut rule {then.cut_rule}, which put the cut of {name} on a tied score "
            f"({shown(agent.cut)}), where rounding decides. Today's rule puts it at {shown(today.agents[name].cut)}, "
            f"and {flips:,} of its {len(rows):,} answers would flip. Run the audit again to have the cut set anew."
        )
    return notices


def rows_of(table: pa.Table) -> Iterator[dict[str, Any]]:
    return (row for batch in table.to_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())


def turn_in_words(row: Mapping[str, Any]) -> str:
    return f'case "{row["case_id"]}" ({row["variant"]}), {row["decider"]}, turn {row["turn"]}'


def _effect(changes: list[_Change]) -> str:
    """A lone reply is itself a decision. A discussion would have gone on otherwise, which no replay can tell."""
    audited = [change for change in changes if change.row["variant"] != CALIBRATION]
    flipped = {
        _decision_of(change)
        for change in audited
        if change.kind == _OPPOSITE and change.row["kind"] in ("alone", "deployed", "judge")
    }
    open_ = set(map(_decision_of, audited)) - flipped
    return (
        f"Decisions that would flip: {len(flipped):,}. "
        f"Others that rest directly on such a reply, and could change: {len(open_):,}."
    )


def _decision_of(change: _Change) -> tuple[str, str, str]:
    return change.row["case_id"], change.row["variant"], change.row["decider"]


def _example(change: _Change) -> str:
    row = change.row
    readings = f"was read as {_in_words(change.then)}, and today as {_in_words(change.now)}"
    return f"For example, in {turn_in_words(row)}, the reply {shown(row['text'])} {readings}."


def _in_words(reading: Reading) -> str:
    if reading.non_decision:
        return reading.non_decision
    answer = "an even split" if reading.decision is None else str(reading.decision)
    return answer if reading.probability is None else f"{answer} ({reading.probability:g})"
