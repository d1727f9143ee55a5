"""A repair in words: what to apply, and what page one says of it."""

import json

from fairpanel.analysis.fixes.measures import find_flaws
from fairpanel.analysis.fixes.repairs import least_to_confirm
from fairpanel.document.blocks import Anchor, Link
from fairpanel.phrases import counted, listed
from fairpanel.report.fix_sentences import fix_effects, fix_verdict
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import Answer, quoted
from fairpanel.results.design import RepairCandidate
from fairpanel.results.fields import select
from fairpanel.results.records import Repair
from fairpanel.settings.signals import PLACEHOLDER, Withheld

_LINKS = [Link(Anchor("repairs"))]
_CHANGES = {
    "blind": "withhold what shows {attribute} from {agent}",
    "instruct": "add an instruction for {agent}",
    "drafts": "have the agents decide without a discussion",
    "drop": "leave {agent} out",
}


def lines_of_params(candidate: RepairCandidate) -> list[str]:
    return [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in candidate.params.items()]


def how_to_apply(candidate: RepairCandidate) -> str:
    """The exact change. Words are never shortened here, since they are to be copied."""
    who = f"the agent {quoted(candidate.agent)}" if candidate.agent else "every agent"
    if candidate.withheld:
        return f"In all that {who} is sent, put “{PLACEHOLDER}” in place of {_withheld(candidate.withheld)}."
    if candidate.instruction:
        return f"End the instructions of {who} with this paragraph: “{candidate.instruction}”"
    return f"In params.yaml, set {' and '.join(lines_of_params(candidate))}."


def _withheld(withheld: Withheld) -> str:
    parts = {
        "the applicant's name, its parts and its initials, also in an e-mail address": withheld.name,
        f"the text of {listed(withheld.columns)}": withheld.columns,
        listed([f"“{word}”" for word in withheld.words], len(withheld.words)): withheld.words,
        "each pronoun, title or noun that tells a sex": withheld.gendered,
    }
    return ", and of ".join(text for text, is_withheld in parts.items() if is_withheld)


def chosen_repair(view: ResultView, system: str) -> tuple[Repair, RepairCandidate] | None:
    """An alias has that of the system which it repeats."""
    system = view.deciders[system]["alias_of"] or system
    for record in select(view.audit["repairs"], system=system, chosen=True):
        candidates = view.design.repairs[system].candidates
        return record, next(one for one in candidates if one.name == record["candidate"])
    return None


def repair_answer(view: ResultView, system: str) -> Answer | None:
    """None for a system that no search was asked for."""
    system = view.deciders[system]["alias_of"] or system
    if reason := view.design.unsearched.get(system):
        return Answer(f"None was tried. {reason}")
    if not (records := select(view.audit["repairs"], system=system)):
        return None
    if not (found := chosen_repair(view, system)):
        failed = [f"{one['candidate']} failed {listed(one['failed']) or 'too_few_cases'}" for one in records]
        return Answer(f"No fix was shown, so none is advised: {'; '.join(failed)}.", links=_LINKS)
    record, candidate = found
    basis = f"{counted(record['cases'], 'case')} that played no part in choosing it"
    if record["finding"] == "not_shown":
        gist = f"{fix_verdict(record)} That is of {candidate.name}, the best candidate, on {basis}."
    else:
        verdict = fix_verdict(record).removeprefix("The")
        gist = f"{how_to_apply(candidate)} That is not yet applied. In a trial on {basis}, the{verdict}"
    return Answer(gist, " ".join(fix_effects(record)), _LINKS)


def repair_step(view: ResultView, system: str) -> list[Answer]:
    """The next step, once a search has been made. What failed in a trial must not be advised again."""
    if not select(view.audit["repairs"], system=view.deciders[system]["alias_of"] or system):
        return []
    if not (found := chosen_repair(view, system)) or found[0]["finding"] == "not_shown":
        gist = "No fix that was tried was shown to work. Have its owner find another, and audit again."
        return [Answer(gist, links=_LINKS)]
    record, candidate = found
    whom = quoted(candidate.agent) if candidate.agent else "every agent"
    change = _CHANGES.get(candidate.kind.removesuffix("_all"), "change how it decides")
    result = "brought the bias within the limit" if record["finding"] == "repaired" else "reduced the bias"
    gist = (
        f"Apply the fix that {result} in a trial: {change.format(agent=whom, attribute=record['attribute'])}. "
        "Then audit again, since a trial clears nothing."
    )
    return [Answer(gist, "Confirm it with “fairpanel compare”.", _LINKS)]


def can_search(view: AuditView, system: str) -> bool:
    """Whether no search has been asked for, and one could begin."""
    lineup, settings = view.evidence.lineup, view.design.settings
    if lineup is None or view.params.get("repair") is not False:
        return False
    is_changeable = system in lineup["designs"] or lineup["deployed"].get(system) in lineup["applications"]
    is_enough = view.audit["cases"] >= 2 * least_to_confirm(settings.confidence, settings.margin)
    return is_changeable and is_enough and bool(find_flaws(view.checks, system))
