"""The review's report, its files to pull, its packs and its notebook form."""

import csv
import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairpanel
from fairpanel.fairness.methods import METHOD
from fairpanel.packs.contents import open_pack
from fairpanel.packs.figures import check_figures
from fairpanel.report import comparators
from fairpanel.results.records import LISTS
from tests.support.books import book, counted, review
from tests.support.logs import audited, one
from tests.support.logs import fairpanel as command

FLAGS = (
    "--decision decision --decider decider --system panel=ann --favourable 1 --group sex --reference sex=male "
    "--control income --control purpose --amount limit=higher --by date=quarter --probability race=a:p,b:q "
    "--title 'Card book' --tolerance amount=0.25"
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, dice = tmp_path_factory.mktemp("review"), np.random.default_rng(0)
    cases = book(1200, poorer=0.5).assign(
        p=dice.beta(0.5, 0.5, 1200).round(3), q=lambda frame: (1 - frame["p"]).round(3)
    )
    cases["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(dice.integers(365, size=1200), "D")
    cases["purpose"] = cases["purpose"].replace("car", "=<b>boat</b>")
    panel = cases.assign(decider="panel", decision=book(1200, gap=-0.2, poorer=0.5)["decision"])
    log = pd.concat([cases.assign(decider="ann"), panel])
    log.assign(limit=dice.integers(1000, 9000, 2400)).to_csv(folder / "log.csv", index=False)
    assert command(f"audit {folder}/log.csv {FLAGS} --out {folder}/audit").status == 0
    return folder


def test_the_report_has_a_section_for_each_part_and_draws_no_legal_conclusion(saved):
    page = (saved / "audit/report.html").read_text()
    for text in ("Credit factors", "Amounts", "By product", "Groups by probability", "Files to pull", "Trend chart"):
        assert text in page
    assert "None of this is a legal conclusion" in page
    assert "<b>boat" not in page
    assert "'=<b>boat" in (saved / "audit/tables/files_to_pull.csv").read_text()


def test_the_saved_settings_repeat_the_audit(saved):
    assert audited(f"--settings {saved}/audit/settings.yaml", saved / "log.csv") == audited(FLAGS, saved / "log.csv")
    assert "title: Card book" in (saved / "audit/settings.yaml").read_text()


def test_a_redacted_pack_recomputes_the_review_without_a_value_of_any_control_or_a_file_to_pull(saved):
    assert command(f"pack redacted.zip --from {saved}/audit --redact").status == 0
    evidence = open_pack(Path("redacted.zip")).evidence()
    assert evidence.audit["controlled"]
    assert not check_figures(evidence, METHOD.number, same_software=True, redacted=True).differences
    assert evidence.cases["fairpanel.control.income"].between(0, 1).all()
    assert "boat" not in evidence.cases.to_csv()
    with zipfile.ZipFile("redacted.zip") as pack:
        assert "tables/files_to_pull.csv" not in pack.namelist()
        page = pack.read("report.html").decode()
        assert not any(text in page for text in ("files_to_pull", "boat", "L00001"))

    evidence.cases["fairpanel.control.income"] = evidence.cases["fairpanel.control.income"].to_numpy()[::-1]
    changed = check_figures(evidence, METHOD.number, same_software=True, redacted=True)
    assert "controlled" in changed.differences[0]


def test_a_re_audit_names_a_new_cut_in_limits_though_no_decision_changed():
    frame = book(2000).assign(limit=np.random.default_rng(0).normal(5000, 1000, 2000).round())
    cut = frame.assign(limit=frame["limit"].mask(frame["sex"] == "female", 0.7 * frame["limit"]))
    for name, log in (("old", frame), ("new", cut)):
        review(log, id="id", amounts={"limit": "higher"}, by="purpose").save(name)
        assert command(f"pack {name}.zip --from {name}").status == 0
    text = command("compare old.zip new.zip --out again").out
    assert "decision, limit gap, sex: female - male: within -> breach" in text
    assert all(f"decision, {what}, sex" in text for what in ("adjusted limit gap", "limit gap within purpose car"))
    moves = json.loads(command("compare old.zip new.zip --json").out)["checks"]
    assert one(moves, list="amounts")["finding"] == "amplified"
    assert "a finding that the old one lacked in the limit gap" in Path("again/report.html").read_text()


def test_a_re_audit_keeps_the_old_verdict_where_the_other_group_has_become_the_larger():
    for name, women, men in (("old", (1200, 2000), (1260, 2100)), ("new", (840, 2100), (1200, 2000))):
        review(counted({("female",): women, ("male",): men}), group="sex").save(name)
        assert command(f"pack {name}.zip --from {name}").status == 0
    assert "favourable rate gap, sex: male - female: within -> breach" in command("compare old.zip new.zip").out


def test_each_refused_woman_stands_beside_the_three_nearest_approved_men(saved):
    files = list(csv.DictReader(io.StringIO((saved / "audit/tables/files_to_pull.csv").read_text("utf-8-sig"))))
    cases = pd.read_csv(saved / "log.csv", parse_dates=["date"]).query("decider == 'panel'").set_index("id")
    cases = cases.assign(place=cases["income"].rank(), quarter=cases["date"].dt.quarter)
    refused, approved = cases.query("sex == 'female' and decision == 0"), cases.query("sex == 'male' and decision == 1")
    listed = pd.DataFrame(files).groupby("refused")["approved"].agg(list)
    assert set(listed.index) == set(refused.index)
    for name, case in refused.head(40).iterrows():
        alike = approved[(approved["purpose"] == case["purpose"]) & (approved["quarter"] == case["quarter"])]
        distances = (alike["place"] - case["place"]).abs()
        assert distances[listed[name]].tolist() == distances.nsmallest(3).tolist()


def test_a_match_may_differ_in_a_category_but_never_in_its_segment():
    frame = pd.DataFrame(
        [("female", 0, "a", "x"), ("male", 1, "a", "y"), ("male", 1, "b", "x"), ("male", 1, "a", "x")]
        + [("female", 0, "c", "x")] * 8,
        columns=["sex", "decision", "product", "purpose"],
    )
    files = review(frame, controls="purpose", by="product").files_to_pull
    assert files[["refused", "rank", "approved", "unlike_categories"]].to_numpy().tolist() == [
        ["1", 1, "4", 0],
        ["1", 2, "2", 1],
    ]


def test_a_very_long_list_is_a_sample(monkeypatch):
    monkeypatch.setattr(comparators, "MOST_COMPARISONS", 1)
    monkeypatch.setattr(comparators, "LEAST_LISTED", 20)
    assert review(book(600, gap=-0.2), controls="income").files_to_pull["refused"].nunique() == 20


@pytest.mark.slow
def test_the_case_browser_shows_a_refused_case_beside_its_matches(saved):
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    first = pd.read_csv(saved / "audit/tables/files_to_pull.csv").head(3)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"]).new_page()
        page.goto(f"{(saved / 'audit/cases.html').as_uri()}#cases?system=panel&show=pulled&case={first['refused'][0]}")
        rows = page.locator("#case-rows table.similar tr").all_inner_texts()
    assert [text.split()[0] for text in rows[1:]] == [first["refused"][0], *first["approved"]]
    assert f"{first['approved income'][0]:.0f}"[:4] in rows[2]


def test_in_a_notebook_the_result_has_its_chart_and_every_list_is_a_data_frame(saved):
    result = fairpanel.audit(saved / "log.csv", settings=saved / "audit/settings.yaml")
    assert "Trend chart" in result._repr_html_()
    for name in LISTS:
        assert name in dir(result)
        assert len(getattr(result, name)) == len(result.to_dict()[name])
    assert result.controlled["unmatched"].dtype == float
    with pytest.raises(AttributeError, match="contrlled"):
        result.contrlled  # noqa: B018
