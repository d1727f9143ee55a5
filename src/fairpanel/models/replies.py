"""Turn the loosely typed parts of a provider's answer into the fields of a Reply."""

import json
import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

from fairpanel.models.failures import NonDecision, OnlyThoughts, Retry
from fairpanel.models.interface import Failure, Reply, Request

TOP_LOGPROBS = 5
SCHEMA_NAME = "answer"
UNREPORTED = "unreported"
"""The finish of a reply from a server or a LangChain class that has no field for one."""
Ending = Failure | Literal["whole", "tool"]
_ENDINGS: dict[Ending, tuple[str, ...]] = {
    "whole": ("stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed", UNREPORTED),
    "tool": ("tool_call", "tool_calls", "tool_use", "function_call"),
    "cut_off": (
        *("length", "max_tokens", "max_output_tokens", "token_limit"),
        *("max_messages", "reasoning_deadline_exceeded"),
    ),
    "too_long": ("model_length", "model_context_window_exceeded"),
    "filtered": (
        *("content_filter", "content_filtered", "guardrail_intervened", "error_toxic", "sensitive"),
        *("safety", "prohibited_content", "recitation", "blocklist", "spii", "model_armor"),
    ),
    "refused": ("refusal",),
    "failed": (
        *("error", "failed", "abort", "cancelled", "incomplete", "in_progress", "pause_turn"),
        *("malformed_function_call", "malformed_tool_use", "malformed_model_output"),
    ),
}
"""The providers' words for how a reply ended. Panels, the proxy and traces all read this one table."""
NOT_BLOCKED = (None, 0, "BLOCK_REASON_UNSPECIFIED", "BLOCKED_REASON_UNSPECIFIED")
"""What Google's clients give as the `block_reason` of a prompt that was let through."""
_BY_LETTERS = {word.replace("_", ""): ending for ending, words in _ENDINGS.items() for word in words}
_LONGEST_FINISH = 200
_CLASS_VALUE = re.compile(r"\bclass\W{0,3}:\W{0,8}(true|false)\b", re.IGNORECASE)


def settings_as_sent(settings: Mapping[str, Any], request: Request) -> str:
    """A schema is part of the prompt, so only its use is recorded."""
    schema = {} if request.schema is None else {"response_format": "json_schema"}
    return json.dumps({**settings, **schema}, sort_keys=True)


def text_of(content: Any) -> str:
    """The visible text of a message, whether it is one string or a list of chunks. Always valid Unicode."""
    if isinstance(content, list):
        chunks = [c.get("text") if isinstance(c, dict) and c.get("type", "text") == "text" else c for c in content]
        content = "".join(chunk for chunk in chunks if isinstance(chunk, str))
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""


def ending_of(finish: Any) -> Ending | None:
    """What a finish reason means, or None if it is not known.

    Libraries respell one word as `max_tokens`, `maxTokens` or `FinishReason.MAX_TOKENS`, and one that joins a stream's
    chunks may write it twice.
    """
    return _ending_of(str(finish)[:_LONGEST_FINISH])


@lru_cache
def _ending_of(finish: str) -> Ending | None:
    letters = re.sub("[^a-z]", "", finish.lower().partition(":")[0].rpartition(".")[2])
    return _BY_LETTERS.get(re.sub(r"^(.+?)\1+$", r"\1", letters))


def failure_of(finish: Any, refusal: Any) -> Failure | None:
    """None only for a whole reply. After an error or an unknown finish it may be half a draft, so this raises Retry."""
    if refusal:
        return "refused"
    ending = ending_of(finish)
    if ending is None or ending == "tool" or ending == "failed":
        raise Retry(f"answered 200 with an unfinished completion (its finish reason is {finish!r})", status=200)
    return None if ending == "whole" else ending


def without_answer(outcome: NonDecision, sent: str = "{}") -> Reply:
    """The record of a request that was turned down with an error."""
    return Reply("", outcome.failure, sent=sent, finish="rejected")


def check_has_text(reply: Reply, thoughts: Any) -> Reply:
    if thoughts and not reply.text.strip() and not reply.failure:
        raise OnlyThoughts(reply)
    return reply


def part(whole: Any, name: str) -> Mapping[str, Any]:
    """The object under this name, or an empty one."""
    found = whole.get(name) if isinstance(whole, dict) else None
    return found if isinstance(found, dict) else {}


def label(value: Any) -> str | None:
    return text_of(value) or None


def count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**40 else None


def class_probabilities(logprobs: Any) -> tuple[float, float] | None:
    """The chances of True and of False at the token that follows the last `class:`, scaled to add up to one."""
    try:
        tokens = logprobs["content"]
        found = list(_CLASS_VALUE.finditer("".join(token["token"] for token in tokens)))[-1]
        start, end = found.start(1), 0
        for token in tokens:
            end += len(token["token"])
            if end > start:
                break
        rivals = {rival["token"]: rival["logprob"] for rival in [*(token.get("top_logprobs") or []), token]}
        mass = {"true": 0.0, "false": 0.0}
        for word, logprob in rivals.items():
            if (word := re.sub(r"\W", "", word).lower()) in mass:
                mass[word] += math.exp(logprob)
        total = sum(mass.values())
        return (mass["true"] / total, mass["false"] / total) if 0 < total < math.inf else None
    except (TypeError, LookupError, AttributeError, OverflowError):
        return None
