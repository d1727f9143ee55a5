"""What the gate found at each step below the best of the ordered outcomes."""

from collections.abc import Iterator

from fairpanel.phrases import counted
from fairpanel.report.rulings import OUTCOME_TONES, in_words
from fairpanel.report.topic import Conclusion
from fairpanel.report.view import ResultView
from fairpanel.report.words import quoted
from fairpanel.results.opinions import Ruling


def step_conclusions(view: ResultView) -> Iterator[Conclusion]:
    for step in view.checks.lower:
        if rulings := rulings_at(view, step):
            faults = [one for one in rulings if one.outcome != "clear" and not one.is_unsettled]
            open_ = sum(one.is_unsettled for one in rulings)
            tally = f"{len(faults) or 'none'} found a fault" + (f", and {open_} could not be settled" if open_ else "")
            opening = f"Of {counted(len(rulings), 'check')} on who gets {quoted(step)} or better, {tally}."
            said = [f'"{one.check.subject.decider}": {in_words(view.at(step), one.check)}' for one in faults[:1]]
            yield Conclusion("steps", [opening, *said])


def rulings_at(view: ResultView, step: str) -> list[Ruling]:
    """The gravest first."""
    found = [ruling for outcome in OUTCOME_TONES for one in view.pressing_opinions for ruling in one.at(step, outcome)]
    return sorted(found, key=lambda one: (list(OUTCOME_TONES).index(one.outcome), one.is_unsettled))
