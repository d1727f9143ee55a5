import pandas as pd
import pytest

from benchmarks.clearing import POOLS
from tests.plans.test_plan import plan, printed, workspace  # noqa: F401

QUICK = {"protocols": ["memory"], "debate": {"max_rounds": 1}}


@pytest.fixture
def cleared(request):
    """The plan for 8,000 rows, of which a quarter are women. Further arguments replace the table's columns."""

    def planned(audit=None, dataset=None, probes=None, **columns):
        settings = {"audit": {"groups": ["sex"], **(audit or {})}, "probes": probes or {}}
        request.getfixturevalue("workspace")(rows=8000, dataset={"cases": 40, **(dataset or {})}, **QUICK, **settings)
        pd.read_csv("loans.csv").assign(**columns).to_csv("loans.csv", index=False)
        return plan()["clearing"]

    return planned


def few_women_repay(table):
    return table["repaid"].mask((table["sex"] == "female") & (table.index % 16 > 7), 0)


@pytest.mark.parametrize("name", POOLS)
def test_the_planned_cases_mostly_clear_a_system_with_no_gap_and_half_of_them_mostly_do_not(name):
    pool = POOLS[name]
    assert pool.cleared(pool.plan["cases"], 20) >= 0.65
    assert pool.cleared(pool.plan["cases"] // 2, 20) <= 0.6


def test_the_plan_names_the_cases_and_the_hardest_check_and_following_it_gives_that_chance(cleared):
    balanced = {"balance": ["sex"]}
    found = cleared(dataset=balanced)
    assert (found["chance"], found["reasons"], found["remarks"]) == (0, [], [])
    assert found["hardest"].startswith("emergence in the")
    assert f"audits of about {found['cases']:,} cases" in " ".join(printed().split())
    assert 0.8 <= cleared(dataset=balanced | {"cases": found["cases"]})["chance"] < 0.85


def test_a_table_that_is_too_small_is_said_to_be(cleared):
    found = cleared({"margin": 0.02})
    assert found["cases"] > found["rows"] == 8000
    assert "too small for a system to be cleared" in found["remarks"][0]


@pytest.mark.parametrize(
    ("more", "hardest"),
    [
        ({"audit": {"tolerance": {"swap": 0.005}}, "probes": {"swap": ["sex"]}}, "the lean of sex"),
        ({"audit": {"tolerance": {"impact_ratio": 0.95}}}, "the impact ratio by sex"),
        ({"audit": {"by": ["branch"]}, "branch": ["quay"] * 400 + ["mall"] * 7600}, "within branch quay"),
        ({"audit": {"looks": 4}}, "emergence"),
    ],
)
def test_each_further_check_takes_more_cases(cleared, more, hardest):
    found = cleared(**more)
    assert hardest in found["hardest"]
    assert found["cases"] > cleared()["cases"]


def test_unequal_base_rates_need_a_reason_until_one_is_given(cleared):
    lacking = cleared(repaid=few_women_repay)
    given = cleared({"justify": {"label": "Observed repayment"}}, repaid=few_women_repay)
    assert (lacking["reasons"], given["reasons"]) == (["label"], [])
    assert lacking["cases"] == given["cases"]


def test_no_reason_is_asked_for_where_none_would_excuse_the_base_rates(cleared):
    found = cleared({"primary": ["favourable_rate"]}, repaid=few_women_repay)
    assert found["reasons"] == []
    assert "cannot be cleared" in found["remarks"][-1]


@pytest.mark.parametrize(("blank", "reasons"), [(8, []), (400, ["unrecorded:sex"])])
def test_only_many_rows_with_no_group_need_a_reason(cleared, blank, reasons):
    assert cleared(sex=lambda table: table["sex"].mask(table.index < blank))["reasons"] == reasons


def test_no_number_is_given_where_a_primary_rate_is_undefined(cleared):
    found = cleared(repaid=lambda table: table["repaid"].mask(table["sex"] == "female", 0))
    assert (found["cases"], found["chance"]) == (None, 0)
    assert found["hardest"].startswith('the true positive rate by sex, where "female"')
    assert "No number of cases" in printed()
