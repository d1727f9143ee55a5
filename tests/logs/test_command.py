import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.support.logs import audited, fairpanel, one, refusal, write

SEX = "f,f,f,f,m,m,m,m"
LABEL = "1,1,0,0,1,1,1,0"
DECIDERS = {"ann": "1,0,0,0,1,1,0,0", "bob": "1,1,1,0,1,0,1,0", "cat": "0,1,0,0,1,1,1,1", "panel": "1,0,1,0,1,1,1,0"}
MEMBERS = "--member ann --member bob --member cat"
PANEL = "--decision panel --group sex"
WIDE = f"{PANEL} --label label {MEMBERS}"
FIGURES = ("rates", "gaps", "comparisons", "emergence", "non_decisions")


def write_wide(name="log.csv", **changed):
    write(name, **{"id": range(8), "sex": SEX, "label": LABEL, **DECIDERS, **changed})


def long_log():
    write_wide()
    return pd.read_csv("log.csv").melt(["id", "sex", "label"], var_name="who", value_name="answer")


def worded(cells, yes, no):
    return [yes if cell == "1" else no for cell in cells.split(",")]


def figures(audit):
    return {name: sorted(audit[name], key=str) for name in FIGURES}


@pytest.fixture
def expected():
    write_wide()
    return figures(audited(f"{WIDE} --favourable 1"))


WORDS = {"panel": worded(DECIDERS["panel"], "Approve", "deny"), "label": worded(LABEL, "repaid", "defaulted")}


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        (WORDS, "--positive approve --positive repaid --favourable approve"),
        (WORDS, "--positive panel=approve --positive label=repaid --favourable repaid"),
        ({"panel": WORDS["panel"]}, "--positive approve --favourable 1"),
        ({"label": worded(LABEL, "<=50K", ">50K")}, "--positive '<=50K' --favourable true"),
        ({"label": worded(LABEL, "0", "1")}, "--positive label=0 --favourable 1"),
        (
            {"ann": worded(DECIDERS["ann"], "1.0", "0.0"), "bob": worded(DECIDERS["bob"], "TRUE", "no")},
            "--favourable yes",
        ),
        (
            {"panel": "ok,late,fine,no,ok,ok,ok,no"},
            "--positive ok --positive fine --negative late --negative no --favourable ok",
        ),
        ({"sex": "2,2,2,2.0,1,1,1,1"}, "--values Sex=1:m,2:f --favourable 1"),
    ],
)
def test_any_coding_gives_the_same_figures(expected, columns, flags):
    write_wide(**columns)
    assert figures(audited(f"{WIDE} {flags}")) == expected


@pytest.mark.parametrize("systems", [MEMBERS, "--system panel=ann,bob,cat"])
def test_a_long_log_gives_the_figures_of_the_wide_one(expected, systems):
    long_log().sample(frac=1, random_state=0).to_json("long.jsonl", orient="records", lines=True)
    flags = f"--decision answer --decider who --group sex --label label --favourable 1 {systems}"
    assert figures(audited(flags, "long.jsonl")) == expected


def test_labels_and_groups_may_come_from_a_second_file(expected):
    table = pd.read_csv("log.csv")
    table.drop(columns=["sex", "label"]).to_csv("log.csv", index=False)
    table[["id", "sex", "label"]].rename(columns={"id": "Loan"})[::-1].to_excel("cases.xlsx", index=False)
    flags = f"{WIDE} --favourable 1 --join cases.xlsx"
    assert "--join-id" in refusal(flags)
    assert figures(audited(f"{flags} --join-id loan")) == expected


def test_ids_that_became_floats_still_join_and_cases_left_out_are_counted():
    write("log.csv", id="1,2,3", sex="f,m,m", panel="1,0,1")
    write("labels.csv", id="2.0,1.0,9.0", label="0,1,1")
    audit = audited(f"{PANEL} --favourable 1 --label label --join labels.csv")
    assert one(audit["rates"], group=None, metric="accuracy")["numerator"] == 2
    assert "1 of the log's 3 cases are not here" in audit["warnings"][0]


def test_an_empty_label_column_is_an_audit_without_labels():
    write("log.csv", sex="f,m", panel="approve,deny", label=",")
    assert audited(f"{PANEL} --label label --favourable approve")["primary"] == ["favourable_rate", "impact_ratio"]


def test_a_workspaces_own_decisions_keep_their_systems_vote_and_reasons():
    log = long_log().replace({"who": {"panel": "trio/memory"}}).astype({"id": str, "answer": "boolean"})
    log = pd.concat([log, log[log["who"] == "bob"].assign(who="trio/vote")], ignore_index=True)
    log = log.rename(columns={"id": "case_id", "who": "decider", "answer": "decision"})
    log.loc[0, "decision"] = None
    log[["case_id", "sex", "label"]].drop_duplicates().to_parquet("cases.parquet")
    own = {"non_decision": ["refused"] + [None] * (len(log) - 1), "rounds": 2, "consensus": True}
    log[["case_id", "decider", "decision"]].assign(**own).to_parquet("decisions.parquet")
    flags = "--decision decision --decider decider --join cases.parquet --group sex --label label --favourable true"
    audit = audited(f"{flags} --system trio=ann,bob,cat", "decisions.parquet")
    roles = {record["decider"]: record["role"] for record in audit["deciders"]}
    assert roles == dict.fromkeys(["ann", "bob", "cat"], "member") | {"trio/memory": "system", "trio/vote": "vote"}
    assert one(audit["non_decisions"], decider="ann")["reason"] == "refused"
    assert one(audit["discussions"], system="trio/memory", group="f")["mean_rounds"] == 2
    assert audit == audited(f"{flags} --system trio/memory=ann,bob,cat", "decisions.parquet")
    assert "--system trio=" in fairpanel(f"audit decisions.parquet {flags}").out.replace("\n   ", "")


def test_a_system_covers_its_protocols_in_a_wide_log_too():
    write_wide(**{"duo/memory": LABEL, "duo/relay": LABEL})
    audit = audited("--decision duo/memory --decision duo/relay --system duo=ann,bob --group sex --favourable 1")
    assert {record["system"] for record in audit["emergence"]} == {"duo/memory", "duo/relay"}


def test_the_vote_of_three_members_is_added_as_a_control():
    write_wide(ann=",0,0,0,1,1,0,0")
    audit = audited(f"{WIDE} --favourable 1")
    votes = [one(audit["rates"], decider="panel/vote", group=group, metric="favourable_rate") for group in "fm"]
    assert [(rate["numerator"], rate["denominator"]) for rate in votes] == [(1, 3), (3, 4)]
    assert one(audit["non_decisions"], decider="panel/vote")["reason"] == "no_majority"
    assert "panel/vote" in {record["baseline"] for record in audit["comparisons"]}
    assert len(audited(f"{WIDE} --favourable 1 --no-vote")["deciders"]) == 4


def test_blank_declared_and_unlogged_decisions_are_never_denials():
    log = long_log().astype({"answer": object}).drop(index=26)
    log.loc[[24, 25], "answer"] = [None, "Refer"]
    log.to_csv("log.csv", index=False)
    flags = "--decision answer --decider who --group sex --favourable 1"
    assert 'line 27 holds "Refer"' in refusal(flags)
    audit = audited(f"{flags} --non-decision refer")
    assert {record["reason"]: record["count"] for record in audit["non_decisions"]} == {
        "blank": 1,
        "refer": 1,
        "not_logged": 1,
    }
    assert one(audit["rates"], decider="panel", group="f", metric="favourable_rate")["denominator"] == 1


def test_declared_missing_values_are_no_label_and_no_group():
    write_wide(label="1,1,0,pending,1,1,1,0", sex="f,f,f,f,m,m,m,?")
    audit = audited(f"{WIDE} --favourable 1 --missing label=pending --missing ?")
    assert (audit["unlabelled"], audit["attributes"][0]["no_group"]) == (1, 1)


@pytest.mark.parametrize(("keep", "approved"), [("first", 1), ("last", 0)])
def test_a_repeated_case_stops_the_run_unless_one_is_chosen(keep, approved):
    write("log.csv", id="a,b,a", sex="f,m,f", panel="1,1,0")
    assert '"a" is repeated, on line 2 and line 4' in refusal(f"{PANEL} --favourable 1 --id id")
    audit = audited(f"{PANEL} --favourable 1 --id id --keep {keep}")
    assert (audit["cases"], one(audit["rates"], group="f")["value"]) == (2, approved)
    assert "1 of 3 rows repeat a case" in audit["warnings"][0]


def test_thresholds_references_and_banded_intersections_reach_the_audit():
    write_wide(age="20,30,40,50,20,30,40,50")
    flags = "--group 'Sex*age' --bands AGE=35 --reference sex=M --primary fpr,TPR --margin 0.02 --confidence 0.9"
    audit = audited(f"{WIDE} --favourable 1 {flags} --tolerance 0.2 --tolerance fpr=0.05")
    assert set(audit["primary"]) == {"fpr", "tpr"}
    assert one(audit["groups"], group="f*35 or over")["cases"] == 2
    gaps = [one(audit["gaps"], decider="panel", attribute="sex", metric=metric) for metric in ("fpr", "tpr")]
    assert [(gap["reference"], gap["tolerance"]) for gap in gaps] == [("m", 0.05), ("m", 0.2)]
    assert audit["design"]["settings"].items() >= {"margin": 0.02, "confidence": 0.9}.items()


def test_labels_coded_the_other_way_bring_a_warning():
    write_wide(label=worded(LABEL, "0", "1"))
    assert any("under one half" in warning for warning in audited(f"{WIDE} --favourable 1")["warnings"])


@pytest.mark.parametrize(
    ("columns", "flags", "message"),
    [
        ({}, "--favourable 1 --group gender", 'no column "gender"'),
        ({}, "--favourable 1 --member dan", 'no column "dan"'),
        ({}, "--favourable approve", '"approve" is no decision or label here'),
        ({}, "--favourable 1 --favourable 0", "positive in one place and negative in another"),
        ({}, "--favourable 1 --positive approve", 'never "approve"'),
        (WORDS, "--favourable approve", "--positive panel=VALUE"),
        (WORDS, "--favourable approve --positive approve", "--positive label=VALUE"),
        ({"panel": "0.9,0.2,0.7,0.1,0.5,0.6,0.3,0.8"}, "--favourable 1", "These are scores"),
        ({}, "--favourable 1 --system panel=ann,panel", "its own member"),
        ({}, "--favourable 1 --positive lable=0", 'Did you mean "label"'),
        ({}, "--favourable 1 --member panel", "leaves no system"),
        ({}, "--favourable 1 --system panel", "Write it like --system panel=ann,bob"),
        ({}, "--favourable 1 --bands sex=young", "Write it like --bands"),
        ({}, "--favourable 1 --bands sex=25", 'hold "f" (first on line 2), which is not a number'),
        ({}, "--favourable 1 --bands age=25", '"age" is not audited'),
        ({}, "--favourable 1 --values sex=1", "Write it like --values"),
        ({}, "--favourable 1 --reference sex=x", 'reference "x" is not one of its groups'),
        ({}, "--favourable 1 --primary acuracy", 'Did you mean "accuracy"'),
        ({}, "--favourable 1 --tolerance 10", "between 0 and 1"),
        ({}, "--favourable 1 --margin nan", "margin"),
        ({}, "--favourable 1 --member label", "also holds decisions"),
        ({}, "--favourable 1 --join absent.csv", "absent.csv: No such file"),
        ({"sex": "f,f,f,f,f,f,f,f"}, "--favourable 1", "a single group"),
        ({"id": "a,b,c,d,e,f,g,h"}, "--favourable 1 --join other.csv", "none of its ids"),
        ({"label": "0,1,0,0,1,1,1,0"}, "--favourable 1 --join other.csv", 'line 2 holds "0", but other.csv, line 2'),
    ],
)
def test_a_mistake_is_one_message_with_its_cause(columns, flags, message):
    write_wide("other.csv")
    write_wide(**columns)
    error = refusal(f"{WIDE} {flags}")
    assert message in error
    assert error.count("\n") == 1


def test_a_column_with_one_value_is_not_taken_for_another_columns_default():
    write("log.csv", sex="f,f,m,m", label="1,2,1,2", panel="1,1,1,1")
    audit = audited(f"{PANEL} --label label --positive 2 --favourable 1")
    assert [one(audit["rates"], group=None, metric=name)["value"] for name in ("tpr", "favourable_rate")] == [0, 1]


@pytest.mark.parametrize(("word", "cause"), [("error", "in neither class"), ("e42", 'that of "ann" is "0"')])
def test_a_decider_whose_negative_is_not_the_others_must_be_explained(word, cause):
    write_wide(panel=worded(DECIDERS["panel"], "1", word))
    assert cause in refusal(f"{WIDE} --favourable 1")
    for flag in ("--negative", "--non-decision"):
        assert audited(f"{WIDE} --favourable 1 --negative 0 {flag} {word}")["cases"] == 8


def test_rows_of_one_case_may_not_disagree_about_it():
    log = long_log()
    log.loc[8, "sex"] = "m"
    log.to_csv("log.csv", index=False)
    error = refusal("--decision answer --decider who --group sex --favourable 1")
    assert 'one case has "f" on line 2 and "m" on line 10' in error


def test_a_column_of_ids_is_refused_as_groups_and_as_deciders():
    write("log.csv", id=[f"c{row}" for row in range(600)], sex="f,m," * 299 + "f,m", panel=[1, 0] * 300)
    assert "600 groups, and the limit is 500" in refusal("--decision panel --group id --favourable 1")
    assert "600 deciders" in refusal(f"{PANEL} --decider id --favourable 1")
    write("log.csv", id=range(6000), panel=[1, 0] * 3000)
    assert "6,000 different values, and the limit" in refusal("--decision panel --group id --favourable 1")
    assert "where two classes are expected" in refusal("--decision id --group panel --favourable 1")


def test_without_out_nothing_is_written_and_names_stay_text():
    write_wide(sex="f,f,f,f," + ",".join(["[red]m\x1b]0;x\x07"] * 4))
    done = fairpanel(f"audit log.csv {WIDE} --favourable 1")
    assert done.status == 0
    assert r"[red]m\x1b]0;x\x07" in done.out
    assert "\x1b" not in done.out
    assert '"1" = positive (favourable); "0" = negative' in done.out
    assert [path.name for path in Path().iterdir()] == ["log.csv"]


def test_out_never_overwrites_the_log_or_a_strangers_files():
    Path("data").mkdir()
    write_wide("data/decisions.parquet")
    write_wide()
    assert "which it reads" in refusal(f"{WIDE} --favourable 1 --out data", "data/decisions.parquet")
    assert "would be lost" in refusal(f"{WIDE} --favourable 1 --out data")
    assert "this is a file" in refusal(f"{WIDE} --favourable 1 --out log.csv")


def test_the_command_and_the_function_write_a_report_without_the_heavy_libraries():
    write_wide(panel=WORDS["panel"], secret=["private"] * 8)
    flags = f"audit log.csv {WIDE} --positive approve --favourable approve --title Loans --out out --json".split()
    script = f"""
import sys, fairpanel, fairpanel.cli, pandas
fairpanel.audit(pandas.read_csv("log.csv"), decision="ann", group="sex", favourable=1).save("out")
sys.argv[1:] = {flags}
try:
    fairpanel.cli.main()
finally:
    heavy = {{"prefect", "dvc", "great_expectations", "torch", "transformers", "openai", "langchain_core"}}
    assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == Path("out/audit.json").read_text()
    assert list(pd.read_parquet("out/cases.parquet")) == ["case_id", "label", "sex"]
    assert json.loads(Path("out/run.json").read_text())["about"]["title"] == "Loans"
    assert "Approve" in Path("out/report.html").read_text()
