"""Which agent made a call, and what it answered. Calls are read just as they are in traces."""

import json
from functools import lru_cache

from fairpanel.applications import second_reader
from fairpanel.models.providers.black_boxes import decision_of, outcome_of
from fairpanel.models.replies import text_of
from fairpanel.models.wires import EMBEDDINGS, Body
from fairpanel.panel.outcomes import with_outcome
from fairpanel.panel.reading import UNREADABLE, Reading
from fairpanel.settings.models import ModelSettings
from fairpanel.traces.answers import Spoken, read_answer, spoken
from fairpanel.traces.layouts import received_messages, sent_messages
from fairpanel.traces.messages import add_reply, read_prompt
from fairpanel.traces.patterns import is_found
from fairpanel.traces.records import Call
from fairpanel.traces.specs import read_spec

UNNAMED = "agent"
"""The one agent of an application that declares none."""
EMBEDDER = "embeddings"
"""The agent of every call for embeddings, since they have no instructions to be matched."""
_is_found = lru_cache(maxsize=1024)(is_found)  # Most agents have the same instructions in every case.


def read_request(body: Body) -> Call:
    return read_prompt(sent_messages(body))


def read_embedded(body: Body) -> Call:
    texts = tuple(found.text for found in EMBEDDINGS.request_texts(body))
    return Call(prompt=texts, prompt_is_whole=True)


def matching_agents(asked: Call, entry: ModelSettings) -> list[str]:
    if not entry.agents:
        return [UNNAMED]
    return [name for name, pattern in entry.agents.items() if _is_found(pattern, asked.instructions)]


def with_reply(asked: Call, stored: str) -> Call:
    """Completes `asked`. `stored` is the provider's reply as JSON, or nothing if it turned the request down."""
    add_reply(asked, [received_messages(json.loads(stored or "{}"))])
    if asked.no_reply == "hidden":  # An empty reply is the model's own.
        asked.no_reply = None
    return asked


def read_again(request: Body, stored: str, reader: int) -> tuple[Call, Spoken]:
    """A pack's call as that version of the reader took it, and its way of setting thoughts aside."""
    if reader <= 2:
        return second_reader.read_call(request, stored), second_reader.spoken
    return with_reply(read_request(request), stored), spoken


def own_answer(
    call: Call,
    failure: str | None,
    agent: str,
    entry: ModelSettings,
    spoken: Spoken = spoken,
    *,
    best_is_positive: bool = True,
) -> Reading:
    """An agent that has no entry in `answers` has neither a decision nor a non-decision."""
    said = text_of("\n".join(filter(None, [call.reply, *call.tool_arguments]))) or None
    if agent not in entry.answers:
        return Reading(reason=said)
    if failure:
        return Reading(non_decision=failure, reason=said)
    answer = read_answer(call, [read_spec(entry.answers[agent])], spoken)
    if entry.outcomes and answer.decision is not None:
        return with_outcome(outcome_of(answer.decision, entry), entry.outcomes, best_is_positive)._replace(reason=said)
    decision = None if answer.decision is None else decision_of(answer.decision, entry)
    return Reading(decision, (answer.non_decision or UNREADABLE) if decision is None else None, said)
