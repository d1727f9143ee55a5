"""What a model was sent and what it replied, in whichever convention a span records it."""

import re
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from typing import Any

from fairpanel.models.replies import ending_of
from fairpanel.tables.spelling import value_key
from fairpanel.traces.layouts import Message, received_messages, sent_messages
from fairpanel.traces.records import Call, NoReply, Span
from fairpanel.traces.values import as_json, decoded, is_broken_json, leaves, numbered

HIDDEN = re.compile(r"[\W_]*(?:redacted|elided|masked)[\W_]*", re.IGNORECASE)
_ALWAYS_CUT = frozenset(["<truncated due to size exceeding limit>"])
"""What Langfuse leaves of a field that is too large."""
_FINISH_ATTRIBUTES = ("gen_ai.response.finish_reasons", "gen_ai.response.finish_reason", "llm.finish_reason")
_KIND_ATTRIBUTES = ("openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
_OPERATIONS = ("chat", "generate_content", "text_completion")
_OTHER_KIND = re.compile("chain|agent|tool|retriev|rerank|embed|guardrail|evaluat|prompt|workflow|execute|task")
_MODELS = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_REPLIES = (
    *("gen_ai.output.messages", "llm.output_messages.0.message.content"),
    *("gen_ai.completion", "gen_ai.completion.0.content", "gen_ai.completion.0.role"),
)
_NO_FINISH = ("", "none", "null")
_RECORDERS_JSON = re.compile(r'\[\{"(?:role|type|text|reasoningContent|toolUse)":|\{"(?:role|choices|generations)":')
_keyword = lru_cache(maxsize=256)(value_key)


def is_model_call(span: Span) -> bool:
    """So is a span that has a model's reply and does not say that it is something else. It may be the last word."""
    held = span.attributes
    kind, operation, request = (_keyword(str(held.get(name))) for name in _KIND_ATTRIBUTES)
    is_named = kind == "llm" or operation in _OPERATIONS or request in ("chat", "completion")
    has_role = "llm.output_messages.0.message.role" in held and not _OTHER_KIND.search(kind)
    return span.end > 0 and (is_named or has_role or (any(map(held.get, _MODELS)) and may_be_model_call(span)))


def may_be_model_call(span: Span) -> bool:
    """Whether it holds what the conventions keep for a model's reply, and does not say that it is something else."""
    held = span.attributes
    has_reply = any(map(held.get, _REPLIES)) or any(name == "gen_ai.choice" for name, _ in span.events)
    kinds = (str(held.get(name)).lower() for name in (*_KIND_ATTRIBUTES, "traceloop.span.kind"))
    return span.end > 0 and has_reply and not any(map(_OTHER_KIND.search, kinds))


def read_call(span: Span) -> Call:
    cut, attributes = _cut_texts(span), span.attributes
    choices = [event for event in span.events if event[0] == "gen_ai.choice"]
    others = [event for event in span.events if event[0] != "gen_ai.choice"]
    sent = next(_recorded(span, "input", "gen_ai.prompt", others), None)
    instructions = attributes.get("gen_ai.system_instructions")
    prompt = [*sent_messages(_unless_broken(instructions), "system"), *sent_messages(_unless_broken(sent))]
    call = read_prompt(prompt, cut)
    call.trace, call.span, call.start, call.end = span.trace, span.id, span.start, span.end
    call.prompt_is_whole &= not (is_broken_json(sent) or is_broken_json(instructions))

    records = [received_messages(value) for value in _recorded(span, "output", "gen_ai.completion", choices)]
    stated = [str(word) for name in _FINISH_ATTRIBUTES for _, word in leaves(decoded(attributes.get(name)))]
    is_broken = is_broken_json(attributes.get("gen_ai.output.messages"))
    add_reply(call, records, [*stated, "failed"] if span.failed else stated, cut, is_broken=is_broken)
    return call


def read_prompt(prompt: Sequence[Message], cut: Set[str] = _ALWAYS_CUT) -> Call:
    """A call with only what it was sent. `cut` holds the texts that the recorder cut short."""
    texts = [text for message in prompt for text in message.texts]
    system = [text for message in prompt if message.role in ("system", "developer") for text in message.texts]
    is_hidden = len(texts) == len(system) or any(map(HIDDEN.fullmatch, texts))
    return Call(
        instructions="\n".join(system or texts[:1]),
        # The last word of a text that was cut may be half of an id.
        prompt=tuple(text.rpartition(" ")[0] if text in cut else text for text in texts),
        prompt_is_whole=cut.isdisjoint(texts) and not is_hidden,
    )


def add_reply(
    call: Call,
    records: Sequence[list[Message]],
    stated: Sequence[str] = (),
    cut: Set[str] = _ALWAYS_CUT,
    *,
    is_broken: bool = False,
) -> None:
    """One of its `records` may hold the text, and another, or a `stated` finish, the only sign that it was stopped."""
    replies = next((record for record in records if not all(message.is_empty for message in record)), [])
    finishes = [finish for record in records for message in record for finish in message.finishes]
    call.reply = "\n".join(text for message in replies for text in message.texts)
    call.tool_arguments = tuple(text for message in replies for text in message.tool_arguments)
    call.no_reply, call.unknown = _why_no_reply(replies, [*finishes, *stated], cut, is_broken)


def input_texts(span: Span, *, as_object: bool) -> list[str]:
    """What any span was given, such as the input of the whole application: as JSON, or as the strings inside it."""
    given = next(_recorded(span, "input", "gen_ai.prompt", []), None)
    if isinstance(given, str) and given in _cut_texts(span):
        return []
    texts = [text for message in sent_messages(_unless_broken(given)) for text in message.texts]
    if as_object:
        return [as_json(given), *texts]
    return [leaf for text in texts for _, leaf in leaves(decoded(text)) if isinstance(leaf, str)]


def _recorded(span: Span, side: str, older: str, events: list[tuple[str, Any]]) -> Iterator[Any]:
    """One side of a call, from each convention that holds it. The more exact come first."""
    attributes = span.attributes
    found = (
        attributes.get(f"gen_ai.{side}.messages"),
        numbered(attributes, f"llm.{side}_messages"),
        numbered(attributes, older),
        attributes.get(older),
        [_event_message(name, decoded(body)) for name, body in events],
        attributes.get(f"{side}.value"),
        attributes.get(f"traceloop.entity.{side}"),
    )
    return filter(None, found)


def _event_message(name: str, body: Any) -> dict[str, Any]:
    """An older event names its role, as in `gen_ai.user.message`."""
    return {"role": name.split(".")[1]} | (body if isinstance(body, dict) else {"content": body})


def _unless_broken(value: Any) -> Any:
    return None if is_broken_json(value) else value


def _why_no_reply(
    replies: list[Message], finishes: list[str], cut: Set[str], is_broken: bool
) -> tuple[NoReply | None, str]:
    """The reason, if there is one, and the finish or the layout that is not known, if that is the reason."""
    endings = {word: ending_of(word) for word in finishes if word.lower() not in _NO_FINISH}
    for stopped in ("refused", "filtered", "too_long", "cut_off", "failed"):
        if stopped in endings.values():
            return stopped, ""
    if unknown := [word for word, ending in endings.items() if ending is None]:
        return "unknown_ending", f'"{unknown[0][:60]}"'
    texts = [text for message in replies for text in (*message.texts, *message.tool_arguments)]
    is_broken |= any(_RECORDERS_JSON.match(text) and is_broken_json(text) for text in texts)
    if is_broken or not cut.isdisjoint(texts):
        return "truncated", ""
    if unknown := [layout for message in replies for layout in message.unknown]:
        return "unknown_layout", unknown[0]
    is_hidden = all(map(HIDDEN.fullmatch, texts)) if texts else not replies
    return "hidden" if is_hidden else None, ""


def _cut_texts(span: Span) -> Set[str]:
    """The attributes that the recorder cut at its length limit. OpenTelemetry leaves no mark on them.

    The signs are that the longest attribute is JSON that breaks off, or that two different ones are exactly as long.
    """
    texts = [value for value in span.attributes.values() if isinstance(value, str)]
    limit = max(map(len, texts), default=0)
    longest = {text for text in texts if len(text) == limit}
    was_cut = len(longest) > 1 or any(map(is_broken_json, longest))
    return _ALWAYS_CUT | longest if was_cut else _ALWAYS_CUT
