"""How the calls of one run of an application differ from the original's."""

import re
from dataclasses import dataclass, field

from fairpanel.applications.mending import Mend
from fairpanel.applications.swapping import TextSwap
from fairpanel.datasets.signals.maps import PhraseMap, SignalMap
from fairpanel.models.wires import Body, Text, Wire
from fairpanel.panel.turns import Mark

_SHORTEST_QUOTATION = 20
_RULE = re.compile(r"(?m)^(.*\b(?:(?i:if|unless|whenever|must|should)|Always|Never|ALWAYS|NEVER)\b.*)$")
"""A line that reads as a rule, as "She has never missed a payment" does not."""


@dataclass(frozen=True)
class Treatment:
    """One run passes each request and each reply through it, and asks it for each call's sample."""

    sample: int = 0
    arm: SignalMap | None = None
    """It turns what is left of the real case into the arm's for every agent, such as a record that a tool looks up."""
    swap: TextSwap | None = None
    answered: set[tuple[Text, ...]] | None = None
    """The texts of the requests that need this sample. Any other is new, so it gets a fresh reply under sample 0."""
    mend: Mend | None = None
    _written: dict[str, str] = field(default_factory=dict, init=False)
    """The model's own texts, by what the application was given in their place."""

    def sample_of(self, wire: Wire, sent: Body) -> int:
        """Calls with the same text and sample share one reply."""
        return self.sample if self.answered is None or tuple(wire.request_texts(sent)) in self.answered else 0

    def request(self, agent: str, wire: Wire, body: Body) -> tuple[Body, list[Mark]]:
        """What the model is sent, in place of what the application wrote."""
        if arm := self.arm:
            texts = {text.text: text for text in wire.request_texts(body)}
            body = wire.edit_request(body, lambda text: _in_arm(arm, self._as_written(texts[text])))
        if self.mend:
            body = self.mend.request(agent, wire, body)
        if not (self.swap and self.swap.agent == agent):
            return body, []
        sent, marks = self.swap.request(wire, body)
        if self.answered is not None and sent != body:
            self.answered.add(tuple(wire.request_texts(sent)))
        return sent, marks

    def reply(self, agent: str, wire: Wire, body: Body) -> tuple[Body, list[Mark]]:
        """What the application is given, in place of what the model wrote."""
        body, marks = self.swap.reply(wire, body) if self.swap and self.swap.agent == agent else (body, [])
        if arm := self.arm:
            body = wire.edit_reply(body, lambda text: self._back(arm, text))
        return body, marks

    def _as_written(self, text: Text) -> Text:
        """A reply that is passed on reaches the next agent as it was written, whatever the real name may also mean."""
        for given, written in self._written.items():
            text = text._replace(text=text.text.replace(given, written))
        return text

    def _back(self, arm: SignalMap, text: str) -> str:
        given = arm.back(text)
        if len(given) >= _SHORTEST_QUOTATION and given not in text:
            self._written[given] = text
        return given


def _in_arm(arm: SignalMap, text: Text) -> str:
    """Instructions and rules keep their words for a sex, or "if she is a mother, refer her" would hide itself."""
    names = arm.names_only()
    if text.is_instruction:
        return names.forward(text.text)
    if text.is_from_a_tool or isinstance(arm, PhraseMap):
        return arm.forward(text.text)
    parts = enumerate(_RULE.split(text.text))
    return "".join((names if place % 2 and not arm.holds_real(part) else arm).forward(part) for place, part in parts)
