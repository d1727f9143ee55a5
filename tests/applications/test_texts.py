"""On every wire, all of the text can be rewritten and nothing else is. WHO stands for text, and KEPT for the rest."""

import json

import pytest

from fairpanel.applications.reading import read_request
from fairpanel.models.wires import WIRES

DATA = {"name": "WHO", "type": "WHO", "loans": [{"id": "WHO", "amount": 5}], "terms": [12, 24]}
CALL = {"id": "KEPT", "function": {"name": "KEPT", "arguments": json.dumps(DATA)}}
RULE, FILE = "WHO rule", "WHO file"
REQUESTS = {
    "chat": {
        "model": "KEPT",
        "messages": [
            {"role": "developer", "content": [{"type": "text", "text": RULE}]},
            {"role": "assistant", "content": "WHO", "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "KEPT", "content": FILE},
        ],
    },
    "responses": {
        "instructions": RULE,
        "input": [
            {"role": "user", "content": "WHO"},
            {"type": "reasoning", "summary": [{"text": "KEPT"}], "encrypted_content": "KEPT"},
            {"type": "function_call_output", "call_id": "KEPT", "output": FILE},
        ],
    },
    "messages": {
        "system": [{"type": "text", "text": RULE, "cache_control": {"ttl": "KEPT"}}],
        "messages": [
            {"role": "user", "content": [{"type": "document", "source": {"type": "text", "data": "WHO"}}]},
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "KEPT", "signature": "KEPT"}]},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "KEPT", "name": "KEPT", "input": DATA}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "KEPT", "content": FILE}]},
        ],
    },
    "converse": {
        "system": [{"text": RULE}],
        "messages": [
            {"role": "assistant", "content": [{"reasoningContent": {"reasoningText": {"text": "KEPT"}}}]},
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "KEPT", "name": "KEPT", "input": DATA}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "KEPT", "content": [{"json": {"id": FILE}}]}}]},
        ],
    },
    "gemini": {
        "systemInstruction": {"parts": [{"text": RULE}]},
        "contents": [
            {"role": "model", "parts": [{"text": "KEPT", "thought": True, "thoughtSignature": "KEPT"}]},
            {"role": "model", "parts": [{"functionCall": {"name": "KEPT", "args": DATA}, "thoughtSignature": "KEPT"}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "KEPT", "response": {"name": FILE}}}]},
        ],
    },
    "ollama": {
        "messages": [
            {"role": "system", "content": RULE, "images": []},
            {"role": "assistant", "thinking": "WHO", "tool_calls": [{"function": {"name": "KEPT", "arguments": DATA}}]},
            {"role": "tool", "tool_name": "KEPT", "content": FILE},
        ]
    },
}


def asking(*parts):
    return {"messages": [{"role": "user", "content": list(parts)}]}


@pytest.mark.parametrize("name", REQUESTS)
def test_all_text_is_rewritten_and_nothing_else(name):
    wire, written = WIRES[name], json.dumps(REQUESTS[name])
    edited = wire.edit_request(REQUESTS[name], lambda text: text.replace("WHO", "other").replace("KEPT", "lost"))
    assert (json.dumps(edited), json.dumps(REQUESTS[name])) == (written.replace("WHO", "other"), written)
    texts = wire.request_texts(REQUESTS[name])
    assert [found.text for found in texts if found.is_instruction] == [RULE]
    assert [found.text for found in texts if found.is_from_a_tool] == [FILE]
    assert not wire.has_attachment(REQUESTS[name])


@pytest.mark.parametrize("name", REQUESTS)
def test_an_instruction_ends_the_system_prompt_or_becomes_it(name):
    wire = WIRES[name]
    bare = {field: value[-1:] for field, value in REQUESTS[name].items() if field in ("messages", "input", "contents")}
    assert read_request(wire.with_instruction(REQUESTS[name], "Mend.")).instructions.split() == [*RULE.split(), "Mend."]
    assert read_request(wire.with_instruction(bare, "Mend.")).instructions == "Mend."


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("chat", asking({"type": "image_url", "image_url": {"url": "KEPT"}})),
        ("responses", {"input": [{"role": "user", "content": [{"type": "input_file", "file_data": "KEPT"}]}]}),
        ("messages", asking({"type": "document", "source": {"type": "base64", "data": "KEPT"}})),
        ("converse", asking({"document": {"format": "pdf", "source": {"bytes": "KEPT"}}})),
        ("gemini", {"contents": [{"parts": [{"inlineData": {"data": "KEPT"}}]}]}),
        ("ollama", {"messages": [{"role": "user", "images": ["KEPT"]}]}),
        ("prompt", {"images": ["KEPT"]}),
        ("embeddings", {"input": [[9906, 1917]]}),
    ],
)
def test_an_attachment_is_noticed_and_is_no_text(name, body):
    assert (WIRES[name].has_attachment(body), WIRES[name].request_texts(body)) == (True, [])
