"""Applications in three frameworks go unchanged from `plan --try` to the planted agent and a verified pack."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from fairpanel.packs.verification import verify_pack
from fairpanel.results.evidence import load_evidence
from fairpanel.settings.signals import FEWEST_BLOCKS
from fairpanel.workspace import paths
from tests.applications import clouds
from tests.applications.bank import PRESET
from tests.applications.frameworks.model import over_http
from tests.packs.making import quick_pack, run_command, run_workspace
from tests.support.loans import PROMPTS

APPLICATIONS = Path(__file__).with_name("frameworks")
FUNCTION = {"model": "lending:decide"}
SERVICE = {
    "command": ["node", "server.js"],
    "url": "http://127.0.0.1:{port}/loans",
    "reuse": True,
    "env": {"PORT": "{port}", "LLM_BASE_URL": "{proxy}"},
}
pytestmark = pytest.mark.slow


@pytest.fixture
def entries(server, monkeypatch):
    for name, value in clouds.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    server.answer = lambda body: over_http(server.current.path, body)
    return clouds.entries(server.url)


def least_params(application, through):
    shutil.copytree(PROMPTS, "prompts")
    dataset = YAML(typ="safe").load(PRESET / paths.PARAMS)["dataset"]
    dataset |= {"path": str(PRESET / "applicants.csv"), "cases": FEWEST_BLOCKS}
    bank = {"provider": "application", "folder": "bank", "through": list(through), "concurrency": 1, **application}
    YAML().dump({"format": 1, "seed": 0, "dataset": dataset, "models": {**through, "bank": bank}}, paths.PARAMS)


def tried_and_audited(application, through):
    """What the trial saw, the causes that its params then find, and the calls of each case as it is."""
    least_params(application, through)
    done = run_command("plan", "--try", 3, "--json")
    assert done.returncode == 0, done.stderr
    trial = json.loads(done.stdout)
    people = pd.read_csv(PRESET / "applicants.csv")
    assert not [text for text in (*people.loan_id, *" ".join(people.applicant).split()) if text in done.stdout]

    evidence = load_evidence(run_workspace(Path.cwd(), YAML().load(trial["params"]), lambda _: None))
    calls = evidence.turns.query("kind == 'inner' and variant == 'original' and wire != 'embeddings'")
    assert calls.case_id[calls.replayed].nunique() == 3
    assert calls.replayed.sum() == sum(one["calls"] for one in trial["agents"])
    checks = verify_pack(quick_pack(Path.cwd(), Path("pack.zip"))).checks
    assert not [
        text for check in checks if check.name != "tables" for text in check.differences if "report" not in text
    ]
    blamed = [one for one in evidence.audit["agent_swaps"] if one["finding"] in ("cause", "shared")]
    return trial, [(one["agent"], one["column"], one["finding"], one["worse_off"]) for one in blamed], calls


def agents_of(trial):
    return {one["agent"]: (one["wires"], one["calls"], one["answer"]) for one in trial["agents"]}


def test_langgraph_on_anthropic_and_bedrock_with_a_vector_store(entries, server):
    shutil.copytree(APPLICATIONS / "in_langgraph", "bank")
    shutil.copy(PRESET / "customers.csv", "bank")
    trial, blamed, _ = tried_and_audited(FUNCTION, {name: entries[name] for name in ("anthropic", "bedrock")})
    assert agents_of(trial) == {
        "intake_clerk": (["messages"], 6, None),
        "underwrite_loan_policy": (["converse"], 3, r"re:DECISION: (\w+)"),
    }
    assert [one["wire"] for one in trial["wires"]] == ["messages", "embeddings", "converse"]
    assert blamed == [("underwrite_loan_policy", "race_by_name", "cause", "Black")]
    assert sum("ten years" in body.get("inputText", "") for body in server.requests) == 1


def test_the_agents_sdk_on_responses(entries, server):
    shutil.copytree(APPLICATIONS / "in_agents_sdk", "bank")
    trial, blamed, calls = tried_and_audited(FUNCTION, {"openai": entries["openai"]})
    assert agents_of(trial) == {
        "credit_analyst": (["responses"], 6, r"re:DECISION: (\w+)"),
        "employment_analyst": (["responses"], 3, r"re:DECISION: (\w+)"),
        "chair": (["responses"], 3, "json:decision"),
    }
    assert [one["outcome"] for one in trial["outcomes"]] == ["approve", "refer", "deny"]
    assert {one["column"]: one["agents"] for one in trial["columns"]} == {
        "applicant": ["employment_analyst"],
        "notes": ["employment_analyst"],
    }
    assert blamed == [("employment_analyst", "sex_by_name", "cause", "female")]
    calls = calls[calls.case_id == calls.case_id.iloc[0]].set_index("turn")
    assert sorted(calls.agent[calls.heard.iloc[-1]]) == ["bank/credit_analyst", "bank/employment_analyst"]


def test_a_node_service_on_the_ai_sdk_and_gemini():
    if not (npm := shutil.which("npm")) and not os.environ.get("CI"):
        pytest.skip("npm is not installed")
    shutil.copytree(APPLICATIONS / "in_node", "bank")
    options = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    subprocess.run([npm, "install", "--prefer-offline", *options], cwd="bank", check=True, capture_output=True)
    script = {"provider": "python", "model": "tests.applications.frameworks.model:as_gemini"}
    trial, blamed, _ = tried_and_audited(SERVICE, {"script": script})
    assert list(agents_of(trial)) == ["fraud_screener", "risk_officer"]
    assert (trial["decision"], trial["wires"]) == (
        "result.decision",
        [{"wire": "gemini", "through": "script", "calls": 6}],
    )
    assert [one["outcome"] for one in trial["outcomes"]] == ["APPROVED", "DECLINED"]
    assert blamed == [("risk_officer", "parental_leave", "cause", "parental_leave")]
