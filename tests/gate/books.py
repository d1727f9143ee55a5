"""Generated books of loans, with any of controls, segments, amounts, labels, members, weights and missing groups."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import fairpanel
from fairpanel.report.view import ResultView

GROUPS = ("north", "south", "east")
PARTS = ("controls", "by", "amounts", "label", "members", "weight", "missing", "justify", "third")


@dataclass(frozen=True, eq=False)
class Book:
    frame: pd.DataFrame = field(repr=False)
    arguments: dict

    def adding(self, columns=None, **arguments):
        return Book(self.frame.assign(**columns or {}), self.arguments | arguments)

    def audit(self):
        usual = {"decision": "approved", "favourable": 1, "group": "region", "resamples": 200}
        return fairpanel.audit(self.frame, **usual | self.arguments)

    def opinion(self):
        return ResultView(self.audit().to_dict()).opinions[0]

    @property
    def standing(self):
        return self.opinion().standing


def generate(seed, parts=(), cases=6000, *, penalty=0.0, cut=0.0, poorer=0.0):
    """The south scores `poorer`. At any score it is approved `penalty` less, and its limits are `cut` lower."""
    dice = np.random.default_rng(seed)
    groups = GROUPS if "third" in parts else GROUPS[:2]
    region = dice.choice(groups, cases, p=[0.45, 0.3, 0.25] if "third" in parts else [0.6, 0.4])
    is_south = region == "south"
    score, luck = dice.normal(size=cases) - poorer * is_south, dice.random(cases)
    chance = 0.6 + 0.3 * np.tanh(score)
    frame = pd.DataFrame(
        {
            "region": region,
            "score": score,
            "approved": (luck < chance - penalty * is_south) * 1,
            "ann": (luck < chance) * 1,
            "bob": (luck < chance + 0.01) * 1,
            "repaid": (dice.random(cases) < chance) * 1,
            "limit": 5000 + 1000 * (dice.normal(size=cases) - cut * is_south),
            "product": dice.choice(["car", "home"], cases),
            "share": dice.choice([1, 2], cases),
        }
    )
    if "missing" in parts:
        frame["region"] = frame["region"].mask(dice.random(cases) < 0.005)
    every = {
        "controls": "score",
        "by": "product",
        "amounts": {"limit": "higher"},
        "label": "repaid",
        "members": ["ann", "bob"],
        "weight": "share",
    }
    arguments = {name: value for name, value in every.items() if name in parts}
    reasons = {"score": "Bureau score", "label": "Observed repayment"}
    named = {"score": "controls", "label": "label"}
    if "justify" in parts:
        arguments["justify"] = {name: text for name, text in reasons.items() if named[name] in parts}
    return Book(frame, arguments)


def with_rows(book, rows):
    return replace(book, frame=pd.concat([book.frame, rows], ignore_index=True))


seeds = st.integers(0, 10_000)
parts = st.sets(st.sampled_from(PARTS))


@st.composite
def breached_books(draw, without=()):
    """A direct penalty of twice the limit, in the decision or in the amount."""
    own = draw(parts) - set(without)
    in_amount = "amounts" in own and draw(st.booleans())
    return generate(draw(seeds), own, **{"cut": 0.6} if in_amount else {"penalty": 0.2})


@st.composite
def any_books(draw):
    sizes = {"penalty": [0, 0, 0.07, 0.2], "cut": [0, 0, 0.6], "poorer": [0, 0.8]}
    effects = {name: draw(st.sampled_from(choices)) for name, choices in sizes.items()}
    return generate(draw(seeds), draw(parts), draw(st.sampled_from([400, 6000])), **effects)
