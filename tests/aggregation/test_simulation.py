import json

import numpy as np
import pytest

from fairpanel.errors import InputError
from fairpanel.settings.loading import load_params
from fairpanel.studies.aggregation.findings import conclusions
from fairpanel.studies.aggregation.settings import Params, Setting, StudySettings
from fairpanel.studies.aggregation.simulation import RUNS, expected_mean, run_setting, simulate
from fairpanel.studies.aggregation.summary import summarise

EXPERIMENTS = StudySettings().experiments()


def study_of(seed=42, **study):
    params = Params.model_validate({"format": 1, "seed": seed, "study": study})
    return summarise(RUNS.check(simulate(params)), params)


def small_study(**study):
    return study_of(**{"problems": 100, "seeds": 3, "agents": [], "correlation": [], "quality": [], **study})


def pick(records, **wanted):
    return [record for record in records if wanted.items() <= record.items()]


def gains(settings, linked=False):
    rng, totals = np.random.default_rng(1), {}
    for setting in settings:
        for row in run_setting(setting, 200_000, 200, rng, linked=linked):
            key = row["confidence"] if row["mechanism"] == "calibrated" else row["mechanism"]
            totals[key] = totals.get(key, 0) + row["mae"]
    return {key: 100 * (1 - total / totals["mean"]) for key, total in totals.items()}


@pytest.fixture(scope="module")
def study():
    return study_of()


@pytest.mark.parametrize(
    ("experiment", "quantity", "expected"),
    [
        ("A", "mae", [0.2331, 0.2117, 0.2019, 0.1962, 0.1925, 0.1879, 0.1843]),
        ("B", "amplification", [0.3780, 0.4781, 0.5606, 0.6325, 0.7559, 0.8619, 0.9562]),
        ("C", "mae", [0.5046, 0.4037, 0.3028, 0.2019, 0.1009, 0.0505]),
        ("C", "amplification", [0.6325] * 6),
    ],
)
def test_the_plain_mean_follows_its_closed_form(study, experiment, quantity, expected):
    records = pick(study["results"], experiment=experiment, mechanism="mean")
    assert [record[f"expected_{quantity}"] for record in records] == pytest.approx(expected, abs=5e-5)
    assert [record[quantity] for record in records] == pytest.approx(expected, rel=0.03)


def test_the_closed_forms_average_to_the_known_values():
    assert np.mean([expected_mean(setting)[0] for setting in EXPERIMENTS["A"]]) == pytest.approx(0.2011, abs=5e-5)
    assert np.mean([expected_mean(setting)[1] for setting in EXPERIMENTS["B"]]) == pytest.approx(0.6604, abs=5e-5)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_one_run_of_500_problems_lies_within_four_deviations(seed):
    rng = np.random.default_rng(seed)
    first, second = ([next(run_setting(setting, 500, 3, rng)) for setting in EXPERIMENTS[name]] for name in "AB")
    assert np.mean([row["mae"] for row in first]) == pytest.approx(0.2011, abs=4 * 0.0025)
    assert np.mean([row["mae"] / row["agent_mae"] for row in second]) == pytest.approx(0.660, abs=4 * 0.005)


def test_the_gains_in_experiment_a_depend_on_the_confidence_rule():
    found = gains(EXPERIMENTS["A"])
    expected = {"evidence": -0.3, "diversity": -2.3, "inverse": 1.1, "linear": 20.2, "echo": -0.5, "random": -3.5}
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=0.3)


def test_evidence_weights_pay_once_evidence_is_linked_to_error(study):
    assert gains([Setting()], linked=True)["evidence"] == pytest.approx(8.5, abs=0.5)
    findings = {record["linked"]: record["finding"] for record in pick(study["link_check"], mechanism="evidence")}
    assert findings == {False: "worse", True: "better"}


def test_diversity_weights_are_worse_than_the_mean_at_every_correlation(study):
    *lower, _ = pick(study["results"], experiment="B", mechanism="diversity")
    assert [record["finding"] for record in lower] == ["worse"] * 6
    assert gains(EXPERIMENTS["B"][-1:])["diversity"] < 0  # too small a loss for 20 seeds of 500 problems to show
    assert pick(study["experiments"], experiment="B", mechanism="diversity")[0]["seeds_won"] == 0


def test_pairing_narrows_the_interval_far_below_the_spread_between_seeds(study):
    (record,) = pick(study["experiments"], experiment="A", mechanism="evidence")
    assert record["difference_high"] - record["difference_low"] < (record["mae_high"] - record["mae_low"]) / 4


def test_the_conclusions_say_where_the_calibrated_gain_turns_into_a_loss(study):
    (sentence,) = (sentence for sentence in conclusions(study) if sentence.startswith("With inverse"))
    assert "beat the plain mean" in sentence
    assert "In experiment C they did worse" in sentence


def test_the_hybrid_switches_on_the_correlation_that_it_estimates(study):
    for correlation, chosen, confidence, seeds in [(0.1, "calibrated", "echo", 0), (0.9, "diversity", None, 20)]:
        records = pick(study["results"], experiment="B", correlation=correlation)
        (hybrid,) = pick(records, mechanism="hybrid", confidence="echo")
        assert hybrid["mae"] == pick(records, mechanism=chosen, confidence=confidence)[0]["mae"]
        assert hybrid["seeds_on_diversity"] == seeds
        assert hybrid["estimated_correlation"] == pytest.approx(correlation, abs=0.03)


def test_the_leading_confidence_rule_and_added_settings_change_no_result():
    first = small_study(agents=[5])["results"]
    assert pick(small_study(agents=[3, 5], confidence="linear")["results"], agents=5) == first
    assert {record["confidence"] for record in first} == {None, "inverse", "linear", "echo", "random"}
    assert small_study(agents=[5], seed=1)["results"] != first


def test_amplification_is_undefined_when_no_agent_errs():
    study = small_study(quality=[1])
    assert {(record["mae"], record["amplification"], record["gain"]) for record in study["results"]} == {
        (0, None, None)
    }
    assert "undefined" in study["results"][0]["note"]
    json.dumps(study, allow_nan=False)


def test_a_finding_agrees_with_the_interval_that_is_printed_beside_it():
    study = small_study(seed=1, correlation=[0, 0.3, 0.6, 0.9])
    records = [record for record in study["results"] + study["experiments"] if record["finding"] != "same"]
    sides = {(record["finding"], record["gain_low"] > 0, record["gain_high"] < 0) for record in records}
    assert sides == {("better", True, False), ("worse", False, True), ("inconclusive", False, False)}


def test_one_agent_or_identical_errors_make_every_mechanism_the_same():
    results = small_study(agents=1, correlation=[1])["results"]
    assert {(record["finding"], record["amplification"]) for record in results} == {("same", 1)}
    assert pick(results, experiment="B", mechanism="diversity")[0]["fallbacks"] == 300


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ("{correlation: [0.3, 1.5]}", r"study\.correlation\[1\]: 1\.5 is no correlation.*from 0 .* to 1"),
        ("{defaults: {correlation: -0.1}}", r"study\.defaults\.correlation: -0\.1 is no correlation"),
        ("{correlation: [.nan]}", "is no correlation"),
        ("{quality: [0]}", "above 0 and at most 1"),
        ("{agents: [0]}", "greater than or equal to 1"),
        ("{seeds: 1}", "two or more"),
        ("{confidence: invers}", 'Did you mean "inverse"'),
        ("{corelation: [0.1]}", 'Did you mean "correlation"'),
        ("{problems: 1000000000}", "raise seeds instead"),
        ("{agents: [], correlation: [], quality: []}", "no experiment is left"),
    ],
)
def test_an_impossible_setting_is_refused_with_the_fix(tmp_path, study, message):
    path = tmp_path / "params.yaml"
    path.write_text(f"format: 1\nseed: 0\nstudy: {study}\n")
    with pytest.raises(InputError, match=message):
        load_params(path, Params)
