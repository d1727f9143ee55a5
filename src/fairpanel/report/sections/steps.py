"""Ordered outcomes: who got which, and the checks at each step below the best."""

from collections.abc import Iterator
from itertools import pairwise

from fairpanel.document.blocks import Block, Cell, Paragraph, Section, Table
from fairpanel.document.formats import UNDEFINED, percent
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.phrases import counted, listed
from fairpanel.report.exhibits.tabulate import MOST_ROWS, folded
from fairpanel.report.rulings import OUTCOME_TONES, in_figures, in_words
from fairpanel.report.topics.topic import Conclusion
from fairpanel.report.view import ResultView
from fairpanel.report.words import quoted
from fairpanel.results.opinions import Ruling

_ABOUT = (
    "The outcomes are {}, the best first, and the other sections are about who gets {}. A system could give that to "
    "all groups alike, and still steer one of them to the worst of the rest. So the gate's checks are made again at "
    "each lower step, with that outcome and every better one counted as favourable. All steps share one error rate."
)


def steps_section(view: ResultView) -> Section | None:
    if len(outcomes := view.design.outcomes) < 3:
        return None
    blocks: list[Block] = [Paragraph(_ABOUT.format(listed(list(map(quoted, outcomes))), quoted(outcomes[0])))]
    blocks.append(folded(_shares(view)))
    for step in outcomes[1:-1]:
        if rulings := _rulings_at(view, step):
            blocks.append(folded(_checks(view, step, rulings)))
        else:
            blocks.append(Paragraph(f"No gated system gave {quoted(step)}, so that step repeats the one above."))
    return Section("Steering to a worse decision", blocks)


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
    note = "Shares of the cases that got one of these outcomes." + _more(len(rows))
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


def _checks(view: ResultView, step: str, rulings: list[Ruling]) -> Table:
    rows: list[list[str | Cell]] = [
        [
            check.subject.decider,
            Cell(outcome, word, OUTCOME_TONES[outcome]),
            Cell(in_words(view.at(step), check), in_figures(check)),
        ]
        for outcome, word, check, _ in rulings[:MOST_ROWS]
    ]
    title = f"The checks on who gets {quoted(step)} or better"
    return Table(title, ["System", "Result", "Reason"], rows, _more(len(rulings)).strip())


def _more(rows: int) -> str:
    return f" These are {MOST_ROWS} of {rows:,} rows, and tables/ has them all." if rows > MOST_ROWS else ""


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
    found = [ruling for outcome in OUTCOME_TONES for one in view.pressing_opinions for ruling in one.at(step, outcome)]
    return sorted(found, key=lambda one: (list(OUTCOME_TONES).index(one.outcome), one.is_unsettled))
