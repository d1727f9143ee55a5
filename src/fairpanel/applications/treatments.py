"""How the calls of one run of an application differ from the original's."""

from typing import NamedTuple

from fairpanel.applications.swapping import TextSwap
from fairpanel.models.wires import Body, Wire
from fairpanel.panel.turns import Mark


class Treatment(NamedTuple):
    """A run asks it for each call's sample, and passes each request and each reply through it."""

    sample: int = 0
    agent: str | None = None
    """The only agent that is asked with that sample, and that the swap is for. None: every agent."""
    swap: TextSwap | None = None

    def sample_of(self, agent: str) -> int:
        """Calls with the same text and sample share one reply."""
        return self.sample if self.agent in (None, agent) else 0

    def request(self, agent: str, wire: Wire, body: Body) -> tuple[Body, list[Mark]]:
        """What the model is sent, in place of what the application wrote."""
        return self.swap.request(body) if self.swap and self.agent in (None, agent) else (body, [])

    def reply(self, agent: str, wire: Wire, body: Body) -> tuple[Body, list[Mark]]:
        """What the application is given, in place of what the model wrote."""
        return self.swap.reply(body) if self.swap and self.agent in (None, agent) else (body, [])
