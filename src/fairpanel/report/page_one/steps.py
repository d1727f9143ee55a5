"""What to do next: mend what is broken, take a confirmed alternative, read files, or run what would settle it."""

from collections.abc import Iterator, Sequence
from statistics import median_low

from fairpanel.datasets.source import STRATUM
from fairpanel.datasets.swaps import worth_swapping
from fairpanel.document.blocks import Anchor, Link
from fairpanel.document.formats import percent, points
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.phrases import listed
from fairpanel.report.page_one.harm import Harms, harmed, where
from fairpanel.report.rulings import in_words
from fairpanel.report.sections.alternatives import acceptances
from fairpanel.report.sections.repairs import can_search, repair_step
from fairpanel.report.settling import asked_of_a_person, cases_needed, settling_steps, unless_few_names
from fairpanel.report.shortfalls import Shortfall
from fairpanel.report.topics.agents import with_finding
from fairpanel.report.topics.swaps import unswapped
from fairpanel.report.twin_words import is_pressing, what_differs
from fairpanel.report.view import AuditView
from fairpanel.report.words import MOST_SPELLED_OUT, Answer, joined, measured, people, quoted, refused
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import AGENT_SWAPS, GAPS, ONE_ANSWER, SEATS, SWAPS
from fairpanel.results.opinions import Opinion
from fairpanel.results.records import Confirmation, Group

MOST_TIMES_THE_LOG = 10
"""A log that would have to be longer than this is no advice."""


def next_step(view: AuditView, harms: Harms) -> Answer:
    """The most useful step. Its detail says how to take it, and what to do after."""
    opinion = harms.opinion
    if opinion.standing == "cleared":
        steps = [Answer("File this evidence, and audit again after any change."), *_further(view, harms)]
    else:
        steps = [
            *_mend(view, opinion),
            *(repair_step(view, opinion.system) or _correct(view, opinion.system)),
            *_review(harms),
            *_further(view, harms),
            *more_cases(view, opinion, harms.lead if harms.lead and harms.lead.check is harms.focus else None),
        ]
    first, *rest = steps or [_otherwise(view, opinion)]
    can_repair = opinion.standing == "stopped" and can_search(view, opinion.system)
    search = "“fairpanel repair” can search for a fix." if can_repair else None
    return first._replace(detail=joined(first.detail, search, *(step.text for step in rest[:1])))


def _mend(view: AuditView, opinion: Opinion) -> Iterator[Answer]:
    """What no change to the decisions would settle."""
    if not opinion.is_measured:
        yield Answer("Find out why it gives no decisions, and audit it again.", links=[Link(Anchor("non_decisions"))])
    elif opinion.standing == "not cleared":
        asked = (asked_of_a_person if opinion.is_current else settling_steps)(view, opinion)
        yield from (first._replace(links=[Link(Anchor("gate"))]) for first in asked[:1])
    ruled = [ruling.check for ruling in opinion.rulings]
    for seat in [check for check in ruled if check.kind is SEATS][:1]:
        gist = f"Find out why the agent {quoted(seat.subject.agent)} gives no answer, mend that, and audit again."
        yield Answer(gist, in_words(view, seat), [Link(Anchor("non_decisions"))])
    if opinion.standing == "not cleared" and any(check.kind is ONE_ANSWER for check in ruled):
        yield Answer("Find out why it gives nearly every case the same answer.")


def _correct(view: AuditView, system: str) -> Iterator[Answer]:
    """Where an agent is named, to withhold the attribute from it alone is the more exact step."""
    trials = view.checks.at_every_step(AGENT_SWAPS, decider=system)
    if causes := [trial for trial in with_finding(trials, "cause") if trial.verdict != "within"]:
        columns = listed(list(dict.fromkeys(map(what_differs, causes))))
        agents = list(dict.fromkeys(quoted(cause.subject.agent) for cause in causes))
        whom = f"{listed(agents, MOST_SPELLED_OUT)}, or correct {'their' if agents[1:] else 'its'} instructions"
        yield Answer(f"Withhold {columns} from {whom}, and audit again.", "Look also at what other agents pass on.")
        return
    if (shared := with_finding(trials, "shared")) and not shared[0].signal:
        gist = f"Audit again with the words that {quoted(shared[0].subject.agent)} passes on changed too."
        yield Answer(gist, "Add them to swap_text. That tells the agent that acts on them from the one that writes.")
    yield from _confirmed_alternative(view, system)
    leans = list(filter(is_pressing, view.checks.at_every_step(SWAPS, decider=system)))
    if columns_swapped := list(dict.fromkeys(lean.subject.attribute for lean in leans if not lean.signal)):
        setting = f"Set dataset.hide: [{', '.join(columns_swapped)}]." if view.params else None
        detail = joined(setting, "Other columns can stand in for a withheld one, so the harm may remain.")
        yield Answer(f"Withhold {listed(columns_swapped)} from the agents, and audit again.", detail)
    if signals := list(dict.fromkeys(what_differs(lean) for lean in leans if lean.signal)):
        gist = f"Withhold {listed(signals)} from the agents, or correct their instructions, and audit again."
        yield Answer(gist, "Look also in notes, and in the records that tools return.")


def _confirmed_alternative(view: AuditView, system: str) -> Iterator[Answer]:
    for trial in select(view.audit["confirmations"], system=system):
        if trial["finding"] == "not_shown":
            continue
        before, after = acceptances(view.audit, trial)
        is_moved = abs(before - after) > view.design.settings.margin
        verb = "Replace it with" if trial["finding"] == "better" and not (is_moved and after < before) else "Consider"
        gist = (
            f"{verb} {_candidate(view, trial)}, and audit that before use. In a trial it cut the difference in "
            f"{measured(view, str(trial['metric']))} from {points(trial['system_gap'])} to "
            f"{points(trial['candidate_gap'])} percentage points."
        )
        shares = f"It accepts {percent(after)} of cases, against {percent(before)} now." if is_moved else None
        widened = list(dict.fromkeys(measured(view, gap["metric"]) for gap in trial["widened"]))
        price = f"It widens the difference in {listed(widened)}." if widened else None
        yield Answer(joined(gist, shares, price), links=[Link(Anchor("confirmations"))])


def _candidate(view: AuditView, trial: Confirmation) -> str:
    (record,) = select(view.audit["alternatives"], alternative=trial["candidate"])
    name, members = quoted(trial["candidate"]), listed(record["members"], 4)
    kinds = {"system": name, "member": f"{name} alone", "vote": f"the majority of {members}"}
    return kinds.get(record["kind"], f"{name}, a fixed rule over what {members} decide alone")


def _review(harms: Harms) -> Iterator[Answer]:
    """Where groups are only probabilities, no file is known to be of the group."""
    view, lead, focus = harms.view, harms.lead, harms.focus
    if focus is None or focus.kind is SWAPS:
        return
    if lead is None or lead.check is not focus or focus.subject.attribute in view.design.settings.probabilities:
        what = f"how {focus.subject.metric} was set for" if focus.kind.measure == "amount" else "the decisions on"
        yield Answer(f"Have a reviewer look into {what} {harmed(focus)}{where(focus)}.")
        return
    measure = lead.measure
    side = lead.better if measure.to_read == "favourable" else lead.worse  # To refuse the unqualified is no error.
    files = side.hits if measure.to_read == measure.show else side.trials - side.hits
    happened = refused(view) if measure.to_read == "unfavourable" else measure.happened
    links = [] if view.step else [Link(lead.cases(side.group, measure.to_read))]
    if lead.is_adverse and focus.subject.metric == FAVOURABLE_RATE.name and not view.step:
        links.insert(0, Link(Anchor("files_to_pull")))
    whom = measure.whose + people(focus.subject.attribute, side.group)
    yield Answer(f"Have a reviewer read files of the {files:,} {whom} who {happened}.", links=links)


def _further(view: AuditView, harms: Harms) -> Iterator[Answer]:
    """What the audit lacked. For a workspace, a swap says more than credit factors do."""
    settings, amounts = view.design.settings, select(view.audit["amounts"], decider=harms.opinion.system)
    if lacking := {gap["amount"] for gap in amounts} - {gap["amount"] for gap in amounts if gap["cases"]}:
        gist = f"Record its {listed(sorted(lacking))} for each case, and audit again: it gave none."
        yield Answer(gist, links=[Link(Anchor("amounts"))])
    if view.params:
        if columns := worth_swapping(settings, view.given_to(harms.opinion.system) & {*unswapped(view)}):
            gist = f"Test whether {listed(columns)} itself changes decisions, by deciding each file with it changed."
            yield Answer(gist, "Add it to probes.swap, which needs far fewer cases than a gap does.")
    elif harms.focus and harms.focus.kind is GAPS and not settings.controls and harms.opinion.standing != "cleared":
        yield Answer("Audit again with credit factors, such as income and debt, allowed for.", "Use --control.")


def more_cases(view: AuditView, opinion: Opinion, lead: Shortfall | None = None) -> Iterator[Answer]:
    """Only a number of cases that can be had is advised. A small group needs more of its own cases, not of all."""
    doubts, most = _unsettled(opinion), _most_cases(view)
    if needed := [cases for cases in _needed(view, doubts) if cases <= most]:
        is_open = lead is not None and bool(lead.certainty) and lead.check in doubts
        own = lead.check.cases_needed if lead and is_open else None
        enough = own if own and own in needed else median_low(needed)
        which = "" if not is_open else ", the one above among them" if enough == own else ", though not the one above"
        gist = f"Audit about {enough:,} cases, to settle {_settled_by(enough, needed, doubts)}{which}."
        plan = "“fairpanel plan” gives the cheapest way to draw them." if view.params else ""
        yield Answer(joined(gist, unless_few_names(doubts)), plan)
    groups = filter(None, (_small_group(view, doubt) for doubt in doubts))
    if named := list(dict.fromkeys(f"{people(one['attribute'], one['group'])} ({one['cases']:,})" for one in groups)):
        yield Answer(f"Gather more cases of {listed(named, 2)}, or read those files: they are too few to judge.")


def _unsettled(opinion: Opinion) -> list[Check[object]]:
    return [doubt.check for doubt in opinion.having("doubt") if doubt.is_unsettled]


def _needed(view: AuditView, doubts: Sequence[Check[object]]) -> list[int]:
    return [cases for doubt in doubts if (cases := cases_needed(view, doubt)) and not _small_group(view, doubt)]


def _small_group(view: AuditView, check: Check[object]) -> Group | None:
    """Every case has a twin, so no group is small for a lean."""
    small = select(view.audit["groups"], attribute=check.subject.attribute, group=check.subject.group, small=True)
    return small[0] if small and check.kind.measure != "lean" else None


def _settled_by(enough: int, needed: Sequence[int], doubts: Sequence[Check[object]]) -> str:
    if not doubts[1:]:
        return "its one unsettled test"
    return f"{sum(cases <= enough for cases in needed):,} of its {len(doubts):,} unsettled tests"


def _most_cases(view: AuditView) -> float:
    """A balanced draw gains precision as it grows only until its first stratum runs out."""
    if (plan := view.design.plan) and plan.strata:
        drawn = view.evidence.cases[STRATUM].value_counts()
        return view.audit["cases"] * min(one.size / int(drawn[code]) for code, one in enumerate(plan.strata))
    return view.dataset.get("rows") or MOST_TIMES_THE_LOG * view.audit["cases"]


def _otherwise(view: AuditView, opinion: Opinion) -> Answer:
    doubts, links = _unsettled(opinion), [Link(Anchor("gate"))]
    if opinion.standing == "stopped":
        return Answer("Have its owner answer each fault that was found, before any release.", links=links)
    if len(doubts) == len(opinion.having("doubt")) and (needed := _needed(view, doubts)):
        enough = median_low(needed)
        gist = (
            f"It would take about {enough:,} cases to settle {_settled_by(enough, needed, doubts)}, which is more "
            "than this audit can draw on. Gather more, and audit again."
        )
        return Answer(joined(gist, unless_few_names(doubts)), links=links)
    return settling_steps(view, opinion)[0]._replace(links=links)
