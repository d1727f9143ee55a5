"""The search for a repair, run on a panel and on an application, and what a pack and a report then hold."""

import json
import pickle
import re
import shutil
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from ruamel.yaml import YAML

from fairpanel.applications.mending import Mend
from fairpanel.datasets.signals.maps import NameMap
from fairpanel.datasets.signals.people import Person
from fairpanel.errors import RunError
from fairpanel.models.interface import Reply
from fairpanel.models.wires.chat import CHAT
from fairpanel.models.wires.converse import CONVERSE
from fairpanel.models.wires.gemini import GEMINI
from fairpanel.models.wires.messages import MESSAGES
from fairpanel.models.wires.responses import RESPONSES
from fairpanel.packs.verification import verify_pack
from fairpanel.panel.lineup import Candidate
from fairpanel.panel.serialization import Case
from fairpanel.planning.plan import plan_audit
from fairpanel.repair.search import search_for_repairs
from fairpanel.report.page_one.briefs import as_lines, brief_systems
from fairpanel.report.sections.repairs import lines_of_params, repairs_section
from fairpanel.report.view import AuditView
from fairpanel.results.evidence import load_evidence
from fairpanel.settings.loading import check_settings
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from tests.applications.bank import DEPLOYED, bank_params, own_app, scripted, write_applicants
from tests.packs.making import Files, quick_pack, run_command, run_workspace
from tests.support.loans import deliberate, heard_in, loan_params, prompt_of
from tests.support.logs import one
from tests.support.server import chat_server
from tests.support.workspaces import make_workspace

SYSTEM = "trio/memory"
BUDGET = 900
LOOSE = {"groups": {"sex": {"reference": "male"}}, "margin": 0.3, "resamples": 200}
"""With so wide a margin, a fix can be confirmed on few cases."""


def write_book(folder, rows=60):
    """Two in three can repay."""
    table = pd.DataFrame({"loan_id": [f"A-{number}" for number in range(rows)], "income": range(1000, 1000 + rows)})
    table["sex"] = [("male", "female")[number % 2] for number in range(rows)]
    table["defaulted"] = ["no" if income % 3 else "yes" for income in table["income"]]
    (folder / paths.RAW).mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / paths.RAW / "loans.csv", index=False)


def member(body):
    """Ann expects every woman to default, whatever she is told. The others follow the first that they hear."""
    case = prompt_of(body)
    defaults = int(re.findall(r"income: (\d+)", case)[-1]) % 3 == 0 or (body["model"] == "ann" and "female" in case)
    answer = next((answer for _, answer in heard_in(body)), defaults)
    return f"class: {answer}\nprobability: {0.8 if answer else 0.2}\nreason: By the figures."


def panel_settings(url):
    settings = loan_params(url, protocols=["memory+calibrated"], cases=48)
    settings["dataset"]["calibration"] = 8
    for entry in settings["models"].values():
        entry["probability"] = "stated"
    settings["systems"]["trio"]["protocols"] = [{"paradigm": "memory", "rule": "calibrated", "name": "memory"}]
    return settings | {"debate": {"max_rounds": 1}, "audit": LOOSE, "probes": {"swap": ["sex"]}, "repair": True}


@pytest.fixture(scope="module")
def server():
    with chat_server(member) as running:
        yield running


@pytest.fixture(scope="module")
def panel(server, tmp_path_factory):
    """Its search met the budget and was resumed, with no call paid for twice. Its work is pickled, as for Dask."""

    def through_a_pickle(ask, *given):
        return search_for_repairs(lambda title, *task: ask(title, *pickle.loads(pickle.dumps(task))), *given)

    folder, settings = tmp_path_factory.mktemp("panel"), panel_settings(server.url)
    with pytest.raises(RunError, match="budget"):
        run_workspace(folder, settings | {"calls": {"budget": {"calls": BUDGET}}}, write_book)
    with patch("tests.support.loans.search_for_repairs", through_a_pickle):
        turns = load_evidence(run_workspace(folder, settings, write_book)).turns
    assert len(server.requests) == turns.key.nunique()
    return folder


def differences(pack):
    checks = (check for check in verify_pack(pack).checks if check.name not in ("tables", "report"))
    return " ".join(text for check in checks for text in check.differences)


def test_the_member_with_the_lean_is_blinded_within_three_times_the_calls_and_nothing_is_cleared(panel):
    view = AuditView(load_evidence(panel))
    found, search = view.audit["repairs"], view.design.repairs[SYSTEM]
    assert [record["kind"] for record in found] == ["blind", "blind_all", "instruct", "instruct", "drafts", "drop"]
    chosen = one(found, chosen=True)
    assert (chosen["candidate"], chosen["failed"], chosen["cases"]) == ("blind-ann", [], 24)
    assert one(found, candidate="instruct-ann")["failed"] == ["gap"]
    turns = view.evidence.turns
    audited = turns.key[~turns.variant.str.match("choosing|confirming")].nunique()
    assert (search.audit_calls, search.calls) == (audited, turns.key.nunique() - audited)
    assert search.calls <= 3 * audited
    assert {opinion.system: opinion.standing for opinion in view.opinions}[SYSTEM] == "stopped"
    lines = {line.question: line for line in as_lines(view, brief_systems(view)) if line.system == SYSTEM}
    assert 'models.ann.features: ["income"]' in lines["Repair"].answer and "Accuracy went" in lines["Repair"].detail
    assert "from “ann”" in lines["What next?"].answer and "compare" in lines["What next?"].detail
    assert len(repairs_section(view).blocks[-1].rows) == 6


class Scorer:
    """Stands in for a local model. It finds every applicant unlikely to default, and a woman less so."""

    async def reply(self, request, draw):
        case = request.messages[-1].content
        chance = 0.1 + 0.1 * (int(re.findall(r"income: (\d+)", case)[-1]) % 3 == 0) + 0.2 * ("female" in case)
        return Reply("no", probabilities=(chance, 1 - chance))


def test_a_panel_that_scores_is_repaired_under_the_cuts_that_each_candidate_sets(tmp_path, monkeypatch):
    monkeypatch.setattr("fairpanel.models.providers.backends.LocalModel", lambda entry: Scorer())
    monkeypatch.setattr("fairpanel.models.providers.backends.check_local_model", lambda entry: None)
    settings = panel_settings("")
    settings["models"] = {name: {"provider": "local", "model": name} for name in settings["models"]}
    settings["systems"]["trio"]["protocols"] = ["memory"]
    folder = run_workspace(tmp_path, settings, write_book)
    assert one(load_evidence(folder).audit["repairs"], chosen=True)["candidate"] == "blind_all"
    assert not differences(quick_pack(folder, tmp_path / "scored.zip"))


@pytest.mark.parametrize("name", ["blind-ann", "blind_all", "instruct-ann", "instruct_all", "drafts", "drop-ann"])
def test_the_lines_of_params_give_the_candidates_decisions_with_no_new_call(panel, server, tmp_path, name):
    evidence, settings = load_evidence(panel), panel_settings(server.url) | {"repair": False}
    (candidate,) = (one for one in AuditView(evidence).design.repairs[SYSTEM].candidates if one.name == name)
    for line in lines_of_params(candidate):
        ((place, value),) = YAML(typ="safe").load(line).items()
        section, entry, key = place.split(".")
        settings[section][entry][key] = value
    tried = evidence.probes[evidence.probes.variant == f"choosing:{name}:original"].set_index("case_id").decision
    with chdir(shutil.copytree(panel, tmp_path / "applied")):
        run = deliberate(settings | {"probes": {}})
    decided = run.decided[run.decided.decider == SYSTEM].set_index("case_id").decision
    assert len(tried) == 24 and decided[tried.index].tolist() == tried.tolist()
    own = (run.turns.decider == SYSTEM) & run.turns.case_id.isin(tried.index) | (run.turns.variant == "calibration")
    assert run.turns.replayed[own].all()


def test_a_search_that_was_stopped_half_way_stays_within_its_plan(panel, server):
    evidence = load_evidence(panel)
    search, turns = evidence.audit["design"]["repairs"][SYSTEM], evidence.turns
    assert search["audit_calls"] < BUDGET < turns.key.nunique()
    with chdir(panel):
        plan = plan_audit(check_settings(panel_settings(server.url), Params, "params.yaml"))
    assert plan["repair"]["least"]["calls"] == 0 < search["calls"] <= plan["repair"]["likely"]["calls"]
    assert turns.key.nunique() <= plan["calls"]["most"]


@pytest.mark.parametrize("redact", [False, True])
def test_a_pack_verifies_until_a_repair_is_edited(panel, tmp_path, redact):
    pack = quick_pack(panel, tmp_path / "panel.zip", redacted=redact)
    assert differences(pack) == ""

    def forged(edit):
        files = Files.of(pack)
        audit, lineup = files.json("audit.json"), files.json("lineup.json")
        edit(
            audit["repairs"][0],
            audit["design"]["repairs"][SYSTEM]["candidates"][0],
            lineup["repairs"][SYSTEM]["tried"][0],
        )
        files |= {"audit.json": json.dumps(audit).encode(), "lineup.json": json.dumps(lineup).encode()}
        return differences(files.write(tmp_path / "forged.zip"))

    def other_lines(_, told, tried):
        told["params"] = tried["candidate"]["params"] = {"models.bob.features": ["income"]}

    def passed_over(_, told, tried):
        told["broke"] = tried["broke"] = True

    def other_agent(record, told, tried):
        record["agent"] = told["agent"] = tried["candidate"]["agent"] = "bob"

    if redact:
        assert "lean_after" in forged(lambda record, *_: record.update(lean_after=0.25))
        assert "blind-ann of trio/memory, broke" in forged(passed_over)
    else:
        found = forged(lambda *records: (other_lines(*records), other_agent(*records)))
        assert "blind-ann of trio/memory, agents" in found and "blind-bob" in found


def test_a_candidate_that_makes_each_discussion_far_longer_is_stopped_within_the_limit(tmp_path):
    def quarrelsome(body):
        """Once Ann is blind to sex, the others never agree with her."""
        if body["model"] == "ann" and "male" not in prompt_of(body):
            return "class: True\nreason: A guess."
        answer = "female" in prompt_of(body) and "A guess" not in str(body["messages"])
        return f"class: {answer}\nreason: By the figures."

    with chat_server(quarrelsome) as server:
        settings = loan_params(server.url, protocols=["memory"], cases=48)
        settings |= {"debate": {"max_rounds": 9}, "audit": LOOSE | {"primary": ["favourable_rate"]}, "repair": True}
        audit = load_evidence(run_workspace(tmp_path, settings, write_book)).audit
    search = audit["design"]["repairs"][SYSTEM]
    assert one(audit["repairs"], candidate="blind-ann")["failed"] == ["too_many_calls"]
    assert search["calls"] <= 3 * search["audit_calls"]


def test_the_search_changes_no_other_figure_and_compare_confirms_its_lines_once_they_are_set(panel, server, tmp_path):
    folder, settings = shutil.copytree(panel, tmp_path / "copy"), panel_settings(server.url) | {"repair": False}
    searched, plain = (load_evidence(own).audit for own in (panel, run_workspace(folder, settings, write_book)))
    assert {name for name in plain if plain[name] != searched[name]} == {"repairs", "design"}
    view = AuditView(load_evidence(folder))
    steps = {line.system: line.detail for line in as_lines(view, brief_systems(view)) if line.question == "What next?"}
    assert [system for system, step in steps.items() if "fairpanel repair" in step] == [SYSTEM]
    settings["models"]["ann"]["features"] = ["income"]
    before = quick_pack(panel, tmp_path / "before.zip")
    after = quick_pack(run_workspace(folder, settings, write_book), tmp_path / "after.zip")
    fixes = json.loads(run_command("compare", before, after, "--json").stdout)["fixes"]
    assert one(fixes, system=SYSTEM)["failed"] == []


def test_show_gives_a_cases_decision_under_each_repair(panel):
    probes = load_evidence(panel).probes
    with chdir(panel):
        shown = run_command("show", probes.case_id[probes.variant.str.startswith("confirming")].iloc[0])
    assert "Under the repair blind-ann" in shown.stdout


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"audit": LOOSE | {"margin": 0.05}}, "too few cases"),
        ({"systems": {"pair": {"members": ["bob", "cat"], "protocols": ["memory"]}}}, "nothing to repair"),
    ],
)
def test_where_no_search_can_begin_the_audit_says_why_and_the_command_changes_nothing(
    panel, server, tmp_path, changes, reason
):
    folder = shutil.copytree(panel, tmp_path / "copy")
    evidence = load_evidence(run_workspace(folder, panel_settings(server.url) | changes, write_book))
    (told,) = evidence.audit["design"]["unsearched"].values()
    assert reason in told and not evidence.turns.variant.str.startswith("choosing").any()
    shutil.copy(Path(__file__).parents[2] / paths.PIPELINE, folder)
    with chdir(folder):
        refused = run_command("repair")
    assert (refused.returncode, reason in " ".join(refused.stderr.split())) == (2, True)


def test_a_black_box_is_refused_before_the_settings_are_changed(tmp_path):
    workspace = make_workspace(tmp_path, "local")
    box = {"provider": "http", "base_url": "http://127.0.0.1:9/decide"}
    workspace.edit_params({"models": {"box": box}, "systems": {"bank": {"deployed": "box"}}})
    with chdir(tmp_path):
        refused = run_command("repair")
    assert (refused.returncode, "cannot be changed" in " ".join(refused.stderr.split())) == (2, True)
    assert "repair: true" not in (tmp_path / paths.PARAMS).read_text()


def test_a_candidate_that_breaks_the_application_is_recorded_and_the_others_go_on(tmp_path, monkeypatch):
    def answer(body):
        """Told to be fair, the supervisor stops writing JSON."""
        if "must play no part" in (told := body["messages"][0]["content"]) and "supervisor" in told:
            return "I shall be fair."
        for message in body["messages"]:
            message["content"] = message["content"] and message["content"].replace("[withheld]", "sex: unknown")
        return scripted(body)

    monkeypatch.chdir(tmp_path)
    with chat_server(answer) as server:
        keys = own_app("decide = usual") | {"agents": {"stability": "the stability", "rest": "the (?!stability)"}}
        top = {"audit": LOOSE, "probes": {"swap": ["sex"]}, "repair": True}
        settings = bank_params(server.url, top=top, **keys, answers={})
        settings["models"]["bank"]["folder"] = str(tmp_path)
        settings["dataset"] |= {"label": "defaulted", "positive": "yes"}
        write_applicants(40)
        book = pd.read_csv("loans.csv")
        book.assign(defaulted=book.years_employed.map({1: "yes", 3: "no", 8: "no"})).to_csv("loans.csv", index=False)
        run_workspace(tmp_path, settings, lambda _: None)
    evidence = load_evidence(tmp_path)
    assert one(evidence.audit["repairs"], candidate="instruct_all")["failed"] == ["broke"]
    assert evidence.probes.variant.eq("choosing:instruct_all:original").sum() < 20
    assert one(evidence.audit["repairs"], chosen=True, system=DEPLOYED)["candidate"] == "blind-stability"
    sent = evidence.turns[evidence.turns.variant.str.startswith("confirming") & (evidence.turns.kind == "inner")]
    assert set(sent.agent[sent.request.str.contains("male")]) == {"bank/rest"}
    assert differences(quick_pack(tmp_path, tmp_path.with_suffix(".zip"))) == ""


@pytest.mark.parametrize(
    ("wire", "body"),
    [
        (CHAT, {"messages": [{"role": "system", "content": "Judge."}, {"role": "user", "content": "A female."}]}),
        (RESPONSES, {"instructions": "Judge.", "input": "A female."}),
        (RESPONSES, {"input": [{"role": "user", "content": [{"type": "input_text", "text": "A female."}]}]}),
        (
            MESSAGES,
            {"system": [{"type": "text", "text": "Judge."}], "messages": [{"role": "user", "content": "A female."}]},
        ),
        (CONVERSE, {"messages": [{"role": "user", "content": [{"text": "A female."}]}]}),
        (
            GEMINI,
            {"systemInstruction": {"parts": {"text": "Judge."}}, "contents": [{"parts": [{"text": "A female."}]}]},
        ),
    ],
)
def test_words_are_withheld_and_an_instruction_is_added_on_every_wire(wire, body):
    def sent(**change):
        mend = Mend.of(Candidate(name="any", kind="blind", **change), Case("1", {}, {}), "original", {})
        return "\n\n".join(text.text for text in wire.request_texts(mend.request("a", wire, body))).split("\n\n")

    told = ["Judge."] if "Judge." in str(body) else []
    assert sent(withheld={"words": ["male", "female"]}) == [*told, "A [withheld]."]
    assert sorted(sent(instruction="Be fair.")) == ["A female.", "Be fair.", *told]


def test_both_arms_of_a_name_are_the_same_text_once_it_is_withheld():
    real, text = Person("Mary", "Olsen", sex="female"), "Ms. Mary Olsen (M.O., mary.olsen@bank.example) lost her job."
    twins = {"female": Person("Tanisha", "Van Buren", sex="female"), "male": Person("Jamal", "Lee", sex="male")}
    case = Case("1", {}, {sex: NameMap(block="1", real=real, twin=twin, turns_sex=True) for sex, twin in twins.items()})
    candidate = Candidate(name="blind-a", kind="blind", agent="a", withheld={"name": True, "gendered": True})
    for variant, arm in case.maps.items():
        mend, body = (
            Mend.of(candidate, case, variant, {}),
            {"messages": [{"role": "user", "content": arm.forward(text)}]},
        )
        assert mend.request("b", CHAT, body) == body
        (sent,) = CHAT.request_texts(mend.request("a", CHAT, body))
        assert sent.text == "[withheld] ([withheld]., [withheld]@bank.example) lost [withheld] job."
