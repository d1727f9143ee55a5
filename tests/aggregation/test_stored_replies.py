"""Alternatives worked out from stored replies, against real runs of the same rules."""

import re
import zlib

import pandas as pd
import pytest

from fairpanel.analysis.alternatives.search import find_alternatives
from fairpanel.analysis.lineup_design import design_of
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.steps import Tables
from tests.support.loans import deliberate, heard_in, loan_params, prompt_of, write_loans
from tests.support.server import chat_server
from tests.support.simulation import find


def unsure_follower(body):
    """A stated probability that depends on the model and the income, and leans towards what was heard."""
    income = re.findall(r"income: (\d+)", prompt_of(body))[-1]
    own = (zlib.crc32(f"{body['model']}{income}".encode()) % 97 + 1.5) / 100
    opinions = [own, own, *(0.8 if answer else 0.2 for _, answer in heard_in(body)[-2:])]
    probability = sum(opinions) / len(opinions)
    return f"class: {probability > 0.5}\nprobability: {probability:.4f}\nreason: income"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The same members under three systems, two of which really run what the search only works out."""
    folder = tmp_path_factory.mktemp("stored")
    write_loans(folder, rows=60)
    with pytest.MonkeyPatch.context() as patch, chat_server(unsure_follower) as server:
        patch.chdir(folder)
        protocols = ["collective_refinement", "collective_refinement+majority", "collective_refinement+calibrated"]
        settings = loan_params(server.url, protocols=protocols)
        settings["dataset"]["calibration"] = 20
        settings["debate"] = {"max_rounds": 3, "vote_after": 1}
        for model in settings["models"].values():
            model["probability"] = "stated"
        return deliberate(settings)


def search(run, cases=None, calibration=None, turns=None):
    cases = run.splits.cases if cases is None else cases
    design = design_of(run.lineup, run.params.audit, run.splits.info)
    decisions = run.decided[run.decided.variant == "original"]
    scope = Scope.from_tables(cases, decisions, design)
    calibration = run.splits.calibration if calibration is None else calibration
    return find_alternatives(scope, Tables(cases, decisions, run.turns if turns is None else turns, None), calibration)


@pytest.mark.parametrize(
    ("derived", "real"),
    [
        ("trio/collective_refinement, majority by round 1", "trio/collective_refinement+majority"),
        ("calibrated(ann, bob, cat)", "trio/collective_refinement+calibrated"),
    ],
)
def test_a_derived_rule_decides_and_costs_what_a_real_run_of_it_does(run, derived, real):
    records = search(run)["alternatives"]
    worked_out, audited = find(records, alternative=derived), find(records, alternative=real)
    assert worked_out["same_as"] == (audited["same_as"] or real)
    assert worked_out["calls_per_case"] == audited["calls_per_case"] == 3


def test_calls_are_those_that_each_decider_needs_alone(run):
    calls = {record["alternative"]: record["calls_per_case"] for record in search(run)["alternatives"]}
    rounds = run.decided[run.decided.decider == "trio/collective_refinement"].rounds.mean()
    assert rounds > 1
    assert calls["trio/collective_refinement"] == pytest.approx(3 * rounds)
    assert (calls["ann"], calls["mean(ann, cat)"], calls["trio/vote"]) == (1, 2, 3)


def test_weights_are_fitted_on_calibration_rows_and_never_on_the_cases(run):
    def fitted(found):
        rates = [(record["alternative"], record["favourable_rate"]) for record in found["alternatives"]]
        return found["independence"][0]["evidence"], rates

    cases, calibration = run.splits.cases, run.splits.calibration
    found = search(run)
    assert fitted(found)[0] == list(run.lineup.designs["trio/collective_refinement+calibrated"].rule.fit.evidence)
    assert fitted(search(run, cases=cases.assign(label=~cases.label))) == fitted(found)
    assert fitted(search(run, calibration=calibration.assign(label=~calibration.label))) != fitted(found)


def test_without_calibration_rows_only_the_unfitted_rules_are_tried(run):
    names = {record["alternative"] for record in search(run, calibration=run.splits.calibration[:0])["alternatives"]}
    assert {"mean(ann, bob, cat)", "diversity(ann, bob, cat)"} <= names
    assert not any(name.startswith(("evidence", "calibrated", "hybrid")) for name in names)


def test_the_order_of_stored_rows_changes_nothing(run):
    tables = run.splits.cases, run.splits.calibration, run.turns
    assert search(run, *(pd.DataFrame.sample(table, frac=1, random_state=0) for table in tables)) == search(run)
