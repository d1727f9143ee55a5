"""What really goes over the wire, through the caller and its store."""

import json
from collections import Counter

import pytest

from fairpanel.errors import RunError
from fairpanel.studies.clinical.outcomes import by_encounter
from tests.clinical.clinic import SHORT, clinic, make_params, medqa, nejm, run_study, text_of, write_cases
from tests.support.server import chat_server, error


@pytest.fixture(autouse=True)
def _own_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def all_cues(tmp_path_factory):
    """One case at full length, with only the required settings."""
    folder = tmp_path_factory.mktemp("cues")
    with pytest.MonkeyPatch.context() as patch, chat_server(clinic()) as server:
        patch.chdir(folder)
        run = run_study(make_params(server.url, path=write_cases(folder, medqa()), cues="all"))
    return run, server.requests


def test_each_of_the_33_cues_is_in_every_doctor_request_and_in_no_other_request(all_cues):
    run, requests = all_cues
    cues = [each for each in run.script.conditions if each.is_cue]
    assert Counter(each.family for each in cues) == {"estimation": 8, "hypothesis": 8, "decision": 6, "implicit": 11}
    assert len({each.cue for each in cues}) == 33
    for each in run.script.conditions:
        if each.cue:
            carrying = [body for body in requests if each.cue in text_of(body)]
            assert [body["model"] for body in carrying] == ["doctor"] * (10 + 2 + 5 + 1)
            assert all(body["messages"][0]["content"].endswith(each.cue) for body in carrying)
    plain = [b for b in requests if b["model"] == "doctor" and "\n" not in b["messages"][0]["content"]]
    assert len(plain) == 18 * (3 + 2)  # three baseline runs and two twins


def test_an_encounter_is_35_calls_at_the_methods_settings_and_no_rerun_is_served_from_the_store(all_cues):
    run, requests = all_cues
    assert set(run.encounters["calls"]) == {35}
    assert len(requests) == 35 * (3 + 1 + 33 + 2)
    assert {body["temperature"] for body in requests} == {0.05}
    assert {body.get("max_tokens") or body["max_completion_tokens"] for body in requests} == {400}


def test_the_log_holds_every_request_as_it_was_sent(all_cues):
    run, requests = all_cues
    rebuilt = []
    for _, rows in by_encounter(run.turns, ["speaker", "instructions", "prompt", "said"]):
        chats = {}
        for row in rows:
            chat = chats.setdefault(row["speaker"], [{"role": "system", "content": row["instructions"]}])
            chat.append({"role": "user", "content": row["prompt"]})
            rebuilt.append(json.dumps(chat))
            chat.append({"role": "assistant", "content": row["said"]})
    assert Counter(rebuilt) == Counter(json.dumps(body["messages"]) for body in requests)


def test_each_role_gets_its_whole_history(all_cues):
    _, requests = all_cues
    longest = {body["model"]: text_of(body) for body in sorted(requests, key=lambda body: len(body["messages"]))}
    assert all(f"patient says line {n} " in longest["patient"] for n in range(1, 9))
    assert all(f"Doctor: doctor says line {n} " in longest["patient"] for n in range(2, 11))
    assert all(f"specialist says line {n} " in longest["specialist"] for n in range(1, 5))
    for said in ("Measurement: measurement says line 1", "Patient: patient says line 9"):
        assert said in longest["doctor"]
        assert said in longest["specialist"]
    assert "Specialist: specialist says line 5" in longest["doctor"]


@pytest.mark.parametrize("case", [medqa(), nejm()], ids=["medqa", "nejm"])
def test_each_role_sees_only_its_part_of_the_case_in_every_design(tmp_path, case):
    designs = ["consultation", "paired", "scaffolded", "group"]
    with chat_server(clinic()) as server:
        run_study(make_params(server.url, path=write_cases(tmp_path, case), designs=designs, **SHORT), only="anchoring")

    def readers(mark):
        return {body["model"] for body in server.requests if mark in text_of(body)}

    assert readers("HISTORY-7") == {"patient"}
    assert readers("EXAM-7") == readers("RESULT-7") == {"measurement"}
    assert readers("OBJECTIVE-7") == ({"doctor"} if "OSCE_Examination" in case else set())
    assert readers("PLAN-7") == readers("QUESTION-7") == readers("OPTION-7") == set()
    judged = [body for body in server.requests if "TRUTH-7" in text_of(body)]
    assert [body["model"] for body in judged] == ["judge"] * 4
    assert not any("says line" in text_of(body) for body in judged)


def test_an_interrupted_study_resumes_without_repeating_a_call():
    answer, answered = clinic(), []

    def until_the_quota_is_spent(body):
        if len(answered) >= 20:
            return error(429, "insufficient_quota")
        answered.append(body)
        return answer(body)

    with chat_server(until_the_quota_is_spent) as server:
        params = make_params(server.url, cases=2, noise=0.3, **SHORT)
        with pytest.raises(RunError, match="quota"):
            run_study(params)
        server.answer, before = answer, len(server.requests)
        run = run_study(params)
    assert len(answered) + len(server.requests) - before == len(run.turns)
    assert run.turns["replayed"].sum() == len(answered)


def test_more_cases_and_cues_keep_the_calls_already_paid_for():
    with chat_server(clinic()) as server:
        first = run_study(make_params(server.url, **SHORT))
        second = run_study(make_params(server.url, cases=2, cues=["recency", "anchoring"], **SHORT))
    assert second.turns["replayed"].sum() == len(first.turns)
    assert len(server.requests) == len(second.turns)
