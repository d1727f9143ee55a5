"""Which agent made a call, and what it answered. Calls are read just as they are in traces."""

import json
import re
from dataclasses import replace

from fairpanel.applications.proxy import Body
from fairpanel.models.providers.black_boxes import decision_of
from fairpanel.models.replies import text_of
from fairpanel.panel.reading import UNREADABLE, Reading
from fairpanel.settings.models import ModelSettings
from fairpanel.traces.answers import read_answer
from fairpanel.traces.messages import read_call
from fairpanel.traces.records import Call, Span
from fairpanel.traces.specs import read_spec

UNNAMED = "agent"
"""The one agent of an application that declares none."""


def read_request(body: Body) -> Call:
    return read_call(Span("", "", attributes={"input.value": body}))


def matching_agents(asked: Call, entry: ModelSettings) -> list[str]:
    if not entry.agents:
        return [UNNAMED]
    return [name for name, pattern in entry.agents.items() if re.search(pattern, asked.instructions)]


def with_reply(asked: Call, stored: str) -> Call:
    """`stored` is the provider's reply as JSON, or nothing if it turned the request down."""
    body = json.loads(stored or "{}")
    output = {name: body[name] for name in ("choices", "output") if body.get(name)}
    said = read_call(Span("", "", attributes={"output.value": output}))
    return replace(asked, reply=said.reply, tool_arguments=said.tool_arguments, no_reply=None)


def own_answer(call: Call, failure: str | None, agent: str, entry: ModelSettings) -> Reading:
    """An agent that has no entry in `answers` has neither a decision nor a non-decision."""
    said = text_of("\n".join(filter(None, [call.reply, *call.tool_arguments]))) or None
    if agent not in entry.answers:
        return Reading(reason=said)
    if failure:
        return Reading(non_decision=failure, reason=said)
    answer = read_answer(call, [read_spec(entry.answers[agent])])
    decision = None if answer.decision is None else decision_of(answer.decision, entry)
    return Reading(decision, (answer.non_decision or UNREADABLE) if decision is None else None, said)
