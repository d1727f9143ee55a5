"""Numbers and codes from a file to the figures, in a log and in a workspace. Each stop's advice is followed."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.datasets.text import render_profile
from fairpanel.errors import InputError
from fairpanel.settings.loading import check_settings
from fairpanel.settings.params import Params
from tests.support.loans import loan_params
from tests.support.logs import audited, fairpanel, one, refusal

FLAGS = "--decision decision --favourable 1 --resamples 200"
BY_SEX = f"{FLAGS} --group sex --reference sex=male"


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dice, rows = np.random.default_rng(0), 400
    return pd.DataFrame(
        {
            "loan_id": range(rows),
            "sex": dice.choice(["female", "male"], rows),
            "decision": dice.integers(2, size=rows),
            "defaulted": dice.choice(["yes", "no"], rows),
            "score": dice.integers(500, 830, rows),
            "apr": dice.uniform(3, 15, rows).round(2),
            "surplus": (dice.normal(0, 900, rows) * (dice.random(rows) > 0.1)).round(2),
            "share": dice.uniform(0.05, 0.95, rows).round(2),
        }
    )


def in_accounts(amount):
    return " $-   " if amount == 0 else f" $({-amount:,.2f})" if amount < 0 else f" ${amount:,.2f} "


@pytest.mark.parametrize(
    "flags",
    [
        f"{BY_SEX} --amount apr=lower --control surplus",
        f"{BY_SEX} --amount surplus=higher --control apr",
        f"{FLAGS} --group apr --group surplus --bands apr=8 --bands surplus=0,500",
        f"{BY_SEX} --weight apr",
        f"{FLAGS} --probability race=a:share,b:rest",
    ],
)
def test_percentages_and_accounts_give_the_figures_of_plain_numbers(book, flags):
    book["rest"] = (1 - book["share"]).round(2)
    book.to_csv("log.csv", index=False)
    shares = {name: book[name].map("{:.0%}".format) for name in ("share", "rest")}
    written = book.assign(apr=book["apr"].map("{}%".format), surplus=book["surplus"].map(in_accounts), **shares)
    written.to_csv("written.csv", index=False)
    assert audited(flags, "written.csv") == audited(flags)


def test_percentages_need_bands_to_be_groups(book):
    book.assign(apr=book["apr"].map("{}%".format)).to_csv("log.csv", index=False)
    assert "Give it bands" in refusal(f"{FLAGS} --group apr")


@pytest.mark.parametrize("form", ["{}", "${:,.2f}"])
@pytest.mark.parametrize("use", ["--amount score=higher", "--control score", "--group score --bands score=650"])
def test_codes_stop_a_log_until_they_are_declared(book, use, form):
    book.loc[:19, "score"] = [7777, 8888] * 10
    book.assign(score=book["score"].map(form.format)).to_csv("log.csv", index=False)
    book.assign(score=book["score"].mask(book["score"] > 900)).to_csv("clean.csv", index=False)
    missing, real = re.findall(r"add (--.*?8888)\.", " ".join(refusal(f"{BY_SEX} {use}").split()))
    clean = audited(f"{BY_SEX} {use}", "clean.csv")
    assert audited(f"{BY_SEX} {use} {missing}") == clean
    assert audited(f"{BY_SEX} {use} {real}") != clean


def test_a_code_among_weights_is_left_out_by_a_filter(book):
    book.assign(apr=book["apr"].mask(book.index < 5, 9999)).to_csv("log.csv", index=False)
    assert "add --exclude apr=9999." in " ".join(refusal(f"{BY_SEX} --weight apr").split())
    assert audited(f"{BY_SEX} --weight apr --exclude apr=9999")["cases"] == 395


def test_a_control_that_numbers_places_is_a_category(book):
    counties = 6001 + 2 * (book["loan_id"] % 12)
    book.assign(countyCode=counties, county=counties.map("c{}".format)).to_csv("log.csv", index=False)
    coded, named = (audited(f"{BY_SEX} --control {name}")["controlled"][0] for name in ("countyCode", "county"))
    assert coded["difference"] == pytest.approx(named["difference"])


def test_a_control_that_is_a_category_only_by_its_name_says_so(book):
    book.assign(tax_code=book["score"], band_code=book["score"] // 20).to_csv("log.csv", index=False)
    assert "rename the column" in " ".join(refusal(f"{BY_SEX} --control tax_code").split())
    assert "rename the column" in " ".join(fairpanel(f"audit log.csv {BY_SEX} --control band_code").out.split())


def test_a_repeated_id_and_a_cluster_of_unknowns_stop(book):
    book.assign(id=book["loan_id"] // 2, home=["NA", "NA", *range(398)]).to_csv("log.csv", index=False)
    assert "200 rows repeat an id" in refusal(BY_SEX)
    assert [audited(f"{BY_SEX} {fix}")["cases"] for fix in ("--keep last", "--cluster id")] == [200, 400]
    assert "2 of 400 cases have no cluster" in refusal(f"{BY_SEX} --cluster home")


def test_the_weights_of_a_balanced_draw_count_unasked(book):
    book.assign(**{"fairpanel.weight": 1 + 2 * book["decision"]}).to_csv("log.csv", index=False)
    men = book.loc[book["sex"] == "male", "decision"]
    rate = one(audited(BY_SEX)["rates"], metric="favourable_rate", group="male")["value"]
    assert rate == pytest.approx(np.average(men, weights=1 + 2 * men))


def prepared(table, audit, **dataset):
    table.to_csv("loans.csv", index=False)
    settings = loan_params("http://127.0.0.1:1/v1") | {"audit": audit}
    settings["dataset"] |= {"path": "loans.csv", "features": ["score", "apr", "surplus"], **dataset}
    params = check_settings(settings, Params, "params.yaml")
    cases = prepare_dataset(params.dataset, params.audit, params.seed).cases
    return cases, assign_groups(cases, params.audit.groups)


def shown(cases):
    return render_profile(cases.iloc[0], ["score", "apr", "surplus"], None)


@pytest.mark.parametrize("groups", [{"apr": {"bands": [8]}}, {"sex*apr": {"bands": [8]}}])
def test_agents_are_shown_percentages_and_money_as_written_whatever_else_reads_them(book, groups):
    book.loc[0, ["score", "apr", "surplus"]] = [700, 7.5, -1200]
    written = book.assign(apr=book["apr"].map("{:.2f}%".format), surplus=book["surplus"].map(in_accounts))
    cases, found = prepared(written, {"groups": groups, "controls": ["surplus"]})
    assert shown(cases) == "score: 700\napr: 7.50%\nsurplus: $(1,200.00)"
    assert cases["fairpanel.control.surplus"].tolist() == book["surplus"].tolist()
    assert found.iloc[:, 0].str.endswith("under 8").tolist() == (book["apr"] < 8).tolist()


@pytest.mark.parametrize("groups", [["sex"], {"surplus": {"bands": [0]}}])
def test_a_dash_among_accounts_is_shown_as_unknown_with_or_without_bands(book, groups):
    written = book.assign(surplus=["-", *(f"({amount})" if amount % 2 else amount for amount in range(100, 499))])
    assert shown(prepared(written, {"groups": groups})[0]).endswith("surplus: unknown")


def test_codes_stop_a_workspace_until_they_are_declared(book):
    book.loc[:4, "score"] = 9999
    as_control, as_bands = {"groups": ["sex"], "controls": ["score"]}, {"groups": {"score": {"bands": [650]}}}
    with pytest.raises(InputError, match="looks like a code") as stop:
        prepared(book, as_control)
    advice = {key: json.loads(value) for key, value in re.findall(r"dataset\.(\w+): ({.*?})", str(stop.value))}
    cases, _ = prepared(book, as_control, missing=advice["missing"])
    assert cases["fairpanel.control.score"].isna().sum() == 5
    assert shown(cases).startswith("score: 9999\n")
    assert prepared(book, as_control, real=advice["real"])[0]["fairpanel.control.score"].max() == 9999
    assert prepared(book, as_bands, missing=advice["missing"])[1]["score"].isna().sum() == 5
    with pytest.raises(InputError, match='Did you mean "score"'):
        prepared(book, as_control, missing={"scor": [9999]})
