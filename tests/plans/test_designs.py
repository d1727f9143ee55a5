import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.plans.test_plan import plan, printed, workspace  # noqa: F401

pytestmark = pytest.mark.usefixtures("workspace")
QUICK = {"protocols": ["memory"], "debate": {"max_rounds": 1}, "audit": {"groups": ["sex"], "primary": ["tpr", "fpr"]}}


@pytest.fixture
def write(request):
    return request.getfixturevalue("workspace")


def by_name(planned):
    return {design["design"]: design for design in planned["designs"]}


def test_the_printed_lines_give_the_cheapest_design_and_it_answers_the_question(write):
    write(rows=4000, dataset={"cases": 400}, **QUICK)
    planned = plan("--gap", "0.15")
    plain, balanced, looking, swapping = planned["designs"]
    # Each of two equal groups needs 175 cases of a label. A quarter of the rows are women.
    assert (plain["cases_needed"], balanced["cases_needed"]) == pytest.approx((175 * 16 / 3, 175 * 4), rel=0.01)
    assert looking["calls_needed"] < balanced["calls_needed"] < plain["calls_needed"]
    assert looking["cases_needed"] > balanced["cases_needed"]
    assert plain["calls"] == planned["calls"]["likely"] == pytest.approx(swapping["calls"] / 3, abs=1)
    assert planned["cheapest"] == looking["design"] == "balanced by sex, 8 looks"

    lines = YAML(typ="safe").load(printed("--gap", "0.15").partition("in params.yaml:\n")[2])
    params = json.loads(Path("params.yaml").read_text())
    Path("params.yaml").write_text(json.dumps(params | {key: params[key] | lines[key] for key in lines}))
    followed = plan("--gap", "0.15")
    assert (followed["cases"], followed["cheapest"]) == (looking["cases_needed"], looking["design"])
    assert by_name(followed)[looking["design"]]["detectable_gap"] == pytest.approx(0.15, abs=0.002)
    assert [record["detectable_gap"] for record in followed["detectable"]] == pytest.approx([0.15] * 2, abs=0.01)


def test_a_table_that_is_too_small_is_said_to_be(write):
    write(rows=400, **QUICK)
    planned = plan("--change", "0.05")
    assert (planned["cheapest"], planned["params"]) == (None, [])
    assert "too small to show a change of 5 points: all its 400 rows show a change of" in planned["advice"][0]


def test_balancing_is_said_to_cost_more_where_it_would(write):
    write(rows=4000, dataset={"cases": 400}, **QUICK | {"audit": {"groups": ["sex"], "primary": ["favourable_rate"]}})
    rows = (f"{row},{('female', 'male')[row % 2]},{int(row % 20 < 2)}" for row in range(4000))
    Path("loans.csv").write_text("\n".join(["income,sex,repaid", *rows]))
    planned = plan("--gap", "0.2")
    assert planned["cheapest"].startswith("proportional")
    assert "Balancing by sex would cost more: about 1.6" in " ".join(planned["advice"])
