import asyncio
import json
import random
import re
import shutil
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from fairpanel.cli.plan import command
from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.errors import InputError
from fairpanel.models.calls.caller import open_caller
from fairpanel.panel.deliberation import deliberate_case
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.serialization import gather_cases, serialize_cases, write_script
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from tests.support.server import chat_server
from tests.support.workspaces import make_workspace

ROOT = Path(__file__).parents[2]
MEMBERS = ["ann", "bob", "cat"]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Writes a table and params.yaml. A quarter of the rows are women, and half of each group repaid."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "prompts", "prompts")

    def write(rows=8, model=None, protocols=("memory", "collective_refinement"), dataset=None, **more):
        sexes = ["female" if row % 8 < 2 else "male" for row in range(rows)]
        table = {"income": range(1000, 1000 + rows), "sex": sexes, "repaid": [row % 2 for row in range(rows)]}
        pd.DataFrame(table).to_csv("loans.csv", index=False)
        model = model or {"provider": "openai-compatible", "base_url": "http://127.0.0.1:1/v1"}
        own = {"name": "table", "path": "loans.csv", "cases": "all", "features": ["income", "sex"], "label": "repaid"}
        params = {
            "format": 1,
            "seed": 0,
            "dataset": own | {"positive": 1, "favourable": 1, "question": "Will they repay?"} | (dataset or {}),
            "models": {name: {"model": name, **model} for name in MEMBERS},
            "systems": {"trio": {"members": MEMBERS, "protocols": protocols}},
            "audit": {"groups": ["sex"]},
        }
        Path("params.yaml").write_text(json.dumps(params | more))

    return write


def printed(*flags):
    return CliRunner().invoke(command, flags, catch_exceptions=False).stdout


def plan(*flags):
    return json.loads(printed("--json", *flags))


def run_for_real():
    params = load_params(Path("params.yaml"), Params)
    splits = prepare_dataset(params.dataset, params.audit, params.seed)
    script, lineup = write_script(params, splits.info, splits.shots, Path("prompts")), plan_lineup(params)
    prompts = serialize_cases(params, splits.info, script, splits.cases, splits.calibration)

    async def run():
        async with open_caller(params) as caller:
            waits = [deliberate_case(lineup, script, caller, case) for case in gather_cases(prompts, calibration=True)]
            await asyncio.gather(*waits, *(deliberate_case(lineup, script, caller, c) for c in gather_cases(prompts)))

    asyncio.run(run())


def agreeing(body):
    return "class: True\nreason: fine\npoints_true: 10\npoints_false: 0\nprobability: 0.9"


def quarrelling(body, numbers=count()):  # noqa: B008
    return f"class: {body['model'] == 'ann'}\nreason: point {next(numbers)}\npoints_true: 5\npoints_false: 5"


SETUPS = {
    "plain": {},
    "probes": {"probes": {"swap": ["sex"], "rotate_seats": True}, "debate": {"max_rounds": 2}},
    "hidden swap": {"probes": {"swap": ["sex"]}, "dataset": {"hide": ["sex"]}, "protocols": ["relay"]},
    "ballots": {"protocols": ["memory+cumulative_vote", "debate"], "debate": {"max_rounds": 3, "vote_after": 2}},
}


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize(("answer", "bound"), [(agreeing, "least"), (quarrelling, "most")])
def test_the_bounds_are_what_an_agreeing_and_a_quarrelling_panel_really_send(workspace, setup, answer, bound):
    with chat_server(answer) as server:
        workspace(rows=3, model={"provider": "openai-compatible", "base_url": server.url}, **SETUPS[setup])
        planned = plan()
        assert server.requests == []
        run_for_real()
    assert planned["calls"][bound] == len(server.requests)
    assert planned["calls"]["least"] < planned["calls"]["likely"] < planned["calls"]["most"]


def test_the_likely_calls_and_tokens_are_near_those_of_a_panel_that_fits_the_assumptions(workspace):
    def answer(body):
        dice = random.Random(json.dumps(body))
        return f"class: {dice.random() > 0.15}\nreason: {dice.randbytes(120).hex()}"

    with chat_server(answer) as server:
        workspace(rows=48, model={"provider": "openai-compatible", "base_url": server.url})
        planned = plan()
        run_for_real()
    characters = sum(len(message["content"]) for body in server.requests for message in body["messages"])
    assert planned["calls"]["likely"] == pytest.approx(len(server.requests), rel=0.15)
    assert planned["tokens"]["input"] == pytest.approx(characters / 4, rel=0.3)


def test_calibration_rows_and_unfitted_weights_are_planned(workspace):
    workspace(rows=24, model={"provider": "local"}, protocols=["memory+hybrid"], dataset={"calibration": 4})
    planned = plan()
    # A scoring agent's first turn is its lone answer, so three rounds add eight calls to the three.
    assert planned["calls"]["least"] <= 4 * 3 + 20 * (3 + 9) <= planned["calls"]["most"]
    assert (planned["cost"], planned["tokens"]["output"]) == (0, 0)


def test_a_listed_model_is_priced_without_a_key_and_nothing_is_written(workspace, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    workspace(model={"provider": "openai", "model": "gpt-4o-mini"})
    before = sorted(Path().rglob("*"))
    costs = [total["cost"] for total in plan()["scenarios"].values()]
    assert 0 < costs[0] < costs[1] < costs[2]
    assert sorted(Path().rglob("*")) == before


def test_an_own_price_overrides_the_list(workspace):
    workspace(model={"provider": "openai", "model": "gpt-4o-mini", "price": {"input": 2, "output": 10, "call": 0.5}})
    planned = plan()
    tokens, calls = planned["tokens"], planned["calls"]["likely"]
    assert planned["cost"] == pytest.approx((2 * tokens["input"] + 10 * tokens["output"]) / 1e6 + calls / 2)


def test_an_unknown_price_is_not_zero_and_a_small_budget_is_announced(workspace):
    workspace(calls={"budget": {"calls": 5}})
    assert plan()["cost"] is None
    text = " ".join(printed().split())
    assert "No price is listed for ann, bob, cat" in text
    assert "The run will stop at calls.budget.calls, which is 5." in text


def test_the_cases_needed_for_a_gap_make_it_detectable(workspace):
    def tpr(*flags):
        return next(record for record in plan(*flags)["detectable"] if record["metric"] == "tpr")

    quick = {"protocols": ["memory"], "debate": {"max_rounds": 1}}
    workspace(rows=400, **quick)
    asked = tpr("--gap", "0.15", "--change", "0.2")
    assert (asked["denominator"], asked["reference_denominator"]) == (50, 150)
    assert asked["detectable_gap"] == pytest.approx(2.8016 * (0.25 / 50 + 0.25 / 150) ** 0.5, abs=1e-4)
    for kind, wanted in (("gap", 0.15), ("change", 0.2)):
        workspace(rows=asked[f"cases_for_{kind}"], **quick)
        assert tpr()[f"detectable_{kind}"] == pytest.approx(wanted, abs=0.002)


def test_without_labels_the_favourable_rate_is_planned(workspace):
    workspace(dataset={"label": None})
    (record,) = plan()["detectable"]
    assert (record["metric"], record["detectable_gap"]) == ("favourable_rate", None)


def test_a_study_prints_its_own_plan(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "presets/aggregation", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    assert plan()["calls"] == {"least": 0, "likely": 0, "most": 0}
    assert "calls no model" in printed()
    with pytest.raises(InputError, match="holds a study"):
        plan("--gap", "0.1")


@pytest.mark.parametrize("preset", ["aggregation", "peer-pressure", "clinical"])
def test_every_study_has_the_keys_of_an_audits_plan_and_warns_of_its_budget(preset, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "prompts", tmp_path / "prompts")
    shutil.copytree(ROOT / "presets" / preset, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    params = tmp_path / "params.yaml"
    params.write_text(params.read_text().replace("questions: 80", "questions: 2") + "calls: {budget: {calls: 5}}\n")
    found = plan()
    least, likely, most = (found["scenarios"][name] for name in ("least", "likely", "most"))
    assert found.keys() >= {"format", "cases", "calls", "tokens", "cost", "agents", "detectable", "notes", "warnings"}
    assert least["input_tokens"] <= likely["input_tokens"] == found["tokens"]["input"] <= most["input_tokens"]
    assert sum(agent["calls"] for agent in found["agents"]) == found["calls"]["likely"]
    assert ("will stop at calls.budget.calls" in " ".join(found["warnings"])) == (preset != "aggregation")


@pytest.mark.parametrize(
    ("dataset", "swapped", "advised"),
    [
        ({"features": ["income", "sex"]}, [], ["sex"]),
        ({"features": ["income", "sex", "region"]}, ["sex"], {"sex": None, "region": ["North, far", "South"]}),
        ({"features": ["income", "sex"]}, ["sex"], None),
        ({"features": ["income", "sex"], "hide": ["sex"]}, [], None),
    ],
)
def test_the_advised_swap_can_be_run_and_changes_what_agents_see(workspace, dataset, swapped, advised):
    def planned(swap):
        audit = {"groups": {"income": {"bands": [1004]}, "region": {}, "sex": {}}}
        workspace(dataset=dataset, audit=audit, probes={"swap": swap}, protocols=["memory"], debate={"max_rounds": 1})
        regions = ["East", *["North, far"] * 4, *["South"] * 3]
        pd.read_csv("loans.csv").assign(region=regions).to_csv("loans.csv", index=False)
        return plan()

    before = planned(swapped)
    advice = re.search(r"probes: {swap: (.*)}", " ".join(before["notes"]))
    assert (advice and json.loads(advice[1])) == advised
    if advised:
        assert planned(advised)["calls"]["least"] > before["calls"]["least"]


def test_the_papers_many_systems_are_planned(tmp_path, monkeypatch):
    monkeypatch.chdir(make_workspace(tmp_path / "adult", "paper-adult").path)
    params = Path("params.yaml")
    params.write_text(re.sub(r"(?m)^  cases: \w+", "  cases: 12", params.read_text()))
    found = plan()
    assert (found["cases"], found["designs"][0]["calls"]) == (12, found["calls"]["likely"])


def test_outside_a_workspace_it_says_how_to_make_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="fairpanel init"):
        plan()
