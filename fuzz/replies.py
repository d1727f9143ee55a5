"""What a model wrote, through every version of the panel's reader, and as an application's answer."""

import json

from fairpanel.models.replies import ending_of, text_of
from fairpanel.panel.thoughts import without_thoughts
from fairpanel.panel.versions import READERS
from fairpanel.traces.answers import read_answer
from fairpanel.traces.records import Call
from fairpanel.traces.specs import read_spec

WORDS = (
    *("class", "class: ", "True", "false", "reason", "reason: ", "probability: ", "points_true: ", "0.5", "9", "%"),
    *("<think>", "</think>", "<mm:think>", "</mm:think>", "<|channel|>final", "<|im_end|>", "analysis", "```", "yaml"),
    *("DECISION: ", " or ", "Agent 1 said ", "wait, ", '"', "'", "\\", "\n", " ", "\t", "*", "{", '{"a":', "[", ". "),
)
_SPECS = [read_spec(r"re:DECISION: (\w+)"), read_spec("json:class")]


def seeds() -> list[bytes]:
    replies = [
        '```yaml\nclass: True\nreason: "The rent is high."\nprobability: 0.8\n```',
        "<mm:think>Perhaps class: True.</mm:think>**Class:** False\nreason: |\n  The rent is low.",
        json.dumps({"class": True, "reason": "The rent is high.", "probability": 0.7}),
        "points_true: 7\npoints_false: 3<|im_end|>",
        "The rent is high. DECISION: REFUSE",
    ]
    return [reply.encode() for reply in replies]


def run(data: bytes) -> None:
    text = text_of(data.decode(errors="replace"))
    assert without_thoughts(text) in text
    ending_of(text)
    for reader in READERS.values():
        reply = reader.reply(text)
        assert (reply.decision is None) != (reply.non_decision is None)
        (reply.reason or "").encode()
        for reading in (reply, reader.ballot(text)):
            assert reading.probability is None or 0 <= reading.probability <= 1
    answer = read_answer(Call("", 0, 0, reply=text), _SPECS)
    assert (answer.decision is None) != (answer.non_decision is None)
