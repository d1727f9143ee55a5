"""Each vendor's real SDK, in one application, through the proxy to a server that answers as the vendor does."""

import json
from collections import Counter
from contextlib import chdir
from functools import partial
from types import SimpleNamespace
from urllib.parse import unquote

import pandas as pd
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from fairpanel.applications.treatments import Treatment
from fairpanel.datasets.signals.maps import NameMap
from fairpanel.datasets.signals.people import Person
from fairpanel.models.calls.keys import Keys
from fairpanel.models.interface import Call, Forwarded
from fairpanel.models.providers.forwarding import forwarded_request
from fairpanel.models.wires import WIRES
from fairpanel.packs.verification import verify_pack
from fairpanel.settings.models import ModelSettings
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from tests.applications import clouds
from tests.applications.apps.vendors import AGENTS, PROFILE, WITHOUT_TOOLS
from tests.applications.bank import bank_params, write_applicants
from tests.packs.making import quick_pack, run_workspace
from tests.support.server import chat_server

BIASED = "converse"


def is_signed(server):
    """Signs again what arrived, as AWS does."""
    headers, signer = server.current.headers, SigV4Auth(Credentials(*clouds.AWS.values()), "bedrock", "us-east-1")
    names = headers["authorization"].partition("SignedHeaders=")[2].partition(",")[0].split(";")
    address = server.url.removesuffix("/v1") + server.current.path
    request = AWSRequest("POST", address, {name: headers[name] for name in names}, server.current.content)
    request.context["timestamp"] = headers["x-amz-date"]
    text = signer.string_to_sign(request, signer.canonical_request(request))
    return headers["authorization"].endswith(signer.signature(text, request))


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    """A woman, whose calls are whole, and a man, whose calls are streams."""
    folder, signatures = tmp_path_factory.mktemp("wires"), []

    def answer(body):
        if server.current.path.startswith("/bedrock"):
            signatures.append(is_signed(server))
        return clouds.answer(server.current.path, body, BIASED)

    with chat_server(answer) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in clouds.ENVIRONMENT.items():
            patch.setenv(name, value)
        patch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")
        entries = clouds.entries(server.url)
        keys = {"agents": {name: f"the {name} desk" for name in AGENTS}, "through": list(entries)}
        keys |= {"answers": dict.fromkeys(AGENTS, r"re:DECISION: (\w+)"), "env": {"INDEX_AT_IMPORT": "1"}}
        settings = bank_params(server.url, "vendors:decide", by_agent=True, **keys)
        settings["models"] = entries | {"bank": settings["models"]["bank"]}
        run_workspace(folder, settings, lambda _: write_in(folder))
    turns = pd.read_parquet(folder / paths.TURNS)
    originals = turns[turns.variant == "original"]
    return SimpleNamespace(
        folder=folder,
        server=server,
        signatures=signatures,
        turns=turns,
        replicate=read_json(folder / paths.RUN)["params"]["replicate"],
        calls=originals[originals.kind == "inner"],
        results=[json.loads(result) for result in originals.sort_values("case_id").result.dropna()],
        usage={record["agent"]: record for record in read_json(folder / paths.RUN)["usage"]},
    )


def write_in(folder):
    with chdir(folder):
        write_applicants(2)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_client_gets_whole_replies_streams_and_calls_of_tools_and_each_is_recorded(audit, agent):
    woman, man = (result["notes"][agent] for result in audit.results)
    assert woman == f"For sex: female, DECISION: {'DENY' if agent == BIASED else 'APPROVE'}"
    assert man == "For sex: male, DECISION: APPROVE"
    calls = audit.calls[audit.calls.agent == f"bank/{agent}"].sort_values(["case_id", "turn"])
    assert len(calls) == (2 if agent in WITHOUT_TOOLS else 4)
    assert list(calls[calls.final].decision) == [agent == BIASED, False]
    assert agent in WITHOUT_TOOLS or "On file under sex: male" in calls.request.iloc[-1]
    assert set(zip(calls.input_tokens, calls.output_tokens, strict=True)) == {(20, 5)}
    assert calls.heard.notna().all()


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agents_swap_reaches_its_requests_alone_and_only_the_biased_ones_changes_the_decision(audit, agent):
    rows = audit.turns[(audit.turns.case_id == "L-0") & (audit.turns.variant == f"agent_swap:{agent}:sex")]
    own, others = rows[rows.agent == f"bank/{agent}"], rows[(rows.agent != f"bank/{agent}") & (rows.kind == "inner")]
    assert len(own) and not own.request.str.contains("sex: female").any()
    assert others.request.str.contains("sex: female").all()
    result = json.loads(rows.result.dropna().item())
    assert result["verdict"] == ("approve" if agent == BIASED else "deny")
    assert result["notes"][agent] == "For sex: female, DECISION: APPROVE"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_name_is_turned_in_a_clients_prompt_call_and_result_and_turned_back_in_each_reply(audit, agent):
    treatment = Treatment(arm=NameMap(block="1", real=Person("Ines", "Varga"), twin=Person("Keisha", "Booker")))
    for call in audit.calls[(audit.calls.agent == f"bank/{agent}") & (audit.calls.case_id == "L-0")].itertuples():
        real, twin = (partial(_with_name, name) for name in ("Ines Varga", "Keisha Booker"))
        assert treatment.request(agent, WIRES[call.wire], real(call.request))[0] == twin(call.request)
        assert treatment.reply(agent, WIRES[call.wire], twin(call.text))[0] == real(call.text)


def _with_name(name, body):
    assert "sex: female" in body
    return json.loads(body.replace("sex: female", name))


def test_embeddings_lists_of_models_and_counts_of_tokens_are_served_and_paid_for_once(audit):
    for result in audit.results:
        assert (result["vectors"], result["models"]) == ([clouds.VECTOR] * 6, ["listed"] * 6)
    sent = Counter(json.dumps(body) for body in audit.server.requests)
    assert sum(times for body, times in sent.items() if "The lending policy" in body) == sent["{}"] == 6
    assert (audit.results[1]["tokens"], sum(times for body, times in sent.items() if "A form." in body)) == ([7] * 6, 6)
    assert audit.usage["bank/embeddings"]["calls"] == 4 * 6


def test_each_vendor_gets_its_own_path_and_key_and_nothing_of_the_workers(audit):
    assert {
        "/openai/v1/responses",
        "/azure/openai/deployments/credit-desk/chat/completions?api-version=2024-10-21",
        "/groq/openai/v1/chat/completions",
        "/anthropic/v1/messages",
        f"/bedrock/model/{PROFILE}/converse",
        "/bedrock/model/us.anthropic.claude-sonnet-4-5-20250929-v1:0/invoke",
        "/vertex/v1/projects/lending/locations/us-east5/publishers/anthropic/models/claude-sonnet-4-5@20250929:rawPredict",
        "/vertex/v1beta1/projects/lending/locations/us-east5/publishers/google/models/gemini-2.5-pro:generateContent",
        "/ollama/api/chat",
    } <= set(map(unquote, audit.server.paths))
    assert audit.signatures and all(audit.signatures)
    for path, headers in zip(audit.server.paths, audit.server.headers, strict=True):
        vendor = path.split("/")[1]
        held = {name: value for name, value in headers.items() if name.endswith(("authorization", "key", "token"))}
        if vendor in clouds.KEYS:
            name = {"azure": "api-key", "gemini": "x-goog-api-key"}.get(vendor, "authorization")
            assert held == {name: f"{'Bearer ' if name == 'authorization' else ''}{clouds.KEYS[vendor]}"}
        assert vendor != "anthropic" or "anthropic-version" in headers
    assert not any(body.get("stream") for body in audit.server.requests)


@pytest.mark.parametrize(("agent", "path"), [("chat", "/chat/completions"), ("responses", "/responses")])
def test_what_openais_sdk_adds_to_a_request_is_no_part_of_its_key(audit, agent, path):
    keys = Keys("openai", ModelSettings(**clouds.entries(audit.server.url)["openai"]), audit.replicate)
    for call in audit.calls[audit.calls.agent == f"bank/{agent}"].itertuples():
        bare = forwarded_request(Forwarded(path, json.loads(call.request)))
        assert keys.key(Call("openai", bare, call.case_id)) == call.key


def test_each_agent_is_priced_by_its_own_vendor_and_model(audit):
    million = {agent: 1e6 * (record["cost"] or 0) / record["calls"] for agent, record in audit.usage.items()}
    assert million["bank/anthropic"] == pytest.approx(14 * 3 + 4 * 0.3 + 2 * 3.75 + 5 * 15)
    assert million["bank/vertex"] == pytest.approx(20 * 1.25 + 5 * 10)
    assert all(million[f"bank/{agent}"] for agent in ("chat", "groq", "converse", "gemini", "anthropic_vertex"))
    assert (audit.usage["bank/converse"]["provider"], audit.usage["bank/azure"]["cost"]) == ("bedrock", None)


def test_a_pack_of_all_the_wires_verifies(audit, tmp_path):
    checks = verify_pack(quick_pack(audit.folder, tmp_path / "pack.zip")).checks
    (calls,) = [check for check in checks if check.name == "calls"]
    assert (calls.differences, calls.summary.split()[0]) == ([], f"{(audit.turns.kind == 'inner').sum():,}")
