"""The repairs that were tried, how the chosen one fared, and what page one says of it."""

import json
from collections.abc import Iterator

from fairpanel.analysis.fixes.measures import find_flaws
from fairpanel.analysis.fixes.repairs import least_to_confirm
from fairpanel.document.blocks import Anchor, Block, Callout, Cell, Heading, Link, Paragraph, Section, Table
from fairpanel.document.formats import DASH, percent, points
from fairpanel.phrases import counted, listed
from fairpanel.report.fix_sentences import fix_effects, fix_verdict
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import Answer, quoted
from fairpanel.results.design import RepairCandidate, RepairSearch
from fairpanel.results.fields import select
from fairpanel.results.kinds import LEAN
from fairpanel.results.records import Repair
from fairpanel.settings.signals import PLACEHOLDER, Withheld

_ABOUT = (
    "Each candidate was run on one half of the cases. The simplest of the best was then run alone on the other half, "
    "and held to the checks on a fix. No candidate reads a case's group. The opinions in this report are on the "
    "system as it is: to clear it, apply the repair, audit again, and give both packs to “fairpanel compare”."
)
_NOTE = (
    "The chosen candidate has the figures of the second half, and the others those of the first. A lean or gap is in "
    "percentage points. The search took {calls} beyond the {audit:,} of the audit."
)
_LINKS = [Link(Anchor("repairs"))]
_CHANGES = {
    "blind": "withhold what shows {attribute} from {agent}",
    "instruct": "add an instruction for {agent}",
    "drafts": "have the agents decide without a discussion",
    "drop": "leave {agent} out",
}


def repairs_section(view: ResultView) -> Section | None:
    if not view.design.repairs:
        return None
    blocks = [block for system, search in view.design.repairs.items() for block in _of_system(view, system, search)]
    return Section("Repairs that were tried", [Paragraph(_ABOUT), *blocks])


def _of_system(view: ResultView, system: str, search: RepairSearch) -> Iterator[Block]:
    if len(view.design.repairs) > 1:
        yield Heading(system)
    if found := chosen_repair(view, system):
        record, candidate = found
        if record["finding"] != "not_shown":
            title = "Set these keys in params.yaml" if candidate.params else "Make this change in the application"
            yield Callout(title, lines_of_params(candidate) or [how_to_apply(candidate)], "clear")
        yield Paragraph(" ".join([fix_verdict(record), *fix_effects(record)]), lead=f"{candidate.name}.")
    records = {record["candidate"]: record for record in select(view.audit["repairs"], system=system)}
    note = _NOTE.format(calls=counted(search.calls, "call"), audit=search.audit_calls)
    if search.untried:
        note += f" Its limit on calls left no room for {listed(search.untried)}."
    measure = "Lean" if search.flaw.metrics == (LEAN,) else "Gap"
    columns = ["Candidate", measure, "Approved", "Accuracy", "Result"]
    rows = [_row(candidate, records[candidate.name]) for candidate in search.candidates]
    yield Table(f"Repairs of {quoted(system)} for {search.flaw.attribute}", columns, rows, note)


def _row(candidate: RepairCandidate, record: Repair) -> list[str | Cell]:
    is_gap = record["withheld"] or record["metric"] != LEAN
    sizes = (record["gap_before"], record["gap_after"]) if is_gap else (record["lean_before"], record["lean_after"])
    size = DASH if sizes[1] is None else " to ".join(points(one, signed=True) for one in sizes)
    return [
        Cell(candidate.name, how_to_apply(candidate), strong=record["chosen"]),
        Cell(size, "the recorded gap" if record["withheld"] else ""),
        _shares(record["favourable_before"], record["favourable_after"]),
        _shares(record["accuracy_before"], record["accuracy_after"]),
        _result(record),
    ]


def _shares(before: float | None, after: float | None) -> str:
    return DASH if after is None else f"{percent(before)} to {percent(after)}"


def _result(record: Repair) -> Cell:
    failed = f"failed {listed(record['failed'])}" if record["failed"] else ""
    if "broke" in record["failed"]:
        return Cell("broke the system", tone="alert")
    if "too_many_calls" in record["failed"]:
        return Cell("not finished", "too many calls", "muted")
    if not record["chosen"]:
        return Cell("not chosen", failed, "muted")
    return Cell("not shown", failed, "caution") if failed else Cell(record["finding"], "chosen and confirmed", "clear")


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
