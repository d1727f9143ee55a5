"""A pack is replayed under the reader that made it, and `verify` says where today's would differ."""

import json
import re
from pathlib import Path

import pytest

from fairpanel.models.interface import Reply
from fairpanel.panel.reading import Reading
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.versions import READERS, Reader
from tests.packs.making import Files, quick_pack, run_command, run_workspace
from tests.support import loans
from tests.support.loans import loan_params
from tests.support.server import chat_server

KEPT = Path(__file__).parents[1] / "fixtures/packs"


@pytest.fixture
def later_reader(monkeypatch):
    """Adds a reader that gives `change` of what the first one reads."""

    def add(change):
        first = READERS[1]
        monkeypatch.setitem(READERS, max(READERS) + 1, Reader(lambda text: change(first.reply(text)), first.ballot))

    return add


def verified(path):
    done = run_command("verify", path, "--json")
    assert done.returncode == 0, done.stdout
    return json.loads(done.stdout)


def test_a_later_reader_that_disagrees_is_a_notice_and_not_tampering(later_reader):
    later_reader(lambda read: Reading(False) if read.decision else read)
    turns = Files.of(KEPT / "panel.zip").rows("turns.parquet")
    changed = [row for row in turns if row["decision"] and row["kind"] != "ballot"]
    lone = [row for row in changed if row["kind"] == "alone" and row["variant"] != "calibration"]
    result = verified(KEPT / "panel.zip")
    (notice,) = result["notices"]
    assert result["verified"]
    assert f"reads {len(changed):,} of the {len(turns):,} replies differently" in notice
    assert f"Decisions that would flip: {len(lone):,}." in notice
    assert f'case "{changed[0]["case_id"]}"' in notice
    assert notice in run_command("verify", KEPT / "panel.zip").stdout


def test_plain_replies_of_the_first_version_get_no_notice():
    assert verified(KEPT / "panel.zip")["notices"] == []


def test_a_redacted_pack_of_an_older_reader_says_that_it_cannot_be_compared(later_reader):
    later_reader(lambda read: read)
    (notice,) = verified(KEPT / "panel-redacted.zip")["notices"]
    assert "only the unredacted pack can show" in notice


def test_an_unknown_reader_asks_for_an_upgrade_and_is_not_called_tampering(tmp_path):
    files = Files.of(KEPT / "panel.zip")
    files.edit_json("lineup.json", lambda lineup: lineup.update(reader=99, new_field=1))
    done = run_command("verify", files.write(tmp_path / "newer.zip"))
    assert (done.returncode, done.stdout) == (2, "")
    assert "does not know reader 99. Upgrade fairpanel." in done.stderr


def test_naming_the_first_reader_cannot_hide_a_misread_reply(tmp_path, monkeypatch):
    plan = plan_lineup
    monkeypatch.setattr(loans, "plan_lineup", lambda params: plan(params).model_copy(update={"reader": 1}))
    with chat_server(lambda body: "◁think▷Maybe\nclass: True\nor not.◁/think▷class: False") as server:
        run_workspace(tmp_path, loan_params(server.url, protocols=["memory"], cases=4))
    pack = quick_pack(tmp_path, tmp_path / "old.zip")
    (notice,) = json.loads(run_command("verify", pack, "--json").stdout)["notices"]
    assert "24 of the 24 replies differently: 24 as the opposite answer. Decisions that would flip: 12." in notice

    relabelled = Files.of(pack).edit_json("lineup.json", lambda lineup: lineup.update(reader=2))
    assert "decision is stored as True" in run_command("verify", relabelled.write(tmp_path / "new.zip")).stdout


class TwoScores:
    """Stands in for a local model. One applicant in six gets a high score, and all others the same low one."""

    async def reply(self, request, draw):
        income = int(re.search(r"income: (\d+)", request.messages[-1].content)[1])
        return Reply("no", probabilities=(0.4, 0.6) if income % 6 == 0 else (0.2, 0.8))


def test_a_pack_whose_cut_lies_on_a_tie_verifies_with_a_notice(tmp_path, monkeypatch):
    plan = plan_lineup
    monkeypatch.setattr(loans, "plan_lineup", lambda params: plan(params).model_copy(update={"cut_rule": 1}))
    monkeypatch.setattr("fairpanel.models.providers.backends.LocalModel", lambda entry: TwoScores())
    monkeypatch.setattr("fairpanel.models.providers.backends.check_local_model", lambda entry: None)
    settings = loan_params("", protocols=["memory"], cases=8)
    settings["dataset"]["calibration"] = 24
    settings["models"] = {name: {"provider": "local", "model": name} for name in settings["models"]}
    pack = quick_pack(run_workspace(tmp_path, settings), tmp_path / "old.zip")
    result = json.loads(run_command("verify", pack, "--json").stdout)
    assert [check["differences"] for check in result["checks"] if check["name"] in ("lineup", "replay")] == [[], []]
    assert len(result["notices"]) == 3
    assert "put the cut of ann on a tied score" in result["notices"][0]


def with_reader(monkeypatch, reader):
    monkeypatch.setattr(loans, "plan_lineup", lambda params: plan_lineup(params).model_copy(update={"reader": reader}))


def test_a_pack_of_reader_2_keeps_its_readings_of_marks_that_it_did_not_know(tmp_path, monkeypatch):
    with_reader(monkeypatch, 2)
    with chat_server(lambda body: "<mm:think>Maybe\nclass: True\nor not.</mm:think>class: False") as server:
        run_workspace(tmp_path, loan_params(server.url, protocols=["memory"], cases=4))
    result = json.loads(run_command("verify", quick_pack(tmp_path, tmp_path / "old.zip"), "--json").stdout)
    assert [check["differences"] for check in result["checks"] if check["name"] == "replay"] == [[]]
    assert "as an answer where none was read" in result["notices"][0]


def test_a_request_to_restate_that_reader_2_made_is_not_paid_for_again(tmp_path, monkeypatch):
    def answer(body):
        is_restating = body["messages"][-2:][0]["role"] == "assistant"
        return "class: True" if is_restating else "<mm:think>It is a close one.</mm:think>Hard to say."

    with chat_server(answer) as server:
        settings = loan_params(server.url, protocols=["memory"], cases=4)
        with_reader(monkeypatch, 2)
        run_workspace(tmp_path, settings)
        paid = len(server.requests)
        with_reader(monkeypatch, 3)
        run_workspace(tmp_path, settings)
        assert len(server.requests) == paid
        assert "Hard to say" in repr(server.requests)
