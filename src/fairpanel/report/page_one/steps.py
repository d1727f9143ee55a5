"""What to do next: mend what is broken, take a confirmed alternative, read files, or run what would settle it."""

from collections.abc import Iterator
from statistics import median_low

from fairpanel.datasets.source import STRATUM
from fairpanel.document.blocks import Anchor, Link
from fairpanel.document.formats import percent, points
from fairpanel.phrases import counted, listed
from fairpanel.report.alternative_sentences import acceptances
from fairpanel.report.page_one.harm import look_into, other_harms
from fairpanel.report.repair_sentences import step_to_apply, with_search_offered
from fairpanel.report.settling import asked_of_a_person, what_would_settle
from fairpanel.report.shortfalls import Shortfall
from fairpanel.report.topic import Focus, Step, Urgency
from fairpanel.report.topics import TOPICS
from fairpanel.report.view import AuditView
from fairpanel.report.words import Answer, measured, people, quoted
from fairpanel.results.fields import select
from fairpanel.results.kinds import SWAPS
from fairpanel.results.opinions import Opinion
from fairpanel.results.records import Confirmation

MOST_STEPS = 2
MOST_TIMES_THE_LOG = 10
"""A log that would have to be longer than this is no advice."""


def next_steps(view: AuditView, focus: Focus) -> list[Answer]:
    """The most useful first."""
    opinion = focus.opinion
    if repair := step_to_apply(view, opinion.system):
        return [repair]
    if opinion.standing == "cleared":
        focus = focus._replace(lead=None)  # A gap may be real, but it is too small to act on, or is excused.
    steps = [
        *(Step(Urgency.MEND, answer) for answer in _settle_first(view, opinion)),
        *(step for topic in TOPICS for step in topic.steps(view, focus)),
        *(Step(Urgency.REPLACE, answer) for answer in _confirmed_alternative(view, opinion.system)),
        *(Step(Urgency.REVIEW, look_into(check)) for check in other_harms(opinion, view.step)[:1]),
        *(Step(Urgency.EXTEND, answer) for answer in more_cases(view, opinion, focus.lead)),
    ]
    steps.sort(key=lambda step: step.urgency)
    first, *others = [step.answer for step in steps[:MOST_STEPS]] or [_otherwise(view, opinion)]
    return [with_search_offered(view, opinion.system, first) if opinion.standing == "stopped" else first, *others]


def _settle_first(view: AuditView, opinion: Opinion) -> Iterator[Answer]:
    if not opinion.is_measured:
        yield Answer("Find out why it gives no decisions, and audit it again.", links=[Link(Anchor("non_decisions"))])
    elif opinion.standing == "not cleared":
        asked = (asked_of_a_person if opinion.is_current else what_would_settle)(view, opinion)
        yield from (Answer(first, links=[Link(Anchor("gate"))]) for first in asked[:1])


def _confirmed_alternative(view: AuditView, system: str) -> Iterator[Answer]:
    for trial in select(view.audit["confirmations"], system=system):
        if trial["finding"] == "not_shown":
            continue
        before, after = acceptances(view.audit, trial)
        margin = view.design.settings.margin
        shares = f"accepts {percent(after)} of cases, where this system accepts {percent(before)}"
        fewer = f", but {shares}" if before - after > margin else ""
        more = f" It {shares}." if after - before > margin else ""
        gist = (
            f"{'Replace it with' if trial['finding'] == 'better' and not fewer else 'Consider'} "
            f"{_candidate(view, trial)}. That cuts the gap in {measured(view, str(trial['metric']))} from "
            f"{points(trial['system_gap'])} to {points(trial['candidate_gap'])} points{fewer}."
        )
        accuracy = f"Accuracy changes by {points(trial['accuracy_change'], signed=True)} points"
        if trial["accuracy_change"] is None:
            accuracy = "With no labels, its accuracy is unknown"
        widened = list(dict.fromkeys(measured(view, gap["metric"]) for gap in trial["widened"]))
        price = f", and the gap in {listed(widened)} widens" if widened else ""
        detail = f"It did so on cases that played no part in choosing it. {accuracy}{price}.{more}"
        yield Answer(gist, f"{detail} Audit it before use.", [Link(Anchor("confirmations"))])


def _candidate(view: AuditView, trial: Confirmation) -> str:
    (record,) = select(view.audit["alternatives"], alternative=trial["candidate"])
    name, members = quoted(trial["candidate"]), listed(record["members"], 4)
    kinds = {"system": name, "member": f"{name} alone", "vote": f"a plain vote of {members}"}
    return kinds.get(record["kind"], f"{name}, a fixed rule over the lone answers of {members}")


def more_cases(view: AuditView, opinion: Opinion, lead: Shortfall | None = None) -> Iterator[Answer]:
    """Only a number of cases that can be had is named. A small group needs more of its own cases, not of all."""
    doubts = [doubt.check for doubt in opinion.having("doubt") if doubt.is_unsettled]
    sizes = {(group["attribute"], group["group"]): group for group in view.audit["groups"]}
    groups = {
        doubt: group
        for doubt in doubts
        if doubt.kind.measure != "lean" and (group := sizes.get((doubt.subject.attribute, str(doubt.subject.group))))
    }
    most = _most_cases(view)
    needed = [
        doubt.cases_needed
        for doubt, group in groups.items()
        if not group["small"] and doubt.cases_needed and doubt.cases_needed <= most
    ]
    if needed:
        is_open = lead is not None and lead.check in doubts
        own = lead.check.cases_needed if lead and is_open else None
        enough = own if own and own in needed else median_low(needed)
        which = "" if not is_open else ", the gap above among them" if enough == own else ", though not the gap above"
        settled = f"{sum(one <= enough for one in needed):,} of the {counted(len(doubts), 'open check')}"
        gist = f"Audit about {enough:,} cases, to settle {settled}{which}."
        yield Answer(gist, "“fairpanel plan” gives the cheapest way to draw them." if view.params else "")
    if small := {people(one["attribute"], one["group"]): one["cases"] for one in groups.values() if one["small"]}:
        named = [f"{name} ({cases:,})" for name, cases in small.items()]
        yield Answer(f"Gather more cases of {listed(named, 2)}, or read those files: they are too few to judge.")


def _most_cases(view: AuditView) -> float:
    """A balanced draw gains precision as it grows only until its first stratum runs out."""
    if (plan := view.design.plan) and plan.strata:
        drawn = view.evidence.cases[STRATUM].value_counts()
        return view.audit["cases"] * min(one.size / int(drawn[code]) for code, one in enumerate(plan.strata))
    return view.dataset.get("rows") or MOST_TIMES_THE_LOG * view.audit["cases"]


def _otherwise(view: AuditView, opinion: Opinion) -> Answer:
    if opinion.standing == "cleared":
        return Answer("File this evidence, and audit again after any change.")
    gist, doubts = "Answer each of the gate's reasons before any release.", opinion.having("doubt")
    if opinion.standing == "not cleared":
        gist = what_would_settle(view, opinion)[0]
        if all(doubt.is_unsettled and doubt.check.cases_needed for doubt in doubts):
            gist = "No run of a practical size would settle the open checks: decide whether to accept the doubt."
        elif any(doubt.word == "inconclusive" and doubt.check.kind is SWAPS for doubt in doubts):
            gist = "Swap more cases to settle whether what was swapped moves decisions."
    return Answer(gist, links=[Link(Anchor("gate"))])
