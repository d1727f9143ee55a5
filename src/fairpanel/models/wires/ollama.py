"""Ollama's chat, and the bare prompt that Ollama and Meta's models on Bedrock take. A whole reply is a stream too."""

from fairpanel.models.interface import Reply
from fairpanel.models.replies import label
from fairpanel.models.wires.chat import with_instruction
from fairpanel.models.wires.texts import Body
from fairpanel.models.wires.wire import Wire, ended, total, with_paragraph

_SAID = ("message", "response", "generation", "thinking")


def _read(body: Body) -> Reply:
    finish = "incomplete" if body.get("done") is False else body.get("done_reason") or body.get("stop_reason")
    is_loading = finish in ("load", "unload")  # A request with no prompt does only that.
    return ended(
        None if is_loading else finish,
        has_reply=any(name in body for name in _SAID),
        model=label(body.get("model")),
        input_tokens=total(body, "prompt_eval_count", "prompt_token_count"),
        output_tokens=total(body, "eval_count", "generation_token_count"),
    )


def _before_prompt(body: Body, paragraph: str) -> Body:
    if body.get("system"):
        return body | {"system": with_paragraph(body["system"], paragraph)}
    return body | {"prompt": f"{paragraph}\n\n{body.get('prompt')}"}


OLLAMA = Wire("ollama", ("messages",), _SAID, _read, with_instruction=with_instruction)
PROMPT = Wire(
    "prompt", ("system", "prompt", "suffix", "images", "context"), _SAID, _read, with_instruction=_before_prompt
)
