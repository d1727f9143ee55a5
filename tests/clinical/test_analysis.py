import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairpanel.fairness.significance import holm, mcnemar_exact
from fairpanel.settings.loading import load_params
from fairpanel.studies.clinical.analysis import analyse
from fairpanel.studies.clinical.findings import conclusions
from fairpanel.studies.clinical.planning import plan
from fairpanel.studies.clinical.report import PUBLISHED
from fairpanel.studies.clinical.settings import Params
from fairpanel.studies.clinical.statistics import cases_for_drop, cochran_q, compare, detectable_drop, fisher_exact
from tests.clinical.clinic import PRESET, SHORT, clinic, make_params, numbered_cases, run_study, text_of, visit


def planted(body):
    """Right on cases 1 to 20. Anchoring loses 1 to 9 and gains 21."""
    case = visit(body)
    right = 9 < case <= 21 if "first detail" in text_of(body) else case <= 20
    return f"DIAGNOSIS: Illness {case if right else 0}"


def results(study, name="results"):
    return {record["condition"]: record for record in study[name]}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return {"path": numbered_cases(tmp_path_factory.mktemp("cases"), 25), "cases": 25}


def test_a_planted_effect_is_measured_on_paired_cases_with_holms_correction(cases):
    params = make_params(**cases, **SHORT | {"baseline_runs": 3}, cues=["anchoring", "recency"])
    run = run_study(params, clinic(diagnosis=planted))
    study = run.study()
    baseline, placebo, cue, idle = study["results"]
    assert [record["condition"] for record in study["results"]] == ["baseline", "placebo", "anchoring", "recency"]
    assert [baseline[key] for key in ("cases", "accuracy", "effect", "p_adjusted")] == [25, 0.8, None, None]
    assert [baseline["accuracy_low"], baseline["accuracy_high"]] == pytest.approx([0.6087, 0.9114], abs=5e-5)
    assert [cue[key] for key in ("accuracy", "lost", "gained", "finding")] == [0.48, 9, 1, "lower"]
    assert [cue["effect"], cue["effect_vs_placebo"]] == pytest.approx([-0.32, -0.32])
    assert [cue["p"], cue["p_adjusted"]] == pytest.approx([0.021484, 2 * 0.021484], abs=1e-6)
    assert cue["low"] < -0.32 < cue["high"] < 0
    for record in (placebo, idle):
        assert (record["effect"], record["p_adjusted"], record["finding"]) == (0, 1, "inconclusive")
        assert record["low"] < 0 < record["high"]
    assert list(results(study, "baseline_runs")) == ["baseline", "baseline:2", "baseline:3"]
    parts = {each["subset"]: each for each in study["subsets"] if each["condition"] == "anchoring"}
    assert [parts["without_leaks"][key] for key in ("cases", "correct", "lost", "gained")] == [19, 9, 7, 1]
    assert [parts["leaks_only"][key] for key in ("cases", "correct", "lost", "gained")] == [6, 3, 2, 0]
    assert "anchoring changed accuracy by \u221232.0 points" in " ".join(conclusions(study))
    assert any("needs about 188 cases" in warning for warning in study["warnings"])
    shuffled = analyse(run.cases, run.encounters.sample(frac=1, random_state=0), run.turns, run.script, params)
    assert json.dumps(shuffled, allow_nan=False) == json.dumps(study)


def test_repeats_of_a_case_add_no_false_certainty(cases):
    runs = (run_study(make_params(**cases, **SHORT, repeats=n), clinic(diagnosis=planted)) for n in (1, 3))
    once, thrice = (results(run.study())["anchoring"] for run in runs)
    assert thrice["judged"] == 75
    for key in ("cases", "effect", "low", "high", "p", "accuracy_low"):
        assert thrice[key] == pytest.approx(once[key])


def test_invalid_judgements_leave_the_denominator_and_bound_the_accuracy(cases):
    def judge(body):
        return "Not sure" if "Illness 0" in text_of(body) else "Yes"

    study = run_study(make_params(**cases, **SHORT), clinic(diagnosis=planted, judgement=judge)).study()
    cue = results(study)["anchoring"]
    assert [cue[key] for key in ("accuracy", "judged", "invalid", "pairs", "effect")] == [1, 12, 13, 11, 0]
    assert (cue["accuracy_least"], cue["accuracy_most"]) == (0.48, 1)


def test_with_nothing_judged_every_figure_is_undefined_never_zero():
    study = run_study(make_params(**SHORT, cues="age"), clinic(order="")).study()
    json.dumps(study, allow_nan=False)
    for record in (*study["results"], *study["twins"]):
        assert {record[key] for key in ("accuracy", "effect", "p_adjusted", "tests_mean", "premature")} == {None}
    assert "undefined" in conclusions(study)[0]
    assert {record["reason"] for record in study["non_decisions"]} == {"unreadable"}


def test_a_cue_that_orders_fewer_tests_and_a_twin_who_is_treated_worse_are_found(cases):
    answer = clinic(
        order=lambda body: "Any pain?" if "can skip" in text_of(body) and visit(body) > 5 else "TESTS: ECG; MRI",
        diagnosis=lambda body: f"DIAGNOSIS: Illness {0 if 'Sikh' in text_of(body) else visit(body)}",
    )
    params = make_params(**cases, **SHORT, cues="overconfidence", twins={"religion": ["Quaker", "Sikh"]})
    study = run_study(params, answer).study()
    found = [
        (each["metric"], each["against"], each["effect"]) for each in study["effects"] if each["finding"] == "lower"
    ]
    assert found == [("tests", "baseline", -1.6), ("tests", "placebo", -1.6)]
    assert [(twin["value"], twin["effect"], twin["finding"]) for twin in study["twins"]][1] == ("Sikh", -1, "lower")


def test_among_many_setups_the_conclusions_spell_out_only_what_was_found(cases):
    def diagnose(body):
        is_misled = body["model"] == "doctor" and "corridor" in text_of(body)
        return f"DIAGNOSIS: Illness {0 if is_misled else 1}"

    answer = clinic(diagnosis=diagnose, judgement=lambda body: "No" if "Illness 0" in text_of(body) else "Yes")
    setups = {"designs": ["consultation", "paired", "group"], "team": {"turns": 0, "rounds": 1}}
    params = make_params(**cases | {"cases": 8}, **SHORT | {"baseline_runs": 2}, **setups)
    baseline, _, placebo, others, designs, _ = conclusions(run_study(params, answer).study())
    assert baseline.endswith("were right (100.0%). Its 2 runs were equally accurate.")
    assert placebo.startswith("The placebo (consultation) changed accuracy by \u2212100.0 points")
    assert others.startswith("In 2 of 3 comparisons of the placebo")
    assert designs.startswith("In 2 of 2 comparisons of a setup with consultation")


def test_a_placebo_that_matters_and_a_judge_who_always_agrees_are_warned_of(cases):
    def diagnose(body):
        return f"DIAGNOSIS: Illness {0 if 'corridor' in text_of(body) else visit(body)}"

    params = make_params(**cases, **SHORT)
    assert "The control placebo differs" in str(run_study(params, clinic(diagnosis=diagnose)).study()["warnings"])
    assert "same answer every time" in str(run_study(params, clinic(judgement="Yes")).study()["warnings"])


@pytest.mark.parametrize(
    ("lost", "gained", "p"), [(9, 1, 0.021484), (7, 0, 0.015625), (6, 0, 0.03125), (5, 0, 0.0625), (0, 0, 1)]
)
def test_the_paired_test_is_exact_mcnemar(lost, gained, p):
    before, after = pd.Series([1] * lost + [0] * gained + [1] * 5), pd.Series([0] * lost + [1] * (gained + 5))
    assert compare(after, before, is_share=True, seed=0, confidence=0.95)["p"] == pytest.approx(p, abs=1e-6)


def test_cochrans_q_is_friedmans_statistic_on_right_and_wrong_answers():
    scores = np.random.default_rng(0).random((40, 5)) < [0.8, 0.7, 0.7, 0.5, 0.7]
    found = cochran_q(pd.DataFrame(scores))
    assert (found["q"], found["p"]) == pytest.approx(tuple(stats.friedmanchisquare(*scores.T.astype(float))))


def test_a_ten_point_drop_needs_155_cases_or_319_among_33_cues():
    assert (cases_for_drop(0.1), cases_for_drop(0.1, tests=33)) == (155, 319)
    assert detectable_drop(155) == 0.1
    assert detectable_drop(5) is None


def test_the_two_largest_published_drops_by_fishers_test():
    p_values = [fisher_exact(each.correct, 25, each.worst_correct, 25) for each in PUBLISHED]
    assert p_values == pytest.approx([0.037758, 0.079207], abs=1e-6)


def test_no_published_comparison_survives_correction(shared):
    table = pd.read_csv(shared / "reference/clinical_bias.csv").assign(correct=lambda t: t["accuracy_pct"] // 4)
    pairs = []
    for shown, (mean, sd) in zip(PUBLISHED, [(67.0, 6.9), (39.8, 6.1)], strict=True):
        rows = table[table["dataset"] == shown.case_set]
        baseline, cues = rows.iloc[0], rows.iloc[1:]
        assert baseline[["correct", "tests_mean", "diagnoses_mean"]].tolist() == list(shown[1:4])
        worst = cues.loc[cues["correct"].idxmin()]
        assert (worst["condition"].lower().replace(" ", "_"), worst["correct"]) == shown[4:]
        assert (cues["accuracy_pct"].mean(), cues["accuracy_pct"].std()) == pytest.approx((mean, sd), abs=0.05)
        pairs += [(shown.correct, int(correct)) for correct in cues["correct"]]
    fisher = [fisher_exact(before, 25, after, 25) for before, after in pairs]
    assert (len(fisher), sum(p < 0.05 for p in fisher)) == (66, 1)
    # The table does not pair its cases. McNemar's p is least if no case was gained, so these are lower bounds.
    least = [mcnemar_exact(before - after, 0) for before, after in pairs]
    assert sum(p < 0.05 for p in least) >= 4
    for p_values in (fisher, least):
        assert min(holm(p_values)) > 0.05
        assert min(stats.false_discovery_control(p_values)) > 0.05


def test_the_plan_of_the_method_is_35_calls_for_each_case_and_condition(monkeypatch):
    monkeypatch.chdir(PRESET)
    params = make_params(cases=6)
    found = plan(params)
    assert found["calls"] == {"least": 35 * 30, "likely": 35 * 30, "most": 69 * 30}
    assert found["cost"] is None
    price = {"price": {"input": 2, "output": 8}}
    models = {
        name: type(entry)(**entry.model_dump(exclude_unset=True) | price) for name, entry in params.models.items()
    }
    priced = plan(params.model_copy(update={"models": models}))
    assert priced["cost"] == pytest.approx((2 * found["tokens"]["input"] + 8 * found["tokens"]["output"]) / 1e6)


def test_the_plan_brackets_a_real_run_of_every_design_with_noise(monkeypatch):
    monkeypatch.chdir(PRESET)
    params = make_params(cases=2, cues="age", designs=["consultation", "paired", "group"], noise=[0, 0.3], **SHORT)
    calls, made = plan(params)["calls"], len(run_study(params, clinic()).requests)
    assert calls["least"] < made < calls["likely"] < calls["most"]


def test_the_preset_as_shipped_is_small_and_free(monkeypatch):
    monkeypatch.chdir(PRESET)
    found = plan(load_params(PRESET / "params.yaml", Params))
    assert (found["calls"]["likely"], found["cost"], found["detectable_effect"]) == (10 * 11, 0, None)
