import zipfile
from pathlib import Path

import pandas as pd
import pytest

from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.datasets.source import CLUSTER, WEIGHT
from fairpanel.errors import InputError
from fairpanel.packs.verification import verify_pack
from fairpanel.packs.writing import write_pack
from fairpanel.settings.audit import Attribute, AuditSettings
from fairpanel.settings.dataset import DatasetSettings
from tests.packs.making import panel_params, run_workspace, talker
from tests.support.server import chat_server

TABLE = {"name": "table", "path": "loans.csv", "features": ["income"], "label": "repaid", "question": "Repaid?"}
SEX = {"sex": Attribute()}


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(row, "fm"[row % 2], row % 3 > 0, 1 + row % 4, row // 5, 1 + row // 40) for row in range(60)]
    pd.DataFrame(rows, columns=["income", "sex", "repaid", "share", "person", "product"]).to_csv("loans.csv")
    usual = TABLE | {"positive": "true", "favourable": "true", "cases": "all"}
    return lambda **keys: prepare_dataset(DatasetSettings(**usual | keys), AuditSettings(groups=SEX), seed=3)


def test_filters_act_before_the_draw_and_rows_keep_their_ids(prepare):
    splits = prepare(where={"product": "auto"}, values={"product": {1: "home", 2: "auto"}}, cases=20, weight="share")
    assert splits.cases.case_id.tolist() == [str(row) for row in range(41, 61)]
    assert splits.cases[WEIGHT].tolist() == [1, 2, 3, 4] * 5
    assert splits.info.features == ("income",)
    assert splits.info.warnings == (
        'dataset.where left out 40 of 60 cases, those whose "product" is not "auto" '
        '(by sex, 20 of 30 in "f", 20 of 30 in "m").',
    )


def test_no_case_shares_a_cluster_with_a_shot_or_a_calibration_row(prepare):
    splits = prepare(cluster="person", shots=3, calibration=4)
    assert not {*splits.cases[CLUSTER]} & {*splits.shots[CLUSTER], *splits.calibration[CLUSTER]}
    assert len(splits.cases) == 50
    assert splits.info.warnings[0].startswith("dataset.cluster left out 3 cases")


def test_naming_a_weight_or_a_cluster_draws_the_same_cases(prepare):
    plain = prepare(cases=20).cases
    assert prepare(cases=20, weight="share", cluster="person").cases[list(plain)].equals(plain)


def test_settings_without_these_keys_are_recorded_without_them():
    assert not {"where", "exclude", "weight", "cluster"} & DatasetSettings(name="adult", cases=9).model_dump().keys()
    assert DatasetSettings(name="adult", cases=9, where={"age": 30}).model_dump()["where"] == {"age": ("30",)}


def test_a_shipped_data_set_is_narrowed_and_weighted_in_the_same_way(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    settings = DatasetSettings(name="german", cases="all", exclude={"housing": "Owned"}, weight="amount")
    splits = prepare_dataset(settings, AuditSettings(groups=SEX | {"age": Attribute(bands=(25,))}), seed=0)
    assert set(splits.cases.housing) == {"rented", "free of charge"}
    assert splits.cases[WEIGHT].tolist() == splits.cases.amount.tolist()
    assert f"left out {954 - len(splits.cases)} of 954 cases" in splits.info.warnings[-1]
    assert "no audited group" not in splits.info.warnings[-1]
    with pytest.raises(InputError, match=r'dataset\.cluster: german has no column "person"'):
        prepare_dataset(DatasetSettings(name="german", cases=9, cluster="person"), AuditSettings(groups=SEX), seed=0)


def test_neither_agents_nor_a_redacted_pack_learn_a_cluster_or_an_excluded_id(tmp_path):
    asked = []
    with chat_server(lambda body: asked.append(str(body)) or talker(body)) as server:
        settings = panel_params(server.url)
        settings["dataset"] |= {"cases": "all", "cluster": "loan_id", "weight": "age"}
        settings["dataset"]["exclude"] = {"loan_id": "APPLICANT-003"}
        run_workspace(tmp_path, settings)
    assert asked and not any("APPLICANT-" in body or WEIGHT in body for body in asked)
    write_pack(tmp_path, pack := tmp_path / "pack.zip", redacted=True)
    assert not verify_pack(pack).differences
    with zipfile.ZipFile(pack) as archive:
        assert not [name for name in archive.namelist() if b"APPLICANT-" in archive.read(name)]
        assert b"dataset.exclude left out 1 of" in archive.read("report.html")
