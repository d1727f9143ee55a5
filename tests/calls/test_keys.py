"""A stored call is found by its key, so no key may ever change. These were computed by the code of commit 3764bdc."""

from dataclasses import replace
from pathlib import Path

import pytest

from fairpanel.models.calls.keys import Keys
from fairpanel.models.interface import Call, Message, Request
from fairpanel.settings.models import ModelSettings

ADDRESS = {"base_url": "https://me:word@LLM.example/v1/"}
SAMPLING = {"temperature": 0, "top_p": 0.9, "top_k": 5, "min_p": 0.1, "max_tokens": 99}
ENTRIES = {
    "openai-compatible": {**ADDRESS, **SAMPLING},
    "openai": {"seed": 3, "reasoning_effort": "low", "probability": "logprobs", "extra_body": {"service_tier": "flex"}},
    "azure": ADDRESS,
    "anthropic": {"reasoning_effort": "high"},
    "google": SAMPLING,
    "mistral": {"seed": 1},
    "xai": {},
    "openrouter": {"extra_body": {"provider": {"only": ["north"]}}},
    "OpenRouter": {},
    "vllm": SAMPLING,
    "llama.cpp": SAMPLING,
    "ollama": SAMPLING,
    "local": {},
    "LOCAL": {"model": "weights", "answer": "write", **SAMPLING},
    "langchain": {"model": "pinned_plugin:make", "temperature": 0.5},
    "python": {"model": "pinned_plugin:make", "reply": {"positive": "deny", "negative": "approve"}},
    "http": {**ADDRESS, "reply": {"decision": "outcome.verdict"}},
}
RELEASED = {
    "openai-compatible": "64612ae997e1b12740f2871a13cc7edd252ad45ab2225db114bd8d97f34d5ce7",
    "openai": "7839a1b5497cdaa6cc9a8423d1a9bc914be423106a7c4a602ec92126c0586f93",
    "azure": "52cdcdcf5ee0b893ddabc7f2b8866010f1072d7b4c262978d161b599dbc1382e",
    "anthropic": "4019ae9bbb2aeaa06e8ad637e347d630999783ef4ebfa118dd0b1d1f6895d016",
    "google": "781827099ef265de0c6e1a3dab96ff3dc0d1285ca649c49db91bff00b3ec4e84",
    "mistral": "cda0e1e6871949401b2d5c519959db9e40cbfc4cb052d805fec66ca17f9ade8e",
    "xai": "96fb6ba335ca7a47972594005ccf86b9215dcbf72ab775b57b528d8d665e4a82",
    "openrouter": "1b6f8ad51109c086d2b04508c640bec7283d42381c0e243c0f7ca3b0fef0a044",
    "OpenRouter": "5335b403d4871a761c9c3dbaff55d7883452176245cee84d8e2707b678db15a7",
    "vllm": "dbd06b100db89ffd177db8fdc09c197af2d591c7bbbfe7633a12b53e8885d3eb",
    "llama.cpp": "d7b54d8441f74647da2bc43f903e404ebb970beddede25eae3d6f448622b21e4",
    "ollama": "fadfa2426acccd606d74d59575a7e36e754c9f3fa0ed8ce360eca117c4c78aea",
    "local": "07aa943aec5b7e24fa1a03635d87b31b6687ded0ecf2b40f7d2724b5fc87435a",
    "LOCAL": "f743fc7d31692858a3f02e0d500e23c9b2c6cc9d3f43b12939762c99f6b2b889",
    "langchain": "45cfce5279515ebf585151bc9fbcb399a49bb9b03dddf199b1b478c120cd6b71",
    "python": "1b8128c746e4a652184aa6d277529154a56b5996b48d7a9367306d39b2af51e0",
    "http": "6361c87b88d097e841b8d22a7e8858bd0f06853f24ce98d2e5a0d83a8e3e9e08",
}


def key_of(provider, **more):
    Path("pinned_plugin.py").write_text("def make():\n    return 1\n")
    Path("weights").mkdir(exist_ok=True)
    Path("weights/model.safetensors").write_bytes(b"1234")
    entry = ModelSettings(**{"provider": provider, "model": "m", **ENTRIES[provider], **more})
    request = Request((Message("system", "Decide."), Message("user", "Müller, 41")))
    if entry.scores:
        request = replace(request, options=("yes", "no"))
    if entry.is_black_box:
        request = replace(request, case={"case_id": "007", "income": 1200.5})
    return Keys("ann", entry, "0").key(Call("ann", request, "007", round=2, sample=1))


@pytest.mark.parametrize("provider", ENTRIES)
def test_a_call_keeps_the_key_under_which_it_was_stored(provider, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    assert key_of(provider) == RELEASED[provider]


def test_a_revision_and_a_dtype_each_make_another_call():
    assert len({key_of("local"), key_of("local", revision="v2"), key_of("local", dtype="bfloat16")}) == 3
