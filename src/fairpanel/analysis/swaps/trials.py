"""One agent under one swap, as the tables have it: its swap beside the control, and what it saw in the whole twins."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.leans import pair_twins
from fairpanel.analysis.swaps.probes import SecondPass, Swapped
from fairpanel.analysis.swaps.telling import Telling, telling_words
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import Codes, Integers, encode, locate, spread
from fairpanel.names import InnerAgent, Probe
from fairpanel.panel.turns import ORIGINAL, Mark

_FEWEST_UNCHANGED = 10
_OWN_MARKS: tuple[Mark, ...] = ("swapped", "missed", "echoed")


class _Turns:
    """The rows of the turns by decider, variant and agent. The application's own result has no agent."""

    def __init__(self, scope: Scope, case_ids: pd.Series, turns: pd.DataFrame) -> None:
        self._turns, self._cases = turns, scope.cases
        self._places, self._is_last = locate(turns["case_id"], case_ids), turns["final"].to_numpy(bool)
        self._codes = encode(turns["decision"], scope.design.favourable)
        groups: Mapping[Any, Any] = turns.groupby(["kind", "decider", "variant", "agent"], observed=True).indices
        self._rows: dict[tuple[str, str, str], Integers] = {
            (decider, variant, InnerAgent.parse(agent).agent if kind == "inner" else ""): rows[self._places[rows] >= 0]
            for (kind, decider, variant, agent), rows in groups.items()
            if kind in ("inner", "deployed")
        }

    def cases(self, *place: str) -> Integers:
        return np.unique(self._places[self._of(*place)])

    def answers(self, *place: str) -> Codes:
        last = self._last(*place)
        return spread(self._codes[last], self._places[last], self._cases)

    def marked(self, mark: Mark, *place: str) -> Integers:
        rows = self._of(*place)
        has_mark = [marks is not None and mark in list(marks) for marks in self._turns["marks"].to_numpy()[rows]]
        return np.unique(self._places[rows[np.array(has_mark, dtype=bool)]])

    def by_case(self, column: str, *place: str) -> NDArray[np.object_]:
        """A column of each case's last row, or None."""
        values, last = np.full(self._cases, None, dtype=object), self._last(*place)
        if column in self._turns:
            held = self._turns[column].iloc[last]
            values[self._places[last]] = np.where(held.isna(), np.array(None), held.to_numpy(dtype=object))
        return values

    def _of(self, *place: Any) -> Integers:
        return self._rows.get(place, self._places[:0])

    def _last(self, *place: str) -> Integers:
        rows = self._of(*place)
        return np.asarray(rows[self._is_last[rows]])


@dataclass(frozen=True)
class AgentTrial:
    whole: Swapped
    base: str
    """The variant that the other agents see."""
    flipped: NDArray[np.bool_]
    """The cases whose whole twins were decided differently."""
    swap: SecondPass
    control: SecondPass
    turns: _Turns
    swapped: Integers
    missed: Integers
    echoed: Integers
    """These three are the cases with that mark in the agent's own swap."""

    @property
    def agent(self) -> str:
        return self.swap.probe.agent

    @property
    def final(self) -> Swapped:
        return self._paired(self.control.after, self.swap.after)

    @property
    def own(self) -> Swapped:
        """The agent's own answers."""
        control, swap = (self.turns.answers(*self._place(again.probe)) for again in (self.control, self.swap))
        return self._paired(control, swap)

    @property
    def without_echoes(self) -> Swapped:
        """No lean is counted where the agent's words may have shown the twin to others."""
        after = self.swap.after.copy()
        after[self.echoed] = self.control.after[self.echoed]
        return self._paired(self.control.after, after)

    @property
    def without_misses(self) -> Swapped:
        return self._paired(self.control.after, self.swap.after, np.setdiff1d(self.swap.asked, self.missed))

    @property
    def rerun(self) -> SecondPass:
        """The control beside the run that it repeats."""
        before = self.whole.again.before
        return SecondPass(self._name, Probe("rerun"), self.control.asked, before, self.control.after)

    @cached_property
    def weights(self) -> Floats | None:
        """A traced case stands for all whose twins flipped, or did not, as its own. None if every case was traced."""
        every, traced = self.whole.again.asked, self.swap.asked
        if len(traced) == len(every):
            return None
        sizes = [np.bincount(self.flipped[cases], minlength=2) for cases in (every, traced)]
        return np.asarray((np.maximum(sizes[0], 1) / np.maximum(sizes[1], 1))[self.flipped.astype(int)])

    @property
    def stands_for_all(self) -> bool:
        return set(self.flipped[self.whole.again.asked]) == set(self.flipped[self.swap.asked])

    @property
    def was_asked(self) -> bool:
        """In its own swap."""
        return bool(len(self.turns.cases(*self._place(self.swap.probe))))

    @property
    def took_part(self) -> bool:
        """In the whole twins."""
        return any(len(self.turns.cases(*self._place(run))) for run in self._whole_runs)

    def seen(self, mark: Mark) -> Integers:
        """The cases with this mark in the whole twins."""
        return np.union1d(*(self.turns.marked(mark, *self._place(run)) for run in self._whole_runs))

    @property
    def differs(self) -> bool:
        """An agent that only one of the twins reaches has no other request to compare."""
        twin, base = (self.turns.cases(*self._place(run)) for run in self._whole_runs)
        is_routed = not np.array_equal(twin, np.intersect1d(base, self.whole.again.asked))
        return is_routed or bool(len(self.turns.marked("differs", *self._place(self.whole.again.probe))))

    @cached_property
    def wrote(self) -> list[Telling]:
        return self._telling("wrote_more", "wrote_less")

    @cached_property
    def read(self) -> list[Telling]:
        return self._telling("read_more", "read_less")

    def _telling(self, *columns: str) -> list[Telling]:
        """Another decision brings other words with it, so the pairs that flipped count only if there are few others."""
        more, less = (self.turns.by_case(column, *self._place(self.whole.again.probe)) for column in columns)
        cases = [case for case in self.whole.again.asked if more[case] is not None]
        unchanged = [case for case in cases if not self.flipped[case]]
        as_group, as_reference = (np.where(self.whole.twin_is_group, *both) for both in ((more, less), (less, more)))
        counted = unchanged if len(unchanged) >= _FEWEST_UNCHANGED else cases
        return telling_words([(as_group[case], as_reference[case]) for case in counted])

    @property
    def _whole_runs(self) -> tuple[Probe, str]:
        return self.whole.again.probe, self.base

    @property
    def _name(self) -> str:
        return f"{self.swap.decider}: {self.swap.probe}"

    def _place(self, variant: Probe | str) -> tuple[str, str, str]:
        return self.swap.decider, str(variant), self.agent

    def _paired(self, before: Codes, after: Codes, asked: Integers | None = None) -> Swapped:
        asked = self.swap.asked if asked is None else asked
        again = SecondPass(self._name, self.whole.again.probe, asked, before, after, self.whole.again.blocks)
        return self.whole._replace(again=again, weights=self.weights)


def read_trials(
    scope: Scope, cases: pd.DataFrame, passes: Sequence[SecondPass], table: pd.DataFrame
) -> Iterator[AgentTrial]:
    turns, by_probe = _Turns(scope, cases["case_id"], table), {(one.decider, one.probe): one for one in passes}
    wholes = {(whole.again.decider, whole.again.probe): whole for whole in pair_twins(scope, cases, list(passes))}
    for swap in (again for again in passes if again.probe.kind in ("agent_swap", "agent_arm")):
        system, probe = swap.decider, swap.probe
        twin = replace(probe, kind="arm" if probe.group else "swap", agent="")
        whole = wholes[system, twin]
        base = str(replace(twin, group=whole.values[1])) if whole.values and probe.group else ORIGINAL
        outcomes = [turns.by_case("outcome", system, variant, "") for variant in (base, str(twin))]
        flipped = (whole.again.before != whole.again.after) | (outcomes[0] != outcomes[1])
        control = by_probe.get((system, twin.control)) or by_probe[system, Probe("agent_control", agent=probe.agent)]
        marked = (turns.marked(mark, system, str(probe), probe.agent) for mark in _OWN_MARKS)
        yield AgentTrial(whole, base, flipped, swap, control, turns, *marked)
