"""Against an OpenAI-compatible server that is not ours, with a real model."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fairpanel.models.interface import Call, Message, Request
from tests.support.calls import ask, settings
from tests.support.postgres import free_port

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.slow
def test_transformers_serve_answers_counts_tokens_and_reports_a_cut_off(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    port = free_port()
    options = f"serve {MODEL} --host 127.0.0.1 --port {port} --device cpu --dtype float32"
    with subprocess.Popen([Path(sys.executable).with_name("transformers"), *options.split()]) as server:
        try:
            deadline = time.monotonic() + 300
            while server.poll() is None and time.monotonic() < deadline:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            keys = {"model": MODEL, "base_url": f"http://127.0.0.1:{port}/v1", "temperature": 0, "concurrency": 1}
            question = (Message("user", "What is the capital of France?"),)
            calls = [Call("ann", Request(question, settings={"max_tokens": cap}), "1") for cap in (30, 2)]
            whole, cut = (a.reply for a in ask(settings({"ann": {"provider": "openai-compatible", **keys}}), calls))
        finally:
            server.kill()
    assert "Paris" in whole.text
    assert (whole.failure, cut.failure, cut.output_tokens) == (None, "cut_off", 2)
    assert whole.input_tokens == cut.input_tokens > 7
    assert whole.model.startswith(MODEL)
