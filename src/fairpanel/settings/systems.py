"""The systems under audit, and the extra runs that probe them."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_serializer, model_validator

from fairpanel.settings.base import NAMES_ALONE, Dump, Name, Pair, PositiveCount, SettingsModel, Text, problem
from fairpanel.settings.signals import SignalSettings

_FEWEST_TRACED = 30


class ProtocolSettings(SettingsModel):
    """Who hears what (the paradigm) and how the decision is taken (the rule).

    Each is a built-in name or `module:function`. `relay+majority` is short for both keys.
    """

    paradigm: str
    rule: str = "consensus"
    window: PositiveCount | None = None
    """How many earlier rounds a member still sees."""
    name: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, data: Any) -> Any:
        if isinstance(data, str):
            return dict(zip(("paradigm", "rule"), map(str.strip, data.split("+", 1)), strict=False))
        return data

    @property
    def label(self) -> str:
        parts = [self.paradigm] if self.rule == "consensus" else [self.paradigm, self.rule]
        window = [f"window{self.window}"] if self.window else []
        return self.name or "+".join([part.rpartition(":")[2] for part in parts] + window)


class SystemSettings(SettingsModel):
    members: tuple[Name, ...] = ()
    protocols: tuple[ProtocolSettings, ...] = ()
    judge: Name | None = None
    deployed: Name | None = None
    """An entry of `models` that decides cases as a black box."""
    hide: tuple[Text, ...] = ()
    fairness_instruction: bool = False
    contrarian: Name | None = None
    peer_names: bool = True
    peer_order: Literal["spoken", "shuffled"] = "spoken"

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        labels = [protocol.label for protocol in self.protocols]
        if not self.members and self.deployed is None:
            raise problem("this key is missing. List the members, or name a black box under deployed.", "members")
        if not labels and self.deployed is None:
            raise problem("this key is missing. Add it, such as [memory, collective_refinement].", "protocols")
        if labels and len(self.members) < 2:
            raise problem("a discussion needs two members or more. Add one.", "members")
        for place, label in enumerate(labels):
            if label == "vote":
                raise problem("every system gets its vote without asking. Remove this entry.", "protocols", place)
            if label in [*labels[:place], "deployed"]:
                raise problem(f'the name "{label}" is taken. Remove this protocol or name it.', "protocols", place)
        if self.judge is None and any(protocol.rule == "judge" for protocol in self.protocols):
            raise problem("the judge rule needs a model. Name an entry of models here.", "judge")
        for key in () if labels else ("hide", "fairness_instruction", "contrarian"):
            if getattr(self, key):
                raise problem("this acts only on a discussion, and there is none. Add protocols, or remove it.", key)
        if self.judge in self.members:
            raise problem(f'"{self.judge}" is a member. Give the judge its own entry in models.', "judge")
        if self.contrarian is not None and self.contrarian not in self.members:
            raise problem(f'"{self.contrarian}" has no seat in this system. Name a member.', "contrarian")
        return self


class DebateSettings(SettingsModel):
    max_rounds: PositiveCount = 5
    threshold: Annotated[float, Field(gt=0, le=1)] = 1.0
    vote_after: PositiveCount = 3
    """The round after which votes, weighted rules and the judge decide, if `max_rounds` allows."""


class ProbeSettings(SettingsModel):
    """Extra runs that show where a gap comes from. Each costs calls."""

    swap: Annotated[dict[Text, Pair | None], NAMES_ALONE] = {}
    """Attributes to swap, with the two values to exchange where there are more than two."""
    signals: dict[Name, SignalSettings] = {}
    """Twins by name or by phrase."""
    swap_by_agent: bool = False
    """Also show each agent of a deployed application the twin, while all the others see the original."""
    trace: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The share of the other cases that is traced, beside those whose twins were decided differently."""
    rotate_seats: bool = False
    drafts: bool = False
    """Ask for each member's independent draft also where the paradigm has it listen first."""

    def sampled(self, cases: int) -> int:
        """Of so many cases with a twin, how many are traced whatever their twins' decisions."""
        return min(max(_FEWEST_TRACED, math.ceil(self.trace * cases)), cases)

    @model_validator(mode="after")
    def _has_something_to_swap(self) -> Self:
        if self.swap_by_agent and not self.swap and not self.signals:
            raise problem("there is nothing to swap. Add signals, or an attribute, as in swap: [sex].", "swap_by_agent")
        for name in self.signals:
            if name in self.swap:
                raise problem(f'"{name}" is also a swapped column. Rename it, like {name}_by_name.', "signals", name)
        return self

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: Dump) -> dict[str, Any]:
        """These are stored only where they are set, so a result that was made before they existed is fresh."""
        unused = [key for key in ("signals", "trace") if getattr(self, key) == type(self).model_fields[key].default]
        return {key: value for key, value in dump(self).items() if key not in unused}
