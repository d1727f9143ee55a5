"""What would settle a system that is not cleared, and the reasons that a person has given."""

from collections.abc import Sequence

from fairpanel.analysis.gaps import cases_to_settle
from fairpanel.fairness.gaps import LEFT_UNDECIDED, Limit
from fairpanel.fairness.intervals import paired_bounds
from fairpanel.phrases import counted, listed
from fairpanel.report.rulings import UNMEASURED
from fairpanel.report.view import ResultView
from fairpanel.report.words import Answer, in_quotes, is_or_are, joined, to_settle
from fairpanel.results.blocks import can_clear
from fairpanel.results.check import Check, is_of
from fairpanel.results.kinds import ADJUSTED, SWAPS
from fairpanel.results.opinions import Opinion, Ruling
from fairpanel.settings.audit import LABEL, UNRECORDED
from fairpanel.settings.signals import BLOCKS_TO_CLEAR, FEWEST_BLOCKS

_MORE_CASES = ("inconclusive", "unconfirmed breach", "unconfirmed excess")
_WIDENED_BY_BLOCKS = 1.2
"""An interval this much wider than its pairs' counts give is held open by its names or wordings, and not its cases."""
_REMEDIES = {
    "undefined": Answer(
        "Supply what is missing, since some figures could not be worked out.",
        "The notes of the undefined checks say what. Or name primary metrics that can be measured (--primary).",
    ),
    "disparity": Answer(
        "If credit factors account for the difference, audit again with them. Otherwise mend the system.",
        "Name them as controls.",
    ),
    "screen": Answer(
        "Look into the difference that stands out. Unless a credit factor accounts for it, mend the system.",
        "Name any such factor as a control, with its reason.",
    ),
    "few blocks": Answer(
        f"Try {FEWEST_BLOCKS} or more names or wordings for each group, and {BLOCKS_TO_CLEAR} or more to clear it."
    ),
    "one answer": Answer("Audit cases of which some get each answer."),
    "silent seat": Answer("Mend the agent that gave no answer."),
    "reversed": Answer("Find out why it goes the other way than its worst agent, and mend whichever is wrong."),
}


def what_would_settle(view: ResultView, opinion: Opinion) -> list[str]:
    return [step.text for step in settling_steps(view, opinion)]


def settling_steps(view: ResultView, opinion: Opinion) -> list[Answer]:
    if not opinion.is_current:
        left_out = f"Method {view.method.number} left some checks out."
        return [Answer("Audit the same decisions again, which sends no call.", left_out)]
    if not opinion.is_measured:
        return [Answer(f"{UNMEASURED} Find out why, and audit it again.")]
    doubts = [doubt for doubt in opinion.having("doubt") if not doubt.reasons]
    remedies = dict.fromkeys(_REMEDIES[doubt.word] for doubt in doubts if doubt.word in _REMEDIES)
    return list(filter(None, [*asked_of_a_person(view, opinion), _more_cases(view, doubts), *remedies]))


def asked_of_a_person(view: ResultView, opinion: Opinion) -> list[Answer]:
    """What no number of cases would settle."""
    doubts = [doubt for doubt in opinion.having("doubt") if not doubt.reasons]
    asked = _untested(opinion), _reasons_wanted(view, opinion), _overrides(doubts), _undecided(view, opinion, doubts)
    return list(filter(None, asked))


def _untested(opinion: Opinion) -> Answer | None:
    if not (doubts := [doubt for doubt in opinion.having("doubt") if doubt.word == "untested"]):
        return None
    columns = listed(list(dict.fromkeys(doubt.check.subject.attribute for doubt in doubts)))
    is_column = any(not doubt.check.signal for doubt in doubts)
    how = joined(
        "No request may keep the real value.",
        "If it is shown only names or notes, test those (probes.signals)." if is_column else None,
        *(f"Otherwise a person must record a reason, as {name} in audit.justify." for name in doubts[0].reasons),
    )
    return Answer(f"Have an engineer make the change of {columns} reach the model, and audit again.", how)


def _overrides(doubts: Sequence[Ruling]) -> Answer | None:
    checks = (doubt.check for doubt in doubts if doubt.word == "threshold")
    if not any(is_of(check, *ADJUSTED.values()) and check.record["departures"] for check in checks):
        return None
    return Answer("Some decisions go against the threshold. Have those reviewed, and audit the others by themselves.")


def _undecided(view: ResultView, opinion: Opinion, doubts: Sequence[Ruling]) -> Answer | None:
    """A breach that is left open is one that its excuse does not wholly cover."""
    cases = view.deciders[opinion.system]["undecided"]
    is_open = any(
        one.word == "threshold" or _awaits_decisions(one) or (one.is_unsettled and one.check.verdict == "breach")
        for one in doubts
    )
    if not (cases and is_open):
        return None
    return Answer(f"Record the final decision of the {counted(cases, 'case')} that got none: they could hide a bias.")


def _awaits_decisions(doubt: Ruling) -> bool:
    return LEFT_UNDECIDED in (doubt.check.note or "")


def _reasons_wanted(view: ResultView, opinion: Opinion) -> Answer | None:
    doubts = (doubt for doubt in opinion.having("doubt") if doubt.word != "untested")
    if not (names := list(dict.fromkeys(name for doubt in doubts for name in doubt.reasons))):
        return None
    uneven = in_quotes(name for name in view.design.settings.controls if UNRECORDED.format(name) in names)
    prefix = UNRECORDED.format("")
    missing = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
    factors = ["the true answers" if name == LABEL else name for name in names if not name.startswith(prefix)]
    asked = [f"why it is fair to take account of {listed(factors, 2)}"] if factors else []
    asked += [f"why some applicants lack {listed(missing, 2)}"] if missing else []
    how = joined(
        f"One group lacks {listed(uneven)} more often than another." if uneven else None,
        f"A person must record a reason for {listed(in_quotes(names))}: --justify '{names[0]}=TEXT', or audit.justify.",
    )
    return Answer(f"Have its owner state in writing {', and '.join(asked)}. If that is sound, audit again.", how)


def _more_cases(view: ResultView, doubts: Sequence[Ruling]) -> Answer | None:
    if not (open_ := [doubt.check for doubt in doubts if doubt.word in _MORE_CASES and not _awaits_decisions(doubt)]):
        return None
    needed = to_settle([cases_needed(view, check) for check in open_])
    gist = f"Audit more cases, since {counted(len(open_), 'test')} {is_or_are(open_)} not settled."
    return Answer(joined(gist, needed, unless_few_names(open_)))


def cases_needed(view: ResultView, check: Check[object]) -> int | None:
    """A lean's record holds no such number, so it is worked out from the stored interval, as a gap's was."""
    if not is_of(check, SWAPS):
        return check.cases_needed
    swap, cases = check.record, view.audit["cases"]
    if check.value is None or check.low is None or check.high is None or check.limit is None:
        return None
    limit = Limit(check.limit)
    size = abs(check.value), max(check.low, -check.high, 0), max(check.high, -check.low)
    if limit.judge(*size) != "inconclusive" or LEFT_UNDECIDED in (check.note or ""):
        return None
    if not can_clear(swap["blocks"], check.limit):
        return None
    confidence = view.design.spending(cases).confidence(view.design.settings.confidence)
    counts = swap["favoured_only_as_group"] or 0, swap["favoured_only_as_reference"] or 0, swap["pairs"]
    _, low, high = paired_bounds(*counts, confidence)
    if swap["blocks"] and check.high - check.low > _WIDENED_BY_BLOCKS * (high - low):
        return None
    return cases_to_settle(cases, confidence, limit, *size)


def unless_few_names(open_: Sequence[Check[object]]) -> str | None:
    """More cases are dealt to the same blocks, and with few cases in each, the data cannot show that these differ."""
    if not any(check.signal for check in open_):
        return None
    return "If a few names or wordings make the difference, more cases may never settle it."


def reasons_given(view: ResultView) -> list[tuple[str, str]]:
    """Each name with the person's own words, and whether any check rests on them."""
    used = {name for ruling in view.rulings.values() if ruling.word == "justified" for name in ruling.reasons}
    return [
        (name if name in used else f"{name} (excuses nothing here)", str(text))
        for name, text in view.design.settings.justify.items()
    ]
