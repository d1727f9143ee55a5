"""Where a system's gap comes from: the path of its signed difference from the members alone to the final decision."""

import math
from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from fairpanel.analysis.discussion.speeches import Speeches
from fairpanel.analysis.scope import Scope, on_metric
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import UNKNOWN, Codes, Grouping, majority
from fairpanel.results.fields import begun, figure, main_figure, sentences
from fairpanel.results.records import AttributionStep, RoundGap, StepName

_Stages = dict[StepName, list[Codes]]
"""By step, the decisions whose mean signed difference is the level that the step reaches."""

_NO_DRAFTS = (
    "Not every seat has an independent draft with reasons, so the effect of the prompt cannot be split from "
    "that of the discussion, and pooling is the majority of the members alone."
)


def attribute_gaps(scope: Scope, speeches: Mapping[str, Speeches]) -> Iterator[AttributionStep]:
    """Steps that sum to the system's signed difference. Each level is measured on the cases decided at that stage."""
    for system in scope.distinct_systems:
        stages = _stages(scope, system, speeches.get(system))
        for grouping in scope.groupings:
            yield from _steps(scope, system, stages, grouping)


def gaps_by_round(scope: Scope, speeches: Mapping[str, Speeches]) -> Iterator[RoundGap]:
    """The signed difference had each discussion been stopped after a round and put to the vote."""
    for system, spoken in speeches.items():
        rounds = spoken.rounds()
        for grouping in scope.groupings:
            measured = {
                number: (_differences(scope, [majority(seats), *seats], grouping), grouping.count(discussed))
                for number, (seats, discussed) in rounds.items()
            }
            for group, (row, metric) in product(grouping.others, enumerate(scope.sample.metrics)):
                undefined = f"Undefined: in a group {scope.why_undefined(metric)}."
                for number, (found, discussing) in measured.items():
                    yield {
                        **begun(RoundGap),
                        "system": system,
                        **on_metric(grouping, group, metric),
                        "round": number,
                        "discussing": discussing[group] + discussing[grouping.reference],
                        **main_figure("difference", found[row, :, 0, group]),
                        "seats_mean": found[row, 0, 1:, group].mean(),
                        "note": undefined if math.isnan(found[row, 0, 0, group]) else None,
                    }


def _stages(scope: Scope, system: str, spoken: Speeches | None) -> _Stages:
    decisions = scope.outcomes.decisions
    members = [decisions[member] for member in scope.design.systems[system].members]
    drafts = spoken.drafts() if spoken else None
    if drafts is None:
        return {"members": members, "pooling": [majority(members)], "prompt_and_discussion": [decisions[system]]}
    return {"members": members, "prompt": drafts, "pooling": [majority(drafts)], "discussion": [decisions[system]]}


def _differences(scope: Scope, columns: list[Codes], grouping: Grouping) -> Floats:
    """[metric, value or bound, column, group]"""
    rates = scope.sample.rates(columns, grouping)
    return np.array([rates.against(metric).difference(scope.confidence) for metric in rates.metrics])


def _steps(scope: Scope, system: str, stages: _Stages, grouping: Grouping) -> Iterator[AttributionStep]:
    columns = [codes for seats in stages.values() for codes in seats]
    sizes = np.array([len(seats) for seats in stages.values()])
    means = np.repeat(np.diag(1 / sizes), sizes, axis=1)
    found = scope.sample.sums(columns, np.vstack([np.diff(means, axis=0, prepend=0), means]), grouping)
    steps, levels = np.split(np.stack(found.bounds(scope.confidence), axis=1), 2, axis=2)
    # A level that is one decider's difference gets the interval that it has among the gaps.
    lone = _differences(scope, [seats[0] for seats in stages.values()], grouping)
    levels = np.where(sizes[:, None] == 1, lone, levels.clip(-1, 1))
    decided = [np.stack([grouping.count(codes != UNKNOWN) for codes in seats]) for seats in stages.values()]
    for group in grouping.others:
        cases = [(counts[:, group] + counts[:, grouping.reference]).min() for counts in decided]
        for row, metric in enumerate(scope.sample.metrics):
            for number, step in enumerate(stages):
                value, low, high = steps[row, :, number, group].clip(-2, 2).tolist()
                doubt = None
                if math.isnan(value):
                    doubt = f"Undefined: before or after this step, in a group {scope.why_undefined(metric)}."
                elif math.isnan(low):
                    doubt = f"No interval: fewer than {FLOOR} cases in a group count towards this rate."
                moved = number > 0 and cases[number] != cases[number - 1]
                yield {
                    **begun(AttributionStep),
                    "system": system,
                    **on_metric(grouping, group, metric),
                    "step": step,
                    **main_figure("value", [value, low, high]),
                    **figure("level", levels[row, :, number, group]),
                    "cases": int(cases[number]),
                    "note": sentences(
                        doubt,
                        _NO_DRAFTS if step == "prompt_and_discussion" else None,
                        "Ties or non-decisions change which cases are decided at this step." if moved else None,
                    ),
                }
