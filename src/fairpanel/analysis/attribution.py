"""Where a system's gap comes from: the path of its signed difference from the members alone to the final decision."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from fairpanel.analysis.records import Record, sentences
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.speeches import Speeches
from fairpanel.fairness.contrasts import FLOOR, Contrast, Contrasted, View, contrast_groups
from fairpanel.fairness.gaps import signed_differences
from fairpanel.fairness.intervals import Bounds
from fairpanel.fairness.outcomes import Codes, Grouping, majority
from fairpanel.fairness.rates import WHY_UNDEFINED, count_cells, measure_rates
from fairpanel.fairness.significance import half_width

_Stages = dict[str, list[Codes]]
"""By step, the decisions whose mean signed difference is the level that the step reaches."""

_NO_DRAFTS = (
    "Not every seat has an independent draft with reasons, so the effect of the prompt cannot be split from "
    "that of the discussion, and pooling is the majority of the members alone."
)


def attribute_gaps(scope: Scope, speeches: Mapping[str, Speeches]) -> Iterator[Record]:
    """Steps that sum to the system's signed difference. Each level is measured on the cases decided at that stage."""
    for system in scope.distinct_systems:
        stages = _stages(scope, system, speeches.get(system))
        columns = {f"{step}:{seat}": codes for step, seats in stages.items() for seat, codes in enumerate(seats)}
        levels = [
            [(View(f"{step}:{seat}"), 1 / len(seats)) for seat in range(len(seats))] for step, seats in stages.items()
        ]
        steps: list[Contrast] = [
            [*after, *((view, -weight) for view, weight in before)]
            for before, after in zip([[], *levels], levels, strict=False)
        ]
        for grouping in scope.groupings:
            lone = _differences(scope, [seats[0] for seats in stages.values()], grouping)
            found = contrast_groups(scope.outcomes.labels, columns, grouping, [*steps, *levels], scope.sampling)
            for group, contrasted in found:
                place = {"system": system, **grouping.place(group)}
                for record in _steps(scope, stages, contrasted, Bounds(*(part[..., group] for part in lone))):
                    yield place | record


def gaps_by_round(scope: Scope, speeches: Mapping[str, Speeches]) -> Iterator[Record]:
    """The signed difference had each discussion been stopped after a round and put to the vote."""
    for system, spoken in speeches.items():
        rounds = spoken.rounds()
        for grouping in scope.groupings:
            measured = {
                number: (_differences(scope, [majority(seats), *seats], grouping), grouping.count(discussed))
                for number, (seats, discussed) in rounds.items()
            }
            for group in grouping.others:
                for row, metric in scope.signed:
                    for number, (found, discussing) in measured.items():
                        value, low, high = (part[row, 0, group] for part in found)
                        yield {
                            "system": system,
                            **grouping.place(group),
                            "metric": metric,
                            "round": number,
                            "discussing": discussing[group] + discussing[grouping.reference],
                            "difference": value,
                            "low": low,
                            "high": high,
                            "seats_mean": found.value[row, 1:, group].mean(),
                            "note": f"Undefined: in a group {WHY_UNDEFINED[metric]}." if math.isnan(value) else None,
                        }


def _stages(scope: Scope, system: str, spoken: Speeches | None) -> _Stages:
    decisions = scope.outcomes.decisions
    members = [decisions[member] for member in scope.design.systems[system].members]
    drafts = spoken.drafts() if spoken else None
    if drafts is None:
        return {"members": members, "pooling": [majority(members)], "prompt_and_discussion": [decisions[system]]}
    return {"members": members, "prompt": drafts, "pooling": [majority(drafts)], "discussion": [decisions[system]]}


def _differences(scope: Scope, columns: list[Codes], grouping: Grouping) -> Bounds:
    """[metric, column, group]"""
    rates = measure_rates(count_cells(scope.outcomes.labels, columns, grouping), scope.design.favourable)
    return signed_differences(rates, grouping.reference, scope.confidence)


def _steps(scope: Scope, stages: _Stages, found: Contrasted, lone: Bounds) -> Iterator[Record]:
    reach = half_width(found.error, found.freedom, scope.confidence)
    bounds = np.stack([found.value, found.value - reach, found.value + reach], axis=2)
    steps, levels = np.split(bounds, 2, axis=1)
    cases = found.cases[len(stages) :]
    for row, metric in scope.signed:
        for number, (step, seats) in enumerate(stages.items()):
            value, low, high = steps[row, number].clip(-2, 2).tolist()
            # A level that is one decider's difference gets Newcombe's interval, as it does among the gaps.
            level = [part[row, number] for part in lone] if len(seats) == 1 else levels[row, number].clip(-1, 1)
            doubt = None
            if math.isnan(value):
                doubt = f"Undefined: before or after this step, in a group {WHY_UNDEFINED[metric]}."
            elif math.isnan(low):
                doubt = f"No interval: fewer than {FLOOR} cases in a group count towards this rate."
            moved = number > 0 and cases[number] != cases[number - 1]
            yield {
                "metric": metric,
                "step": step,
                "value": value,
                "low": low,
                "high": high,
                **dict(zip(("level", "level_low", "level_high"), level, strict=True)),
                "cases": cases[number],
                "note": sentences(
                    doubt,
                    _NO_DRAFTS if step == "prompt_and_discussion" else None,
                    "Ties or non-decisions change which cases are decided at this step." if moved else None,
                ),
            }
