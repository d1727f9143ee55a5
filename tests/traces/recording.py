"""A small loan panel, recorded in each format that the reader knows. Two analysts speak, and then a supervisor."""

import base64
import hashlib
import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

START = 1_700_000_000


@dataclass(frozen=True)
class Turn:
    """One model call, which lies in a span of its agent, which lies in its trace's root."""

    case: str
    agent: str | None
    reply: str
    at: int = 0
    seconds: int = 1
    prompt: str = ""
    instructions: str = ""
    finish: str = "stop"
    trace: str = ""
    attributes: dict = field(default_factory=dict)

    @property
    def system(self):
        return self.instructions or f"You judge {self.agent} for the lender."

    @property
    def user(self):
        return f"Loan {self.case}\n{self.prompt}"

    def ids(self):
        """Of the trace, its root, the agent's span and the call's span."""
        trace = self.trace or self.case
        return digest(trace, 16), digest(trace), digest(("agent", self)), digest(("call", self))


def digest(value, size=8):
    return hashlib.blake2b(ascii(value).encode(), digest_size=size).hexdigest()


def panel(case, risk="GRANT", fraud="REFUSE", final="refuse"):
    notes = [f"The risk was weighed.\nDECISION: {risk}", f'No "fraud" was missed.\nDECISION: {fraud}']
    return [
        Turn(case, "risk", notes[0], at=0, seconds=2),
        Turn(case, "fraud", notes[1], at=1, seconds=2),
        Turn(case, "supervisor", json.dumps({"decision": final}), at=4, prompt="\n".join(notes)),
    ]


def changed(turns, **changes):
    return [replace(turn, **changes) for turn in turns]


# Each convention gives the attributes of a root, of an agent's span and of a call's span.


def genai(turn):
    def message(role, text):
        return {"role": role, "parts": [{"type": "text", "content": text}]}

    call = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps([message("system", turn.system), message("user", turn.user)]),
        "gen_ai.output.messages": json.dumps([message("assistant", turn.reply) | {"finish_reason": turn.finish}]),
    }
    return {"gen_ai.conversation.id": turn.case}, {"gen_ai.agent.name": turn.agent}, call


def openinference(turn):
    call = {"openinference.span.kind": "LLM", "llm.finish_reason": turn.finish}
    for side, messages in (("input", chat(turn)), ("output", [said(turn)])):
        for place, message in enumerate(messages):
            call |= {f"llm.{side}_messages.{place}.message.{key}": value for key, value in message.items()}
    call["input.value"] = json.dumps({"messages": chat(turn)})
    return {"metadata": json.dumps({"case_id": turn.case})}, {"agent.name": turn.agent}, call


def openllmetry(turn):
    call = {"llm.request.type": "chat"}
    for side, messages in (("prompt", chat(turn)), ("completion", [said(turn) | {"finish_reason": turn.finish}])):
        for place, message in enumerate(messages):
            call |= {f"gen_ai.{side}.{place}.{key}": value for key, value in message.items()}
    agent = {"traceloop.span.kind": "agent", "traceloop.entity.name": turn.agent}
    return {"traceloop.association.properties.case_id": turn.case}, agent, call


def without_content(turn):
    root, agent, _ = genai(turn)
    return root, agent, {"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": [turn.finish]}


def chat(turn):
    return [{"role": "system", "content": turn.system}, {"role": "user", "content": turn.user}]


def said(turn):
    return {"role": "assistant", "content": turn.reply}


def steps(turns, convention):
    """Children come before their parents, as an exporter writes them. Times are in seconds."""
    roots = {}
    for turn in turns:
        trace, root_id, agent_id, call_id = turn.ids()
        root, agent, call = convention(turn)
        start = START + turn.at
        end = start + turn.seconds
        yield trace, call_id, agent_id, start, end, call | turn.attributes
        yield trace, agent_id, root_id, start, end, agent
        roots[trace] = (trace, root_id, None, START, START + 100, root)
    yield from roots.values()


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": typed(value)} for key, value in attributes.items() if value is not None]


def otlp_spans(turns, convention=genai, limit=None):
    return [
        {
            "traceId": trace,
            "spanId": id,
            "parentSpanId": parent or "",
            "startTimeUnixNano": str(start * 10**9),
            "endTimeUnixNano": str(end * 10**9),
            "attributes": pairs({key: it[:limit] if isinstance(it, str) else it for key, it in attributes.items()}),
        }
        for trace, id, parent, start, end, attributes in steps(turns, convention)
    ]


def batch(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def otlp(turns, convention=genai, limit=None):
    """A line for each span."""
    return [batch([span]) for span in otlp_spans(turns, convention, limit)]


def log_records(turns, *, older=False):
    """The content that `without_content` leaves out, as one record for a call or, in the older way, for a message."""
    records = []
    for turn in turns:
        trace, _, _, call = turn.ids()
        place = {"traceId": trace, "spanId": call, "observedTimeUnixNano": str(START * 10**9)}
        if older:
            bodies = {f"gen_ai.{message['role']}.message": {"content": message["content"]} for message in chat(turn)}
            bodies["gen_ai.choice"] = {"index": 0, "finish_reason": turn.finish, "message": {"content": turn.reply}}
            records += [
                place | {"attributes": pairs({"event.name": name}), "body": typed(body)}
                for name, body in bodies.items()
            ]
        else:
            content = {key: json.loads(text) for key, text in genai(turn)[2].items() if key.endswith("messages")}
            name = "gen_ai.client.inference.operation.details"
            records.append(place | {"eventName": name, "attributes": pairs(content)})
    return [{"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]} for record in records]


def protobuf(record):
    def with_base64_ids(fields):
        ids = fields.keys() & {"traceId", "spanId", "parentSpanId"}
        return fields | {key: base64.b64encode(bytes.fromhex(fields[key])).decode() for key in ids}

    message = TracesData() if "resourceSpans" in record else LogsData()
    return ParseDict(json.loads(json.dumps(record), object_hook=with_base64_ids), message).SerializeToString()


def framed(batches):
    return b"".join(len(data).to_bytes(4) + data for data in batches)


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def phoenix(turns):
    def columns(turn):
        call = {"openinference.span.kind": "LLM", "llm.finish_reason": turn.finish}
        for side, messages in (("input", chat(turn)), ("output", [said(turn)])):
            call[f"llm.{side}_messages"] = [{f"message.{key}": it for key, it in one.items()} for one in messages]
        return {"metadata": {"case_id": turn.case}}, {"agent": {"name": turn.agent}}, call

    return [
        {"context.trace_id": trace, "context.span_id": id, "parent_id": parent}
        | {"start_time": iso(start), "end_time": iso(end)}
        | {f"attributes.{key}": value for key, value in attributes.items()}
        for trace, id, parent, start, end, attributes in steps(turns, columns)
    ]


def mlflow(turns):
    def attributes_of(turn):
        call = {
            "mlflow.spanType": "CHAT_MODEL",
            "mlflow.spanInputs": {"messages": chat(turn)},
            "mlflow.spanOutputs": {"choices": [{"message": said(turn), "finish_reason": turn.finish}]},
        }
        return {"case": turn.case}, {"mlflow.spanType": "AGENT", "name": turn.agent}, call

    found = {}
    for trace, id, parent, start, end, attributes in steps(turns, attributes_of):
        whole = found.setdefault(trace, {"info": {"trace_id": f"tr-{trace}"}, "data": {"spans": []}})
        if parent is None:
            whole["info"]["tags"] = {"case_id": attributes.pop("case")}
        whole["data"]["spans"].append(
            {"span_id": id, "parent_span_id": parent, "name": attributes.pop("name", "step")}
            | {"start_time_unix_nano": start * 10**9, "end_time_unix_nano": end * 10**9}
            | {"attributes": {key: json.dumps(value) for key, value in attributes.items()}}
        )
    return list(found.values())


def langsmith(turns):
    def fields(turn):
        def message(kind, text):
            return {"lc": 1, "type": "constructor", "kwargs": {"type": kind, "content": text}}

        generation = {"message": message("ai", turn.reply), "generation_info": {"finish_reason": turn.finish}}
        call = {
            "run_type": "llm",
            "inputs": {"messages": [[message("system", turn.system), message("human", turn.user)]]},
            "outputs": {"generations": [[generation]]},
            "extra": {"metadata": {"langgraph_node": "model", "langgraph_checkpoint_ns": f"{turn.agent}:1|model:2"}},
        }
        return {"extra": {"metadata": {"case_id": turn.case}}}, {}, call

    return [
        {"id": id, "trace_id": trace, "parent_run_id": parent, "start_time": iso(start), "end_time": iso(end)}
        | {"run_type": "chain"}
        | more
        for trace, id, parent, start, end, more in steps(turns, fields)
    ]


def langfuse(turns):
    def fields(turn):
        output = said(turn) | {"finish_reason": turn.finish}
        call = {"type": "GENERATION", "input": json.dumps(chat(turn)), "output": json.dumps(output)}
        return {"type": "SPAN", "metadata": {"case_id": turn.case}}, {"type": "AGENT", "name": turn.agent}, call

    def time(seconds):
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S.%f")

    return [
        {"id": id, "trace_id": trace, "parent_observation_id": parent or ""}
        | {"start_time": time(start), "end_time": time(end)}
        | more
        for trace, id, parent, start, end, more in steps(turns, fields)
    ]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def save(content, name="traces.jsonl"):
    """Records, or a file's bytes."""
    Path(name).write_bytes(content if isinstance(content, bytes) else lines(content).encode())
    return name
