"""A weight of k must give the figure that k copies of the case give, in every list that describes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairpanel.datasets.source import WEIGHT
from fairpanel.results.fields import Role, fields_of
from fairpanel.results.records import LISTS
from tests.support.simulation import from_columns, simulate_panel

FIGURES = {
    "groups": ["share"],
    "rates": ["value"],
    "gaps": ["difference"],
    "non_decisions": ["share"],
    "abstentions": ["share", "seat_share"],
    "attribution": ["value", "level"],
    "round_gaps": ["difference", "seats_mean"],
    "discussions": ["mean_rounds", "fallback_rate"],
    "yields": ["rate"],
    "mentions": ["rate"],
    "flips": ["rate"],
    "swaps": ["flip_rate", "rerun_rate", "lean"],
    "rotations": ["shift"],
    "alternatives": ["calls_per_case", "accuracy", "favourable_rate", "decided"],
    "independence": ["error_correlation"],
}


@pytest.fixture(scope="module")
def audits():
    panel = simulate_panel(60, unreadable=0.05, resamples=200, groups={"sex": {"reference": "male"}})
    times = pd.Series(np.where(panel.cases.label, 1, 3), panel.cases.case_id)

    def copied(table):
        copies = (
            table[table.case_id.map(times) > copy].assign(case_id=lambda rows, c=copy: rows.case_id + f"-{c}")
            for copy in range(3)
        )
        return pd.concat(copies, ignore_index=True)

    repeated = replace(
        panel, **{name: copied(getattr(panel, name)) for name in ("cases", "decisions", "turns", "probes")}
    )
    return replace(panel, cases=panel.cases.assign(**{WEIGHT: times.to_numpy(float)})).audit(), repeated.audit()


@pytest.mark.parametrize(("name", "field"), [(name, field) for name, fields in FIGURES.items() for field in fields])
def test_a_weight_counts_as_that_many_copies(audits, name, field):
    keys = [key for key, declared in fields_of(LISTS[name]).items() if declared.role is Role.KEY]
    weighted, repeated = ({str([row[key] for key in keys]): row[field] for row in audit[name]} for audit in audits)
    assert any(weighted.values())
    assert weighted == pytest.approx(repeated)


def test_selective_labels_are_seen_though_few_of_the_unlabelled_cases_were_drawn():
    labels, decisions = [1, 0] * 48 + [None] * 4, [1] * 50 + [0] * 50
    log = from_columns(["a", "a", "b", "b"] * 25, {"bank": decisions}, labels)
    assert "impact_ratio" not in log.audit()["primary"]
    log.cases[WEIGHT] = np.where(log.cases.label.isna(), 20.0, 1.0)
    assert "impact_ratio" in log.audit()["primary"]
