"""The pairs behind a lean: which way each went, and where its two runs part."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairpanel.analysis.steps import Tables, lower_steps
from fairpanel.datasets.groups import assign_groups, name_of
from fairpanel.datasets.source import PAIR
from fairpanel.names import Probe
from fairpanel.panel.turns import ORIGINAL
from fairpanel.phrases import counted
from fairpanel.report.twin_words import as_side, is_beyond_chance, what_differs
from fairpanel.report.twins.runs import Reply, Run, read_runs
from fairpanel.report.view import AuditView
from fairpanel.report.words import favoured, joined, quoted
from fairpanel.results.check import Check
from fairpanel.results.kinds import SWAPS
from fairpanel.results.records import Swap

Lean = Check[Swap]
_SIDES = (["case_id", "variant"], ["other_case", "other_variant"])


class Count(NamedTuple):
    """A lean's flips at one step of the outcomes, from audit.json."""

    step: str | None
    sentence: str
    ways: tuple[str, str]
    """As in "“approve” only as “male”", for the group and for the reference."""


class Exchange(NamedTuple):
    """One agent's two replies. A run that did not come to this turn has None."""

    title: str
    agent: str
    replies: tuple[Reply | None, Reply | None]
    parts_in: str | None
    """It is "paths" where only one run took this turn. Otherwise it is "answers", or for an agent that gives none,
    "words" beyond those in which the files differ."""


class Pair(NamedTuple):
    runs: tuple[Run, Run]
    """As the group, and as the reference."""
    files: tuple[str, str]
    ways: list[int]
    """For each count: 1 if only the first run was favoured, -1 if only the second, or else 0."""
    exchanges: list[Exchange]

    @property
    def parting(self) -> Exchange | None:
        """A real model words any two replies differently, so an answer counts before words do."""
        parted = (one for one in self.exchanges if one.parts_in)
        return min(parted, key=lambda one: one.parts_in != "answers", default=None)

    def parts_at(self, agent: str) -> bool:
        """A turn that only one run took follows from an earlier parting, if there is one."""
        own = (one for one in self.exchanges if one.agent == agent)
        return any(one.parts_in in ("answers", "words") or one is self.parting for one in own)

    @property
    def course(self) -> str:
        outcome = "It flipped" if any(self.ways) else "It did not flip"
        if (parting := self.parting) is None:
            return joined(f"{outcome}.", "No agent's answer differs." if self.exchanges else None)
        first = next(one for one in self.exchanges if one.parts_in)
        later = "" if first is parting else f", and the answers at “{parting.title}”"
        return f"{outcome}. The {first.parts_in} first part at “{first.title}”{later}."


class Twins:
    """The pairs of one audit."""

    def __init__(self, view: AuditView) -> None:
        self.view = view
        self.leans = view.checks.of(SWAPS)

    def counts(self, lean: Lean) -> list[Count]:
        every = self.view.checks.at_every_step(SWAPS, decider=lean.subject.decider)
        lower = (one for one in every if one.subject.step and one.subject._replace(step=None) == lean.subject)
        flipping = (one for one in lower if one.record["flips"])
        return [_count(self.view.at(one.subject.step), one) for one in (lean, *flipping)]

    def matched(self, lean: Lean) -> pd.DataFrame:
        """A row for each pair, with its way at each step. Those that flipped come first, in the order of a hash."""
        pairs, ways = self._places(lean), []
        sides = [pd.MultiIndex.from_frame(pairs[side]) for side in _SIDES]
        for count in self.counts(lean):
            table = self._decided[count.step]
            own = table[table["decider"] == lean.subject.decider].set_index(_SIDES[0])["decision"].astype("boolean")
            got = own.eq(self.view.design.favourable).astype(float)
            got = got.fillna(0) if self.view.method.keeps_undecided_twins else got
            ways.append(np.nan_to_num(got.reindex(sides[0]).to_numpy() - got.reindex(sides[1]).to_numpy()).astype(int))
        hashes = pd.util.hash_array(pairs["case_id"].to_numpy(dtype=object), categorize=False)
        pairs = pairs.assign(ways=np.transpose(ways).tolist(), flipped=np.any(ways, axis=0), hash=hashes)
        were_run = sides[0].isin(own.index) & sides[1].isin(own.index)
        return pairs[were_run].sort_values(["flipped", "hash"], ascending=[False, True])

    def pairs(self, lean: Lean, matched: pd.DataFrame) -> Iterator[Pair]:
        """For some rows of `matched`."""
        sides = [list(matched[side].itertuples(index=False, name=None)) for side in _SIDES]
        runs = read_runs(self.view, lean.subject.decider, {*sides[0], *sides[1]}, self._decided[None])
        for first, second, ways in zip(*sides, matched["ways"], strict=True):
            both = runs[first], runs[second]
            files = _files(*both)
            yield Pair(both, files, ways, list(_exchanges(*both, files)))

    @cached_property
    def _decided(self) -> dict[str | None, pd.DataFrame]:
        """By step, the decisions on the cases and on their twins, as the audit counted them."""
        evidence = self.view.evidence
        tables = Tables(evidence.cases, evidence.decisions, None, evidence.probes)
        steps = [(None, tables), *((one.step, one.tables) for one in lower_steps(tables, self.view.design))]
        return {step: pd.concat([one.decisions.assign(variant=ORIGINAL), one.probes]) for step, one in steps}

    def _places(self, lean: Lean) -> pd.DataFrame:
        cases, column = self.view.evidence.cases, lean.subject.attribute
        group, reference = lean.subject.group, lean.subject.reference
        ids = others = cases["case_id"]
        if PAIR in cases:
            groups = assign_groups(cases, self.view.design.settings.groups)[column]
            own, twins = cases[groups == group], cases[groups == reference].set_index(PAIR)
            ids, others, variants = own["case_id"], own[PAIR].map(twins["case_id"]), [ORIGINAL, ORIGINAL]
        elif lean.signal:
            variants = [str(Probe("arm", column, group=str(name))) for name in (group, reference)]
        else:
            is_reference = cases.get(column, ids).map(name_of) == reference
            swap = str(Probe("swap", column))
            variants = [np.where(is_reference, *order).tolist() for order in ((swap, ORIGINAL), (ORIGINAL, swap))]
        pairs = pd.DataFrame({"case_id": ids, "other_case": others})
        return pairs.assign(variant=variants[0], other_variant=variants[1])


def side_names(lean: Lean, pair: Pair) -> list[str]:
    """The headings of a pair's two columns."""
    groups = lean.subject.group or "As it is", lean.subject.reference or "Swapped"
    if pair.runs[0].case != pair.runs[1].case:
        return [f"{group} (case {run.case})" for group, run in zip(groups, pair.runs, strict=True)]
    if lean.signal == "names":
        return [f"Name typical of {group}" for group in groups]
    real = [" (the real file)" if run.variant == ORIGINAL else "" for run in pair.runs]
    return [group + mark for group, mark in zip(groups, real, strict=True)]


def _count(view: AuditView, lean: Lean) -> Count:
    record, got = lean.record, favoured(view)
    if record["group"] is None:
        sentence = f"Of {counted(record['pairs'], 'pair')}, {record['flips']:,} flipped, and which way is unknown."
        return Count(view.step, sentence, (f"{got} only as it is", f"{got} only when swapped"))
    names = record["group"], record["reference"]
    group, reference = (as_side(lean, name) if lean.signal else f"as {quoted(name)}" for name in names)
    sentence = joined(
        f"Of {counted(record['pairs'], 'pair')}, {record['favoured_only_as_reference']:,} got {got} only {reference}, "
        f"and {record['favoured_only_as_group']:,} only {group}.",
        _meaning(view, lean),
        record["note"] if lean.verdict == "undefined" else None,
    )
    first, second = (f"{got} only as {quoted(name)}" for name in names)
    return Count(view.step, sentence, (first, second))


def _meaning(view: AuditView, lean: Lean) -> str:
    """Even counts are no pass where the change never reached the decider, or the pairs are too few."""
    ruling = view.rulings.get(lean)
    if lean.finding == "blind":
        return f"That tests nothing: it is never shown {what_differs(lean)}."
    if lean.finding == "untested":
        return "That does not count as a test."
    if is_beyond_chance(view, lean):
        return "That is more than chance" + (", but within the limit." if lean.verdict == "within" else ".")
    is_within = lean.verdict == "within" and not (ruling and ruling.outcome == "doubt")
    return "That is within the limit." if is_within else "That neither shows a lean nor rules one out."


def _files(first: Run, second: Run) -> tuple[str, str]:
    """Agents may be shown different parts of the file. This is the fullest copy in which the twins differ."""
    copies = [(text, second.copies.get(view, "")) for view, text in first.copies.items()]
    return max(copies, key=lambda both: (both[0] != both[1], len(both[0])), default=("", ""))


def _exchanges(first: Run, second: Run, files: tuple[str, str]) -> Iterator[Exchange]:
    """In the order of the first run. A turn that only the second took follows the turn before it there."""
    titles, place = list(first.replies), 0
    for title in second.replies:
        if title not in first.replies:
            titles.insert(place, title)
        place = max(place, titles.index(title) + 1)
    planted = _words(files[0]) ^ _words(files[1])
    for title in titles:
        replies = first.replies.get(title), second.replies.get(title)
        one, other = (reply or Reply("", "") for reply in replies)
        is_reworded = not one.answer and (_words(one.said) ^ _words(other.said)) - planted
        parts_in = "answers" if one.answer != other.answer else "words" if is_reworded else None
        yield Exchange(title, one.agent or other.agent, replies, "paths" if None in replies else parts_in)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
