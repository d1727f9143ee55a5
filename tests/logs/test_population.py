import re
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import fairpanel
from fairpanel.datasets.source import CLUSTER, WEIGHT
from fairpanel.errors import InputError
from tests.support.logs import audited, refusal
from tests.support.logs import fairpanel as command

FLAGS = "--decision decision --group sex --favourable approve --resamples 200"


def make_log():
    """Women: 12 approved, 4 denied, 4 withdrawn. Men: 8, 10 and 2. Each applicant has two cases."""
    women = ["approve"] * 12 + ["deny"] * 4 + ["withdrawn"] * 4
    men = ["approve"] * 8 + ["deny"] * 10 + ["Withdrawn "] * 2
    return pd.DataFrame(
        {
            "id": [f"loan-{row}" for row in range(40)],
            "decision": women + men,
            "sex": ["f"] * 20 + ["m"] * 20,
            "product": ["auto", "home, first lien"] * 20,
            "share": [0.5, 2.0, 1.0, 3.0] * 10,
            "applicant": [f"person-{row // 2}" for row in range(40)],
        }
    )


def audit(log, **changed):
    usual = {"decision": "decision", "group": "sex", "favourable": "approve", "resamples": 200}
    return fairpanel.audit(log, **usual | {"exclude": {"decision": "withdrawn"}} | changed)


def cases_of(result):
    return result._evidence.cases


def test_an_excluded_decision_needs_no_declaring_and_is_counted_in_each_group():
    log = make_log()
    log.to_csv("log.csv", index=False)
    printed = audited(f"{FLAGS} --exclude decision=WITHDRAWN")
    by_hand = audit(log[log.decision.isin(["approve", "deny"])], exclude=None).to_dict()
    assert printed["rates"] == by_hand["rates"]
    assert printed["warnings"][0] == (
        '--exclude left out 6 of 40 cases, those whose "decision" is "WITHDRAWN" '
        '(by sex, 4 of 20 in "f", 2 of 20 in "m").'
    )


def test_each_filter_counts_only_what_the_ones_before_it_kept():
    make_log().to_csv("log.csv", index=False)
    printed = audited(f"""{FLAGS} --where 'product="home, first lien"' --exclude decision=withdrawn,lapsed""")
    where, exclude = printed["warnings"][:2]
    assert printed["cases"] == 17
    assert where.startswith("--where left out 20 of 40 cases")
    assert exclude.startswith("--exclude left out 3 of 40 cases")
    assert 'Did you mean "Withdrawn"?' in refusal(f"{FLAGS} --exclude decision=deny,withdrwn")


def test_a_group_that_a_filter_removes_whole_is_named():
    log = make_log()
    log.loc[log.decision == "withdrawn", "sex"] = "x"
    assert '4 in no audited group, which hold "x"' in audit(log).warnings[0]


def test_what_a_left_out_case_holds_is_no_error():
    log = make_log().assign(sex=[1, 2] * 19 + [9, 9], age=[30, 70] * 19 + ["?!", 20], decision=["approve", "deny"] * 20)
    log.loc[38:, "share"] = -1
    named = {"group": ["sex", "age"], "values": {"sex": {1: "man", 2: "woman"}}, "bands": {"age": 62}}
    result = audit(log, exclude=None, where={"sex": ["Man", np.int64(2)]}, weight="share", **named)
    assert len(cases_of(result)) == 38
    assert (
        '0 of 19 in "woman", 2 in no audited group, which hold "9"; by age, 1 of 20 in "under 62"' in result.warnings[0]
    )


@pytest.mark.parametrize(
    ("cells", "value", "kept"),
    [
        (["1.50", "1.5", "15", "2"], 1.5, 20),
        (["007", "7", "7.0", "8"], 7, 20),
        (["Yes", "TRUE", "y", "no"], True, 30),
        (["P", "F", "N", "n"], "N", 20),
    ],
)
def test_a_filter_matches_every_spelling_of_its_value_and_no_other(cells, value, kept):
    log = make_log().assign(code=cells * 10, decision=["approve", "deny"] * 20)
    assert len(cases_of(audit(log, exclude=None, where={"code": value}))) == kept


def test_a_long_log_loses_whole_cases_and_takes_its_columns_from_a_joined_table():
    log = make_log()
    panel = log[["id", "decision"]].assign(who="panel")
    ann = panel.assign(who="ann", decision="approve")
    people = log.drop(columns="decision").iloc[::-1]
    options = {"where": {"product": "auto"}, "weight": "share", "cluster": "applicant"}
    result = audit(pd.concat([ann, panel]), decider="who", members="ann", join=people, **options)
    wanted = log[log.decision.isin(["approve", "deny"]) & (log["product"] == "auto")]
    assert cases_of(result)[["case_id", WEIGHT, CLUSTER]].to_numpy().tolist() == (
        wanted[["id", "share", "applicant"]].to_numpy().tolist()
    )
    assert result._evidence.decisions.groupby("decider").size().to_dict() == {"ann": 17, "panel": 17}


def test_cases_have_a_weight_and_a_cluster_only_when_asked_and_weight_zero_is_counted():
    log = make_log()
    assert list(cases_of(audit(log))) == ["case_id", "label", "sex"]
    log.loc[[0, 1, 20], "share"] = 0
    result = audit(log, weight="share")
    assert len(cases_of(result)) == 31
    assert (cases_of(result)[WEIGHT] > 0).all()
    assert result.warnings[1] == (
        '--weight left out 3 of 40 cases, those whose "share" is 0 (by sex, 2 of 20 in "f", 1 of 20 in "m").'
    )


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([1, -2], {"weight": "x"}, 'column "x": 17 rows hold "-2" (first on position 1), and a weight cannot be'),
        ([1, None], {"weight": "x"}, 'column "x": 17 of 34 cases have no weight (first on position 1). Fill'),
        ([1, "heavy"], {"weight": "x"}, '"heavy" (first on position 1), which is not a number'),
        ([1, np.inf], {"weight": "x"}, "which is not a number"),
        ([0, 0], {"weight": "x"}, "every weight is 0"),
        (["a", "NULL"], {"cluster": "x"}, 'column "x": 17 of 34 cases have no cluster'),
        (["a", "a"], {"cluster": "x"}, "every case is in one cluster"),
        (["auto", "home"], {"where": {"x": "autos"}}, 'no row holds. Correct it or remove it. Did you mean "auto"?'),
        (["a", "b"], {"exclude": {"x": ["a", "b"]}}, '--exclude: no case is left once those whose "x" is one of'),
        (["a", "b"], {"where": {"x": []}}, "a filter needs values"),
        (["a", "b"], {"where": {"prodcut": "a"}}, 'there is no column "prodcut". Did you mean "product"?'),
    ],
)
def test_a_bad_weight_cluster_or_filter_is_refused_with_its_cause(cells, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        audit(make_log().assign(x=cells * 20), **options)


def test_a_redacted_pack_verifies_with_its_weights_and_without_any_name():
    make_log().to_csv("log.csv", index=False)
    options = "--exclude decision=withdrawn --exclude id=loan-3 --weight share --cluster applicant"
    assert command(f"audit log.csv {FLAGS} {options} --out audit").status == 0
    assert command("pack evidence.zip --from audit --redact").status == 0
    assert command("verify evidence.zip").status == 0
    with zipfile.ZipFile("evidence.zip") as pack:
        files = {name: pack.read(name) for name in pack.namelist()}
    whole, redacted = pd.read_parquet("audit/cases.parquet"), pd.read_parquet(BytesIO(files["cases.parquet"]))
    assert sorted(redacted.groupby(CLUSTER)[WEIGHT].sum()) == sorted(whole.groupby(CLUSTER)[WEIGHT].sum())
    assert redacted[CLUSTER].str.isdecimal().all()
    assert not [name for name, content in files.items() if re.search(rb"loan-\d|person-\d", content)]
    assert rb"whose \"decision\" is \"withdrawn\"" in files["audit.json"]
