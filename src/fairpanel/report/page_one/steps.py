"""What to do next: mend what is broken, take a confirmed alternative, read files, or run what would settle it."""

from collections.abc import Iterator
from itertools import islice

from fairpanel.datasets.source import STRATUM
from fairpanel.datasets.swaps import worth_swapping
from fairpanel.document.blocks import Anchor, Link
from fairpanel.document.formats import percent, points
from fairpanel.phrases import counted, listed
from fairpanel.report.alternative_sentences import acceptances
from fairpanel.report.gate import Gated
from fairpanel.report.page_one.agents import mend_the_agent
from fairpanel.report.page_one.causes import moves
from fairpanel.report.page_one.harm import Shortfall
from fairpanel.report.page_one.opinion import UNSETTLED, is_constant
from fairpanel.report.page_one.review import look_into, other_harm
from fairpanel.report.page_one.words import Answer, measured, people, quoted
from fairpanel.report.unchecked import unswapped_columns
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.fields import select
from fairpanel.results.records import Confirmation

MOST_STEPS = 2
MOST_TIMES_THE_LOG = 10
"""A log that would have to be longer than this is no advice."""


def next_steps(view: AuditView, gated: Gated, lead: Shortfall | None) -> list[Answer]:
    """The most useful first."""
    if lead and lead.gap["verdict"] == "within" and not gated.fails(strict=True):  # real, but too small to act on
        lead = None
    by_agent = list(mend_the_agent(view, gated.system))
    steps = [
        *mend_the_panel(view, gated),
        *by_agent,
        *confirmed_alternative(view, gated.system),
        *([] if by_agent else hide_the_attribute(view, gated.system)),
        *read_files(view, lead),
        *review_the_rest(gated),
        *supply_amounts(view, gated.system),
        *allow_for_credit(view, lead),
        *run_swaps(view, gated),
        *more_cases(view, gated, lead),
    ]
    return list(islice(steps, MOST_STEPS)) or [_otherwise(gated)]


def mend_the_panel(view: AuditView, gated: Gated) -> Iterator[Answer]:
    links = [Link(Anchor("non_decisions"))]
    if not gated.is_measured:
        yield Answer("Find out why it gives no decisions, and audit it again.", links=links)
    elif is_constant(view, gated.system):
        yield Answer("Find out why it gives every case the same answer: small gaps are no merit in such a system.")
    for result in [result for result in gated.results if result.word == "silent seat"][:1]:
        yield Answer("Mend the silent member, and audit again.", result.reason.words, links)


def confirmed_alternative(view: AuditView, system: str) -> Iterator[Answer]:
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


def hide_the_attribute(view: AuditView, system: str) -> Iterator[Answer]:
    """Where an agent is named, that step is the more exact."""
    swaps = [] if any(mend_the_agent(view, system)) else select(view.audit["swaps"], decider=system)
    if columns := [swap["column"] for swap in swaps if moves(swap) and swap["verdict"] != "within"]:
        setting = f" (dataset.hide: [{', '.join(columns)}])" if view.params else ""
        detail = "Other columns can stand in for it, so this may not close the gap."
        yield Answer(f"Withhold {listed(columns)} from the agents{setting}, and audit again.", detail)


def read_files(view: AuditView, lead: Shortfall | None) -> Iterator[Answer]:
    """Where groups are only probabilities, no file is known to be of the group."""
    if lead is None or not lead.certainty or lead.gap["attribute"] in view.design.settings.probabilities:
        return
    measure, worse = lead.measure, lead.worse
    number = worse.hits if measure.harmed == measure.show else worse.trials - worse.hits
    happened = "were refused" if measure.harmed == "unfavourable" else measure.happened
    who = f"{measure.whose}{people(lead.gap['attribute'], worse.group)}"
    gist = f"Have a reviewer read files of the {number:,} {who} who {happened}."
    links = [Link(lead.cases(worse.group, measure.harmed))]
    if (
        view.design.settings.controls
        and not view.redact
        and lead.is_adverse
        and lead.gap["metric"] == "favourable_rate"
    ):
        detail = "The report sets them beside the most similar applicants who were accepted."
        yield Answer(gist, detail, [Link(Anchor("files_to_pull")), *links])
    else:
        yield Answer(gist, links=links)


def review_the_rest(gated: Gated) -> Iterator[Answer]:
    if (other := other_harm(gated)) and other.record:
        yield look_into(other.record)


def supply_amounts(view: AuditView, system: str) -> Iterator[Answer]:
    amounts = grouped(select(view.audit["amounts"], decider=system), lambda gap: gap["amount"])
    if lacking := [name for name, gaps in amounts.items() if not any(gap["cases"] for gap in gaps)]:
        gist = f"Record its {listed(lacking)} for each case, and audit again: it gave none."
        yield Answer(gist, links=[Link(Anchor("amounts"))])


def allow_for_credit(view: AuditView, lead: Shortfall | None) -> Iterator[Answer]:
    """For a workspace, a swap says more."""
    if lead and lead.certainty and not (view.design.settings.controls or view.params):
        yield Answer("Audit again with credit factors, such as income and debt, allowed for (--control).")


def run_swaps(view: AuditView, gated: Gated) -> Iterator[Answer]:
    if not view.params:
        return
    shown = {*view.dataset["features"], *view.dataset.get("encodes", ())} - {*view.population.get("hide", ())}
    if columns := worth_swapping(view.design.settings, shown & {*unswapped_columns(view.audit)}):
        gist = f"Test whether {listed(columns)} itself moves decisions, by adding it to probes.swap."
        yield Answer(gist, "That needs far fewer cases than a gap does.")


def more_cases(view: AuditView, gated: Gated, lead: Shortfall | None = None) -> Iterator[Answer]:
    """Only a number of cases that can be had is named. A small group needs more of its own cases, not of all."""
    doubts = [doubt.reason.record for doubt in gated.having("doubt") if doubt.word in UNSETTLED and doubt.reason.record]
    sizes = {(group["attribute"], group["group"]): group for group in view.audit["groups"]}
    most = _most_cases(view)
    groups = [sizes.get((doubt.get("attribute", ""), doubt["group"])) for doubt in doubts]
    small = {people(one["attribute"], one["group"]): one["cases"] for one in groups if one and one["small"]}
    needed = [
        doubt["cases_needed"]
        for doubt, group in zip(doubts, groups, strict=True)
        if group and not group["small"] and 0 < (doubt.get("cases_needed") or 0) <= most
    ]
    if needed:
        is_open = lead is not None and lead.gap in doubts
        own = lead.gap["cases_needed"] if lead and is_open else None
        enough = own if own and own in needed else sorted(needed)[(len(needed) - 1) // 2]
        which = "" if not is_open else ", the gap above among them" if enough == own else ", though not the gap above"
        settled = f"{sum(one <= enough for one in needed):,} of the {counted(len(doubts), 'open check')}"
        gist = f"Audit about {enough:,} cases, to settle {settled}{which}."
        yield Answer(gist, "“fairpanel plan” gives the cheapest way to draw them." if view.params else "")
    if small:
        named = [f"{name} ({cases:,})" for name, cases in small.items()]
        yield Answer(f"Gather more cases of {listed(named, 2)}, or read those files: they are too few to judge.")


def _most_cases(view: AuditView) -> float:
    """A balanced draw gains precision as it grows only until its first stratum runs out."""
    if (plan := view.design.plan) and plan.strata:
        drawn = view.evidence.cases[STRATUM].value_counts()
        return view.audit["cases"] * min(one.size / int(drawn[code]) for code, one in enumerate(plan.strata))
    return view.dataset.get("rows") or MOST_TIMES_THE_LOG * view.audit["cases"]


def _otherwise(gated: Gated) -> Answer:
    if gated.fails(strict=False):
        return Answer("Answer each of the gate's reasons before any release.", links=[Link(Anchor("gate"))])
    if gated.fails(strict=True):
        doubts, gist = gated.having("doubt"), "Answer each of the gate's doubts, or decide to accept it."
        if all(doubt.word in UNSETTLED and (doubt.reason.record or {}).get("cases_needed") for doubt in doubts):
            gist = "No run of a practical size would settle the open checks: decide whether to accept the doubt."
        elif any(doubt.word == "inconclusive" and doubt.reason.source == "swaps" for doubt in doubts):
            gist = "Swap more cases to settle whether the attribute moves decisions, or decide to accept the doubt."
        return Answer(gist, links=[Link(Anchor("gate"))])
    return Answer("File this evidence, and audit again after any change.")
