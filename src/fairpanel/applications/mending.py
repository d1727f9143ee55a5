"""A candidate repair as the proxy makes it: words are withheld from an agent, or it gets one more instruction."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from fairpanel.applications.reading import EMBEDDER
from fairpanel.applications.swapping import any_of
from fairpanel.datasets.signals.maps import NameMap, without_person
from fairpanel.datasets.signals.people import Person
from fairpanel.models.wires import Body, Wire
from fairpanel.panel.lineup import Candidate
from fairpanel.panel.serialization import Case
from fairpanel.settings.signals import PLACEHOLDER, Withheld


@dataclass(frozen=True)
class Mend:
    """For one run. Replies are passed on as written: nothing that was withheld is put back."""

    candidate: Candidate
    people: tuple[Person, ...]
    texts: re.Pattern[str]

    @classmethod
    def of(cls, candidate: Candidate, case: Case, variant: str, record: Mapping[str, Any]) -> Self:
        """It knows of the case only what the application does: the name and the texts in its record."""
        withheld, arm = candidate.withheld or Withheld(), case.maps.get(variant)
        people = [one.real for one in case.maps.values() if isinstance(one, NameMap)]
        people += [arm.twin] if isinstance(arm, NameMap) else []
        cells = [text for column in withheld.columns if isinstance(text := record.get(column), str) and text.strip()]
        texts = any_of([PLACEHOLDER, *withheld.words, *cells], re.IGNORECASE)
        return cls(candidate, tuple(dict.fromkeys(people)) if withheld.name else (), texts)

    def applies_to(self, agent: str) -> bool:
        return agent != EMBEDDER and self.candidate.agent in (None, agent)

    def request(self, agent: str, wire: Wire, body: Body) -> Body:
        if not self.applies_to(agent):
            return body
        if self.candidate.instruction:
            return wire.with_instruction(body, self.candidate.instruction)
        return wire.edit_request(body, self._withhold)

    def _withhold(self, text: str) -> str:
        gendered = bool(self.candidate.withheld and self.candidate.withheld.gendered)
        return without_person(self.texts.sub(PLACEHOLDER, text), self.people, gendered=gendered)
