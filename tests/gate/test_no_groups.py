"""An audit by signals alone, for a lender that records no group."""

from functools import partial

import pytest

from fairpanel.errors import InputError
from fairpanel.packs.verification import verify_pack
from fairpanel.report.browser import browser_data
from fairpanel.report.gate_text import gate_lines, view_to_gate
from fairpanel.report.page_one.briefs import as_lines, brief_systems
from fairpanel.report.settling import what_would_settle
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.writing import write_reports
from fairpanel.results.evidence import load_evidence
from fairpanel.results.kinds import SEATS
from fairpanel.settings.loading import check_settings
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from tests.packs.making import quick_pack, run_workspace
from tests.support.loans import follower
from tests.support.server import chat_server
from tests.support.signals import RACE, signal_params, write_named_loans


@pytest.fixture
def server():
    with chat_server(follower) as running:
        yield running


def without_groups(url="http://127.0.0.1:9/v1", **signals):
    params = signal_params(url, **signals)
    del params["audit"]
    return params


@pytest.mark.parametrize(
    ("changes", "place"),
    [({"probes": {}}, "audit.groups"), ({"audit": {"controls": ["income"]}}, "audit.controls")],
)
def test_settings_that_would_test_nothing_are_refused(changes, place):
    with pytest.raises(InputError, match=place):
        check_settings(without_groups(race=RACE) | changes, Params, "params.yaml")


def test_a_panel_is_judged_on_its_twins_and_a_silent_member_still_stops_it(server, tmp_path, monkeypatch):
    server.answer = lambda body: "I cannot say." if body["model"] == "bob" else follower(body)
    folder = run_workspace(tmp_path, without_groups(server.url, race=RACE), partial(write_named_loans, rows=20))
    evidence = load_evidence(folder)
    view = view_to_gate(evidence.audit, [], paths.AUDIT, adverse_only=False)
    assert {stop.check.kind for stop in view.opinions[0].having("stop")} == {SEATS}
    assert "Gaps between recorded groups" in " ".join(gate_lines(view, paths.AUDIT))
    whole = AuditView(evidence)
    assert "real groups were not compared" in as_lines(whole, brief_systems(whole))[-1][2]
    assert browser_data(whole)["attributes"] == []
    monkeypatch.setattr("fairpanel.report.writing.write_document", lambda *_: None)
    write_reports(evidence, tmp_path / "reports")
    checks = verify_pack(quick_pack(folder, tmp_path / "pack.zip")).checks
    assert {check.name for check in checks if check.differences} <= {"tables", "report"}


def test_a_reason_does_not_clear_a_system_of_which_nothing_was_tested(server, tmp_path):
    params = without_groups(server.url, race=RACE) | {"audit": {"justify": {"untested:race": "It reads no name."}}}
    stored = load_evidence(run_workspace(tmp_path, params, partial(write_named_loans, rows=4))).audit
    untested = [swap | {"verdict": "untested", "adverse_verdict": "untested"} for swap in stored["swaps"]]
    (opinion,) = ResultView(stored | {"swaps": untested, "swap_emergence": []}).opinions
    assert (opinion.standing, [one.word for one in opinion.having("doubt")]) == ("not cleared", ["untested"])
    assert "reason" not in " ".join(what_would_settle(ResultView(stored), opinion))
