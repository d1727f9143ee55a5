"""The review of a deployed system in a workspace, whose limits are a field of its results."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairpanel import InputError
from fairpanel.analysis.lineup_design import design_of
from fairpanel.analysis.review.deployed_amounts import check_amounts, with_amounts
from fairpanel.analysis.scope import Scope
from fairpanel.compare.moves import compare_audits, pair_cases
from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.packs.contents import open_pack
from fairpanel.packs.verification import check_evidence
from fairpanel.panel.seating import plan_lineup
from fairpanel.settings.dataset import DatasetSettings
from fairpanel.settings.loading import check_settings
from fairpanel.settings.params import Params
from fairpanel.stages.fingerprints import fingerprint
from fairpanel.stages.pipelines import PIPELINES
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from tests.packs.making import quick_pack, run_workspace
from tests.support.books import book
from tests.support.logs import one
from tests.support.simulation import simulate_panel

ROOT = Path(__file__).parents[2]
LENDER = """
def decide(case):
    assert set(case) == {"case_id", "income", "sex"}, case
    income = float(case["income"])
    limit = (5000 + income % 1000) * (0.7 if case["sex"] == "female" else 1)
    return {"decision": income > 45_000, "offer": {"limit": limit}} if income > 30_000 else {"decision": False}
"""
REVIEW = {"controls": ["purpose"], "by": ["region"], "probabilities": {"race": {"a": "p", "b": "q"}}}


def write_book(folder):
    (folder / paths.RAW).mkdir(parents=True, exist_ok=True)
    likelihood = np.resize([0.1, 0.5, 0.9, 0.95, 0.05], 240)
    book(240).assign(region=["north", "south"] * 120, p=likelihood, q=1 - likelihood).to_csv(
        folder / paths.RAW / "loans.csv"
    )


def settings(**audit):
    dataset = {"name": "table", "cases": "all", "path": "data/raw/loans.csv", "features": ["income", "sex"]}
    return {
        "format": 1,
        "seed": 0,
        "dataset": dataset | {"favourable": "yes", "question": "Approve?"},
        "models": {"bank": {"provider": "python", "model": "card_lender:decide"}},
        "systems": {"cards": {"deployed": "bank"}},
        "audit": {"groups": {"sex": {"reference": "male"}}, **audit},
    }


def test_a_deployed_systems_limits_are_reviewed_with_controls_that_it_never_saw_and_a_redacted_pack_verifies(
    tmp_path, monkeypatch
):
    Path("card_lender.py").write_text(LENDER)
    monkeypatch.syspath_prepend(tmp_path)
    run_workspace(tmp_path, settings(**REVIEW, amounts={"offer.limit": "higher"}), write_book)
    audit = read_json(paths.AUDIT)
    limit = one(audit["controlled_amounts"], attribute="sex")
    assert (limit["verdict"], limit["difference"]) == ("breach", pytest.approx(-0.3 * 5500, rel=0.05))
    assert limit["cases"] == (book(240)["income"] > 30_000).sum()
    assert {(gap["attribute"], gap["segment"]) for gap in audit["segments"]} == {
        (attribute, region) for attribute in ("sex", "race") for region in ("north", "south")
    }
    pack = open_pack(quick_pack(tmp_path, tmp_path / "pack.zip", redacted=True))
    assert [check.differences for check in check_evidence(pack, pack.evidence()) if check.differences] == []


def test_a_code_among_a_deployed_systems_amounts_stops_until_it_is_declared():
    limits = [*range(1000, 2000, 25), *[-4] * 5]
    cases = pd.DataFrame({"case_id": list(map(str, range(len(limits))))})
    results = [json.dumps({"limit": limit}) for limit in limits]
    turns = cases.assign(decider="cards/deployed", variant="original", final=True, result=results)
    params = check_settings(settings(amounts={"limit": "higher"}), Params, "params.yaml")

    def amounts(**declared):
        write_book(Path())
        info = prepare_dataset(DatasetSettings(**settings()["dataset"], **declared), params.audit, 0).info
        design = design_of(plan_lineup(params), params.audit, info)
        check_amounts(cases, turns, design)
        return with_amounts(cases, turns, design).iloc[:, -1]

    with pytest.raises(InputError, match=r'results of "cards/deployed".*5 rows hold "-4".*dataset.missing: {"limit"'):
        amounts()
    assert amounts(missing={"limit": [-4]}).min() == 1000
    assert amounts(real={"limit": [-4]}).min() == -4
    turns["result"] = turns["result"].str.replace("-4", '"N/A"')
    with pytest.raises(InputError, match=r"no number.*dataset.missing"):
        amounts()
    assert amounts(missing={"limit": ["n/a"]}).isna().sum() == 5


def test_a_new_control_reruns_the_draw_and_a_new_amount_does_not(tmp_path):
    write_book(tmp_path)
    plain, controlled, priced = (
        fingerprint(PIPELINES["audit"]["prepare"], check_settings(settings(**audit), Params, "params.yaml"))
        for audit in ({}, {"controls": ["purpose"]}, {"amounts": {"limit": "higher"}})
    )
    assert controlled != plain == priced


def test_amounts_need_a_deployed_system():
    panel = {
        "models": {"ann": {"provider": "openai", "model": "a"}},
        "systems": {"pair": {"members": ["ann", "ann"], "protocols": ["memory"]}},
    }
    with pytest.raises(InputError, match="no system is deployed"):
        check_settings(settings(amounts={"limit": "higher"}) | panel, Params, "params.yaml")


def test_a_panels_discussions_and_two_audits_are_compared_by_probabilities_too():
    probabilities = {"origin": {"a": "p", "b": "q"}}
    panel = simulate_panel(
        150, probes=False, resamples=200, probabilities=probabilities, controls=["age"], primary=["accuracy"]
    )
    likelihood = np.where(panel.cases["sex"] == "female", 0.9, 0.1)
    columns = {
        "control.age": panel.cases["age"],
        "probability.origin.a": likelihood,
        "probability.origin.b": 1 - likelihood,
    }
    panel = replace(panel, cases=panel.cases.assign(**{f"fairpanel.{name}": own for name, own in columns.items()}))
    audit, place = panel.audit(), {"system": "trio/memory", "metric": "accuracy"}
    # These probabilities only rescale sex, so each gap is that by sex over 0.8.
    for name in ("emergence", "controlled_emergence"):
        by_sex, likely = (one(audit[name], attribute=attribute, **place) for attribute in ("sex", "origin"))
        assert likely["system_gap"] == pytest.approx(by_sex["system_gap"] / 0.8, rel=0.05)
    assert any(step["attribute"] == "origin" and step["low"] is not None for step in audit["attribution"])

    scope = Scope.from_tables(panel.cases, panel.decisions, panel.design)
    moves = compare_audits(scope, scope, pair_cases(panel.cases, panel.cases), {"ann": "ann"})
    gap, move = (one(own, decider="ann", attribute="origin", metric="accuracy") for own in (audit["gaps"], moves))
    assert (move["new_difference"], move["shift"]) == pytest.approx((gap["difference"], 0))
