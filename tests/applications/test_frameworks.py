"""Real frameworks, unchanged, behind the proxy."""

import json

import pytest

from tests.applications.bank import audit_bank, calls_of, denied


@pytest.mark.parametrize(
    ("application", "path", "heard_by_stability"),
    [
        ({"model": "with_langgraph:decide"}, "/v1/chat/completions", ["bank/income"]),
        ({"model": "with_agents_sdk:decide"}, "/v1/responses", []),
    ],
    ids=["langgraph", "openai-agents"],
)
def test_streams_and_tools_are_recorded_paid_for_once_and_swapped(server, application, path, heard_by_stability):
    run = audit_bank(server, cases=2, by_agent=True, **application)
    assert set(server.paths) == {path}
    assert denied(run) == denied(run, "rerun") == ["L-0"]
    assert denied(run, "swap:sex") == denied(run, "agent_swap:stability:sex") == ["L-1"]
    for agent in ("income", "credit", "supervisor"):
        assert denied(run, f"agent_swap:{agent}:sex") == denied(run, "agent_control:*") == ["L-0"]

    calls = calls_of(run).query("case_id == 'L-0'").set_index("turn")
    assert calls.agent.value_counts()["bank/credit"] == 2
    assert "0.18" in calls.request[calls.agent == "bank/credit"].iloc[-1]
    final = calls[calls.final].set_index("agent")
    assert final.decision.to_dict() == {
        "bank/income": False,
        "bank/credit": False,
        "bank/stability": True,
        "bank/supervisor": True,
    }
    assert list(calls.agent[final.heard["bank/stability"]]) == heard_by_stability
    assert sorted(calls.agent[final.heard["bank/supervisor"]]) == ["bank/credit", "bank/income", "bank/stability"]
    assert json.loads(run.turns.result[0])["verdict"] in ("approve", "deny")

    paid = len(server.requests)
    assert paid == run.turns.key.nunique()
    again = audit_bank(server, cases=2, top={"calls": {"offline": True}}, **application)
    assert (len(server.requests), denied(again), calls_of(again).replayed.all()) == (paid, ["L-0"], True)
