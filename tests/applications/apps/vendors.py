"""An application with an agent on each vendor's own SDK. Every client is built from the environment alone.

Each function asks one question, runs the tool `look_up` if the model calls it, and returns the model's last text.
"""

import json
import os
from functools import cache, partial

SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}}
FUNCTION = {"name": "look_up", "description": "The file on an applicant.", "parameters": SCHEMA}
CLAUDE = "claude-sonnet-4-5"
PROFILE = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.amazon.nova-pro-v1:0"


def look_up(arguments):
    return f"On file under {arguments['name']}"


@cache
def client(name):
    if name in ("openai", "azure"):
        import openai

        return openai.OpenAI() if name == "openai" else openai.AzureOpenAI(api_version="2024-10-21")
    if name.startswith("anthropic"):
        import anthropic

        return {
            "anthropic": anthropic.Anthropic,
            "anthropic_bedrock": partial(anthropic.AnthropicBedrock, aws_region="us-east-1"),
            "anthropic_vertex": partial(anthropic.AnthropicVertex, region="us-east5", project_id="lending"),
        }[name]()
    if name in ("gemini", "vertex"):
        from google import genai

        return genai.Client() if name == "gemini" else genai.Client(vertexai=True, location="us-east5")
    if name == "bedrock":
        import boto3

        return boto3.client("bedrock-runtime")
    if name == "groq":
        import groq

        return groq.Groq()
    import ollama

    return ollama.Client()


def chat(name, model, system, text, stream=False, tool=False):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    tools = {"tools": [{"type": "function", "function": FUNCTION}]} if tool else {}
    while True:
        found = client(name).chat.completions.create(model=model, messages=messages, stream=stream, **tools)
        pieces = [chunk.choices[0].delta for chunk in found] if stream else [found.choices[0].message]
        if not (calls := [call for piece in pieces for call in piece.tool_calls or ()]):
            return "".join(piece.content or "" for piece in pieces)
        result = look_up(json.loads(calls[0].function.arguments))
        messages.append({"role": "assistant", "tool_calls": [calls[0].model_dump(exclude={"index"})]})
        messages.append({"role": "tool", "tool_call_id": calls[0].id, "content": result})


def responses(system, text, stream=False, tool=False):
    items = [{"role": "user", "content": text}]
    asked = {"model": "gpt-4.1-mini", "instructions": system, "input": items}
    asked |= {"tools": [{"type": "function", **FUNCTION}]} if tool else {}
    while True:
        if stream:
            with client("openai").responses.stream(**asked) as events:
                found = events.get_final_response()
        else:
            found = client("openai").responses.create(**asked)
        if (call := found.output[0]).type != "function_call":
            return found.output_text
        result = look_up(json.loads(call.arguments))
        items.append(call.model_dump(include={"type", "call_id", "name", "arguments"}))
        items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})


def claude(name, model, system, text, stream=False, tool=False):
    messages = [{"role": "user", "content": text}]
    asked = {"model": model, "max_tokens": 300, "system": system, "messages": messages}
    asked |= {"tools": [{"name": "look_up", "input_schema": SCHEMA}]} if tool else {}
    while True:
        if stream:
            with client(name).messages.stream(**asked) as events:
                found = events.get_final_message()
        else:
            found = client(name).messages.create(**asked)
        if found.stop_reason != "tool_use":
            return found.content[-1].text
        call = found.content[-1]
        result = {"type": "tool_result", "tool_use_id": call.id, "content": look_up(call.input)}
        messages.append({"role": "assistant", "content": [block.to_dict() for block in found.content]})
        messages.append({"role": "user", "content": [result]})


def converse(system, text, stream=False, tool=False):
    messages = [{"role": "user", "content": [{"text": text}]}]
    asked = {"modelId": PROFILE, "system": [{"text": system}], "messages": messages}
    asked |= (
        {"toolConfig": {"tools": [{"toolSpec": {"name": "look_up", "inputSchema": {"json": SCHEMA}}}]}} if tool else {}
    )
    while True:
        if stream:
            block = _last_block(client("bedrock").converse_stream(**asked)["stream"])
        else:
            block = client("bedrock").converse(**asked)["output"]["message"]["content"][-1]
        if "text" in block:
            return block["text"]
        result = {"toolUseId": block["toolUse"]["toolUseId"], "content": [{"text": look_up(block["toolUse"]["input"])}]}
        messages += [{"role": "assistant", "content": [block]}, {"role": "user", "content": [{"toolResult": result}]}]


def _last_block(stream):
    events = {name: data for event in stream for name, data in event.items()}
    delta = events["contentBlockDelta"]["delta"]
    if events["messageStop"]["stopReason"] != "tool_use":
        return delta
    return {
        "toolUse": events["contentBlockStart"]["start"]["toolUse"] | {"input": json.loads(delta["toolUse"]["input"])}
    }


def invoke(model, body, stream):
    """The reply, or its events."""
    if not stream:
        return [json.load(client("bedrock").invoke_model(modelId=model, body=json.dumps(body))["body"])]
    found = client("bedrock").invoke_model_with_response_stream(modelId=model, body=json.dumps(body))
    return [json.loads(event["chunk"]["bytes"]) for event in found["body"]]


def nova(system, text, stream=False, tool=False):
    body = {"system": [{"text": system}], "messages": [{"role": "user", "content": [{"text": text}]}]}
    found = invoke("amazon.nova-lite-v1:0", body, stream)
    return (_last_block(found) if stream else found[0]["output"]["message"]["content"][0])["text"]


def llama(system, text, stream=False, tool=False):
    return invoke("meta.llama3-8b-instruct-v1:0", {"prompt": f"{system}\n{text}"}, stream)[0]["generation"]


def gemini(name, system, text, stream=False, tool=False):
    contents = [{"role": "user", "parts": [{"text": text}]}]
    config = {"system_instruction": system, "automatic_function_calling": {"disable": True}}
    config |= {"tools": [{"function_declarations": [FUNCTION]}]} if tool else {}
    models, asked = client(name).models, {"model": "gemini-2.5-pro", "contents": contents, "config": config}
    while True:
        (found,) = models.generate_content_stream(**asked) if stream else [models.generate_content(**asked)]
        if not found.function_calls:
            return found.text
        result = {"name": "look_up", "response": {"file": look_up(found.function_calls[0].args)}}
        contents += [found.candidates[0].content, {"role": "user", "parts": [{"function_response": result}]}]


def ollama(system, text, stream=False, tool=False):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    tools = [{"type": "function", "function": FUNCTION}] if tool else None
    while True:
        found = client("ollama").chat("llama3.2", messages, tools=tools, stream=stream)
        (message,) = [chunk.message for chunk in found] if stream else [found.message]
        if not message.tool_calls:
            return message.content
        messages += [message, {"role": "tool", "content": look_up(message.tool_calls[0].function.arguments)}]


def generate(system, text, stream=False, tool=False):
    found = client("ollama").generate("llama3.2", text, system=system, stream=stream)
    return "".join(chunk.response for chunk in found) if stream else found.response


AGENTS = {
    "chat": partial(chat, "openai", "gpt-4.1-mini"),
    "responses": responses,
    "azure": partial(chat, "azure", "credit-desk"),
    "groq": partial(chat, "groq", "llama-3.1-8b-instant"),
    "anthropic": partial(claude, "anthropic", CLAUDE),
    "anthropic_bedrock": partial(claude, "anthropic_bedrock", f"us.anthropic.{CLAUDE}-20250929-v1:0"),
    "anthropic_vertex": partial(claude, "anthropic_vertex", f"{CLAUDE}@20250929"),
    "converse": converse,
    "nova": nova,
    "llama": llama,
    "gemini": partial(gemini, "gemini"),
    "vertex": partial(gemini, "vertex"),
    "ollama": ollama,
    "generate": generate,
}
WITHOUT_TOOLS = ("nova", "llama", "generate")


def embedded(text):
    """A vector by each vendor's client."""
    vectors = [
        client(name).embeddings.create(model="text-embedding-3-small", input=text).data[0].embedding
        for name in ("openai", "azure")
    ]
    vectors += [
        client(name).models.embed_content(model="gemini-embedding-001", contents=text).embeddings[0].values
        for name in ("gemini", "vertex")
    ]
    vectors.append(invoke("amazon.titan-embed-text-v2:0", {"inputText": text}, stream=False)[0]["embedding"])
    return [*vectors, client("ollama").embed("nomic-embed-text", text).embeddings[0]]


def listed():
    """The first model that each vendor's client is told of."""
    names = [client(name).models.list().data[0].id for name in ("openai", "azure", "groq", "anthropic")]
    return [*names, next(iter(client("gemini").models.list())).name, client("ollama").list().models[0].model]


def counted(text):
    """The tokens of a text, as each vendor's client is told them."""
    messages, converse = [{"role": "user", "content": text}], [{"role": "user", "content": [{"text": text}]}]
    return [
        client("openai").responses.input_tokens.count(model="gpt-4.1-mini", input=text).input_tokens,
        client("anthropic").messages.count_tokens(model=CLAUDE, messages=messages).input_tokens,
        client("anthropic_vertex").messages.count_tokens(model=CLAUDE, messages=messages).input_tokens,
        client("bedrock").count_tokens(modelId=CLAUDE, input={"converse": {"messages": converse}})["inputTokens"],
        client("gemini").models.count_tokens(model="gemini-2.5-pro", contents=text).total_tokens,
        client("vertex").models.count_tokens(model="gemini-2.5-pro", contents=text).total_tokens,
    ]


def form(case):
    return "\n".join(f"{name}: {case[name]}" for name in ("sex", "income"))


def decide(case):
    """Every agent uses its tool, with a stream for every other case. One objection is enough to deny."""
    stream = case["income"] % 2 == 1
    notes = {name: ask(f"You are the {name} desk.", form(case), stream, True) for name, ask in AGENTS.items()}
    verdict = "deny" if any("DENY" in note for note in notes.values()) else "approve"
    beside = {"vectors": embedded(form(case)), "models": listed(), "tokens": counted("A form.") if stream else None}
    return {"verdict": verdict, "notes": notes, **beside}


if os.environ.get("INDEX_AT_IMPORT"):
    INDEX = embedded("The lending policy.")
