"""The gate, page one, the conclusions, metrics.json, the Word file and compare tell of the same rulings."""

import json
from collections import defaultdict

import pytest

from fairpanel.packs.contents import open_pack
from fairpanel.report.committee import committee_paper
from fairpanel.report.conclusions import conclusions
from fairpanel.report.page_one.briefs import brief_systems
from fairpanel.report.privacy.withholding import as_reported
from fairpanel.report.rulings import ground
from fairpanel.report.topics import TOPICS
from fairpanel.report.view import AuditView
from fairpanel.results.fields import select
from fairpanel.results.kinds import KINDS
from fairpanel.results.metrics import metrics
from fairpanel.results.records import LISTS
from tests.packs.making import quick_pack, run_command
from tests.support.kept import FIXTURES, unpack_workspace

PACKS = FIXTURES / "packs" / "2f2fa61"
STANDING_BY_STATUS = {0: "cleared", 3: "stopped", 4: "not cleared"}


def evidence_of(name):
    return open_pack(PACKS / f"{name}.zip", 100).evidence()


def test_every_kind_of_check_is_a_stored_list_and_has_one_topic():
    assert sorted(kind.source for topic in TOPICS for kind in topic.kinds) == sorted(kind.source for kind in KINDS)
    assert {kind.source for kind in KINDS} <= LISTS.keys()


@pytest.mark.parametrize("name", ["amounts", "application", "application-mended", "looks", "seats", "review-moved"])
def test_every_output_gives_the_same_opinions(name, tmp_path):
    evidence = evidence_of(name)
    view, path = AuditView(evidence), tmp_path / "audit.json"
    path.write_text(json.dumps(evidence.audit))
    briefs = brief_systems(view)
    compared = json.loads(run_command("compare", *[PACKS / f"{name}.zip"] * 2, "--json").stdout)["opinions"]
    tracked, opinions = metrics(evidence.audit)["gate"], {row["decider"]: row["new"] for row in compared}
    for brief in briefs:
        standing = STANDING_BY_STATUS[run_command("gate", path, "--system", brief.system).returncode]
        assert (brief.title, tracked[brief.system]["opinion"]) == (f"“{brief.system}” is {standing}", standing)
        assert opinions[brief.system] == standing
    assert conclusions(evidence.audit)[0].startswith(briefs[0].title)
    titles = [finding.title for finding in committee_paper(view, briefs, defaultdict(str)).findings]
    for stop in briefs[0].opinion.having("stop"):
        assert f"“{briefs[0].system}”: {ground(stop)}" in titles


def test_an_emergent_amount_is_emergent_bias_in_the_conclusions_and_in_the_metrics():
    audit = evidence_of("amounts").audit
    assert {test["finding"] for test in audit["emergence"]} == {"absent"}
    assert conclusions(audit)[1].startswith('Emergent bias was found: "panel"')
    assert metrics(audit)["emergence"]["emergent"] == 1


def test_packs_of_an_application_that_gives_amounts_can_be_compared(tmp_path):
    workspace = unpack_workspace(FIXTURES / "workspaces/2f2fa61/application.zip", tmp_path / "loans")
    pack = quick_pack(workspace.path, tmp_path / "loans.zip")
    done = run_command("compare", pack, pack, "--json")
    assert (done.returncode, json.loads(done.stdout)["verdicts"]) == (0, [])


def test_a_decider_that_gave_none_of_an_amount_has_nothing_to_withhold():
    evidence = evidence_of("review")
    before, after = (select(one.audit["amounts"], decider="silent") for one in (evidence, as_reported(evidence)))
    assert before and after == before
