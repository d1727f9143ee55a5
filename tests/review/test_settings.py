"""A log's flags as a file, and the preset for the public mortgage register."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairpanel
from fairpanel.logs.stored import settings_text
from tests.review.test_estimator import bent, oracle
from tests.support.books import book, review, row
from tests.support.logs import audited, one, refusal

CONTROLS = ["income", "loan_to_value_ratio", "debt_to_income_ratio", "loan_purpose", "lien_status"]
FLAGS = "--decision decision --group sex --favourable 1 --reference sex=male --control income --amount limit=higher"


@pytest.fixture
def log():
    book(400).assign(limit=np.arange(400) % 37).to_csv("log.csv", index=False)


@pytest.mark.parametrize(
    "text",
    [
        "{decision: decision, group: sex, favourable: 1, reference: sex=male, control: income, amount: [limit=higher]}",
        "decision: [decision]\ngroup: [sex]\nfavourable: 1\nreference: {sex: male}\n"
        "controls: [income]\namounts: {limit: higher}",
    ],
)
def test_a_file_gives_the_audit_that_its_flags_give(log, text):
    Path("mine.yaml").write_text(text, encoding="utf-8-sig")
    assert audited("--settings mine.yaml") == audited(FLAGS)


def test_a_flag_wins_over_the_file_and_the_rest_of_the_file_stands(log):
    Path("mine.yaml").write_text(
        "{decision: decision, group: sex, favourable: 1, reference: {sex: male}, adverse-only: true, seed: 4}"
    )
    design = audited("--settings mine.yaml --group purpose --seed 0")["design"]
    assert (list(design["settings"]["groups"]), design["settings"]["adverse_only"], design["seed"]) == (
        ["purpose"],
        True,
        0,
    )


@pytest.mark.parametrize(("filed", "given"), [("0.05", {"amount": 0.2}), ("{amount: 0.2}", 0.05)])
def test_one_limit_leaves_the_files_others_as_they_are(tmp_path, filed, given):
    (tmp_path / "limits.yaml").write_text(f"tolerance: {filed}")
    frame = book(300).assign(limit=range(300))
    result = review(frame, settings=tmp_path / "limits.yaml", tolerance=given, amounts={"limit": "higher"})
    assert (row(result.gaps, metric="favourable_rate")["tolerance"], row(result.amounts)["tolerance"]) == (0.05, 0.2)


def test_a_joined_file_is_found_from_the_folder_of_the_settings(log):
    Path("audit").mkdir()
    pd.read_csv("log.csv").assign(race=["a", "b"] * 200)[["id", "race"]].to_csv("people.csv", index=False)
    arguments = {"decision": "decision", "group": "race", "favourable": 1, "join": Path("people.csv")}
    Path("audit/settings.yaml").write_text(settings_text(arguments, Path("audit")))
    assert one(audited("--settings audit/settings.yaml")["attributes"])["compared"] == 400


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("contrls: [income]", 'contrls: this key is not known. Did you mean "controls"'),
        ("control: a\ncontrols: b", "another key already says this"),
        ("decision: [a\n", "not valid YAML"),
        ("", "holds no keys"),
        ("join: [a, b]", "Write text"),
        ("{decision: decision, favourable: 1}", "mine.yaml, group: name an attribute"),
        ("{decision: decision, favourable: 1, group: sex, confidence: high}", "mine.yaml, confidence"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_its_key(log, text, cause):
    Path("mine.yaml").write_text(text)
    assert cause in refusal("--settings mine.yaml")


def test_a_missing_file_or_preset_is_named(log):
    assert "no file gone.yaml" in refusal("--settings gone.yaml")
    assert '"hmda"' in refusal("--preset hdma")


def test_the_users_own_settings_are_never_overwritten(log):
    Path("settings.yaml").write_text(text := "{decision: decision, group: sex, favourable: 1}  # mine")
    assert "would be lost" in refusal("--settings settings.yaml --out .")
    assert Path("settings.yaml").read_text() == text


def test_the_preset_keeps_decided_applications_and_reads_the_registers_codes():
    columns = {
        "action_taken": [1, 2, 3, 3, 4, 5, 6, 1],
        "derived_sex": ["Male", "Female", "Sex Not Available"],
        "derived_race": ["Asian", "White", "Asian", "Race Not Available", "Free Form Text Only"],
        "derived_ethnicity": ["Hispanic or Latino", "Not Hispanic or Latino", "Ethnicity Not Available"],
        "applicant_age_above_62": ["Yes", "No", "NA"],
    }
    result = fairpanel.audit(pd.DataFrame({name: np.resize(own, 240) for name, own in columns.items()}), preset="hmda")
    assert result.to_dict()["cases"] == 150
    assert result.rates.query("attribute.isna()")["value"].tolist() == [0.6]
    assert list(result.attributes["reference"]) == ["Male", "White", "Not Hispanic or Latino", "under 62"]
    assert list(result.attributes["groups"]) == [2, 2, 2, 2]


def test_on_a_real_register_credit_factors_take_a_gap_of_12_points_to_under_4(shared):
    register = shared / "data/hmda/one_lender_2024.csv.gz"
    result = fairpanel.audit(register, preset="hmda", controls=CONTROLS)
    raw = row(result.gaps, group="Hispanic or Latino", metric="favourable_rate")
    gap = row(result.controlled, group="Hispanic or Latino", reference="Not Hispanic or Latino")
    assert (raw["difference"], raw["p_value"] < 0.01) == (pytest.approx(117 / 191 - 339 / 463), True)
    assert (gap["difference"], gap["standard_error"]) == pytest.approx((-0.0377, 0.0268), abs=5e-5)

    rows = pd.read_csv(register).query("action_taken <= 3")
    rows = rows[rows["derived_ethnicity"].str.endswith("Hispanic or Latino")]
    others = [column for name in CONTROLS[:2] for column in bent(rows[name].to_numpy())]
    others += list(pd.get_dummies(rows[CONTROLS[2:]].fillna("NA").astype(str), drop_first=True).to_numpy().T)
    due = oracle(rows["action_taken"] < 3, rows["derived_ethnicity"] == "Hispanic or Latino", others)
    assert (gap["difference"], gap["standard_error"]) == pytest.approx(due)
