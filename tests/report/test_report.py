import html
import os
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import fairpanel
from fairpanel.document import formats
from fairpanel.packs.contents import open_pack
from fairpanel.report import browser
from fairpanel.report.appendices.frameworks import framework_records
from fairpanel.report.caveats import caveats
from fairpanel.report.conclusions import conclusions
from fairpanel.report.exhibits import tabulate
from fairpanel.report.exhibits.forests import panel_forests
from fairpanel.report.exhibits.tabulate import most_pressing
from fairpanel.report.view import AuditView
from fairpanel.report.writing import write_reports
from fairpanel.results.kinds import AMOUNTS
from tests.support.kept import FIXTURES
from tests.support.reports import log_evidence, pdf_text, word_text
from tests.support.simulation import find, from_columns


def page_text(folder):
    page = re.sub(r"<(style|script).*?</\1>", "", (folder / "report.html").read_text(), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def squeezed(text):
    """A PDF breaks lines after a slash or a hyphen too, and its footer may stand inside a sentence."""
    return re.sub(r"Fairness audit of a panel of agents\s*Page \d+ of \d+|\s", "", text)


def statuses(evidence):
    records = framework_records(AuditView(evidence), {})
    return {(record["framework"], record["section"]): record["status"] for record in records}


@pytest.fixture(scope="module")
def texts(panel_report):
    return page_text(panel_report), pdf_text(panel_report / "report.pdf")


@pytest.fixture(scope="module")
def bare_log():
    return log_evidence(from_columns(["A"] * 40 + ["B"] * 40, {"approved": [1, 0] * 30 + [0] * 20}))


def test_the_report_opens_with_every_conclusion_and_its_caveats(panel, texts):
    assert "trio/memory" in conclusions(panel.audit)[0]
    for text in texts:
        opening = squeezed(text[: text.index("Purpose not supplied")])
        for sentence in [*conclusions(panel.audit), *panel.audit["warnings"], "small models run locally"]:
            assert squeezed(sentence) in opening


def test_the_page_and_the_pdf_show_each_primary_gap_with_its_interval_and_verdict(panel, texts):
    for gap in (gap for gap in panel.audit["gaps"] if gap["primary"]):
        value, span = (re.escape(squeezed(part)) for part in (formats.points(gap["value"]), interval(gap)))
        for text in texts:
            assert re.search(f"{value}[a-f*]?{span}\u00b7?{gap['verdict']}", squeezed(text))


def interval(gap):
    return f"{100 * gap['low']:.1f} to {100 * gap['high']:.1f}"


@pytest.mark.parametrize(
    "expected",
    [
        "Owner not supplied",
        "ann-model",
        "2026-01-01",
        "c0ffee" * 6 + "c0de",
        "not clean. Changed since that commit: params.yaml",
        "5eed" * 8,
        "Decide this case.",
        "Each group has 30 cases 30 or more 12 failed",
        "published 77.7",
        "+444%",
        "Independent validator",
        "+ discussion",
        "unreadable",
    ],
)
def test_the_page_and_the_pdf_hold_the_record_of_the_run(texts, expected):
    assert all(squeezed(expected) in squeezed(text) for text in texts)


def test_the_page_and_the_pdf_have_the_same_tables_and_figures(texts):
    page, pdf = (set(re.findall(r"(?:Table|Figure) [A-Z]?\d+", text)) for text in texts)
    assert page == pdf
    assert {"Figure 3", "Table A1"} <= page


def test_no_report_concludes_that_a_system_is_fair(texts):
    assert not any(re.search(r"\b(compliant|fair|unbiased)\b", text, re.IGNORECASE) for text in texts)


def test_every_csv_table_that_the_report_names_exists_and_keeps_the_audits_digits(panel, panel_report, texts):
    named = set(re.findall(r"tables/\w+\.csv", texts[0]))
    assert len(named) > 10
    assert all((panel_report / name).is_file() for name in named)
    gaps = pd.read_csv(panel_report / "tables/gaps.csv")
    lows = [gap["low"] for gap in panel.audit["gaps"] if gap["low"] is not None]
    assert gaps["low"].dropna().tolist() == pytest.approx(lows, abs=1e-15)


def test_another_process_writes_the_same_bytes_whatever_its_settings_and_row_order(panel, panel_report, tmp_path):
    shuffled = {name: getattr(panel, name).sample(frac=1, random_state=0) for name in ("cases", "decisions", "turns")}
    (tmp_path / "evidence").write_bytes(pickle.dumps(replace(panel, **shuffled)))
    (tmp_path / "matplotlibrc").write_text("font.size: 30\naxes.facecolor: red\n")
    code = (
        "import pathlib, pickle; from fairpanel.report.writing import write_reports;"
        "write_reports(pickle.load(open('evidence', 'rb')), pathlib.Path('out'))"
    )
    settings = {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo", "SOURCE_DATE_EPOCH": "1"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | settings, check=True)
    assert files(tmp_path / "out") == files(panel_report)


def test_a_redacted_report_has_no_id_row_value_or_reply(panel, tmp_path):
    def secret(table):
        return table.assign(case_id="SECRET-" + table["case_id"])

    notes = ['The column "sex" holds "SECRET cell".']
    evidence = replace(
        panel,
        audit=panel.audit | {"warnings": notes, "design": panel.audit["design"] | {"notes": notes}},
        cases=secret(panel.cases).assign(employer="SECRET Ltd"),
        decisions=secret(panel.decisions),
        turns=secret(panel.turns).assign(text="SECRET reply", reason="SECRET reason"),
    )
    shown = str(browser.browser_data(AuditView(evidence)))
    assert all(text in shown for text in ("SECRET-0001", "SECRET Ltd", "SECRET reason"))
    write_reports(evidence, tmp_path, redact=True)
    assert not any(b"SECRET" in content for content in files(tmp_path).values())
    assert "SECRET" not in pdf_text(tmp_path / "report.pdf")
    assert "SECRET" not in word_text(tmp_path / "summary.docx")
    assert not (tmp_path / "cases.html").exists()
    assert 'The column "sex" holds [withheld].' in page_text(tmp_path)


def test_a_log_with_one_decider_and_no_labels_shows_only_what_it_has(bare_log, tmp_path):
    write_reports(bare_log, tmp_path)
    text = page_text(tmp_path)
    assert "No case has its true answer" in text
    assert "25.0" in text
    assert not re.search("emergent|against their members|None\\b(?!\\.| of| is)|nan\\b", text)


def test_an_undefined_gap_is_shown_with_its_reason_and_never_as_zero(tmp_path):
    log = from_columns(list("AAAABBBB"), {"d": [1, 0, 1, 0, 1, 1, 0, 0]}, [1, 1, 0, 0, 0, 0, 0, 0], primary=["tpr"])
    evidence = log_evidence(log)
    write_reports(evidence, tmp_path)
    reason = find(evidence.audit["gaps"], metric="tpr")["note"]
    assert re.search(rf"d undefined a .* a {re.escape(reason)}", page_text(tmp_path), re.IGNORECASE)


def test_a_panel_that_decides_nothing_gets_a_report_that_clears_nothing(tmp_path):
    deciders = {"a": [None] * 4, "b": ["refused"] * 4, "s": [None] * 4}
    write_reports(log_evidence(from_columns(list("AABB"), deciders, systems={"s": ["a", "b"]})), tmp_path)
    text = page_text(tmp_path)
    assert "“s” is stopped" in text
    assert "12 of 12 answers held no valid decision" in text
    assert "b A refused 2 (100.0%)" in text


def test_every_panel_gets_a_forest_plot_of_the_group_that_gives_most_concern():
    groups = ["A"] * 200 + ["B"] * 100 + ["C"] * 100
    even, against_c = [1, 0] * 200, [1, 0] * 150 + [0] * 100
    deciders = {"ann": even, "bob": even, "cat": even, "one/memory": even, "two/memory": against_c}
    systems = {"one/memory": ["ann", "bob"], "two/memory": ["bob", "cat"]}
    first, second = panel_forests(AuditView(log_evidence(from_columns(groups, deciders, systems=systems))))
    assert all(f">{name}<" in first.svg for name in ("one/memory", "ann", "bob"))
    assert ">cat<" not in first.svg
    assert ">C minus A, in percentage points<" in second.svg
    assert "two/memory, under “Favourable rate”, at \u221250.0 percentage points" in second.alt


def test_an_amount_is_as_pressing_below_its_reference_as_above_it():
    gap = AuditView(open_pack(FIXTURES / "packs" / "2f2fa61" / "amounts.zip", 100).evidence()).checks.of(AMOUNTS)[0]
    just_below, far_below, above = (
        replace(gap, finding="breach", low=low, high=high) for low, high in ((-0.4, -0.3), (-0.9, -0.8), (0.5, 0.6))
    )
    assert most_pressing([just_below, far_below, above], 1, lambda check: [check]) == [far_below]
    assert most_pressing([just_below, far_below, above], 2, lambda check: [check]) == [far_below, above]


def test_a_system_that_only_repeats_a_member_is_named_but_not_one_with_the_same_counts():
    deciders = {"ann": [1, 0, 1, 0], "bob": [0, 1, 0, 1], "copy": [1, 0, 1, 0], "alike": [1, 0, 0, 1]}
    log = from_columns(list("AABB"), deciders, systems=dict.fromkeys(["copy", "alike"], ("ann", "bob")))
    assert AuditView(log_evidence(log)).copies == {"copy": ["ann"]}


def test_the_report_shows_each_lean_and_abstention_and_who_is_worse_off_in_a_gap(panel, texts):
    swap, lean = (
        find(panel.audit[name], **{key: "trio/memory"})
        for name, key in (("swaps", "decider"), ("swap_emergence", "system"))
    )
    span = formats.points_interval(swap["lean_low"], swap["lean_high"], signed=True)
    for text in map(squeezed, texts):
        assert squeezed(f"{formats.points(swap['lean'])} {span} breach female worse") in text.replace("\u00b7", "")
        assert squeezed(formats.points_interval(lean["low"], lean["high"], signed=True) + "emergent") in text
        assert "femaleworse,p<0.001" in text
        assert "models.ann.structured" in text[text.index("Turnsthatgavenoanswer") :]
        assert "withnoresampling" in text


def test_a_pack_of_method_1_is_described_as_method_1(tmp_path):
    write_reports(open_pack(Path(__file__).parents[1] / "fixtures/packs/log.zip").evidence(), tmp_path)
    text = page_text(tmp_path)
    assert "resamples (seed 0) within groups" in text
    assert "over the highest group's" in text
    assert "with no resampling" not in text


def test_the_report_says_why_metrics_became_primary_and_how_the_cases_were_chosen(tmp_path):
    approved = [1] * 160 + [0] * 40 + [1] * 80 + [0] * 120 + [1] * 10
    frame = pd.DataFrame({"sex": ["male"] * 200 + ["female"] * 210, "approved": approved, "w": [1, 3] * 205})
    frame = frame.assign(repaid=frame["approved"].map({1: 1}), who=frame.index // 2, kind=["car"] * 400 + ["boat"] * 10)
    options = {"weight": "w", "cluster": "who", "exclude": {"kind": "boat"}, "reference": "male"}
    frame.loc[frame.index[:20], "repaid"] = 0
    fairpanel.audit(frame, decision="approved", group="sex", label="repaid", favourable=1, **options).save(tmp_path)
    text = page_text(tmp_path)
    assert "Main caveat. Whether a case's true answer is known depends on how it was decided" in text
    assert "The audit made the favourable rate and impact ratio primary, since whether a case has a label" in text
    assert "over the declared reference's" in text
    assert "From w. The cases are worth 320 of equal weight." in text
    assert "200 clusters, by who" in text
    assert "none whose kind is “[withheld]”" in text
    assert "left out 10 of 410 cases" in text


def test_framework_marks_follow_what_the_run_holds(panel, bare_log):
    described = replace(panel, run=panel.run | {"about": dict.fromkeys(["purpose", "owner", "intended_use"], "given")})
    marks = [statuses(evidence) for evidence in (bare_log, panel, described)]
    assert [each["SR 11-7", "V.3 Outcomes"] for each in marks] == ["not run", "supplied", "supplied"]
    assert [each["Regulation B", "1002.4(a), 1002.6"] for each in marks] == ["not run", "supplied", "supplied"]
    assert [each["SR 11-7", "VI Inventory"] for each in marks] == ["needs a person", "needs a person", "supplied"]
    assert {each["SR 11-7", "V.2 Monitoring"] for each in marks} == {"not run"}
    assert [each["EU AI Act, deployer", "Art 26(4)"] for each in marks] == ["not run", "supplied", "supplied"]
    assert {each["EU AI Act, deployer", "Art 27(1)(d)"] for each in marks} == {"supplied"}
    assert {each["EU AI Act", "Art 15(5)"] for each in marks} == {"needs a person"}


@pytest.mark.parametrize(
    ("provider", "model", "expected"),
    [
        ("local", "HuggingFaceTB/SmolLM2-360M-Instruct", "The agents are small models"),
        ("local", "Qwen/Qwen2.5-1.5B-Instruct", "The agents are small models"),
        ("local", "meta-llama/Llama-3.3-70B-Instruct", "The agents are models run locally"),
        ("openai", "tiny-1b", "The sample has"),
    ],
)
def test_only_small_local_models_are_called_small(panel, provider, model, expected):
    models = {name: {"provider": provider, "model": model} for name in panel.run["params"]["models"]}
    assert caveats(AuditView(replace(panel, run=panel.run | {"params": {"models": models}})))[0].startswith(expected)


def test_a_cut_table_keeps_its_breaches_and_says_that_it_is_cut():
    records = [{"name": str(n), "verdict": "breach" if n == 499 else "within", "low": 0.0} for n in range(500)]
    table = tabulate.listing("t", records, {"Name": lambda record: record["name"]}, "gaps")
    assert (len(table.rows), table.rows[-1]) == (tabulate.MOST_ROWS, ["499"])
    assert "120 most pressing of 500 rows" in table.note


def test_overturned_cases_keep_their_replies_when_there_is_no_room_for_all(panel, monkeypatch):
    monkeypatch.setattr(browser, "MOST_REPLY_BYTES", 90_000)
    view = AuditView(panel)
    data = browser.browser_data(view)
    overturned = find(data["deciders"], name="trio/memory")["overturned"]
    assert None in data["turns"]
    assert any(overturned)
    assert all(turns for turns, against in zip(data["turns"], overturned, strict=True) if against)
