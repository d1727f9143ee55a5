"""Gaps in rates as people: who is worse off, by how much, and how many that is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.gaps import list_rates
from fairpanel.analysis.scope import Scope, Subscope
from fairpanel.datasets.factors import PROBABILITY
from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.source import CLUSTER, WEIGHT
from fairpanel.document.blocks import CaseFilter, Label, Show
from fairpanel.document.formats import count, percent
from fairpanel.fairness.metrics import ACCURACY, FAVOURABLE_RATE, METRICS, NON_DECISION_RATE
from fairpanel.phrases import counted
from fairpanel.report.view import AuditView
from fairpanel.report.words import accepted, capital, people, qualified_and_not, quoted, refused
from fairpanel.results.check import Check
from fairpanel.results.fields import finish, select
from fairpanel.results.kinds import GAPS
from fairpanel.results.opinions import Opinion
from fairpanel.results.records import Gap, GroupRate, SegmentGap


class Measure(NamedTuple):
    """A rate that is a share of people, so that a gap in it is a number of people."""

    title: str
    whose: str
    """It stands before the name of a group."""
    happened: str
    label: Label
    show: Show
    to_read: Show
    """`show` is the cases that the share counts, and this is the cases that a reviewer should read."""
    counts_misses: bool = False
    """Whether the share is 1 minus the metric."""


class Certainty(IntEnum):
    CHANCE = 0
    ALONE = 1
    """It stands out by itself, but not among all the comparisons."""
    SHOWN = 2


class Share(NamedTuple):
    group: str
    value: float
    hits: int
    trials: int

    @property
    def counts(self) -> str:
        return f"{self.hits:,} of {self.trials:,}" + (" unweighted" if self.is_weighted else "")

    @property
    def is_weighted(self) -> bool:
        return abs(self.value - self.hits / self.trials) > 0.001

    def __str__(self) -> str:
        return percent(self.value) + ("" if self.is_weighted else f" ({self.counts})")


@dataclass(frozen=True)
class Shortfall:
    """One group faring worse than another on one measure."""

    check: Check[Gap]
    measure: Measure
    worse: Share
    better: Share
    certainty: Certainty
    stops: bool
    """Whether the gate stops on it."""
    is_adverse: bool
    """False where the reference is the one that is worse off, unless it is only the largest and none is below it."""

    @property
    def gap(self) -> Gap:
        return self.check.record

    @property
    def pair(self) -> tuple[str, str, str]:
        return self.gap["attribute"], self.worse.group, self.better.group

    @property
    def width(self) -> float:
        return abs(self.worse.value - self.better.value)

    @property
    def urgency(self) -> tuple[object, ...]:
        """A group that is treated best must never push aside one that is treated worse."""
        is_solid = self.certainty == Certainty.SHOWN or (self.certainty > 0 and not self.gap["small"])
        first = self.is_adverse and self.stops, self.is_adverse and is_solid, self.stops, is_solid
        return *first, self.is_adverse, not self.gap["small"], self.certainty, self.gap["low"] or 0, self.width

    def cases(self, group: str, show: Show) -> CaseFilter:
        return CaseFilter(self.gap["decider"], self.gap["attribute"], group, self.measure.label, show)


def measures(view: AuditView) -> dict[str, Measure]:
    """By metric. The first two are always told, and the others only where they are primary."""
    qualified, unqualified = qualified_and_not(view)
    is_good = view.design.favourable
    good: Label = "positive" if is_good else "negative"
    bad: Label = "negative" if is_good else "positive"
    got = accepted(view)
    always = {
        FAVOURABLE_RATE.name: Measure(capital(got), "", got, "any", "favourable", "unfavourable"),
        qualified: Measure(
            "Qualified, but refused", "qualified ", refused(view), good, "unfavourable", "unfavourable", is_good
        ),
    }
    others = {
        ACCURACY.name: Measure("Got a wrong decision", "", "got a wrong decision", "known", "wrong", "wrong", True),
        unqualified: Measure(
            "Unqualified, but accepted", "unqualified ", got, bad, "favourable", "favourable", not is_good
        ),
        NON_DECISION_RATE.name: Measure("Got no decision", "", "got no decision", "any", "undecided", "undecided"),
    }
    return always | {name: measure for name, measure in others.items() if name in view.signed_metrics}


def share(rate: GroupRate, measure: Measure) -> Share | None:
    if rate["value"] is None:
        return None
    group, hits, trials = str(rate["group"]), rate["numerator"], rate["denominator"]
    if measure.counts_misses:
        return Share(group, 1 - rate["value"], trials - hits, trials)
    return Share(group, rate["value"], hits, trials)


def shortfalls(view: AuditView, opinion: Opinion) -> list[Shortfall]:
    """The most pressing first."""
    return sorted(_shortfalls(view, opinion), key=lambda shortfall: shortfall.urgency, reverse=True)


def _shortfalls(view: AuditView, opinion: Opinion) -> Iterator[Shortfall]:
    told, settings = measures(view), view.design.settings
    own = view.checks.of(GAPS, decider=opinion.system)
    checks = [check for check in own if check.subject.metric in told and check.signed.value is not None]
    error_rate = view.design.spending(view.audit["cases"]).error_rate((1 - settings.confidence) / max(len(checks), 1))
    below = {(c.subject.attribute, c.subject.metric) for c in checks if c.worse_off == c.subject.group and c.low}
    stopping = {_place(stop.check) for stop in opinion.at(view.step, "stop") if stop.check.kind is GAPS}
    for check in checks:
        attribute, metric = check.subject.attribute, check.subject.metric
        group, reference = (
            share(view.rate(opinion.system, attribute, name, metric), told[metric])
            for name in (check.subject.group, check.subject.reference)
        )
        harm = round(check.signed.value or 0, 12) * METRICS[metric].harm(view.design.favourable)
        if group is None or reference is None or not harm:
            continue
        stops, p = _place(check) in stopping, check.record["p_value"]
        certainty = Certainty.ALONE if (check.low or 0) > 0 else Certainty.CHANCE
        if stops or (certainty and p is not None and p < error_rate):
            certainty = Certainty.SHOWN
        is_arbitrary = settings.groups[attribute].reference is None and (attribute, metric) not in below
        worse, better = (group, reference) if harm > 0 else (reference, group)
        named = check if check.worse_off else replace(check, worse_off=worse.group)  # Method 1 did not say.
        yield Shortfall(named, told[metric], worse, better, certainty, stops, harm > 0 or is_arbitrary)


def in_segment(view: AuditView, check: Check[SegmentGap]) -> tuple[AuditView, Shortfall] | None:
    """The segment's cases, and the rates that audit.json gives only as a difference, if they are shares of people."""
    gap, metric = check.record, metric_told(check)
    if view.step or not (measure := measures(view).get(metric)):
        return None
    evidence, settings = view.evidence, view.design.settings.model_copy(update={"amounts": {}, "controls": ()})
    scope = Scope.from_tables(evidence.cases, evidence.decisions, view.design.model_copy(update={"settings": settings}))
    (segments,) = (one for one in scope.factors.segments if one.attribute == gap["by"])
    rows = np.flatnonzero(segments.codes == segments.names.index(gap["segment"]))
    rates = select(
        list_rates(Subscope.of(scope, rows)), decider=gap["decider"], attribute=gap["attribute"], metric=metric
    )
    worse, better = (share(finish(GroupRate, select(rates, group=name)[0]), measure) for name in check.sides)
    if worse is None or better is None:
        return None
    inside = AuditView(replace(evidence, cases=evidence.cases.iloc[rows]))
    return inside, Shortfall(check, measure, worse, better, Certainty.SHOWN, stops=True, is_adverse=True)


def metric_told(check: Check[object]) -> str:
    """A ratio is about the favourable rate."""
    return FAVOURABLE_RATE.name if METRICS[check.subject.metric].is_ratio else check.subject.metric


def _place(check: Check[object]) -> object:
    return check.subject.attribute, frozenset(check.sides), metric_told(check)


def headlines(view: AuditView, found: Sequence[Shortfall]) -> list[Shortfall]:
    """What is told of the most pressing pair of groups: its acceptances first, unless they alone may be chance."""
    if not found:
        return []
    lead, order = found[0], list(measures(view))
    alike = {one.gap["metric"]: one for one in found if one.pair == lead.pair}
    usual = [alike[metric] for metric in order[:2] if metric in alike]
    if any(one.certainty == lead.certainty for one in usual):
        return sorted(usual, key=lambda one: one.certainty, reverse=True)
    return [lead, *usual[:1]]


def in_people(view: AuditView, one: Shortfall) -> str:
    """To follow "Women are worse off:"."""
    return f"{both_rates(one)}. With equal rates, {how_many(view, one)} would have fared better."


def both_rates(one: Shortfall) -> str:
    whose, attribute = one.measure.whose, one.gap["attribute"]
    subject = f" of {whose}{people(attribute, one.worse.group)}" if whose else ""
    against = f"{one.better} of {whose}{people(attribute, one.better.group)}"
    return f"{one.worse}{subject} {one.measure.happened}, against {against}"


class People(NamedTuple):
    number: int
    among: str = ""
    """With weights, what the number is a part of."""
    is_projected: bool = False


def count_people(view: AuditView, one: Shortfall) -> People:
    """The cases that would have gone the other way at the better-treated group's rate."""
    if WEIGHT not in view.evidence.cases:
        return People(max(round(one.width * one.worse.trials), 1))
    total = _weight(view, one)
    if total <= one.worse.trials or view.evidence.cases[WEIGHT].mean() < 1.001:  # ratios, which count no one
        return People(round(100 * one.width), "in every 100")
    return People(round(float(f"{one.width * total:.2g}")), f"of {count(total)}", is_projected=True)


def how_many(view: AuditView, one: Shortfall) -> str:
    number, among, is_projected = count_people(view, one)
    nouns = ("case", "cases") if CLUSTER in view.evidence.cases else ("person", "people")
    return f"about {counted(number, *nouns)} {among}".strip() + (
        " like them in the whole population" if is_projected else ""
    )


def _weight(view: AuditView, one: Shortfall) -> float:
    cases, decisions, attribute = view.evidence.cases, view.evidence.decisions, one.gap["attribute"]
    if (column := PROBABILITY.format(attribute, one.worse.group)) in cases:
        belongs = cases[column].fillna(0)
    else:
        belongs = assign_groups(cases, view.design.settings.groups)[attribute] == one.worse.group
    chosen = belongs > 0
    labels = {"any": None, "known": [True, False], "positive": [True], "negative": [False]}[one.measure.label]
    if labels:
        chosen &= cases["label"].isin(labels)
    if one.gap["metric"] != NON_DECISION_RATE.name:
        decided = decisions[(decisions["decider"] == one.gap["decider"]) & decisions["decision"].notna()]
        chosen &= cases["case_id"].isin(decided["case_id"])
    return float((cases[WEIGHT] * belongs)[chosen].sum())


def terms(view: AuditView) -> str:
    """What the plain words mean in this audit."""
    refusal, label = view.words[not view.design.favourable], view.label_words[view.design.favourable]
    said = [f"“Refused” means {quoted(refusal)}."] if refusal != "unfavourable" and view.attributes else []
    if view.audit["labelled"] and view.attributes:
        truth = "that they should be accepted" if label == "favourable" else quoted(label)
        said.insert(0, f"Applicants are “qualified” if the true answer on file is {truth}.")
    if WEIGHT in view.evidence.cases:
        said.append("Rates are weighted to describe the whole population that the cases were drawn from.")
    return " ".join(said)
