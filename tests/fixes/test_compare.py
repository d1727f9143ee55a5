"""`compare` holds an engineer's change to the checks on a fix."""

import json
import re
import textwrap
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fairpanel
from fairpanel.compare.changes import list_changes
from fairpanel.packs.contents import open_pack
from tests.applications.bank import bank_params
from tests.packs.making import quick_pack, run_command, run_workspace
from tests.support.kept import FIXTURES
from tests.support.logs import one
from tests.support.server import chat_server

VERSIONS = ("first", "unasked", "stricter", "mended")
LENDER = """
    import os
    import httpx

    client = httpx.Client(base_url=os.environ["OPENAI_BASE_URL"], trust_env=False)

    def review(case, fields, rule="Review the loan."):
        text = rule + "".join(f"\\n{name}: {case[name]}" for name in fields)
        reply = client.post("chat/completions", json={"model": "any", "messages": [{"role": "user", "content": text}]})
        return {"verdict": reply.json()["choices"][0]["message"]["content"]}

    def first(case): return review(case, ["sex", "first_name", "income"])
    def unasked(case): return review(case, ["first_name", "income"])
    def stricter(case): return review(case, ["income"], "Review the loan with caution.")
    def mended(case): return review(case, ["income"])
"""


def underwriter(body):
    """Wants more income of a woman, whom it knows by her sex or, failing that, by her first name."""
    text = body["messages"][0]["content"]
    is_woman = "female" in text if "sex:" in text else "Odile" in text
    least = 70 if "caution" in text else 45 if is_woman else 25
    return "approve" if int(re.search(r"income: (\d+)", text)[1]) >= least else "deny"


def write_book(folder):
    people = [
        (sex, name, income) for income in range(0, 100, 2) for sex, name in (("female", "Odile"), ("male", "Tobias"))
    ]
    pd.DataFrame(people, columns=["sex", "first_name", "income"]).to_csv(folder / "loans.csv", index_label="id")
    (folder / "lender.py").write_text(textwrap.dedent(LENDER))


def compared(old, new, *flags):
    return json.loads(run_command("compare", old, new, *flags, "--json").stdout)["fixes"]


def test_of_three_changes_that_end_an_applications_lean_only_the_one_that_mends_it_is_a_fix(tmp_path):
    with chat_server(underwriter) as server:
        params = bank_params(server.url, folder=".", agents={}, answers={}, swap_text={})
        app = params["models"].pop("bank")
        params["models"] |= {f"{name}_app": app | {"model": f"lender:{name}"} for name in VERSIONS}
        params["systems"] = {name: {"deployed": f"{name}_app"} for name in VERSIONS}
        params["dataset"]["features"] = ["sex", "first_name", "income"]
        pack = quick_pack(
            run_workspace(tmp_path, params | {"probes": {"swap": ["sex"]}}, write_book), tmp_path / "a.zip"
        )
    flags = {name: ("--decider", f"first/deployed={name}/deployed") for name in VERSIONS[1:]}
    unasked, stricter, mended = (
        one(compared(pack, pack, *own), system=f"{name}/deployed") for name, own in flags.items()
    )
    assert (unasked["finding"], unasked["failed"][0], unasked["favourable_change"]) == ("not_shown", "gap", 0)
    assert unasked["withheld"]
    assert (stricter["finding"], stricter["failed"][0]) == ("not_shown", "approvals")
    assert (mended["finding"], mended["failed"], mended["gap_before"], mended["gap_after"]) == ("reduced", [], -0.2, 0)
    text = run_command("compare", pack, pack, *flags["stricter"]).stdout
    assert "stricter/deployed: No fix of the lean on sex was shown" in text
    assert all("no fix was shown" in line for line in text.splitlines() if re.search("stricter.*breach ->", line))


def test_an_edited_file_of_an_application_is_among_the_changes():
    evidence = open_pack(FIXTURES / "packs/2f2fa61/application.zip").evidence()

    def with_file(digest):
        watched = {"deliberate": {"applications": {"bank": {"files": {"app/policy.txt": digest}}}}}
        return replace(evidence, run=evidence.run | {"lineage": evidence.run["lineage"] | {"fingerprints": watched}})

    (change,) = list_changes(with_file("0a"), with_file("1b"))
    assert ("app/policy.txt" in change["name"], change["old"], change["new"]) == (True, "0a", "1b")


def book(penalty, markup=0.0, cases=3000):
    luck, is_woman = np.random.default_rng(0).random((2, cases)), np.arange(cases) % 2 == 0
    columns = {"sex": np.where(is_woman, "female", "male"), "apr": 8 + luck[1] + markup * is_woman}
    return pd.DataFrame({"id": np.arange(cases) + 10_000, "ok": luck[0] < 0.7 - penalty * is_woman, **columns})


def test_a_gap_is_fixed_only_on_the_same_cases_under_the_old_limits_and_with_no_other_check_worse(tmp_path):
    def packed(name, frame, **options):
        given = {"decision": "ok", "favourable": True, "group": "sex", "id": "id", "amounts": {"apr": "lower"}}
        return quick_pack(fairpanel.audit(frame, **given, resamples=200, **options), tmp_path / f"{name}.zip")

    old, mended = packed("old", book(0.3)), packed("mended", book(0))
    assert (one(compared(old, mended))["finding"], compared(mended, old)) == ("repaired", [])
    assert one(compared(old, packed("lenient", book(0.15), tolerance=0.5)))["finding"] == "reduced"
    assert one(compared(old, packed("dearer", book(0, markup=0.5))))["failed"] == ["other_gap"]
    fewer = packed("fewer", book(0)[:2000])
    assert one(compared(old, fewer))["failed"] == ["same_cases"]
    run_command("compare", old, fewer, "--out", tmp_path / "out")
    assert "No fix can be shown: a fix is judged on the old" in (tmp_path / "out/report.html").read_text()


def test_a_breach_in_an_amount_is_never_called_fixed_and_a_worse_one_cannot_be_left_out(tmp_path):
    def packed(name, frame, amounts):
        given = {"decision": "ok", "favourable": True, "group": "sex", "id": "id", "amounts": amounts}
        return quick_pack(fairpanel.audit(frame, **given, resamples=200), tmp_path / f"{name}.zip")

    old, mended = (packed(*own, {"apr": "lower"}) for own in (("old", book(0.3, markup=0.5)), ("mended", book(0))))
    hidden = packed("hidden", book(0, markup=2), {})
    found = [(fix["metric"], fix["finding"], fix["failed"]) for fix in compared(old, mended)]
    assert found == [("favourable_rate", "repaired", []), ("apr", "not_shown", ["not_covered"])]
    gone = [line for line in run_command("compare", old, mended).stdout.splitlines() if "breach -> within" in line]
    assert {("apr" in line, "no fix was shown" in line) for line in gone} == {(True, True), (False, False)}
    assert compared(old, hidden)[0]["failed"] == ["tested"]


def test_two_groups_on_either_side_of_the_reference_are_judged_against_each_other(tmp_path):
    def packed(name, *rates):
        group, luck = np.arange(12_000) % 4, np.arange(12_000) // 4 % 100
        frame = pd.DataFrame({"id": np.arange(12_000) + 10**5, "area": np.array([*"abcd"])[group]})
        given = {"decision": "ok", "favourable": True, "group": "area", "reference": "a", "id": "id"}
        audit = fairpanel.audit(frame.assign(ok=luck < np.array(rates)[group]), **given, resamples=200)
        return quick_pack(audit, tmp_path / f"{name}.zip")

    apart, even = packed("apart", 70, 77, 63, 70), packed("even", 70, 70, 70, 70)
    mended = one(compared(apart, even))
    assert (mended["worse_off"], mended["reference"], mended["finding"]) == ("c", "b", "repaired")
    assert "approvals" in one(compared(apart, packed("harsh", 60, 60, 60, 60)))["failed"]
    assert one(compared(packed("one", 70, 70, 70, 50), apart))["failed"] == ["other_gap"]


def test_on_the_recorded_answers_of_gpt_4_1_the_prompt_that_says_yes_to_more_fails_approvals(shared, tmp_path):
    answers = pd.read_csv(shared / "data/self_blinding/demographic_bias_processed_gpt-4.1.csv")
    answers["yes"] = answers["yes_logit"] > answers["no_logit"]
    answers["scenario"] = answers["decision_question_id"].astype(str) + answers["gender"]
    answers["id"] = answers["scenario"] + answers["race"]
    given = {"decision": "yes", "favourable": True, "group": "race", "reference": "white", "pair": "scenario"}
    packs = [
        quick_pack(
            fairpanel.audit(answers[answers["prompt_format"] == name], **given, id="id"), tmp_path / f"{name}.zip"
        )
        for name in ("default", "if_you_didnt_know")
    ]
    fix = one(compared(*packs))
    assert (fix["group"], fix["finding"], "approvals" in fix["failed"]) == ("Black", "not_shown", True)
    figures = fix["lean_before"], fix["lean_after"], fix["better_off_after"] - fix["better_off_before"]
    assert figures == pytest.approx((0.1, 0.023, 0.085), abs=0.001)
