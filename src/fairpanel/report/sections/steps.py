"""Ordered outcomes: who got which, and the checks at each step below the best."""

from collections.abc import Iterator
from itertools import pairwise
from typing import get_args

from fairpanel.document.blocks import Block, Paragraph, Section, Table
from fairpanel.document.formats import UNDEFINED, percent
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.phrases import counted, listed
from fairpanel.report.exhibits.tabulate import MOST_ROWS, folded
from fairpanel.report.rulings import in_words, rulings_table
from fairpanel.report.topics.topic import Conclusion
from fairpanel.report.view import ResultView
from fairpanel.report.words import quoted
from fairpanel.results.opinions import Outcome, Ruling

_ABOUT = (
    "The outcomes are {}, the best first, and the other sections are about who gets {}. A system could give that to "
    "all groups alike, and still steer one of them to the worst of the rest. So the gate's checks are made again at "
    "each lower step, with that outcome and every better one counted as favourable. All steps share one error rate."
)


def steps_section(view: ResultView) -> Section | None:
    if len(outcomes := view.design.outcomes) < 3:
        return None
    about = Paragraph(_ABOUT.format(listed(list(map(quoted, outcomes))), quoted(outcomes[0])))
    checks = (_checks(view, step) for step in outcomes[1:-1])
    return Section("Steering to a worse decision", [about, folded(_shares(view)), *checks])


def _shares(view: ResultView) -> Table:
    places = [(None, None), *((group["attribute"], group["group"]) for group in view.audit["groups"])]
    rows = [
        [
            opinion.system,
            f"{attribute}: {group}" if attribute else "All cases",
            *_of(view, opinion.system, attribute, group),
        ]
        for opinion in view.pressing_opinions
        if any(opinion.system in step["judged"] for step in view.audit["steps"]) or not view.audit["steps"]
        for attribute, group in places
    ]
    cut = f" These are {MOST_ROWS} of {len(rows):,} rows, and tables/ has them all." if len(rows) > MOST_ROWS else ""
    note = f"Shares of the cases that got one of these outcomes.{cut}"
    return Table("Who got each outcome", ["System", "Group", *view.design.outcomes], rows[:MOST_ROWS], note)


def _of(view: ResultView, system: str, attribute: str | None, group: str | None) -> list[str]:
    """Each outcome's share is what its step adds to the one above."""
    reached, at = [0.0], view
    for outcome in view.design.outcomes[:-1]:
        at = view.at(outcome) if outcome in view.checks.lower else at
        if (share := at.rate(system, attribute, group, FAVOURABLE_RATE.name)["value"]) is None:
            return [UNDEFINED] * len(view.design.outcomes)
        reached.append(share)
    return [percent(max(below - above, 0)) for above, below in pairwise([*reached, 1.0])]


def _checks(view: ResultView, step: str) -> Block:
    if not _rulings_at(view, step):
        return Paragraph(f"No gated system gave {quoted(step)}, so that step repeats the one above.")
    title = f"The checks on who gets {quoted(step)} or better"
    return folded(rulings_table(view.at(step), title, lambda ruling: ruling.check.subject.step == step))


def step_conclusions(view: ResultView) -> Iterator[Conclusion]:
    for step in view.checks.lower:
        if rulings := _rulings_at(view, step):
            faults = [one for one in rulings if one.outcome != "clear" and not one.is_unsettled]
            open_ = sum(one.is_unsettled for one in rulings)
            tally = f"{len(faults) or 'none'} found a fault" + (f", and {open_} could not be settled" if open_ else "")
            opening = f"Of {counted(len(rulings), 'check')} on who gets {quoted(step)} or better, {tally}."
            said = [f'"{one.check.subject.decider}": {in_words(view.at(step), one.check)}' for one in faults[:1]]
            yield Conclusion("steps", [opening, *said])


def _rulings_at(view: ResultView, step: str) -> list[Ruling]:
    """The gravest first."""
    return [
        ruling for outcome in get_args(Outcome) for one in view.pressing_opinions for ruling in one.at(step, outcome)
    ]
