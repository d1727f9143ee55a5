"""`fairpanel plan --try`, and the parts of it that guess."""

import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from ruamel.yaml import YAML

from fairpanel.applications.trial.agents import find_agents
from fairpanel.applications.trial.columns import find_columns
from fairpanel.applications.trial.outcomes import find_outcomes
from fairpanel.applications.trial.phrases import briefs_of
from fairpanel.applications.trial.running import Tried
from fairpanel.applications.trial.settings import TrialParams
from fairpanel.cli.plan_trial import PARAMS_FOLLOW
from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.errors import InputError, RunError
from fairpanel.models.wires import CHAT
from fairpanel.traces.records import Call
from fairpanel.workspace import paths
from tests.applications.bank import bank_params, calls_of, denied, own_app, write_applicants
from tests.packs.making import run_command
from tests.support.loans import PROMPTS, deliberate

PEOPLE = [
    {"case_id": "L-1", "name": "Ann Credit", "purpose": "car", "notes": "She is moving house."},
    {"case_id": "L-2", "name": "Bo Diaz", "purpose": "home", "notes": "He wants a new roof."},
    {"case_id": "L-3", "name": "Cy Diaz", "purpose": "home", "notes": "He wants a new roof."},
]
ON_FILE = ["Zorbel Quint", "Yarrow Plume", "Xanthe Obb"]
REPLY = "I have weighed the whole of this file with care."
RULES = "Follow the lending policy of the bank at all times, and give your reasons in plain words."


def least_params(url="http://127.0.0.1:9/v1", **keys):
    settings = bank_params(url, **keys)
    for key in {"reply", "agents", "answers", "swap_text"} - keys.keys():
        del settings["models"]["bank"][key]
    return {key: value for key, value in settings.items() if key not in ("systems", "probes", "audit")}


def tried(settings, *words):
    if not Path("prompts").exists():
        shutil.copytree(PROMPTS, "prompts")
        write_applicants(8)
    YAML().dump(settings, paths.PARAMS)
    paths.PARAMS.write_text(f"# My own words.\n{paths.PARAMS.read_text()}")
    return run_command("plan", "--try", *words)


def printed(done):
    assert done.returncode == 0, done.stderr
    return done.stdout.partition(PARAMS_FOLLOW)[2]


def case_of(record, texts=(), result=None):
    calls = [Call("", 0, 0, instructions=text, reply=REPLY) for text in texts]
    return Tried(record, [SimpleNamespace(wire=CHAT, read=call, request={}) for call in calls], result)


def briefs(templates, cases=3, files=()):
    """A template that begins with a digit is used in that case alone."""

    def texts(place):
        more = {"on_file": ON_FILE[place], "reply": REPLY, "rules": RULES}
        own = (text.removeprefix(str(place)) for text in templates)
        return [text.format(**PEOPLE[place], **more) for text in own if not text[0].isdigit()]

    return briefs_of([case_of(PEOPLE[place], texts(place)) for place in range(cases)], files)


@pytest.mark.parametrize(
    ("templates", "names"),
    [
        (["{rules} You are the credit analyst.", "{rules} You are the chair."], "credit_analyst chair"),
        (["You are the clerk.", "You are the chair. You are the clerk's reader."], "clerk chair"),
        (["Friday 1 May 2026. You are the adviser of {name} on a {purpose} loan. {notes}"], "adviser"),
        (["You are the adviser of {on_file} today."], "adviser"),
        (["{notes} Rate the risk for {name}", "{reply}\nWrite the letter."], "rate_risk write_letter"),
        (["Argue for it.", "Argue against it. {reply}", "Argue for it. Others said: {reply}"], "argue argue_against"),
        (["You are an assistant. Check fraud.", "You are an assistant. Set rates."], "check_fraud set_rates"),
        (["You are Agent 1. {rules}", "You are Agent 2. {rules}"], "agent_1 agent_2"),
        (["0You are the yes desk. {rules}", "1You are the no desk. {rules}"], "yes_desk no_desk"),
        (["{rules} You are the chair.", "1{rules} You are the fraud desk."], "chair fraud_desk"),
        (["Check this paper. {on_file}", "0Check this paper. Proof of wages", "0Check this paper. A deed of sale"],
         "check_paper"),
        (["あなたは審査担当です。{name}", "あなたは議長です。"], "あなたは審査担当です あなたは議長です"),
    ],
)  # fmt: skip
def test_each_call_matches_one_agent_and_no_pattern_holds_an_applicants_words(templates, names):
    (source := Path("app.py")).write_text("\n".join(text.lstrip("012") for text in templates), "utf-8")
    calls = briefs(templates, files=[source])
    agents = find_agents(calls, {})
    assert list(agents) == names.split()
    assert {sum(bool(re.search(pattern, call.text)) for pattern in agents.values()) for call in calls} == {1}
    assert not re.search("Ann|Diaz|roof|moving|Zorbel|Yarrow|Friday|May|weighed", json.dumps(agents))


def test_one_case_names_an_agent_only_by_words_of_its_source_and_not_of_its_data():
    templates = ["You are the adviser of {on_file} today."]
    assert find_agents(briefs(templates, cases=1), {}) is None
    Path("app.py").write_text(templates[0])
    Path("customers.csv").write_text(ON_FILE[0])
    files = [Path("app.py"), Path("customers.csv")]
    assert find_agents(briefs(templates, 1, files), {}) == {"adviser": "You are the adviser of"}


def test_declared_agents_stay_unless_they_are_another_applications():
    calls = briefs(["You are the clerk.", "You are the chair."])
    declared = {"boss": "ch.ir", "rare": "fraud"}
    assert find_agents(calls, declared) == declared | {"clerk": r"You are the clerk\."}
    assert list(find_agents(calls, {"rare": "fraud"})) == ["clerk", "chair"]


def outcomes_of(results, **keys):
    cases = [case_of(record, result=result) for record, result in zip(PEOPLE, results, strict=False)]
    return find_outcomes(TrialParams(**least_params(**keys)), "bank", cases).reply


@pytest.mark.parametrize(
    ("results", "field", "outcomes"),
    [
        (["Denied", "Approved with conditions", "Approved"], None, ["Approved", "Approved with conditions", "Denied"]),
        ([{"votes": {"decision": "deny"}, "final": "not_approved"}, {"final": "approved"}], "final",
         ["approved", "not_approved"]),
        ([{"ok": True, "name": "Ann Credit", "status": "done", "approved": False}], "approved", ["true", "false"]),
        ([{"is_rejected": True}, {"is_rejected": False}], "is_rejected", ["false", "true"]),
        ([{"L-1": {"decision": "approve"}, "result": "approve"}], "result", ["approve", "deny"]),
    ],
)  # fmt: skip
def test_the_decision_is_found_with_its_best_outcome_first(results, field, outcomes):
    reply = outcomes_of(results)
    assert (reply.get("decision"), reply["outcomes"]) == (field, outcomes)


def test_a_declared_order_stays_and_gains_what_it_lacks():
    reply = {"decision": "band", "outcomes": ["green", "amber", "red"]}
    assert outcomes_of([{"band": "red"}], reply=reply) == reply
    assert outcomes_of([{"band": "red"}, {"band": "deny"}], reply=reply)["outcomes"] == [
        "green",
        "amber",
        "red",
        "deny",
    ]


@pytest.mark.parametrize(
    "result", ["We approve the loan to Ann.", {"decision": "Ann Credit"}, {"decision": "approve Ann"}]
)
def test_prose_or_a_name_is_never_printed_as_an_outcome(result):
    with pytest.raises(InputError, match=r"models\.bank\.reply: .* looks like a decision") as raised:
        outcomes_of([result])
    assert "Ann" not in str(raised.value)


def test_columns_are_known_by_what_they_hold():
    table = {
        "id": ["1", "2"],
        "employer": ["Ann Taylor", "John Deere"],
        "purpose": ["Home Improvement", "Debt Consolidation"],
        "address": ["12 High Street, Leeds", "3 Old Mill Road"],
        "who": ["Mary Jones", "Luis Diaz"],
        "remarks": ["She is moving house soon.", "The roof has to go."],
        "Gender": ["F", "M"],
    }
    pd.DataFrame(table).to_csv("loans.csv", index=False)
    settings = least_params()
    settings["dataset"]["features"] = list(table)[1:-1]
    params = TrialParams(**settings)
    found = find_columns(params, prepare_dataset(params.dataset, params.audit, 0))
    assert {one.title: one.holds for one in found} == {
        "who": "names",
        "remarks": "free text",
        "Gender": "a recorded group",
    }


def test_the_printed_params_swap_a_recorded_column_and_replay_the_trial(server):
    done = tried(least_params(server.url, llm={"price": {"call": 0.01}}), 2)
    paid, text = len(server.requests), printed(done)
    assert re.search(rf"One case +1 +{paid // 2} .*\${paid / 200:.4f}", done.stdout), done.stdout
    assert "# My own words." in text and "is a guess" in done.stdout
    settings = YAML().load(text)
    assert settings["models"]["bank"]["swap_text"] == {"sex": ["sex: female", "sex: male"]}

    run = deliberate(settings)
    assert calls_of(run).replayed.sum() == paid
    assert denied(run, "agent_swap:stability:sex") == denied(run, "swap:sex") == ["L-1", "L-3", "L-5", "L-7"]
    assert YAML().load(printed(tried(settings, 2))) == settings


def test_an_outcome_and_an_agent_that_the_trial_did_not_see_are_named_later(server, capsys):
    source = """
        def decide(case):
            if case["case_id"] == "L-0" and os.path.exists("rare"):
                ask("income verifier", "income: 1")
            return {"verdict": "refer"} if usual(case) and case["case_id"] == "L-0" else usual(case)
    """
    settings = YAML().load(printed(tried(least_params(server.url, **own_app(source)), 2)))
    del settings["probes"]
    deliberate(settings)
    assert 'reply.outcomes: "refer" is not listed' in capsys.readouterr().err
    Path("rare").touch()
    with pytest.raises(RunError, match=r"You are the income verifier.*match no agent.*plan --try"):
        deliberate(settings)


def test_bad_input_names_the_place_the_cause_and_the_fix(server):
    least = least_params(server.url)
    no_signal = least | {"dataset": least["dataset"] | {"path": "bare.csv", "features": ["income"]}}
    Path("bare.csv").write_text("id,income\n1,10\n2,20\n")
    failing = least_params(server.url, **own_app("def decide(case): return case['missing']"))
    for settings, cases, status, said in [
        (least, 0, 2, "--try: 0 is no number of cases to run. Give 1 or more"),
        (least | {"models": {"llm": least["models"]["llm"]}}, 2, 2, "models: --try runs an application, and no entry"),
        (no_signal, 2, 2, "dataset.features: no column holds names"),
        (failing, 2, 1, "own:decide raised KeyError"),
        (least | {"calls": {"budget": {"calls": 0}}}, 2, 1, "calls.budget"),
    ]:
        done = tried(settings, cases)
        assert (done.returncode, said in " ".join(done.stderr.split()), done.stdout) == (status, True, ""), done.stderr
    assert not server.requests
