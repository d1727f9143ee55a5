"""Books of applications whose true gaps are known, for the fair-lending review."""

import numpy as np
import pandas as pd

import fairpanel
from fairpanel.report.view import ResultView

LIMIT = {"limit": "higher"}


def book(cases=4000, *, gap=0.0, poorer=0.0, seed=0):
    """Women's income is `poorer` standard deviations lower, and at any income they are approved `gap` more often."""
    dice = np.random.default_rng(seed)
    is_woman = dice.random(cases) < 0.4
    score = dice.normal(size=cases) - poorer * is_woman
    chance = 0.6 + 0.3 * np.tanh(score)
    return pd.DataFrame(
        {
            "id": [f"L{number:05}" for number in range(cases)],
            "sex": np.where(is_woman, "female", "male"),
            "income": (60_000 * np.exp(0.4 * score)).round(2),
            "purpose": dice.choice(["car", "home", "study"], cases),
            "decision": (dice.random(cases) < chance + gap * is_woman).astype(int),
        }
    )


def counted(cells, columns=("sex",)):
    """From {(a value of each column): (approved, cases)} to rows."""
    rows = [(*key, int(n < approved)) for key, (approved, cases) in cells.items() for n in range(cases)]
    return pd.DataFrame(rows, columns=[*columns, "decision"])


def review(frame, **arguments):
    by_sex = {} if "probabilities" in arguments or "group" in arguments else {"group": "sex", "reference": "male"}
    return fairpanel.audit(frame, **{"decision": "decision", "favourable": 1, **by_sex, **arguments})


def opinions(audit, **options):
    return ResultView(audit, **options).opinions


def rulings(result, outcome):
    """The list and the word of each result of the gate with this outcome."""
    return {
        (one.check.kind.source, one.word) for opinion in opinions(result.to_dict()) for one in opinion.having(outcome)
    }


def row(table, **wanted):
    (record,) = (one for one in table.to_dict("records") if wanted.items() <= one.items())
    return record


def with_limits(frame, cut=0.0):
    limits = 5000 * np.random.default_rng(3).lognormal(0, 0.5, len(frame))
    return frame.assign(limit=(limits * np.where(frame["sex"] == "female", 1 - cut, 1)).round())


def cut_limits(cases=8000):
    """About a third are approved, and women's limits are 30% lower."""
    frame, dice = book(cases), np.random.default_rng(5)
    limit = dice.lognormal(8.5, 0.5, cases) * np.where(frame["sex"] == "female", 0.7, 1)
    return frame.assign(decision=(dice.random(cases) < 0.35).astype(int), limit=limit)
