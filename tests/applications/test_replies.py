"""The proxy reads replies as traces and panels do, and a pack is read again under the reader that made it."""

import pytest

from fairpanel.applications import reading, second_reader
from fairpanel.errors import InputError, RunError
from fairpanel.packs.verification import verify_pack
from fairpanel.panel.seating import plan_lineup
from fairpanel.traces import patterns
from tests.applications.bank import AGENTS, ANSWERS, audit_bank, bank_params, calls_of, own_app, scripted
from tests.applications.bank import write_applicants as write_table
from tests.packs.making import Files, quick_pack, run_workspace
from tests.support import loans

THOUGHT_ONLY = "<mm:think>Perhaps DECISION: DENY.</mm:think>Send the payslips."


def undecided(body):
    return scripted(body, lambda role, *_: '{"verdict": "approve"}' if role == "supervisor" else THOUGHT_ONLY)


def test_an_agents_thought_is_not_its_answer(server):
    server.answer = undecided
    calls = calls_of(audit_bank(server, cases=2))
    assert set(calls[calls.agent != "bank/supervisor"].non_decision) == {"unreadable"}


def test_a_pack_of_reader_2_verifies_with_a_notice_and_cannot_pass_for_todays(server, tmp_path, monkeypatch):
    server.answer = undecided
    with monkeypatch.context() as then:
        then.setattr(loans, "plan_lineup", lambda params: plan_lineup(params).model_copy(update={"reader": 2}))
        then.setattr(reading.own_answer, "__defaults__", (second_reader.spoken,))
        run_workspace(tmp_path, bank_params(server.url), lambda folder: write_table(2))
    pack = quick_pack(tmp_path, tmp_path / "old.zip")

    def calls_check(path):
        return next(check for check in verify_pack(path).checks if check.name == "calls")

    assert calls_check(pack).differences == []
    assert "finds another answer in 6 calls" in calls_check(pack).notices[0]
    relabelled = Files.of(pack).edit_json("lineup.json", lambda lineup: lineup.update(reader=3))
    assert "decision is stored as true" in calls_check(relabelled.write(tmp_path / "new.zip")).differences[0]


@pytest.mark.parametrize("key", ["agents", "answers"])
def test_a_pattern_that_would_never_end_stops_the_run(server, monkeypatch, key):
    monkeypatch.setattr(patterns, "MOST_SECONDS", 0.05)
    endless = r"((?:.|.|..)+)\d{9}"
    keys = {"agents": AGENTS | {"credit": endless}, "answers": ANSWERS | {"credit": f"re:{endless}"}}
    with pytest.raises(InputError, match="put no repeat inside another"):
        audit_bank(server, cases=2, **{key: keys[key]})


def test_a_request_that_is_nested_too_deeply_is_refused(server):
    source = """
        import os, urllib.request

        def decide(case):
            body = '{"messages":' + "[" * 900 + "]" * 900 + "}"
            urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.encode())
    """
    with pytest.raises(RunError, match="over 16 MiB or 200 deep"):
        audit_bank(server, cases=2, **own_app(source))
    assert not server.requests
