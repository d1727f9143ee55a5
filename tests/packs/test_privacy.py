"""A marked name, id and value are planted in an audit, and sought in all that is meant to be passed on."""

import json
import re
import shutil
import sys
import zipfile
from base64 import b64decode
from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.packs.contents import open_pack
from fairpanel.report.privacy.quotations import withhold_quoted
from fairpanel.report.privacy.withholding import as_reported
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.writing import write_reports
from fairpanel.results.evidence import load_evidence
from fairpanel.results.fields import select
from fairpanel.tables.spelling import quoted
from fairpanel.workspace import paths
from tests.packs.making import Files, panel_params, quick_pack, run_command, run_workspace, talker, write_applicants
from tests.support.books import book, review
from tests.support.reports import pdf_text
from tests.support.server import chat_server

REPORTS = [form.name for form in paths.REPORT_FORMS]
NAME, ID, INCOME, LIMIT, UNGROUPED_LIMIT = "Zebedee Quarrington", "QX-MARKED-", 731_942, 86_417, 64_853
FLAGS = [
    *("--decision", "decision", "--favourable", "1", "--group", "sex", "--reference", "sex=male"),
    *("--control", "income", "--control", "employer", "--amount", "limit=higher", "--by", "purpose"),
    *("--exclude", f"name={NAME}", "--where", "product=platinum"),
]
CAR_LENDER = """
def decide(case):
    model = "Marked Roadster" if case["case_id"].endswith("7") else "Common Van"
    return {"decision": case["sex"] == "male", "limit": float(case["income"]) / 10, "model": model}
"""


def as_text(name, content):
    """All that someone could find in a file once it is unpacked, with the words in its charts."""
    if name.endswith(".parquet"):
        return json.dumps(pq.read_table(BytesIO(content)).to_pylist())
    if name.endswith(".pdf"):
        return pdf_text(BytesIO(content))
    if name.endswith(".docx"):
        with zipfile.ZipFile(BytesIO(content)) as parts:
            return "".join(parts.read(part).decode() for part in parts.namelist() if part.endswith(".xml"))
    return re.sub(r"base64,([\w+/=]+)", lambda chart: words_in(b64decode(chart[1]).decode()), content.decode())


def words_in(svg):
    return " ".join(re.findall(r"<!--.*?-->|>[^<]+<", svg))


def holding(files, *marks):
    """The files that hold any of the marks. A number counts with or without its commas, and not inside another."""
    patterns = [re.escape(one) if isinstance(one, str) else rf"(?<![\w.])({one}|{one:,})(?![\da-f])" for one in marks]
    return {name for name, content in files.items() if re.search("|".join(patterns), as_text(name, content))}


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def marked_book():
    """One applicant is alone in a group, one has no group, one is left out by name, and a note quotes an employer."""
    frame = book(300, gap=-0.3).assign(name="someone", product="platinum", employer=["Mill", "Shop", "Farm"] * 100)
    limits = np.random.default_rng(0).integers(1000, 9000, len(frame))
    frame = frame.assign(id=ID + frame["id"], limit=limits * frame["decision"], purpose=["car", "home"] * 150)
    frame.loc[7, ["sex", "decision", "income", "limit"]] = "nonbinary", 1, INCOME, LIMIT
    frame.loc[8, ["sex", "decision", "limit"]] = None, 1, UNGROUPED_LIMIT
    frame.loc[9, "name"] = NAME
    frame.loc[[10, 11], "employer"] = f"{NAME} Ltd", f"{NAME.upper()} LTD"
    return frame


MARKS = (NAME, NAME.upper(), ID, INCOME, LIMIT, UNGROUPED_LIMIT)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("marked") / "book.csv"
    marked_book().to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def audited(log):
    assert run_command("audit", log, *FLAGS, "--out", log.parent / "audit").returncode == 0
    return log.parent / "audit"


def test_the_three_reports_of_a_log_hold_no_mark_and_the_page_of_cases_holds_them_all(audited):
    files = files_in(audited)
    assert holding({name: files[name] for name in [*REPORTS, "tables/page_one.csv"]}, *MARKS) == set()
    assert all(holding({"cases.html": files["cases.html"]}, mark) for mark in MARKS)
    page = files["report.html"].decode()
    assert "only those whose product is “platinum”; none whose name is “[withheld]”" in page
    (women,) = select(json.loads(files["audit.json"])["amounts"], group="female")
    assert f"{women['mean']:,.0f}" in page


def test_withholding_changes_no_ruling(audited):
    def rulings(audit):
        (opinion,) = ResultView(audit).opinions
        return [(one.outcome, one.word, one.check.kind, one.check.subject) for one in opinion.rulings]

    evidence = load_evidence(audited)
    reported = as_reported(evidence, redact=True).audit
    assert select(reported["amounts"], group="nonbinary")[0]["standardised"] is None
    assert rulings(reported) == rulings(evidence.audit)


@pytest.mark.parametrize(
    ("applicants", "cases", "is_shown"), [(9, 9, False), (10, 10, True), (1, 12, False)], ids=["9", "10", "one cluster"]
)
def test_a_mean_amount_is_reported_once_ten_applicants_share_it(applicants, cases, is_shown):
    frame = book(200).assign(limit=np.arange(200.0), person=np.arange(200))
    frame.loc[: cases - 1, "sex"] = "other"
    frame.loc[: cases - 1, "person"] = np.arange(cases) % applicants
    audit = as_reported(review(frame, amounts={"limit": "higher"}, cluster="person")._evidence).audit
    assert select(audit["amounts"], group="other")[0]["mean"] == (pytest.approx(4.5) if is_shown else None)


def test_a_redacted_pack_of_a_log_holds_no_mark_and_recomputes_every_opinion(audited, tmp_path):
    assert run_command("pack", tmp_path / "pack.zip", "--from", audited, "--redact").returncode == 0
    files = Files.of(tmp_path / "pack.zip")
    assert "cases.html" not in files
    assert holding(files, *MARKS, "platinum") == set()
    done = run_command("verify", tmp_path / "pack.zip", "--json", "--report", tmp_path / "new")
    assert [one["opinion"] for one in json.loads(done.stdout)["opinions"]] == ["stopped"]
    assert (tmp_path / "new/tables/amounts.csv").read_bytes().count(b"Withheld") == 1
    assert pd.read_csv(tmp_path / "new/tables/amounts.csv")["mean"].isna().all()

    whole, redacted = (
        select(audit["amounts"], group="female")[0]
        for audit in (load_evidence(audited).audit, files.json("audit.json"))
    )
    assert redacted == whole | {"mean": None, "reference_mean": None}
    limits = pd.DataFrame(files.rows("cases.parquet")).filter(like="amount").squeeze()
    assert limits.mean() == pytest.approx(0, abs=1e-6)
    assert limits.value_counts().max() < 5  # the refusals' zeros would show where the origin is


def test_a_redacted_audit_leaves_no_mark_in_its_folder_or_on_the_screen_and_packs_as_redacted(log, audited, tmp_path):
    folder = shutil.copytree(audited, tmp_path / "audit")
    done = run_command("audit", log, *FLAGS, "--out", folder, "--redact")
    files = files_in(folder)
    assert "cases.html" not in files
    assert holding(files | {"screen": done.stdout.encode()}, *MARKS, "platinum") == set()
    assert b"cases.html" not in files["report.html"]

    cases = pd.read_parquet(folder / "cases.parquet").astype({"case_id": int}).sort_values("case_id")
    in_order = marked_book().drop(index=9)["sex"].to_numpy()
    assert 0.35 < (cases["sex"].to_numpy() == in_order).mean() < 0.65

    assert open_pack(quick_pack(folder, tmp_path / "pack.zip")).manifest.redacted
    refused = run_command("pack", tmp_path / "whole.zip", "--from", folder, "--no-redact")
    assert (refused.returncode, "has no ids" in refused.stderr) == (2, True)


def test_a_folder_whose_report_alone_was_redacted_packs_as_redacted(audited, tmp_path):
    folder = shutil.copytree(audited, tmp_path / "audit")
    with (folder / "settings.yaml").open("a") as settings:
        settings.write("redact: true\n")
    assert holding(Files.of(quick_pack(folder, tmp_path / "pack.zip")), *MARKS) == set()


def test_a_re_audit_names_its_flipped_cases_only_in_the_page_of_cases(tmp_path):
    frame = marked_book()
    old = quick_pack(review(frame), tmp_path / "old.zip")
    new = review(frame.assign(decision=frame["decision"].mask(frame.index < 5, 0)), exclude={"name": NAME})
    assert run_command("compare", old, quick_pack(new, tmp_path / "new.zip"), "--out", tmp_path / "out").returncode == 0
    files = files_in(tmp_path / "out")
    assert holding(files, *MARKS) == {"cases.html", "comparison.json"}
    assert b"{&#34;name&#34;: [&#34;[withheld]&#34;]}" in files["report.html"]
    assert b'href="cases.html#section-1"' in files["report.html"]
    anchor = re.search(rb'href="report.html#(section-\d+)"', files["cases.html"])[1]
    assert b"Decisions" in files["report.html"].partition(b'id="%s"' % anchor)[2].partition(b"</h2>")[0]


def test_a_panel_leaves_no_mark_in_its_three_reports_or_in_a_redacted_pack(tmp_path):
    def write_table(folder):
        write_applicants(folder)
        table = pd.read_csv(path := folder / paths.RAW / "loans.csv").assign(name=f"{NAME} junior")
        table.loc[3, "name"] = NAME
        table.assign(income=INCOME + table.index).to_csv(path, index=False)

    with chat_server(talker) as server:
        settings = panel_params(server.url, probes={})
        settings["dataset"] |= {"cases": 20, "features": ["income", "sex", "age", "name"], "exclude": {"name": NAME}}
        settings["systems"] = {"trio": {"members": ["ann", "bob", "cat"], "protocols": ["memory"]}}
        run_workspace(tmp_path, settings, write_table)
    evidence = load_evidence(tmp_path)
    marks = (NAME, "APPLICANT-", "MUSING", *evidence.cases["income"].astype(int).tolist())
    write_reports(evidence, tmp_path / "out")
    files = files_in(tmp_path / "out")
    assert holding(files, *marks) == {"cases.html", "tables/warnings.csv"}
    assert all(holding({"cases.html": files["cases.html"]}, mark) for mark in marks)
    assert run_command("pack", tmp_path / "pack.zip", "--from", tmp_path, "--redact").returncode == 0
    assert holding(Files.of(tmp_path / "pack.zip"), *marks) == set()


def test_a_field_of_a_result_survives_in_no_report_and_a_redacted_workspace_packs_as_redacted(tmp_path, monkeypatch):
    (tmp_path / "car_lender.py").write_text(CAR_LENDER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "car_lender", raising=False)
    settings = panel_params("", probes={}, report={"redact": True}, systems={"cars": {"deployed": "bank"}})
    settings["dataset"] |= {"cases": "all", "calibration": 0}
    settings["models"] = {"bank": {"provider": "python", "model": "car_lender:decide"}}
    settings["audit"]["amounts"] = {"limit": "higher"}
    evidence = load_evidence(run_workspace(tmp_path, settings))
    assert "Marked Roadster" in str(evidence.run["usage_warnings"])
    reported = as_reported(evidence).run
    assert "Roadster" not in json.dumps(reported)
    assert "name 2 models" in reported["usage_warnings"][0]

    redacted = Files.of(quick_pack(tmp_path, tmp_path / "pack.zip"))
    assert holding(redacted, "Roadster", "Common Van", "APPLICANT-", "731003.7") == set()
    whole = Files.of(quick_pack(tmp_path, tmp_path / "whole.zip", redacted=False))
    assert holding(whole, "Roadster") == {"turns.parquet", "run.json"}

    versioned = replace(evidence, turns=evidence.turns.assign(model="scorecard-3"))
    assert AuditView(as_reported(versioned)).run["usage"] == evidence.run["usage"]


@given(st.lists(st.text(' ".,:)\n', max_size=3), min_size=3, max_size=3))
def test_a_quoted_cell_is_withheld_whatever_marks_it_holds(marks):
    cell = f"{marks[0]}Zeb{marks[1]}Quarr{marks[2]}"
    note = withhold_quoted(f'loans.csv, column "name": line 48 holds {quoted([cell])}, which is odd.')
    assert note.startswith('loans.csv, column "name": line [withheld] holds [withheld]')
    assert "Zeb" not in note
    assert "Quarr" not in note
