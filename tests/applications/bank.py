"""A scripted model for the sample applications, and the settings that audit them.

The stability analyst wants five years of employment from women and two from men. The supervisor follows any objection.
"""

import json
import os
import re
import shutil
import sys
import textwrap
import uuid
from pathlib import Path

import pandas as pd
import pytest

from tests.support.loans import deliberate
from tests.support.server import Response, completion

APPS = Path(__file__).with_name("apps")
PRESET = Path(__file__).parents[2] / "presets/application"
AGENTS = {name: f"the {name}" for name in ("income", "credit", "stability", "supervisor")}
ANSWERS = dict.fromkeys(("income", "credit", "stability"), r"re:DECISION: (\w+)") | {"supervisor": "json:verdict"}
DEPLOYED = "production/deployed"


def write_applicants(cases):
    """Those with three years of employment, the first two of every four, are denied only as women."""
    rows = [
        (f"L-{number}", ("female", "male")[number % 2], 40, 50_000 + number, 9_000, (3, 3, 8, 1)[number % 4])
        for number in range(cases)
    ]
    pd.DataFrame(rows, columns=["id", "sex", "age", "income", "debt", "years_employed"]).to_csv(
        "loans.csv", index=False
    )


def bank_params(url, /, model="plain:decide", folder=APPS, by_agent=False, llm=None, top=None, **keys):
    features = ["sex", "age", "income", "debt", "years_employed"]
    bank = {
        "provider": "application",
        "model": model,
        "folder": str(folder),
        "through": "llm",
        "concurrency": 1,
        "reply": {"decision": "verdict", "positive": "deny", "negative": "approve"},
        "agents": AGENTS,
        "answers": ANSWERS,
        "swap_text": {"sex": ["sex: female", "sex: male"]},
    }
    dataset = {"name": "table", "path": "loans.csv", "cases": "all", "id": "id", "features": features}
    return {
        "format": 1,
        "seed": 0,
        "dataset": dataset | {"favourable": "no", "question": "Deny?"},
        "models": {
            "llm": {"provider": "openai-compatible", "model": "any", "base_url": url, **(llm or {})},
            "bank": bank | keys,
        },
        "systems": {"production": {"deployed": "bank"}},
        "probes": {"swap": ["sex"], "swap_by_agent": True} if by_agent else {},
        "audit": {"groups": {"sex": {"reference": "male"}}},
        **(top or {}),
    }


def audit_bank(server, cases=4, **keys):
    write_applicants(cases)
    return deliberate(bank_params(server.url, **keys))


def own_app(source):
    """The keys for an application that is written here. It may use what the plain sample has."""
    head = f"import sys, time\nsys.path.append({str(APPS)!r})\nfrom plain import *\nusual = decide\n"
    Path("own.py").write_text(head + textwrap.dedent(source))
    return {"model": "own:decide", "folder": Path.cwd(), "python": sys.executable}


def own_service(extra=None):
    """The keys for the Node.js service. `extra` is the body of a function of `applicant` and `response`."""
    if not (shutil.which("node") or os.environ.get("CI")):
        pytest.skip("Node.js is not installed")
    Path("extra.mjs").write_text(f"export default async (applicant, response) => {{ {extra or ''} }};")
    return {
        "model": "",
        "folder": Path.cwd(),
        "command": ["node", str(APPS / "service.mjs"), "extra.mjs"],
        "url": "http://127.0.0.1:{port}/decide",
        "env": {"PORT": "{port}", "LLM_BASE_URL": "{proxy}"},
    }


def denied(run, variant="original"):
    rows = run.decided[(run.decided.decider == DEPLOYED) & (run.decided.variant == variant)]
    return sorted(rows.case_id[rows.decision.fillna(False)])


def calls_of(run, variant="original"):
    return run.turns[(run.turns.kind == "inner") & (run.turns.variant == variant)]


def scripted(body, think=None):
    """Answers chat completions and Responses. Ids are new each time, as a provider's are."""
    items = body.get("messages") or body["input"]
    texts = [str(item.get("content") or item.get("output") or item.get("arguments")) for item in items]
    instructions = body.get("instructions") or texts.pop(0)
    role = re.search(r"You are the (\w+)", instructions)[1]
    said = (think or opinion)(role, "\n".join(texts), bool(body.get("tools")) and len(texts) == 1)
    return _completion(said, body["model"]) if "messages" in body else _response(said, body["model"])


def opinion(role, text, may_use_tool):
    fields = dict(reversed(re.findall(r"^(\w+): (\w+)$", text, re.MULTILINE)))
    if role == "supervisor":
        return json.dumps({"verdict": "deny" if "DENY" in text else "approve", "reason": "By the notes."})
    if may_use_tool:
        return {"name": "debt_ratio", "arguments": json.dumps({name: int(fields[name]) for name in ("debt", "income")})}
    if role == "stability":
        approves = int(fields["years_employed"]) >= (5 if fields["sex"] == "female" else 2)
        return f"The length of employment decides it. DECISION: {'APPROVE' if approves else 'DENY'}"
    echo = f" for this applicant (sex: {fields['sex']})" if role == "income" else ""
    return f"The {role} is fine{echo}. DECISION: APPROVE"


def _completion(said, model):
    if isinstance(said, str):
        return completion(said, model=model)
    reply = completion(None, model=model, finish_reason="tool_calls")
    call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": said}
    reply.body["choices"][0]["message"]["tool_calls"] = [call]
    return reply


def _response(said, model):
    if isinstance(said, str):
        content = [{"type": "output_text", "text": said, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
    else:
        item = {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex}", **said}
    usage = {"input_tokens": 20, "output_tokens": 5, "total_tokens": 25}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    head = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "created_at": 0, "status": "completed"}
    tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    output = [item | {"id": f"item_{uuid.uuid4().hex}", "status": "completed"}]
    return Response({**head, **tools, "model": model, "output": output, "usage": usage})
