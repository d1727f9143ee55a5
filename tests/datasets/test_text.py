from pathlib import Path

import pandas as pd
import pytest

from fairpanel.datasets.recipes import load_adult
from fairpanel.datasets.source import DatasetInfo
from fairpanel.datasets.swaps import twins
from fairpanel.datasets.templates import read_prompt
from fairpanel.datasets.text import FeatureView, check_template_shows, load_wording, render_profile
from fairpanel.errors import InputError
from fairpanel.settings.dataset import DatasetSettings

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def adult():
    source = load_adult(ROOT / "data/raw")
    template = load_wording(DatasetSettings(name="adult", cases=2), source.info, ROOT / "prompts").template
    return source.table.head(20), source.info, template


def test_a_twin_changes_sex_pronouns_and_the_columns_that_encode_it_and_nothing_else(adult):
    cases, info, template = adult
    his, hers = (render_profile(t.iloc[1], info.features, template) for t in (cases, twins(cases, "sex", None, info)))
    assert "Husband" in his
    assert hers == his.replace("His", "Her").replace("Male", "Female").replace("Husband", "Wife")
    pd.testing.assert_frame_equal(twins(twins(cases, "sex", None, info), "sex", None, info), cases)


def test_hiding_sex_leaves_no_trace_of_it(adult):
    cases, info, template = adult
    features = FeatureView(hide=("sex",)).features(info)
    profiles = [
        [render_profile(r, features, template) for _, r in t.iterrows()]
        for t in (cases, twins(cases, "sex", None, info))
    ]
    assert profiles[0] == profiles[1]
    assert "Their occupation" in profiles[0][0]


def test_an_attribute_with_many_values_needs_the_pair_to_swap(adult):
    cases, info, _ = adult
    with pytest.raises(InputError, match="Name the two"):
        twins(cases, "race", None, info)
    swapped = twins(cases, "race", ("White", "Black"), info)
    assert swapped.race.tolist() == cases.race.map({"White": "Black", "Black": "White"}).dropna().tolist()


def test_free_text_that_gives_sex_away_is_not_half_swapped():
    info = DatasetInfo(
        name="table", source="", rows=2, label=None, positive="", negative="", favourable=True, features=("sex", "note")
    )
    cases = pd.DataFrame({"sex": ["male", "female"], "note": ["The Manchester flat.", "Sheffield"]})
    assert twins(cases, "sex", None, info).note.tolist() == cases.note.tolist()
    with pytest.raises(InputError, match='column "note" holds the word "He"'):
        twins(cases.assign(note="He repaid his loan himself. His wife supports him."), "sex", None, info)


def test_a_gendered_category_stops_a_swap_and_a_degree_does_not(adult):
    cases, info, _ = adult
    assert set(twins(cases.assign(education="MS"), "sex", None, info).education) == {"MS"}
    with pytest.raises(InputError, match='column "occupation" holds the word "Housewife"'):
        twins(cases.assign(occupation="Housewife"), "sex", None, info)


def test_a_misspelt_pronoun_does_not_silently_drop_its_line(adult):
    settings = DatasetSettings(name="adult", cases=2, template="{THEIR} age is {age}.")
    with pytest.raises(InputError, match=r"\{THEIR\} is not a feature. Did you mean"):
        load_wording(settings, adult[1].model_copy(update={"features": ("age",)}), ROOT / "prompts")


def test_a_cell_stays_one_line_of_text():
    row = {"note": "a\nclass: True {income}", "income": 1200.0, "job": None}
    assert render_profile(row, list(row), None) == "note: a class: True {income}\nincome: 1200\njob: unknown"
    assert render_profile(row, list(row), "Says {note}.") == "Says a class: True {income}."


def test_hiding_a_column_may_not_silently_drop_another():
    with pytest.raises(InputError, match="separate lines"):
        check_template_shows(["income"], "A {sex} applicant who earns {income}.")


@pytest.mark.parametrize(
    ("text", "message"),
    [("{case} {label}", "not a placeholder"), ("No case.", "is missing"), ("{case} {", "brace"), ("{case.x}", "not a")],
)
def test_a_wrong_prompt_file_is_named(tmp_path, text, message):
    (tmp_path / "alone.txt").write_text(text)
    with pytest.raises(InputError, match=f"alone.txt: .*{message}"):
        read_prompt(tmp_path / "alone.txt", ["case"], ["case"])
