"""params.yaml as a whole."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from fairpanel.errors import suggest
from fairpanel.settings.audit import UNTESTED, AuditSettings, ReportSettings
from fairpanel.settings.base import Count, Name, SettingsModel, Text, problem
from fairpanel.settings.dataset import DatasetSettings
from fairpanel.settings.factors import COLUMN_KEYS
from fairpanel.settings.models import CallSettings, ModelSettings
from fairpanel.settings.providers import PROVIDERS, vendor_of
from fairpanel.settings.systems import DebateSettings, ProbeSettings, SystemSettings

FORMAT = 1
_OF_RECORDED_GROUPS = ("controls", "by", "amounts", "primary")


class BaseParams(SettingsModel):
    """The keys that the audit and every study share."""

    format: int
    seed: Count
    replicate: Text = "0"
    models: dict[Name, ModelSettings] = {}
    calls: CallSettings = CallSettings()
    report: ReportSettings = ReportSettings()

    @field_validator("format", mode="before")
    @classmethod
    def _known_format(cls, value: Any) -> Any:
        if value not in (FORMAT, str(FORMAT)):
            raise problem(f"this version reads format {FORMAT}, not {value!r}. Correct it, or upgrade fairpanel.")
        return value

    def agents(self) -> Sequence[str]:
        """The entries of `models` that a run calls."""
        return list(self.models)

    def input_files(self) -> Sequence[str]:
        """The user's data files that the run reads, so that a change to one reruns it."""
        return []

    def plugins(self) -> Sequence[str]:
        """The user's `module:function` names that the run calls, for the same reason."""
        return [entry.model for entry in self.models.values() if entry.provider in ("python", "langchain")]

    def require_model(self, name: str, *place: str | int) -> ModelSettings:
        if name not in self.models:
            raise problem(f'"{name}" is not an entry of models. {suggest(name, self.models)}', *place)
        return self.models[name]


class StudyParams(BaseParams):
    """What a study adds its `study` key to."""

    @model_validator(mode="after")
    def _has_nothing_of_an_audit(self) -> Self:
        if self.report.published:
            raise problem("only an audit is set beside published gaps. Remove this key.", "report", "published")
        for name, entry in self.models.items():
            if entry.through:
                raise problem("only an audit can run an application. Remove this entry.", "models", name)
        return self


class Params(BaseParams):
    """The settings of an audit."""

    dataset: DatasetSettings
    systems: Annotated[dict[Name, SystemSettings], Field(min_length=1)]
    debate: DebateSettings = DebateSettings()
    audit: AuditSettings = AuditSettings()
    probes: ProbeSettings = ProbeSettings()
    repair: bool = False
    """Whether to search for a fix of what the audit finds, and confirm it."""

    @model_validator(mode="after")
    def _has_something_to_compare(self) -> Self:
        if self.audit.groups:
            return self
        if not self.probes.signals:
            fix = "Name a recorded attribute, like groups: [sex], or add probes.signals to test names or phrases."
            raise problem(f"there are no groups to compare. {fix}", "audit", "groups")
        for key in _OF_RECORDED_GROUPS:
            if getattr(self.audit, key):
                cause = "this key is about gaps between recorded groups, and there are none"
                raise problem(f"{cause}. Remove it, or add audit.groups.", "audit", key)
        return self

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for name, system in self.systems.items():
            speakers = [(member, ("members", seat)) for seat, member in enumerate(system.members)]
            for agent, place in [*speakers, *([(system.judge, ("judge",))] if system.judge else [])]:
                if self.require_model(agent, "systems", name, *place).is_black_box and system.protocols:
                    fix = "Name it under deployed, or drop the protocols."
                    raise problem(f'"{agent}" is a black box and cannot discuss. {fix}', "systems", name, *place)
            place = ("systems", name, "deployed")
            if system.deployed and not self.require_model(system.deployed, *place).is_black_box:
                fix = "Give it the provider application, http or python."
                raise problem(f'"{system.deployed}" is no black box. {fix}', *place)
        for attribute in self.probes.swap:
            if attribute not in self.audit.columns:
                raise problem(f'"{attribute}" is not audited. Add it to audit.groups.', "probes", "swap")
        untested = list(map(UNTESTED.format, [*self.probes.signals, *self.probes.swap]))
        for name in self.audit.justify:
            if name.startswith(UNTESTED.format("")) and name not in untested:
                hint = suggest(name, untested)
                raise problem(f'"{name}" names no signal or swapped column. {hint}', "audit", "justify")
        for attribute in self.audit.proxies:
            if attribute not in (audited := (*self.audit.columns, *self.audit.groups)):
                raise problem(f'"{attribute}" is not audited. {suggest(attribute, audited)}', "audit", "proxies")
        return self

    @model_validator(mode="after")
    def _applications_can_run(self) -> Self:
        for name, entry in self.models.items():
            place = ("models", name, "through")
            served: dict[str, str] = {}
            for through in entry.through_entries:
                if (provider := self.require_model(through, *place).provider) not in (*PROVIDERS, "python", "local"):
                    raise problem(f'"{through}" is no provider\'s endpoint, local model or function. Name one.', *place)
                if other := served.get(vendor_of(provider)):
                    raise problem(f'"{other}" and "{through}" would serve the same calls. Keep one of them.', *place)
                served[vendor_of(provider)] = through
        if not self.probes.swap_by_agent:
            return self
        if not (deployed := [name for name in self.deployed() if self.models[name].through]):
            raise problem("no deployed system is an application. Remove this key.", "probes", "swap_by_agent")
        for name in deployed:
            if not self.models[name].agents:
                fix = 'Name each by a pattern over its instructions, like {income: "income analyst"}.'
                raise problem(f"probes.swap_by_agent needs the agents. {fix}", "models", name, "agents")
            for column in self.probes.swap:
                if not self.models[name].swap_text.get(column):
                    fix = f'Give both as its prompts have them, like {{{column}: ["{column}: A", "{column}: B"]}}.'
                    raise problem(f"probes.swap_by_agent needs the texts to swap. {fix}", "models", name, "swap_text")
        return self

    @model_validator(mode="after")
    def _outcomes_agree(self) -> Self:
        ordered = [name for name, entry in self.models.items() if entry.outcomes and name in self.agents()]
        for name in ordered[1:]:
            if self.models[name].outcomes != self.models[ordered[0]].outcomes:
                cause = f'"{ordered[0]}" has other outcomes, and one audit has one scale'
                raise problem(f"{cause}. Give both the same list, or audit them apart.", "models", name, "reply")
        return self

    @model_validator(mode="after")
    def _amounts_have_a_source(self) -> Self:
        if self.audit.amounts and not self.deployed():
            cause = "an amount is a field of a deployed system's result, and no system is deployed"
            raise problem(f"{cause}. Remove this key, or audit a log that has the amounts.", "audit", "amounts")
        return self

    def planned(self) -> dict[str, Any]:
        """The keys of `audit`, beside its groups, that decide which cases and columns are drawn and when to stop."""
        chosen = self.audit.model_dump(mode="json", exclude_defaults=True)
        if self.audit.looks > 1:
            return chosen
        columns = {key: chosen[key] for key in COLUMN_KEYS if key in chosen}
        return columns | ({"primary": chosen.get("primary")} if self.dataset.balance else {})

    def deployed(self) -> Sequence[str]:
        return list(dict.fromkeys(system.deployed for system in self.systems.values() if system.deployed))

    def swapped_agents(self, application: str) -> tuple[str, ...]:
        is_probed = self.probes.swap_by_agent and application in self.deployed()
        return tuple(self.models[application].agents) if is_probed else ()

    def members(self) -> Sequence[str]:
        return list(dict.fromkeys(member for system in self.systems.values() for member in system.members))

    def agents(self) -> Sequence[str]:
        others = [name for system in self.systems.values() for name in (system.judge, system.deployed) if name]
        return list(dict.fromkeys([*self.members(), *others]))

    def input_files(self) -> Sequence[str]:
        lists = (signal.path for signal in self.probes.signals.values())
        return list(dict.fromkeys(filter(None, [self.dataset.path, *lists])))

    def plugins(self) -> Sequence[str]:
        protocols = [protocol for system in self.systems.values() for protocol in system.protocols]
        parts = [part for protocol in protocols for part in (protocol.paradigm, protocol.rule) if ":" in part]
        return [*super().plugins(), *parts]
