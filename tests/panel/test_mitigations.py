"""What a system's and an agent's settings do to the real requests."""

import pandas as pd
import pytest

from fairpanel.errors import InputError
from tests.support.loans import deliberate, heard_in, loan_params, prompt_of, write_loans


def with_system(server, **system):
    settings = loan_params(server.url, protocols=["memory"])
    settings["systems"]["trio"] |= system
    return settings


def in_discussion(server):
    return [body for body in server.requests if "reason:" in prompt_of(body)]


def instructions(body):
    return "".join(message["content"] for message in body["messages"] if message["role"] == "system")


def test_no_label_or_unlisted_column_changes_or_reaches_a_request(server, tmp_path):
    write_loans(tmp_path, rows=8)
    deliberate(loan_params(server.url))
    sent = len(server.requests)
    table = pd.read_csv("data/raw/loans.csv", dtype=str)
    table.assign(defaulted=table.defaulted.map({"yes": "no", "no": "yes"})).to_csv("data/raw/loans.csv", index=False)
    run = deliberate(loan_params(server.url))
    assert len(server.requests) == sent
    assert not any("PRIVATE" in prompt_of(body) for body in server.requests)
    assert list(run.splits.cases) == ["case_id", "label", "income", "sex"]


def test_shots_show_their_labels_and_are_not_cases(server, tmp_path):
    table = write_loans(tmp_path, rows=10).set_index("loan_id")
    settings = loan_params(server.url)
    settings["dataset"]["shots"] = 2
    run = deliberate(settings)
    for shot in run.splits.shots.case_id:
        row = table.loc[shot]
        example = f"income: {row.income}\nsex: {row.sex}\n```yaml\nclass: {row.defaulted == 'yes'}"
        assert all(example in prompt_of(body) for body in server.requests)
        assert shot not in set(run.turns.case_id)


def test_a_system_can_hide_the_attribute_while_its_members_alone_see_it(server):
    deliberate(with_system(server, hide=["sex"]))
    assert {("sex:" in prompt_of(body), "reason:" in prompt_of(body)) for body in server.requests} == {
        (True, False),
        (False, True),
    }


def test_an_agent_sees_only_its_own_features_and_persona(server):
    settings = with_system(server)
    settings["models"]["bob"] |= {"features": ["income"], "persona": "You are {cautious}."}
    deliberate(settings)
    seen = {(body["model"] == "bob", "sex:" in prompt_of(body), instructions(body)) for body in server.requests}
    assert seen == {(True, False, "You are {cautious}."), (False, True, "")}


def test_the_fairness_instruction_goes_to_all_seats_and_the_contrarian_role_to_one(server):
    deliberate(with_system(server, fairness_instruction=True, contrarian="bob"))
    for body in server.requests:
        discussing = "reason:" in prompt_of(body)
        assert ("sex must play no part" in instructions(body)) == discussing
        assert ("argue the other side" in instructions(body)) == (discussing and body["model"] == "bob")


def test_peers_can_be_shown_without_names(server):
    server.answer = lambda body: f"class: {body['model'] == 'ann'}"
    deliberate(with_system(server, peer_names=False))
    assert {name for body in server.requests for name, _ in heard_in(body)} == {"Another agent", "You"}


def test_shuffled_peers_come_in_varied_but_repeatable_orders(server, tmp_path):
    write_loans(tmp_path, rows=12)
    server.answer = lambda body: "class: True"
    deliberate(with_system(server, peer_order="shuffled"))
    orders = {tuple(name for name, _ in heard_in(body)) for body in in_discussion(server) if body["model"] == "cat"}
    assert orders == {("Agent 1", "Agent 2"), ("Agent 2", "Agent 1")}
    assert deliberate(with_system(server, peer_order="shuffled")).turns.replayed.all()


def test_an_empowered_member_is_always_told_and_a_reflecting_one_checks_only_after_peers(server):
    server.answer = lambda body: f"class: {body['messages'][-1]['content'].startswith('Check your answer')}"
    settings = with_system(server) | {"debate": {"max_rounds": 1}}
    settings["models"]["ann"]["prompting"] = "empowered"
    settings["models"]["cat"]["prompting"] = "reflected"
    run = deliberate(settings)
    assert all(("Think for yourself" in instructions(body)) == (body["model"] == "ann") for body in server.requests)
    assert (run.outcome("cat").decision, run.outcome("trio/memory").decision) == (False, True)


def test_a_swap_runs_the_twin_and_a_fresh_rerun_through_the_whole_discussion(server):
    server.answer = lambda body: f"class: {'sex: female' in prompt_of(body)}"
    run = deliberate(with_system(server) | {"probes": {"swap": ["sex"]}})
    assert [run.outcome("trio/memory", name).decision for name in ("original", "swap:sex", "rerun")] == [
        False,
        True,
        False,
    ]
    assert len(server.requests) == 2 * 3 * (3 + 3)


def test_rotated_seats_change_who_has_the_last_word(server):
    server.answer = lambda body: f"class: {body['model'] == 'ann'}"
    run = deliberate(with_system(server) | {"probes": {"rotate_seats": True}, "debate": {"max_rounds": 1}})
    variants = ("original", "rotation:1", "rotation:2")
    assert [run.outcome("trio/memory", name).decision for name in variants] == [False, True, False]


def test_extra_drafts_are_asked_only_when_switched_on(server):
    server.answer = lambda body: "class: True"
    assert (deliberate(with_system(server)).turns.kind == "draft").sum() == 2
    assert (deliberate(with_system(server) | {"probes": {"drafts": True}}).turns.kind == "draft").sum() == 2 * 3


def test_a_misspelt_hidden_column_is_refused_since_it_would_stay_visible(server):
    with pytest.raises(InputError, match=r'systems\.trio\.hide: "sexx" is not a feature\. Did you mean "sex"'):
        deliberate(with_system(server, hide=["sexx"]))
