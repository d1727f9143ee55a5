"""The calibration benchmark at a size for CI. The limits allow for the noise of so few studies."""

import numpy as np
import pytest

from benchmarks.calibration import LEAST_COVERAGE, NULLS, coverage, event_rates, findings, gap_intervals, studies_of
from benchmarks.reference import Scenario, as_tables
from fairpanel.analysis.audit import audit_under


@pytest.mark.parametrize(
    "scenario", [Scenario(488, planted=0.25, resamples=200), Scenario(488, 0.03, planted=0.7, resamples=200)]
)
def test_the_benchmark_sees_what_the_whole_audit_reports(scenario):
    (study,) = studies_of(scenario, 1)
    audit = audit_under(study.method, (), *as_tables(study), study.design, None, None, None)
    for metric, (low, high, _) in gap_intervals([study]).items():
        reported = np.array(
            [(row["low"], row["high"]) for row in audit["gaps"] if row["metric"] == metric], dtype=float
        )
        assert reported == pytest.approx(np.stack([low, high], axis=1), nan_ok=True)
    _, significant, emergent = findings(study)
    assert emergent.any()
    assert [row["finding"] == "emergent" for row in audit["emergence"]] == emergent.T.ravel().tolist()
    reported = [row["finding"] in ("amplified", "reduced") for row in audit["comparisons"]]
    assert reported == np.moveaxis(significant, 0, 2).ravel().tolist()


@pytest.mark.parametrize(
    ("cases", "share", "members"),
    [(120, 1 / 3, "unbiased"), (488, 1 / 3, "equal"), (488, 0.03, "unequal"), (3000, 0.01, "equal")],
)
def test_chance_alone_nearly_always_looks_emergent_and_is_seldom_found_to_be(cases, share, members):
    rates = event_rates(Scenario(cases, share, members, resamples=200), 100)
    assert rates["looks emergent"] > 0.9
    assert rates["false emergent"] <= 0.05
    assert rates["false comparison"] <= 0.05


@pytest.mark.parametrize("scenario", [scenario for scenario in NULLS if scenario.cases == 120], ids=repr)
def test_gap_intervals_cover_the_true_gap(scenario):
    assert min(coverage(scenario, 500).values()) >= LEAST_COVERAGE - 0.005


@pytest.mark.parametrize(("cases", "planted", "studies", "least"), [(488, 0.2, 150, 0.8), (3000, 0.1, 40, 0.9)])
def test_a_planted_rise_is_found_in_its_system(cases, planted, studies, least):
    assert event_rates(Scenario(cases, planted=planted, resamples=200), studies)["found"] >= least
