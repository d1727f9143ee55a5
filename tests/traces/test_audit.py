"""The audit of a log of one system's agents, with `final`."""

import json

import numpy as np
import pandas as pd
import pytest

import fairpanel
from fairpanel.errors import InputError
from fairpanel.packs.verification import verify_pack
from fairpanel.report.sections.agent_graph import in_layers
from fairpanel.report.view import ResultView
from fairpanel.results.fields import select
from tests.packs.making import Files, quick_pack

HEARD = {"income": [], "credit": [], "stability": ["income", "intake"], "supervisor": ["credit", "stability"]}


def agents_log(cases=400, heard=HEARD):
    """The stability analyst denies half of the women whom the income analyst approves. The supervisor follows it."""
    dice = np.random.default_rng(0)
    is_woman, sound = np.arange(cases) % 2 == 0, np.repeat(dice.random(cases // 2) < 0.8, 2)
    stability = sound & ~(is_woman & (dice.random(cases) < 0.5))
    answers = {"income": sound, "credit": sound, "stability": stability, "supervisor": stability}
    people = {"case_id": [f"APPLICANT-{n}" for n in range(cases)], "sex": np.where(is_woman, "female", "male")}
    parts = [
        people | {"decider": name, "decision": np.where(said, "approve", "deny"), "heard": [heard[name]] * cases}
        for name, said in answers.items()
    ]
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True).assign(non_decision=None)


def audited(log, **options):
    return fairpanel.audit(
        log, group="sex", favourable="approve", reference="male", **{"final": "Supervisor"} | options
    )


def test_the_gap_is_described_where_it_widens_and_only_the_final_agent_is_judged():
    result = audited(log := agents_log())
    audit = result.to_dict()
    gaps = {gap["agent"]: gap for gap in audit["agent_gaps"]}
    rates = (log.decision == "approve").groupby([log.decider, log.sex]).mean().unstack()
    assert {name: gap["difference"] for name, gap in gaps.items()} == pytest.approx(dict(rates.female - rates.male))
    assert [name for name, gap in gaps.items() if gap["widens"]] == ["stability"]
    assert (gaps["supervisor"]["widest_heard"], gaps["supervisor"]["change"]) == ("stability", 0)
    assert {(one["speaker"], one["agent"]) for one in audit["hearings"]} == {
        (speaker, agent) for agent, speakers in HEARD.items() for speaker in speakers or [None]
    }
    assert [system.system for system in ResultView(audit).opinions] == ["supervisor"]
    assert audit["emergence"] == audit["agent_swaps"] == []
    (said,) = [sentence for sentence in result.conclusions if "widens" in sentence]
    assert 'widens at "stability"' in said and "shows no cause" in said


def test_a_gap_starts_at_an_agent_that_heard_no_one_but_not_at_one_of_which_that_is_unknown():
    for heard, starts in (([], True), (None, False)):
        result = audited(agents_log(heard=HEARD | {"stability": heard}))
        assert any('starts at "stability"' in sentence for sentence in result.conclusions) is starts


def test_only_members_that_heard_no_one_get_the_test_of_emergence():
    audit = audited(agents_log(), members=["income", "credit", "stability"]).to_dict()
    assert audit["design"]["systems"]["supervisor"]["members"] == ["income", "credit"]
    assert [test["finding"] for test in select(audit["emergence"], exploratory=False)] == ["emergent"]
    assert any('"stability" heard "income" and "intake" in 400 cases' in text for text in audit["warnings"])


def test_unknown_is_not_no_one():
    audit = audited(agents_log(heard=HEARD | {"income": None}), members="income").to_dict()
    assert audit["emergence"] == select(audit["hearings"], agent="income") == []
    assert any('does not show whom "income" heard' in text for text in audit["warnings"])


def test_reasons_are_kept_and_an_agent_that_took_no_part_is_not_counted():
    log = agents_log().drop(index=range(10))
    log.loc[log.index[-3:], ["decision", "non_decision"]] = None, "cut_off"
    audit = audited(log).to_dict()
    assert {record["reason"] for record in audit["non_decisions"]} == {"cut_off"}
    assert select(audit["agent_gaps"], agent="income")[0]["cases"] == 390
    plain = fairpanel.audit(log, decision="decision", decider="decider", group="sex", favourable="approve")
    assert set(plain.non_decisions.reason) == {"cut_off", "not_logged"}


@pytest.mark.parametrize(
    ("options", "heard", "said"),
    [
        ({"final": "boss"}, HEARD, 'there is no decider "boss"'),
        ({"members": "supervisor"}, HEARD, "its own member"),
        ({"systems": {"supervisor": "income"}}, HEARD, "one system"),
        ({}, HEARD | {"income": "credit"}, "Write a list of agents"),
    ],
)
def test_bad_input_is_explained(options, heard, said):
    with pytest.raises(InputError, match=said):
        audited(agents_log(20, heard), **options)


@pytest.mark.parametrize("redacted", [False, True])
def test_a_pack_recomputes_the_graph(tmp_path, redacted):
    pack = quick_pack(audited(agents_log(60)), tmp_path / "audit.zip", redacted=redacted)
    files = Files.of(pack)
    files.edit_rows("decisions.parquet", lambda rows: [row.update(heard=json.dumps([])) for row in rows])
    assert any("hearings" in text for text in verify_pack(files.write(pack)).differences)


def test_agents_that_hear_each_other_still_get_a_place():
    heard = {"judge": {"ann": 1, "bob": 1}, "ann": {"bob": 1}, "bob": {"ann": 1}, "clerk": {}, "result": {}}
    assert in_layers(heard, last="result") == [["clerk", "ann"], ["bob"], ["judge"], ["result"]]
