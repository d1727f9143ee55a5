import re
from pathlib import Path

import pytest

from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.errors import InputError
from fairpanel.settings.loading import check_settings
from fairpanel.settings.params import Params
from tests.support.loans import loan_params

CLEAN = "loan_id,income,sex,defaulted\n007,1200.5,male,yes\n07,900,female,no\n7,800,female,\n"


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text=CLEAN, groups=("sex",), **dataset):
        Path("loans.csv").write_text(text)
        settings = loan_params("http://127.0.0.1:1/v1") | {"audit": {"groups": list(groups)}}
        settings["dataset"] |= {"path": "loans.csv", **dataset}
        params = check_settings(settings, Params, "params.yaml")
        return prepare_dataset(params.dataset, params.audit, params.seed)

    return run


def test_ids_stay_text_and_a_missing_label_stays_missing(prepare):
    splits = prepare()
    assert splits.cases.case_id.tolist() == ["007", "07", "7"]
    assert splits.cases.label.astype(object).fillna("none").tolist() == [True, False, "none"]
    assert (splits.info.positive, splits.info.negative, splits.info.favourable) == ("yes", "no", False)


def test_a_spreadsheets_export_with_coded_values_gives_the_same_cases(prepare):
    export = "\ufeffLoans\n\nLoan ID;Income;Sex;Defaulted\n007;1200,5;1;1\n07;900;2;0\n7;800;2;\n"
    values = {"sex": {1: "male", 2: "female"}, "defaulted": {1: "bad", 0: "good"}}
    splits = prepare(export, values=values, positive="bad", favourable="good")
    assert splits.cases.equals(prepare().cases)
    assert splits.info.favourable is False


def test_a_table_needs_neither_labels_nor_ids(prepare):
    splits = prepare(label=None, id=None, positive=None, favourable="yes")
    assert splits.cases.case_id.tolist() == ["1", "2", "3"]
    assert splits.cases.label.isna().all()
    assert splits.info.favourable is True


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": ["incom"]}, 'there is no column "incom". Did you mean "income"?'),
        ({"features": ["income", "Defaulted"]}, "it is the label"),
        ({"features": ["income", "Sex"]}, 'calls it both "Sex" and "sex"'),
        ({"favourable": "repaid"}, 'dataset.favourable: "repaid" is neither class'),
        ({"text": CLEAN.replace("female", "male")}, "single group"),
        ({"text": CLEAN.replace("\n07,", "\n7,")}, "Give each case one row"),
        ({"values": {"sx": {1: "male"}}}, 'Did you mean "sex"?'),
        ({"encodes": {"sex": {"title": ["Mr", "Ms"]}}}, "neither a feature nor audited"),
    ],
)
def test_a_table_that_does_not_fit_its_settings_is_refused(prepare, changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        prepare(**changes)
