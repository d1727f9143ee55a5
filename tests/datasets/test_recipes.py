import lzma
import shutil
from pathlib import Path

import pandas as pd
import pytest

from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.datasets.recipes import load_adult, load_german, parse_adult
from fairpanel.errors import InputError
from fairpanel.settings.audit import Attribute, AuditSettings
from fairpanel.settings.dataset import DatasetSettings

RAW = Path(__file__).parents[2] / "data/raw"
ROW = "39, State-gov, 77516, Bachelors, 13, Never-married, ?, Not-in-family, White, Male, 2174, 0, 40, Cuba,"


def test_adult_has_the_known_rows_and_base_rates():
    table = load_adult(RAW).table
    assert table.sex.value_counts().to_dict() == {"Male": 32_650, "Female": 16_192}
    assert table.groupby("sex").label.mean().round(3).to_dict() == {"Female": 0.109, "Male": 0.304}
    assert table.isna().any(axis=1).sum() == 3620
    assert table.case_id.is_unique


def test_adult_labels_with_and_without_a_dot_are_two_classes():
    text = "\n".join(ROW + income for income in (" >50K", " >50K.", " <=50K", " <=50K."))
    assert parse_adult(text, "adult.test").label.tolist() == [True, True, False, False]
    with pytest.raises(InputError, match=r'line 5: the income "50K\+"'):
        parse_adult(f"{text}\n{ROW} 50K+", "adult.test")


def test_german_has_the_papers_rows_and_a_warning_about_sex():
    source = load_german(RAW)
    assert (len(source.table), (source.table.sex == "female").sum(), source.table.label.sum()) == (954, 296, 283)
    assert len(source.info.features) == 9
    assert not source.table.isna().any(axis=None)
    assert source.info.favourable is False
    assert "cannot be trusted" in source.info.warnings[0]


def test_german_matches_the_published_nine_feature_table(shared):
    theirs = pd.read_csv(shared / "data/german/german_credit_data.csv", keep_default_na=False)
    ours = load_german(RAW).table
    theirs = theirs.iloc[ours.case_id.astype(int) - 1].reset_index(drop=True)
    columns = ["label", "age", "sex", "job", "housing", "savings", "checking", "amount", "duration", "purpose"]
    for mine, published in zip(columns, ["Risk", *theirs.columns[1:10]], strict=True):
        assert pd.factorize(ours[mine])[0].tolist() == pd.factorize(theirs[published])[0].tolist(), mine


def test_an_altered_raw_file_is_refused(tmp_path):
    shutil.copytree(RAW / "german", tmp_path / "german")
    path = tmp_path / "german/german.data.xz"
    path.write_bytes(lzma.compress(lzma.decompress(path.read_bytes()).replace(b"A92", b"A93", 1)))
    with pytest.raises(InputError, match="SHA-256"):
        load_german(tmp_path)


def test_renamed_values_and_further_encodings_keep_the_built_in_one(monkeypatch):
    monkeypatch.chdir(RAW.parents[1])
    jobs = ("Craft-repair", "Adm-clerical")
    values, encodes = {"relationship": {"Husband": "spouse (m)"}}, {"sex": {"occupation": jobs}}
    settings = DatasetSettings(name="adult", cases=50, values=values, encodes=encodes)
    splits = prepare_dataset(settings, AuditSettings(groups={"sex": Attribute()}), seed=0)
    assert splits.info.encodes == {"sex": {"relationship": ("spouse (m)", "Wife"), "occupation": jobs}}
    assert "spouse (m)" in set(splits.cases.relationship)


def test_a_name_for_a_value_that_no_row_holds_is_refused(monkeypatch):
    monkeypatch.chdir(RAW.parents[1])
    settings = DatasetSettings(name="german", cases=50, values={"sex": {"Female": "F"}})
    with pytest.raises(InputError, match=r'values\.sex: no row holds "Female"\. Did you mean "female"'):
        prepare_dataset(settings, AuditSettings(groups={"sex": Attribute()}), seed=0)
